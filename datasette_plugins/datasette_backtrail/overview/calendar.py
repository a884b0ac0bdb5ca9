"""API calls on each day, a week to a column."""

import math
import sqlite3
from bisect import bisect_right
from collections import Counter
from datetime import date, timedelta
from typing import NamedTuple

from datasette_backtrail.overview.timeline import days_spanned
from datasette_backtrail.rendering.selection import Selection

_FEWEST_WEEKS, _MOST_WEEKS = 18, 53
_SHADES = 4


class Day(NamedTuple):
    date: date
    calls: int
    # From 0, for no call, to 4 for the busiest quarter of days.
    shade: int


def calendar(usage: list[sqlite3.Row], selection: Selection) -> list[list[Day]]:
    calls: Counter[str] = Counter()
    for row in usage:
        calls[row["day"]] += row["calls"]
    ranked = sorted((+calls).values())
    first, last = days_spanned(usage, selection)
    weeks = min(max((last - first).days // 7 + 2, _FEWEST_WEEKS), _MOST_WEEKS)
    monday = last - timedelta(days=last.weekday(), weeks=weeks - 1)

    def day(offset: int) -> Day:
        when = monday + timedelta(days=offset)
        count = calls[str(when)]
        return Day(when, count, math.ceil(_SHADES * bisect_right(ranked, count) / len(ranked)) if count else 0)

    days = [day(offset) for offset in range((last - monday).days + 1)]
    return [days[start : start + 7] for start in range(0, len(days), 7)]
