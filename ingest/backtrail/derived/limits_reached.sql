-- Each time that a usage limit was reached, and the window in which it was used up.
-- One limit turns away many calls. Those that name the same reset, or else follow closely, are one hit.
create view limits_reached as
with refusal as (
    select *, coalesce(
        abs(julianday(resets_at) - julianday(lag(resets_at) over earlier)) * 1440 > 10,
        (julianday(timestamp) - julianday(lag(timestamp) over earlier)) * 1440
            > iif(text = lag(text) over earlier, 300, 10),
        1
    ) as opens
    from api_errors where kind = 'limit' and timestamp is not null
    window earlier as (partition by home order by timestamp, identity)
),
numbered as (select *, sum(opens) over (partition by home order by timestamp, identity) as hit from refusal),
hit as (
    select min(timestamp) as timestamp, text, count(*) as calls_refused, session_id, project, home, source_id,
           source_line, limit_type, resets_at, reset_basis,
           (julianday(resets_at) - julianday(timestamp)) * 24 as hours_to_wait
    from numbered group by home, hit
),
sized as (
    -- A wait of more than five hours rules out the five-hour limit. A reset is rounded by up to an hour in its wording.
    select *, case
        when limit_type = 'five_hour' then 5 when limit_type glob 'seven_day*' then 168
        when hours_to_wait > 6 and hours_to_wait <= 168 then 168 else 5
    end as window_hours
    from hit
),
placed as (
    select *, iif(hours_to_wait between 0 and window_hours, resets_at, null) as closes_at from sized
)
select timestamp, text, calls_refused, session_id, project, home, source_id, source_line, limit_type, resets_at,
       window_hours,
       strftime('%Y-%m-%dT%H:%M:%fZ', coalesce(closes_at, timestamp), -window_hours || ' hours') as opened_at,
       case
           when closes_at is null then 'assumed'
           when reset_basis = 'recorded' and (limit_type = 'five_hour' or limit_type glob 'seven_day*') then 'recorded'
           else 'wording'
       end as window_basis
from placed;
