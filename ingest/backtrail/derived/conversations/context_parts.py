"""Sharing out the measured growth of a context among the texts that entered it."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass

from backtrail.derived.conversations.steps import (
    CONVERSATION,
    TOOL_RESULTS,
    Call,
    Conversation,
    Piece,
    SentRequest,
    Step,
    provenance,
)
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

CHARS_PER_TOKEN = 3
_RESULT_WRAPPING_TOKENS = 30
# Dense text, and newer models' tokenizers, take up to this many times the estimate.
_MOST_STRETCH = 1.5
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


def context_rows(db: sqlite3.Connection, conversation: Conversation) -> Iterator[Values]:
    tallies: dict[tuple[str, str], Tally] = {}
    for part, name, tokens, evidence in _shares(db, conversation):
        tally = tallies.get((part, name)) or tallies.setdefault((part, name), Tally(tokens, evidence))
        tally.tokens += tokens
        tally.pieces += 1
        if tokens > tally.largest:
            tally.largest, tally.evidence = tokens, evidence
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


def _shares(db: sqlite3.Connection, conversation: Conversation) -> Iterator[Share]:
    """They add up to the measured growth."""
    before, start_up = None, 0.0
    for step in conversation.steps:
        # A compaction empties the context, so what the next call holds has entered it anew.
        before = None if step.follows_compaction else before
        growth: float = step.call.context_tokens - (before.call.context_tokens if before else 0)
        if growth > 0:
            counted, estimated = _entered(before, step)
            rest_name = "between calls" if before else "after a compaction" if step.follows_compaction else None
            if step is conversation.steps[0]:
                rest_name = _earlier_history(db, conversation) or rest_name
            if not before and _shape_chars(step)[0] is None:
                # What no text explains of a first call is the start-up load, and a compaction keeps no more than that.
                unexplained = max(growth - _sum(estimated), 0)
                start_up = start_up if rest_name else unexplained
                if load := min(start_up, unexplained):
                    counted.append(("start-up load", "system prompt and tools, not on record", load, step.call))
            yield from _fitted(counted, estimated, growth, rest_name or "at the start", step.call)
        before = step


def _fitted(counted: list[Share], estimated: list[Share], growth: float, rest_name: str, call: Call) -> list[Share]:
    """Scaled to the growth, unless it is so much larger that something else must have entered too."""
    fixed, elastic = _sum(counted), _sum(estimated)
    if fixed + elastic > growth:
        return _scaled(counted + estimated, growth / (fixed + elastic))
    if elastic and growth - fixed <= elastic * _MOST_STRETCH:
        return counted + _scaled(estimated, (growth - fixed) / elastic)
    rest = growth - fixed - elastic
    return counted + estimated + ([(_UNATTRIBUTED, rest_name, rest, call)] if rest else [])


def _sum(shares: list[Share]) -> float:
    return sum([share[2] for share in shares])


def _scaled(shares: list[Share], scale: float) -> list[Share]:
    return [(part, name, tokens * scale, evidence) for part, name, tokens, evidence in shares]


def _entered(before: Step | None, step: Step) -> tuple[list[Share], list[Share]]:
    """What has a count of its own, and what is estimated from its length."""
    counted: list[Share] = []
    shares: list[Share] = [
        (p.part, p.name, p.chars / CHARS_PER_TOKEN + (_RESULT_WRAPPING_TOKENS if p.part == TOOL_RESULTS else 0), p)
        for p in step.pieces
        if p.chars
    ]
    if before:
        answer = (CONVERSATION, "answers, thinking and tool calls", before.output_tokens, before.call)
        (shares if before.call.output_is_lower_bound else counted).append(answer)
    system_before, tools_before = _shape_chars(before) if before else (0, 0)
    system, tools = _shape_chars(step)
    if step.request:
        for part, old, new in ("system prompt", system_before, system), ("tool schemas", tools_before, tools):
            if old is not None and new is not None and new > old:
                shares.append((part, part, (new - old) / CHARS_PER_TOKEN, step.request))
    return counted, shares


def _shape_chars(step: Step) -> tuple[int | None, int | None]:
    return (step.request.system_chars, step.request.tools_chars) if step.request else (None, None)


def _earlier_history(db: sqlite3.Connection, conversation: Conversation) -> str | None:
    """Set if the first call was also sent turns that the conversation does not hold."""
    first = conversation.steps[0]
    if conversation.is_fork and not first.follows_compaction:
        return "at the start of a fork, with the history it copied"
    opening = db.execute(
        "select parent_uuid from records where source_id = ? and +uuid is not null order by source_line limit 1",
        [first.call.source_id],
    ).fetchone()
    return "at the start, with earlier turns that are not on record" if opening and opening[0] else None
