"""How rows reach the tables of agent_tables.sql, which the parser of any agent fills."""

from backtrail.parser import FEW_ROWS, Table

_TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_creation_tokens", "cache_creation_1h_tokens")
_BY_IDENTITY = ("identity",)
_LAST_LINE = ("source_rank", "-source_line")

AGENT_TABLES = (
    Table("records", unindexed=("timestamp",)),
    Table("messages", _BY_IDENTITY, search=("text",)),
    Table(
        "api_calls",
        ("call_id",),
        # The line with the fullest count is the one that bears out the row.
        prefer=("echoed", "source_rank", "-output_on_line", "source_line"),
        largest=(
            *_TOKENS,
            *("thinking_tokens", "web_searches", "usage_recorded", "stop_reason", "ended_at"),
            *("cache_miss_reason", "cache_missed_tokens"),
        ),
        smallest=("timestamp",),
    ),
    Table("advisor_calls", ("call_id", "iteration"), largest=_TOKENS, unindexed=FEW_ROWS),
    Table("tool_calls", ("tool_use_id",), search_json=("input",)),
    Table("tool_results", ("tool_use_id",), prefer=("-is_error", "source_rank", "source_line"), search=("text",)),
    Table("injections", _BY_IDENTITY),
    Table("injected_texts", ("digest",), search=("text",)),
    Table("compactions", ("uuid",), unindexed=FEW_ROWS),
    Table("skill_uses", _BY_IDENTITY, unindexed=FEW_ROWS),
    Table("hook_runs", _BY_IDENTITY, prefer=("-detail", "source_rank", "source_line")),
    Table("api_errors", _BY_IDENTITY, unindexed=FEW_ROWS),
    Table("notices", _BY_IDENTITY, unindexed=FEW_ROWS),
    Table("titles", _BY_IDENTITY, prefer=_LAST_LINE),
    Table("reported_costs", _BY_IDENTITY, prefer=_LAST_LINE, unindexed=FEW_ROWS),
    Table("patches", ("tool_use_id",)),
    Table("agent_metadata", ("source_id",)),
    Table("spilled_results", _BY_IDENTITY, search=("text",), unindexed=FEW_ROWS),
)
