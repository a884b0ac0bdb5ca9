-- Stretches of a session in which permission checks were bypassed.
-- needs: agents, permission_modes, session_extents

create table bypasses (
    started_at text not null,
    ended_at text,
    session_id text references sessions (id),
    project text,
    calls integer not null,
    tools text,
    from_position integer not null,
    until_position integer,
    PROVENANCE
) strict;
create index bypasses_by_session on bypasses (session_id);

-- A subagent has the mode of the line that started it. Only the clock can tell of a change while it ran.
create view bypassed_calls as
select call.id, call.timestamp, tool, summary, status, call.session_id, call.agent_id, call.project,
       bypass.started_at as bypassed_at, from_position as bypassed_from,
       call.source_id, call.source_line, call.source_offset
from bypasses as bypass cross join tool_calls as call
left join agents as agent on agent.session_id = call.session_id and agent.agent_id = call.agent_id
where call.session_id = bypass.session_id and +status != 'refused'
  and case
      when call.agent_id is null then call.position >= from_position and coalesce(call.position < until_position, true)
      when main_position is null then call.timestamp >= bypass.started_at and call.timestamp < coalesce(bypass.ended_at, '9')
      else (from_position <= main_position or bypass.started_at > agent.started_at and bypass.started_at <= call.timestamp)
          and not coalesce(
              until_position <= main_position or bypass.ended_at > agent.started_at and bypass.ended_at <= call.timestamp, false
          )
  end;

-- fill:
insert into bypasses (
    started_at, ended_at, session_id, project, calls, from_position, until_position, source_id, source_line, source_offset
)
with marked as (
    select *, mode = 'bypassPermissions' as bypassed, lag(mode) over (partition by session_id order by sequence) as before
    from permission_modes where session_id in touched_sessions and timestamp is not null
),
stretch as (
    select *, lead(timestamp) over in_order as ended_at, lead(position) over in_order as until_position
    from marked where bypassed != (before is 'bypassPermissions')
    window in_order as (partition by session_id order by sequence)
)
select timestamp, ended_at, session_id, (select project from session_extents where session_id = stretch.session_id), 0,
       position, until_position, source_id, source_line, source_offset
from stretch where bypassed;

update bypasses
set (calls, tools) = (
    select total(calls), group_concat(tool || ' ' || calls, ', ') from (
        select tool, count(*) as calls from bypassed_calls
        where session_id = bypasses.session_id and bypassed_from = bypasses.from_position
        group by tool order by calls desc, tool
    )
)
where session_id in touched_sessions;
