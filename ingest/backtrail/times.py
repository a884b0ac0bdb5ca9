"""The one form in which times are stored: UTC to the millisecond, which sorts as text."""

import os
import sys
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

# In 1973. A smaller number counts seconds, or is no time at all.
_FIRST_MILLISECOND = 10**11


def stored_time(moment: datetime) -> str:
    """A time with no zone is taken as UTC."""
    if moment.tzinfo:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return moment.isoformat(timespec="milliseconds") + "Z"


def from_milliseconds(since_1970: float) -> str:
    if since_1970 < _FIRST_MILLISECOND:
        raise ValueError("too small to count milliseconds")
    return stored_time(datetime.fromtimestamp(since_1970 / 1000, UTC))


def midnight(day: date, days_later: int = 0) -> str:
    """The start of a day in the viewer's zone, as a stored time, so that an index on a column of times can be used."""
    within_reach = min(max(day, date(2, 1, 1)), date(9998, 1, 1))
    start = datetime.combine(within_reach + timedelta(days=days_later), time())
    # Windows knows no local time before 1970 or after 3000.
    with suppress(OSError):
        start = start.astimezone()
    return stored_time(start)


def now() -> str:
    return stored_time(datetime.now(UTC))


def local_zone() -> str:
    """The name of the zone in which SQLite's 'localtime' groups days."""
    import tzlocal

    # TZ may be a POSIX rule, such as JST-9, which has no name. Windows takes even a zone's name for such a rule.
    if sys.platform != "win32" or os.environ.get("TZ", "UTC") == "UTC":
        with suppress(LookupError, ValueError):
            tzlocal.reload_localzone()
            return tzlocal.get_localzone_name() or "UTC"
    return datetime.now().astimezone().strftime("%Z (UTC%z)")
