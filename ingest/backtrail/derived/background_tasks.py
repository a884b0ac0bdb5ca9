"""How work in the background ended. Only a notification tells, or the result of asking for its output."""

import re
import sqlite3

NEEDS = ("agents",)
SCHEMA = """
create table background_tasks (
    session_id text not null references sessions (id),
    task_id text not null,
    status text not null,
    PROVENANCE,
    primary key (session_id, task_id)
) strict, without rowid;
"""

_REPORTS = """
    with spawning (id) as materialized (
        select session_id from agents where session_id in touched_sessions
        union select session_id from tool_results where session_id in touched_sessions and spawned is not null
    )
    select session_id, text, injections.source_id, injections.source_line, injections.source_offset,
           agent_id, position, block
    from injections cross join injected_texts on injected_texts.id = text_id
    where session_id in spawning and +kind in ('task_notification', 'queued_command', 'reminder')
    union all
    select call.session_id, substr(text, 1, 300), result.source_id, result.source_line, result.source_offset,
           result.agent_id, result.position, 0
    from tool_calls as call cross join tool_results as result on result.id = result_id
    where call.session_id in spawning and +tool in ('TaskOutput', 'AgentOutputTool')
    order by 1, 6, 7, 8
"""
_STATUS = re.compile(r"<task[-_]id>([^<]+)</task[-_]id>(?:(?!<task[-_]id>).){0,2000}?<status>(\w+)</status>", re.DOTALL)


def fill(db: sqlite3.Connection) -> None:
    """The last report stands, since an agent can be sent back to work."""
    endings = [
        (session_id, task_id, status, source_id, line, offset)
        for session_id, text, source_id, line, offset, *_ in db.execute(_REPORTS)
        for task_id, status in _STATUS.findall(text)
        if status not in ("running", "pending")
    ]
    db.executemany("insert or replace into background_tasks values (?, ?, ?, ?, ?, ?)", endings)
