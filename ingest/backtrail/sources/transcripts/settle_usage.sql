delete from usage_rollup where session_id in touched_sessions;

insert into usage_rollup
select substr(timestamp, 1, 14) || printf('%02d', substr(timestamp, 15, 2) / 15 * 15) || ':00.000Z' as quarter,
       session_id, agent_id, model, project, home, sum(is_call), sum(is_lower_bound),
       sum(input_tokens), sum(output_tokens), sum(cache_read_tokens), sum(cache_creation_tokens),
       coalesce(sum(cache_creation_1h_tokens), 0)
from (
    select timestamp, session_id, agent_id, model, project, home, 1 as is_call, output_is_lower_bound as is_lower_bound,
           input_tokens, output_tokens, cache_read_tokens, cache_creation_tokens, cache_creation_1h_tokens
    from api_calls where session_id in touched_sessions
    union all
    select timestamp, session_id, agent_id, model, project, home, 0, 0,
           input_tokens, output_tokens, cache_read_tokens, cache_creation_tokens, cache_creation_1h_tokens
    from advisor_calls where session_id in touched_sessions
)
group by session_id, quarter, agent_id, model, project, home;

delete from session_sizes where session_id in touched_sessions;

insert into session_sizes
with file as (
    -- Of the versions and copies of one file, the largest.
    select session_id, kind, max(bytes) as bytes from sources
    where session_id in touched_sessions and kind in ('transcript', 'subagent')
    group by session_id, kind, agent_id
),
on_disk as (
    select session_id, sum(bytes * (kind = 'transcript')) as main, sum(bytes * (kind = 'subagent')) as subagent
    from file group by session_id
),
spent as (
    select session_id, min(project) as project, min(home) as home,
           sum(tokens * (agent_id is null)) as main, sum(tokens * (agent_id is not null)) as subagent,
           sum(cache_read_tokens) as cached, min(timestamp) as first, max(timestamp) as last,
           sum(lower_bound_calls) as unfinished, sum(lower_bound_calls * (agent_id is not null)) as unfinished_in_subagents
    from (
        select *, input_tokens + output_tokens + cache_read_tokens + cache_creation_tokens as tokens
        from usage_rollup where session_id in touched_sessions
    )
    group by session_id
)
select t.id,
       coalesce((select project from sources where session_id = t.id and project is not null order by rank), spent.project),
       coalesce((select home from sources where session_id = t.id and home is not null order by rank), spent.home),
       coalesce(spent.first, (select min(timestamp) from session_records where session_id = t.id)),
       coalesce(spent.last, (select max(timestamp) from session_records where session_id = t.id)),
       coalesce(spent.main, 0), coalesce(spent.subagent, 0), coalesce(spent.cached, 0),
       coalesce(on_disk.main, 0), coalesce(on_disk.subagent, 0),
       (select coalesce(sum(chars), 0) from injections where session_id = t.id),
       (select coalesce(sum(chars), 0) from messages where session_id = t.id and +kind not in ('notice', 'queued_prompt'))
           + (select coalesce(sum(input_chars + coalesce(result_chars, 0)), 0) from tool_calls where session_id = t.id),
       coalesce(spent.unfinished, 0), coalesce(spent.unfinished_in_subagents, 0)
from touched_sessions as t
left join spent on spent.session_id = t.id
left join on_disk on on_disk.session_id = t.id
where spent.session_id is not null
   or exists (select 1 from session_records where session_id = t.id and +type in ('user', 'assistant'));
