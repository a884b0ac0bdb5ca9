"""`assistant` records: one for each content block of a response, each repeating its usage."""

import re
from collections.abc import Iterator
from copy import copy

from backtrail.parser import Fields, Row
from backtrail.parser.shapes import read
from backtrail.sources.transcripts.content import blocks_of, text_of
from backtrail.sources.transcripts.context import Context
from backtrail.sources.transcripts.lines import (
    Answer,
    AnswerBlock,
    AssistantLine,
    CacheMiss,
    CallLine,
    Response,
    Tokens,
    Usage,
)
from backtrail.sources.transcripts.text_rows import message
from backtrail.sources.transcripts.tools import call_rows

_WRITTEN_LOCALLY = "<synthetic>"
_NO_USAGE, _NO_CACHE_MISS = Usage(), CacheMiss()
# For versions that do not say `rate_limit`.
_LIMIT_WORDING = re.compile(
    r"(?:Claude AI usage|[\w -]{1,24}) limit reached|You've hit your [\w ]*limit|API Error: 429"
)


def assistant_rows(line: AssistantLine, context: Context) -> Iterator[Row]:
    answer = line.message or Answer()
    message_id, written_locally = answer.id, answer.model == _WRITTEN_LOCALLY
    if written_locally:
        yield from _local_notice_rows(context.record, context)
    else:
        yield from api_call_rows(line, answer, context, message_id or context.uuid or str(context.identity()))
    content = answer.content or ()
    for number, block in enumerate([AnswerBlock("text", content)] if isinstance(content, str) else content):
        if block.type == "tool_use":
            yield from call_rows(block, number, message_id, context)
        elif block.type == "thinking" and block.thinking:
            yield message(context, "thinking", block.thinking, number, message_id=message_id)
        elif block.type == "text" and block.text and not written_locally:
            yield message(context, "answer", block.text, number, message_id=message_id)


def echoed_call_rows(data: Fields, context: Context) -> list[Row]:
    """Early 2.1 repeats a subagent's responses inside `progress` records, and some survive only there."""
    inner = data.object_if_any("message")
    given = inner.object_if_any("message")
    if not given.text("id") or not given.object("usage") or given.text("model") == _WRITTEN_LOCALLY:
        return []
    response, echo = read(given, Response), copy(context)
    echo.timestamp, echo.agent_id = inner.time("timestamp") or context.timestamp, data.text("agentId") or "unnamed"
    return api_call_rows(read(inner, CallLine), response, echo, str(response.id), echoed=1)


def side_call_rows(attachment: Fields, context: Context) -> Iterator[Row]:
    """A call made outside the conversation, such as a compaction. What was sent and what came are two records."""
    purpose = attachment.text("source") or "side call"
    if model := attachment.object("sent").text("model"):
        yield "notices", {**context.columns, "kind": "side_call", "text": model, "identity": context.identity()}
    came = attachment.object("came")
    if came.object("usage"):
        call_id = came.text("requestId") or context.uuid or str(context.identity())
        yield from api_call_rows(read(came, CallLine), read(came, Response), context, call_id, purpose)


def api_call_rows(
    line: CallLine, response: Response, context: Context, call_id: str, purpose: str = "turn", echoed: int = 0
) -> list[Row]:
    usage = response.usage or _NO_USAGE
    cache_miss = (response.diagnostics and response.diagnostics.cache_miss_reason) or _NO_CACHE_MISS
    effort = line.effort
    call = {
        "timestamp": context.timestamp,
        "session_id": context.session_id,
        "agent_id": context.agent_id,
        **_tokens(usage),
        "call_id": call_id,
        "message_id": response.id,
        "request_id": line.request_id,
        "request_ref": line.request_ref,
        "purpose": purpose,
        "model": response.model,
        "requested_model": line.requested_model,
        "effort": effort if effort is None or type(effort) is str else context.record.as_json(effort, "effort"),
        "version": line.version,
        "stop_reason": response.stop_reason,
        "ended_at": context.timestamp,
        "usage_recorded": 0 if usage == _NO_USAGE else 1,
        "output_on_line": usage.output_tokens or 0,
        "thinking_tokens": usage.output_tokens_details and usage.output_tokens_details.thinking_tokens,
        "web_searches": usage.server_tool_use and usage.server_tool_use.web_search_requests,
        "speed": usage.speed,
        "cache_miss_reason": cache_miss.type,
        "cache_missed_tokens": cache_miss.cache_missed_input_tokens,
        "skill": line.attribution_skill,
        "echoed": echoed,
    }
    rows: list[Row] = [("api_calls", call)]
    # The top-level figures sum the ordinary iterations, and leave out those of an advisor model.
    for number, step in enumerate(usage.iterations or ()):
        if step.type == "advisor_message":
            advice = {"call_id": call_id, "iteration": number, "model": step.model}
            rows.append(("advisor_calls", {**context.columns, **advice, **_tokens(step)}))
    return rows


def _tokens(usage: Tokens) -> dict[str, int | None]:
    return {
        "input_tokens": usage.input_tokens or 0,
        "output_tokens": usage.output_tokens or 0,
        "cache_read_tokens": usage.cache_read_input_tokens or 0,
        "cache_creation_tokens": usage.cache_creation_input_tokens or 0,
        "cache_creation_1h_tokens": usage.cache_creation.ephemeral_1h_input_tokens if usage.cache_creation else None,
    }


def _local_notice_rows(record: Fields, context: Context) -> Iterator[Row]:
    text = text_of(blocks_of(record.object("message")))
    yield message(context, "notice", text)
    error, status = record.text("error"), record.count("apiErrorStatus")
    if record.flag("isApiErrorMessage") or error:
        hit_limit = error == "rate_limit" or status == 429 or _LIMIT_WORDING.match(text)
        yield (
            "api_errors",
            {
                **context.columns,
                "kind": "limit" if hit_limit else "failed",
                "status": status,
                "error": record.text("apiErrorType") or error,
                "version": record.text("version"),
                "identity": context.identity(),
                "text": text,
            },
        )
