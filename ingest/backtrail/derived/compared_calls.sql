-- Hook events, and the tool calls that they name, set against the transcript.
-- `own` marks calls to Backtrail's MCP tools.
-- needs: sessions

create table hook_event_counts (
    session_id text not null references sessions (id),
    project text,
    timestamp text,
    event text not null,
    own integer not null,
    events integer not null,
    last_seen text
) strict;
create index hook_event_counts_by_session on hook_event_counts (session_id);

create table compared_calls (
    session_id text not null references sessions (id),
    project text,
    timestamp text,
    finding text not null,
    own integer not null,
    calls integer not null,
    last_seen text
) strict;
create index compared_calls_by_session on compared_calls (session_id);

create table unmatched_calls (
    finding text not null,
    tool text,
    summary text,
    timestamp text,
    session_id text not null references sessions (id),
    agent_id text,
    project text,
    tool_use_id text not null,
    own integer not null,
    PROVENANCE
) strict;
create index unmatched_calls_by_session on unmatched_calls (session_id);

-- fill:
insert into hook_event_counts
select session_id, max(project),
       QUARTER as quarter, event, coalesce(tool glob 'mcp__backtrail__*', 0) as own, count(*), max(timestamp)
from hook_events where session_id in touched_sessions and not repeated
group by session_id, quarter, event, own;

-- A recorder is known to run from one of its events to the next, unless the first ends the session or the second
-- starts it anew. Events that name no call, as in old versions, cannot be set against a transcript.
create temp table recorder_runs as
with cut as (
    select session_id, '' as since from hook_event_counts where session_id in touched_sessions
    union
    -- The letter puts the cut just after the end.
    select session_id, timestamp || iif(event = 'SessionEnd', 'z', '') from hook_events
    where session_id in touched_sessions and timestamp is not null and not repeated
      and (+event = 'SessionEnd' or (+event = 'SessionStart' and detail is not 'compact'))
),
part as (select *, lead(since, 1, 'z') over (partition by session_id order by since) as until from cut)
select part.session_id, min(hook.timestamp) as started_at, max(hook.timestamp) as ended_at
from part cross join hook_events as hook
where hook.session_id = part.session_id and hook.timestamp >= since and hook.timestamp < until and not hook.repeated
group by part.session_id, since
having not max(hook.event = 'PreToolUse' and hook.tool_use_id is null);
create index temp.recorder_runs_by_session on recorder_runs (session_id);

-- A gateway can give many calls one id. They are then matched by their number: the nth heard of is the nth on record.
create temp table heard_calls as
select *, min(timestamp) from (
    select tool, target, timestamp, session_id, agent_id, project, tool_use_id, source_id, source_line, source_offset,
           iif(
               exists (select 1 from tool_calls where tool_use_id = hook.tool_use_id and occurrence = 0), 1,
               row_number() over (
                   partition by session_id, tool_use_id, event = 'PreToolUse' order by timestamp, source_line
               )
           ) as number
    from hook_events as hook
    where session_id in touched_sessions and not repeated and tool_use_id is not null
      and +event in ('PreToolUse', 'PostToolUse', 'PostToolUseFailure', 'PermissionDenied')
)
group by session_id, tool_use_id, number;
create index temp.heard_calls_by_id on heard_calls (tool_use_id, session_id, number);

-- No hook hears of a call whose input is rejected, or that is cancelled while it waits behind another.
create temp table calls_on_record as
select *, row_number() over (
    partition by session_id, tool_use_id order by not watched, stopped, agent_id, position, block
) as number
from (
    select call.tool, call.summary, call.timestamp, call.session_id, call.agent_id, call.project, call.tool_use_id,
           call.occurrence, call.position, call.block, call.source_id, call.source_line, call.source_offset,
           result.id is null or result.refused_by is 'person' or (result.is_error and result.text glob '<tool_use_error>*')
               as stopped,
           exists (
               select 1 from recorder_runs
               where session_id = call.session_id and call.timestamp between started_at and ended_at
           ) as watched
    from tool_calls as call left join tool_results as result on result.id = call.result_id
    where call.session_id in (select session_id from hook_event_counts where session_id in touched_sessions)
);
create index temp.calls_on_record_by_id on calls_on_record (tool_use_id, session_id, number);

create temp table checked_calls as
select case
           when exists (select 1 from tool_calls where tool_use_id = hook.tool_use_id and occurrence = 0) or exists (
               select 1 from calls_on_record
               where tool_use_id = hook.tool_use_id and session_id = hook.session_id and number = hook.number
           ) then 'in both'
           when session_id in (select id from sessions) then 'missing from the transcript'
           else 'session has no transcript'
       end as finding,
       tool, target as summary, timestamp, session_id, agent_id, project, tool_use_id, source_id, source_line, source_offset
from heard_calls as hook;

insert into checked_calls
select iif(stopped, 'stopped before hooks run', 'missed by the recorder'),
       tool, summary, timestamp, session_id, agent_id, project, tool_use_id, source_id, source_line, source_offset
from calls_on_record as call
where watched and not iif(
    occurrence = 0,
    exists (select 1 from hook_events where tool_use_id = call.tool_use_id),
    exists (
        select 1 from heard_calls where tool_use_id = call.tool_use_id and session_id = call.session_id and number = call.number
    )
);

insert into compared_calls
select session_id, max(project),
       QUARTER as quarter, finding, coalesce(tool glob 'mcp__backtrail__*', 0) as own, count(*), max(timestamp)
from checked_calls group by session_id, quarter, finding, own;

insert into unmatched_calls
select finding, tool, summary, timestamp, session_id, agent_id, project, tool_use_id,
       coalesce(tool glob 'mcp__backtrail__*', 0), source_id, source_line, source_offset
from checked_calls where finding != 'in both';

drop table checked_calls;
drop table heard_calls;
drop table calls_on_record;
drop table recorder_runs;
