-- The list price of each call, and the prompt that it worked for.
-- needs: agents, output_estimates, prices

create index messages_that_prompt on messages (session_id, position desc, superseded, identity)
where kind in ('prompt', 'queued_prompt', 'command');

-- A subagent works for the prompt under which it started, also if it runs on after the next.
-- Only the clock can place a side call, or an agent whose start is not on record.
create view call_prompts as
select call.id as api_call_id, (
    select id from messages indexed by messages_that_prompt
    where session_id = call.session_id and kind in ('prompt', 'queued_prompt', 'command')
      and agent_id is null and position <= coalesce(iif(is_in_thread, call.position, agent.main_position), 1e18)
      and (is_in_thread or agent.main_position is not null or timestamp <= coalesce(agent.started_at, call.timestamp))
    order by position desc, superseded, identity
) as prompt_id
from (select *, agent_id is null and purpose = 'turn' as is_in_thread from api_calls) as call
left join agents as agent using (session_id, agent_id);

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
    home text,
    unrecorded_output_tokens integer not null,
    unrecorded_usd real
) strict;
create index call_costs_by_session on call_costs (session_id, timestamp);
create index call_costs_by_time on call_costs (timestamp);

-- fill:
-- The WebSearch tool searches in a side call that leaves no line, so its fee goes to the call that asked for it.
create temp table tool_searches (call_id text primary key, searches integer);
insert into tool_searches
select call.call_id, sum(result.web_searches)
from tool_calls as call cross join tool_results as result on result.id = call.result_id
where call.session_id in touched_sessions and +call.tool = 'WebSearch' and result.web_searches > 0
group by call.call_id;

insert into call_costs
with call as (
    select id, 0 as is_advisor, timestamp, session_id, agent_id, model, project, home, speed, inference_geo, usage_recorded,
           max(coalesce(web_searches, 0), coalesce((select searches from tool_searches where call_id = api_calls.call_id), 0))
               as searches,
           context_tokens, input_tokens, output_tokens, cache_read_tokens, cache_creation_tokens,
           coalesce(cache_creation_1h_tokens, 0) as hour_tokens,
           coalesce((select output_tokens from output_estimates where api_call_id = id) - output_tokens, 0) as unrecorded
    from api_calls indexed by api_calls_by_session_id where session_id in touched_sessions
    union all
    select (select id from api_calls where call_id = advice.call_id), 1, timestamp, session_id, agent_id, model, project,
           home, null, (select inference_geo from api_calls where call_id = advice.call_id), 1, 0,
           input_tokens + cache_read_tokens + cache_creation_tokens, input_tokens, output_tokens, cache_read_tokens,
           cache_creation_tokens, coalesce(cache_creation_1h_tokens, 0), 0
    from advisor_calls as advice where session_id in touched_sessions
),
-- A missing rate leaves a call unpriced only if the call needs it.
priced as materialized (
    select call.*, price.id as price_id, iif(usage_recorded, (
               input_tokens * input_usd + output_tokens * output_usd
               + iif(cache_read_tokens > 0, cache_read_tokens * cache_read_usd, 0)
               + iif(cache_creation_tokens > hour_tokens, (cache_creation_tokens - hour_tokens) * cache_write_5m_usd, 0)
               + iif(hour_tokens > 0, hour_tokens * cache_write_1h_usd, 0)
           ) * iif(inference_geo = 'us', us_only_factor, 1) / 1e6
           + iif(searches > 0, searches * web_search_usd / 1e3, 0), null) as usd,
           unrecorded * output_usd * iif(inference_geo = 'us', us_only_factor, 1) / 1e6 as unrecorded_usd
    from call
    left join prices as price
      on price.model = call.model and price.speed = coalesce(call.speed, 'standard')
     and timestamp >= from_day and timestamp < before_day
     and context_tokens between from_context_tokens and coalesce(below_context_tokens - 1, 1e18)
)
select timestamp, session_id, agent_id, model, input_tokens + output_tokens + cache_read_tokens + cache_creation_tokens,
       usd, is_advisor, id, (select prompt_id from call_prompts where api_call_id = priced.id), price_id, project, home,
       unrecorded, iif(usd is null, null, unrecorded_usd)
from priced;

drop table tool_searches;
