"""Addresses within the site."""

from collections.abc import Mapping
from urllib.parse import quote, urlencode

from backtrail.lenses.metadata import DATABASE


def session_url(session_id: str) -> str:
    return f"/-/session/{quote(session_id, safe='')}"


def reader_url(
    session_id: str, agent_id: str | None = None, at: tuple[int, int] | None = None, **arguments: object
) -> str:
    """A session or one of its subagents, opened at a source's line."""
    given = {"agent": agent_id, "at": at and f"{at[0]}-{at[1]}", **arguments}
    query = urlencode({name: value for name, value in given.items() if value})
    return session_url(session_id) + (f"?{query}" if query else "") + ("#here" if at else "")


def turn_url(source_id: int, line: int | None = 1, **arguments: object) -> str:
    """The turn that shows any row's line. A line that is in no conversation leads to its evidence."""
    query = urlencode({name: value for name, value in arguments.items() if value})
    return f"/-/turn/{source_id}/{line or 1}" + (f"?{query}" if query else "")


def nested_turns_url(session_id: str, agent_id: str) -> str:
    return f"{session_url(session_id)}/turns?{urlencode({'agent': agent_id})}"


def part_url(kind: str, key: object) -> str:
    """What a fold of the reader holds."""
    return f"/-/part?{urlencode({'kind': kind, 'key': key})}"


def evidence_url(source_id: int, line: int | None = 1) -> str:
    return f"/-/evidence/{source_id}/{line or 1}"


def file_url(path: str, **arguments: object) -> str:
    """One of the user's files. `before`, a tool call's id, or `version` chooses what is shown of it."""
    return "/-/file?" + urlencode({"path": path, **{name: value for name, value in arguments.items() if value}})


def request_url(message_id: str) -> str:
    return f"/-/request/{quote(message_id, safe='')}"


def rows_url(name: str, /, **filters: object) -> str:
    """A table or a lens."""
    return f"/{DATABASE}/{quote(name, safe='')}" + (f"?{urlencode(filters)}" if filters else "")


def sql_url(sql: str, values: Mapping[str, object]) -> str:
    return f"/{DATABASE}?{urlencode({'sql': sql, **values})}"
