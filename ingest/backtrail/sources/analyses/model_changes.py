"""Stretches of a conversation that another model answered than the one asked for."""

import sqlite3
from collections.abc import Iterator
from itertools import groupby

from backtrail.index.rows import Values
from backtrail.sources.analyses.model_names import is_other_model, plain_name
from backtrail.sources.analyses.steps import Conversation, Step


def model_change_rows(db: sqlite3.Connection, conversation: Conversation) -> Iterator[Values]:
    asked_of_agent = None
    if conversation.agent_id:
        (asked_of_agent,) = db.execute(
            "select max(requested_model) from agents where session_id = ? and agent_id = ?",
            [conversation.session_id, conversation.agent_id],
        ).fetchone()
    answered = [step for step in conversation.steps if step.call.model]
    model_before, call_before_at = None, ""
    for (requested, served), same in groupby(answered, lambda step: (step.call.requested_model, step.call.model or "")):
        steps = list(same)
        found = None
        if requested and is_other_model(requested, served):
            found = "served by another model", requested
        elif asked_of_agent and is_other_model(asked_of_agent, served):
            found = "subagent on another model", asked_of_agent
        elif not requested and model_before and _is_unasked_switch(model_before, steps[0]):
            found = "switched without /model", model_before
        if found:
            yield _row(conversation, *found, served, steps) | {"call_before_at": call_before_at}
        model_before, call_before_at = served, steps[-1].call.timestamp


def _is_unasked_switch(model_before: str, step: Step) -> bool:
    commands = [piece.note.split()[0] for piece in step.pieces if piece.note and piece.note.startswith("/")]
    return plain_name(model_before) != plain_name(step.call.model or "") and not {"/model", "/fast"} & set(commands)


def _row(conversation: Conversation, kind: str, requested: str, served: str, steps: list[Step]) -> Values:
    first = steps[0].call
    return {
        **conversation.columns,
        "timestamp": first.timestamp,
        "kind": kind,
        "requested": requested,
        "served": served,
        "calls": len(steps),
        "source_id": first.source_id,
        "source_line": first.source_line,
        "source_offset": first.source_offset,
    }
