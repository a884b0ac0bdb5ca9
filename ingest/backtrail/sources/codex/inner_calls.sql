-- The calls that a script made, or only spells out. `tool_use_id` and `occurrence` are those of the script's own call.
create table inner_calls (
    id integer primary key,
    tool text not null,
    status text not null,
    timestamp text,
    session_id text references sessions (id),
    agent_id text,
    mcp_server text,
    cwd text,
    tool_use_id text not null,
    occurrence integer not null,
    number integer,
    has_result integer not null,
    PROVENANCE,
    superseded integer not null default 0,
    identity integer not null,
    input text not null
) strict;
create index inner_calls_by_call on inner_calls (tool_use_id, occurrence);
