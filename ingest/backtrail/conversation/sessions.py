"""Sessions with their totals, and what a reading of one leaves out."""

import sqlite3
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlencode

from backtrail.index.rows import rows
from backtrail.lenses.display import counted, shown
from backtrail.lenses.gaps import Gap
from backtrail.lenses.in_view import bound, conditions
from backtrail.lenses.metadata import DATABASE

TEXT_TABLES = ("messages", "tool_calls", "tool_results", "injections")
NO_SYSTEM_PROMPT = Gap(
    "The system prompt and the tool descriptions are not turns. Where Claude Code recorded a request, "
    "`backtrail request` and the reader's request link show them."
)
_LEFT_OUT = (
    ("session_records", "understood", 0, "record", "Not shown: {} of a type that Backtrail does not know."),
    ("api_calls", "purpose", "compact", "compaction call", "In the totals, but not shown as a turn: {}."),
)
_SPENT = """select sum(estimated_output_tokens) as estimated_output_tokens, sum(list_price_usd) as list_price_usd,
                   sum(estimated_price_usd) as estimated_price_usd, sum(unpriced_calls) as unpriced_calls
            from usage_rollup where session_id = ?1 and (?2 is null or agent_id = ?2)"""
_OF_SESSION = (
    *("id", "title", "project", "started_at", "ended_at", "prompts", "api_calls", "tool_calls", "tool_errors"),
    *("subagents", "input_tokens", "output_tokens", "cache_read_tokens", "cache_creation_tokens", "lower_bound_calls"),
    *("model", "branch", "fork_parent", "on_disk", "home", "source_id", "source_line"),
)
LISTED_COLUMNS = (*_OF_SESSION, "list_price_usd", "unpriced_calls", "estimated_output_tokens", "estimated_price_usd")


def latest_sessions(db: sqlite3.Connection, filters: Mapping[str, str], top: int) -> tuple[list[dict[str, Any]], int]:
    """Those that were last active first, and how many there are in all. `filters` have been checked."""
    in_view = f"from sessions where {' and '.join(conditions(db, 'sessions', filters).values()) or 'true'}"
    values = bound(filters)
    query = f"select {', '.join(_OF_SESSION)} {in_view} order by ended_at desc, id limit {top:d}"
    found = db.execute(query, values).fetchall()
    (count,) = db.execute(f"select count(*) {in_view}", values).fetchone()
    return [dict(session) | spent_by(db, session["id"]) for session in found], count


def spent_by(db: sqlite3.Connection, session_id: str, agent_id: str | None = None) -> dict[str, Any]:
    """A session's figures include its subagents'."""
    return rows(db, _SPENT, session_id, agent_id)[0]


def list_price(totals: Mapping[str, Any], at_least: str = "at least ") -> str:
    """Of a row of `sessions` or `agents`, joined with `spent_by`."""
    if totals["list_price_usd"] is None:
        return "none" if totals["api_calls"] == 0 else "unknown"
    is_lower_bound = totals["lower_bound_calls"] or totals["unpriced_calls"]
    return (at_least if is_lower_bound else "") + shown("list_price_usd", totals["list_price_usd"])


def records_left_out(db: sqlite3.Connection, session_id: str) -> Iterator[Gap]:
    for table, column, value, noun, wording in _LEFT_OUT:
        query = f"select count(*) from {table} where +{column} = ? and session_id = ?"
        if count := db.execute(query, [value, session_id]).fetchone()[0]:
            listed = f"/{DATABASE}/{table}?{urlencode({'session_id': session_id, column: value})}"
            yield Gap(wording.format(counted(count, noun)), listed)
