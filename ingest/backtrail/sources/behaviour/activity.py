"""What one conversation was doing, as stretches of time that may overlap."""

import sqlite3
from dataclasses import dataclass, field
from enum import IntEnum

from backtrail.index.own_calls import IS_OWN_CALL
from backtrail.sources.behaviour.clock import MINUTE, SECOND, as_ms


class State(IntEnum):
    """Where stretches overlap, the first of these wins."""

    COMPACTING = 0
    GENERATING = 1
    PERMISSION = 2
    TOOLS = 3
    OWN_CALLS = 4
    SUBAGENTS = 5
    IDLE = 6


# Start, end, state, and the source, line and offset of the record that shows it. Plain tuples, as there are many.
Stretch = tuple[int, int, int, int, int, int]

# These tools do nothing but wait for the user's answer.
QUESTIONS = ("AskUserQuestion", "ExitPlanMode")
# A longer silence before a response is a suspended machine or process.
LONGEST_WAIT = 60 * MINUTE
# Claude Code takes a moment to find that it must compact.
_COMPACTION_LEAD = 2 * SECOND

# The kinds of step, in the order that holds within one millisecond.
_COMMAND, _COMMAND_OUTPUT, _INPUT, _COMPACTION, _RESPONSE, _CUT_SHORT = range(6)

_HERE = "session_id = :session and +agent_id is :agent and timestamp >= :since"
_EVIDENCE = "source_id, source_line, source_offset"
# Each is a time, a kind, a length (-1 if unknown) and its evidence.
_STEPS = f"""
    select {as_ms("timestamp")}, {_RESPONSE}, {as_ms("ended_at")} - {as_ms("timestamp")}, {_EVIDENCE}
    from api_calls where {_HERE} and +purpose = 'turn'
    union all
    select {as_ms("timestamp")},
           case kind
               when 'command' then {_COMMAND} when 'command_output' then {_COMMAND_OUTPUT}
               when 'interruption' then {_CUT_SHORT} else {_INPUT}
           end, 0, {_EVIDENCE}
    from messages where {_HERE} and +kind in ('prompt', 'agent_prompt', 'command', 'command_output', 'interruption')
    union all
    select {as_ms("timestamp")}, {_INPUT}, 0, {_EVIDENCE}
    from injections where {_HERE}
      and +kind in ('task_notification', 'teammate_message', 'automatic_prompt', 'hook_feedback', 'meta')
    union all
    select {as_ms("timestamp")}, {_CUT_SHORT}, 0, {_EVIDENCE} from api_errors where {_HERE} and +kind != 'retried'
    union all
    select {as_ms("timestamp")}, {_COMPACTION}, coalesce(duration_ms, (
               select {as_ms("compactions.timestamp")} - {as_ms("max(hook.timestamp)")} from hook_events as hook
               where hook.session_id = :session and +hook.event = 'PreCompact'
                 and hook.timestamp <= compactions.timestamp and hook.timestamp >= (
                     select max(ended_at) from api_calls
                     where {_HERE} and +purpose = 'turn' and timestamp < compactions.timestamp
                 )
           ), -1), {_EVIDENCE}
    from compactions where {_HERE}"""
_CALLS = f"""
    select {as_ms("timestamp")}, {as_ms("timestamp")} + duration_ms,
           case
               when tool in {QUESTIONS} then {State.IDLE}
               when {IS_OWN_CALL} then {State.OWN_CALLS}
               when tool in ('Task', 'Agent') then {State.SUBAGENTS}
               when tool = 'Skill' and exists (select 1 from agents where parent_call_id = tool_calls.id)
                   then {State.SUBAGENTS}
               else {State.TOOLS}
           end, {_EVIDENCE}
    from tool_calls where {_HERE} and duration_ms is not null"""


@dataclass
class Activity:
    stretches: list[Stretch] = field(default_factory=list)
    first_step: int | None = None
    untimed_compactions: int = 0


def activity_of(db: sqlite3.Connection, session_id: str, agent_id: str | None, since: str) -> Activity:
    """No record marks the start of a request, so it is taken to be the latest input before the response."""
    cursor = db.cursor()
    cursor.row_factory = None
    values = {"session": session_id, "agent": agent_id, "since": since}
    calls = cursor.execute(_CALLS, values).fetchall()
    steps = cursor.execute(_STEPS, values).fetchall()
    steps += [(call[1], _INPUT, 0, 0, 0, 0) for call in calls]
    steps.sort()
    activity = Activity(calls, steps[0][0] if steps else None)
    # The latest input that nothing has answered yet.
    asked_at, asked_by = None, _INPUT
    for time, kind, length, source_id, line, offset in steps:
        if kind in (_INPUT, _COMMAND):
            asked_at, asked_by = time, kind
            continue
        if kind == _COMMAND_OUTPUT:
            # The client ran the command itself. A prompt typed meanwhile still waits for its response.
            asked_at = asked_at if asked_by == _INPUT else None
            continue
        start = time if asked_at is None or time - asked_at > LONGEST_WAIT else asked_at
        if kind == _COMPACTION:
            if length >= 0 and not 0 <= time - length - start <= _COMPACTION_LEAD:
                start = time - length
            activity.untimed_compactions += length < 0 and start == time
            activity.stretches.append((start, time, State.COMPACTING, source_id, line, offset))
            asked_at, asked_by = time, kind
        else:
            activity.stretches.append((start, time + length, State.GENERATING, source_id, line, offset))
            asked_at = None
    return activity
