create table context_parts (
    session_id text references sessions (id),
    agent_id text,
    part text not null,
    name text not null,
    tokens real not null,
    pieces integer not null,
    largest_tokens integer not null,
    project text,
    started_at text,
    ended_at text,
    PROVENANCE
) strict;
create index context_parts_by_session on context_parts (session_id);

create table cache_miss_calls (
    timestamp text,
    reason text not null,
    basis text not null,
    detail text,
    missed_tokens integer,
    extra_cost_usd real,
    idle_ms integer,
    model text,
    session_id text references sessions (id),
    agent_id text,
    project text,
    api_call_id integer references api_calls (id),
    message_id text,
    PROVENANCE
) strict;
create index cache_miss_calls_by_session on cache_miss_calls (session_id);

create table model_changes (
    timestamp text,
    kind text not null,
    requested text not null,
    served text not null,
    calls integer not null,
    call_before_at text not null,
    session_id text references sessions (id),
    agent_id text,
    project text,
    PROVENANCE
) strict;
create index model_changes_by_session on model_changes (session_id);

-- A fallback lasts until a call of its conversation is answered by some other model.
create view model_fallbacks as
with notice as (
    select *, cast(json_extract(details, '$.originalModel') as text) as requested,
              cast(json_extract(details, '$.fallbackModel') as text) as fallback
    from notices where kind = 'model_fallback'
),
span as (
    select *, coalesce((
        select timestamp from api_calls
        where session_id = notice.session_id and agent_id is notice.agent_id and timestamp > notice.timestamp
          and +purpose = 'turn' and instr(model, replace(fallback, '[1m]', '')) = 0
        order by timestamp
    ), '9') as ended_at
    from notice
)
select timestamp, requested, fallback, (
           select count(*) from api_calls
           where session_id = span.session_id and agent_id is span.agent_id and +purpose = 'turn'
             and timestamp > span.timestamp and timestamp < span.ended_at
       ) as calls,
       text, session_id, agent_id, project, source_id, source_line, source_offset
from span;

create table version_figures (
    version text,
    session_id text references sessions (id),
    agent_id text,
    project text,
    started_at text,
    ended_at text,
    first_call_tokens integer,
    calls integer not null,
    calls_naming_request integer not null,
    final_calls integer not null,
    final_output_tokens integer not null,
    tools_run integer not null,
    tool_errors integer not null,
    injection_kinds text not null,
    version_order text,
    PROVENANCE
) strict;
create index version_figures_by_session on version_figures (session_id);

create table opening_requests (
    session_id text references sessions (id),
    version text not null,
    timestamp text,
    project text,
    model text,
    query_source text,
    shape_hash text references request_shapes (shape_hash),
    primary key (session_id, version)
) strict;

create table upgrades_compared (
    version text primary key,
    compared_with text not null,
    shape_hash text references request_shapes (shape_hash),
    shape_hash_before text references request_shapes (shape_hash),
    also_differs text not null
) strict;

create table upgrade_diffs (
    version text not null,
    part text not null,
    change text not null,
    lines_added integer not null,
    lines_removed integer not null,
    shape_hash text references request_shapes (shape_hash),
    diff text not null,
    primary key (version, part)
) strict;

-- The oldest version has nothing to be new against.
create view version_novelties as
with first_use as (
    select kind.value as kind, version, min(version_order) as version_order
    from version_figures, json_each(injection_kinds) as kind where version is not null
    group by kind.value
),
novelty as (
    select version, group_concat(kind, ', ') as new_injections
    from (select * from first_use order by version, kind)
    where version_order > (select min(version_order) from version_figures) group by version
)
select version, new_injections,
       iif(
           compared_with is null, null,
           coalesce((
               select group_concat(text, ', ') from (
                   select change || ' ' || part || iif(change = 'changed', printf(' (+%d −%d)', lines_added, lines_removed), '') as text
                   from upgrade_diffs where version = known.version order by part != 'system prompt', change, part
               )
           ), 'unchanged')
           || iif(also_differs = '', '', '; compared across a different ' || also_differs)
       ) as prompt_and_tools
from (select distinct version from version_figures) as known
left join novelty using (version) left join upgrades_compared using (version);

create view compaction_outcomes as
select compaction.*, next.timestamp as next_call_at, next.context_tokens as next_call_tokens
from compactions as compaction
left join api_calls as next on next.id = (
    select id from api_calls
    where session_id = compaction.session_id and agent_id is compaction.agent_id
      and timestamp > compaction.timestamp and +purpose = 'turn' and context_tokens > 0
    order by timestamp
) and not exists (
    select 1 from compactions as later
    where later.session_id = compaction.session_id and later.agent_id is compaction.agent_id
      and later.timestamp > compaction.timestamp and later.timestamp < next.timestamp
);

create table compacted_items (
    compaction_id integer references compactions (id),
    kind text not null,
    item text not null,
    fate text not null,
    timestamp text,
    session_id text references sessions (id),
    PROVENANCE
) strict;
create index compacted_items_by_session on compacted_items (session_id);
create index compacted_items_by_compaction on compacted_items (compaction_id, kind, timestamp);
