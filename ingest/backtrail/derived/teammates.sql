-- A teammate's records name its team, and a team's name can be used again. So its lead is the session that last
-- spawned a teammate of that name before it began, or else the one that last made or led such a team.
create view teammates as
with member as (
    select session_id, team, name, home, timestamp, source_id, source_line from team_roles as own
    where role = 'teammate' and not exists (
        select 1 from team_roles where session_id = own.session_id and team = own.team and role = 'created'
    )
),
ranked as (
    select member.*, lead.session_id as lead_session_id, row_number() over (
        partition by member.session_id, member.team, member.name
        order by lead.home is member.home desc,
                 (lead.role = 'spawned' and lead.name is member.name) desc,
                 abs(julianday(lead.timestamp) - julianday(member.timestamp)), lead.session_id
    ) as place
    from member left join team_roles as lead
      on lead.team = member.team and lead.role != 'teammate'
     and not exists (select 1 from member as peer where peer.session_id = lead.session_id and peer.team = lead.team)
     -- The two processes write within a moment of each other, in either order.
     and julianday(lead.timestamp) - julianday(member.timestamp) < 60 / 86400.0
)
select session_id, name, team, lead_session_id, timestamp as joined_at, home, source_id, source_line
from ranked where place = 1;
