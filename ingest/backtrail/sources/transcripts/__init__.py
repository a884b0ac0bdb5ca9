"""Claude Code's transcripts, 1.0 to 2.1.358, and the other files in its home folder."""

from backtrail.parser import Parser, Table, hookimpl, imported_on_use, sql_beside
from backtrail.sources.transcripts import claims, client_telemetry, notes, offers, prompt_history, requests

_TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_creation_tokens", "cache_creation_1h_tokens")
_BY_IDENTITY = ("identity",)
_LAST_LINE = ("source_rank", "-source_line")

TRANSCRIPTS = Parser(
    name="transcripts",
    version=2,
    claims=claims.CONVERSATIONS,
    home=claims.HOME,
    parse=imported_on_use(f"{__name__}.records:record_rows"),
    is_record=imported_on_use(f"{__name__}.records:is_transcript_record"),
    schema=sql_beside(__file__, "schema.sql") + sql_beside(__file__, "schema_derived.sql"),
    tables=(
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
        Table("advisor_calls", ("call_id", "iteration"), largest=_TOKENS),
        Table("tool_calls", ("tool_use_id",), search_json=("input",)),
        Table("tool_results", ("tool_use_id",), prefer=("-is_error", "source_rank", "source_line"), search=("text",)),
        Table("injections", _BY_IDENTITY),
        Table("injected_texts", ("digest",), search=("text",)),
        Table("compactions", ("uuid",)),
        Table("skill_uses", _BY_IDENTITY),
        Table("hook_runs", _BY_IDENTITY, prefer=("-detail", "source_rank", "source_line")),
        Table("api_errors", _BY_IDENTITY),
        Table("notices", _BY_IDENTITY),
        Table("titles", _BY_IDENTITY, prefer=_LAST_LINE),
        Table("reported_costs", _BY_IDENTITY, prefer=_LAST_LINE),
    ),
    settle=(
        imported_on_use(f"{__name__}.sidechains:name_inline_agents"),
        *(sql_beside(__file__, f"settle_{name}.sql") for name in ("links", "usage", "agents", "sessions")),
    ),
    settle_order=0,
)

COMPANIONS = Parser(
    name="session-files",
    version=1,
    claims=(claims.AGENT_META, claims.TITLE, claims.SPILLED_RESULT, claims.SESSION_FILE, claims.MEMORY_FILE),
    parse=imported_on_use(f"{__name__}.companions:companion_rows"),
    tables=(Table("agent_metadata", ("source_id",)), Table("spilled_results", _BY_IDENTITY, search=("text",))),
    settle_order=1,
)


@hookimpl
def backtrail_parsers() -> list[Parser]:
    return [
        TRANSCRIPTS,
        COMPANIONS,
        *(module.PARSER for module in (client_telemetry, notes, offers, prompt_history, requests)),
    ]
