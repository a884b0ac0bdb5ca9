"""Stretches of a conversation that another model answered than the one asked for."""

import sqlite3
from collections.abc import Iterator
from functools import cache
from itertools import groupby

from backtrail.derived.conversations.steps import Conversation, Step, provenance
from backtrail.derived.prices import plain_name
from backtrail.index.rows import Values

SCHEMA = """
create table model_changes (
    timestamp text,
    kind text not null,
    requested text not null,
    served text not null,
    calls integer not null,
    call_before_at text not null,
    position integer not null,
    position_before integer not null,
    session_id text references sessions (id),
    agent_id text,
    project text,
    PROVENANCE
) strict;
create index model_changes_by_session on model_changes (session_id);

-- A fallback lasts until a call of its conversation is answered by some other model.
create view model_fallbacks as
with notice as (
    select *, cast(json_extract(details, '$.originalModel') as text) as requested,
              cast(json_extract(details, '$.fallbackModel') as text) as fallback
    from notices where kind = 'model_fallback'
),
span as (
    select *, coalesce((
        select position from api_calls
        where session_id = notice.session_id and agent_id is notice.agent_id and position > notice.position
          and purpose = 'turn' and instr(model, replace(fallback, '[1m]', '')) = 0
        order by position
    ), 1e18) as until_position
    from notice
)
select timestamp, requested, fallback, (
           select count(*) from api_calls
           where session_id = span.session_id and agent_id is span.agent_id and purpose = 'turn'
             and position > span.position and position < until_position
       ) as calls,
       text, session_id, agent_id, project, source_id, source_line, source_offset
from span;
"""

_FAMILIES = ("opus", "sonnet", "haiku", "fable", "mythos")


def model_change_rows(db: sqlite3.Connection, conversation: Conversation) -> Iterator[Values]:
    asked_of_agent = None
    if conversation.agent_id:
        (asked_of_agent,) = db.execute(
            "select max(requested_model) from agents where session_id = ? and agent_id = ?",
            [conversation.session_id, conversation.agent_id],
        ).fetchone()
    answered = [step for step in conversation.steps if step.call.model]
    model_before, call_before = None, {"call_before_at": "", "position_before": 0}
    for (requested, served), same in groupby(answered, lambda step: (step.call.requested_model, step.call.model or "")):
        steps = list(same)
        found = None
        if requested and _is_other_model(requested, served):
            found = "served by another model", requested
        elif asked_of_agent and _is_other_model(asked_of_agent, served):
            found = "subagent on another model", asked_of_agent
        elif not requested and model_before and _is_unasked_switch(model_before, steps[0]):
            found = "switched without /model", model_before
        if found:
            yield _row(conversation, *found, served, steps) | call_before
        last = steps[-1].call
        model_before, call_before = served, {"call_before_at": last.timestamp, "position_before": last.position}


@cache
def _is_other_model(requested: str, served: str) -> bool:
    """False also where the request cannot be compared: `inherit`, `opusplan`, or a gateway's own name."""
    wanted, got = plain_name(requested), plain_name(served)
    if wanted in _FAMILIES:
        return wanted not in got.split("-")
    return wanted.startswith("claude-") and wanted != got


def _is_unasked_switch(model_before: str, step: Step) -> bool:
    commands = [piece.note.split()[0] for piece in step.pieces if piece.note and piece.note.startswith("/")]
    return plain_name(model_before) != plain_name(step.call.model or "") and not {"/model", "/fast"} & set(commands)


def _row(conversation: Conversation, kind: str, requested: str, served: str, steps: list[Step]) -> Values:
    first = steps[0].call
    return {
        **conversation.columns,
        "timestamp": first.timestamp,
        "position": first.position,
        "kind": kind,
        "requested": requested,
        "served": served,
        "calls": len(steps),
        **provenance(first),
    }
