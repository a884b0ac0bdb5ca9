"""A file's history as rows, for the terminal, the site and MCP. They hold none of its text."""

from typing import Any

from backtrail.errors import BacktrailError
from backtrail.files.contents import Contents
from backtrail.files.events import Event, below, paths_ending_in
from backtrail.files.history import History, Step, Version, lines_of
from backtrail.index.database import get_meta
from backtrail.lenses.display import age

_FOUND_BY = {"backup": "a backup", "shown": "an attachment", "read": "a read"}


class UnknownFile(BacktrailError):
    def __init__(self, contents: Contents, typed: str, path: str) -> None:
        alike = [other for other in paths_ending_in(contents.db, typed) if other != path]
        hint = f" It does name {', '.join(alike[:5])}{' and more' if alike[5:] else ''}." if alike else ""
        ingested = age(get_meta(contents.db, "ingested_at"))
        super().__init__(f"The record does not name {path}.{hint} It was last brought up to date {ingested}.")


def is_named(history: History) -> bool:
    return any(step.what for step in history.steps)


def origin(version: Version) -> str:
    event = version.event
    if version.is_written:
        return f"after {event.tool}"
    return _FOUND_BY.get(event.kind, f"before {event.tool}")


def _place(event: Event) -> dict[str, Any]:
    names = "timestamp", "session_id", "agent_id", "tool_use_id", "source_id", "source_line"
    return {name: getattr(event, name) for name in names}


def version_rows(history: History) -> list[dict[str, Any]]:
    ended: dict[Version | None, Step] = {}
    for step in history.steps:
        if step.before.version is not step.after.version:
            ended[step.before.version] = step
    return [
        {
            "version": version.number,
            "fidelity": version.fidelity.value,
            "lacks": version.lacks or None,
            "bytes": len(version.data),
            "lines": len(lines_of(version.text)),
            "from": origin(version),
            **_place(version.event),
            "then": ended[version].what if version in ended else None,
            "ended_by": ended[version].event.tool_use_id if version in ended else None,
        }
        for version in history.versions
    ]


def step_rows(history: History) -> list[dict[str, Any]]:
    rows, told = [], 0
    for step in history.steps:
        event, shown = step.event, step.part or step.after.version
        newest = max([told, *(each.number for each in (step.before.version, step.part, step.after.version) if each)])
        is_arrival = step.what.endswith("here")
        if step.what:
            rows.append(
                {
                    "what": step.what,
                    "by": event.command or event.tool,
                    "other_path": event.target if is_arrival else _moved_to(event, history.path),
                    "new_versions": list(range(told + 1, newest + 1)),
                    "version": shown.number if shown else None,
                    "is_change": step.after != step.before or step.what.startswith("perhaps"),
                    **_place(event),
                }
            )
            told = newest
    return rows


def _moved_to(event: Event, path: str) -> str | None:
    rest = below(event.target, path) if event.target else None
    return event.destination + rest if event.destination and rest is not None else None
