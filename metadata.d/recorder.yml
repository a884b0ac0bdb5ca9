plugins:
  backtrail:
    gaps:
      telemetry_records_lost:
        about: &telemetry
          [hook_events, telemetry_records, skill_invocations, script_runs, script_and_tool_runs, subagent_runs,
           session_shapes, session_workflows, risk_events, skill_observations]
        sql: select count(*) as n from problems where kind in ('records_lost', 'generation_lost')
        text: Telemetry was rotated away or rewritten before an ingest saw it, in {n:,} places. Those records are not counted.
        one: Some telemetry was rotated away or rewritten before an ingest saw it. Those records are not counted.
        rows: /backtrail/problems?kind__in=records_lost,generation_lost
      telemetry_without_session:
        about: [skill_invocations, script_runs, script_and_tool_runs, subagent_runs, session_shapes, session_workflows]
        sql: >-
          select count(*) as n from telemetry_records
          where sink in ('invocations', 'sessions', 'hook-telemetry', 'subagent-outcomes') and session_id is null
        text: "{n:,} telemetry records name no session. They are in no session's chain or shape, and may repeat a transcript."
        one: One telemetry record names no session. It is in no session's chain or shape, and may repeat a transcript.
        rows: /backtrail/telemetry_records?session_id__isnull=1
      neo_local_times:
        about: [hook_events]
        sql: select count(*) as n from hook_events where origin = 'neo'
        text: "{n:,} hook events come from neo, which writes local time with no zone. They were read in this machine's zone."
        one: One hook event comes from neo, which writes local time with no zone. It was read in this machine's zone.
        rows: /backtrail/hook_events?origin=neo
      trace_not_intact:
        about: [gate_decisions, risk_events]
        sql: select count(*) as n from books where verdict = 'broken'
        text: "{n:,} trace books are broken. Their records count as first archived, which may have been after an edit."
        one: One trace book is broken. Its records count as first archived, which may have been after an edit.
        rows: /-/chain
      observations_under_reported:
        about: [skill_observations]
        sql: |-
          select count(*) as n from (
            select book from telemetry_records where sink in ('invocations', 'observations') and seq is null
            group by book having sum(sink = 'invocations') >= 5 and sum(sink = 'observations') = 0
          )
        text: "{n:,} harnesses ran five skills or more and noted no observation. They are probably under-reporting."
        one: One harness ran five skills or more and noted no observation. It is probably under-reporting.

databases:
  backtrail:
    tables:
      hook_events:
        description: Each hook event taken by Backtrail's recorder or by neo's.
        sort_desc: timestamp
        facets: [event, tool, origin]
        columns:
          event: Claude Code's name for it, or Unreadable.
          target: The path, skill, agent type or other name that it was about.
          detail: Its source, reason or trigger, such as startup or manual.
          origin: recorder or neo.
          repeated: 1 for an event of neo's that the recorder took as well. Leave these out when counting.
          payload_hash: The start of a SHA-256 over the tool's input, or over the payload if it has none.
          seq: The recorder's running number.
          payload: What Claude Code sent, as JSON. Only neo keeps it.
      telemetry_records:
        description: Each line of a telemetry sink, known or not. A column is filled for the sinks that have that field.
        sort_desc: timestamp
        facets: [sink, actor]
        columns:
          sink: The file's name, less .bak and any session tag.
          disabled: 1 for a request for a skill that was turned off.
          skills: The skills that the session listed as used so far, as JSON.
          tools: Calls to each tool so far, as JSON.
          book: The folder that holds `telemetry/`.
          seq: The running number that Backtrail's recorder gives.
          record: The whole line as JSON, unknown fields included.
      session_shapes:
        description: Length and size of each session, from its transcript or else from the `sessions` sink.
        sort_desc: ended_at
        facets: [origin, actor]
      session_tools:
        description: Calls to each tool in each session, from the same origin as its shape.
      skill_chains:
        description: Each hop of each chain in a skill-chains.yaml.
        columns:
          place: The project for which it holds. Blank for all projects.
      harness_skills:
        description: The skills in a harness's plugins folder.
      skill_names:
        description: Each spelling of a skill's name, and the name under which it is reported.
        hidden: true
      declared_hops:
        description: The hops that are declared now, under the names that reports use.
        hidden: true
      skill_invocations:
        description: Each use of a skill, once, from a transcript or a telemetry book.
        columns:
          state: ran, failed (refused or unknown), or disabled (asked for while a harness had it turned off).
          origin: transcript, or the folder of a book.
      session_workflows:
        description: The skills that each session ran, in order, set against the declared chains and its own list.
      script_runs:
        description: Each run of a script, once, from the telemetry books.
      script_and_tool_runs:
        description: Runs of scripts, and the other tool calls that the recorder saw finish.
      subagent_runs:
        description: Each subagent that was asked for, once, with how it ended.
      gate_decisions:
        description: Each decision of a gate in a trace book, and each other block by a hook in a transcript.
      skill_observations:
        description: The signals that a harness's skills noted.
      trace_once:
        description: Trace records as first archived, less later edits and copies.
        hidden: true
      telemetry_once:
        description: Telemetry records, less copies in another book.
        hidden: true
      risk_events:
        description: Writes around a guard, and overrides and downgrades of gates.

    queries:
      gates:
        title: What did my gates and hooks let through, and what did they stop?
        group: Harness
        description: Decisions by hook and actor, from the trace books and from blocks in transcripts.
        sql: |-
          with decided as (
            select *, count(*) over (partition by hook, actor, decision, reason) as with_reason
            from gate_decisions
            where (:project = '' or project = :project)
              and (:since = '' or date(timestamp, 'localtime') >= :since)
              and (:until = '' or date(timestamp, 'localtime') <= :until)
          ),
          explained as (
            select *, first_value(iif(decision = 'block', reason, null)) over (
              partition by hook, actor order by decision != 'block', reason is null, with_reason desc, timestamp
            ) as commonest
            from decided
          ),
          gate as (
            select hook, actor, count(*) as decisions, sum(decision = 'pass') as passed, sum(decision = 'block') as blocked,
                   sum(decision = 'advisory') as advisory, sum(decision = 'skip') as skipped,
                   min(origin = 'trace') as traced, substr(commonest, 1, 80) as top_block_reason
            from explained group by hook, actor
          )
          select hook, actor, decisions, iif(traced, passed, nullif(passed, 0)) as passed, blocked, advisory, skipped,
                 iif(blocked < decisions and decisions >= 5, round(100.0 * blocked / decisions, 1), null) as block_pct,
                 case
                   when decisions < 5 then 'too few to judge'
                   when blocked = decisions then 'only blocks are recorded'
                   when 2 * skipped > decisions then 'mostly skipped'
                   when 2 * blocked > decisions then 'mostly blocks'
                   when blocked then 'sometimes blocks'
                   else 'never blocks'
                 end as verdict,
                 top_block_reason
          from gate order by blocked desc, decisions desc, hook, actor
        totals: >-
          select sum(passed) as passed, sum(blocked) as blocked, sum(advisory) as advisory, sum(skipped) as skipped
          from lens
        grades:
          passed: measured
          advisory: measured
          skipped: measured
          decisions: &block_once "inferred: a block in a transcript is one in the trace, if that has one for the session within 10 seconds"
          blocked: *block_once
          block_pct: "measured: blocked ÷ decisions, from five decisions, unless only blocks are recorded"
          verdict: "inferred: mostly means more than half; withheld below five decisions"
        chart:
          transform:
            - fold: [passed, blocked, advisory, skipped]
              as: [decision, times]
          mark: bar
          encoding:
            y: {field: hook, type: nominal, sort: null}
            x: {field: times, type: quantitative, aggregate: sum, title: decisions}
            color: {field: decision, type: nominal, scale: {domain: [passed, advisory, skipped, blocked]}}
        links:
          decisions: /backtrail/gate_decisions?hook={hook}&actor={actor}
          blocked: /backtrail/gate_decisions?hook={hook}&actor={actor}&decision=block
        not_measured:
          - Passes of a hook that writes no trace. A transcript shows only its blocks, and no actor.
          - Whether a block was right, or a pass safe.
        empty: >-
          No gate has decided anything, and no hook has blocked. A gate script can report its decisions with
          `backtrail record`.

      workflow:
        title: Did skills run in the order that was declared?
        group: Harness
        description: >-
          The chains of skills that sessions ran, judged hop by hop against skill-chains.yaml, and each session's own list
          of skills against its invocations. A date filter picks sessions; each is then judged whole.
        sql: |-
          with session as materialized (
            select * from session_workflows
            where (:project = '' or project = :project)
              and (:since = '' or date(ended_at, 'localtime') >= :since)
              and (:until = '' or date(started_at, 'localtime') <= :until)
          ),
          ran as (
            select coalesce(chain, '(none)') as chain, count(*) as sessions,
                   case
                     when undeclared_hops is not null then 'deviates'
                     when coalesce(listed_not_invoked, invoked_not_listed) is not null then 'differs from its list'
                     when not has_declared_chains then 'nothing declared'
                     when hops = 0 then 'one skill'
                     else 'as declared'
                   end as verdict,
                   undeclared_hops, listed_not_invoked, invoked_not_listed, max(skills_offered) as skills_offered,
                   min(session_id) as session_id
            from session group by chain, verdict, undeclared_hops, listed_not_invoked, invoked_not_listed
            union all
            select distinct from_skill || ' → ' || to_skill, 0, 'declared, never ran', null, null, null, null, null
            from declared_hops
            where (:project = '' or place is null or instr(:project || '/', place || '/') = 1) and not exists (
              select 1 from session where instr(' → ' || chain || ' → ', ' → ' || from_skill || ' → ' || to_skill || ' → ')
            )
          )
          select chain, sessions, iif(sum(sessions) over () < 5, 'too few to judge', verdict) as verdict,
                 undeclared_hops, listed_not_invoked, invoked_not_listed, skills_offered, session_id
          from ran order by sessions desc, chain, session_id
        totals: >-
          select sum(sessions) as sessions, sum(iif(undeclared_hops is null, 0, sessions)) as with_undeclared_hops,
                 sum(sessions = 0) as declared_never_ran
          from lens
        grades:
          sessions: &fullest "inferred: where a transcript and books saw the same session, the one that saw most counts"
          with_undeclared_hops: *fullest
          declared_never_ran: measured
          skills_offered: "measured: the most that such a session's transcript listed for the model"
          undeclared_hops: "measured: two skills in a row that no declared chain has in a row"
          listed_not_invoked: "measured: against the list in the session's telemetry"
          invoked_not_listed: "measured: against that list, or else the skills that its transcript offered the model"
          verdict: "inferred: a chain deviates if any hop is undeclared; withheld below five sessions"
        chart:
          transform:
            - window: [{op: row_number, as: place}]
            - filter: datum.place <= 15 && datum.sessions > 0
          mark: bar
          encoding:
            y: {field: chain, type: nominal, sort: null}
            x: {field: sessions, type: quantitative}
            color: {field: verdict, type: nominal}
        links:
          chain: /backtrail/session_workflows?chain={chain}
        not_measured:
          - Whether a deviation was a mistake. Every session is judged against the chains as they are declared now.
          - Steps taken without a skill, and work that one session hands to the next.
          - A skill that only a person may type is never offered to the model, so it can show as not listed.
        empty: No skill has been used. Declare the order that you expect in `.claude/skill-chains.yaml` in a project.

      skill-usage:
        title: Which skills get used?
        group: Harness
        description: Uses of each skill, typed or called by the model, and the skills of a harness that nobody uses.
        sql: |-
          with used as (
            select skill, sum(state = 'ran') as invocations, count(distinct iif(state = 'ran', session_id, null)) as sessions,
                   sum(state = 'ran' and via = 'typed') as typed, sum(state = 'failed') as failed,
                   sum(state = 'disabled') as asked_while_off,
                   count(distinct iif(state = 'disabled', session_id, null)) as sessions_asking,
                   max(iif(state = 'ran', timestamp, null)) as last_used_at
            from skill_invocations
            where (:project = '' or project = :project)
              and (:since = '' or date(timestamp, 'localtime') >= :since)
              and (:until = '' or date(timestamp, 'localtime') <= :until)
            group by skill
          ),
          catalogue as (
            select distinct skill from harness_skills
            where not superseded and (:project = '' or instr(:project || '/', place || '/') = 1)
          ),
          every as (
            select * from used
            union all
            select skill, 0, 0, 0, 0, 0, 0, null from catalogue where skill not in (select skill from used)
          )
          select skill, invocations, sessions, typed, invocations - typed as called, failed, asked_while_off, last_used_at,
                 case
                   when sum(invocations) over () < 5 then 'too few to judge'
                   when invocations then 'in use'
                   when sessions_asking >= 3 then 'off, but wanted'
                   when asked_while_off then 'off'
                   when failed then 'never ran'
                   when sum(invocations * (skill in catalogue)) over () < (select count(*) from catalogue)
                     then 'too few to judge'
                   else 'never used'
                 end as verdict
          from every order by invocations desc, skill
        totals: select sum(invocations) as invocations, sum(invocations > 0) as skills_used from lens
        grades:
          invocations: *fullest
          skills_used: measured
          sessions: *fullest
          typed: *fullest
          called: *fullest
          failed: measured
          asked_while_off: measured
          verdict: >-
            inferred: withheld below five invocations. "Never used" needs as many uses of the harness's skills as it has
            skills, and "wanted" needs requests in three sessions
        chart:
          transform:
            - window: [{op: row_number, as: place}]
            - filter: datum.place <= 15 && datum.invocations > 0
            - fold: [typed, called]
              as: [via, times]
          mark: bar
          encoding:
            y: {field: skill, type: nominal, sort: null}
            x: {field: times, type: quantitative, title: invocations}
            color: {field: via, type: nominal}
        links:
          invocations: /backtrail/skill_invocations?skill={skill}&state=ran
        not_measured:
          - Whether a skill helped, and skills whose file the model read without invoking them.
          - A harness writes one invocation for a skill in any one minute, so quick repeats count once unless a transcript shows them.
        empty: No skill has been used, by a slash command or by the model.

      reliability:
        title: Which scripts fail?
        group: Harness
        description: Runs, failures and times of each script in the telemetry, then of the other tool calls that the recorder saw.
        sql: |-
          with ranked as (
            select *, row_number() over (partition by kind, script, project order by duration_ms nulls last) - 1 as place,
                   count(duration_ms) over (partition by kind, script, project) - 1 as last
            from script_and_tool_runs
            where (:project = '' or project = :project)
              and (:since = '' or date(timestamp, 'localtime') >= :since)
              and (:until = '' or date(timestamp, 'localtime') <= :until)
          )
          select script, kind, count(*) as runs, count(nullif(exit, 0)) as failures,
                 round(100.0 * count(nullif(exit, 0)) / count(exit), 1) as failure_pct,
                 max(iif(place = (50 * last + 49 + 50 * last / 100 % 2) / 100, duration_ms, null)) as p50_ms,
                 max(iif(place = (95 * last + 49 + 95 * last / 100 % 2) / 100, duration_ms, null)) as p95_ms,
                 case
                   when count(exit) < 5 then 'too few to judge'
                   when count(nullif(exit, 0)) = 0 then 'never failed'
                   when 5 * count(nullif(exit, 0)) > count(exit) then 'fails often'
                   else 'fails at times'
                 end as verdict,
                 project
          from ranked group by kind, script, project order by kind, failure_pct desc, runs desc, script, project
        totals: >-
          select sum(runs * (kind = 'script')) as script_runs, sum(failures * (kind = 'script')) as script_failures
          from lens
        grades:
          runs: &fuller_book "inferred: where two books saw a script in the same session, the one that saw more runs counts"
          script_runs: *fuller_book
          failures: &failure "inferred: a run fails if its tool call did, as hooks are not told the exit code"
          failure_pct: *failure
          script_failures: *failure
          p50_ms: &percentile "measured: the timed run at place q × (n − 1), a half rounding to even"
          p95_ms: *percentile
          verdict: "inferred: often means more than one run in five; withheld below five runs"
        chart:
          transform:
            - aggregate: [{op: sum, field: runs, as: runs}, {op: sum, field: failures, as: failures}]
              groupby: [script]
            - window: [{op: row_number, as: place}]
            - filter: datum.place <= 15
            - {calculate: datum.runs - datum.failures, as: other runs}
            - fold: [failures, other runs]
              as: [result, times]
          mark: bar
          encoding:
            y: {field: script, type: nominal, sort: null}
            x: {field: times, type: quantitative, title: runs}
            color: {field: result, type: nominal, scale: {domain: [other runs, failures]}}
        links:
          runs: /backtrail/script_and_tool_runs?kind={kind}&script={script}&project={project}
        not_measured:
          - Why a run failed. A test script that finds a fault counts as a failure.
          - Scripts run outside Claude Code, in the background, or as one part of a longer command.
        empty: >-
          No run is recorded. They come from a harness's telemetry, or after `backtrail hooks install`. For failures in
          transcripts, see the tools lens.

      perf-trend:
        title: Is any script getting slower?
        group: Harness
        description: The 95th percentile of each script's later runs against that of its earlier ones. Advice only.
        sql: |-
          with timed as (
            select script, project, duration_ms, count(*) over of_script as samples,
                   row_number() over (of_script order by timestamp, source_line) > count(*) over of_script / 2 as later
            from script_runs
            where duration_ms is not null and timestamp is not null
              and (:project = '' or project = :project)
              and (:since = '' or date(timestamp, 'localtime') >= :since)
              and (:until = '' or date(timestamp, 'localtime') <= :until)
            window of_script as (partition by script, project)
          ),
          ranked as (
            select *, row_number() over (half order by duration_ms) - 1 as place, count(*) over half - 1 as last
            from timed window half as (partition by script, project, later)
          ),
          trend as (
            select script, project, samples,
                   max(iif(later, null, duration_ms)) as earlier_p95_ms, max(iif(later, duration_ms, null)) as later_p95_ms
            from ranked where place = (95 * last + 49 + 95 * last / 100 % 2) / 100 group by script, project
          ),
          judged as (
            select *, iif(samples >= 5, round(100 * (later_p95_ms - earlier_p95_ms) / earlier_p95_ms, 1), null) as change_pct,
                   iif(samples >= 5, earlier_p95_ms > 0 and 5 * later_p95_ms > 6 * earlier_p95_ms, null) as regressed
            from trend
          )
          select script, samples, earlier_p95_ms, later_p95_ms, change_pct, regressed,
                 case regressed when 1 then 'slower' when 0 then 'no regression' else 'too few to judge' end as verdict,
                 project
          from judged order by regressed desc, change_pct desc, later_p95_ms desc, script, project
        totals: select count(*) as scripts, count(regressed) as judged, count(nullif(regressed, 0)) as regressed from lens
        grades:
          scripts: measured
          judged: measured
          samples: *fuller_book
          earlier_p95_ms: *percentile
          later_p95_ms: *percentile
          change_pct: "measured: the later half of the runs against the earlier half"
          regressed: &regression "inferred: a rise of more than 20%; withheld below five runs"
          verdict: *regression
        chart:
          transform:
            - window: [{op: row_number, as: place}]
            - filter: datum.place <= 15 && isValid(datum.change_pct)
          mark: bar
          encoding:
            y: {field: script, type: nominal, sort: null}
            x: {field: change_pct, type: quantitative, stack: null, title: change in p95 (%)}
            color: {field: verdict, type: nominal, scale: {domain: [no regression, slower]}}
        links:
          samples: /backtrail/script_runs?script={script}&project={project}&duration_ms__notnull=1
        not_measured:
          - The cause. Other arguments, more data or a busy machine look the same as slower code.
          - Significance. With few runs the 95th percentile is the slowest one, so a single slow run can raise the flag.
        empty: No timed run of a script is recorded. They come from a harness's telemetry, or after `backtrail hooks install`.

      subagent-outcomes:
        title: How did subagents end?
        group: Harness
        description: Outcomes for each type of subagent, from transcripts and telemetry.
        sql: |-
          with agent as (
            select agent_type, count(*) as runs, sum(outcome = 'success') as success, sum(outcome = 'api_error') as api_error,
                   sum(outcome = 'timeout') as timeout, sum(outcome = 'blocked') as blocked,
                   sum(outcome not in ('success', 'api_error', 'timeout', 'blocked', 'unknown')) as failed,
                   sum(outcome = 'unknown') as unknown
            from subagent_runs
            where (:project = '' or project = :project)
              and (:since = '' or date(timestamp, 'localtime') >= :since)
              and (:until = '' or date(timestamp, 'localtime') <= :until)
            group by agent_type
          )
          select *, round(100.0 * (runs - unknown) / runs, 1) as known_pct,
                 case
                   when runs - unknown < 5 then 'too few to judge'
                   when 5 * success >= 4 * (runs - unknown) then 'usually finishes'
                   else 'often stops short'
                 end as verdict
          from agent order by runs desc, agent_type
        totals: >-
          select sum(runs) as runs, sum(success) as success,
                 round(100.0 * sum(runs - unknown) / sum(runs), 1) as known_pct
          from lens
        grades:
          runs: *fullest
          success: &outcome >-
            inferred: as the telemetry says or, in a transcript, api error if it ends in one, blocked if its call was
            refused or stopped, failed if that gave another error, and success if it handed back a report
          api_error: *outcome
          timeout: *outcome
          blocked: *outcome
          failed: *outcome
          unknown: *outcome
          known_pct: *outcome
          verdict: "inferred: usually means four in five of the known outcomes; withheld below five of them"
        chart:
          transform:
            - window: [{op: row_number, as: place}]
            - filter: datum.place <= 15
            - fold: [success, api_error, timeout, blocked, failed, unknown]
              as: [outcome, times]
          mark: bar
          encoding:
            y: {field: agent_type, type: nominal, sort: null}
            x: {field: times, type: quantitative, title: runs}
            color: {field: outcome, type: nominal, scale: {domain: [success, blocked, unknown, failed, api_error, timeout]}}
        links:
          runs: /backtrail/subagent_runs?agent_type={agent_type}
        not_measured:
          - Whether a report was right. Success means only that the subagent finished.
          - The helpers that Claude Code starts for itself, for warm-up, compaction and prompt suggestions.
          - An unknown outcome stays unknown. The file that a telemetry record names is never opened.
        empty: No subagent has run.

      session-shape:
        title: What does a typical session look like?
        group: Harness
        description: Length, tools, edits and subagents of the sessions in each project. Dates go by a session's end.
        sql: |-
          with session as materialized (
            select *, row_number() over (partition by project order by duration_ms nulls last) - 1 as place,
                   count(duration_ms) over (partition by project) - 1 as last
            from session_shapes
            where (:project = '' or project = :project)
              and (:since = '' or date(ended_at, 'localtime') >= :since)
              and (:until = '' or date(ended_at, 'localtime') <= :until)
          ),
          used as materialized (
            select project, tool, sum(calls) as calls
            from session cross join session_tools using (session_id)
            where :include_self != '' or tool not glob 'mcp__backtrail__*' group by project, tool
          )
          select project, count(*) as sessions, count(distinct date(ended_at, 'localtime')) as active_days,
                 max(iif(last >= 4 and place = (50 * last + 49 + 50 * last / 100 % 2) / 100, duration_ms, null)) as p50_length_ms,
                 max(iif(last >= 4 and place = (90 * last + 49 + 90 * last / 100 % 2) / 100, duration_ms, null)) as p90_length_ms,
                 (select coalesce(sum(calls), 0) from used where project is session.project) as tool_calls,
                 sum(files_modified) as files_modified, sum(subagents) as subagents,
                 (
                   select group_concat(tool || ' ' || calls, ', ')
                   from (select * from used where project is session.project order by calls desc, tool limit 6)
                 ) as top_tools,
                 (
                   select actor from session as own where own.project is session.project and actor is not null
                   group by actor order by count(*) desc, actor
                 ) as top_actor,
                 case
                   when last < 4 then 'too few to judge'
                   when 2 * sum(files_modified > 0) > count(*) then 'mostly edits'
                   else 'often no edits'
                 end as verdict
          from session group by project order by sessions desc, project
        totals: >-
          select sum(sessions) as sessions, sum(tool_calls) as tool_calls, sum(files_modified) as files_modified,
                 sum(subagents) as subagents
          from lens
        grades:
          sessions: measured
          active_days: measured
          p50_length_ms: &length "measured: first record to last, of the session at place q × (n − 1), from five sessions"
          p90_length_ms: *length
          tool_calls: &shape "measured: from the transcript, or else a lower bound from the session's highest running total"
          files_modified: *shape
          subagents: *shape
          verdict: "inferred: mostly means that over half of the sessions edited a file; withheld below five sessions"
        chart:
          transform:
            - window: [{op: row_number, as: place}]
            - filter: datum.place <= 15
            - {calculate: "datum.project || '(not recorded)'", as: project}
          mark: bar
          encoding:
            y: {field: project, type: nominal, sort: null}
            x: {field: sessions, type: quantitative}
        links:
          sessions: /backtrail/session_shapes?project={project}
        not_measured:
          - Time at work. A session's length includes every pause, and the days before it was resumed.
          - Files changed by shell commands. A file counts once for each session that edited it.
          - Which subagents were asked for. The count includes the helpers that Claude Code starts for itself.
        empty: There is no session yet. Run Claude Code, then `backtrail ingest`.

      risk-flags:
        title: Did anything get around a guard?
        group: Harness
        description: Shell writes to guarded files, and overrides and downgrades of gates, by what they touched.
        sql: |-
          select flag, target, count(*) as times, count(distinct session_id) as sessions, max(timestamp) as last_seen,
                 case
                   when sum(count(*)) over () < 5 then 'too few to judge'
                   when count(distinct session_id) > 1 then 'recurs'
                   else 'one session'
                 end as verdict
          from risk_events
          where (:project = '' or project = :project)
            and (:since = '' or date(timestamp, 'localtime') >= :since)
            and (:until = '' or date(timestamp, 'localtime') <= :until)
          group by flag, target order by times desc, target, flag
        totals: select sum(times) as flags, count(distinct target) as targets from lens
        grades:
          times: &as_reported "measured: as the harness reported it"
          flags: *as_reported
          targets: *as_reported
          sessions: *as_reported
          verdict: "inferred: recurs means in two sessions or more; withheld below five flags in all"
        chart:
          transform:
            - window: [{op: row_number, as: place}]
            - filter: datum.place <= 15
          mark: bar
          encoding:
            y: {field: target, type: nominal, sort: null}
            x: {field: times, type: quantitative}
            color: {field: flag, type: nominal}
        links:
          times: /backtrail/risk_events?flag={flag}&target={target}
        not_measured:
          - A way around a guard that the guard did not notice. No flag is no proof of safety.
          - Whether a write did harm, or was asked for.
        empty: >-
          Nothing is flagged. Flags come from a harness's guards, or from your own gate through
          `backtrail record gate_override`.

      observations:
        title: What trouble did skills report themselves?
        group: Harness
        description: The signals that a harness's skills noted while they ran, such as thin evidence or a repeated block.
        sql: |-
          with noted as materialized (
            select coalesce(signal, '(none)') as signal, coalesce(skill, '(none)') as skill, session_id, timestamp, note
            from skill_observations
            where (:project = '' or project = :project)
              and (:since = '' or date(timestamp, 'localtime') >= :since)
              and (:until = '' or date(timestamp, 'localtime') <= :until)
          )
          select signal, count(*) as observations, count(distinct session_id) as sessions,
                 (
                   select group_concat(skill || ' ' || times, ', ') from (
                     select skill, count(*) as times from noted as own where own.signal = noted.signal
                     group by skill order by times desc, skill
                   )
                 ) as skills,
                 max(timestamp) as last_seen,
                 (select substr(note, 1, 120) from noted as own where own.signal = noted.signal order by timestamp desc)
                   as last_note,
                 case
                   when (select count(*) from noted) < 5 then 'too few to judge'
                   when count(distinct session_id) > 1 then 'recurs'
                   else 'one session'
                 end as verdict
          from noted group by signal order by observations desc, signal
        totals: select sum(observations) as observations, count(*) as signals from lens
        grades:
          observations: *as_reported
          signals: *as_reported
          sessions: *as_reported
          verdict: "inferred: recurs means in two sessions or more; withheld below five observations in all"
        chart:
          mark: bar
          encoding:
            y: {field: signal, type: nominal, sort: null}
            x: {field: observations, type: quantitative}
        links:
          observations: /backtrail/skill_observations?signal={signal}
        not_measured:
          - Trouble that a skill did not notice or did not note. These are the model's own reports.
        empty: No observation is recorded. Only a harness writes them, to `telemetry/observations.jsonl`.
