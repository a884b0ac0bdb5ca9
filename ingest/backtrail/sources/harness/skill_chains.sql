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
           max(iif(skills is null, null, timestamp)) as listed_at
    from (
        select session_id, project, timestamp, null as skills from step
        union all select session_id, project, timestamp, skills from snapshot
    )
    group by session_id having max(skills is not '[]')
),
-- Chains hold for the sessions that ran in their project, or that wrote to its books.
in_force as materialized (
    select session_id, place from session cross join (select distinct place from declared)
    where place is null or instr(replace(project, '\', '/') || '/', replace(place, '\', '/') || '/') = 1 or exists (
        select 1 from session_extents where session_id = session.session_id and instr(replace(folder, '\', '/') || '/', replace(place, '\', '/') || '/') = 1
        union all
        select 1 from telemetry_records where session_id = session.session_id and instr(replace(book, '\', '/') || '/', replace(place, '\', '/') || '/') = 1
        union all
        select 1 from trace_events where session_id = session.session_id and instr(replace(book, '\', '/') || '/', replace(place, '\', '/') || '/') = 1
    )
),
allowed as materialized (
    select distinct session_id, position from step
    cross join declared on (from_skill, to_skill) = (previous, skill)
    cross join in_force using (session_id) where in_force.place is declared.place
),
listing as materialized (
    select distinct session_id, digest from listings
    where session_id in (select session_id from session) and +kind = 'skills'
),
offered as materialized (
    select session_id, count(distinct name) as skills
    from listing cross join listing_entries using (digest) where chars is not null group by session_id
),
on_list as materialized (
    select session_id, position from step join listed using (session_id, skill)
    union
    select session_id, position from step cross join listing using (session_id) cross join listing_entries using (digest)
    where recorded_as in (name, alias) and chars is not null and session_id not in (select session_id from snapshot)
),
judged as materialized (
    select step.*, previous is not null and allowed.position is null as undeclared,
           -- A running list cannot hold what was invoked after it was written.
           state = 'ran' and on_list.position is null
               and coalesce(timestamp <= listed_at, session_id in (select session_id from listing)) as unlisted
    from step join session using (session_id)
    left join allowed using (session_id, position) left join on_list using (session_id, position)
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
)
select session_id, project, started_at, ended_at, chain, coalesce(hops, 0) as hops,
       session_id in (select session_id from in_force) as has_declared_chains,
       iif(session_id in (select session_id from in_force), replace(undeclared, ',', ', '), null) as undeclared_hops,
       unused.skills as listed_not_invoked, replace(unlisted, ',', ', ') as invoked_not_listed,
       offered.skills as skills_offered
from session left join ran using (session_id) left join unused using (session_id) left join offered using (session_id);
