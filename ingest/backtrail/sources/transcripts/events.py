"""Records about a conversation rather than in it: system events, progress, titles, pull requests and cost."""

from collections.abc import Iterator

from backtrail.parser import Fields, Row, identity
from backtrail.sources.transcripts import hook_runs
from backtrail.sources.transcripts.context import Context
from backtrail.sources.transcripts.echoed_tools import echoed_tool_rows
from backtrail.sources.transcripts.prompts import command_rows
from backtrail.sources.transcripts.responses import echoed_call_rows

TITLE_FIELDS = {"custom-title": "customTitle", "ai-title": "aiTitle", "summary": "summary", "agent-name": "agentName"}
_ENVELOPE = frozenset(
    "agentId content cwd entrypoint forkedFrom gitBranch isMeta isSidechain parentUuid sessionId session_id slug "  # noqa: SIM905
    "subtype timestamp type userType uuid version".split()
)


def system_rows(record: Fields, context: Context) -> Iterator[Row]:
    subtype, text = record.text("subtype"), record.text("content") or ""
    if subtype == "compact_boundary":
        yield _compaction(record.object("compactMetadata"), context)
    elif subtype == "api_error":
        yield _retried_error(record, context)
    elif subtype == "stop_hook_summary":
        yield from hook_runs.stop_summary_rows(record, context)
    elif subtype == "local_command":
        yield from command_rows(text, context)
    else:
        yield from hook_runs.blocked_prompt_rows(text, context) if subtype else hook_runs.old_report_rows(text, context)
        details = Fields({key: value for key, value in record.raw.items() if key not in _ENVELOPE}, record.faults)
        notice = {"kind": subtype or "note", "identity": context.identity(), "details": details.json(), "text": text}
        yield "notices", {**context.columns, **notice}


def progress_rows(record: Fields, context: Context) -> list[Row]:
    data = record.object("data")
    if data.text("type") == "hook_progress":
        return [hook_runs.started_run(data, record.text("toolUseID"), context)]
    return [*echoed_call_rows(data, context), *echoed_tool_rows(data, context)] if "message" in data.raw else []


def title_rows(record: Fields, context: Context) -> Iterator[Row]:
    kind = record.raw["type"]
    if title := record.text(TITLE_FIELDS[kind]):
        # A `summary` is the title of whichever session holds its leaf, and that is seldom the file's own.
        leaf = record.text("leafUuid") if kind == "summary" else None
        session_id = None if kind == "summary" else context.source.session_id
        values = {"session_id": session_id, "kind": kind, "title": title, "leaf_uuid": leaf}
        yield "titles", {**values, "identity": identity(*values.values())}


def pull_request_rows(record: Fields, context: Context) -> Iterator[Row]:
    values = {
        # A fork's copy names the session that it came from.
        "session_id": record.text("sessionId") or context.session_id,
        "repository": record.text("prRepository"),
        "number": record.count("prNumber"),
        "url": record.text("prUrl"),
    }
    if values["url"] or values["number"]:
        yield "pull_requests", {**values, "timestamp": context.timestamp, "identity": identity(*values.values())}


def cost_rows(record: Fields, context: Context) -> Iterator[Row]:
    values = {
        "session_id": context.source.session_id,
        "total_usd": record.number("totalCostUSD"),
        "counting_since": record.time("startTime"),
        "has_unpriced_model": record.flag("hasUnknownModelCost"),
        "model_usage": record.object("modelUsage").json(),
    }
    yield "reported_costs", {**values, "identity": identity(*values.values())}


def _compaction(facts: Fields, context: Context) -> Row:
    return "compactions", {
        **context.columns,
        "uuid": context.uuid or str(context.identity()),
        "trigger": facts.text("trigger"),
        "tokens_before": facts.count("preTokens"),
        "tokens_after": facts.count("postTokens"),
        "duration_ms": facts.whole("durationMs"),
        "has_boundary": True,
        "kept_uuids": facts.object_if_any("preservedMessages").json("uuids"),
    }


def _retried_error(record: Fields, context: Context) -> Row:
    error = record.object_if_any("error")
    # The API's own error lies one or two levels down, depending on the version.
    inner = error.object_if_any("error")
    inner = inner.object_if_any("error") or inner
    return "api_errors", {
        **context.columns,
        "kind": "retried",
        "status": error.count("status"),
        "error": inner.text("type"),
        "attempt": record.count("retryAttempt"),
        "version": record.text("version"),
        "identity": context.identity(),
        "text": error.text("formatted") or inner.text("message") or error.text("message") or record.json("error"),
    }
