-- The list price of each call, and the prompt that it worked for.
-- needs: agents, prices

create index messages_that_prompt on messages (session_id, timestamp desc, superseded, identity)
where kind in ('prompt', 'queued_prompt', 'command');

-- A subagent works for the prompt under which it started, also if it runs on after the next.
create view call_prompts as
select call.id as api_call_id, (
    select id from messages indexed by messages_that_prompt
    where session_id = call.session_id and kind in ('prompt', 'queued_prompt', 'command')
      and timestamp <= coalesce(agent.started_at, call.timestamp)
    order by timestamp desc, superseded, identity
) as prompt_id
from api_calls as call left join agents as agent using (session_id, agent_id);

create table call_costs (
    timestamp text,
    session_id text references sessions (id),
    agent_id text,
    model text,
    tokens integer not null,
    list_price_usd real,
    is_advisor integer not null,
    api_call_id integer references api_calls (id),
    prompt_id integer references messages (id),
    price_id integer references prices (id),
    project text,
    home text
) strict;
create index call_costs_by_session on call_costs (session_id, timestamp);
create index call_costs_by_time on call_costs (timestamp);

-- fill:
insert into call_costs
with call as (
    select id, 0 as is_advisor, timestamp, session_id, agent_id, model, project, home, speed, web_searches,
           input_tokens, output_tokens, cache_read_tokens, cache_creation_tokens, cache_creation_1h_tokens
    from api_calls indexed by api_calls_by_session_id where session_id in touched_sessions
    union all
    select (select id from api_calls where call_id = advisor_calls.call_id), 1,
           timestamp, session_id, agent_id, model, project, home, null, null,
           input_tokens, output_tokens, cache_read_tokens, cache_creation_tokens, cache_creation_1h_tokens
    from advisor_calls where session_id in touched_sessions
)
select timestamp, session_id, agent_id, call.model,
       input_tokens + output_tokens + cache_read_tokens + cache_creation_tokens,
       (
           input_tokens * input_usd + output_tokens * output_usd + cache_read_tokens * cache_read_usd
           + max(cache_creation_tokens - coalesce(cache_creation_1h_tokens, 0), 0) * cache_write_5m_usd
           + coalesce(cache_creation_1h_tokens, 0) * cache_write_1h_usd
       ) / 1e6 + iif(web_searches > 0, web_searches * web_search_usd / 1e3, 0),
       is_advisor, call.id, (select prompt_id from call_prompts where api_call_id = call.id), price.id, project, home
from call
left join prices as price
  on price.model = call.model and price.speed = coalesce(call.speed, 'standard')
 and timestamp >= from_day and timestamp < before_day
 and input_tokens + cache_read_tokens + cache_creation_tokens
     between from_context_tokens and coalesce(below_context_tokens - 1, 1e18);
