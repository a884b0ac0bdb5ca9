"""Short forms of ids, and from any id that Backtrail prints to what it stands for."""

import os
import re
import sqlite3

from backtrail.conversation.thread import Location, SourceLine, is_known, location_of
from backtrail.errors import BacktrailError

_SHORT = 8
_LISTED = 6
# The column that holds each kind of id other than a session's.
_IDS = {
    "subagent": ("agents", "agent_id"),
    "tool call": ("tool_calls", "tool_use_id"),
    "response": ("api_calls", "call_id"),
    "incident": ("raised_incidents", "id"),
    "record": ("records", "uuid"),
}
_STARTS_WITH = "{0} >= ?1 and {0} < ?1 || char(1114111)"


def short_id(db: sqlite3.Connection, session_id: str) -> str:
    """The first eight characters of a session's id, or as many more as tell it from every other."""
    others = [other for other in _sessions_starting(db, session_id[:_SHORT], -1) if other != session_id]
    shared = (len(os.path.commonprefix([session_id, other])) for other in others)  # noqa: RUF071 (not paths)
    return session_id[: max(_SHORT, max(shared, default=0) + 1)]


def _sessions_starting(db: sqlite3.Connection, start: str, limit: int) -> list[str]:
    query = f"select session_id from session_extents where {_STARTS_WITH.format('session_id')} order by 1 limit ?2"
    return [row[0] for row in db.execute(query, [start, limit])]


def locate(db: sqlite3.Connection, given: str) -> Location:
    """Where to start reading. `given` is an id or the start of one, or evidence as SOURCE_ID:LINE."""
    evidence = re.fullmatch(r"([0-9]{1,15}):([0-9]{1,15})", given)
    kind, found = ("line", given) if evidence else _identify(db, given)
    if kind == "session":
        return Location(found, None, None)
    location = location_of(db, *((int(evidence[1]), int(evidence[2])) if evidence else _line(db, kind, found)))
    if location is None:
        raise BacktrailError(f"No conversation holds {given}. `backtrail show {given}` prints the archived line.")
    return Location(location.session_id, found, None) if kind == "subagent" else location


def line_of(db: sqlite3.Connection, given: str) -> SourceLine:
    """The archived line of whatever has this id. A session's or a subagent's is its first."""
    return _line(db, *_identify(db, given))


def _identify(db: sqlite3.Connection, given: str) -> tuple[str, str]:
    if not given.isprintable() or not given:
        raise BacktrailError("That is no id. `backtrail sessions` lists the sessions.")
    if is_known(db, given):
        return "session", given
    sessions = [("session", found) for found in _sessions_starting(db, given, _LISTED)]
    others = [
        (kind, found)
        for kind, (table, column) in _IDS.items()
        for (found,) in db.execute(
            f"select distinct {column} from {table} where {_STARTS_WITH.format(column)} order by 1 limit ?2",
            [given, _LISTED],
        )
    ]
    # A session's short id need only differ from those of other sessions.
    matches = [match for match in others if match[1] == given][:1] or sessions or others
    if not matches:
        raise BacktrailError(
            f"No session, subagent, tool call, response or incident has an id that starts with {given}. "
            "`backtrail sessions` lists the sessions."
        )
    if len(matches) > 1:
        listed = "".join(f"\n  {kind} {found}" for kind, found in matches[:_LISTED])
        raise BacktrailError(f"Several ids start with {given}. Give more of the one you mean, such as:{listed}")
    return matches[0]


def _line(db: sqlite3.Connection, kind: str, whole_id: str) -> SourceLine:
    table, column = _IDS.get(kind, ("sessions", "id"))
    query = f"""select source_id, source_line from {table} as it cross join sources on sources.id = source_id
                where it.{column} = ? order by rank, source_line"""
    line = db.execute(query, [whole_id]).fetchone()
    if line is None:
        raise BacktrailError(f"The archive has no transcript of {kind} {whole_id}.")
    return line[0], line[1] or 1
