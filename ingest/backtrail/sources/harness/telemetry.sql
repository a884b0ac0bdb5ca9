create table telemetry_records (
    id integer primary key,
    sink text not null,
    timestamp text,
    session_id text references sessions (id),
    actor text,
    project text,
    skill text,
    via text,
    disabled integer,
    signal text,
    script text,
    tool text,
    exit integer,
    duration_ms real,
    event text,
    target text,
    agent_type text,
    agent_id text,
    outcome text,
    skills text,
    tools text,
    files_modified integer,
    subagents integer,
    tool_use_id text,
    book text not null,
    seq integer,
    PROVENANCE,
    piece integer not null,
    identity integer not null,
    record text
) strict;
create index telemetry_records_by_sink on telemetry_records (sink, session_id, book);
create index telemetry_records_by_identity on telemetry_records (identity, source_id);
create index telemetry_records_of_scripts on telemetry_records (script) where script is not null;
create index telemetry_records_of_events on telemetry_records (event) where event is not null;

create table hook_events (
    id integer primary key,
    event text not null,
    timestamp text,
    session_id text references sessions (id),
    tool text,
    target text,
    detail text,
    duration_ms integer,
    actor text,
    project text,
    cwd text,
    agent_id text,
    agent_type text,
    tool_use_id text,
    prompt_id text,
    permission_mode text,
    model text,
    origin text not null,
    repeated integer not null default 0,
    payload_bytes integer,
    payload_hash text,
    seq integer,
    PROVENANCE,
    identity integer not null,
    payload text
) strict;
create index hook_events_by_event on hook_events (event, timestamp);
create index hook_events_by_call on hook_events (tool_use_id) where tool_use_id is not null;
create index hook_events_from_neo on hook_events (session_id) where origin = 'neo';
