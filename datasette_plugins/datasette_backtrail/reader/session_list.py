"""The sessions listed beside the reader."""

import sqlite3
from datetime import date
from typing import NamedTuple

from backtrail.lenses.display import local_time
from datasette_backtrail.rendering.selection import LASTING, Selection

EITHER_SIDE = 75


class SessionList(NamedTuple):
    rows: list[sqlite3.Row]
    total: int
    # The sessions just outside the list.
    newer: str | None
    older: str | None


def sessions_around(db: sqlite3.Connection, session_id: str | None, chosen: Selection) -> SessionList:
    condition, values = chosen.condition(*LASTING)
    newest_first = f"from sessions where {condition} order by ended_at desc, id"
    ids = [row[0] for row in db.execute(f"select id {newest_first}", values)]
    start = max(ids.index(session_id) - EITHER_SIDE, 0) if session_id in ids else 0
    end = start + 2 * EITHER_SIDE
    columns = "id, title, project, ended_at, prompts, api_calls, subagents, fork_parent, on_disk"
    listed = db.execute(f"select {columns} {newest_first} limit {end - start} offset {start}", values).fetchall()
    return SessionList(listed, len(ids), ids[start - 1] if start else None, ids[end] if end < len(ids) else None)


def short_time(stored: str | None) -> str:
    """`22 Dec 11:50` within this year, and otherwise the whole date."""
    local = local_time(stored or "")
    if not local.startswith(str(date.today().year)):
        return local[:10]
    day = date.fromisoformat(local[:10])
    return f"{day.day} {day:%b} {local[11:16]}"
