"""The tables of agent_tables.sql, which the parser of any agent fills."""

import json
import sqlite3

from backtrail.parser import FEW_ROWS, Table

_TOKENS = ("output_tokens", "cache_read_tokens", "input_tokens", "cache_creation_tokens", "cache_creation_1h_tokens")
_PASSES = ("last_pass_tokens", "last_pass_cached_tokens", "first_pass_read_tokens")
_BY_TOOL_CALL = ("tool_use_id", "occurrence")
_BY_IDENTITY = ("identity",)
_LAST_LINE = ("source_rank", "-source_line")

AGENT_TABLES = (
    Table("records", unindexed=("timestamp",)),
    Table("messages", _BY_IDENTITY, search=("text",)),
    Table(
        "api_calls",
        ("call_id",),
        # The line with the fullest count is the one that bears out the row.
        prefer=("echoed", "source_rank", "-output_on_line", "-standing_on_line", "source_line"),
        largest=(
            *("thinking_tokens", "web_searches", "usage_recorded", "stop_reason", "ended_at"),
            *("cache_miss_reason", "cache_missed_tokens"),
        ),
        smallest=("timestamp",),
        snapshot=("usage_standing", *_TOKENS, *_PASSES),
    ),
    Table("advisor_calls", ("call_id", "iteration"), snapshot=_TOKENS, unindexed=FEW_ROWS),
    Table("tool_calls", _BY_TOOL_CALL, search_json=("input",)),
    Table(
        "inner_calls",
        _BY_IDENTITY,
        prefer=("-shows_call", "source_rank", "source_line"),
        snapshot=("has_result", "status", "refused_by", "output"),
        unindexed=FEW_ROWS,
    ),
    Table("tool_results", _BY_TOOL_CALL, prefer=("-is_error", "source_rank", "source_line"), search=("text",)),
    Table("injections", _BY_IDENTITY, unindexed=FEW_ROWS),
    Table("injected_texts", ("digest",), search=("text",)),
    Table("compactions", ("uuid",), unindexed=FEW_ROWS),
    Table("skill_uses", _BY_IDENTITY, unindexed=FEW_ROWS),
    Table("hook_runs", _BY_IDENTITY, prefer=("-detail", "source_rank", "source_line"), unindexed=FEW_ROWS),
    Table("api_errors", _BY_IDENTITY, unindexed=FEW_ROWS),
    Table("limit_readings", _BY_IDENTITY, unindexed=FEW_ROWS),
    Table("notices", _BY_IDENTITY, search=("text",), unindexed=FEW_ROWS),
    Table("titles", _BY_IDENTITY, prefer=_LAST_LINE),
    Table("pull_requests", _BY_IDENTITY, smallest=("timestamp",), unindexed=FEW_ROWS),
    Table("team_roles", _BY_IDENTITY, smallest=("timestamp",), unindexed=FEW_ROWS),
    Table("reported_costs", _BY_IDENTITY, prefer=_LAST_LINE, unindexed=FEW_ROWS),
    Table("patches", _BY_TOOL_CALL),
    Table("file_sightings", _BY_IDENTITY, unindexed=FEW_ROWS),
    Table("agent_metadata", ("source_id",)),
    Table("spilled_results", _BY_IDENTITY, search=("text",), unindexed=FEW_ROWS),
    Table("requests", key=("id",), unindexed=("project",)),
    Table("request_shapes", key=("shape_hash",), smallest=("first_seen",)),
    Table("request_parts", key=("shape_hash", "position")),
    Table("request_texts", key=("id",)),
    Table("request_blobs", key=("hash",)),
)


def sent_hashes(db: sqlite3.Connection, request_id: str) -> list[str | None]:
    """A request lists only its `tail`. The `keep` messages before that are the first of its `base`."""
    (unknown,) = db.execute("select messages from requests where id = ?", [request_id]).fetchone()
    hashes: list[str | None] = [None] * unknown
    visited = set()
    while unknown and request_id not in visited:
        visited.add(request_id)
        row = db.execute("select base, keep, tail from requests where id = ?", [request_id]).fetchone()
        if row is None:
            break
        request_id, keep, tail = row
        for position, message_hash in zip(range(keep, unknown), json.loads(tail), strict=False):
            hashes[position] = message_hash
        unknown = min(unknown, keep)
    return hashes
