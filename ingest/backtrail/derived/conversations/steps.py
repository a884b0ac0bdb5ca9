"""A conversation as its calls in order, each with what entered the context since the call before."""

import sqlite3
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

CONVERSATION, TOOL_RESULTS = "conversation", "tool results"


class Call(NamedTuple):
    id: int
    agent_id: str | None
    position: int
    echoed: int
    timestamp: str
    model: str | None
    requested_model: str | None
    version: str | None
    context_tokens: int
    cache_read_tokens: int
    cache_creation_tokens: int
    cache_creation_1h_tokens: int | None
    # Where an advisor made the model read its context twice.
    first_pass_read_tokens: int | None
    last_pass_cached_tokens: int | None
    output_tokens: int
    output_is_lower_bound: int
    cache_miss_reason: str | None
    message_id: str | None
    call_id: str
    request_ref: str | None
    source_id: int
    source_line: int
    source_offset: int


class Piece(NamedTuple):
    """Text that was put before the model: a prompt, a tool's result or an injection."""

    position: int
    timestamp: str
    agent_id: str | None
    part: str
    name: str
    chars: int
    # A tool result's status, or the text of a slash command.
    note: str | None
    source_id: int
    source_line: int
    source_offset: int


class SentRequest(NamedTuple):
    id: str
    timestamp: str | None
    shape_hash: str | None
    thinking: str | None
    effort: str | None
    system_chars: int | None
    tools_chars: int | None
    source_id: int
    source_line: int
    source_offset: int


@dataclass(slots=True)
class Step:
    call: Call
    request: SentRequest | None
    # The final count of the call's own answer, or else an estimate.
    output_tokens: int
    pieces: list[Piece] = field(default_factory=list)
    follows_compaction: bool = False


class Conversation(NamedTuple):
    session_id: str
    agent_id: str | None
    project: str | None
    is_fork: bool
    steps: list[Step]
    # What came after the last call, and so was never sent.
    unsent: list[Piece]

    @property
    def columns(self) -> dict[str, str | None]:
        return {"session_id": self.session_id, "agent_id": self.agent_id, "project": self.project}


_CALLS = f"""
    select {", ".join(Call._fields)} from api_calls
    where session_id = ? and timestamp is not null and purpose = 'turn' and context_tokens > 0
    order by agent_id, position, call_id
"""
# A queued prompt reaches the model inside an injection, and a notice never does.
_PIECES = f"""
    select position, timestamp, agent_id, '{CONVERSATION}',
           case
               when kind glob '*prompt' then 'prompts' when kind in ('document', 'other_block') then 'documents'
               else 'commands and their output'
           end,
           chars, iif(kind = 'command', text, null), source_id, source_line, source_offset
    from messages
    where session_id = ?1 and timestamp is not null and +role != 'assistant'
      and +kind not in ('notice', 'queued_prompt')
    union all
    select result.position, result.timestamp, call.agent_id, '{TOOL_RESULTS}', tool, chars, status,
           result.source_id, result.source_line, result.source_offset
    from tool_calls as call cross join tool_results as result on result.id = call.result_id
    where call.session_id = ?1 and result.timestamp is not null
    union all
    select position, timestamp, agent_id,
           case
               when kind in ('instructions', 'nested_memory') then 'instruction files'
               when kind in ('skill_listing', 'agent_listing_delta', 'deferred_tools_delta', 'mcp_instructions_delta')
                   then 'listings'
               else 'other injections'
           end,
           kind, coalesce(chars, 0), null, source_id, source_line, source_offset
    from injections where session_id = ?1 and timestamp is not null and +kind != 'side_call_prompt'
"""
_ESTIMATES = "select api_call_id, output_tokens from output_estimates where session_id = ?"
_REQUESTS = """
    with request as (select * from requests where id in (select request_ref from api_calls where session_id = ?)),
    shape as materialized (
        select *, (
            select total(chars) from request_parts
            where shape_hash = request_shapes.shape_hash and kind = 'tool' and not deferred
        ) as loaded_chars
        from request_shapes where shape_hash in (select shape_hash from request)
    )
    select id, timestamp, shape_hash, thinking, effort, system_chars, loaded_chars,
           request.source_id, request.source_line, request.source_offset
    from request left join shape using (shape_hash)
"""


def conversations_of(
    db: sqlite3.Connection, session_id: str, project: str | None, is_fork: bool
) -> Iterator[Conversation]:
    calls = list(map(Call._make, db.execute(_CALLS, [session_id])))
    requests: dict[str | None, SentRequest] = {}
    if any(call.request_ref for call in calls):
        requests = {row[0]: SentRequest._make(row) for row in db.execute(_REQUESTS, [session_id])}
    estimated = dict(db.execute(_ESTIMATES, [session_id]))
    steps: defaultdict[str | None, list[Step]] = defaultdict(list)
    for call in _with_echoes_placed(calls):
        steps[call.agent_id].append(
            Step(call, requests.get(call.request_ref), estimated.get(call.id, call.output_tokens))
        )
    pieces: defaultdict[str | None, list[Piece]] = defaultdict(list)
    in_order = attrgetter("position", "source_offset", "name", "chars")
    for piece in sorted(map(Piece._make, db.execute(_PIECES, [session_id])), key=in_order):
        pieces[piece.agent_id].append(piece)
    compactions = defaultdict(list)
    for agent_id, boundary in db.execute(
        "select agent_id, position from compactions where session_id = ?", [session_id]
    ):
        compactions[agent_id].append(boundary)
    for agent_id, own_steps in steps.items():
        unsent = _hand_out(pieces[agent_id], own_steps)
        for boundary in compactions[agent_id]:
            _mark_compaction(own_steps, boundary)
        yield Conversation(session_id, agent_id, project, is_fork and agent_id is None, own_steps, unsent)


def _with_echoes_placed(calls: list[Call]) -> Iterator[Call]:
    """A call known only from its echo in the parent's file has no line among the agent's, so its time must do."""
    for _, same in groupby(calls, attrgetter("agent_id")):
        own = list(same)
        written = [call for call in own if not call.echoed]
        if 0 < len(written) < len(own):
            for echo in (call for call in own if call.echoed):
                at = next((at for at, call in enumerate(written) if call.timestamp > echo.timestamp), len(written))
                written.insert(at, echo._replace(position=written[at - 1].position if at else 0))
        yield from written or own


def _hand_out(pieces: list[Piece], steps: list[Step]) -> list[Piece]:
    """Give each piece to the first call after it. Returns those that no call followed."""
    positions, start = [piece.position for piece in pieces], 0
    for step in steps:
        end = bisect_left(positions, step.call.position)
        step.pieces, start = pieces[start:end], end
    return pieces[start:]


def _mark_compaction(steps: list[Step], boundary: int) -> None:
    following = bisect_left(steps, boundary, key=lambda step: step.call.position)
    if following < len(steps):
        step = steps[following]
        step.follows_compaction = True
        step.pieces = [piece for piece in step.pieces if piece.position >= boundary]


def provenance(of: Call | Piece | SentRequest) -> dict[str, int]:
    return {"source_id": of.source_id, "source_line": of.source_line, "source_offset": of.source_offset}
