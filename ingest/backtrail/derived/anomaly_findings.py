"""The rules of the `anomalies` lens. Its description states them, so change both together."""

import sqlite3
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from backtrail.derived import MINUTE, SECOND, as_ms
from backtrail.derived.states import HOUSEKEEPING_AGENTS
from backtrail.index.own_calls import OWN_TOOLS
from backtrail.index.rows import insert_rows

NEEDS = ("agents", "sessions")
SCHEMA = """
-- `own` marks calls to Backtrail's MCP tools.
create table anomaly_findings (
    anomaly text not null,
    session_id text not null references sessions (id),
    agent_id text,
    project text,
    started_at text not null,
    duration_ms integer not null,
    times integer not null,
    subject text,
    own integer not null,
    PROVENANCE
) strict;
create index anomaly_findings_by_session on anomaly_findings (session_id);
"""


class Threshold(NamedTuple):
    least: int
    within_ms: int


_REMINDERS = Threshold(6, 5 * MINUTE)
_COMPACTIONS = Threshold(3, 30 * MINUTE)
_SUBAGENTS = Threshold(8, 10 * MINUTE)
_TELEMETRY = Threshold(50, MINUTE)
_FAILURES = Threshold(3, 10 * MINUTE)
# These change nothing, so a call that fails again after one of them was simply tried again.
_READING_TOOLS = ("Read", "Grep", "Glob", "LS")


class Event(NamedTuple):
    session_id: str
    agent_id: str | None
    time: int
    timestamp: str
    subject: str | None
    project: str | None
    source_line: int
    source_offset: int
    source_id: int
    position: int


def fill(db: sqlite3.Connection) -> None:
    rules = {
        "reminder burst": _reminder_bursts,
        "compaction cascade": _compaction_cascades,
        "subagent swarm": _subagent_swarms,
        "telemetry burst": _telemetry_bursts,
        "repeated failure": _repeated_failures,
    }
    for anomaly, rule in rules.items():
        insert_rows(db, "anomaly_findings", [_finding(anomaly, events) for events in rule(db)])


def _finding(anomaly: str, events: list[Event]) -> dict[str, object]:
    first = events[0]
    subject = ", ".join(sorted({event.subject for event in events if event.subject})[:5])
    copied = "session_id", "agent_id", "project", "source_id", "source_line", "source_offset"
    return {
        **{name: getattr(first, name) for name in copied},
        "anomaly": anomaly,
        "started_at": first.timestamp,
        "duration_ms": events[-1].time - first.time,
        "times": len(events),
        "subject": subject or None,
        "own": subject.startswith(OWN_TOOLS),
    }


def _reminder_bursts(db: sqlite3.Connection) -> Iterator[list[Event]]:
    # The two that are left out come with every call, where they come at all.
    reminders = _events(
        db,
        """select *, kind as subject from injections
           where session_id in touched_sessions and +kind glob '*reminder'
             and +kind not in ('total_tokens_reminder', 'critical_system_reminder')""",
    )
    responses: dict[str, dict[str | None, list[int]]] = {}
    for conversation in _conversations(reminders):
        if not any(_bursts(conversation, _REMINDERS)):
            continue
        session_id, agent_id = conversation[0][:2]
        if session_id not in responses:
            responses = {session_id: _response_positions(db, session_id)}
        # What arrives between the same two responses is one delivery.
        by_turn: dict[int, Event] = {}
        for event in conversation:
            if turn := bisect_left(responses[session_id][agent_id], event.position):
                by_turn.setdefault(turn, event)
        run: list[Event] = []
        for turn, event in by_turn.items():
            run.append(event)
            if turn + 1 not in by_turn and turn + 2 not in by_turn:
                yield from _bursts(run, _REMINDERS)
                run = []


def _response_positions(db: sqlite3.Connection, session_id: str) -> dict[str | None, list[int]]:
    by_agent = defaultdict(list)
    query = "select agent_id, position from api_calls where session_id = ? and purpose = 'turn' order by 1, 2"
    for agent_id, position in db.execute(query, [session_id]):
        by_agent[agent_id].append(position)
    return by_agent


def _compaction_cascades(db: sqlite3.Connection) -> Iterator[list[Event]]:
    compactions = _events(db, "select *, trigger as subject from compactions where session_id in touched_sessions")
    for conversation in _conversations(compactions):
        yield from _bursts(conversation, _COMPACTIONS)


def _subagent_swarms(db: sqlite3.Connection) -> Iterator[list[Event]]:
    starts = _events(
        db,
        f"""select session_id, null as agent_id, started_at as timestamp, agent_type as subject, project,
                  source_id, source_line, source_offset, agent_id as identity, 0 as position
           from agents where session_id in touched_sessions
             and coalesce(agent_type, '') not in {HOUSEKEEPING_AGENTS}
           union all
           -- Those whose transcript is lost.
           select session_id, null, timestamp, cast(json_extract(input, '$.subagent_type') as text), project,
                  source_id, source_line, source_offset, tool_use_id || occurrence, 0
           from tool_calls as call
           where session_id in touched_sessions and +tool in ('Agent', 'Task') and +status in ('ok', 'no result')
             and not exists (select 1 from agents where parent_call_id = call.id and +session_id = call.session_id)
             -- An agent whose call is unknown may be that of any call.
             and session_id not in (
                 select session_id from agents where session_id in touched_sessions and +parent_call_id is null
                   and coalesce(agent_type, '') not in {HOUSEKEEPING_AGENTS}
             )""",
        tie_break="identity",
    )
    for session in _conversations(starts):
        yield from _bursts(session, _SUBAGENTS)


def _telemetry_bursts(db: sqlite3.Connection) -> Iterator[list[Event]]:
    retained = _events(
        db,
        """select *, null as agent_id, 0 as position, event as subject from client_telemetry
           where session_id in touched_sessions""",
        tie_break="identity",
    )
    by_name: dict[tuple[str, str | None], list[Event]] = defaultdict(list)
    for event in retained:
        by_name[event.session_id, event.subject].append(event)
    for events in by_name.values():
        for burst in _bursts(events, _TELEMETRY):
            # A start sends some events once for each skill or plugin, all at once.
            if len({event.time // SECOND for event in burst}) >= 10:
                yield burst


def _repeated_failures(db: sqlite3.Connection) -> Iterator[list[Event]]:
    # The model words a command's description anew each time.
    repeats = db.execute(
        f"""select json_group_array(id) from tool_calls
           where +status in ('error', 'refused') and session_id in (
               select id from sessions where id in touched_sessions and tool_errors >= {_FAILURES.least}
           )
           group by session_id, agent_id, tool,
                    iif(tool = 'Bash' and json_valid(input), json_extract(input, '$.command'), input)
           having count(*) >= {_FAILURES.least}"""
    ).fetchall()
    for (ids,) in repeats:
        failures = _events(
            db,
            """select *, tool || iif(summary = '', '', ': ' || summary) as subject from tool_calls
               where id in (select value from json_each(?))""",
            ids,
        )
        run: list[Event] = []
        for failure in failures:
            if run and _worked_between(db, run[-1], failure):
                yield from _bursts(run, _FAILURES)
                run = []
            run.append(failure)
        yield from _bursts(run, _FAILURES)


def _worked_between(db: sqlite3.Connection, before: Event, after: Event) -> bool:
    """Whether something may have changed, as when a test fails, is worked on and fails again."""
    found = db.execute(
        f"""select 1 from tool_calls
            where session_id = ?1 and +agent_id is ?2 and position between ?3 and ?4
              and +status = 'ok' and +tool not in {_READING_TOOLS}
            union all
            select 1 from messages
            where session_id = ?1 and +agent_id is ?2 and position between ?3 and ?4 and +kind = 'prompt'""",
        [before.session_id, before.agent_id, before.position, after.position],
    )
    return found.fetchone() is not None


def _events(db: sqlite3.Connection, sql: str, *values: object, tie_break: str = "source_line") -> list[Event]:
    rows = db.execute(
        f"""select session_id, agent_id, {as_ms("timestamp")}, timestamp, subject, project,
                   source_line, source_offset, source_id, position
            from ({sql}) where timestamp is not null
            order by session_id, agent_id, position, timestamp, {tie_break}, subject""",
        values,
    )
    return list(map(Event._make, rows))


def _conversations(events: Iterable[Event]) -> Iterator[list[Event]]:
    for _, same in groupby(events, lambda event: event[:2]):
        yield list(same)


def _bursts(events: list[Event], threshold: Threshold) -> Iterator[list[Event]]:
    """Stretches that reach the threshold. Those that share an event are one."""
    least, within = threshold
    events = sorted(events, key=lambda event: event.time)
    start = end = 0
    for first in range(len(events) - least + 1):
        if events[first + least - 1].time - events[first].time <= within:
            if first >= end:
                if end:
                    yield events[start:end]
                start = first
            end = first + least
    if end:
        yield events[start:end]
