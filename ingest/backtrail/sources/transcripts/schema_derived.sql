-- Tables that are worked out from the others, for one session at a time.

create table sessions (
    id text primary key,
    title text not null,
    project text,
    started_at text,
    ended_at text,
    prompts integer not null,
    api_calls integer not null,
    tool_calls integer not null,
    tool_errors integer not null,
    subagents integer not null,
    compactions integer not null,
    input_tokens integer not null,
    output_tokens integer not null,
    cache_read_tokens integer not null,
    cache_creation_tokens integer not null,
    lower_bound_calls integer not null,
    reported_cost_usd real,
    model text,
    branch text,
    version text,
    fork_parent text references sessions (id),
    fork_basis text,
    on_disk integer not null,
    home text,
    PROVENANCE
) strict;
create index sessions_by_start on sessions (started_at);
create index sessions_by_end on sessions (ended_at);
create index sessions_by_project on sessions (project);

create table agents (
    session_id text references sessions (id),
    agent_id text not null,
    agent_type text,
    description text,
    project text,
    started_at text,
    ended_at text,
    api_calls integer not null default 0,
    tool_calls integer not null default 0,
    input_tokens integer not null default 0,
    output_tokens integer not null default 0,
    cache_read_tokens integer not null default 0,
    cache_creation_tokens integer not null default 0,
    lower_bound_calls integer not null default 0,
    model text,
    requested_model text,
    layout text not null,
    parent_agent_id text,
    parent_call_id integer references tool_calls (id),
    tool_use_id text,
    link_basis text,
    home text,
    PROVENANCE,
    primary key (session_id, agent_id)
) strict;
create index agents_by_agent on agents (agent_id);
create index agents_by_call on agents (parent_call_id);
create index agents_by_start on agents (started_at);

-- By the quarter of an hour, which is fine enough to be regrouped into days in any time zone.
create table usage_rollup (
    timestamp text,
    session_id text references sessions (id),
    agent_id text,
    model text,
    project text,
    home text,
    api_calls integer not null,
    lower_bound_calls integer not null,
    input_tokens integer not null,
    output_tokens integer not null,
    cache_read_tokens integer not null,
    cache_creation_tokens integer not null,
    cache_creation_1h_tokens integer not null
) strict;
create index usage_rollup_by_session on usage_rollup (session_id, agent_id);

-- Unlike `sessions`, this also has a row for a session known only from its subagents or from a fork.
create table session_sizes (
    session_id text primary key references sessions (id),
    project text,
    home text,
    started_at text,
    ended_at text,
    main_tokens integer not null,
    subagent_tokens integer not null,
    cached_tokens integer not null,
    main_bytes integer not null,
    subagent_bytes integer not null,
    injected_chars integer not null,
    other_chars integer not null,
    lower_bound_calls integer not null,
    lower_bound_subagent_calls integer not null
) strict;
