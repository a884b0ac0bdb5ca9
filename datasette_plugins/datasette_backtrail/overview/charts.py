"""Usage over time: tokens as stacked bars, and API calls as a calendar with a week to a column."""

import math
import sqlite3
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import date, timedelta
from typing import NamedTuple

from datasette_backtrail.rendering.addresses import rows_url
from datasette_backtrail.rendering.selection import Selection

KINDS = {
    "output_tokens": "Output",
    "input_tokens": "Input",
    "cache_creation_tokens": "Cache creation",
    "cache_read_tokens": "Cache read",
}
_MOST_BARS = 100
_FEWEST_DAYS = 14
_MOST_MODELS = 6
_OTHER_MODELS = "other models"
_FEWEST_WEEKS, _MOST_WEEKS = 18, 53
_SHADES = 4


class TokenBar(NamedTuple):
    first: date
    label: str
    total: int
    # In the order of `Timeline.models`.
    parts: list[int]
    rows: str
    # The estimated output beyond `total`, which is drawn on top.
    unrecorded: int


class Timeline(NamedTuple):
    unit: str
    models: list[str]
    bars: list[TokenBar]
    # The round number at the top of the axis.
    top: int
    # Whether there are tokens outside the bars.
    is_capped: bool


def usage_by_day(db: sqlite3.Connection, selection: Selection) -> list[sqlite3.Row]:
    """`day` is None for calls with no time, or none that can be right."""
    condition, values = selection.condition()
    sums = ", ".join(f"total({kind}) as {kind}" for kind in KINDS)
    return db.execute(
        f"""select iif(timestamp between '1970' and '2999', date(timestamp, 'localtime'), null) as day,
                   coalesce(model, 'unknown') as model, sum(api_calls) as calls, {sums},
                   total(estimated_output_tokens - output_tokens) as unrecorded
            from usage_rollup where {condition} group by 1, 2 order by 1""",
        values,
    ).fetchall()


def days_spanned(usage: list[sqlite3.Row], selection: Selection) -> tuple[date, date]:
    """Quiet days at either end of a chosen period are shown; a record dated far ahead does not stretch it."""
    days = [date.fromisoformat(row["day"]) for row in usage if row["day"]]
    first, last, today = days[0], days[-1], date.today()
    if first <= today:
        last = max(day for day in days if day <= today + timedelta(days=1))
    if selection.has_days:
        last = max(last, min(date.fromisoformat(selection.until) if selection.until else today, today))
    if selection.since:
        first = min(first, max(date.fromisoformat(selection.since), last - timedelta(days=_MOST_BARS - 1)))
    return first, last


def timeline(usage: list[sqlite3.Row], kind: str, selection: Selection) -> Timeline:
    first, last = days_spanned(usage, selection)
    if not selection.since:
        first = min(first, last - timedelta(days=_FEWEST_DAYS - 1))
    unit, start_of, label = _unit_for((last - first).days + 1)
    by_model: Counter[str] = Counter()
    for row in usage:
        by_model[row["model"]] += int(row[kind])
    named = [model for model, tokens in by_model.most_common(_MOST_MODELS) if tokens]
    models = named + [_OTHER_MODELS] * (len(+by_model) > len(named))
    tokens: dict[date, Counter[str]] = defaultdict(Counter)
    unrecorded: Counter[date] = Counter()
    for row in usage:
        if row["day"]:
            start = start_of(date.fromisoformat(row["day"]))
            model = row["model"] if row["model"] in named else _OTHER_MODELS
            tokens[start][model] += int(row[kind])
            unrecorded[start] += int(row["unrecorded"]) if kind == "output_tokens" else 0
    bars: list[TokenBar] = []
    while last >= first and len(bars) < _MOST_BARS:
        start = start_of(last)
        days = selection.but(since=max(str(start), selection.since), until=str(last))
        parts = [tokens[start][model] for model in models]
        rows = days.carried_to(rows_url("usage"))
        bars.insert(0, TokenBar(start, label.format(start), sum(parts), parts, rows, unrecorded[start]))
        last = start - timedelta(days=1)
    is_capped = sum(bar.total for bar in bars) < by_model.total()
    return Timeline(unit, models, bars, _round_up(max(bar.total + bar.unrecorded for bar in bars)), is_capped)


def _unit_for(days: int) -> tuple[str, Callable[[date], date], str]:
    if days <= _MOST_BARS:
        return "day", lambda day: day, "{0:%a} {0.day} {0:%b %Y}"
    if days <= (_MOST_BARS - 1) * 7:
        return "week", lambda day: day - timedelta(days=day.weekday()), "Week of {0.day} {0:%b %Y}"
    return "month", lambda day: day.replace(day=1), "{0:%B %Y}"


def _round_up(value: int) -> int:
    """To a number whose half is round too."""
    power = 10 ** max(math.floor(math.log10(max(value, 1))) - 1, 0)
    return int(next(step * power for step in (10, 12, 16, 20, 24, 30, 40, 50, 60, 80, 100) if step * power >= value))


class CalendarDay(NamedTuple):
    date: date
    calls: int
    # From 0, for no call, to 4 for the busiest quarter of days.
    shade: int


def calendar(usage: list[sqlite3.Row], selection: Selection) -> list[list[CalendarDay]]:
    calls: Counter[str] = Counter()
    for row in usage:
        calls[row["day"]] += row["calls"]
    ranked = sorted((+calls).values())
    first, last = days_spanned(usage, selection)
    weeks = min(max((last - first).days // 7 + 2, _FEWEST_WEEKS), _MOST_WEEKS)
    monday = last - timedelta(days=last.weekday(), weeks=weeks - 1)

    def day(offset: int) -> CalendarDay:
        when = monday + timedelta(days=offset)
        count = calls[str(when)]
        return CalendarDay(when, count, math.ceil(_SHADES * bisect_right(ranked, count) / len(ranked)) if count else 0)

    days = [day(offset) for offset in range((last - monday).days + 1)]
    return [days[start : start + 7] for start in range(0, len(days), 7)]
