"""The fields of the records that make up most of a transcript."""

from typing import Any

from msgspec import field

from backtrail.parser.shapes import Count, Flag, Shape, Text


class Origin(Shape, frozen=True, rename="camel"):
    session_id: Text = None


class Line(Shape, frozen=True, rename="camel"):
    """What any record may say of its place."""

    uuid: Text = None
    parent_uuid: Text = None
    session_id: Text = None
    request_session_id: Text = None
    forked_from: Origin | None = None
    is_sidechain: Flag = None
    version: Text = None
    git_branch: Text = None
    prompt_id: Text = None
    permission_mode: Text = None


class CacheWrites(Shape, frozen=True):
    ephemeral_1h_input_tokens: Count = None


class Tokens(Shape, frozen=True):
    input_tokens: Count = None
    output_tokens: Count = None
    cache_read_input_tokens: Count = None
    cache_creation_input_tokens: Count = None
    cache_creation: CacheWrites | None = None


class Iteration(Tokens, frozen=True):
    type: Text = None
    model: Text = None


class OutputDetails(Shape, frozen=True):
    thinking_tokens: Count = None


class ServerToolUse(Shape, frozen=True):
    web_search_requests: Count = None


class Usage(Tokens, frozen=True):
    output_tokens_details: OutputDetails | None = None
    server_tool_use: ServerToolUse | None = None
    speed: Text = None
    iterations: list[Iteration] | None = None


class CacheMiss(Shape, frozen=True):
    type: Text = None
    cache_missed_input_tokens: Count = None


class Diagnostics(Shape, frozen=True):
    cache_miss_reason: CacheMiss | None = None


class Response(Shape, frozen=True):
    id: Text = None
    model: Text = None
    stop_reason: Text = None
    usage: Usage | None = None
    diagnostics: Diagnostics | None = None


class AnswerBlock(Shape, frozen=True):
    type: Text = None
    text: Text = None
    thinking: Text = None
    id: Text = None
    name: Text = None
    input: Any = None


class Answer(Response, frozen=True):
    content: list[AnswerBlock] | str | None = None


class CallLine(Line, frozen=True):
    """What a record says of the request that it answers."""

    request_id: Text = None
    request_ref: Text = None
    requested_model: Text = None
    attribution_skill: Text = None
    effort: Any = None


class AssistantLine(CallLine, frozen=True):
    message: Answer | None = None


class ResultBlock(Shape, frozen=True):
    """A block of a `user` record, as far as it may be a tool's result."""

    type: Text = None
    tool_use_id: Text = None
    is_error: Flag = None
    content: Any = None


class UserMessage(Shape, frozen=True):
    content: list[ResultBlock] | str | None = None


class Decision(Shape, frozen=True, rename="camel"):
    source: Text = None
    reason_code: Text = None
    reason_type: Text = None


class UserLine(Line, frozen=True):
    message: UserMessage | None = None
    tool_use_result: Any = None
    permission_decision: Decision | None = None


class Progress(Shape, frozen=True, rename="camel"):
    type: Text = None
    hook_name: Text = None
    hook_event: Text = None
    command: Text = None


class ProgressLine(Line, frozen=True):
    data: Progress | None = None
    tool_use_id: Text = field(default=None, name="toolUseID")
