create table patches (
    id integer primary key,
    tool_use_id text not null,
    created integer not null,
    lines_added integer not null,
    lines_removed integer not null,
    PROVENANCE,
    superseded integer not null default 0,
    diff text
) strict;

create index tool_calls_that_edit on tool_calls (timestamp, file_path, project, session_id, tool, status)
where tool in ('Edit', 'MultiEdit', 'Write', 'NotebookEdit') and status = 'ok';

create view file_edits as
select id, timestamp, file_path, project, session_id from tool_calls indexed by tool_calls_that_edit
where tool in ('Edit', 'MultiEdit', 'Write', 'NotebookEdit') and status = 'ok';

-- Where no patch was recorded, the call's input says what was asked for.
create view file_changes as
select call.id, timestamp, file_path,
       case when created then 'created' when tool = 'Write' then 'written' else 'edited' end as change,
       lines_added, lines_removed,
       (select text from messages where id = (
           select prompt_id from call_prompts where api_call_id = (select id from api_calls where call_id = call.message_id)
       )) as prompt,
       coalesce(patch.diff, (
           select group_concat(
               coalesce('-' || replace(json_extract(edit.value, '$.old_string'), char(10), char(10) || '-') || char(10), '')
               || '+' || replace(rtrim(coalesce(
                   json_extract(edit.value, '$.new_string'), json_extract(edit.value, '$.content'),
                   json_extract(edit.value, '$.new_source')
               ), char(10)), char(10), char(10) || '+'),
               char(10) || '@@' || char(10)
           )
           from json_each(iif(json_type(input, '$.edits') = 'array', json_extract(input, '$.edits'), '[' || input || ']')) as edit
           where edit.type = 'object'
       )) as diff,
       session_id, agent_id, project, call.source_id, call.source_line, call.source_offset
from tool_calls as call left join patches as patch using (tool_use_id)
where tool in ('Edit', 'MultiEdit', 'Write', 'NotebookEdit') and status = 'ok';

create table hook_rollup (
    timestamp text,
    event text not null,
    command text,
    session_id text references sessions (id),
    project text,
    runs integer not null,
    failed integer not null,
    blocked integer not null,
    timed_runs integer not null,
    total_time_ms integer,
    slowest_ms integer,
    injected_chars integer not null,
    PROVENANCE
) strict;
create index hook_rollup_by_session on hook_rollup (session_id);

create table bypasses (
    started_at text not null,
    ended_at text,
    session_id text references sessions (id),
    project text,
    calls integer not null,
    tools text,
    PROVENANCE
) strict;
create index bypasses_by_session on bypasses (session_id);

create view bypassed_calls as
select call.id, call.timestamp, tool, summary, status, call.session_id, agent_id, call.project,
       bypass.started_at as bypassed_at, call.source_id, call.source_line, call.source_offset
from bypasses as bypass cross join tool_calls as call
where call.session_id = bypass.session_id and +status != 'refused'
  and call.timestamp >= bypass.started_at and call.timestamp < coalesce(bypass.ended_at, '9');

create table agent_branches (
    session_id text references sessions (id),
    agent_id text,
    position integer not null,
    depth integer not null,
    list_price_usd real,
    branch_price_usd real,
    outcome text,
    result text,
    lower_bound_calls integer not null,
    lower_bound_branch_calls integer not null,
    primary key (session_id, position)
) strict;
