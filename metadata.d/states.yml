plugins:
  backtrail:
    gaps:
      permission_not_recorded:
        about: &states [state_times, state_spans, state_changes]
        sql: >-
          select sum(permission_basis != 'recorded') as n, count(*) as sessions from state_times
        text: >-
          Waits for permission are unknown, or known in part, in {n:,} of {sessions:,} sessions in the index. They count as
          time in tools or subagents. `backtrail hooks install` records them from now on.
        one: >-
          Waits for permission are unknown, or known in part, in one session. They count as time in tools or subagents.
          `backtrail hooks install` records them from now on.
        rows: /backtrail/state_times?permission_basis__not=recorded
      untimed_compactions:
        about: *states
        sql: select sum(untimed_compactions) as n from state_times
        text: Nothing says how long {n:,} compactions took. That time counts as idle.
        one: Nothing says how long one compaction took. That time counts as idle.
        rows: /backtrail/state_times?untimed_compactions__gt=0
      calls_not_compared:
        about: [compared_calls, unmatched_calls]
        sql: |-
          select (select count(*) from tool_calls) - coalesce(sum(calls), 0) as n from compared_calls
          where finding not in ('missing from the transcript', 'session has no transcript')
        text: "{n:,} tool calls in the index were made while no recorder is known to have run, and are not compared."
        one: One tool call in the index was made while no recorder is known to have run, and is not compared.
      hook_events_without_session:
        about: [hook_event_counts]
        sql: select count(*) as n from hook_events where session_id is null
        text: "{n:,} hook events name no session, and are not counted."
        one: One hook event names no session, and is not counted.
        rows: /backtrail/hook_events?session_id__isnull=1

databases:
  backtrail:
    tables:
      state_spans:
        description: Each stretch that a session spent in one state, by the rule of the `states` lens.
        columns:
          state: "`own calls` is time in Backtrail's own MCP tools."
          source_line: The response, call, permission request or compaction behind it. For idle time, the one before it.
      state_times:
        description: Each session's time in each state, by the rule of the `states` lens. The times add up to its span.
        sort_desc: ended_at
        columns:
          own_calls_ms: Time in Backtrail's own MCP tools.
          permission_ms: Blank where nothing records it.
          permission_basis: Whether hook events show all of the session's tool calls, some or none.
      state_changes:
        description: How often each session went from one state to another.
      anomaly_findings:
        description: Each time that a rule of the `anomalies` lens was met.
        sort_desc: started_at
        facets: [anomaly]
        columns: &own
          own: 1 if it concerns Backtrail's own MCP tools.
      hook_event_counts:
        description: Hook events by session, event and quarter of an hour. One that two recorders took counts once.
        columns: *own
      compared_calls:
        description: Tool calls set against hook events, by session, finding and quarter of an hour.
        facets: [finding]
        columns: *own
      unmatched_calls:
        description: Each tool call that only the transcript or only the recorder has, while the recorder was running.
        sort_desc: timestamp
        facets: [finding]
        columns: *own

    queries:
      states:
        title: Where did each session's time go?
        group: Behaviour
        description: >-
          Each session's span, from its first record to its last, cut into six states that add up to it. Where things
          overlap, the moment counts once, for the first of: compacting, generating, permission, tools, subagents. A fork
          starts at its first own input. A date filter picks sessions; each is then counted whole.
        sql: |-
          with session as (
            select *, tools_ms + iif(:include_self = '', 0, own_calls_ms) as in_tools
            from state_times
            where (:project = '' or project = :project)
              and (:since = '' or date(ended_at, 'localtime') >= :since)
              and (:until = '' or date(started_at, 'localtime') <= :until)
              and (:session = '' or instr(session_id, :session) = 1)
          ),
          summed as (
            select *, generating_ms + in_tools + subagents_ms + coalesce(compacting_ms, 0) as working from session
          )
          select session_id, project, started_at, working + idle_ms + coalesce(permission_ms, 0) as span_ms,
                 idle_ms, generating_ms, in_tools as tools_ms, permission_ms, compacting_ms, subagents_ms, permission_basis
          from summed order by working desc, session_id
        totals: |-
          select sum(idle_ms) as idle_ms, sum(generating_ms) as generating_ms, sum(tools_ms) as tools_ms,
                 sum(permission_ms) as permission_ms, sum(compacting_ms) as compacting_ms,
                 sum(subagents_ms) as subagents_ms,
                 round(100.0 * avg(permission_basis = 'recorded'), 1) as permission_known_pct
          from lens
        grades:
          span_ms: "inferred: first record to last, less a fork's copied history and, without `include_self`, time in Backtrail's own MCP tools"
          idle_ms: "inferred: all other time, such as waiting for your prompt or your answer to a question or plan, or closed until resumed"
          generating_ms: "inferred: from the latest prompt, tool result or notification to the response's last line, an interruption or an API error, retries included; a silence of over an hour is idle"
          tools_ms: "inferred: from a call to its result, which includes hooks and any wait for permission that was not recorded"
          permission_ms: "inferred: from a PermissionRequest hook event until the tool began to run or was refused; blank is unknown, and a lower bound where the basis is `in part`"
          permission_known_pct: "inferred: sessions in which hook events show every tool call; below 100%, the total for permission is a lower bound"
          compacting_ms: "inferred: the recorded duration, else from the PreCompact hook event or the input before it; blank is unknown"
          subagents_ms: "inferred: waiting for a subagent's result, or otherwise idle while a background agent works"
        chart:
          transform:
            - window: [{op: row_number, as: place}]
            - filter: datum.place <= 15
            - fold: [generating_ms, tools_ms, permission_ms, compacting_ms, subagents_ms]
              as: [state, spent]
            - {calculate: datum.spent / 60000, as: minutes}
            - {calculate: "replace(datum.state, '_ms', '')", as: state}
          mark: bar
          encoding:
            y: {field: session_id, type: nominal, sort: null}
            x: {field: minutes, type: quantitative, title: "minutes, without idle time"}
            color: {field: state, type: nominal, scale: {domain: [generating, tools, permission, compacting, subagents]}}
        links:
          span_ms: /backtrail/state_spans?session_id={session_id}&project=&since=&until=
          idle_ms: /backtrail/state_spans?session_id={session_id}&project=&since=&until=&state=idle&_sort_desc=duration_ms
          generating_ms: /backtrail/state_spans?session_id={session_id}&project=&since=&until=&state=generating&_sort_desc=duration_ms
          tools_ms: /backtrail/state_spans?session_id={session_id}&project=&since=&until=&state=tools&_sort_desc=duration_ms
          permission_ms: /backtrail/state_spans?session_id={session_id}&project=&since=&until=&state=permission&_sort_desc=duration_ms
          compacting_ms: /backtrail/state_spans?session_id={session_id}&project=&since=&until=&state=compacting&_sort_desc=duration_ms
          subagents_ms: /backtrail/state_spans?session_id={session_id}&project=&since=&until=&state=subagents&_sort_desc=duration_ms
        essential: [session_id, idle_ms, generating_ms, tools_ms, permission_ms, compacting_ms, subagents_ms]
        related: [transitions, state-timeline, anomalies]
        state_diagram: true
        not_measured: &state_limits
          - Thinking apart from writing, and the network apart from the model. All are generating.
          - A machine that slept during a tool call or a response. That time counts for the call or the response.
          - Commands left running in the background, and calls that have no result.
          - Hooks that run after a response, such as Stop hooks. That time counts as idle, and `hook-cost` has it.
          - Sessions that ran side by side each count their own time, so a sum can exceed the clock's.
        empty: There is no session with timestamps yet. Run Claude Code, then `backtrail ingest`.

      transitions:
        title: Which state followed which?
        group: Behaviour
        description: >-
          The changes of state that were observed, by the rule of the `states` lens. A date filter picks sessions; each
          is then counted whole.
        sql: |-
          with change as (
            select session_id, times, replace(from_state, 'own calls', 'tools') as from_state,
                   replace(to_state, 'own calls', 'tools') as to_state
            from state_times join state_changes using (session_id)
            where (:project = '' or project = :project)
              and (:since = '' or date(ended_at, 'localtime') >= :since)
              and (:until = '' or date(started_at, 'localtime') <= :until)
              and (:session = '' or instr(session_id, :session) = 1)
              and (:include_self != '' or 'own calls' not in (from_state, to_state))
          )
          select from_state, to_state, sum(times) as times,
                 round(100.0 * sum(times) / sum(sum(times)) over (partition by from_state), 1) as share_pct,
                 count(distinct session_id) as sessions
          from change where from_state != to_state
          group by from_state, to_state order by times desc, from_state, to_state
        grades:
          times: &followed "inferred: one state directly followed the other in a session; without `include_self`, changes to and from Backtrail's own MCP tools are left out"
          sessions: *followed
          share_pct: "inferred: of all changes that leave the first state"
        related: [states, state-timeline]
        state_diagram: true
        not_measured: *state_limits
        empty: No session has changed state yet. One answered prompt is enough.

      state-timeline:
        title: What were sessions doing, moment by moment?
        group: Behaviour
        description: The latest stretches in one state, by the rule of the `states` lens. `top` says how many, 200 unless given.
        sql: |-
          with session as (
            select session_id, project from state_times
            where (:project = '' or project = :project)
              and (:since = '' or date(ended_at, 'localtime') >= :since)
              and (:until = '' or date(started_at, 'localtime') <= :until)
              and (:session = '' or instr(session_id, :session) = 1)
            order by ended_at desc
          )
          select started_at, replace(state, 'own calls', 'tools') as state, duration_ms, session_id, project,
                 source_id, source_line
          from session cross join state_spans using (session_id)
          where (:since = '' or started_at >= strftime('%Y-%m-%dT%H:%M', :since, 'utc'))
            and (:until = '' or started_at < strftime('%Y-%m-%dT%H:%M', :until, '+1 day', 'utc'))
            and (:include_self != '' or state != 'own calls')
          order by started_at desc, session_id limit iif(:top = '', 200, cast(:top as integer))
        grades:
          state: &by_states "inferred: by the rule of the `states` lens"
          duration_ms: *by_states
        essential: [started_at, state, duration_ms, session_id]
        related: [states, transitions]
        not_measured:
          - Stretches before the latest that `top` allows. The table `state_spans` has them all.
        empty: There is no session with timestamps yet. Run Claude Code, then `backtrail ingest`.

      anomalies:
        title: Did a session loop, thrash or swarm?
        group: Behaviour
        description: >-
          Five rules, set so that ordinary work meets none. `reminder burst`: 6 reminders in 5 minutes in one
          conversation, at most two responses apart; those between the same two responses count once, and opening
          context, listings and notes that come with every call or file not at all. `compaction cascade`: 3 compactions
          of one conversation in 30 minutes. `subagent swarm`: 8 subagents started in 10 minutes, not counting Claude
          Code's own. `telemetry burst`: the same event of Claude Code's retained telemetry 50 times in a minute, and in
          10 different seconds or more, unlike at a start. `repeated failure`: the same call failed or was refused 3 times in 10 minutes, with no prompt in
          between and no call that succeeded, other than reading and searching.
        sql: |-
          select anomaly, started_at, times, duration_ms, subject, session_id, agent_id, project, source_id, source_line
          from anomaly_findings
          where (:project = '' or project = :project)
            and (:since = '' or date(started_at, 'localtime') >= :since)
            and (:until = '' or date(started_at, 'localtime') <= :until)
            and (:session = '' or instr(session_id, :session) = 1)
            and (:include_self != '' or not own)
          order by started_at desc, anomaly, session_id
        totals: |-
          select sum(anomaly = 'reminder burst') as reminder_bursts, sum(anomaly = 'compaction cascade') as compaction_cascades,
                 sum(anomaly = 'subagent swarm') as subagent_swarms, sum(anomaly = 'telemetry burst') as telemetry_bursts,
                 sum(anomaly = 'repeated failure') as repeated_failures
          from lens
        grades:
          anomaly: &met "inferred: by the rules in the lens's description; stretches that overlap are one finding, whose evidence is its first record"
          times: *met
          duration_ms: *met
          reminder_bursts: *met
          compaction_cascades: *met
          subagent_swarms: *met
          telemetry_bursts: *met
          repeated_failures: *met
        essential: [anomaly, started_at, times, subject, session_id]
        not_measured:
          - Whether it was meant. A workflow starts many subagents on purpose, and a poll fails until it succeeds.
          - Loops whose calls succeed, or differ a little each time.
          - Telemetry that was uploaded, or names no session. Claude Code keeps only what it failed to send.
        empty: No rule was met.
        worth_a_look:
          level: note
          sql: select count(distinct session_id) as n, replace(group_concat(distinct anomaly), ',', ', ') as kinds from lens
          text: "{n:,} sessions behaved unusually: {kinds}."
          one: "One session behaved unusually: {kinds}."

      correlations:
        title: Do hook events and transcripts tell the same story?
        group: Behaviour
        description: >-
          Tool calls in transcripts set against hook events, then hook events by type, subagents by project and Claude
          Code's retained telemetry by type. Calls are matched by their id, and only while a recorder was running: from
          its first event in a session to its last, less the time between an end and the next start.
        sql: |-
          with counted as (
            select 1 as place, 'tool calls' as part, finding as name, calls as n, session_id, project, timestamp, last_seen, own
            from compared_calls
            union all
            select 2, 'hook events', event, events, session_id, project, timestamp, last_seen, own from hook_event_counts
            union all
            select 3, 'agents', project, 1, session_id, project, started_at, started_at, 0 from agents
            union all
            select 4, 'telemetry', event, 1, session_id, project, timestamp, timestamp,
                   coalesce(instr(details, 'mcp__backtrail__'), 0)
            from client_telemetry
          )
          select part, name, sum(n) filter (where place = 1) as tool_calls, sum(n) filter (where place = 2) as hook_events,
                 sum(n) filter (where place = 3) as agents, sum(n) filter (where place = 4) as telemetry_events,
                 count(distinct session_id) as sessions, max(last_seen) as last_seen
          from counted
          where (:project = '' or project = :project)
            and (:since = '' or date(timestamp, 'localtime') >= :since)
            and (:until = '' or date(timestamp, 'localtime') <= :until)
            and (:include_self != '' or not own)
          group by place, name order by place, sum(n) desc, name
        totals: |-
          select sum(tool_calls) filter (where name = 'in both') as calls_in_both,
                 sum(tool_calls * (name = 'missed by the recorder')) as missed_by_the_recorder,
                 sum(tool_calls * (name = 'missing from the transcript')) as missing_from_the_transcript,
                 sum(hook_events) as hook_events, coalesce(sum(agents), 0) as agents,
                 coalesce(sum(telemetry_events), 0) as telemetry_events
          from lens
        grades:
          tool_calls: &matched "inferred: matched by id while a recorder was running; a call that was invalid, cancelled or left without a result may reach no hook, and is no miss"
          calls_in_both: *matched
          missed_by_the_recorder: *matched
          missing_from_the_transcript: *matched
          hook_events: "measured: an event that both our recorder and neo's took counts once"
          agents: "measured: Claude Code's own warm-up and suggestion agents included"
          telemetry_events: measured
          sessions: measured
        links:
          tool_calls: /backtrail/compared_calls?finding={name}
          hook_events: /backtrail/hook_events?event={name}&repeated=0
          agents: /backtrail/agents?project={name}
          telemetry_events: /backtrail/client_telemetry?event={name}
        related: [missed-calls, hook-timeline]
        not_measured:
          - &why_missed Why one side lacks a call. In a running session, it may not have been written yet.
          - Telemetry that was uploaded. Claude Code keeps only what it failed to send, so it is no sample of activity.
        empty: There is no hook event, subagent or retained telemetry. `backtrail hooks install` starts the recorder.

      missed-calls:
        title: Which tool calls does only one side have?
        group: Behaviour
        description: >-
          The calls that `correlations` could not match: in a transcript and in no hook event though the recorder was
          running, or the other way round.
        sql: |-
          select finding, timestamp, tool, summary, session_id, agent_id, project, source_id, source_line
          from unmatched_calls
          where (:project = '' or project = :project)
            and (:since = '' or date(timestamp, 'localtime') >= :since)
            and (:until = '' or date(timestamp, 'localtime') <= :until)
            and (:include_self != '' or not own)
          order by finding not glob 'miss*', timestamp desc, tool_use_id
        grades:
          finding: *matched
        essential: [finding, timestamp, tool, summary]
        related: [correlations]
        not_measured: [*why_missed]
        empty: Wherever a recorder was running, both sides have every call. `backtrail hooks status` says whether one is.

      hook-timeline:
        title: When did hooks fire?
        group: Behaviour
        description: Hook events by minute and type, back to about the 10,000th latest event within the filters.
        sql: |-
          with quarter as (
            select session_id, timestamp as began,
                   total(sum(events)) over (order by timestamp desc groups between unbounded preceding and 1 preceding) as later
            from hook_event_counts
            where (:project = '' or project = :project)
              and (:since = '' or date(timestamp, 'localtime') >= :since)
              and (:until = '' or date(timestamp, 'localtime') <= :until)
            group by session_id, timestamp
          )
          select substr(timestamp, 1, 16) || ':00.000Z' as timestamp, event, count(*) as events,
                 count(distinct session_id) as sessions
          from quarter cross join hook_events using (session_id)
          where later < 10000 and timestamp >= began and timestamp < strftime('%Y-%m-%dT%H:%M', began, '+15 minutes')
            and not repeated and (:include_self != '' or coalesce(tool, '') not glob 'mcp__backtrail__*')
          group by 1, event order by 1 desc, event
        totals: select sum(events) as events from lens
        grades:
          events: measured
          sessions: measured
        chart:
          mark: circle
          encoding:
            x: {field: timestamp, type: temporal}
            y: {field: event, type: nominal}
            size: {field: events, type: quantitative}
        related: [correlations]
        not_measured:
          - Events older than about the latest 10,000. Choose earlier dates to see them.
        empty: No hook event is recorded. `backtrail hooks install` starts the recorder.
