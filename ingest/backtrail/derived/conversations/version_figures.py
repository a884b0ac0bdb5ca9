"""A conversation's figures under each version of Claude Code that it ran on."""

import json
import re
from collections.abc import Iterator
from itertools import groupby

from backtrail.derived.conversations.steps import CONVERSATION, TOOL_RESULTS, Conversation, provenance
from backtrail.index.rows import Values

SCHEMA = """
create table version_figures (
    version text,
    session_id text references sessions (id),
    agent_id text,
    project text,
    started_at text,
    ended_at text,
    first_call_tokens integer,
    calls integer not null,
    calls_naming_request integer not null,
    final_calls integer not null,
    final_output_tokens integer not null,
    tools_run integer not null,
    tool_errors integer not null,
    injection_kinds text not null,
    version_order text,
    PROVENANCE
) strict;
create index version_figures_by_session on version_figures (session_id);
"""


def version_order(version: str) -> str:
    """Text that sorts as versions do: 2.1.9 before 2.1.10."""
    return re.sub(r"[0-9]+", lambda digits: digits.group().zfill(6), version)


def version_rows(conversation: Conversation) -> Iterator[Values]:
    steps = conversation.steps
    # A call's results come in with the next call, which may be the first after an upgrade.
    pieces_after = [*(step.pieces for step in steps[1:]), conversation.unsent]
    for version, same in groupby(zip(steps, pieces_after, strict=True), lambda pair: pair[0].call.version):
        own_steps, results = zip(*same, strict=True)
        statuses = [piece.note for pieces in results for piece in pieces if piece.part == TOOL_RESULTS]
        kinds = {p.name for step in own_steps for p in step.pieces if p.part not in (CONVERSATION, TOOL_RESULTS)}
        final_outputs = [step.call.output_tokens for step in own_steps if not step.call.output_is_lower_bound]
        first = own_steps[0].call
        opens_session = first is steps[0].call and conversation.agent_id is None and not conversation.is_fork
        yield {
            **conversation.columns,
            "version": version,
            "version_order": version and version_order(version),
            "started_at": first.timestamp,
            "ended_at": own_steps[-1].call.timestamp,
            "first_call_tokens": first.context_tokens if opens_session else None,
            "calls": len(own_steps),
            "calls_naming_request": sum([step.call.requested_model is not None for step in own_steps]),
            "final_calls": len(final_outputs),
            "final_output_tokens": sum(final_outputs),
            "tools_run": statuses.count("ok") + statuses.count("error"),
            "tool_errors": statuses.count("error"),
            "injection_kinds": json.dumps(sorted(kinds), separators=(",", ":"), ensure_ascii=False),
            **provenance(first),
        }
