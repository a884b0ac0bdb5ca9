"""What each conversation of a session was doing, as stretches of time that may overlap."""

import json
import sqlite3
from collections import defaultdict
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from backtrail.derived import MINUTE, SECOND, as_ms
from backtrail.index.own_calls import IS_OWN_CALL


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
_COMMAND, _COMMAND_OUTPUT, _INPUT, _COMPACTION, _RESPONSE, _CUT_SHORT, _INSTANT_RESULT = range(7)

_HERE = """session_id = :session and iif(
    agent_id is null, timestamp >= :since, timestamp not null and agent_id in (select value from json_each(:agents))
)"""
_EVIDENCE = "source_id, source_line, source_offset"
# Each is an agent, a time, a kind, a length (-1 if unknown) and its evidence.
_STEPS = f"""
    select agent_id, {as_ms("timestamp")}, {_RESPONSE}, coalesce({as_ms("ended_at")} - {as_ms("timestamp")}, 0),
           {_EVIDENCE}
    from api_calls where {_HERE} and purpose = 'turn'
    union all
    select agent_id, {as_ms("timestamp")},
           case kind
               when 'command' then {_COMMAND} when 'command_output' then {_COMMAND_OUTPUT}
               when 'interruption' then {_CUT_SHORT} else {_INPUT}
           end, 0, {_EVIDENCE}
    from messages where {_HERE} and +kind in ('prompt', 'agent_prompt', 'command', 'command_output', 'interruption')
    union all
    select agent_id, {as_ms("timestamp")}, {_INPUT}, 0, {_EVIDENCE}
    from injections where {_HERE}
      and +kind in ('task_notification', 'teammate_message', 'automatic_prompt', 'hook_feedback', 'meta')
    union all
    select agent_id, {as_ms("timestamp")}, {_CUT_SHORT}, 0, {_EVIDENCE}
    from api_errors where {_HERE} and +kind != 'retried'
    union all
    select agent_id, {as_ms("timestamp")}, {_COMPACTION}, coalesce(duration_ms, (
               select {as_ms("compactions.timestamp")} - {as_ms("max(hook.timestamp)")} from hook_events as hook
               where hook.session_id = :session and +hook.event = 'PreCompact'
                 and hook.timestamp <= compactions.timestamp and hook.timestamp >= (
                     select max(ended_at) from api_calls
                     where session_id = :session and +agent_id is compactions.agent_id and purpose = 'turn'
                       and timestamp < compactions.timestamp and timestamp >= coalesce(
                           (select started_at from agents
                            where session_id = :session and agent_id = compactions.agent_id),
                           :since
                       )
                 )
           ), -1), {_EVIDENCE}
    from compactions where {_HERE}"""
_CALLS = f"""
    select agent_id, {as_ms("timestamp")}, {as_ms("timestamp")} + coalesce(duration_ms, 0),
           case
               when tool in {QUESTIONS} then {State.IDLE}
               when {IS_OWN_CALL} then {State.OWN_CALLS}
               when tool in ('Task', 'Agent', 'wait_agent') then {State.SUBAGENTS}
               when tool = 'Skill' and exists (select 1 from agents where parent_call_id = tool_calls.id)
                   then {State.SUBAGENTS}
               else {State.TOOLS}
           end, {_EVIDENCE}
    from tool_calls where {_HERE} and +result_id is not null"""

RECORDED, IN_PART, NOT_RECORDED = "recorded", "in part", "not recorded"

# Only hook events show a wait for permission.
# A request names no call. It belongs to the latest one of that tool, with the same input unless a hook changed it.
_REQUESTS = f"""
    with request as materialized (
        select *, coalesce(
            (
                select tool_use_id from hook_events
                where session_id = asked.session_id and timestamp <= asked.timestamp and +event = 'PreToolUse'
                  and tool = asked.tool and agent_id is asked.agent_id and payload_hash = asked.payload_hash
                order by timestamp desc
            ),
            (
                select tool_use_id from hook_events
                where session_id = asked.session_id and timestamp <= asked.timestamp and +event = 'PreToolUse'
                  and tool = asked.tool and agent_id is asked.agent_id
                order by timestamp desc
            )
        ) as call
        from hook_events as asked
        where session_id = ? and +event = 'PermissionRequest' and not repeated and timestamp is not null
          and tool not in {QUESTIONS}
    )
    select {as_ms("timestamp")} as asked_at, (
               select answered_at from (
                   select timestamp, {as_ms("timestamp")} - duration_ms as answered_at from hook_events
                   where tool_use_id = call and +event in ('PostToolUse', 'PostToolUseFailure') and not repeated
                     and +session_id = request.session_id and +timestamp >= request.timestamp
                   union all
                   select timestamp, {as_ms("timestamp")} from tool_results
                   where tool_use_id = call and refused_by is not null
                     and (occurrence = 0 or +session_id = request.session_id and +timestamp >= request.timestamp)
               )
               order by timestamp
           ) as answered_at, source_id, source_line, source_offset
    from request"""


@dataclass
class Activity:
    stretches: list[Stretch] = field(default_factory=list)
    first_step: int | None = None
    untimed_compactions: int = 0


def activities_of(
    db: sqlite3.Connection, session_id: str, since: str, agent_ids: list[str]
) -> dict[str | None, Activity]:
    """Those of these agents, and under None that of the main conversation from `since` on."""
    values = {"session": session_id, "since": since, "agents": json.dumps(agent_ids)}
    calls: dict[str | None, list[Stretch]] = defaultdict(list)
    steps: dict[str | None, list[Stretch]] = defaultdict(list)
    for query, by_agent in (_CALLS, calls), (_STEPS, steps):
        for row in db.execute(query, values):
            by_agent[row[0]].append(row[1:])
    return {agent_id: _activity(calls[agent_id], steps[agent_id]) for agent_id in (None, *agent_ids)}


def _activity(calls: list[Stretch], steps: list[Stretch]) -> Activity:
    """No record marks the start of a request, so it is taken to be the latest input before the response."""
    # A result follows its call, even where the clock stood still or ran backwards.
    steps += [(call[1], _INPUT if call[1] > call[0] else _INSTANT_RESULT, 0, 0, 0, 0) for call in calls]
    steps.sort()
    activity = Activity(calls, steps[0][0] if steps else None)
    # The latest input that nothing has answered yet.
    asked_at, asked_by = None, _INPUT
    for time, kind, length, source_id, line, offset in steps:
        if kind in (_INPUT, _INSTANT_RESULT, _COMMAND):
            asked_at, asked_by = time, _COMMAND if kind == _COMMAND else _INPUT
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


class Waits(NamedTuple):
    stretches: list[Stretch]
    basis: str


def permission_waits(db: sqlite3.Connection, session_id: str, tool_calls: int) -> Waits:
    """No event marks the answer. The wait ends when the tool began to run, or with its refusal."""
    (watched,) = db.execute(
        """select total(calls) from compared_calls
           where session_id = ? and finding in ('in both', 'stopped before hooks run')""",
        [session_id],
    ).fetchone()
    has_events = db.execute("select 1 from hook_event_counts where session_id = ?", [session_id]).fetchone()
    if not has_events or (tool_calls and not watched):
        return Waits([], NOT_RECORDED)
    requests = db.execute(_REQUESTS, [session_id]).fetchall()
    stretches = [
        (asked_at, answered_at, State.PERMISSION.value, source_id, line, offset)
        for asked_at, answered_at, source_id, line, offset in requests
        if answered_at is not None
    ]
    return Waits(stretches, RECORDED if watched >= tool_calls and len(stretches) == len(requests) else IN_PART)
