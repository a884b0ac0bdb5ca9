-- Each subagent, with the call that started it and what it used.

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
    main_position integer,
    home text,
    PROVENANCE,
    primary key (session_id, agent_id)
) strict;
create index agents_by_agent on agents (agent_id);
create index agents_by_call on agents (parent_call_id);
create index agents_by_start on agents (started_at);

-- also touched:
-- In a fork, an agent may have been spawned by a call that the original owns.
insert or ignore into touched_sessions
select agent.session_id from agents as agent cross join tool_calls as call on call.id = agent.parent_call_id
where call.session_id != agent.session_id and +call.session_id in touched_sessions;

-- fill:
-- An agent is a file in which someone speaks, or a second root in a conversation's own file.
insert or ignore into agents (session_id, agent_id, layout, project, home, source_id, source_line, source_offset)
select coalesce(first.copied_from, file.session_id), first.agent_id,
       iif(file.role = 'conversation', 'inline', coalesce(file.agent_layout, 'own file')),
       coalesce(
           (select project from sources where session_id = file.session_id and project is not null order by rank),
           (select min(project) from api_calls where source_id = file.id)
       ),
       file.home, first.source_id, first.source_line, first.source_offset
from (
    select (
        select id from records where source_id = file.id and +type in ('user', 'assistant') order by source_line, piece
    ) as id
    from sources as file where session_id in touched_sessions and role = 'subagent'
    union all
    select root.id from sources as file cross join records as root on root.source_id = file.id
    where file.session_id in touched_sessions and file.role = 'conversation' and root.agent_id is not null
      and root.parent_uuid is null and +root.type in ('user', 'assistant')
      and not exists (
          select 1 from records as twin join sources as other on other.id = twin.source_id
          where twin.uuid = root.uuid and other.rank < file.rank
      )
) as found
cross join records as first on first.id = found.id
cross join sources as file on file.id = first.source_id
order by file.role desc, file.rank, first.source_line;

update agents
set agent_type = meta.agent_type, description = meta.description, requested_model = meta.requested_model,
    parent_agent_id = meta.parent_agent_id, tool_use_id = meta.tool_use_id,
    link_basis = iif(meta.tool_use_id is null, null, 'recorded')
from agent_metadata as meta
where agents.session_id in touched_sessions and meta.id = (
    select candidate.id from agent_metadata as candidate join sources on sources.id = candidate.source_id
    where candidate.agent_id = agents.agent_id and coalesce(candidate.session_id, agents.session_id) = agents.session_id
    order by sources.rank
);

-- The parent's result names the agent, or the workflow run in whose folder it lies.
with recursive name (session_id, agent_id, name, rest) as (
    select agent.session_id, agent.agent_id, agent.agent_id, substr(path, instr(path, '/') + 1)
    from agents as agent cross join sources on sources.id = source_id
    where agent.session_id in touched_sessions and tool_use_id is null
    union all
    select session_id, agent_id, substr(rest, 1, instr(rest, '/') - 1), substr(rest, instr(rest, '/') + 1)
    from name where instr(rest, '/')
)
update agents
set tool_use_id = result.tool_use_id, link_basis = 'recorded',
    parent_call_id = (select id from tool_calls where result_id = result.id)
from (
    select name.session_id, name.agent_id, result.id, tool_use_id,
           min(printf('%s %010d %s', coalesce(result.agent_id, ''), position, tool_use_id))
    from name cross join tool_results as result on result.session_id = name.session_id and spawned = name.name
    group by name.session_id, name.agent_id
) as result
where agents.session_id = result.session_id and agents.agent_id = result.agent_id;

create temp table agent_openings as
select session_id, agent_id, (
    select text from messages where source_id = agents.source_id and source_line = agents.source_line
) as prompt
from agents where session_id in touched_sessions;

-- The metadata names a call by its id alone, which a gateway may have given to others too.
update agents set parent_call_id = best.id
from (
    select agent.session_id, agent.agent_id, call.id, row_number() over (
        partition by agent.session_id, agent.agent_id
        order by result.spawned is not agent.agent_id, result.spawned is not null,
                 json_extract(call.input, '$.prompt') is not opening.prompt, call.session_id != agent.session_id,
                 call.agent_id is not agent.parent_agent_id, call.timestamp > first.timestamp,
                 abs(julianday(call.timestamp) - julianday(first.timestamp)), call.position, call.occurrence
    ) as place
    from agent_openings as opening
    cross join agents as agent using (session_id, agent_id)
    cross join records as first on first.source_id = agent.source_id and first.source_line = agent.source_line
    cross join tool_calls as call on call.tool_use_id = agent.tool_use_id
    left join tool_results as result on result.id = call.result_id
    where agent.parent_call_id is null and (
        call.occurrence = 0 or call.session_id = agent.session_id
        or result.spawned = agent.agent_id or json_extract(call.input, '$.prompt') = opening.prompt
    )
) as best
where best.place = 1 and agents.session_id = best.session_id and agents.agent_id = best.agent_id;

-- Early versions record no link, but the agent opens with the prompt of the latest such call.
create temp table agent_launches as
select session_id, json_extract(input, '$.prompt') as prompt, timestamp, tool_use_id, id, position, source_id, source_line
from tool_calls
where +tool in ('Task', 'Agent')
  and session_id in (select session_id from agents where session_id in touched_sessions and tool_use_id is null);
create index temp.agent_launches_by_prompt on agent_launches (session_id, prompt, position desc, tool_use_id);

update agents
set (tool_use_id, parent_call_id, link_basis) = (
    select tool_use_id, id, 'same prompt' from agent_launches
    where session_id = agents.session_id and prompt = +opening.prompt
      and iif(source_id = agents.source_id, source_line < agents.source_line, timestamp <= (
          select max(timestamp) from records where source_id = agents.source_id and source_line = agents.source_line
      ))
    order by position desc, tool_use_id
)
from agent_openings as opening
where opening.session_id = agents.session_id and opening.agent_id = agents.agent_id
  and agents.tool_use_id is null and opening.prompt != 'Warmup';

update agents
set parent_agent_id = coalesce(agents.parent_agent_id, call.agent_id),
    agent_type = coalesce(agents.agent_type, cast(json_extract(call.input, '$.subagent_type') as text)),
    description = coalesce(agents.description, cast(json_extract(call.input, '$.description') as text)),
    requested_model = coalesce(cast(json_extract(call.input, '$.model') as text), agents.requested_model)
from tool_calls as call
where agents.session_id in touched_sessions and call.id = agents.parent_call_id;

-- Where the main conversation stood when it started the agent, or the agent that started it.
with recursive started (session_id, agent_id, position) as (
    select agent.session_id, agent.agent_id, call.position
    from agents as agent cross join tool_calls as call on call.id = agent.parent_call_id
    where agent.session_id in touched_sessions and +call.session_id = agent.session_id and +call.agent_id is null
    union
    select child.session_id, child.agent_id, started.position
    from started
    cross join tool_calls as call on call.agent_id = started.agent_id and call.session_id = started.session_id
    cross join agents as child on child.parent_call_id = call.id and +child.session_id = started.session_id
)
update agents set main_position = started.position
from started where agents.session_id = started.session_id and agents.agent_id = started.agent_id;

update agents
set description = coalesce(description, substr(opening.prompt, 1, 120)),
    agent_type = coalesce(agent_type, case
        when opening.prompt = 'Warmup' then 'warm-up'
        when agents.agent_id glob 'acompact-*' then 'compaction'
        when agents.agent_id glob 'aprompt_suggestion-*' then 'prompt suggestion'
    end)
from agent_openings as opening
where opening.session_id = agents.session_id and opening.agent_id = agents.agent_id;

drop table agent_openings;
drop table agent_launches;

with call as (
    select session_id, agent_id, model, 1 as is_call, output_is_lower_bound as is_lower_bound,
           input_tokens, output_tokens, cache_read_tokens, cache_creation_tokens
    from api_calls where session_id in (select session_id from agents where session_id in touched_sessions)
    union all
    select session_id, agent_id, model, 0, 0, input_tokens, output_tokens, cache_read_tokens, cache_creation_tokens
    from advisor_calls where session_id in touched_sessions
),
by_model as (
    select session_id, agent_id, model, sum(is_call) as calls, sum(is_lower_bound) as unfinished,
           sum(input_tokens) as input, sum(output_tokens) as output,
           sum(cache_read_tokens) as cache_read, sum(cache_creation_tokens) as cache_creation,
           row_number() over (partition by session_id, agent_id order by sum(is_call) desc, model) as place
    from call where agent_id is not null group by session_id, agent_id, model
)
update agents
set model = spent.model, api_calls = calls, lower_bound_calls = unfinished, input_tokens = input, output_tokens = output,
    cache_read_tokens = cache_read, cache_creation_tokens = cache_creation
from (
    select session_id, agent_id, model, min(place), sum(calls) as calls, sum(unfinished) as unfinished,
           sum(input) as input, sum(output) as output, sum(cache_read) as cache_read, sum(cache_creation) as cache_creation
    from by_model group by session_id, agent_id
) as spent
where agents.session_id = spent.session_id and agents.agent_id = spent.agent_id;

update agents
set started_at = span.first, ended_at = span.last
from (
    select source_id, agent_id, min(timestamp) as first, max(timestamp) as last from records
    where source_id in (select source_id from agents where session_id in touched_sessions) group by source_id, agent_id
) as span
where agents.agent_id = span.agent_id and +agents.source_id = span.source_id and +session_id in touched_sessions;

update agents
set tool_calls = (select count(*) from tool_calls where agent_id = agents.agent_id and session_id = agents.session_id)
where session_id in touched_sessions;
