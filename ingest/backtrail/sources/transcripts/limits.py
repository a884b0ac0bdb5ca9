"""Notices that a call was turned away: by a usage limit, with its window, or by a server that was busy."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from backtrail.parser import Fields
from backtrail.times import from_milliseconds, stored_time

_THROTTLE = re.compile(r"(?i)not your usage limit|temporarily limiting")
_USAGE_LIMIT = re.compile(
    r"(?!Context|Rate)[\w -]{1,24} limit reached|You.ve (?:hit|reached) your [\w -]*limit|You.re out of [\w ]*usage"
)
_TOO_MANY_REQUESTS = re.compile(r"API Error: (?:429|Rate limit|Request rejected \(429)")
_TYPES = (
    ("seven_day_opus", r"Opus (?:weekly )?limit"),
    ("seven_day_sonnet", r"Sonnet (?:weekly )?limit"),
    ("seven_day", r"weekly"),
    ("five_hour", r"5-hour|session limit"),
)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_RESET = re.compile(
    rf"resets? (?:at )?(?:({'|'.join(_MONTHS)}) (\d\d?),? (?:at )?)?(\d\d?)(?::(\d\d))? ?([ap])m \(([\w/+-]{{1,60}})\)"
)


def failure_columns(record: Fields, text: str, timestamp: str | None) -> dict[str, str | None]:
    """For `api_errors`: the `kind` of a final failure and, of a usage limit, what is known of its window."""
    quota = record.object_if_any("quotaLimits")
    kind = _kind(record, quota, text)
    if kind != "limit":
        return {"kind": kind}
    recorded = _from_seconds(quota.number("resetsAt"))
    resets_at = recorded or _reset_in(text, timestamp)
    worded_type = next((name for name, wording in _TYPES if re.search(wording, text, re.IGNORECASE)), None)
    return {
        "kind": kind,
        "limit_type": quota.text("rateLimitType") or worded_type,
        "resets_at": resets_at,
        "reset_basis": "recorded" if recorded else resets_at and "wording",
    }


def _kind(record: Fields, quota: Fields, text: str) -> str:
    if _THROTTLE.search(text):
        return "throttled"
    if _USAGE_LIMIT.match(text) or (quota and quota.text("status") in (None, "rejected")):
        return "limit"
    if _TOO_MANY_REQUESTS.match(text) or record.text("error") == "rate_limit" or record.count("apiErrorStatus") == 429:
        # The client passes on the API's limits per minute as they came, and words a plan's limits itself.
        return "throttled" if text.startswith("API Error") and "usage limit" not in text else "limit"
    return "failed"


def _from_seconds(since_1970: float | None) -> str | None:
    with suppress(ValueError, OverflowError, OSError):
        return from_milliseconds(since_1970 * 1000) if since_1970 else None
    return None


def _reset_in(text: str, timestamp: str | None) -> str | None:
    """The next time that fits, as in `resets Feb 4 at 11am (America/New_York)`. Without its zone it is not known."""
    if seconds := re.search(r"reached\|(\d{10})\b", text):
        return _from_seconds(int(seconds[1]))
    if not timestamp or not (found := _RESET.search(text)):
        return None
    month, day, hour, minute, half, zone = found.groups()
    with suppress(LookupError, ValueError, OverflowError, OSError):
        refused = datetime.fromisoformat(timestamp).astimezone(ZoneInfo(zone)).replace(second=0, microsecond=0)
        reset = refused.replace(hour=int(hour) % 12 + 12 * (half == "p"), minute=int(minute or 0))
        if month:
            number = _MONTHS.index(month) + 1
            return stored_time(reset.replace(year=refused.year + (number < refused.month), month=number, day=int(day)))
        return stored_time(reset + timedelta(days=reset < refused))
    return None
