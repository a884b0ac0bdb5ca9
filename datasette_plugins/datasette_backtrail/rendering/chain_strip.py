"""A book's days in a row, with long uneventful stretches folded so that any fault is seen at a glance."""

from collections.abc import Sequence
from datetime import date
from itertools import groupby
from typing import Any

from backtrail.books.findings import worst

RECENT_DAYS = 10
SHORTEST_FOLD = 3
SESSIONS_A_DAY = 14

Step = dict[str, Any]


def strip_of(files: Sequence[dict[str, Any]]) -> list[Step]:
    """`files` are rows of `book_files` in order of day, each with its first `finding`. A step is a day or a fold."""
    days = [_day(day, list(of_day)) for day, of_day in groupby(files, key=lambda file: file["day"])]
    kept = {0, *range(len(days) - RECENT_DAYS, len(days))}
    kept.update(near for at, day in enumerate(days) if day["faulty"] for near in (at - 1, at, at + 1))
    steps: list[Step] = []
    for (is_kept, verdict), run in groupby(enumerate(days), key=lambda pair: (pair[0] in kept, pair[1]["verdict"])):
        stretch = [day for _, day in run]
        if is_kept or len(stretch) < SHORTEST_FOLD:
            steps += stretch
        else:
            records = sum(day["records"] for day in stretch)
            ends = {"first": stretch[0], "last": stretch[-1]}
            steps.append({"folded": len(stretch), "verdict": verdict, "records": records, **ends})
    return steps


def _day(day: str, files: list[dict[str, Any]]) -> Step:
    sessions = sorted((file for file in files if file["session_tag"]), key=lambda file: not file["finding"])
    shown = sessions[: max(SESSIONS_A_DAY, sum(bool(file["finding"]) for file in sessions))]
    return {
        "day": day,
        "label": _label(day),
        "daily": next((file for file in files if not file["session_tag"]), None),
        "sessions": shown,
        "more_sessions": len(sessions) - len(shown),
        "records": sum(file["records"] for file in files),
        "verdict": worst(file["verdict"] for file in files),
        "faulty": any(file["finding"] for file in files),
    }


def _label(day: str) -> str:
    try:
        parsed = date.fromisoformat(day)
    except ValueError:
        return day
    return f"{parsed.day} {parsed:%b}" + ("" if parsed.year == date.today().year else f" {parsed.year}")
