"""`assistant` records: one for each content block of a response, each repeating its usage."""

from collections.abc import Iterator
from copy import copy

from backtrail.parser import Fields, Row
from backtrail.sources.transcripts.blocks import SERVER_CALLS, as_tool_result, block_row
from backtrail.sources.transcripts.content import blocks_of, text_of
from backtrail.sources.transcripts.context import Context
from backtrail.sources.transcripts.limits import failure_columns
from backtrail.sources.transcripts.repeated_ids import echo_suffix, follow_response
from backtrail.sources.transcripts.text_rows import message
from backtrail.sources.transcripts.tools import call_rows, result_rows

_WRITTEN_LOCALLY = "<synthetic>"
_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_ONE_PASS: dict[str, int | None] = dict.fromkeys(
    ("last_pass_tokens", "last_pass_cached_tokens", "first_pass_read_tokens")
)


def assistant_rows(record: Fields, context: Context) -> Iterator[Row]:
    answer = record.object("message")
    message_id, written_locally = answer.text("id"), answer.text("model") == _WRITTEN_LOCALLY
    if written_locally:
        yield from _local_notice_rows(record, context)
    else:
        yield from _api_call_rows(record, answer, context, message_id or context.uuid or str(context.identity()))
    for number, block in enumerate(blocks_of(answer)):
        kind = block.text("type")
        if kind == "tool_use" or kind in SERVER_CALLS:
            yield from call_rows(block, number, message_id, context)
        elif kind and kind.endswith("tool_result"):
            yield from result_rows(as_tool_result(block), number, context)
        elif kind not in ("text", "thinking"):
            yield block_row(block, number, context, message_id)
        elif kind == "thinking" and (text := block.text("thinking")):
            yield message(context, "thinking", text, number, message_id=message_id)
        elif kind == "text" and not written_locally and (text := block.text("text")):
            yield message(context, "answer", text, number, message_id=message_id)


def echoed_call_rows(data: Fields, context: Context) -> list[Row]:
    """Early 2.1 repeats a subagent's responses inside `progress` records, and some survive only there."""
    inner = data.object_if_any("message")
    given = inner.object_if_any("message")
    if not given.text("id") or not given.object("usage") or given.text("model") == _WRITTEN_LOCALLY:
        return []
    echo = copy(context)
    echo.timestamp, echo.agent_id = inner.time("timestamp") or context.timestamp, data.text("agentId") or "unnamed"
    sent = sum(given.object("usage").count(name) or 0 for name in _COUNTS if name != "output_tokens")
    call_id = given.raw["id"] + echo_suffix(given.raw["id"], echo.agent_id, sent)
    return _api_call_rows(inner, given, echo, call_id, echoed=1)


def side_call_rows(attachment: Fields, context: Context) -> Iterator[Row]:
    """A call made outside the conversation, such as a compaction. What was sent and what came are two records."""
    purpose = attachment.text("source") or "side call"
    if model := attachment.object("sent").text("model"):
        yield "notices", {**context.columns, "kind": "side_call", "text": model, "identity": context.identity()}
    came = attachment.object("came")
    if came.object("usage"):
        call_id = came.text("requestId") or context.uuid or str(context.identity())
        yield from _api_call_rows(came, came, context, call_id, purpose)


def _api_call_rows(
    record: Fields, response: Fields, context: Context, call_id: str, purpose: str = "turn", echoed: int = 0
) -> list[Row]:
    usage = response.object("usage")
    tokens = _tokens(usage)
    stop_reason, lines_before, corrections = response.text("stop_reason"), 0, 0
    counts = [count or 0 for count in tokens.values()][:4]
    if record is context.record and response.text("id"):
        followed = follow_response(context, response, call_id, counts)
        context.call_suffix, corrections = followed.suffix, followed.corrections
        call_id, lines_before = call_id + followed.suffix, context.source.line - followed.first_line
    # Of the lines of a response, the one with the fullest usage gives all its counts. A fork's copy can be zeroed.
    standing = min(counts[1], 2**40) * 64 + (32 if stop_reason else 0) + min(corrections, 30) + 1 if any(counts) else 0
    steps = usage.objects("iterations")
    cache_miss = response.object("diagnostics").object("cache_miss_reason")
    effort = record.raw.get("effort")
    call = {
        "timestamp": context.timestamp,
        "session_id": context.session_id,
        "agent_id": context.agent_id,
        **tokens,
        **(_passes(steps) if len(steps) > 1 else _ONE_PASS),
        "usage_standing": standing,
        "standing_on_line": standing,
        "lines_before": lines_before,
        "call_id": call_id,
        "message_id": response.text("id"),
        "request_id": record.text("requestId"),
        "request_ref": record.text("requestRef"),
        "purpose": purpose,
        "model": response.text("model"),
        "requested_model": record.text("requestedModel"),
        "effort": effort if effort is None or type(effort) is str else record.json("effort"),
        "version": record.text("version"),
        "stop_reason": stop_reason,
        "ended_at": context.timestamp,
        "usage_recorded": 1 if any(tokens.values()) or any(usage.count(name) == 0 for name in _COUNTS) else 0,
        "output_on_line": tokens["output_tokens"],
        "thinking_tokens": usage.object("output_tokens_details").count("thinking_tokens"),
        "web_searches": usage.object("server_tool_use").count("web_search_requests"),
        "speed": usage.text("speed"),
        "inference_geo": usage.text("inference_geo") or None,
        "cache_miss_reason": cache_miss.text("type"),
        "cache_missed_tokens": cache_miss.count("cache_missed_input_tokens"),
        "skill": record.text("attributionSkill"),
        "echoed": echoed,
    }
    rows: list[Row] = [("api_calls", call)]
    # The top-level figures sum the ordinary iterations, and leave out those of an advisor model.
    for number, step in enumerate(steps):
        if step.text("type") == "advisor_message":
            advice = {"call_id": call_id, "iteration": number, "model": step.text("model")}
            rows.append(("advisor_calls", {**context.columns, **advice, **_tokens(step)}))
    return rows


def _passes(steps: list[Fields]) -> dict[str, int | None]:
    """A model that consults an advisor reads its context again afterwards, and the usage sums both readings."""
    passes = [[step.count(name) or 0 for name in _COUNTS] for step in steps if step.text("type") == "message"]
    if len(passes) < 2:
        return _ONE_PASS
    fresh, _, read, written = passes[-1]
    return dict(zip(_ONE_PASS, (fresh + read + written, read + written, passes[0][2]), strict=True))


def _tokens(usage: Fields) -> dict[str, int | None]:
    return {
        "input_tokens": usage.count("input_tokens") or 0,
        "output_tokens": usage.count("output_tokens") or 0,
        "cache_read_tokens": usage.count("cache_read_input_tokens") or 0,
        "cache_creation_tokens": usage.count("cache_creation_input_tokens") or 0,
        "cache_creation_1h_tokens": usage.object("cache_creation").count("ephemeral_1h_input_tokens"),
    }


def _local_notice_rows(record: Fields, context: Context) -> Iterator[Row]:
    text = text_of(blocks_of(record.object("message")))
    yield message(context, "notice", text)
    error, status = record.text("error"), record.count("apiErrorStatus")
    if record.flag("isApiErrorMessage") or error:
        yield (
            "api_errors",
            {
                **context.columns,
                **failure_columns(record, text, context.timestamp),
                "status": status,
                "error": record.text("apiErrorType") or error,
                "version": record.text("version"),
                "identity": context.identity(),
                "text": text,
            },
        )
