-- What the lenses over the books read. A transcript, our recorder and a harness may each have seen the same thing.
-- For each session, the origin that saw most stands for all, and the transcript wins a tie.

create view skill_invocations as
with seen as (
    select skill, via, iif(status in ('error', 'refused'), 'failed', 'ran') as state, timestamp, session_id, project,
           'transcript' as origin, source_id, source_line
    from skill_uses
    union all
    select skill, iif(via = 'UserPromptExpansion', 'typed', 'called'), iif(disabled, 'disabled', 'ran'),
           timestamp, session_id, project, book, source_id, source_line
    from telemetry_records where sink = 'invocations' and skill is not null
),
counted as (select *, count(*) over (partition by session_id, state = 'disabled', origin) as sightings from seen),
chosen as (
    select *, first_value(origin) over (
        partition by session_id, state = 'disabled' order by sightings desc, origin != 'transcript', origin
    ) as fullest
    from counted
),
named as materialized (select * from skill_names)
select named.skill, named.name as recorded_as, via, state, timestamp, session_id, project, origin, source_id, source_line
from chosen join named on named.name = chosen.skill where origin = fullest or session_id is null;

create view script_runs as
with counted as (
    select script, exit, duration_ms, timestamp, session_id, actor, project, book, source_id, source_line,
           count(*) over (partition by session_id, script, book) as sightings
    from telemetry_records where script is not null
),
chosen as (
    select *, first_value(book) over (partition by session_id, script order by sightings desc, book) as fullest
    from counted
)
select script, exit, duration_ms, timestamp, session_id, actor, project, book, source_id, source_line
from chosen where book = fullest or session_id is null;

create view script_and_tool_runs as
select script, 'script' as kind, exit, duration_ms, timestamp, session_id, project, source_id, source_line
from script_runs
union all
select tool, 'tool', exit, duration_ms, timestamp, session_id, project, source_id, source_line from telemetry_records
where sink = 'hook-telemetry' and script is null and tool is not null and exit is not null;

create view subagent_runs as
with agent as (
    select *, (
        select iif(stop_reason = 'end_turn', 'success', null) from api_calls
        where source_id = agents.source_id and +agent_id = agents.agent_id order by source_line desc
    ) as finished,
    (
        select 'api_error' from api_errors as error
        where source_id = agents.source_id and +agent_id = agents.agent_id and +kind in ('failed', 'limit')
          and not exists (
              select 1 from api_calls
              where source_id = error.source_id and source_line > error.source_line and +agent_id = error.agent_id
          )
    ) as failure
    from agents
    -- Not the helpers that Claude Code starts for itself.
    where coalesce(agent_type, tool_use_id) not in ('warm-up', 'compaction', 'prompt suggestion')
),
call as (
    select call.id, call.input, call.timestamp, call.session_id, call.project, call.source_id, call.source_line,
           case
               when call.status = 'refused' then 'blocked'
               when call.status = 'error' then 'failed'
               when call.status = 'ok' and result.text not like 'Async agent launched%' then 'success'
               else (
                   select case status when 'completed' then 'success' when 'failed' then 'failed' else 'blocked' end
                   from background_tasks where session_id = call.session_id and task_id = result.spawned
               )
           end as outcome
    from tool_calls as call left join tool_results as result on result.id = call.result_id
    where call.tool in ('Agent', 'Task')
),
seen as (
    select agent_type, coalesce(failure, call.outcome, finished) as outcome, started_at as timestamp,
           agent.session_id, agent.project, 'transcript' as origin, agent.source_id, agent.source_line
    from agent left join call on call.id = agent.parent_call_id
    union all
    select cast(json_extract(input, '$.subagent_type') as text), outcome, timestamp,
           session_id, project, 'transcript', source_id, source_line
    from call where not exists (select 1 from agents where parent_call_id = call.id)
    union all
    select agent_type, outcome, timestamp, session_id, project, book, source_id, source_line
    from (
        -- An agent that is sent back to work stops more than once.
        select *, row_number() over (partition by book, session_id, coalesce(agent_id, id) order by timestamp desc) as age
        from telemetry_records where sink = 'subagent-outcomes'
    )
    where age = 1
),
counted as (select *, count(*) over (partition by session_id, origin) as sightings from seen),
chosen as (
    select *, first_value(origin) over (
        partition by session_id order by sightings desc, origin != 'transcript', origin
    ) as fullest
    from counted
)
select coalesce(agent_type, '(not recorded)') as agent_type, coalesce(outcome, 'unknown') as outcome,
       timestamp, session_id, project, origin, source_id, source_line
from chosen where origin = fullest or session_id is null;

-- A record counts as it was first archived, however it was edited, hashed anew or copied since.
create view trace_once as
select * from (
    select *, row_number() over (partition by coalesce(chain_hash, id) order by source_id) as copy
    from trace_events as trace
    where not exists (
        select 1 from trace_events as was
        where was.timestamp = trace.timestamp and was.superseded and was.source_id < trace.source_id
          and +was.book = trace.book and was.hook is trace.hook and +was.session_id is trace.session_id
    )
)
where copy = 1;

-- Less the records that another book holds too, as in a second checkout of a project.
create view telemetry_once as
select * from telemetry_records as own
where not exists (
    select 1 from telemetry_records where timestamp = own.timestamp and +book < own.book and record = own.record
);

create view gate_decisions as
with kind (event, decision) as (
    values ('gate_pass', 'pass'), ('gate_block', 'block'), ('gate_advisory', 'advisory'), ('gate_skip', 'skip'),
           ('guard_block', 'block'), ('guard_warn', 'advisory'), ('guard_skip', 'skip'),
           ('agent_rbac_block', 'block'), ('deny_hard_block', 'block')
),
blocked as (
    select *, iif(instr(output, ']: '), substr(output, instr(output, ']: ') + 3), output) || char(10) as said
    from hook_runs where outcome = 'blocked'
),
-- A gate that writes to the trace also leaves its block in the transcript, within moments.
moment as (
    select id, strftime('%Y-%m-%dT%H:%M:%fZ', timestamp, '-10 seconds') as first,
           strftime('%Y-%m-%dT%H:%M:%fZ', timestamp, '+10 seconds') as last
    from blocked
)
select coalesce(hook, '(not recorded)') as hook, actor, decision, target, note as reason,
       timestamp, session_id, project, 'trace' as origin, source_id, source_line
from trace_once join kind using (event)
union all
select coalesce(command, name, event), null, 'block', name, substr(said, 1, instr(said, char(10)) - 1),
       timestamp, session_id, project, 'transcript', source_id, source_line
from blocked join moment using (id)
where (
    select count(*) from trace_events join kind using (event)
    where session_id = blocked.session_id and timestamp between first and last and decision = 'block'
) < (
    select 1 + count(*) from hook_runs as earlier
    where earlier.session_id = blocked.session_id and earlier.timestamp between first and blocked.timestamp
      and +earlier.outcome = 'blocked' and (earlier.timestamp, earlier.identity) < (blocked.timestamp, blocked.identity)
);

create view risk_events as
select event as flag, target, actor, timestamp, session_id, project, source_id, source_line
from telemetry_once where event = 'write_guard_bypass'
union all
select event, target, actor, timestamp, session_id, project, source_id, source_line
from trace_once
where event in (
    'gate_override', 'gate_env_override', 'env_override_seen', 'guard_downgraded', 'guard_floor_breach',
    'guard_config_changed', 'privacy_override_approved', 'mutation_detected'
);

create view skill_observations as
select signal, skill, cast(json_extract(record, '$.payload') as text) as note,
       actor, timestamp, session_id, project, source_id, source_line
from telemetry_once where sink = 'observations';
