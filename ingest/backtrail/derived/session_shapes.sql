-- Each session's length and tools: from its transcript, or else from the `sessions` sink.
-- needs: actions, sessions

create table session_shapes (
    session_id text primary key references sessions (id),
    project text,
    actor text,
    ended_at text,
    duration_ms integer,
    tool_calls integer,
    files_modified integer,
    subagents integer,
    origin text not null,
    PROVENANCE
) strict;

create table session_tools (
    session_id text not null references sessions (id),
    tool text not null,
    calls integer not null,
    primary key (session_id, tool)
) strict, without rowid;

-- fill:
insert into session_tools
select session_id, tool, count(*) from tool_calls
where session_id in (select id from sessions where id in touched_sessions) group by session_id, +tool;

insert into session_shapes
select id, project, null, ended_at, round((julianday(ended_at) - julianday(started_at)) * 86400000), tool_calls,
       (
           select count(distinct target) from actions
           where session_id = sessions.id and +kind = 'write' and command is null and status = 'ok'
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

-- The archive keeps the events that have rotated away since.
create temp table kept_events as
select * from hook_events where session_id in (select session_id from snapshots) and not repeated;

insert into session_tools
select session_id, tool, count(*) from kept_events where event = 'PreToolUse' and tool is not null group by 1, 2
on conflict do update set calls = max(calls, excluded.calls);

update session_shapes
set tool_calls = (select coalesce(sum(calls), 0) from session_tools where session_id = kept.session_id),
    duration_ms = max(duration_ms, kept.seconds * 1000),
    files_modified = max(files_modified, kept.files),
    subagents = max(subagents, kept.agents)
from (
    select session_id, round((julianday(max(timestamp)) - julianday(min(timestamp))) * 86400) as seconds,
           count(distinct target) filter (
               where event = 'PostToolUse' and tool in ('Edit', 'MultiEdit', 'Write', 'NotebookEdit')
           ) as files,
           count(distinct agent_id) filter (where event = 'SubagentStart') as agents
    from kept_events group by session_id
) as kept
where kept.session_id = session_shapes.session_id;

drop table kept_events;
drop table snapshots;

update session_shapes
set actor = (
    select actor from telemetry_records where sink = 'sessions' and session_id = session_shapes.session_id
    order by timestamp desc, book
)
where session_id in touched_sessions and origin = 'transcript';
