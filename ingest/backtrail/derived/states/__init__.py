"""Each session's span, cut into states that do not overlap."""

import sqlite3
from collections import Counter
from heapq import heappop, heappush
from itertools import pairwise

from backtrail.derived import as_ms, as_stored
from backtrail.derived.states.activity import RECORDED, State, Stretch, activities_of, permission_waits
from backtrail.index.rows import Values, insert_rows, rows

NEEDS = ("agents", "compared_calls", "hook_event_counts", "sessions")
SCHEMA = """
create table state_spans (
    session_id text not null references sessions (id),
    started_at text not null,
    state text not null,
    duration_ms integer not null,
    PROVENANCE,
    primary key (session_id, started_at)
) strict, without rowid;

create table state_times (
    session_id text primary key references sessions (id),
    project text,
    started_at text not null,
    ended_at text not null,
    idle_ms integer not null,
    generating_ms integer not null,
    tools_ms integer not null,
    own_calls_ms integer not null,
    permission_ms integer,
    compacting_ms integer,
    subagents_ms integer not null,
    permission_basis text not null,
    untimed_compactions integer not null
) strict;

create table state_changes (
    session_id text not null references sessions (id),
    from_state text not null,
    to_state text not null,
    times integer not null,
    primary key (session_id, from_state, to_state)
) strict, without rowid;
"""

_NAMES = [state.name.lower().replace("_", " ") for state in State]
# Claude Code starts these for itself. They are no work of the session.
HOUSEKEEPING_AGENTS = ("warm-up", "prompt suggestion", "compaction")

# Agents that the main conversation did not wait for.
_BACKGROUND_AGENTS = f"""
    select agent.agent_id from agents as agent left join tool_calls as call on call.id = agent.parent_call_id
    where agent.session_id = ? and coalesce(agent.agent_type, '') not in {HOUSEKEEPING_AGENTS}
      and (
          call.agent_id is null and {as_ms("agent.ended_at")} <= {as_ms("call.timestamp")} + call.duration_ms
      ) is not true"""


def fill(db: sqlite3.Connection) -> None:
    query = f"""select *, {as_ms("started_at")} as start, {as_ms("ended_at")} as finish from sessions
                where id in touched_sessions and started_at <= ended_at"""
    for session in rows(db, query):
        _fill_session(db, session)


def _fill_session(db: sqlite3.Connection, session: Values) -> None:
    session_id, start, end = session["id"], session["start"], session["finish"]
    in_background = [agent_id for (agent_id,) in db.execute(_BACKGROUND_AGENTS, [session_id])]
    activities = activities_of(db, session_id, session["started_at"], in_background)
    main = activities.pop(None)
    if session["fork_parent"]:
        # Not every copied record is marked as one, but its rows are the original's.
        start = min(main.first_step or end, end)
    waits = permission_waits(db, session_id, session["tool_calls"])
    stretches = main.stretches + waits.stretches
    for activity in activities.values():
        for began, ended, _, source_id, line, offset in activity.stretches:
            stretches.append((began, ended, State.SUBAGENTS, source_id, line, offset))
    whole = (start, end, State.IDLE, session["source_id"], session["source_line"], session["source_offset"])
    spans = flatten(stretches, whole)

    db.executemany(
        f"insert into state_spans values (?, {as_stored('?')}, ?, ?, ?, ?, ?)",
        [
            (session_id, began, _NAMES[state], ended - began, source_id, line, offset)
            for began, ended, state, source_id, line, offset in spans
        ],
    )
    changes = Counter(pairwise([span[2] for span in spans]))
    db.executemany(
        "insert into state_changes values (?, ?, ?, ?)",
        [(session_id, _NAMES[before], _NAMES[after], times) for (before, after), times in changes.items()],
    )
    spent = [0] * len(State)
    for span in spans:
        spent[span[2]] += span[1] - span[0]
    times = {
        "session_id": session_id,
        "project": session["project"],
        "started_at": db.execute(f"select {as_stored('?')}", [start]).fetchone()[0],
        "ended_at": session["ended_at"],
        **{f"{state.name.lower()}_ms": spent[state] for state in State},
        "permission_ms": spent[State.PERMISSION] or (0 if waits.basis == RECORDED else None),
        "compacting_ms": spent[State.COMPACTING] or (None if main.untimed_compactions else 0),
        "permission_basis": waits.basis,
        "untimed_compactions": main.untimed_compactions,
    }
    insert_rows(db, "state_times", [times])


def flatten(stretches: list[Stretch], whole: Stretch) -> list[Stretch]:
    """Cover `whole` exactly once: each moment goes to the first state, in the order of `State`, that lasts over it."""
    now, end = whole[:2]
    # The empty stretch at the end is never taken, so there always is a next one.
    waiting = sorted([*stretches, (end, *whole[1:])], reverse=True)
    # By state, then by end. Source ids come last, since they depend on the order in which files were read.
    lasting: list[tuple[int, int, int, int, int]] = []
    spans: list[Stretch] = []
    _, _, idle, source_id, line, offset = whole
    while now < end:
        while waiting[-1][0] <= now:
            _, until, state, its_source, its_line, its_offset = waiting.pop()
            heappush(lasting, (state, until, its_line, its_offset, its_source))
        while lasting and lasting[0][1] <= now:
            heappop(lasting)
        if lasting:
            state, until, line, offset, source_id = lasting[0]
        else:
            # Idleness has no record of its own, and keeps that of what came before it.
            state, until = idle, end
        if waiting[-1][0] < until:
            until = waiting[-1][0]
        if spans and spans[-1][2] == state:
            spans[-1] = (spans[-1][0], until, *spans[-1][2:])
        else:
            spans.append((now, until, state, source_id, line, offset))
        now = until
    return spans
