-- How often each hook ran, how long it took and what it injected, by the quarter of an hour.

create table hook_rollup (
    timestamp text,
    event text not null,
    command text,
    session_id text references sessions (id),
    project text,
    runs integer not null,
    failed integer not null,
    blocked integer not null,
    timed_runs integer not null,
    total_time_ms integer,
    slowest_ms integer,
    injected_chars integer not null,
    PROVENANCE
) strict;
create index hook_rollup_by_session on hook_rollup (session_id);

-- fill:
insert into hook_rollup
with injected as (
    select injection.*, (
        -- Added context and feedback are records of their own. They go to a nearby run whose output they repeat.
        select iif(count(distinct coalesce(run.command, '')) = 1, run.id, null) from hook_runs as run
        where run.source_id = injection.source_id
          and run.source_line between injection.source_line - 20 and injection.source_line + 20
          and case injection.kind
              when 'hook_additional_context' then instr(injection.name, run.event) = 1 and iif(
                  json_valid(run.output),
                  instr(text, nullif(json_extract(run.output, '$.hookSpecificOutput.additionalContext'), '')), 0
              )
              when 'hook_feedback' then run.source_line = injection.source_line
                  or run.event = 'Stop' and instr(text, '[' || run.command || ']')
              else run.source_line = injection.source_line
          end
    ) as run_id
    from injections as injection left join injected_texts on injected_texts.id = text_id
    where session_id in touched_sessions and +kind glob '*hook*'
),
trace as (
    select timestamp, event, command, session_id, project, detail >= 0 as is_run, outcome, duration_ms, 0 as chars,
           source_id, source_line, source_offset
    from hook_runs indexed by hook_runs_by_session_id where session_id in touched_sessions
    union all
    select injected.timestamp,
           coalesce(
               run.event, substr(injected.name, 1, instr(injected.name || ':', ':') - 1),
               iif(kind = 'hook_feedback', 'Stop', 'unnamed')
           ),
           run.command, injected.session_id, injected.project, 0, null, null, coalesce(chars, 0),
           injected.source_id, injected.source_line, injected.source_offset
    from injected left join hook_runs as run on run.id = run_id
)
select quarter, event, command, session_id, project, runs, failed, blocked, timed_runs, total_time_ms,
       nullif(standing / 1000000000, -1), chars, source_id, source_line, source_offset
from (
    select QUARTER as quarter, event, command, session_id, project, sum(is_run) as runs, sum(outcome is 'failed') as failed,
           sum(outcome is 'blocked') as blocked, count(duration_ms) as timed_runs, sum(duration_ms) as total_time_ms,
           sum(chars) as chars, source_id, source_line, source_offset,
           -- Picks the line: the slowest run, and of equals the last.
           max(iif(duration_ms between 0 and 1e9, duration_ms * 1000000000, -2000000000) + source_line) as standing
    from trace group by session_id, quarter, event, command, project
);
