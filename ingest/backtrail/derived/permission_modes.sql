-- Each change of a session's permission mode, the first included.

create table permission_modes (
    session_id text not null references sessions (id),
    timestamp text,
    mode text not null,
    position integer not null,
    sequence integer not null,
    PROVENANCE,
    primary key (session_id, sequence)
) strict, without rowid;

-- fill:
-- The mode is written on whatever starts a turn, and in records of its own. Those have no time, and take the next record's.
insert into permission_modes
with written as (
    select session_id, timestamp, permission_mode as mode, position, source_id, source_line, source_offset
    from messages indexed by messages_that_prompt
    where session_id in touched_sessions and kind in ('prompt', 'queued_prompt', 'command') and permission_mode is not null
      and agent_id is null
    union all
    select session_id, timestamp, permission_mode, position, source_id, source_line, source_offset from injections
    where session_id in touched_sessions and permission_mode is not null and agent_id is null
    union all
    select session_id, (
               select timestamp from records as next
               where next.source_id = state.source_id and next.source_line > state.source_line and timestamp is not null
               order by next.source_line
           ),
           subtype, position, source_id, source_line, source_offset
    from session_records as state
    where session_id in touched_sessions and timestamp is null and +type = 'permission-mode' and subtype is not null
      and agent_id is null
),
-- Two versions of a file can hold the same line, and their rank settles which comes first.
marked as (
    select written.*, rank, mode is not lag(mode) over (partition by written.session_id order by position, rank) as changes
    from written cross join sources on sources.id = source_id
)
select session_id, timestamp, mode, position, row_number() over (partition by session_id order by position, rank),
       source_id, source_line, source_offset
from marked where changes;
