-- Team reports on a folder that `backtrail export numbers` wrote. Run this in that folder, on DuckDB or ClickHouse.
-- Tokens are measured, and are lower bounds where lower_bounds is above zero. Prices are estimated, at list
-- prices, and lack the unpriced calls. Days are in UTC, and a week is named by its Monday.

-- What several exports hold counts once: the fullest copy, then the earliest, then the first name in the alphabet.
create or replace view calls_once as
select * from 'calls/*.parquet'
qualify row_number() over (partition by id order by lower_bound_calls, output_tokens desc, unpriced_calls, day, person, session_id) = 1;

create or replace view sessions_once as
select * from 'sessions/*.parquet'
qualify row_number() over (partition by id order by api_calls desc, client_cost_usd desc, person) = 1;

create or replace view tool_calls_once as
select * from 'tool_calls/*.parquet'
qualify row_number() over (partition by id order by status = 'no result', person, session_id) = 1;

create or replace view actions_once as
select * from 'actions/*.parquet'
qualify row_number() over (partition by id order by status = 'no result', person, session_id) = 1;

-- Spend by person
select person, sum(calls) as api_calls, sum(input_tokens + output_tokens + cache_read_tokens + cache_creation_tokens) as tokens,
       round(sum(list_price_usd), 2) as list_usd, round(sum(estimated_price_usd), 2) as estimated_usd,
       sum(lower_bound_calls) as lower_bounds, sum(unpriced_calls) as unpriced
from calls_once group by person order by estimated_usd desc, person;

-- Spend by project
select project, sum(calls) as api_calls, sum(input_tokens + output_tokens + cache_read_tokens + cache_creation_tokens) as tokens,
       round(sum(list_price_usd), 2) as list_usd, round(sum(estimated_price_usd), 2) as estimated_usd,
       sum(lower_bound_calls) as lower_bounds, sum(unpriced_calls) as unpriced
from calls_once group by project order by estimated_usd desc, project;

-- Spend by model
select model, sum(calls) as api_calls, sum(input_tokens + output_tokens + cache_read_tokens + cache_creation_tokens) as tokens,
       round(sum(list_price_usd), 2) as list_usd, round(sum(estimated_price_usd), 2) as estimated_usd,
       sum(lower_bound_calls) as lower_bounds, sum(unpriced_calls) as unpriced
from calls_once group by model order by estimated_usd desc, model;

-- Spend by week
select week, sum(calls) as api_calls, sum(input_tokens + output_tokens + cache_read_tokens + cache_creation_tokens) as tokens,
       round(sum(list_price_usd), 2) as list_usd, round(sum(estimated_price_usd), 2) as estimated_usd,
       sum(lower_bound_calls) as lower_bounds, sum(unpriced_calls) as unpriced
from calls_once group by week order by week desc;

-- Sessions by person
select person, count(*) as sessions, sum(prompts) as prompts_sent from sessions_once group by person order by person;

-- Tools
select tool, count(*) as tool_calls, count(case when status = 'error' then 1 end) as errors
from tool_calls_once group by tool order by tool_calls desc, tool;

-- Actions, which for shell commands are inferred from the command line
select kind, count(*) as actions, sum(sensitive) as on_sensitive_paths from actions_once group by kind order by actions desc, kind;
