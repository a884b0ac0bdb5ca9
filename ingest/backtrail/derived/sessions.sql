-- Each session, with its title, its totals and the session that it was forked from.
-- needs: agents, session_extents, session_titles, usage_rollup

create table sessions (
    id text primary key,
    title text not null,
    project text,
    started_at text,
    ended_at text,
    prompts integer not null,
    api_calls integer,
    tool_calls integer not null,
    tool_errors integer not null,
    subagents integer not null,
    compactions integer not null,
    input_tokens integer,
    output_tokens integer,
    cache_read_tokens integer,
    cache_creation_tokens integer,
    lower_bound_calls integer not null,
    reported_cost_usd real,
    model text,
    branch text,
    version text,
    fork_parent text references sessions (id),
    fork_basis text,
    on_disk integer not null,
    home text,
    PROVENANCE,
    folder text,
    program text
) strict;
create index sessions_by_start on sessions (started_at);
create index sessions_by_end on sessions (ended_at);
create index sessions_by_project on sessions (project);

-- also touched:
-- A fork that names no original may have found a better one than that which just lost its rows.
insert or ignore into touched_sessions
select id from sessions where fork_basis = 'shared responses' and fork_parent in touched_sessions;

-- fill:
-- A session is a conversation's file in which someone speaks. Of its versions and copies, the best ranked stands for it.
create temp table session_files as
select file.session_id, file.id, file.home, file.root_kind, file.copied_until, first.source_line, first.source_offset,
       min(file.rank) as rank
from sources as file
cross join records as first on first.id = (
    select id from records where source_id = file.id and +type in ('user', 'assistant') order by source_line, piece
)
where file.session_id in touched_sessions and file.role = 'conversation'
group by file.session_id;

insert into sessions
select file.session_id,
       coalesce((select title from session_titles where session_id = file.session_id), 'Untitled'),
       (select project from session_extents where session_id = file.session_id),
       coalesce(
           (
               select min(timestamp) from session_records
               where session_id = file.session_id and timestamp > coalesce(file.copied_until, '')
           ),
           file.copied_until
       ),
       (select max(timestamp) from session_records where session_id = file.session_id),
       (
           select count(distinct coalesce(uuid, identity)) from messages
           where session_id = file.session_id and +kind in ('prompt', 'queued_prompt')
       ),
       total(spent.api_calls),
       (select count(*) from tool_calls where session_id = file.session_id),
       (select count(*) from tool_results where session_id = file.session_id and +is_error),
       (select count(*) from agents where session_id = file.session_id),
       (select count(*) from compactions where session_id = file.session_id),
       total(spent.input_tokens), total(spent.output_tokens),
       total(spent.cache_read_tokens), total(spent.cache_creation_tokens), total(spent.lower_bound_calls),
       (
           select total_usd from reported_costs join sources on sources.id = source_id
           where reported_costs.session_id = file.session_id order by rank, source_line desc
       ),
       (
           select model from usage_rollup where session_id = file.session_id and agent_id is null
           group by model order by sum(api_calls) desc, model
       ),
       (select branch from records where source_id = file.id and branch != '' order by source_line desc),
       (select version from records where source_id = file.id and version is not null order by source_line desc),
       null, null,
       exists (select 1 from sources where session_id = file.session_id and role = 'conversation' and state = 'on disk'),
       file.home, file.id, file.source_line, file.source_offset,
       (select folder from session_extents where session_id = file.session_id), file.root_kind
from session_files as file left join usage_rollup as spent using (session_id)
group by file.session_id;

-- If the model spoke and no call is on record, its usage is unknown.
update sessions
set (api_calls, input_tokens, output_tokens, cache_read_tokens, cache_creation_tokens) = (null, null, null, null, null)
where id in touched_sessions and api_calls = 0
  and (tool_calls > 0 or exists (select 1 from messages where session_id = sessions.id and +kind = 'answer'));

-- The last copied record names the nearest ancestor.
update sessions
set (fork_parent, fork_basis) = (
    select copied_from, 'recorded' from records
    where source_id = sessions.source_id and +copied_from is not null order by source_line desc
)
where id in (select session_id from session_files where copied_until is not null);

-- Some copies name no original. They show as responses that another session's file holds too, and owns.
update sessions
set (fork_parent, fork_basis) = (
    select other.session_id, 'shared responses'
    from records as own
    cross join records as twin on twin.uuid = own.uuid and twin.id != own.id
    cross join sources as other on other.id = twin.source_id and other.session_id != sessions.id
    where own.source_id = sessions.source_id and +own.type = 'assistant' and other.role = 'conversation'
      and other.rank < (select rank from sources where id = sessions.source_id)
    order by own.source_line desc, other.rank
)
where id in touched_sessions and fork_parent is null;

drop table session_files;
