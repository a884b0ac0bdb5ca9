"""Picking out, among many lines of JSON, the few that masking has to look at."""

from collections.abc import Callable
from functools import cache
from io import BytesIO
from typing import Any

from backtrail.masking.text import HINTS, may_hold_secret

Screen = Callable[[bytes], set[int]]
"""From whole lines to the offsets at which those begin that may hold a secret or an escaped NUL."""


def screen_each_line(lines: bytes) -> set[int]:
    starts, start = set(), 0
    for line in BytesIO(lines):
        if may_hold_secret(line):
            starts.add(start)
        start += len(line)
    return starts


def screen_in_bulk(lines: bytes) -> set[int]:
    """Five times as fast, after a start that takes as long as 40 MB do line by line."""
    starts = set()
    start = end = 0

    def note(hint: int, match_start: int, match_end: int, flags: int, context: object) -> None:
        nonlocal start, end
        if not start < match_end <= end:
            start = lines.rfind(b"\n", 0, match_end - 1) + 1
            end = lines.find(b"\n", match_end - 1) + 1 or len(lines)
            starts.add(start)

    _bulk_hints().scan(lines, match_event_handler=note)
    return starts


@cache
def _bulk_hints() -> Any:
    import hyperscan

    hints = hyperscan.Database()
    hints.compile(expressions=[hint.encode() for hint in HINTS])
    return hints
