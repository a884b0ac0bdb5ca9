"""Ways around the reader: the chart of context size along its top, and the sessions listed beside it."""

import bisect
import sqlite3
from datetime import date
from typing import NamedTuple

from backtrail.conversation import Conversation, Page
from backtrail.conversation.pages import Landmark
from backtrail.lenses.display import local_time
from datasette_backtrail.rendering.selection import LASTING, Selection

MOST_BARS = 200
EITHER_SIDE = 75


class ContextBar(NamedTuple):
    # The call with the largest context among those that the bar stands for.
    call: Landmark
    calls: int
    height_pct: float
    is_on_page: bool
    follows_compaction: bool


def context_bars(conversation: Conversation, page: Page) -> list[ContextBar]:
    calls = conversation.calls
    if not calls:
        return []
    peak = max(call.value for call in calls) or 1
    width = -(-len(calls) // MOST_BARS)
    positions = [call.position for call in calls]
    compacted = {bisect.bisect(positions, compaction.position) // width for compaction in conversation.compactions}
    bars = []
    for number, start in enumerate(range(0, len(calls), width)):
        group = calls[start : start + width]
        tallest = max(group, key=lambda call: call.value)
        is_on_page = group[0].position < page.end and group[-1].position >= page.start
        bars.append(
            ContextBar(tallest, len(group), round(100 * tallest.value / peak, 1), is_on_page, number in compacted)
        )
    return bars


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
    columns = "id, title, project, ended_at, prompts, api_calls, subagents, fork_parent, on_disk, program"
    listed = db.execute(f"select {columns} {newest_first} limit {end - start} offset {start}", values).fetchall()
    return SessionList(listed, len(ids), ids[start - 1] if start else None, ids[end] if end < len(ids) else None)


def short_time(stored: str | None) -> str:
    """`22 Dec 11:50` within this year, and otherwise the whole date."""
    local = local_time(stored or "")
    if not local.startswith(str(date.today().year)):
        return local[:10]
    day = date.fromisoformat(local[:10])
    return f"{day.day} {day:%b} {local[11:16]}"
