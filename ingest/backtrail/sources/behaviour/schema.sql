-- All of these are worked out for one session at a time. `own` marks calls to Backtrail's MCP tools.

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

-- By the quarter of an hour, which is fine enough to be regrouped into days in any time zone.
create table hook_event_counts (
    session_id text not null references sessions (id),
    project text,
    timestamp text,
    event text not null,
    own integer not null,
    events integer not null,
    last_seen text
) strict;
create index hook_event_counts_by_session on hook_event_counts (session_id);

create table compared_calls (
    session_id text not null references sessions (id),
    project text,
    timestamp text,
    finding text not null,
    own integer not null,
    calls integer not null,
    last_seen text
) strict;
create index compared_calls_by_session on compared_calls (session_id);

create table unmatched_calls (
    finding text not null,
    tool text,
    summary text,
    timestamp text,
    session_id text not null references sessions (id),
    agent_id text,
    project text,
    tool_use_id text not null,
    own integer not null,
    PROVENANCE
) strict;
create index unmatched_calls_by_session on unmatched_calls (session_id);
