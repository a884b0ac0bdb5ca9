-- A sink that was rewritten, or only saved again, repeats the lines of its earlier version.
delete from telemetry_records where id in (
    select old.id
    from sources as earlier cross join telemetry_records as old on old.source_id = earlier.id
    where earlier.kind = 'telemetry_sink' and earlier.state = 'replaced' and earlier.id in touched_sources
      and exists (select 1 from telemetry_records where identity = old.identity and source_id > old.source_id)
    union all
    select old.id
    from sources as later
    cross join telemetry_records as new on new.source_id = later.id
    cross join telemetry_records as old on old.identity = new.identity and old.source_id < new.source_id
    cross join sources as earlier on earlier.id = old.source_id
    where later.kind = 'telemetry_sink' and later.id in touched_sources and earlier.state = 'replaced'
);

-- With neo and our recorder both installed, each event is written down twice.
update hook_events set repeated = 1
where origin = 'neo' and session_id in touched_sessions and not repeated
  and (session_id, event, coalesce(tool_use_id, prompt_id, payload_hash)) in (
      select session_id, event, coalesce(tool_use_id, prompt_id, payload_hash) from hook_events
      where session_id in touched_sessions and origin = 'recorder'
  );

delete from session_tools where session_id in touched_sessions;
delete from session_shapes where session_id in touched_sessions;

insert into session_tools
select session_id, tool, count(*) from tool_calls
where session_id in (select id from sessions where id in touched_sessions) group by session_id, +tool;

insert into session_shapes
select id, project, null, ended_at, round((julianday(ended_at) - julianday(started_at)) * 86400000), tool_calls,
       (
           select count(distinct file_path) from tool_calls
           where session_id = sessions.id and +tool in ('Edit', 'MultiEdit', 'Write', 'NotebookEdit') and +status = 'ok'
       ),
       subagents, 'transcript', source_id, source_line, source_offset
from sessions where id in touched_sessions;

-- The sink has a running total for each Stop. A later one can be lower, as its writer looks back only so far.
create temp table snapshots as
select * from telemetry_records
where sink = 'sessions' and session_id in (select id from touched_sessions where id not in (select id from sessions));

insert into session_tools
select session_id, used.key, max(used.value) from snapshots, json_each(tools) as used group by session_id, used.key;

insert into session_shapes
select session_id, project, actor, timestamp, max(duration_ms) over whole,
       (select coalesce(sum(calls), 0) from session_tools where session_id = snapshots.session_id),
       max(files_modified) over whole, max(subagents) over whole, 'telemetry', source_id, source_line, source_offset
from snapshots where true
window whole as (partition by session_id)
order by timestamp desc, book, source_line desc
on conflict do nothing;

drop table snapshots;

update session_shapes
set actor = (
    select actor from telemetry_records where sink = 'sessions' and session_id = session_shapes.session_id
    order by timestamp desc, book
)
where session_id in touched_sessions and origin = 'transcript';
