"""From any line to the conversation that shows it."""

import sqlite3
from typing import NamedTuple

from backtrail.conversation.thread import Thread


class Spot(NamedTuple):
    session_id: str
    agent_id: str | None
    # The line to open at. None for a file that belongs to the session as a whole.
    line: tuple[int, int] | None


def spot_of(db: sqlite3.Connection, source_id: int, line: int) -> Spot | None:
    """None if the line belongs to no session that can be read."""
    source = db.execute("select role, session_id, agent_id from sources where id = ?", [source_id]).fetchone()
    if source is None:
        return None
    role, session_id, agent_id = source
    if role in ("conversation", "subagent"):
        on_line = "select agent_id from records where source_id = ? and source_line = ? and agent_id is not null"
        (agent_id,) = db.execute(on_line, [source_id, line]).fetchone() or (agent_id,)
        spot = Spot(session_id, agent_id, (source_id, line))
    elif result := db.execute(_RESULT_THAT_SPILLED, [source_id]).fetchone():
        return spot_of(db, *result)
    elif typed := db.execute(_PROMPT_THAT_WAS_TYPED, [source_id, line]).fetchone():
        session_id, prompt_source_id, prompt_line = typed
        spot = Spot(session_id, None, (prompt_source_id, prompt_line) if prompt_source_id else None)
    else:
        spot = Spot(session_id, agent_id, None)
    return spot if _can_be_read(db, spot) else None


def is_known(db: sqlite3.Connection, session_id: str) -> bool:
    query = """select exists (select 1 from session_records where session_id = ?1 and uuid is not null)
                   or exists (select 1 from session_sizes where session_id = ?1)
                   or exists (select 1 from records where copied_from = ?1)"""
    return bool(db.execute(query, [session_id]).fetchone()[0])


def _can_be_read(db: sqlite3.Connection, spot: Spot) -> bool:
    if not is_known(db, spot.session_id):
        return False
    thread = Thread(db, spot.session_id, spot.agent_id)
    return thread.position_of(*spot.line) is not None if spot.line else bool(thread.entries or not spot.agent_id)


_RESULT_THAT_SPILLED = """
    select result.source_id, result.source_line
    from spilled_results as file cross join tool_results as result on result.spilled_file = file.name
    where file.source_id = ? and +result.session_id = file.session_id"""
_PROMPT_THAT_WAS_TYPED = """
    select typed.session_id, said.source_id, said.source_line
    from prompt_history as typed left join messages as said
        on said.session_id = typed.session_id and +said.role = 'user' and said.text = trim(typed.text)
    where typed.source_id = ? and typed.source_line = ?
    order by abs(julianday(said.timestamp) - julianday(typed.timestamp))"""
