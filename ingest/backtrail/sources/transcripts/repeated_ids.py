"""Telling apart responses and tool calls that share an id, as those of a gateway can.

An id that Anthropic's API made stands for itself. Any other is joined to the `uuid` of the line on which the response
or the call begins, which a fork's copy keeps. That line is known from what the file said before: `Source.memory`.
"""

import re
from typing import Any, NamedTuple

from backtrail.parser import Fields, identity
from backtrail.sources.transcripts.context import Context

_MADE_BY_ANTHROPIC = re.compile(r"(?:msg|toolu|srvtoolu|mcptoolu)_(?:bdrk_|vrtx_)?01[0-9A-Za-z]{22}").fullmatch
# Early versions wrote subagents that ran side by side into one file, so the lines of their responses can alternate.
_RESPONSES_REMEMBERED = 4
_CALLS_REMEMBERED = 200


class Response(NamedTuple):
    """A response as far as it has been read."""

    # What follows the message id in its `call_id`.
    suffix: str
    first_line: int
    first_uuid: str | None
    last_line: int
    last_uuid: str | None
    request_id: str | None
    stop_reason: str | None
    context_tokens: int
    # Input, output, cache read and cache creation on its latest line, and how often they have changed.
    counts: list[int]
    corrections: int
    follows_another_id: bool


def note_input(record: Fields, context: Context) -> None:
    """A `user` record: a prompt ends any response, and a tool's result may."""
    memory = context.source.memory
    memory["input_line"] = context.source.line
    if "toolUseResult" not in record.raw and not record.flag("isMeta"):
        content = record.object("message").raw.get("content")
        if type(content) is not list or not any(type(block) is dict and "tool_use_id" in block for block in content):
            memory["prompt_line"] = context.source.line


def follow_response(context: Context, answer: Fields, message_id: str, counts: list[int]) -> Response:
    """The response that this `assistant` record begins or continues."""
    line, uuid = context.source.line, context.uuid
    recent: dict[str, Any] = context.source.memory.setdefault("responses", {})
    is_latest = not recent or next(reversed(recent)) == message_id
    known = Response._make(recent.pop(message_id)) if message_id in recent else None
    request_id = context.record.text("requestId")
    # A relay can give a fixed id of the right shape, but then gives no request id. Nor do Bedrock and Vertex.
    is_unique = _MADE_BY_ANTHROPIC(message_id) and (request_id or message_id[4] != "0")
    now = (line, uuid, request_id, answer.text("stop_reason"), sum(counts) - counts[1], counts)
    response = Response("", line, uuid, *now, 0, not is_latest)
    if known and uuid and uuid == known.first_uuid:
        # The history was written again.
        response = response._replace(suffix=known.suffix)
    elif known and _continues(known, response, context, answer, bool(is_unique or not known.suffix)):
        corrections = known.corrections + (counts != known.counts)
        response = Response(
            known.suffix, known.first_line, known.first_uuid, *now, corrections, known.follows_another_id
        )
    elif known or not is_unique:
        response = response._replace(
            suffix=_suffix(_original_uuid(context)), follows_another_id=not (known or is_latest)
        )
    recent[message_id] = tuple(response)
    if len(recent) > _RESPONSES_REMEMBERED:
        del recent[next(iter(recent))]
    return response


def _continues(before: Response, now: Response, context: Context, answer: Fields, is_unique: bool) -> bool:
    """Tools start while a response still streams, so a result between two lines does not by itself part them."""
    memory, record = context.source.memory, context.record
    if memory.get("input_line", 0) < before.last_line or record.text("parentUuid") == before.last_uuid:
        return is_unique or not (before.stop_reason and record.count("apiBlockIndex") == 0)
    other_context = bool(before.context_tokens and now.context_tokens and before.context_tokens != now.context_tokens)
    if is_unique:
        return not other_context or bool(now.stop_reason and not before.stop_reason and before.follows_another_id)
    if memory.get("prompt_line", 0) > before.last_line:
        return False
    if (block_index := record.count("apiBlockIndex")) is not None:
        return block_index > 0
    if before.request_id and now.request_id and before.request_id != now.request_id:
        return False
    if before.follows_another_id:
        return not (before.stop_reason and other_context)
    if not before.stop_reason:
        # The last line may correct a provisional context downwards.
        return not other_context or bool(now.stop_reason and now.context_tokens < before.context_tokens)
    calls_a_tool = any(block.text("type") == "tool_use" for block in answer.objects("content"))
    return calls_a_tool and now.context_tokens > 0 and now.counts == before.counts


def echo_suffix(message_id: str, agent_id: str, context_tokens: int) -> str:
    """An echo may lack the first line, so its context tells it apart. links.sql drops it if the response is there."""
    return "" if _MADE_BY_ANTHROPIC(message_id) else _suffix(f"{agent_id} {context_tokens}")


def call_occurrence(context: Context, tool_use_id: str) -> int:
    """What tells this call from others with its id. Ask once for each call, in order."""
    if not context.call_suffix and _MADE_BY_ANTHROPIC(tool_use_id):
        return 0
    calls: dict[str, Any] = context.source.memory.setdefault("calls", {})
    name, uuid = f"{context.agent_id or ''} {tool_use_id}", _original_uuid(context)
    response, waiting, _ = calls.pop(name, None) or (None, [], None)
    this_response = context.call_suffix or next(reversed(context.source.memory.get("responses") or [""]))
    # A call that an earlier response left unanswered must not take this one's result.
    waiting = waiting if response == this_response else []
    occurrence = _occurrence(uuid, sum(call[1:] == (context.uuid, context.source.line) for call in waiting))
    waiting = [*(call for call in waiting if call[0] != occurrence), (occurrence, context.uuid, context.source.line)]
    calls[name] = (this_response, waiting, occurrence)
    if len(calls) > _CALLS_REMEMBERED:
        del calls[next(iter(calls))]
    return occurrence


def result_occurrence(context: Context, tool_use_id: str) -> int:
    """That of the call which the record names, or else of the oldest that waits. Ask once for each result, in order."""
    calls = context.source.memory.get("calls")
    known = calls and calls.get(f"{context.agent_id or ''} {tool_use_id}")
    if not known and _MADE_BY_ANTHROPIC(tool_use_id):
        return 0
    named = context.record.text("sourceToolAssistantUUID")
    if not known:
        # The call is in another file of the session, or was cut out.
        return _occurrence(named or context.record.text("parentUuid") or _original_uuid(context), 0)
    _, waiting, latest = known
    if not waiting:
        return int(latest)
    call = next((call for call in waiting if call[1] == named), waiting[0])
    waiting.remove(call)
    return int(call[0])


def running_occurrence(context: Context, tool_use_id: str) -> int:
    """That of the latest call with this id, which stays remembered for as long as it reports progress."""
    calls, name = context.source.memory.get("calls", {}), f"{context.agent_id or ''} {tool_use_id}"
    if name not in calls:
        return 0
    calls[name] = calls.pop(name)
    return int(calls[name][2])


def _original_uuid(context: Context) -> str:
    """The Agent SDK gives a fork's copies new uuids, and names the old ones."""
    return context.record.object("forkedFrom").text("messageUuid") or context.uuid or str(context.identity())


def _suffix(uuid: str) -> str:
    return f"~{identity(uuid) % 2**48:012x}"


def _occurrence(uuid: str, number: int) -> int:
    return identity(uuid, number) % 2**47 + 1
