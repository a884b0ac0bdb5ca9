"""`position`: the order of a row in its conversation, which is a session's main thread or one subagent.

Clocks stand still and run backwards, so the order is that of the lines. In a conversation that is one file, a row's
position is its line. Where there are more, as after a rewrite or a move to another folder, their lines are merged into
one order, and each row's place in it is written to `placed`.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

_TABLES = (
    *("records", "messages", "api_calls", "tool_calls", "tool_results", "injections"),
    *("compactions", "skill_uses", "hook_runs", "api_errors", "notices", "file_sightings"),
)
# Besides its own, a session has rows in the files of forks that outlived it.
_FILES = """
    select session_id, agent_id, id, rank, 0 from sources
    where session_id in touched_sessions and role in ('conversation', 'subagent')
    union
    select copied_from, null, sources.id, rank, 1 from records cross join sources on sources.id = source_id
    where copied_from in touched_sessions
    order by rank"""
_LINES = """select source_id, source_line, uuid, parent_uuid, timestamp from records
            where source_id = ? order by source_line, piece"""


class PlacedLine(NamedTuple):
    source_id: int
    source_line: int
    uuid: str | None
    parent_uuid: str | None
    timestamp: str | None

    @property
    def key(self) -> str | tuple[int, int]:
        """The same for every copy of a record."""
        return self.uuid or (self.source_id, self.source_line)


def place_rows(db: sqlite3.Connection) -> None:
    """Give positions to the rows of the touched conversations that lie in several files."""
    files = defaultdict(list)
    for session_id, agent_id, source_id, _, is_fork in db.execute(_FILES):
        files[session_id, agent_id].append((source_id, is_fork))
    for (session_id, _), found in files.items():
        if len(found) > 1:
            holding = [id for id, is_fork in found if not is_fork or _has_rows(db, id, session_id)]
            _place(db, session_id, holding)


def _has_rows(db: sqlite3.Connection, source_id: int, session_id: str) -> bool:
    query = "select 1 from {} where source_id = ? and +session_id = ?"
    return any(
        db.execute(query.format(table), [source_id, session_id]).fetchone() for table in _TABLES if table != "records"
    )


def _place(db: sqlite3.Connection, session_id: str, source_ids: list[int]) -> None:
    db.execute(
        "create temp table if not exists places (id integer, line integer, place integer, primary key (id, line))"
    )
    if len(source_ids) > 1:
        files = [lines_of(db, id) for id in source_ids]
        places = {line.key: place for place, line in enumerate(merged(files), 1)}
        db.executemany(
            "insert or ignore into places values (?, ?, ?)",
            ((*line[:2], places[line.key]) for lines in files for line in lines),
        )
    for table in _TABLES:
        # A record is placed among those of its file's session, and any other row among those of its own.
        owner = "(select session_id from sources where id = ?1)" if table == "records" else "+session_id"
        first_line = "source_line - lines_before" if table == "api_calls" else "source_line"
        place = f"(select place from places where id = ?1 and line = {first_line})"
        db.executemany(
            f"update {table} set placed = {place} where source_id = ?1 and {owner} = ?2 and placed is not {place}",
            [(source_id, session_id) for source_id in source_ids],
        )
    db.execute("delete from places")


def lines_of(db: sqlite3.Connection, source_id: int) -> list[PlacedLine]:
    return list(map(PlacedLine._make, db.execute(_LINES, [source_id])))


def merged(files: Iterable[list[PlacedLine]]) -> list[PlacedLine]:
    """The records of one conversation's files, each once. Where two files disagree, the earlier in `files` is right."""
    waiting = list(files)
    known: list[PlacedLine] = []
    while waiting:
        uuids = {uuid for line in known for uuid in (line.uuid, line.parent_uuid) if uuid}
        linked = (lines for lines in waiting if any(line.uuid in uuids or line.parent_uuid in uuids for line in lines))
        other = next(linked, None) if known else None
        if other is None:
            other = waiting[0]
            # Nothing ties it to the others, so the clock is all there is.
            start = _start(other)
            is_earlier = start and start < (_start(known) or "")
            later = (at for at, line in enumerate(known) if start and (line.timestamp or "") > start)
            known = _with(known, other, 0 if is_earlier else next(later, len(known)))
        else:
            known = _with(known, other, 0)
        waiting.remove(other)
    return known


def _start(lines: list[PlacedLine]) -> str | None:
    return next((line.timestamp for line in lines if line.timestamp), None)


def _with(known: list[PlacedLine], other: list[PlacedLine], start: int) -> list[PlacedLine]:
    """What only `other` holds goes after the last record that both hold, or after its parent if that is later."""
    after = {line.key: count for count, line in enumerate(known, 1)}
    child_at = {line.parent_uuid: count for count, line in reversed(list(enumerate(known)))}
    first = next((line for line in other if line.uuid), None)
    if first and first.uuid not in after:
        # It continues from its first record's parent, or leads up to the first child of one of its records.
        children = [child_at[line.uuid] for line in other if line.uuid in child_at and line.uuid]
        start = after.get(first.parent_uuid or "", min(children, default=start))
    added: dict[int, list[PlacedLine]] = defaultdict(list)
    seen = set()
    for line in other:
        if line.key in after:
            start = after[line.key]
        elif line.key not in seen:
            seen.add(line.key)
            start = max(start, after.get(line.parent_uuid or "", 0))
            added[start].append(line)
    result = added[0]
    for count, line in enumerate(known, 1):
        result += [line, *added.get(count, ())]
    return result
