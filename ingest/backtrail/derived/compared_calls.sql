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

create temp table checked_calls as
select case
           when call.id is not null then 'in both'
           when hook.session_id in (select id from sessions) then 'missing from the transcript'
           else 'session has no transcript'
       end as finding,
       hook.tool, hook.target as summary, min(hook.timestamp) as timestamp, hook.session_id, hook.agent_id, hook.project,
       hook.tool_use_id, hook.source_id, hook.source_line, hook.source_offset
from hook_events as hook left join tool_calls as call using (tool_use_id)
where hook.session_id in touched_sessions and not hook.repeated and hook.tool_use_id is not null
  and +hook.event in ('PreToolUse', 'PostToolUse', 'PostToolUseFailure', 'PermissionDenied')
group by hook.session_id, hook.tool_use_id;

-- No hook hears of a call whose input is rejected, or that is cancelled while it waits behind another.
insert into checked_calls
select iif(
           result.id is null or result.refused_by = 'person' or (result.is_error and result.text glob '<tool_use_error>*'),
           'stopped before hooks run', 'missed by the recorder'
       ),
       call.tool, call.summary, call.timestamp, call.session_id, call.agent_id, call.project,
       call.tool_use_id, call.source_id, call.source_line, call.source_offset
from recorder_runs as run
cross join tool_calls as call on call.session_id = run.session_id and call.timestamp between run.started_at and run.ended_at
left join tool_results as result on result.id = call.result_id
where not exists (select 1 from hook_events where tool_use_id = call.tool_use_id);

insert into compared_calls
select session_id, max(project),
       QUARTER as quarter, finding, coalesce(tool glob 'mcp__backtrail__*', 0) as own, count(*), max(timestamp)
from checked_calls group by session_id, quarter, finding, own;

insert into unmatched_calls
select finding, tool, summary, timestamp, session_id, agent_id, project, tool_use_id,
       coalesce(tool glob 'mcp__backtrail__*', 0), source_id, source_line, source_offset
from checked_calls where finding != 'in both';

drop table checked_calls;
drop table recorder_runs;
