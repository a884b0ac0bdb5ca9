"""The sessions listed beside the reader."""

import sqlite3
from collections.abc import Mapping
from datetime import date
from typing import Any, NamedTuple

from backtrail.conversation.parts import rows
from backtrail.lenses.display import local_time

EITHER_SIDE = 75
_FILTERED = """
    (?1 = '' or project = ?1) and (?2 = '' or date(ended_at, 'localtime') >= ?2)
    and (?3 = '' or date(started_at, 'localtime') <= ?3)"""
_NEWEST_FIRST = f"from sessions where {_FILTERED} order by ended_at desc, id"


class SessionList(NamedTuple):
    rows: list[dict[str, Any]]
    total: int
    # The sessions just outside the list.
    newer: str | None
    older: str | None


def sessions_around(db: sqlite3.Connection, session_id: str | None, filters: Mapping[str, str]) -> SessionList:
    values = [filters.get(name, "") for name in ("project", "since", "until")]
    ids = [row[0] for row in db.execute(f"select id {_NEWEST_FIRST}", values)]
    start = max(ids.index(session_id) - EITHER_SIDE, 0) if session_id in ids else 0
    end = start + 2 * EITHER_SIDE
    columns = "id, title, project, ended_at, prompts, api_calls, subagents, fork_parent, on_disk"
    listed = rows(db, f"select {columns} {_NEWEST_FIRST} limit ?4 offset ?5", *values, end - start, start)
    return SessionList(listed, len(ids), ids[start - 1] if start else None, ids[end] if end < len(ids) else None)


def short_time(stored: str | None) -> str:
    """`22 Dec 11:50` within this year, and otherwise the whole date."""
    local = local_time(stored or "")
    if not local.startswith(str(date.today().year)):
        return local[:10]
    day = date.fromisoformat(local[:10])
    return f"{day.day} {day:%b} {local[11:16]}"
