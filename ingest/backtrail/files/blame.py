"""Which call wrote each line."""

import sqlite3
from collections.abc import Iterable
from typing import Any, NamedTuple

from backtrail.errors import BacktrailError
from backtrail.files.events import Event
from backtrail.files.history import Fidelity, History, Standing, Version, lines_of
from backtrail.index.rows import rows
from backtrail.lenses.display import counted
from backtrail.lenses.gaps import Gap
from backtrail.masking import mask_text
from backtrail.parser.comparing import shared_lines
from backtrail.parser.fields import one_line

GRADE = (
    "measured: the line is new in the version that the call left. "
    "inferred: the call put in such a line, but the record lacks the file before or after it"
)
GAPS = [
    Gap("Who wrote a line with no call: you, a shell command, a formatter, or a session that is not in the archive."),
    Gap("Lines are matched by their text, so one that was moved counts as new, and equal lines can be confused."),
]
# A closing bracket is no sign of who wrote it.
_SHORTEST_TELLING = 4
_CALL = """
    select call.tool_use_id, tool, call.timestamp, call.session_id, call.agent_id,
           (select model from api_calls where call_id = call.call_id) as model,
           (select substr(text, 1, 1000) from messages where id = ?2) as prompt, call.source_id, call.source_line
    from tool_calls as call where id = ?1"""
NO_CALL = dict.fromkeys(
    ("tool_use_id", "tool", "timestamp", "session_id", "agent_id", "model", "prompt", "source_id", "source_line")
)


class Author(NamedTuple):
    call: Event | None = None
    grade: str | None = None
    # With no call: the last command that changed the file unseen, around the time that the line appeared.
    perhaps: Event | None = None


def authors(version: Version) -> list[Author]:
    lineage = [version]
    while lineage[-1].parent:
        lineage.append(lineage[-1].parent)
    lines: list[str] = []
    result: list[Author] = []
    by_text: dict[str, list[Author]] = {}
    for each in reversed(lineage):
        earlier, lines = lines, lines_of(text := each.text)
        # Git can bring a whole version back.
        if each.is_written or text not in by_text:
            by_text[text] = _carried(each, earlier, result, lines)
        result = by_text[text]
    return result


def _carried(version: Version, earlier: list[str], known: list[Author], lines: list[str]) -> list[Author]:
    if version.is_written:
        # If the file that it replaced is not known, the call may have kept the line and not written it.
        result = [Author(version.event, "inferred" if version.unseen else "measured")] * len(lines)
    else:
        inserted = {
            line.strip(): Author(event, "inferred")
            for event, text in version.unseen
            for line in text.split("\n")
            if len(line.strip()) >= _SHORTEST_TELLING
        }
        commands = [event for event, _ in version.unseen if event.command and version.parent]
        nobody = Author(perhaps=commands[-1] if commands else None)
        result = [inserted.get(line.strip(), nobody) for line in lines]
    for old, new in _kept(earlier, lines):
        result[new] = known[old]
    return result


def _kept(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """Most edits leave both ends of a file alone."""
    most, start, end = min(len(old), len(new)), 0, 0
    while start < most and old[start] == new[start]:
        start += 1
    while start + end < most and old[-1 - end] == new[-1 - end]:
        end += 1
    middle = shared_lines(old[start : len(old) - end], new[start : len(new) - end])
    return [
        *((number, number) for number in range(start)),
        *((start + one, start + other) for one, other in middle),
        *((len(old) - number, len(new) - number) for number in range(1, end + 1)),
    ]


def as_next_version(history: History, data: bytes, until: str | None = None) -> Version:
    """Bytes from the disk or from git, as what became of the file by the stored time `until`."""
    steps = [step for step in history.steps if until is None or (step.event.timestamp or "") <= until]
    version = Version(data, Fidelity.EXACT, Event("disk", history.path, "ok", until, None, None, 0, 0, None, 0, 0, 0))
    (steps[-1].after if steps else Standing()).holding(version)
    return version


def masked_lines(version: Version) -> list[str]:
    """One for each line of the version, although a secret of many lines becomes one marker."""
    lines, masked = lines_of(text := version.text), lines_of(mask_text(text))
    if len(lines) == len(masked):
        return masked
    result: list[str] = []
    done = 0
    for old, new in *sorted(_kept(lines, masked)), (len(lines), len(masked)):
        room, between = old - len(result), masked[done:new]
        result += (between + between[-1:] * room + [""] * room)[:room] + masked[new : new + 1]
        done = new + 1
    return result


def call_facts(db: sqlite3.Connection, events: Iterable[Event | None]) -> dict[Event | None, dict[str, Any]]:
    facts: dict[Event | None, dict[str, Any]] = {None: NO_CALL}
    for event in set(events):
        if event and event.tool_call_id:
            (row,) = rows(db, _CALL, event.tool_call_id, event.prompt_id)
            facts[event] = row | {"prompt": row["prompt"] and one_line(row["prompt"], 200)}
            if event.echo_id:
                # That row is of the call that started the subagent, whose model may be another.
                own = "tool", "timestamp", "agent_id", "source_id", "source_line"
                facts[event] |= {name: getattr(event, name) for name in own} | {"model": None}
    return facts


def blame_rows(db: sqlite3.Connection, version: Version) -> list[dict[str, Any]]:
    """Masked, so call it while the evidence is open."""
    if "\0" in version.text:
        raise BacktrailError("The file is not text, so it has no lines.")
    found = authors(version)
    facts = call_facts(db, (author.call for author in found))
    return [
        {
            "line": number,
            "text": text,
            **facts[author.call],
            "grade": author.grade,
            "perhaps_by": author.perhaps and author.perhaps.tool_use_id,
        }
        for number, (text, author) in enumerate(zip(masked_lines(version), found, strict=True), 1)
    ]


def version_to_blame(history: History, number: int | None) -> Version:
    if number and not 0 < number <= len(history.versions):
        raise BacktrailError(f"{history.path} has no version {number}; the record holds {len(history.versions)}.")
    version = history.versions[number - 1] if number else history.last_whole
    if not version or not version.is_whole:
        raise BacktrailError(f"The record does not hold {'that version of ' if number else ''}{history.path} whole.")
    return version


def numbered_calls(lines: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Give each of the rows of `blame_rows` the number of its call, and return the calls."""
    calls: dict[object, dict[str, Any]] = {}
    for row in lines:
        key = row["tool_use_id"], row["source_id"], row["source_line"]
        row["call"] = calls.setdefault(key, row | {"call": len(calls) + 1})["call"] if row["tool_use_id"] else None
    return list(calls.values())


def summary(lines: list[dict[str, Any]]) -> str:
    written = sum(row["tool_use_id"] is not None for row in lines)
    rest = " No recorded call wrote the rest." if 0 < written < len(lines) else ""
    return f"Recorded calls wrote {written:,} of {counted(len(lines), 'line')}.{rest}"
