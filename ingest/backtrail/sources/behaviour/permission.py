"""Waits for permission, which only hook events show."""

import sqlite3
from typing import NamedTuple

from backtrail.index.rows import named_rows
from backtrail.sources.behaviour.activity import QUESTIONS, State, Stretch
from backtrail.sources.behaviour.clock import as_ms

RECORDED, IN_PART, NOT_RECORDED = "recorded", "in part", "not recorded"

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
    select {as_ms("timestamp")} as asked_at, coalesce(
               (
                   select min({as_ms("timestamp")} - duration_ms) from hook_events
                   where tool_use_id = call and +event in ('PostToolUse', 'PostToolUseFailure') and not repeated
               ),
               (select {as_ms("timestamp")} from tool_results where tool_use_id = call and refused_by is not null)
           ) as answered_at, source_id, source_line, source_offset
    from request"""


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
    requests = named_rows(db, _REQUESTS, session_id)
    stretches = [
        (asked_at, answered_at, State.PERMISSION.value, source_id, line, offset)
        for asked_at, answered_at, source_id, line, offset in requests
        if answered_at is not None
    ]
    return Waits(stretches, RECORDED if watched >= tool_calls and len(stretches) == len(requests) else IN_PART)
