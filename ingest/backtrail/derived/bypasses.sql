-- Stretches of a session in which permission checks were bypassed.
-- needs: session_extents

create table bypasses (
    started_at text not null,
    ended_at text,
    session_id text references sessions (id),
    project text,
    calls integer not null,
    tools text,
    PROVENANCE
) strict;
create index bypasses_by_session on bypasses (session_id);

create view bypassed_calls as
select call.id, call.timestamp, tool, summary, status, call.session_id, agent_id, call.project,
       bypass.started_at as bypassed_at, call.source_id, call.source_line, call.source_offset
from bypasses as bypass cross join tool_calls as call
where call.session_id = bypass.session_id and +status != 'refused'
  and call.timestamp >= bypass.started_at and call.timestamp < coalesce(bypass.ended_at, '9');

-- fill:
-- The mode is written on prompts, and in records of its own. Those have no time, and take the next record's.
insert into bypasses (started_at, ended_at, session_id, project, calls, source_id, source_line, source_offset)
with mode as (
    select timestamp, session_id, permission_mode = 'bypassPermissions' as bypassed, source_id, source_line, source_offset
    from messages indexed by messages_that_prompt
    where session_id in touched_sessions and kind in ('prompt', 'queued_prompt', 'command') and permission_mode is not null
    union all
    select (
               select timestamp from records as next
               where next.source_id = state.source_id and next.source_line > state.source_line and timestamp is not null
               order by next.source_line
           ),
           session_id, subtype = 'bypassPermissions', source_id, source_line, source_offset
    from session_records as state
    where session_id in touched_sessions and timestamp is null and +type = 'permission-mode' and subtype is not null
),
-- Two versions of a file can hold the same line, and their rank settles which comes first.
marked as (
    select mode.*, rank,
           bypassed is not lag(bypassed) over (partition by mode.session_id order by timestamp, source_line, rank) as changes
    from mode cross join sources on sources.id = source_id
    where timestamp is not null and mode.session_id in (select session_id from mode where bypassed)
),
stretch as (
    select *, lead(timestamp) over (partition by session_id order by timestamp, source_line, rank) as ended_at
    from marked where changes
)
select timestamp, ended_at, session_id, (select project from session_extents where session_id = stretch.session_id), 0,
       source_id, source_line, source_offset
from stretch where bypassed;

update bypasses
set (calls, tools) = (
    select total(calls), group_concat(tool || ' ' || calls, ', ') from (
        select tool, count(*) as calls from bypassed_calls
        where session_id = bypasses.session_id and bypassed_at = bypasses.started_at
        group by tool order by calls desc, tool
    )
)
where session_id in touched_sessions;
