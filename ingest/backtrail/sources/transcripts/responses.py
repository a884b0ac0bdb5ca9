"""`assistant` records: one for each content block of a response, each repeating its usage."""

import re
from collections.abc import Iterator
from typing import Any

from backtrail.parser import Fields, Row
from backtrail.sources.transcripts.content import blocks_of, text_of
from backtrail.sources.transcripts.place import Place
from backtrail.sources.transcripts.text_rows import message
from backtrail.sources.transcripts.tools import call_rows

_WRITTEN_LOCALLY = "<synthetic>"
# For versions that do not say `rate_limit`.
_LIMIT_WORDING = re.compile(
    r"(?:Claude AI usage|[\w -]{1,24}) limit reached|You've hit your [\w ]*limit|API Error: 429"
)


def assistant_rows(record: Fields, place: Place) -> Iterator[Row]:
    response = record.object("message")
    blocks = blocks_of(response)
    message_id = response.text("id")
    if response.text("model") == _WRITTEN_LOCALLY:
        yield from _local_notice_rows(record, text_of(blocks), place)
    else:
        yield from api_call_rows(record, response, place.columns, message_id or place.uuid or str(place.identity()))
    for number, block in enumerate(blocks):
        block_type = block.text("type")
        if block_type == "tool_use":
            yield from call_rows(block, number, message_id, place)
        elif block_type == "thinking" and (text := block.text("thinking")):
            yield message(place, "thinking", text, number, message_id=message_id)
        elif block_type == "text" and response.raw.get("model") != _WRITTEN_LOCALLY and (text := block.text("text")):
            yield message(place, "answer", text, number, message_id=message_id)


def echoed_call_rows(data: Fields, place: Place) -> Iterator[Row]:
    """Early 2.1 repeats a subagent's responses inside `progress` records, and some survive only there."""
    inner = data.object_if_any("message")
    response = inner.object_if_any("message")
    message_id = response.text("id")
    if message_id and response.object("usage") and response.text("model") != _WRITTEN_LOCALLY:
        columns = {
            **place.columns,
            "timestamp": inner.time("timestamp") or place.timestamp,
            "agent_id": data.text("agentId") or "unnamed",
        }
        yield from api_call_rows(inner, response, columns, message_id, echoed=True)


def side_call_rows(attachment: Fields, place: Place) -> Iterator[Row]:
    """A call made outside the conversation, such as a compaction. What was sent and what came are two records."""
    purpose = attachment.text("source") or "side call"
    if model := attachment.object("sent").text("model"):
        yield "notices", {**place.columns, "kind": "side_call", "text": model, "identity": place.identity()}
    came = attachment.object("came")
    if came.object("usage"):
        call_id = came.text("requestId") or place.uuid or str(place.identity())
        yield from api_call_rows(came, came, place.columns, call_id, purpose=purpose)


def api_call_rows(
    record: Fields,
    response: Fields,
    columns: dict[str, Any],
    call_id: str,
    purpose: str = "turn",
    echoed: bool = False,
) -> Iterator[Row]:
    usage = response.object("usage")
    tokens = _tokens(usage)
    cache_miss = response.object("diagnostics").object("cache_miss_reason")
    yield (
        "api_calls",
        {
            **columns,
            **tokens,
            "call_id": call_id,
            "message_id": response.text("id"),
            "request_id": record.text("requestId"),
            "request_ref": record.text("requestRef"),
            "purpose": purpose,
            "model": response.text("model"),
            "requested_model": record.text("requestedModel"),
            "effort": record.text("effort") if type(record.raw.get("effort")) is str else record.json("effort"),
            "version": record.text("version"),
            "stop_reason": response.text("stop_reason"),
            "ended_at": columns["timestamp"],
            "usage_recorded": bool(usage),
            "output_on_line": tokens["output_tokens"],
            "thinking_tokens": usage.object("output_tokens_details").count("thinking_tokens"),
            "web_searches": usage.object("server_tool_use").count("web_search_requests"),
            "speed": usage.text("speed"),
            "cache_miss_reason": cache_miss.text("type"),
            "cache_missed_tokens": cache_miss.count("cache_missed_input_tokens"),
            "skill": record.text("attributionSkill"),
            "echoed": echoed,
        },
    )
    # The top-level figures sum the ordinary iterations, and leave out those of an advisor model.
    for number, step in enumerate(usage.objects("iterations")):
        if step.text("type") == "advisor_message":
            advice = {"call_id": call_id, "iteration": number, "model": step.text("model")}
            yield "advisor_calls", {**columns, **advice, **_tokens(step)}


def _tokens(usage: Fields) -> dict[str, int | None]:
    tiers = usage.object("cache_creation")
    return {
        "input_tokens": usage.count("input_tokens") or 0,
        "output_tokens": usage.count("output_tokens") or 0,
        "cache_read_tokens": usage.count("cache_read_input_tokens") or 0,
        "cache_creation_tokens": usage.count("cache_creation_input_tokens") or 0,
        "cache_creation_1h_tokens": tiers.count("ephemeral_1h_input_tokens"),
    }


def _local_notice_rows(record: Fields, text: str, place: Place) -> Iterator[Row]:
    yield message(place, "notice", text)
    error, status = record.text("error"), record.count("apiErrorStatus")
    if record.flag("isApiErrorMessage") or error:
        hit_limit = error == "rate_limit" or status == 429 or _LIMIT_WORDING.match(text)
        yield (
            "api_errors",
            {
                **place.columns,
                "kind": "limit" if hit_limit else "failed",
                "status": status,
                "error": record.text("apiErrorType") or error,
                "version": record.text("version"),
                "identity": place.identity(),
                "text": text,
            },
        )
