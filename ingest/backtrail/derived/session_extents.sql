-- Where and when each session ran, and its size in bytes and characters.
-- Unlike `sessions`, this also has a row for a session known only from its subagents or from a fork.
-- needs: usage_rollup

create table session_extents (
    session_id text primary key references sessions (id),
    project text,
    home text,
    started_at text,
    ended_at text,
    main_bytes integer not null,
    subagent_bytes integer not null,
    injected_chars integer not null,
    other_chars integer not null,
    folder text,
    program text
) strict;

create view session_sizes as
with spent as not materialized (
    select *, input_tokens + output_tokens + cache_read_tokens + cache_creation_tokens as tokens from usage_rollup
)
select session_id, project, home, started_at, ended_at,
       (select coalesce(sum(tokens), none) from spent where session_id = own.session_id and agent_id is null) as main_tokens,
       (select coalesce(sum(tokens), none) from spent where session_id = own.session_id and agent_id not null) as subagent_tokens,
       (select coalesce(sum(cache_read_tokens), none) from spent where session_id = own.session_id) as cached_tokens,
       main_bytes, subagent_bytes, injected_chars, other_chars,
       (select coalesce(sum(lower_bound_calls), 0) from spent where session_id = own.session_id) as lower_bound_calls,
       (
           select coalesce(sum(lower_bound_calls), 0) from spent where session_id = own.session_id and agent_id not null
       ) as lower_bound_subagent_calls
from (
    -- Where usage was not recorded, no rows do not mean no tokens.
    select *, iif(exists (select 1 from sessions where id = session_id and api_calls is null), null, 0) as none
    from session_extents
) as own;

-- fill:
insert into session_extents
with file as (
    -- Of the versions and copies of one file, the largest.
    select session_id, role, max(bytes) as bytes from sources
    where session_id in touched_sessions and role in ('conversation', 'subagent')
    group by session_id, role, agent_id
),
on_disk as (
    select session_id, sum(bytes * (role = 'conversation')) as main, sum(bytes * (role = 'subagent')) as subagent
    from file group by session_id
),
spent as (
    select session_id, min(project) as project, min(home) as home, min(timestamp) as first, max(timestamp) as last
    from usage_rollup where session_id in touched_sessions group by session_id
)
select t.id,
       coalesce((select project from sources where session_id = t.id and project is not null order by rank), spent.project),
       coalesce((select home from sources where session_id = t.id and home is not null order by rank), spent.home),
       coalesce(spent.first, (select min(timestamp) from session_records where session_id = t.id)),
       coalesce(spent.last, (select max(timestamp) from session_records where session_id = t.id)),
       coalesce(on_disk.main, 0), coalesce(on_disk.subagent, 0),
       (select coalesce(sum(chars), 0) from injections where session_id = t.id),
       (select coalesce(sum(chars), 0) from messages where session_id = t.id and +kind not in ('notice', 'queued_prompt'))
           + (select coalesce(sum(input_chars + coalesce(result_chars, 0)), 0) from tool_calls where session_id = t.id),
       (select folder from sources where session_id = t.id and folder is not null order by rank),
       coalesce(
           (select root_kind from sources where session_id = t.id and home is not null order by rank),
           (select root_kind from sources where home = spent.home)
       )
from touched_sessions as t
left join spent on spent.session_id = t.id
left join on_disk on on_disk.session_id = t.id
where spent.session_id is not null
   or exists (select 1 from session_records where session_id = t.id and +type in ('user', 'assistant'));
