-- The windows of the usage limits, from their readings, and who used them up.

-- Readings of one limit and home whose resets lie within ten minutes of each other are of one window.
create view window_readings as
with reading as (
    select limit_readings.*, (select home from session_extents where session_id = limit_readings.session_id) as home
    from limit_readings where timestamp <= resets_at and window_minutes > 0
),
marked as (
    select *, iif((julianday(resets_at) - julianday(lag(resets_at) over by_reset)) * 1440 <= 10, null, resets_at) as opens
    from reading window by_reset as (partition by home, limit_type order by resets_at, identity)
),
placed as (
    select *, max(opens) over (partition by home, limit_type order by resets_at, identity) as closes_at from marked
)
select timestamp, limit_type, used_pct, closes_at as resets_at, window_minutes,
       strftime('%Y-%m-%dT%H:%M:%fZ', closes_at, -window_minutes || ' minutes') as opened_at,
       session_id, project, home, source_id, source_line, identity
from placed;

-- Each rise of a window is shared among the calls since the rise before, by their price, or by tokens if one has none.
create view window_shares as
with reading as (
    select *, max(used_pct) over (
        partition by home, limit_type, resets_at order by timestamp, used_pct rows between unbounded preceding and 1 preceding
    ) as highest
    from window_readings
),
rise as materialized (
    select home, limit_type, opened_at, resets_at, timestamp, used_pct - coalesce(highest, 0) as points,
           lag(timestamp) over (partition by home, limit_type, resets_at order by timestamp, used_pct) as since,
           row_number() over () as number
    from reading where highest is null or used_pct > highest
),
spent as (
    select rise.*, cost.session_id, sum(not is_advisor) as calls, sum(tokens) as tokens,
           sum(list_price_usd + coalesce(unrecorded_usd, 0)) as usd, max(list_price_usd is null) as is_unpriced
    from rise left join call_costs as cost indexed by call_costs_by_time
      on cost.timestamp > since and cost.timestamp <= rise.timestamp and cost.home is rise.home and tokens > 0
     and iif(limit_type glob 'seven_day_*', instr(lower(model), substr(limit_type, 11)), 1)
    where points > 0
    group by number, cost.session_id
)
select timestamp, limit_type, opened_at, resets_at, home, session_id, calls,
       case when since is null then 'before the first reading' when calls is null then 'no call on record' else 'session' end
           as used_by,
       points * coalesce(
           iif(max(is_unpriced) over same, null, usd / sum(usd) over same), 1.0 * tokens / sum(tokens) over same, 1
       ) as points
from spent window same as (partition by number);

-- The windows that are open now and have no reading. The five-hour one is taken to open on the hour of the first
-- call after the last one closed. Nothing says when a week began, so the last seven days stand in.
create view windows_without_readings as
with recursive week as materialized (
    select distinct home, timestamp from usage_rollup
    where timestamp between strftime('%Y-%m-%dT%H:%M', 'now', '-7 days') and strftime('%Y-%m-%dT%H:%M:%fZ', 'now')
),
block (home, opened_at) as (
    select home, strftime('%Y-%m-%dT%H:00:00.000Z', min(timestamp)) from week group by home
    union all
    select home, (
        select strftime('%Y-%m-%dT%H:00:00.000Z', min(timestamp)) from week
        where week.home is block.home and timestamp >= strftime('%Y-%m-%dT%H:%M:%fZ', opened_at, '+5 hours')
    )
    from block where opened_at is not null
),
guessed as (
    select home, 'five_hour' as limit_type, opened_at, strftime('%Y-%m-%dT%H:%M:%fZ', opened_at, '+5 hours') as resets_at
    from block where julianday(opened_at, '+5 hours') > julianday('now')
    union all
    select distinct home, 'seven_day', strftime('%Y-%m-%dT%H:%M:%fZ', 'now', '-7 days'), null from week
)
select * from guessed
where not exists (
    select 1 from limit_readings as reading join session_extents as session using (session_id)
    where reading.limit_type = guessed.limit_type and session.home is guessed.home
      and reading.resets_at > strftime('%Y-%m-%dT%H:%M:%fZ', 'now')
);
