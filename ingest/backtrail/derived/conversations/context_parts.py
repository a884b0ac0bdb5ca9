"""Sharing out the measured growth of a context among the texts that entered it."""

from collections.abc import Iterator
from dataclasses import dataclass

from backtrail.derived.conversations.steps import CONVERSATION, Call, Conversation, Piece, SentRequest, Step, provenance
from backtrail.index.rows import Values

SCHEMA = """
create table context_parts (
    session_id text references sessions (id),
    agent_id text,
    part text not null,
    name text not null,
    tokens real not null,
    pieces integer not null,
    largest_tokens integer not null,
    project text,
    started_at text,
    ended_at text,
    PROVENANCE
) strict;
create index context_parts_by_session on context_parts (session_id);
"""

CHARS_PER_TOKEN = 3.5
_UNATTRIBUTED = "unattributed"

Evidence = Call | Piece | SentRequest
# A part of the context, a name within it, its tokens, and the line that shows it.
Share = tuple[str, str, float, Evidence]


@dataclass(slots=True)
class Tally:
    largest: float
    evidence: Evidence
    tokens: float = 0
    pieces: int = 0


def context_rows(conversation: Conversation) -> Iterator[Values]:
    tallies: dict[tuple[str, str], Tally] = {}
    before = None
    for step in conversation.steps:
        # A compaction empties the context, so what the next call holds has entered it anew.
        before = None if step.follows_compaction else before
        growth = step.call.context_tokens - (before.call.context_tokens if before else 0)
        if growth > 0:
            shares = _estimates(before, step)
            estimated = sum([share[2] for share in shares])
            scale = growth / estimated if estimated > growth else 1
            if estimated < growth:
                shares.append(
                    (_UNATTRIBUTED, _remainder_name(conversation, before, step), growth - estimated, step.call)
                )
            for part, name, tokens, evidence in shares:
                tokens *= scale
                tally = tallies.get((part, name)) or tallies.setdefault((part, name), Tally(tokens, evidence))
                tally.tokens += tokens
                tally.pieces += 1
                if tokens > tally.largest:
                    tally.largest, tally.evidence = tokens, evidence
        before = step
    span = {"started_at": conversation.steps[0].call.timestamp, "ended_at": conversation.steps[-1].call.timestamp}
    for (part, name), tally in tallies.items():
        yield {
            **conversation.columns,
            **span,
            "part": part,
            "name": name,
            "tokens": round(tally.tokens, 2),
            "pieces": tally.pieces,
            "largest_tokens": round(tally.largest),
            **provenance(tally.evidence),
        }


def _estimates(before: Step | None, step: Step) -> list[Share]:
    shares: list[Share] = [(p.part, p.name, p.chars / CHARS_PER_TOKEN, p) for p in step.pieces if p.chars]
    if before:
        output: float = before.call.output_tokens
        if before.call.output_is_lower_bound:
            output = max(output, before.output_chars / CHARS_PER_TOKEN)
        shares.append((CONVERSATION, "answers, thinking and tool calls", output, before.call))
    system_before, tools_before = _shape_chars(before) if before else (0, 0)
    system, tools = _shape_chars(step)
    if step.request:
        for part, old, new in ("system prompt", system_before, system), ("tool schemas", tools_before, tools):
            if old is not None and new is not None and new > old:
                shares.append((part, part, (new - old) / CHARS_PER_TOKEN, step.request))
    return shares


def _shape_chars(step: Step) -> tuple[int | None, int | None]:
    return (step.request.system_chars, step.request.tools_chars) if step.request else (None, None)


def _remainder_name(conversation: Conversation, before: Step | None, step: Step) -> str:
    if before:
        return "between calls"
    if conversation.is_fork and step is conversation.steps[0] and not step.follows_compaction:
        return "at the start of a fork, with the history it copied"
    if step.request and step.request.system_chars is not None:
        return "at the start"
    return "at the start: system prompt, tools or history not on record"
