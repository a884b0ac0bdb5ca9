"""Lines of a session that were changed on disk after they were archived."""

import sqlite3

from backtrail.conversation.parts import Part
from backtrail.conversation.thread import Thread
from backtrail.index.rows import rows

CHANGES = ("edited", "removed", "inserted", "moved")


def change_counts(db: sqlite3.Connection, session_id: str) -> dict[str, int]:
    """For the whole session, with its subagents."""
    counts = dict(
        map(
            tuple, db.execute("select change, count(*) from line_changes where session_id = ? group by 1", [session_id])
        )
    )
    return {change: counts[change] for change in CHANGES if change in counts}


def change_places(thread: Thread) -> dict[int, int]:
    """By its id, the position of each change that this conversation shows, in order.

    A change to a file that has no turns, such as prompt history, stands at the end of the main conversation.
    """
    places = {}
    for change in rows(
        thread.db,
        """select it.id, source_id, source_line, earlier_source_id, earlier_line, it.agent_id, role
           from line_changes as it cross join sources on sources.id = later_source_id
           where it.session_id = ? order by sources.path, sources.version, source_line, change desc""",
        thread.session_id,
    ):
        lines = [(change["earlier_source_id"], change["earlier_line"]), (change["source_id"], change["source_line"])]
        own = [line for line in lines if line[0] in thread.source_ids]
        # A subagent may lie inside the main transcript, whose other changes are not its own.
        if own and (change["agent_id"] or not thread.agent_id or change["role"] == "subagent"):
            places[change["id"]] = thread.position_of(*own[0]) or 0
        elif thread.agent_id is None and change["role"] != "subagent":
            places[change["id"]] = max(len(thread.entries) - 1, 0)
    return dict(sorted(places.items(), key=lambda place: place[1]))


def inserted_records(thread: Thread) -> set[int]:
    """The positions of records that were put among older ones."""
    query = """select uuid, source_id, source_line from line_changes cross join records using (source_id, source_line)
               where line_changes.session_id = ? and change = 'inserted'"""
    keys = (uuid or (source_id, line) for uuid, source_id, line in thread.db.execute(query, [thread.session_id]))
    return {thread.positions[key] for key in keys if key in thread.positions}


def read_change(db: sqlite3.Connection, change_id: int, position: int = 0) -> Part:
    query = """select it.*, sources.first_seen as noticed_at, sources.version, sources.path, sources.role
               from line_changes as it cross join sources on sources.id = later_source_id where it.id = ?"""
    return Part("line_change", position, rows(db, query, change_id)[0])
