-- The tables that the parser of any agent fills.
-- Long text stands last, so that reading other columns does not walk through it.
-- `position` orders the rows of one session and agent: see positions.py. Never order them by time or id.

-- The largest table by rows, so it leaves a record's session to its file: see session_records.
create table records (
    id integer primary key,
    type text not null,
    subtype text,
    understood integer not null,
    timestamp text,
    agent_id text,
    uuid text,
    parent_uuid text,
    copied_from text references sessions (id),
    version text,
    branch text,
    placed integer,
    position integer as (coalesce(placed, source_line)),
    PROVENANCE,
    piece integer not null
) strict;
create index records_by_uuid on records (uuid) where uuid is not null;
create index records_by_type on records (type, subtype);
create index records_copied on records (copied_from) where copied_from is not null;
create index records_not_understood on records (understood, type) where understood = 0;
create index records_of_inline_agents on records (source_id) where agent_id = 'inline';

create view session_records as
select sources.session_id, records.* from sources cross join records on records.source_id = sources.id;

create table messages (
    id integer primary key,
    role text not null,
    kind text not null,
    timestamp text,
    session_id text references sessions (id),
    agent_id text,
    project text,
    home text,
    chars integer not null,
    images integer not null,
    permission_mode text,
    prompt_id text,
    message_id text,
    call_suffix text not null default '',
    call_id text as (message_id || call_suffix),
    uuid text,
    block integer not null,
    placed integer,
    position integer as (coalesce(placed, source_line)),
    PROVENANCE,
    superseded integer not null default 0,
    identity integer not null,
    text text not null
) strict;
create index messages_by_kind on messages (kind, timestamp);

create table api_calls (
    id integer primary key,
    model text,
    timestamp text,
    session_id text references sessions (id),
    agent_id text,
    project text,
    home text,
    purpose text not null,
    input_tokens integer not null,
    output_tokens integer not null,
    cache_read_tokens integer not null,
    cache_creation_tokens integer not null,
    cache_creation_1h_tokens integer,
    context_tokens integer as (coalesce(last_pass_tokens, input_tokens + cache_read_tokens + cache_creation_tokens)),
    output_is_lower_bound integer as (stop_reason is null),
    stop_reason text,
    thinking_tokens integer,
    web_searches integer,
    requested_model text,
    effort text,
    speed text,
    inference_geo text,
    skill text,
    cache_miss_reason text,
    cache_missed_tokens integer,
    version text,
    ended_at text,
    message_id text,
    request_id text,
    request_ref text,
    last_pass_tokens integer,
    last_pass_cached_tokens integer,
    first_pass_read_tokens integer,
    call_id text not null,
    usage_recorded integer not null,
    output_on_line integer not null,
    echoed integer not null,
    usage_standing integer not null default 0,
    standing_on_line integer not null default 0,
    lines_before integer not null default 0,
    placed integer,
    position integer as (coalesce(placed, source_line - lines_before)),
    PROVENANCE,
    superseded integer not null default 0
) strict;
create index api_calls_in_order on api_calls (session_id, agent_id, position);
create index api_calls_by_model on api_calls (model);
create index api_calls_by_version on api_calls (version);
create index api_calls_by_lower_bound on api_calls (output_is_lower_bound);
create index api_calls_without_usage on api_calls (usage_recorded) where usage_recorded = 0;
create index api_calls_echoed on api_calls (echoed) where echoed = 1;

create table advisor_calls (
    id integer primary key,
    model text,
    timestamp text,
    session_id text references sessions (id),
    agent_id text,
    project text,
    home text,
    input_tokens integer not null,
    output_tokens integer not null,
    cache_read_tokens integer not null,
    cache_creation_tokens integer not null,
    cache_creation_1h_tokens integer,
    call_id text not null,
    iteration integer not null,
    PROVENANCE,
    superseded integer not null default 0
) strict;

create table tool_calls (
    id integer primary key,
    tool text not null,
    summary text not null,
    status text not null default 'no result',
    refused_by text,
    duration_ms integer,
    timestamp text,
    session_id text references sessions (id),
    agent_id text,
    project text,
    home text,
    mcp_server text,
    file_path text,
    cwd text,
    input_chars integer not null,
    result_chars integer,
    result_id integer references tool_results (id),
    tool_use_id text not null,
    occurrence integer not null default 0,
    message_id text,
    call_suffix text not null default '',
    call_id text as (message_id || call_suffix),
    block integer not null,
    placed integer,
    position integer as (coalesce(placed, source_line)),
    PROVENANCE,
    superseded integer not null default 0,
    input text not null
) strict;
create index tool_calls_by_tool on tool_calls (tool, duration_ms);
create index tool_calls_by_status on tool_calls (status);
create index tool_calls_by_agent on tool_calls (agent_id, session_id) where agent_id is not null;
create index tool_calls_by_result on tool_calls (result_id) where result_id is not null;

-- The calls that a script made or only spells out, and the echoes of a subagent's calls, which have an `own_id`.
-- `tool_use_id` and `occurrence` are those of the script's call, or of the call that started the subagent.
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
    own_id text,
    summary text,
    refused_by text,
    -- The line that shows what was called is the evidence.
    shows_call integer as (iif(own_id is null, has_result, tool != '')),
    PROVENANCE,
    superseded integer not null default 0,
    identity integer not null,
    input text not null,
    output text
) strict;
create index inner_calls_by_call on inner_calls (tool_use_id, occurrence);

create table tool_results (
    id integer primary key,
    is_error integer not null,
    refused_by text,
    refusal_basis text,
    decided_by text,
    decision_reason text,
    timestamp text,
    session_id text references sessions (id),
    agent_id text,
    project text,
    home text,
    chars integer not null,
    images integer not null,
    web_searches integer,
    spawned text,
    spawn_status text,
    spilled_file text,
    tool_use_id text not null,
    occurrence integer not null default 0,
    placed integer,
    position integer as (coalesce(placed, source_line)),
    PROVENANCE,
    superseded integer not null default 0,
    text text not null
) strict;
create index tool_results_by_error on tool_results (is_error);
create index tool_results_that_spawned on tool_results (session_id, spawned) where spawned is not null;
create index tool_results_that_spilled on tool_results (spilled_file) where spilled_file is not null;

create table injections (
    id integer primary key,
    kind text not null,
    name text,
    chars integer,
    text_id integer references injected_texts (id),
    carrier text not null,
    basis text not null,
    timestamp text,
    session_id text references sessions (id),
    agent_id text,
    project text,
    home text,
    tool_use_id text,
    uuid text,
    block integer not null,
    placed integer,
    position integer as (coalesce(placed, source_line)),
    PROVENANCE,
    superseded integer not null default 0,
    permission_mode text,
    digest integer not null,
    identity integer not null,
    preview text not null
) strict;
create index injections_by_kind on injections (kind);
create index injections_by_basis on injections (basis);
create index injections_by_text on injections (text_id);

create table injected_texts (
    id integer primary key,
    chars integer not null,
    PROVENANCE,
    digest integer not null,
    text text not null
) strict;

create table compactions (
    id integer primary key,
    trigger text,
    tokens_before integer,
    tokens_after integer,
    duration_ms integer,
    timestamp text,
    session_id text references sessions (id),
    agent_id text,
    project text,
    home text,
    summary_id integer references injected_texts (id),
    has_boundary integer not null,
    kept_uuids text,
    uuid text not null,
    placed integer,
    position integer as (coalesce(placed, source_line)),
    PROVENANCE,
    superseded integer not null default 0
) strict;

create table skill_uses (
    id integer primary key,
    skill text not null,
    via text not null,
    status text,
    timestamp text,
    session_id text references sessions (id),
    agent_id text,
    project text,
    home text,
    tool_use_id text,
    placed integer,
    position integer as (coalesce(placed, source_line)),
    PROVENANCE,
    superseded integer not null default 0,
    identity integer not null,
    arguments text
) strict;

create table hook_runs (
    id integer primary key,
    event text not null,
    name text,
    command text,
    outcome text not null,
    exit_code integer,
    duration_ms integer,
    timestamp text,
    session_id text references sessions (id),
    agent_id text,
    project text,
    home text,
    tool_use_id text,
    detail integer not null,
    placed integer,
    position integer as (coalesce(placed, source_line)),
    PROVENANCE,
    superseded integer not null default 0,
    identity integer not null,
    output text
) strict;
create index hook_runs_by_event on hook_runs (event);
create index hook_runs_by_outcome on hook_runs (outcome);

-- How full a usage limit was, as the provider told the agent. `limit_type` is five_hour or seven_day for the usual two.
create table limit_readings (
    id integer primary key,
    limit_type text not null,
    used_pct real not null,
    resets_at text,
    window_minutes integer,
    timestamp text,
    session_id text references sessions (id),
    project text,
    PROVENANCE,
    superseded integer not null default 0,
    identity integer not null
) strict;

create table api_errors (
    id integer primary key,
    kind text not null,
    status integer,
    error text,
    attempt integer,
    limit_type text,
    resets_at text,
    reset_basis text,
    timestamp text,
    session_id text references sessions (id),
    agent_id text,
    project text,
    home text,
    version text,
    placed integer,
    position integer as (coalesce(placed, source_line)),
    PROVENANCE,
    superseded integer not null default 0,
    identity integer not null,
    text text
) strict;

create table notices (
    id integer primary key,
    kind text not null,
    timestamp text,
    session_id text references sessions (id),
    agent_id text,
    project text,
    home text,
    placed integer,
    position integer as (coalesce(placed, source_line)),
    PROVENANCE,
    superseded integer not null default 0,
    identity integer not null,
    details text,
    text text
) strict;
create index notices_by_kind on notices (kind);

create table titles (
    id integer primary key,
    title text not null,
    kind text not null,
    session_id text references sessions (id),
    leaf_uuid text,
    PROVENANCE,
    superseded integer not null default 0,
    identity integer not null
) strict;

create table pull_requests (
    id integer primary key,
    repository text,
    number integer,
    url text,
    timestamp text,
    session_id text references sessions (id),
    project text,
    home text,
    PROVENANCE,
    superseded integer not null default 0,
    identity integer not null
) strict;

create table team_roles (
    id integer primary key,
    team text not null,
    role text not null,
    name text,
    timestamp text,
    session_id text references sessions (id),
    project text,
    home text,
    PROVENANCE,
    superseded integer not null default 0,
    identity integer not null
) strict;
create index team_roles_by_team on team_roles (team);

create table reported_costs (
    id integer primary key,
    total_usd real,
    session_id text references sessions (id),
    project text,
    home text,
    counting_since text,
    has_unpriced_model integer not null,
    PROVENANCE,
    superseded integer not null default 0,
    identity integer not null,
    model_usage text
) strict;

create table agent_metadata (
    id integer primary key,
    agent_type text,
    description text,
    session_id text references sessions (id),
    agent_id text not null,
    parent_agent_id text,
    tool_use_id text,
    requested_model text,
    request_shape text,
    finished integer,
    PROVENANCE,
    superseded integer not null default 0
) strict;
create index agent_metadata_by_agent on agent_metadata (agent_id);

create table spilled_results (
    id integer primary key,
    name text not null,
    chars integer not null,
    session_id text references sessions (id),
    project text,
    home text,
    PROVENANCE,
    superseded integer not null default 0,
    identity integer not null,
    text text not null
) strict;
create index spilled_results_by_name on spilled_results (name);

create table patches (
    id integer primary key,
    tool_use_id text not null,
    occurrence integer not null default 0,
    created integer not null,
    lines_added integer not null,
    lines_removed integer not null,
    PROVENANCE,
    superseded integer not null default 0,
    diff text
) strict;

create table file_sightings (
    id integer primary key,
    path text not null,
    kind text not null,
    backup text,
    timestamp text,
    session_id text references sessions (id),
    agent_id text,
    project text,
    home text,
    placed integer,
    position integer as (coalesce(placed, source_line)),
    PROVENANCE,
    superseded integer not null default 0,
    identity integer not null
) strict;
create index file_sightings_by_path on file_sightings (path collate nocase);

create table requests (
    id text primary key,
    timestamp text,
    session_id text references sessions (id),
    agent_id text,
    project text,
    version text,
    query_source text,
    model text,
    thinking text,
    effort text,
    params_id text references request_texts (id),
    shape_hash text references request_shapes (shape_hash),
    messages integer not null,
    base text references requests (id),
    keep integer not null,
    tail text not null,
    home text,
    PROVENANCE,
    superseded integer not null default 0
) strict;

create table request_shapes (
    shape_hash text primary key,
    first_seen text,
    system_chars integer not null,
    tools_chars integer not null,
    tools integer not null,
    PROVENANCE
) strict;

create table request_parts (
    id integer primary key,
    shape_hash text not null references request_shapes (shape_hash),
    position integer not null,
    kind text not null,
    name text not null,
    chars integer not null,
    deferred integer not null,
    text_id text not null references request_texts (id),
    PROVENANCE
) strict;

create table request_texts (
    id text primary key,
    kind text not null,
    name text not null,
    text text not null,
    PROVENANCE
) strict;

create table request_blobs (
    hash text primary key,
    PROVENANCE
) strict;
create index api_calls_by_request on api_calls (request_ref) where request_ref is not null;
