-- Tokens and their price by the quarter of an hour, which can be regrouped into days in any time zone.
-- needs: call_costs

create table usage_rollup (
    timestamp text,
    session_id text references sessions (id),
    agent_id text,
    model text,
    project text,
    home text,
    api_calls integer not null,
    lower_bound_calls integer not null,
    input_tokens integer not null,
    output_tokens integer not null,
    cache_read_tokens integer not null,
    cache_creation_tokens integer not null,
    cache_creation_1h_tokens integer not null,
    list_price_usd real,
    unpriced_calls integer not null,
    estimated_output_tokens integer not null,
    estimated_price_usd real
) strict;
create index usage_rollup_by_session on usage_rollup (session_id, agent_id);
create index usage_rollup_unpriced on usage_rollup (model, unpriced_calls) where unpriced_calls > 0;

create view cost_rollup as
select timestamp, session_id, agent_id, model, project, list_price_usd, unpriced_calls from usage_rollup;

-- A count is blank, and not zero, in rows that are not about tokens and where no call recorded any.
create view spend as
select timestamp, session_id, model, project, api_calls, lower_bound_calls, input_tokens * known as input_tokens,
       output_tokens * known as output_tokens, cache_read_tokens * known as cache_read_tokens,
       cache_creation_tokens * known as cache_creation_tokens, null as list_price_usd, 0 as unpriced_calls,
       null as client_cost_usd, estimated_output_tokens * known as estimated_output_tokens, null as estimated_price_usd
from (
    select *, iif(input_tokens + output_tokens + cache_read_tokens + cache_creation_tokens, 1, null) as known
    from usage_rollup
)
union all
select timestamp, session_id, model, project, 0, 0, null, null, null, null, list_price_usd, unpriced_calls, null,
       null, estimated_price_usd
from usage_rollup
union all
select timestamp, session_id, model, project, 0, 0, null, null, null, null, null, 0, client_cost_usd, null, null
from client_costs where client_cost_usd is not null;

-- fill:
insert into usage_rollup
select QUARTER as quarter, session_id, agent_id, model, project, home, sum(is_call), sum(is_lower_bound),
       sum(input_tokens), sum(output_tokens), sum(cache_read_tokens), sum(cache_creation_tokens),
       coalesce(sum(cache_creation_1h_tokens), 0), round(sum(list_price_usd), 9), sum(is_unpriced),
       sum(output_tokens + unrecorded_tokens), round(sum(list_price_usd + unrecorded_usd), 9)
from (
    select timestamp, session_id, agent_id, model, project, home, 1 as is_call, output_is_lower_bound as is_lower_bound,
           input_tokens, output_tokens, cache_read_tokens, cache_creation_tokens, cache_creation_1h_tokens,
           null as list_price_usd, 0 as is_unpriced, 0 as unrecorded_tokens, null as unrecorded_usd
    from api_calls where session_id in touched_sessions
    union all
    select timestamp, session_id, agent_id, model, project, home, 0, 0,
           input_tokens, output_tokens, cache_read_tokens, cache_creation_tokens, cache_creation_1h_tokens, null, 0, 0, null
    from advisor_calls where session_id in touched_sessions
    union all
    select timestamp, session_id, agent_id, model, project, home, 0, 0, 0, 0, 0, 0, 0,
           list_price_usd, list_price_usd is null and tokens > 0, unrecorded_output_tokens, unrecorded_usd
    from call_costs where session_id in touched_sessions
)
group by session_id, quarter, agent_id, model, project, home;
