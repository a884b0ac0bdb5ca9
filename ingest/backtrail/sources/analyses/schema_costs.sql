create table prices (
    id integer primary key,
    model text not null,
    priced_as text,
    speed text,
    from_day text,
    before_day text,
    from_context_tokens integer,
    below_context_tokens integer,
    input_usd real,
    output_usd real,
    cache_read_usd real,
    cache_write_5m_usd real,
    cache_write_1h_usd real,
    web_search_usd real,
    price_list text not null default 'PRICE_LIST'
) strict;
create index prices_by_model on prices (model, speed);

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

-- The same rows as usage_rollup.
create table cost_rollup (
    timestamp text,
    session_id text references sessions (id),
    agent_id text,
    model text,
    project text,
    list_price_usd real,
    unpriced_calls integer not null
) strict;
create index cost_rollup_by_session on cost_rollup (session_id, agent_id);
create index cost_rollup_unpriced on cost_rollup (model, unpriced_calls) where unpriced_calls > 0;

create table client_costs (
    timestamp text,
    session_id text references sessions (id),
    model text,
    client_cost_usd real,
    project text,
    PROVENANCE
) strict;
create index client_costs_by_session on client_costs (session_id);
create index reported_costs_by_start on reported_costs (counting_since);

create view spend as
select timestamp, session_id, model, project, api_calls, lower_bound_calls, input_tokens, output_tokens,
       cache_read_tokens, cache_creation_tokens, null as list_price_usd, 0 as unpriced_calls, null as client_cost_usd
from usage_rollup
union all
select timestamp, session_id, model, project, 0, 0, 0, 0, 0, 0, list_price_usd, unpriced_calls, null from cost_rollup
union all
select timestamp, session_id, model, project, 0, 0, 0, 0, 0, 0, null, 0, client_cost_usd from client_costs
where client_cost_usd is not null;

-- One limit turns away many calls. Those that follow closely, or name the same reset, are one hit.
create view limits_reached as
with refusal as (
    select *, coalesce((julianday(timestamp) - julianday(lag(timestamp) over earlier)) * 1440
                       > iif(text = lag(text) over earlier, 300, 10), 1) as opens
    from api_errors where kind = 'limit' and timestamp is not null
    window earlier as (partition by home order by timestamp, identity)
),
numbered as (select *, sum(opens) over (partition by home order by timestamp, identity) as hit from refusal)
select min(timestamp) as timestamp, text, count(*) as calls_refused, session_id, project, home, source_id, source_line
from numbered group by home, hit;
