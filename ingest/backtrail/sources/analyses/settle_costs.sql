delete from call_costs where session_id in touched_sessions;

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

delete from cost_rollup where session_id in touched_sessions;

insert into cost_rollup
select substr(timestamp, 1, 14) || printf('%02d', substr(timestamp, 15, 2) / 15 * 15) || ':00.000Z' as quarter,
       session_id, agent_id, model, project, round(sum(list_price_usd), 9), sum(list_price_usd is null)
from call_costs where session_id in touched_sessions
group by session_id, quarter, agent_id, model, project;
