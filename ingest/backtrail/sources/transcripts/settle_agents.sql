delete from agents where session_id in touched_sessions;

-- An agent is a file in which someone speaks, or a second root in a main transcript.
insert or ignore into agents (session_id, agent_id, layout, project, home, source_id, source_line, source_offset)
select coalesce(first.copied_from, file.session_id), first.agent_id,
       case
           when file.kind = 'transcript' then 'inline'
           when file.path glob '*/subagents/workflows/*' then 'workflow'
           when file.path glob '*/subagents/*' then 'subagents folder'
           else 'beside session'
       end,
       (select project from session_sizes where session_id = file.session_id),
       file.home, first.source_id, first.source_line, first.source_offset
from (
    select (
        select id from records where source_id = file.id and +type in ('user', 'assistant') order by source_line, piece
    ) as id
    from sources as file where session_id in touched_sessions and kind = 'subagent'
    union all
    select root.id from sources as file cross join records as root on root.source_id = file.id
    where file.session_id in touched_sessions and file.kind = 'transcript' and root.agent_id is not null
      and root.parent_uuid is null and +root.type in ('user', 'assistant')
      and not exists (
          select 1 from records as twin join sources as other on other.id = twin.source_id
          where twin.uuid = root.uuid and other.rank < file.rank
      )
) as found
cross join records as first on first.id = found.id
cross join sources as file on file.id = first.source_id
order by file.kind, file.rank, first.source_line;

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
update agents
set (tool_use_id, link_basis) = (
    select tool_use_id, 'recorded' from tool_results
    where session_id = agents.session_id and spawned is not null and (
        spawned = agents.agent_id or instr((select path from sources where id = agents.source_id), '/' || spawned || '/')
    )
    order by timestamp, tool_use_id
)
where session_id in touched_sessions and tool_use_id is null;

create temp table agent_openings as
select session_id, agent_id, (
    select text from messages where source_id = agents.source_id and source_line = agents.source_line
) as prompt
from agents where session_id in touched_sessions;

-- Early versions record no link, but the agent opens with the prompt of the latest such call.
update agents
set (tool_use_id, link_basis) = (
    select tool_use_id, 'same prompt' from tool_calls
    where session_id = agents.session_id and +tool in ('Task', 'Agent') and json_extract(input, '$.prompt') = opening.prompt
      and timestamp <= (select max(timestamp) from records where source_id = agents.source_id and source_line = agents.source_line)
    order by timestamp desc, tool_use_id
)
from agent_openings as opening
where opening.session_id = agents.session_id and opening.agent_id = agents.agent_id
  and agents.tool_use_id is null and opening.prompt != 'Warmup';

update agents
set parent_call_id = call.id,
    parent_agent_id = coalesce(agents.parent_agent_id, call.agent_id),
    agent_type = coalesce(agents.agent_type, cast(json_extract(call.input, '$.subagent_type') as text)),
    description = coalesce(agents.description, cast(json_extract(call.input, '$.description') as text)),
    requested_model = coalesce(cast(json_extract(call.input, '$.model') as text), agents.requested_model)
from tool_calls as call
where agents.session_id in touched_sessions and call.tool_use_id = agents.tool_use_id;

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

update agents
set (api_calls, lower_bound_calls, input_tokens, output_tokens, cache_read_tokens, cache_creation_tokens) = (
        select total(api_calls), total(lower_bound_calls), total(input_tokens), total(output_tokens),
               total(cache_read_tokens), total(cache_creation_tokens)
        from usage_rollup where session_id = agents.session_id and agent_id = agents.agent_id
    ),
    model = (
        select model from usage_rollup where session_id = agents.session_id and agent_id = agents.agent_id
        group by model order by sum(api_calls) desc, model
    ),
    tool_calls = (
        select count(*) from tool_calls where agent_id = agents.agent_id and session_id = agents.session_id
    ),
    (started_at, ended_at) = (
        select min(timestamp), max(timestamp) from records
        where source_id = agents.source_id and agent_id = agents.agent_id
    )
where session_id in touched_sessions;
