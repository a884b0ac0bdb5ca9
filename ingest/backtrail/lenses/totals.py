"""The headline counts of the whole index."""

import sqlite3

TOKEN_COLUMNS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_creation_tokens")
# The tables whose NOT measured lines bear on the totals.
TABLES_COUNTED = ("sessions", "api_calls", "usage_rollup", "cost_rollup", "tool_calls", "agents", "compactions")
_IS_HELPER = "coalesce(agent_type, tool_use_id, 'warm-up') in ('warm-up', 'compaction', 'prompt suggestion')"
_COUNTS = {
    "sessions": "select count(*) from sessions",
    "api_calls": "select count(*) from api_calls",
    **{name: f"select coalesce(sum({name}), 0) from usage_rollup" for name in TOKEN_COLUMNS},
    "tool_calls": "select count(*) from tool_calls",
    "tool_errors": "select count(*) from tool_results where is_error = 1",
    "subagents": "select count(*) from agents",
    "compactions": "select count(*) from compactions",
    "bad_lines": """select count(*) from problems join sources on sources.id = source_id
                    where problems.kind in ('damaged_line', 'too_long', 'too_deep')
                      and sources.role in ('conversation', 'subagent', 'side calls')""",
}


def totals(db: sqlite3.Connection) -> dict[str, int]:
    return {name: db.execute(sql).fetchone()[0] for name, sql in _COUNTS.items()}


def parts(db: sqlite3.Connection) -> dict[str, dict[str, int]]:
    """Two totals take in what other reports tell apart."""
    counts = {
        "tool_errors": {
            "errors": "tool_calls where status = 'error'",
            "refused": "tool_calls where status = 'refused'",
            "call_not_on_record": """tool_results
                where is_error = 1 and not exists (select 1 from tool_calls where result_id = tool_results.id)""",
        },
        "subagents": {
            "asked_for": f"agents where not ({_IS_HELPER})",
            "started_by_claude_code": f"agents where {_IS_HELPER}",
        },
    }
    return {
        total: {name: db.execute(f"select count(*) from {rows}").fetchone()[0] for name, rows in of_it.items()}
        for total, of_it in counts.items()
    }


def estimates(db: sqlite3.Connection) -> dict[str, float | None]:
    """Each is None if no call gives it: a history of unpriced models has no price, which is not $0."""
    names = ("estimated_output_tokens", "list_price_usd", "estimated_price_usd")
    sums = db.execute(f"select {', '.join(f'sum({name})' for name in names)} from usage_rollup").fetchone()
    return {name: value and round(value, 6) for name, value in zip(names, sums, strict=True)}
