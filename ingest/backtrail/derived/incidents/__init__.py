"""Incidents: the few actions that deserve a person's time, each told as a short story."""

import hashlib
import sqlite3
from collections import defaultdict

from backtrail.derived.incidents.rules import RULES, Found, Rule
from backtrail.derived.incidents.session import Session
from backtrail.derived.incidents.stories import steps_of, story_of, title_of
from backtrail.index.dismissals import DISMISSED

NEEDS = ("actions", "session_extents", "sessions")
SCHEMA = f"""
create table raised_incidents (
    id text primary key,
    title text not null,
    level text not null,
    rule text not null,
    timestamp text,
    session_id text references sessions (id),
    agent_id text,
    project text,
    home text,
    steps integer not null,
    prompt_id integer references messages (id),
    tool_use_id text not null,
    PROVENANCE,
    story text not null,
    why text not null
) strict;
create index raised_incidents_by_session on raised_incidents (session_id);

create table incident_steps (
    incident_id text not null references raised_incidents (id),
    number integer not null,
    text text not null,
    session_id text references sessions (id),
    action_session_id text references sessions (id),
    sequence integer not null,
    primary key (incident_id, number)
) strict;
create index incident_steps_by_session on incident_steps (session_id);

-- An incident that has grown since it was dismissed is open again.
create view judged_incidents as
select incident.*, reason as dismissed, iif(reason is null, null, at) as dismissed_at
from raised_incidents as incident left join (
    select max(id), at, json_extract(body, '$.id') as incident_id, json_extract(body, '$.steps') as steps,
           json_extract(body, '$.reason') as reason
    from journal where kind = '{DISMISSED}' group by incident_id
) as dismissal on incident_id = incident.id and dismissal.steps >= incident.steps;
"""
_LEVELS = ("alarm", "warning", "note")
# Forks have their originals' reads, and an earlier session can show that a folder was not new.
_TO_JUDGE = """
    with recursive family (id) as (
        select id from touched_sessions union select sessions.id from family join sessions on fork_parent = family.id
    )
    select id from family
    union
    select made.session_id from actions as made
    where kind = 'mkdir'
      and timestamp > (select min(started_at) from session_extents where session_id in touched_sessions)
      and +project in (select project from session_extents where session_id in touched_sessions)
      and exists (
          select 1 from actions where target = made.target collate nocase
            and +kind = 'delete' and +prompt_id is made.prompt_id
      )"""


def fill(db: sqlite3.Connection) -> None:
    for (session_id,) in db.execute(_TO_JUDGE).fetchall():
        for table in "incident_steps", "raised_incidents":
            db.execute(f"delete from {table} where session_id = ?", [session_id])
        session, raised = Session(db, session_id), set()
        for rule in RULES:
            groups = defaultdict(list)
            for found in rule.find(session):
                if (found.action.call, found.action.path or found.action.step) not in raised:
                    groups[found.group].append(found)
            for group in groups.values():
                _write(session, rule, group)
                told = [one.action for one in group] + [
                    read for one in group for read in one.after if read.kind == "read"
                ]
                raised |= {(action.call, action.path or action.step) for action in told}


def _write(session: Session, rule: Rule, found: list[Found]) -> None:
    db, first, steps = session.db, found[0].action, steps_of(session, found)
    call = db.execute("select tool_use_id, occurrence from tool_calls where id = ?", [first.tool_call_id]).fetchone()
    # Made of what the transcript says, so that a dismissal outlives a rebuild.
    incident_id = hashlib.sha256(repr((rule.name, *call, first.step)).encode()).hexdigest()[:12]
    level = min((one.level for one in found), key=_LEVELS.index)
    db.execute(
        """insert or replace into raised_incidents
           select ?, ?, ?, ?, timestamp, session_id, agent_id, project, home, ?, prompt_id, tool_use_id,
                  source_id, source_line, source_offset, ?, ?
           from actions where session_id = ? and sequence = ?""",
        [
            *(incident_id, title_of(rule.name, found), level, rule.name, len(steps), story_of(steps), rule.statement),
            *(session.id, first.sequence),
        ],
    )
    for number, (action, text) in enumerate(steps, 1):
        row = incident_id, number, text, session.id, *session.inherited.get(action, (session.id, action.sequence))
        db.execute("insert or replace into incident_steps values (?, ?, ?, ?, ?, ?)", row)
