create table skill_chains (
    id integer primary key,
    chain integer not null,
    hop integer not null,
    from_skill text not null,
    to_skill text not null,
    place text,
    PROVENANCE,
    superseded integer not null default 0
) strict;

create table harness_skills (
    id integer primary key,
    skill text not null,
    name text,
    place text not null,
    PROVENANCE,
    superseded integer not null default 0
) strict;

-- A harness knows each of its skills by several names, and reports it under its folder's. Other names stay as they are.
create view skill_names as
with recorded (name) as (
    select skill from skill_uses
    union select skill from telemetry_records where sink = 'invocations' and skill is not null
    union select value from telemetry_records, json_each(skills) where sink = 'sessions'
    union select from_skill from skill_chains
    union select to_skill from skill_chains
)
select name, coalesce((
    select min(skill) from harness_skills as own
    where not superseded and (
        recorded.name in (own.name, replace(own.name, ':', '-'), 'hs:' || own.skill)
        or (recorded.name glob 'hs-*:*' and substr(recorded.name, instr(recorded.name, ':') + 1) = own.skill)
    )
), name) as skill
from recorded;

create view declared_hops as
with named as materialized (select * from skill_names)
select distinct earlier.skill as from_skill, later.skill as to_skill, place
from skill_chains join named as earlier on earlier.name = from_skill join named as later on later.name = to_skill
where not superseded;

create view session_workflows as
with named as materialized (select * from skill_names),
declared as materialized (select * from declared_hops),
step as materialized (
    select *, lag(skill) over in_order as previous, row_number() over in_order as position
    from skill_invocations where session_id is not null and state != 'failed'
    window in_order as (partition by session_id order by timestamp, source_line)
),
snapshot as materialized (
    select session_id, project, timestamp, skills from telemetry_records
    where sink = 'sessions' and session_id is not null and skills is not null
),
listed as materialized (
    select distinct session_id, skill from snapshot, json_each(skills) join named on named.name = value
),
session as materialized (
    select session_id, max(project) as project, min(timestamp) as started_at, max(timestamp) as ended_at,
           (select max(timestamp) from snapshot where session_id = seen.session_id) as listed_at
    from (
        select session_id, project, timestamp from step
        union all select session_id, project, timestamp from snapshot where skills != '[]'
    ) as seen
    group by session_id
),
-- Chains hold for the sessions that ran in their project, or that wrote to its books.
in_force as materialized (
    select session_id, from_skill, to_skill from session cross join declared
    where place is null or instr(project || '/', place || '/') = 1 or exists (
        select 1 from telemetry_records
        where sink in ('invocations', 'sessions') and session_id = session.session_id and instr(book || '/', place || '/') = 1
    )
),
offered as materialized (
    select null as session_id, null as name, null as alias where false
),
judged as (
    select step.*, listed_at,
           previous is not null and (session_id, previous, skill) not in in_force as undeclared,
           state = 'ran' and case
               when listed_at is not null then timestamp <= listed_at and (session_id, skill) not in listed
               else session_id in (select session_id from offered) and (session_id, recorded_as) not in (
                   select session_id, name from offered union select session_id, alias from offered where alias is not null
               )
           end as unlisted
    from step join session using (session_id)
    order by session_id, position
),
ran as (
    select session_id, group_concat(skill, ' → ') as chain, count(previous) as hops,
           group_concat(distinct iif(undeclared, previous || ' → ' || skill, null)) as undeclared,
           group_concat(distinct iif(unlisted, skill, null)) as unlisted
    from judged group by session_id
),
unused as (
    select session_id, group_concat(skill, ', ') as skills
    from (select * from listed except select session_id, skill from step) group by session_id
),
on_offer as (select session_id, count(distinct name) as skills from offered group by session_id)
select session_id, project, started_at, ended_at, chain, coalesce(hops, 0) as hops,
       session_id in (select session_id from in_force) as has_declared_chains,
       iif(session_id in (select session_id from in_force), replace(undeclared, ',', ', '), null) as undeclared_hops,
       unused.skills as listed_not_invoked, replace(unlisted, ',', ', ') as invoked_not_listed,
       on_offer.skills as skills_offered
from session left join ran using (session_id) left join unused using (session_id) left join on_offer using (session_id);
