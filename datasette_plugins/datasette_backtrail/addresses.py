"""Addresses within the site."""

from urllib.parse import quote, urlencode

from backtrail.lenses.metadata import DATABASE


def session_url(session_id: str) -> str:
    return f"/-/session/{quote(session_id, safe='')}"


def evidence_url(source_id: int, line: int | None = 1) -> str:
    return f"/-/evidence/{source_id}/{line or 1}"


def request_url(message_id: str) -> str:
    return f"/-/request/{quote(message_id, safe='')}"


def rows_url(name: str, /, **filters: object) -> str:
    """A table or a lens."""
    return f"/{DATABASE}/{quote(name, safe='')}" + (f"?{urlencode(filters)}" if filters else "")
