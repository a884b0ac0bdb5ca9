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
