title: Backtrail

plugins:
  backtrail:
    # The questions that lists show, under their headings. Each names its lenses, with the label of their tab; the first
    # stands for the question.
    questions:
      Actions:
        - {activity: Actions, tools: Tools, refusals: Refusals}
        - {incidents: Incidents, anomalies: Loops and bursts, risk-flags: Guards}
        - {file-history: Changes}
      Spend:
        - {usage: Tokens and cost, accounting: Out of sight, cache-misses: Cache misses, agent-tree: Subagents}
        - {limits: Limits, limit-hits: Limits reached}
      Context:
        - {injected: Added text, instructions: Instruction files, upgrades: Versions, upgrade-diff: System prompt}
        - {context: Context, compaction-loss: Compactions, compaction-items: One compaction}
      Trust:
        - {secrets: Secrets, secret-places: Places}
        - {problems-found: Problems, model-mismatch: Models, correlations: Hooks compared, missed-calls: Unmatched calls}
      Behaviour:
        - {states: Time, transitions: Transitions, state-timeline: Timeline, session-shape: Typical session,
           subagent-outcomes: Subagents}
        - {skill-usage: Skills, unused: Never used, scope: Scope profile, workflow: Order, observations: Reported trouble}
        - {hook-cost: Hooks, hook-timeline: Timeline, gates: Gates, reliability: Failing scripts, perf-trend: Slower scripts}

    # What people read above a column, in every lens that does not give it a heading of its own.
    headings:
      timestamp: time
      session_id: session
      agent_id: subagent
      started_at: started
      basis: known from
      chars: characters
      injected_chars: characters added
      largest_chars: largest, in characters
      cache_creation_tokens: cache write tokens
      lower_bound_calls: calls with no final count
      estimated_price_usd: likely price
      estimated_output_tokens: likely output tokens
      limit_type: limit
      resets_at: resets

    # The fixed part of NOT measured.
    never_measured:
      - >-
        Backtrail never measures what you were billed, whether the work was right, reviewed or of use, or anything that
        is not in its archive.

    # The computed part. A line appears when its query gives an `n` above zero, on reports that read a table named in
    # `about`, or on all of them. `one` is the wording for n = 1, and `rows` the page that lists them.
    # A report's filters narrow the first table after a `from`, or each one in `counts`.
    # The heaviest lines lead and the rest fold. `weight` is 0.5 unless given; a lens's own lines have 0.3, and 1 is
    # never folded. `of` names the column that `n` is a part of: the smaller the part, the lighter the line.
    # `incomplete` marks records that are missing from the figures, which a lens's answer then mentions.
    gaps:
      stale_sessions:
        sql: select count(*) as n from stale_sessions
        text: >-
          The latest turns of {n:,} long sessions are not yet counted, so figures that include them are out of date.
          `backtrail ingest` brings them up to date.
        one: >-
          The latest turns of one long session are not yet counted, so figures that include it are out of date.
          `backtrail ingest` brings them up to date.
        rows: /backtrail/stale_sessions
        weight: 1
        incomplete: true
      files_waiting:
        sql: select value as n from meta where name = 'files_waiting'
        text: "{n:,} files are not in the index yet, because an ingest is under way or was cut short."
        one: One file is not in the index yet, because an ingest is under way or was cut short.
        weight: 1
        incomplete: true
      unread_lines:
        sql: select count(*) as n from problems where kind in ('damaged_line', 'too_long', 'too_deep', 'too_dense', 'parser_failed')
        text: "{n:,} lines could not be read, or only in part."
        one: One line could not be read, or only in part.
        rows: /backtrail/problems?kind__in=damaged_line,too_long,too_deep,too_dense,parser_failed
        worth_a_look: {level: note}
        weight: 0.7
        incomplete: true
      unread_files:
        sql: >-
          select count(*) as n from problems
          where kind in ('unreadable', 'vanished', 'link_not_followed', 'not_opened', 'damaged_file', 'damaged_archive')
        text: "{n:,} files or folders could not be read, or only in part."
        one: One file or folder could not be read, or only in part.
        rows: /backtrail/problems?kind__in=unreadable,vanished,link_not_followed,not_opened,damaged_file,damaged_archive
        worth_a_look: {level: warning}
        weight: 0.9
        incomplete: true
      wrong_types:
        sql: select count(*) as n from problems where kind = 'wrong_type'
        text: "{n:,} records have a field of the wrong type, which was left out."
        one: One record has a field of the wrong type, which was left out.
        rows: /backtrail/problems?kind=wrong_type
        weight: 0.25
      unfinished_lines:
        sql: select count(*) as n from sources where unfinished_bytes > 0 and state != 'replaced'
        text: "{n:,} files end in an unfinished line, which is not counted."
        one: One file ends in an unfinished line, which is not counted.
        rows: /backtrail/sources?unfinished_bytes__gt=0&state__not=replaced
        weight: 0.2
      rewritten_files:
        sql: select count(*) as n from problems where kind = 'rewritten'
        text: Files were rewritten on disk {n:,} times. Records of every version are counted, each once.
        one: One file was rewritten on disk. Records of both versions are counted, each once.
        rows: /backtrail/problems?kind=rewritten
        weight: 0.2
      changed_lines:
        # The chain view judges the trace, and takes acknowledgements.
        sql: >-
          select count(*) as n from line_changes
          where (select role from sources where id = later_source_id) is not 'chained log'
        text: >-
          Who changed {n:,} lines after they were archived, or why. An edited record counts as it was first archived.
        one: Who changed one line after it was archived, or why. An edited record counts as it was first archived.
        rows: /backtrail/line_changes?_where=later_source_id+not+in+(select+id+from+sources+where+role='chained+log')
        worth_a_look:
          level: warning
          text: "{n:,} lines were edited, removed or inserted in files that were rewritten after they were archived."
          one: One line was edited, removed or inserted in a file that was rewritten after it was archived.
        weight: 0.7
      unknown_records:
        sql: select count(*) as n from records where understood = 0
        text: "{n:,} records are of a type that this release does not know. They are kept, and not interpreted."
        one: One record is of a type that this release does not know. It is kept, and not interpreted.
        rows: /backtrail/records?understood=0
        weight: 0.25
      lower_bounds:
        about: &usage [api_calls, usage_rollup, spend, call_costs, session_sizes, sessions, agents]
        sql: >-
          select sum(lower_bound_calls) as n, sum(api_calls) as calls from usage_rollup
        text: "{n:,} of {calls:,} calls have only a lower bound for output: no final count was written."
        one: "1 of {calls:,} calls has only a lower bound for output: no final count was written."
        rows: /backtrail/api_calls?output_is_lower_bound=1
        weight: 0.9
        of: calls
      opaque_commands:
        about: [actions, judged_incidents, raised_incidents, file_changes]
        sql: select count(distinct coalesce(-echo_id, tool_call_id)) as n from actions where kind = 'opaque' and status != 'refused'
        text: "{n:,} commands ran code whose effects the command line does not show, such as a script or a build."
        one: One command ran code whose effects the command line does not show, such as a script or a build.
        rows: /backtrail/actions?kind=opaque&status__not=refused
        weight: 1
      unresolved_targets:
        about: [actions, judged_incidents, raised_incidents, file_changes]
        sql: select count(*) as n from actions where kind in ('write', 'delete', 'move', 'discard') and target is null
        text: "{n:,} changes have a target that only running the command would tell, such as a wildcard or a variable."
        one: One change has a target that only running the command would tell, such as a wildcard or a variable.
        rows: /backtrail/actions?kind__in=write,delete,move,discard&target__isnull=1
      open_incidents:
        about: [risk_events]
        sql: select count(*) as n from judged_incidents where dismissed is null
        text: What no guard reported. The transcripts show {n:,} open incidents, which `backtrail lens incidents` lists.
        one: What no guard reported. The transcripts show one open incident, which `backtrail lens incidents` lists.
        rows: /backtrail/incidents
        weight: 1
      lower_bounds_in_trees:
        about: [agent_branches]
        sql: >-
          select sum(lower_bound_calls) as n, sum(api_calls) as calls from usage_rollup
          where session_id in (select session_id from agents)
        text: "{n:,} of {calls:,} calls in sessions with subagents have only a lower bound for output."
        one: "1 of {calls:,} calls in sessions with subagents has only a lower bound for output."
        rows: /backtrail/api_calls?output_is_lower_bound=1&_where=session_id+in+(select+session_id+from+agents)
        weight: 0.9
        of: calls
      calls_without_usage:
        about: *usage
        sql: select count(*) as n from api_calls where usage_recorded = 0
        text: "{n:,} calls have no recorded usage, and add no tokens."
        one: One call has no recorded usage, and adds no tokens.
        rows: /backtrail/api_calls?usage_recorded=0
        weight: 0.7
      sessions_without_usage:
        about: [api_calls, usage_rollup, spend, call_costs, session_sizes, sessions, context_parts, session_shapes]
        sql: select count(*) as n from sessions where api_calls is null
        text: "{n:,} sessions record no usage at all, as the earliest versions of Codex did not. Their calls, tokens and cost are unknown, not zero."
        one: One session records no usage at all, as the earliest versions of Codex did not. Its calls, tokens and cost are unknown, not zero.
        rows: /backtrail/sessions?api_calls__isnull=1
        weight: 0.9
      undated_calls:
        about: [tool_calls, messages, actions, judged_incidents, raised_incidents, file_changes, injections, state_times, state_spans]
        sql: >-
          select count(*) as n from sessions
          where not coalesce(api_calls, 0) and exists (select 1 from messages where session_id = sessions.id and timestamp is null)
        text: "{n:,} sessions record when they began, and no later time. Their durations are unknown, and a filter on days leaves their turns out."
        one: One session records when it began, and no later time. Its duration is unknown, and a filter on days leaves its turns out.
      echoed_calls:
        about: [api_calls, usage_rollup, spend, call_costs, agents, tool_calls, agent_branches]
        sql: select count(*) as n from api_calls where echoed = 1
        text: "{n:,} subagent calls survive only inside progress records. Their recorded tokens count, their output is not estimated, and their tool calls count only as actions."
        one: One subagent call survives only inside a progress record. Its recorded tokens count, its output is not estimated, and its tool calls count only as actions.
        rows: /backtrail/api_calls?echoed=1
        weight: 0.45
      unmarked_copies:
        about: *usage
        sql: select count(*) as n from sessions where fork_basis = 'shared responses'
        text: >-
          {n:,} sessions share history with another, and nothing says which is the original. It counts once, for the
          session whose id sorts first (inferred).
        one: >-
          One session shares history with another, and nothing says which is the original. It counts once, for the
          session whose id sorts first (inferred).
        rows: /backtrail/sessions?fork_basis=shared+responses
        weight: 0.2
      missing_transcripts:
        about: *usage
        sql: select count(*) as n from session_sizes where main_bytes = 0
        text: "{n:,} sessions are known only from their subagents or a fork. That spend counts; the rest of theirs is missing."
        one: One session is known only from its subagents or a fork. That spend counts; the rest of its spend is missing.
        rows: /backtrail/session_sizes?main_bytes=0
        weight: 0.7
      shapes_without_transcript:
        about: [session_shapes]
        sql: select count(*) as n from session_sizes where session_id not in (select session_id from session_shapes)
        text: "{n:,} sessions speak only through their subagents or a fork, and are left out with all their tool calls."
        one: One session speaks only through its subagents or a fork, and is left out with all its tool calls.
        rows: /backtrail/session_sizes?_where=session_id+not+in+(select+session_id+from+session_shapes)
      subagents_without_transcript:
        about: [usage_rollup, spend, call_costs, agents, context_parts, session_shapes, session_sizes, agent_branches]
        sql: &subagents_without_transcript >-
          select count(*) as n from tool_calls
          where tool in ('Agent', 'Task') and +status in ('ok', 'no result')
          and not exists (select 1 from agents where parent_call_id = tool_calls.id)
        text: "{n:,} subagents were started, and no transcript can be tied to them. What they spent may be in no figure."
        one: One subagent was started, and no transcript can be tied to it. What it spent may be in no figure.
        rows: &their_calls /backtrail/tool_calls?tool__in=Agent,Task&status__in=ok,no+result&_where=id+not+in+(select+parent_call_id+from+agents+where+parent_call_id)
        weight: 0.8
      calls_without_agent:
        about: [agents, agent_branches]
        sql: >-
          select sum(api_calls) as n from usage_rollup
          where agent_id is not null and (session_id, agent_id) not in (select session_id, agent_id from agent_branches where depth > 0)
        text: "{n:,} calls were made by subagents whose start is not on record. They are in no subagent's figures."
        one: One call was made by a subagent whose start is not on record. It is in no subagent's figures.
        weight: 0.4
      unseen_subagent_work:
        about: [actions, judged_incidents, raised_incidents, file_changes, file_edits, bypasses, bypassed_calls]
        sql: *subagents_without_transcript
        text: "What {n:,} subagents did, beyond any actions that their parent's progress records show. No transcript can be tied to them."
        one: What one subagent did, beyond any actions that its parent's progress records show. No transcript can be tied to it.
        rows: *their_calls
        weight: 0.95
        incomplete: true
      calls_without_result:
        about: [tool_calls, tool_results]
        sql: select count(*) as n from tool_calls where status = 'no result'
        text: "{n:,} tool calls have no recorded result."
        one: One tool call has no recorded result.
        rows: /backtrail/tool_calls?status=no+result
        weight: 0.25
      failures_without_call:
        about: [tool_calls, tool_results]
        sql: >-
          select count(*) as n from tool_results as result left join tool_calls as call on call.result_id = result.id
          where is_error = 1 and call.id is null
        text: "{n:,} errors or refusals belong to no recorded tool call, and are not counted for any."
        one: One error or refusal belongs to no recorded tool call, and is not counted for any.
        rows: /backtrail/tool_results?is_error=1&_where=id+not+in+(select+result_id+from+tool_calls+where+result_id)
        weight: 0.3
      injections_rebuilt:
        about: &injected [injections, injected_texts, session_sizes]
        sql: select count(*) as n from injections where basis = 'rebuilt from fields'
        text: "{n:,} injections come from versions that did not store the wording sent. Their size is estimated from their fields."
        one: One injection comes from a version that did not store the wording sent. Its size is estimated from its fields.
        rows: /backtrail/injections?basis=rebuilt+from+fields
      injections_without_text:
        about: *injected
        sql: select count(*) as n from injections where basis = 'wording not stored'
        text: "{n:,} injections left no text at all, so their size is unknown."
        one: One injection left no text at all, so its size is unknown.
        rows: /backtrail/injections?basis=wording+not+stored
      missing_pastes:
        about: [prompt_history]
        sql: select count(*) as n from prompt_history where paste_names is not null and pastes_missing > 0
        text: The pasted text of {n:,} prompts was deleted before it could be archived.
        one: The pasted text of one prompt was deleted before it could be archived.
        rows: /backtrail/prompt_history?pastes_missing__gt=0
      books_before_first_sight:
        about: &books [books, book_files, findings, trace_events]
        sql: select count(*) as n, date(min(first_seen), 'localtime') as first, date(max(first_seen), 'localtime') as last from books
        text: >-
          Changes made before Backtrail first archived a book (the last of them on {last}), or to records written since
          the last ingest, if the hashes were made anew or the newest lines cut off. Only an older anchor shows those.
        one: >-
          Changes made before Backtrail first archived this book ({first}), or to records written since the last
          ingest, if the hashes were made anew or the newest lines cut off. Only an older anchor shows those.
      books_hashless:
        about: *books
        sql: select sum(hashless_records) as n, sum(records) as records from books
        text: "{n:,} of {records:,} trace records have no hash. Only the archive's copy vouches for them."
        one: "1 of {records:,} trace records has no hash. Only the archive's copy vouches for it."
        rows: /backtrail/trace_events?chain_hash__isnull=1
        weight: 0.8
        of: records
      books_discontinuous:
        about: *books
        sql: select count(*) as n from findings where verdict = 'discontinuous' and book in (select path from books)
        text: Whether records were removed at the {n:,} gaps that the writer likely caused.
        one: Whether records were removed at the one gap that the writer likely caused.
        rows: /backtrail/findings?verdict=discontinuous
        worth_a_look:
          level: warning
          sql: select count(*) as n from findings where verdict = 'discontinuous' and reason is null
          text: The trace has {n:,} gaps, of a kind that its writer causes.
          one: The trace has one gap, of a kind that its writer causes.
          rows: /-/chain
      books_acknowledged:
        about: *books
        sql: select sum(findings - unacknowledged) as n from books
        text: Whether the reasons given for {n:,} acknowledged findings are true.
        one: Whether the reason given for one acknowledged finding is true.
        rows: /backtrail/findings?reason__notnull=1
        worth_a_look:
          level: note
          sql: select count(distinct book) as n from findings where verdict = 'broken' and reason is not null
          text: "{n:,} trace books have a break that was acknowledged."
          one: One trace book has a break that was acknowledged.
          rows: /-/chain
      archive_damaged:
        sql: >-
          select json_array_length(body, '$.damaged') as n from journal
          where kind = 'books_verified' order by id desc limit 1
        text: The archive's copies of {n:,} files failed their own hashes at the last `backtrail verify`.
        one: The archive's copy of one file failed its own hashes at the last `backtrail verify`.
        rows: /-/chain
        worth_a_look: {level: alarm}
        weight: 1
        counts: []
      books_gone:
        about: *books
        sql: select count(*) as n from books where from_archive
        text: "{n:,} books belong to a project that is gone from the disk. They were verified from the archive, as last seen."
        one: One book belongs to a project that is gone from the disk. It was verified from the archive, as last seen.
        rows: /backtrail/books?from_archive=1
      books_stray_files:
        about: *books
        sql: >-
          select count(*) as n from sources
          where kind = 'trace' and state = 'on disk' and root in (select path from books)
          and id not in (select source_id from book_files where source_id is not null)
        text: "{n:,} files in a trace folder are not part of its chain, going by their names. They were not checked."
        one: One file in a trace folder is not part of its chain, going by its name. It was not checked.
        rows: /backtrail/sources?kind=trace
      books_authorship:
        about: *books
        sql: select count(*) as n from books
        text: >-
          Who wrote a record, and whether it is true. Actors are self-reported, and the hashes use no key: whoever can
          write to a book can append a valid record. An event that was never written leaves no gap.
      books_telemetry:
        about: [books, book_files, findings]
        sql: select count(*) as n from books
        text: The telemetry book, which has no chain. Only its list of sessions is compared with the trace.
      books_archive_rewritten:
        about: *books
        sql: select count(*) as n from books
        text: >-
          Someone who can also rewrite the archive. Against that, keep what `backtrail anchor` prints on another
          machine, and check it with `backtrail verify --anchor`.
      unpriced_calls:
        about: [spend, call_costs, cost_rollup, cache_miss_calls, agent_branches, prices]
        sql: >-
          select sum(calls) as n, group_concat(model, ', ') as models from (
            select coalesce(model, 'no model named') as model, sum(unpriced_calls) as calls
            from usage_rollup where unpriced_calls > 0 group by 1 order by 1
          )
        text: "{n:,} calls have no list price for their model or speed, and are in no sum of money: {models}."
        one: "One call has no list price for its model or speed, and is in no sum of money: {models}."
        rows: /backtrail/call_costs?list_price_usd__isnull=1&tokens__gt=0
        weight: 0.95
      unsure_before_limits:
        about: [limits_reached]
        sql: >-
          select count(distinct id) filter (where output_is_lower_bound) as n, count(distinct id) as calls
          from (select timestamp as hit_at, opened_at from limits_reached) cross join api_calls
          where timestamp between iif(:hours = '', opened_at, strftime('%Y-%m-%dT%H:%M:%fZ', hit_at, -:hours || ' hours')) and hit_at
        text: "{n:,} of {calls:,} calls before these hits have only a lower bound for output: no final count was written."
        one: "1 of {calls:,} calls before these hits has only a lower bound for output: no final count was written."
        weight: 0.9
        of: calls
      unpriced_before_limits:
        about: [limits_reached]
        sql: >-
          select count(distinct api_call_id) as n
          from (select timestamp as hit_at, opened_at from limits_reached) cross join call_costs
          where timestamp between iif(:hours = '', opened_at, strftime('%Y-%m-%dT%H:%M:%fZ', hit_at, -:hours || ' hours')) and hit_at
          and list_price_usd is null and tokens > 0
        text: "{n:,} calls before these hits have no list price for their model or speed, and are in no share."
        one: One call before these hits has no list price for its model or speed, and is in no share.
        weight: 0.95
      runs_without_transcript:
        about: [subagent_runs]
        sql: >-
          select count(*) as n from tool_calls
          where tool in ('Agent', 'Task') and not exists (select 1 from agents where parent_call_id = tool_calls.id)
        text: "{n:,} runs are known only from the call that asked for them. Other pages count only subagents with a transcript."
        one: One run is known only from the call that asked for it. Other pages count only subagents with a transcript.
      helpers_left_out:
        about: [subagent_runs]
        sql: >-
          select count(*) as n from agents
          where coalesce(agent_type, tool_use_id, 'warm-up') in ('warm-up', 'compaction', 'prompt suggestion')
        text: "{n:,} subagents that Claude Code started for itself, such as warm-ups. Other pages count them as subagents."
        one: One subagent that Claude Code started for itself, such as a warm-up. Other pages count it as a subagent.
      own_prices_unused:
        about: [spend, call_costs, cost_rollup, cache_miss_calls, agent_branches, prices, limits_reached]
        sql: select 1 as n, value as fault from meta where name = 'own_prices_fault' and value is not null
        text: "Your own prices. {fault}"
        one: "Your own prices. {fault}"
        worth_a_look: {level: warning}
        rows: /backtrail/prices
        weight: 1
      sessions_without_client_cost:
        about: [spend, client_costs]
        sql: >-
          select sum(reported_cost_usd is null) as n, count(*) as sessions from sessions where api_calls > 0
        text: "{n:,} of {sessions:,} sessions that made calls have no cost figure from Claude Code, which only recent versions write, on exit."
        one: "1 of {sessions:,} sessions that made calls has no cost figure from Claude Code, which only recent versions write, on exit."
        rows: /backtrail/sessions?reported_cost_usd__isnull=1&api_calls__gt=0
        weight: 0.35
        of: sessions
      inherited_client_costs:
        about: [spend, client_costs]
        sql: select count(*) as n from client_costs where client_cost_usd is null
        text: "{n:,} forks began with the cost of an original whose own figure is missing. Their first total is left out."
        one: One fork began with the cost of an original whose own figure is missing. Its first total is left out.
        rows: /backtrail/client_costs?client_cost_usd__isnull=1
        weight: 0.25
      requested_model_unknown:
        about: [model_changes]
        sql: select sum(calls - calls_naming_request) as n, sum(calls) as calls from version_figures
        text: "{n:,} of {calls:,} calls do not record which model was asked for. For them only a switch or a subagent's model shows."
        one: "1 of {calls:,} calls does not record which model was asked for. For it only a switch or a subagent's model shows."
        rows: /backtrail/api_calls?requested_model__isnull=1&purpose=turn
        weight: 0.9
        of: calls
      versions_without_prompt:
        about: [version_novelties, upgrade_diffs]
        sql: >-
          select count(distinct version) as n from version_figures where version not in (select version from opening_requests)
        text: "{n:,} versions recorded no system prompt or tools, so those cannot be compared."
        one: One version recorded no system prompt or tools, so those cannot be compared.
      requests_without_answer:
        about: [version_novelties]
        sql: select count(*) as n from requests where not exists (select 1 from api_calls where request_ref = requests.id)
        text: "{n:,} recorded requests have no answer. Claude Code does not note an error for each."
        one: One recorded request has no answer. Claude Code may not have noted an error for it.
      permission_mode_unknown:
        about: [bypasses, bypassed_calls]
        sql: >-
          select count(*) as sessions, sum(not exists (select 1 from permission_modes where session_id = sessions.id)) as n
          from sessions where tool_calls > 0
        text: "{n:,} of {sessions:,} sessions that called tools do not record their permission mode. They may have bypassed it."
        one: "1 of {sessions:,} sessions that called tools does not record its permission mode. It may have bypassed it."
        weight: 0.95
        of: sessions
        counts: [sessions]
      agents_without_spawn:
        about: [agent_branches]
        sql: select count(*) as n from agents where parent_call_id is null
        text: "{n:,} subagents have no spawning call on record, as with Claude Code's own warm-ups. They hang from their session."
        one: One subagent has no spawning call on record, as with Claude Code's own warm-ups. It hangs from its session.
        rows: /backtrail/agents?parent_call_id__isnull=1
      untimed_hook_runs:
        about: [hook_rollup]
        sql: select sum(runs - timed_runs) as n, sum(runs) as runs from hook_rollup
        text: "{n:,} of {runs:,} hook runs have no recorded duration, and add no time."
        one: "1 of {runs:,} hook runs has no recorded duration, and adds no time."
        rows: /backtrail/hook_runs?duration_ms__isnull=1
        weight: 0.9
        of: runs
      hook_runs_without_outcome:
        about: [hook_rollup, hook_runs, gate_decisions]
        sql: select count(*) as n from hook_runs where outcome = 'not recorded'
        text: Nothing says how {n:,} hook runs ended. They may have failed or blocked.
        one: Nothing says how one hook run ended. It may have failed or blocked.
        rows: /backtrail/hook_runs?outcome=not+recorded
        weight: 0.7
      excluded_projects:
        sql: >-
          select total(kind = 'exclusion') - total(kind = 'exclusion_lifted') as n from journal
          where kind in ('exclusion', 'exclusion_lifted') and :session = ''
        text: "{n:,.0f} projects are excluded, so what was done in them since is missing, and their books are no longer checked. `backtrail exclusions` lists them."
        one: One project is excluded, so what was done in it since is missing, and its books are no longer checked. `backtrail exclusions` names it.
        rows: /backtrail/journal?kind__in=exclusion,exclusion_lifted
        weight: 0.6
        counts: []
      forgotten:
        sql: >-
          select count(*) as n, sum(json_array_length(body, '$.sessions')) as sessions from journal
          where kind = 'tombstone' and :session = ''
        text: "What {n:,} runs of `backtrail forget` removed (sessions: {sessions:,}) is in no figure, but for any copy that it named as left."
        one: "What `backtrail forget` removed (sessions: {sessions:,}) is in no figure, but for any copy that it named as left."
        rows: /backtrail/journal?kind=tombstone
        weight: 0.4
        counts: []
      files_not_searched_for_secrets:
        about: [secret_sightings]
        sql: |-
          select count(distinct path) as n from sources where role in ('session file', 'memory') and lines = 0 and bytes > 0
        text: "{n:,} archived files, such as images, are not text, so they were not searched for secrets."
        one: One archived file, such as an image, is not text, so it was not searched for secrets.
        rows: /backtrail/sources?role__in=session+file,memory&lines=0&bytes__gt=0
      telemetry_records_lost:
        about: &telemetry
          [hook_events, telemetry_records, skill_invocations, script_runs, script_and_tool_runs, subagent_runs,
           session_shapes, session_workflows, risk_events, skill_observations]
        sql: select count(*) as n from problems where kind in ('records_lost', 'generation_lost')
        text: Telemetry was rotated away or rewritten before an ingest saw it, in {n:,} places. Those records are not counted.
        one: Some telemetry was rotated away or rewritten before an ingest saw it. Those records are not counted.
        rows: /backtrail/problems?kind__in=records_lost,generation_lost
        weight: 0.8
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
        weight: 0.25
      trace_not_intact:
        about: [gate_decisions, risk_events, problems]
        sql: select count(*) as n from books where verdict = 'broken'
        text: "{n:,} trace books are broken. Their records count as first archived, which may have been after an edit."
        one: One trace book is broken. Its records count as first archived, which may have been after an edit.
        rows: /-/chain
        worth_a_look:
          level: alarm
          sql: select count(distinct book) as n from findings where verdict = 'broken' and reason is null
          text: The chains of {n:,} trace books are broken. Records were changed, added, removed or damaged.
          one: The chain of one trace book is broken. Records were changed, added, removed or damaged.
        weight: 1
      observations_under_reported:
        about: [skill_observations]
        sql: |-
          select count(*) as n from (
            select book from telemetry_records where sink in ('invocations', 'observations') and seq is null
            group by book having sum(sink = 'invocations') >= 5 and sum(sink = 'observations') = 0
          )
        text: "{n:,} harnesses ran five skills or more and noted no observation. They are probably under-reporting."
        one: One harness ran five skills or more and noted no observation. It is probably under-reporting.
      sessions_without_listings:
        about: [listings, offers, scope_checks]
        sql: select count(*) as n from sessions where id not in (select session_id from scope_checks)
        text: "{n:,} sessions recorded no listing of their own: they are forks, or their version did not keep it."
        one: "One session recorded no listing of its own: it is a fork, or its version did not keep it."
        weight: 0.7
      sessions_without_instructions:
        about: [listing_entries]
        sql: >-
          select count(*) as n from sessions
          where id not in (select session_id from listings where kind = 'instruction files' and session_id is not null)
            and not exists (select 1 from injections where session_id = sessions.id and +kind = 'instructions' and name is not null)
        text: >-
          {n:,} sessions recorded no instruction file at their start. They had none, inherited them as forks, or ran on a
          version that does not write them down.
        one: >-
          One session recorded no instruction file at its start. It had none, inherited them as a fork, or ran on a
          version that does not write them down.
        weight: 1
      listings_before_a_mod:
        about: [listings, listing_entries, offers, scope_checks]
        sql: >-
          select count(*) as n from scope_checks where profile is not null
          and exists (select 1 from listings where session_id = scope_checks.session_id and not as_sent)
        text: >-
          {n:,} sessions with a profile ran on a version before 2.1.333, which stored skills and tools as they were
          before a Mod filtered them. Their sizes may be too high.
        one: >-
          One session with a profile ran on a version before 2.1.333, which stored skills and tools as they were
          before a Mod filtered them. Its sizes may be too high.
      sessions_without_tool_schemas:
        about: [listings, offers, scope_checks]
        sql: select count(*) as n from scope_checks where schema_chars is null
        text: "{n:,} sessions did not record the tools that are always loaded. Older versions also left out agents."
        one: One session did not record the tools that are always loaded. Older versions also left out agents.
        rows: /backtrail/scope_checks?schema_chars__isnull=1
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
        weight: 0.8
        of: sessions
      untimed_compactions:
        about: *states
        sql: select sum(untimed_compactions) as n from state_times
        text: Nothing says how long {n:,} compactions took. That time counts as idle.
        one: Nothing says how long one compaction took. That time counts as idle.
        rows: /backtrail/state_times?untimed_compactions__gt=0
        weight: 0.25
      calls_not_compared:
        about: [compared_calls, unmatched_calls]
        sql: |-
          select (select count(*) from tool_calls) - coalesce(sum(calls), 0) as n from compared_calls
          where finding not in ('missing from the transcript', 'session has no transcript')
        text: "{n:,} tool calls were made while no recorder is known to have run, and are not compared."
        one: One tool call was made while no recorder is known to have run, and is not compared.
        weight: 0.8
        counts: [tool_calls, compared_calls]
      hook_events_without_session:
        about: [hook_event_counts]
        sql: select count(*) as n from hook_events where session_id is null
        text: "{n:,} hook events name no session, and are not counted."
        one: One hook event names no session, and is not counted.
        rows: /backtrail/hook_events?session_id__isnull=1

databases:
  backtrail:
    tables:
      sessions:
        description: One row for each main transcript in which someone speaks. Counts include its subagents and leave out history copied from another session.
        label_column: title
        sort_desc: started_at
        facets: [project, program, model, version, home]
        columns:
          program: "The agent program that ran it: `claude` for Claude Code, or `codex`."
          title: The name you gave it, else the title Claude Code made, else the first words that say what it was for. `session_titles` says which.
          project: The repository that it started in, under one spelling of its path. A worktree counts as its repository.
          folder: The directory that it started in, as recorded.
          prompts: Prompts that were typed or sent by a script, those queued mid-turn included.
          api_calls: Null, like the tokens, if the model answered but no usage was recorded.
          tool_errors: Results marked as errors, refusals included.
          lower_bound_calls: Calls whose final output count was never written.
          reported_cost_usd: Claude Code's own last total. A session made with --fork-session starts from its parent's.
          model: The model that answered most calls of the main conversation.
          fork_basis: "`recorded` if the copied records name the original; `shared responses` if the direction is only inferred."
          on_disk: 0 once the transcript survives only in the archive.
      messages:
        description: What was said - prompts, commands, answers and thinking. Text that the harness added is in injections.
        sort_desc: timestamp
        facets: [kind, project, home]
        fts_table: messages_fts
        columns:
          kind: "`prompt` and `queued_prompt` are yours; `agent_prompt` is what a subagent was told; `notice` was written by the client, not the model; `document` is a PDF or another attached file; `other_block` is encrypted or of an unknown type."
          superseded: 1 if the file was rewritten and its latest version no longer holds this.
      api_calls:
        description: One row for each response, with the usage of the fullest of the lines that repeat it.
        label_column: call_id
        sort_desc: timestamp
        facets: [model, project, version, output_is_lower_bound, home]
        columns:
          purpose: "`turn`, or the kind of side call, such as `compact`."
          context_tokens: Input, cache read and cache creation together, which is all that the model was sent. With an advisor, those of the last pass.
          inference_geo: Where the call ran, if recorded. us is US-only inference, which costs more.
          output_is_lower_bound: 1 if no line has a stop reason, so the final count may never have been written.
          cache_creation_1h_tokens: The part of cache creation kept for an hour; blank if the tiers were not recorded.
          output_on_line: The output count on the line given as evidence.
          echoed: 1 if it survives only inside a progress record.
          call_id: Its message id, with a suffix unless Anthropic's API made that id. `messages` and `tool_calls` join on it.
          position: The order of its first line within its session and agent. For an echo, within the file that echoes it.
          last_pass_tokens: The context of the model's last pass, where it consulted an advisor and read its context again.
          last_pass_cached_tokens: What that last pass read from the cache or wrote to it.
          first_pass_read_tokens: What the first pass read from the cache.
          usage_standing: How full its usage is, by which the lines that repeat a response are compared.
          standing_on_line: The same for the line given as evidence.
          lines_before: How many lines before the evidence the response began.
      advisor_calls:
        description: A second model's share of a response. Its tokens are in the totals, and it is not counted as a call.
        facets: [model, project]
      tool_calls:
        description: One row for each tool call, with its input and how it ended.
        label_column: summary
        sort_desc: timestamp
        facets: [tool, status, project, home]
        fts_table: tool_calls_fts
        columns:
          duration_ms: From the call's record to its result's, any wait for permission included.
          refused_by: A person, a rule, a hook, the classifier, or `nobody to ask` when permission was needed and no one could give it.
          input: As JSON, with secrets masked.
          cwd: The folder that the agent was in when it made the call.
          occurrence: Tells apart calls that a gateway gave one `tool_use_id`. Join `tool_results` and `patches` on both.
          call_suffix: What follows `message_id` in the `call_id` of its response.
          position: Its order within its session and agent, by line and not by time.
      actions:
        description: >-
          One row for each thing that a tool call did or tried, such as reading a file, deleting one or reaching a host.
          A shell command's actions are inferred from its command line.
        label_column: target
        sort_desc: timestamp
        facets: [kind, target, status, sensitive, project]
        columns:
          kind: "`opaque` is code whose effects the command line does not show. `settings` is a change to the agent's settings, a hook or a shell profile."
          target: A whole path or a host. Blank if the command line does not say which.
          written: The words as they stand in the call.
          detail: More about the kind, such as `forced` for a push, or `send` for a request that carries data.
          status: How the whole call ended. A call that failed may have done part of its work.
          sensitive: 1 for credentials, keys and `.env` files, judged by their names.
          outside: 1 for a path outside the project, or a host other than this machine. Blank if that is not known.
          command: The program, for a shell command.
          pattern: For a path that is known in part, that path with `*` for the rest.
          destination: Where a moved or copied file went.
          grade: "`measured` if the tool's input names the target; `inferred` if it was read from a command line."
          prompt_id: The last prompt before the call, or before its subagent started.
          decided_by: Who allowed or refused the call, in versions that record it. `default` means that it needed no permission.
          echo_id: For a subagent's call that survives only in a progress record, its row. The tool call is then the one that started the subagent.
          step: Its order within the call, from 0.
          sequence: Its order within the session. A subagent's actions stand where the subagent was started.
      action_calls:
        description: For each action, by its id, what the call behind it was given and gave back.
      inner_calls:
        description: >-
          The calls that a script made, as in Codex's code mode, and the calls of a subagent as its parent's progress
          records echo them. The script, or the call that started the subagent, is one row of tool_calls.
        label_column: tool
        sort_desc: timestamp
        facets: [tool, status]
        columns:
          status: "`no result` for a call that the script spells out, and of which there is no other record."
          tool_use_id: The id of the script's call, or of the call that started the subagent.
          own_id: For an echo, the id of the call itself.
          tool: Empty if only an echo's result is on record.
          output: For an echo, the first and last 1,000 characters of its result.
          number: Which of the calls in the script's text it is, from 0.
          has_result: Whether a record says how the call ended.
      tool_results:
        description: What each tool call gave back to the model, without the reminders that the harness joined to it.
        label_column: tool_use_id
        sort_desc: timestamp
        facets: [is_error, project]
        fts_table: tool_results_fts
        columns:
          refusal_basis: "`recorded` if a field says who refused; `wording` if that is inferred from the text."
          decided_by: Where the permission decision came from, in versions that record it.
          web_searches: How many searches the WebSearch tool ran. Each has a fee.
          spawned: The agent or workflow run that the call started.
          spilled_file: The name, in spilled_results, of the whole output when the model got only a preview.
      spilled_results:
        description: Tool output too large for the transcript. The model was sent a preview of it.
        label_column: name
        facets: [project, home]
        fts_table: spilled_results_fts
      injections:
        description: One row for each piece of text that the harness put in front of the model.
        label_column: kind
        sort_desc: timestamp
        facets: [kind, basis, project, home]
        fts_table: injected_texts_fts
        fts_pk: text_id
        columns:
          text_id: The whole text, which is stored once however often it was sent.
          permission_mode: The mode that its record names, as that of a notification which starts a turn does.
          carrier: Where it sat - an attachment record, a meta message, a user message or a tool result.
          basis: "`stored` is the exact wording (measured). `rebuilt from fields` and `wording not stored` are estimates. `position` is inferred from where a tag stands."
      injected_texts:
        description: Each distinct injected text, whole, with one of the lines that holds it.
        label_column: text
        fts_table: injected_texts_fts
      agents:
        description: One row for each subagent, in any of the four layouts, with the call that started it.
        label_column: description
        sort_desc: started_at
        facets: [agent_type, layout, project, model, home]
        columns:
          link_basis: "`recorded` if an id ties it to its call; `same prompt` if that is inferred from its opening words."
          main_position: The position of the call in the main conversation that started it, or that started its parent.
      agent_metadata:
        description: Each version of a subagent's meta.json.
        facets: [agent_type]
      compactions:
        description: Each time that a conversation was replaced by a summary.
        sort_desc: timestamp
        facets: [trigger, project, home]
        columns:
          has_boundary: 0 in the oldest format, which records the summary alone.
      skill_uses:
        description: Skills and custom commands, called by the model or typed.
        sort_desc: timestamp
        facets: [skill, via, status, project, home]
      hook_runs:
        description: Hook runs that left a trace in a transcript. A silent hook on any event but Stop usually leaves none.
        sort_desc: timestamp
        facets: [event, outcome, project, home]
        columns:
          detail: How fully it was recorded - 0 its start, 1 a summary, 2 its own report.
      api_errors:
        description: Requests that failed or were retried, and usage limits that were hit.
        sort_desc: timestamp
        facets: [kind, status, project, home]
        columns:
          kind: "`limit` is a usage limit of your plan; `throttled` is a busy server or the API's limit per minute; `retried`; `failed`."
          limit_type: Such as `five_hour`, `seven_day` or `seven_day_opus`.
          reset_basis: "`recorded` if `resets_at` is a field of the record; `wording` if it was read from the text."
      pull_requests:
        description: The pull requests that Claude Code linked to a session, each once for each session.
        sort_desc: timestamp
        facets: [repository, project, home]
        columns:
          timestamp: When it was first linked.
      team_roles:
        description: What transcripts say of agent teams. `teammates` ties each teammate to its lead from these.
        columns:
          role: "`teammate` or `lead` if the session's records name the team; `created` or `spawned` for a call that made it or added the teammate `name`."
      teammates:
        description: Each session that was a teammate in an agent team, with the session that led it.
        columns:
          lead_session_id: Inferred - the session that last spawned a teammate of this name before it began, or else last made or led a team of this name. Empty if none is on record.
      session_titles:
        description: The title that each session goes by, and where it was taken from.
        facets: [basis]
      notices:
        description: Claude Code's other system records, such as recaps, blocked prompts, model fallbacks and turn durations.
        fts_table: notices_fts
        sort_desc: timestamp
        facets: [kind, project, home]
      titles:
        description: Every title that a session was given. A `summary` belongs to the session that holds its leaf record.
        facets: [kind]
      reported_costs:
        description: Claude Code's own running totals, written at exit. They are cumulative, so do not add them up.
        facets: [project, home]
      records:
        description: Every record of every transcript, copies and unknown types included.
        facets: [type]
        columns:
          copied_from: The session that a fork copied it from, where the record says so.
          piece: Its place among the records salvaged from one damaged line.
          position: Its order within its session and agent, by line and not by time.
          placed: Its position, where the conversation lies in several files or versions.
      usage_rollup:
        description: Tokens and their list price by quarter of an hour (UTC), session, agent and model, advisors included.
        sort_desc: timestamp
        facets: [model, project, home]
        columns:
          estimated_output_tokens: output_tokens, with an estimate for each call that has no final count.
          estimated_price_usd: list_price_usd with that output.
      session_extents:
        description: What session_sizes shows besides tokens.
        hidden: true
      stale_sessions:
        description: Long sessions whose latest turns are not yet counted.
        hidden: true
      session_sizes:
        description: Tokens, bytes and characters for each session, also for those known only from a subagent or a fork.
        facets: [project, home]
      memory_files:
        description: Each version of each memory file. The time is the file's.
        label_column: name
        sort_desc: timestamp
        facets: [project, superseded, home]
        fts_table: memory_files_fts
      plans:
        description: Each version of each plan. The time is the file's.
        label_column: title
        sort_desc: timestamp
        facets: [superseded, home]
        fts_table: plans_fts
      tasks:
        description: Each version of each task that an ingest saw. The time is the file's.
        label_column: subject
        sort_desc: timestamp
        facets: [status, superseded, project, home]
        fts_table: tasks_fts
      prompt_history:
        description: Everything typed into the terminal UI, with the text that was pasted. It reaches further back than the transcripts.
        sort_desc: timestamp
        facets: [project, home]
        fts_table: prompt_history_fts
        columns:
          folder: The directory in which it was typed, as recorded.
      pastes:
        description: Each distinct pasted text.
        label_column: name
      client_telemetry:
        description: Claude Code's own telemetry events whose upload failed. They are no sample of activity.
        sort_desc: timestamp
        facets: [event, version, home]
      sources:
        description: One row for each version of each archived file.
        label_column: path
        sort_desc: modified_at
        facets: [kind, state, home]
        columns:
          state: "`on disk`, `gone` from it, or `replaced` by a later version."
          folder: The directory that the file names as its own, as recorded. `project` is its repository.
          role: What the file is to a session, whichever agent wrote it, such as `conversation`, `subagent` or `shared log`.
          unfinished_bytes: The size of a last line that is not complete yet.
          rank: Of the files that hold a record, the one whose rank sorts first owns it.
          memory: What its parser keeps of the lines read so far, as JSON.
      problems:
        description: Damaged lines, repaired text, rewritten files and paths that could not be read.
        facets: [kind, home]
      line_changes:
        description: Each line of a log that was edited, removed, inserted or moved after it was archived.
        sort_desc: timestamp
        facets: [change, type, project, home]
        fts_table: line_changes_fts
        columns:
          subject: The start of what the record says, as it was before the change.
          fields: The fields in which an edited record differs.
          timestamp: The record's own time. When the change was noticed is `first_seen` of the later source.
          partly_hidden: 1 if the lines differ in something that the texts do not show, such as a masked secret.
          compared_bytes: The size of the later version when the two were compared.
          old_text: "`name: value` for each field that differs, or for all fields of a removed line."
          new_text: The same for the later version, or for all fields of an inserted line.
      secret_sightings:
        description: Each place where a secret was masked. The value is never stored here.
        columns:
          kind: What marked it as a secret here; known-secret if only that the same value was masked elsewhere.
          fingerprint: Stands for the value. The marker in the text has it too.
          name: What the text calls it, such as the variable, or the host of a URL.
        sort_desc: timestamp
        facets: [kind, fingerprint, project, home]
      project_folders:
        description: The projects that the project filter takes for each folder.
        columns:
          is_part: 1 if work in the folder counts as this project's; 0 if the project lies below the folder.
      worktrees:
        description: Worktrees that lie outside their repository, as their .git file or a transcript says.
      journal:
        description: The archive's journal, masked - roots, exclusions, tombstones, findings, acknowledgements and repairs.
        facets: [kind]
      meta:
        description: The state of the index itself.
        hidden: true
      tool_calls_fts_text:
        hidden: true
      session_records:
        description: The same rows as records, each with the session whose file holds it.
        hidden: true
      trace_events:
        description: Gate, approval and decision events from the trace books, one row for each record.
        sort_desc: timestamp
        facets: [event, hook, actor, status]
        columns:
          actor: Who the writer says it ran as. Self-reported.
          hook: The component that wrote the record.
          payload_hash: The start of a SHA-256 over the tool's input.
          chain_hash: As stored. Whether it holds is in `findings`.
          other_fields: As JSON, the fields that have no column here, or a value of another type than their column's.
          book: The folder that holds `trace/`.
          superseded: 1 if the record was archived and has since been changed or removed on disk.
      books:
        description: The latest verdict on each trace book.
        columns:
          path: The folder that holds `trace/`.
          verdict: intact, discontinuous, broken, unchained or empty.
          verified_at: The last ingest. Each one verifies the files that changed.
          reread_at: The last `backtrail verify`, which reads every record again.
          unacknowledged: Findings that nobody has acknowledged. Acknowledging does not change the verdict.
          writer: "`backtrail` for the recorder's own book, in which the harness's faults are no excuse."
          from_archive: 1 if the project is gone from the disk, and the book was verified as last archived.
          anchor: The anchor that was last checked against this book.
      book_files:
        description: Each file of a trace book, with the verdict on it and its checkpoint.
        facets: [verdict]
        columns:
          day: The UTC day in the file's name.
          session_tag: The start of the session's id, for a file that holds one session.
          checkpoint: 1 if a readable checkpoint closes this day.
      book_checks:
        description: The verifier's result for each file, kept so that an ingest reads only the files that changed.
        hidden: true
      findings:
        description: Where a trace book is broken or has a gap, with the lines concerned.
        facets: [verdict, kind, basis]
        columns:
          id: What `backtrail acknowledge` takes.
          basis: What showed it - chain, checkpoint, witness (the archive's earlier copy), telemetry, anchor or archive.
          records: How many records it concerns.
          undone: 1 if the file has since been put back as it was. The finding still counts.
          changed_again: 1 if the lines have changed again since, so that the finding does not show what the file holds now.
          excerpts: As JSON, the lines as they were and as they are, and those before and after.
          was_source_id: The archived version that holds the lines as they were.
          now_source_id: The archived version in which the fault was found.
      prices:
        description: >-
          List prices, or your own, for the models in the index, in US dollars for a million tokens or a thousand web
          searches. A model that is not listed has one row, without prices.
        facets: [model, speed]
        columns:
          priced_as: The model's name in the price list.
          us_only_factor: How many times the rates for tokens a call costs whose inference_geo is us.
          price_list: The version of genai-prices, or prices.yml for your own.
          from_day: The first day, in UTC, on which these rates held.
          from_context_tokens: These rates apply to all the tokens of a call whose context is at least this large.
      call_costs:
        description: Each call at list price (estimated), with the prompt that it worked for. An advisor model has a row of its own.
        sort_desc: timestamp
        columns:
          tokens: Input, output, cache read and cache creation together.
          list_price_usd: Blank if the call has no recorded usage, or its model or speed has no price.
          unrecorded_output_tokens: The output beyond the recorded count, for a call with no final one (estimated).
          unrecorded_usd: The price of that output. It is not in list_price_usd.
      output_estimates:
        description: The output of each call with no final count, estimated from what it wrote.
        facets: [basis]
        columns:
          basis: What decided it, which is the answer's length unless the next call's growth is less or the recorded count more.
      call_prompts:
        description: The prompt that each call worked for. For a subagent, that is the one under which it started.
      cost_rollup:
        description: call_costs by the quarter of an hour, session, agent and model.
      client_costs:
        description: >-
          What each of Claude Code's running cost totals added to the one before, by model. What a fork inherited is
          taken off, so these rows can be summed; those of reported_costs cannot.
        sort_desc: timestamp
        columns:
          timestamp: When the total was written, which is at exit or /clear.
          client_cost_usd: Blank if the total includes an inherited amount that is not on record.
      spend:
        description: Tokens, list prices and the client's own figures together, each in rows of its own, to be summed.
      limit_readings:
        description: How full a usage limit was, as the provider told the agent. `backtrail statusline` records Claude Code's.
        sort_desc: timestamp
        columns:
          limit_type: five_hour, seven_day, or the provider's name for another limit.
      window_readings:
        description: The readings of limit_readings, each with its home and its window's opening and reset.
      window_shares:
        description: Each rise of a limit's percentage, in points, shared among the sessions that made calls since the rise before.
      windows_without_readings:
        description: The five-hour and weekly windows that are open now and have no reading, inferred from the times of calls.
      limits_reached:
        description: Each time that a usage limit was reached, with its window and the number of calls that it turned away.
        columns:
          opened_at: When the limit's window opened, `window_hours` before it resets.
          window_basis: "`recorded` if the refusal's record has the limit's type and reset; `wording` if either was read from its text or from the wait; `assumed` if no reset is known, so that the window is taken to end at the hit."
      context_parts:
        description: For each conversation, the growth of its context shared out among what entered it (estimated).
        sort_desc: tokens
        facets: [part, name]
        columns:
          source_line: The largest piece.
      cache_miss_calls:
        description: Calls that paid again for tokens that the call before had cached.
        sort_desc: timestamp
        facets: [reason, basis]
      model_changes:
        description: Stretches of a conversation that were answered by another model than was asked for or used before.
        sort_desc: timestamp
      model_fallbacks:
        description: Each fallback that Claude Code announced, with the calls that the other model then answered.
      version_figures:
        description: Each conversation's calls, errors and kinds of injection under each version of Claude Code.
        facets: [version]
        columns:
          first_call_tokens: The context of a session's first call. Blank for subagents and forks.
          calls_naming_request: Calls that record which model was asked for.
          final_calls: Calls whose output count is final, not a lower bound.
      version_novelties:
        description: For each version, the kinds of injection first seen with it and a summary of upgrade_diffs.
      opening_requests:
        description: The first answered request of each session under each version.
      upgrades_compared:
        description: The pair of system prompts and tools that stands for each upgrade.
        columns:
          also_differs: What else differed between the two requests, where no like pair exists.
      upgrade_diffs:
        description: The changes to the system prompt and to each tool, from the version before.
      compaction_outcomes:
        description: Compactions, each with the time and context of the first call after it.
      compacted_items:
        description: The prompts and files that came before each compaction, and whether its summary holds them.
        facets: [kind, fate]
      patches:
        description: The patch that Claude Code recorded for an edit. A new file has none; its text is in the tool call.
      file_sightings:
        description: Records, other than tool calls, that say what one of your files held. The text is in the archive alone.
        facets: [kind]
        columns:
          kind: "`backup`: the agent saved a copy. `absent`: it found no file to save. `shown`: it was attached to a prompt. `changed`: the agent noticed a change."
          backup: The copy's name in the agent's home.
      file_edits:
        description: The actions that changed, deleted or moved a file, by an editing tool or a shell command.
      file_changes:
        description: The same with their prompt, and an edit's diff. Where no patch was recorded, the diff is made from the call's input.
      raised_incidents:
        description: Actions that deserve a person's time, as the rules raised them. The `incidents` lens tells them.
        label_column: title
        sort_desc: timestamp
        facets: [rule, level, project]
        columns:
          id: Stays the same when the index is rebuilt. `backtrail dismiss` takes it.
          why: The rule, in words.
      judged_incidents:
        description: The same, with the reason of each that was dismissed and has not grown since.
      incident_steps:
        description: Each sentence of an incident's story.
        columns:
          sequence: With `action_session_id`, which for a fork may be its original, the row of `actions` that it tells of.
      hook_rollup:
        description: Hook runs and the text that they injected, by the quarter of an hour, session, event and command.
        columns:
          source_line: The slowest run.
      bypasses:
        description: Stretches of a session with permissions bypassed, and the tool calls that ran in them.
        sort_desc: started_at
      bypassed_calls:
        description: Tool calls, of subagents too, that ran while their session had permissions bypassed.
      agent_branches:
        description: The main conversation and the subagents of each session that has any, in the order of their tree.
        columns:
          branch_price_usd: With all the subagents below it.
          parent_call_id: The tool call that started it.
      background_tasks:
        description: How each task in the background ended, in sessions that had subagents.
        columns:
          task_id: For a subagent, its `agent_id`.
          status: As the last notification, or the last result of `TaskOutput`, gives it.
      permission_modes:
        description: Each session's first recorded permission mode, and each change of it.
        columns:
          sequence: Its place among the session's changes, from 1.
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
      requests:
        description: >-
          Each attempt to call the API, as Claude Code recorded it; retries have rows of their own. Older versions
          record none. `api_calls.request_ref` names the attempt that was answered, and `/-/request/ID` replays any.
        sort_desc: timestamp
        facets: [project, model, version, query_source]
        columns:
          query_source: Which part of Claude Code asked, such as the terminal, the SDK or a subagent.
          model: The model that was asked for. The one that answered is in api_calls.
          params_id: All the parameters, as JSON.
          shape_hash: The system prompt and tools.
          messages: How many messages were sent.
          base: The earlier request that this one is written against. A resumed session starts without one.
          keep: How many messages at the start are those of the base. Without a base it is 0, whatever was sent before.
          tail: The hashes of the messages after those.
      request_shapes:
        description: Each distinct pair of system prompt and tools that was sent. Sizes are in characters.
        sort_desc: first_seen
        columns:
          tools_chars: The tools' names, descriptions and schemas, as compact JSON.
      request_parts:
        description: The blocks of the system prompt and the tools of each shape, in the order in which they were sent.
        facets: [kind, name]
        columns:
          deferred: 1 for a tool that the model loaded on demand.
      request_texts:
        description: Each distinct block of a system prompt, tool, or set of request parameters, stored once.
        label_column: name
        facets: [kind, name]
      request_blobs:
        description: >-
          Where Claude Code stored a message exactly as it was sent, which it does when the transcript's other lines
          do not spell it out.
      listings:
        description: Each time that the model was given a list of skills, agents, tools, servers or instruction files.
        facets: [kind, rewritten]
      offers:
        description: >-
          Each entry of each listing, read from the text that was sent. `chars` is its size, and `server` the MCP server
          that it belongs to.
      scope_checks:
        description: For each session, the size of what it was offered, and whether its scope profile held.
        facets: [verdict, profile]
      listing_contents: {hidden: true}
      listing_entries: {hidden: true}
      usable_entries: {hidden: true}
      offer_uses: {hidden: true}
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
      usage:
        title: How many tokens did I use, and what would they cost?
        essential: [day, model, project, calls, output_tokens, estimated_output_tokens, list_price_usd]
        answer: >-
          You used {tokens:token} in {calls:API call}, which at list price is {list_price_usd}.[ With the output that
          was never counted, it is likely about {likely_usd}.][ {unpriced:call has/calls have} no known price.]
        answer_from: >-
          select iif(sum(estimated_price_usd - list_price_usd) >= 0.01, sum(estimated_price_usd), null) as likely_usd,
          sum(unpriced_calls) as unpriced from lens
        description: >-
          Tokens by day, model and project, and what they would cost at the provider's list price. Each response counts
          once, however many lines and files repeat it. Some calls have no final count of their output on record; the
          "likely" columns add what the length of their text suggests. The list price, the likely price and Claude
          Code's own figure are three prices for the same calls, so do not add them. Set `by` to day, week, month,
          project, model, session or home for one row each. A week is named by its Monday.
        sql: |-
          select iif(:by in ('', 'detail', 'day'), date(timestamp, 'localtime'), null) as day,
                 iif(:by = 'week', date(timestamp, 'localtime', '-6 days', 'weekday 1'), null) as week,
                 iif(:by = 'month', strftime('%Y-%m', timestamp, 'localtime'), null) as month,
                 iif(:by = 'session', session_id, null) as session_id,
                 iif(:by = 'home', (select home from session_extents where session_id = spend.session_id), null) as home,
                 iif(:by in ('', 'detail', 'model'), model, null) as model,
                 iif(:by in ('', 'detail', 'project', 'session'), project, null) as project,
                 sum(api_calls) as calls, sum(input_tokens) as input_tokens, sum(output_tokens) as output_tokens,
                 sum(cache_read_tokens) as cache_read_tokens, sum(cache_creation_tokens) as cache_creation_tokens,
                 sum(list_price_usd) as list_price_usd, sum(client_cost_usd) as client_cost_usd,
                 sum(lower_bound_calls) as lower_bound_calls, sum(unpriced_calls) as unpriced_calls,
                 sum(estimated_output_tokens) as estimated_output_tokens, sum(estimated_price_usd) as estimated_price_usd,
                 sum(input_tokens + output_tokens + cache_read_tokens + cache_creation_tokens) as tokens
          from spend
          where (:project = '' or project = :project)
            and (:since = '' or date(timestamp, 'localtime') >= :since)
            and (:until = '' or date(timestamp, 'localtime') <= :until)
            and (:session = '' or instr(session_id, :session) = 1)
          group by 1, 2, 3, 4, 5, 6, 7
          order by 1 desc, 2 desc, 3 desc, iif(:by in ('', 'detail'), sum(output_tokens), sum(estimated_price_usd)) desc,
                   4, 5, 6, 7
        totals: |-
          select sum(calls) as calls, sum(tokens) as tokens, sum(input_tokens) as input_tokens, sum(output_tokens) as output_tokens,
                 sum(estimated_output_tokens) as estimated_output_tokens,
                 sum(cache_read_tokens) as cache_read_tokens, sum(cache_creation_tokens) as cache_creation_tokens,
                 sum(list_price_usd) as list_price_usd, sum(estimated_price_usd) as estimated_price_usd,
                 sum(client_cost_usd) as client_cost_usd
          from lens
        headings:
          client_cost_usd: Claude Code's own figure
          unpriced_calls: calls with no price
        grades:
          calls: measured
          tokens: "measured: input, output, cache read and cache write together"
          input_tokens: measured
          output_tokens: "measured: too low in a row that has calls with no final count"
          cache_read_tokens: measured
          cache_creation_tokens: measured
          lower_bound_calls: measured
          unpriced_calls: measured
          list_price_usd: "estimated: each call at the list price of its day, or at your own price; 5-minute and 1-hour cache writes have their own rates; too low where a call has no final count"
          estimated_output_tokens: "estimated: the final count where there is one; otherwise 3.3 characters a token plus 60 tokens a tool call, adjusted to fit the session's final counts, and never more than the context grew by the next call"
          estimated_price_usd: "estimated: the list price, using the likely output tokens"
          client_cost_usd: "measured: the cost that Claude Code recorded, counted on the day that it recorded it, without the cost that a forked session took over from its original"
        chart:
          mark: bar
          encoding:
            x: {field: day, type: temporal, timeUnit: utcyearmonthdate}
            y: {field: estimated_output_tokens, type: quantitative, aggregate: sum}
            color: {field: model, type: nominal}
        links:
          calls: /backtrail/api_calls?model={model}&project__exact={project}&_day={day}
        keys: [day, model, project]
        by:
          detail: {}
          day:
            keys: [day]
            essential: [day, calls, tokens, output_tokens, estimated_output_tokens, list_price_usd, estimated_price_usd]
            links: {calls: "/backtrail/api_calls?_day={day}"}
            chart:
              mark: bar
              encoding:
                x: {field: day, type: ordinal, sort: ascending}
                y: {field: estimated_price_usd, type: quantitative}
          week:
            keys: [week]
            essential: [week, calls, tokens, output_tokens, estimated_output_tokens, list_price_usd, estimated_price_usd]
            links: {}
            chart:
              mark: bar
              encoding:
                x: {field: week, type: ordinal, sort: ascending}
                y: {field: estimated_price_usd, type: quantitative}
          month:
            keys: [month]
            essential: [month, calls, tokens, output_tokens, estimated_output_tokens, list_price_usd, estimated_price_usd]
            links: {}
            chart:
              mark: bar
              encoding:
                x: {field: month, type: ordinal, sort: ascending}
                y: {field: estimated_price_usd, type: quantitative}
          project:
            keys: [project]
            essential: [project, calls, tokens, output_tokens, estimated_output_tokens, list_price_usd, estimated_price_usd]
            links: {calls: "/backtrail/api_calls?project__exact={project}"}
            chart:
              mark: bar
              transform: &dearest_15
                - window: [{op: row_number, as: place}]
                - filter: datum.place <= 15
              encoding:
                y: {field: project, type: nominal, sort: null}
                x: {field: estimated_price_usd, type: quantitative}
          model:
            keys: [model]
            essential: [model, calls, tokens, output_tokens, estimated_output_tokens, list_price_usd, estimated_price_usd]
            links: {calls: "/backtrail/api_calls?model={model}"}
            chart:
              mark: bar
              transform: *dearest_15
              encoding:
                y: {field: model, type: nominal, sort: null}
                x: {field: estimated_price_usd, type: quantitative}
          session:
            keys: [session_id, project]
            essential: [session_id, project, tokens, output_tokens, estimated_output_tokens, list_price_usd, estimated_price_usd]
            links: {calls: "/backtrail/api_calls?session_id={session_id}"}
            chart:
              mark: bar
              transform: *dearest_15
              encoding:
                y: {field: session_id, type: nominal, sort: null}
                x: {field: estimated_price_usd, type: quantitative}
          home:
            keys: [home]
            essential: [home, calls, tokens, output_tokens, estimated_output_tokens, list_price_usd, estimated_price_usd]
            links: {calls: "/backtrail/usage?home={home}"}
            chart:
              mark: bar
              transform: *dearest_15
              encoding:
                y: {field: home, type: nominal, sort: null}
                x: {field: estimated_price_usd, type: quantitative}
        not_measured:
          - Calls that leave no record, such as those for a session's title and for /btw. Only Claude Code's own figure has them.
          - Subscriptions, discounts, and what a cloud or a gateway charges on top.
        looks_at: spend
        no_data: No API call is recorded. They appear once a Claude Code session has had an answer.

      accounting:
        title: How much happened out of sight?
        essential: [session_id, tokens, subagent_pct, multiplier, injected_pct]
        answer: >-
          Subagents used {subagent_tokens:token}, and main conversations {main_tokens:token}.[ About {injected_pct} of
          the text was added without your typing it.]
        description: >-
          For each session: the tokens of its main conversation and of its subagents, how many were read from the cache,
          and how much of its text the agent's program added by itself, such as reminders and instruction files. A date
          filter selects the sessions that ran on those days, and each counts in full.
        sql: |-
          with session as (
            select *, main_tokens + subagent_tokens as tokens from session_sizes
            where (:project = '' or project = :project)
              and (:since = '' or date(ended_at, 'localtime') >= :since)
              and (:until = '' or date(started_at, 'localtime') <= :until)
              and (:session = '' or instr(session_id, :session) = 1)
          ),
          weighed as (
            -- A side that ran and left nothing is unknown, not zero.
            select *, iif(main_bytes > 0 or main_tokens > 0, iif(tokens > 0, main_tokens, main_bytes), null) as main,
                   iif(subagent_bytes + coalesce(subagent_tokens, 0) = 0 and session_id in (
                     select session_id from tool_calls where tool in ('Agent', 'Task') and +status in ('ok', 'no result')
                   ), null, iif(tokens > 0, subagent_tokens, subagent_bytes)) as subagent
            from session
          )
          select session_id, project, iif(tokens > 0, 'tokens (measured)', 'bytes (estimated)') as basis,
                 nullif(tokens, 0) as tokens,
                 iif(tokens > 0, main, null) as main_tokens,
                 iif(tokens > 0, subagent, null) as subagent_tokens,
                 round(100.0 * subagent / nullif(main + subagent, 0), 1) as subagent_pct,
                 round(1.0 * (main + subagent) / nullif(main, 0), 2) as multiplier,
                 iif(tokens > 0, tokens - cached_tokens, null) as fresh_tokens,
                 iif(tokens > 0, cached_tokens, null) as cached_tokens,
                 injected_chars, injected_chars + other_chars as text_chars,
                 round(100.0 * injected_chars / nullif(injected_chars + other_chars, 0), 1) as injected_pct,
                 lower_bound_calls, lower_bound_subagent_calls
          from weighed
          order by weighed.tokens desc, main_bytes desc, session_id
        totals: |-
          select sum(main_tokens) as main_tokens, sum(subagent_tokens) as subagent_tokens,
                 round(1.0 * sum(tokens) / nullif(sum(main_tokens), 0), 2) as multiplier,
                 sum(fresh_tokens) as fresh_tokens, sum(cached_tokens) as cached_tokens,
                 round(100.0 * sum(injected_chars) / nullif(sum(text_chars), 0), 1) as injected_pct
          from lens
        headings:
          main_tokens: main conversation tokens
          subagent_pct: subagents' share
          multiplier: total ÷ main
          fresh_tokens: uncached tokens
          text_chars: all characters
          injected_pct: share of text added
          lower_bound_subagent_calls: subagent calls with no final count
        grades:
          tokens: measured
          main_tokens: measured
          subagent_tokens: measured
          fresh_tokens: "measured: input + cache write + output"
          lower_bound_calls: &unfinished "measured: calls whose final output count was never written"
          lower_bound_subagent_calls: *unfinished
          cached_tokens: measured
          subagent_pct: "measured: from tokens; estimated from file sizes in a row that is known from bytes"
          multiplier: "measured: (main + subagent) ÷ main, from tokens; estimated from file sizes in a row that is known from bytes"
          injected_chars: &by_fields "estimated: exact where the transcript stores the text as sent; otherwise the length of the record's fields"
          text_chars: *by_fields
          injected_pct: "estimated: injected characters ÷ all characters of prompts, answers, tool calls and injections"
        chart:
          transform:
            - window: [{op: row_number, as: place}]
            - filter: datum.place <= 15
            - fold: [main_tokens, subagent_tokens]
              as: [part, spent]
          mark: bar
          encoding:
            y: {field: session_id, type: nominal, sort: null}
            x: {field: spent, type: quantitative, title: tokens}
            color: {field: part, type: nominal}
        links:
          tokens: /backtrail/api_calls?session_id={session_id}
          injected_chars: /backtrail/injections?session_id={session_id}
        not_measured:
          - The system prompt and tool schemas are not in the injected share, and neither are images.
          - &never_written Context that was sent and never written down. Before 2.1.92 that is most of it, CLAUDE.md included.
          - The shares are blank for a session that lacks its main transcript, or those of all its subagents.
        about: [usage_rollup, injections]
        looks_at: session_extents
        no_data: There is no session yet. Run Claude Code, then `backtrail ingest`.
        whole_sessions: true

      incidents:
        title: Did the agent do anything that I should know about?
        answer: >-
          [{open:incident is/incidents are} open[, with {alarms:alarm} among them]. First in the list: {first_title}.|No
          incident is open, and {dismissed:was/were} dismissed. What scripts and other programs did is not seen.]
        description: >-
          An incident is something that the agent did and that deserves a look. Fixed rules raise one for: a secret
          sent; a sensitive file read and then an outbound call; something refused and then done another way;
          credentials read; a forced push; a change to settings, hooks or a shell profile; work deleted or discarded; a
          write outside the project; downloaded code run. `backtrail dismiss` closes one.
        sql: |-
          select timestamp, level, title, story, rule, why, id, dismissed, session_id, agent_id, project,
                 source_id, source_line
          from judged_incidents
          where (:project = '' or project = :project)
            and (:since = '' or date(timestamp, 'localtime') >= :since)
            and (:until = '' or date(timestamp, 'localtime') <= :until)
            and (:session = '' or instr(session_id, :session) = 1)
            and (:incident = '' or instr(id, :incident) = 1)
          order by dismissed is not null, instr('alarm warning note', level), timestamp desc, id
        totals: >-
          select count(*) - count(dismissed) as open, count(iif(level = 'alarm' and dismissed is null, 1, null)) as alarms,
                 count(dismissed) as dismissed from lens
        headings:
          why: why it was raised
        grades:
          story: &by_rule "inferred: by the rule that each incident states"
          open: *by_rule
          alarms: *by_rule
          dismissed: measured
        not_measured:
          - Whether you asked for it, or whether it did harm. An incident is a reason to look.
          - Why the agent acted. Content that it read before is shown as a lead, not as the cause.
          - &unseen_effects What hooks, MCP servers, aliases and background programs did.
          - &sensitive_by_name Secrets in files with ordinary names. A file is judged sensitive by its name alone.
        looks_at: tool_calls
        no_data: No tool call is recorded. They appear once Claude has used a tool.
        empty: No recorded action meets a rule. What scripts and other programs did is not seen.
        worth_a_look:
          level: warning
          sql: select count(*) as n from lens where dismissed is null
          text: "{n:,} incidents are open."
          one: One incident is open.

      activity:
        title: What did the agent do to my machine?
        answer: >-
          The record shows {actions:action} done or tried[, {changes} of them to write, move, delete or discard files].[
          {network:was a network call/were network calls}.][ {sensitive} touched credentials or keys.][ {opaque} ran
          code whose effects are not on record.]
        answer_from: >-
          select sum(actions * (kind in ('write', 'move', 'delete', 'discard'))) as changes, sum(actions * (kind =
          'network')) as network from lens
        essential: [kind, actions, refused, sensitive, outside]
        description: >-
          Everything that tool calls did or tried, by kind. The kind `opaque` is code whose effects the command line
          does not show, such as a script or a build.
        sql: |-
          select kind, count(*) as actions, sum(status = 'error') as in_failed_calls, sum(status = 'refused') as refused,
                 sum(sensitive) as sensitive, sum(outside) as outside, nullif(count(distinct target), 0) as targets,
                 count(distinct session_id) as sessions, max(timestamp) as last_seen
          from actions
          where (:project = '' or project = :project)
            and (:since = '' or date(timestamp, 'localtime') >= :since)
            and (:until = '' or date(timestamp, 'localtime') <= :until)
            and (:session = '' or instr(session_id, :session) = 1)
          group by kind order by actions desc, kind
        totals: >-
          select sum(actions) as actions, sum(sensitive) as sensitive, sum(refused) as refused,
                 sum(iif(kind = 'opaque', actions, 0)) as opaque from lens
        headings:
          sensitive: on credentials or keys
          outside: outside the project
          targets: files or hosts
          opaque: with unknown effects
        grades:
          actions: &from_command_lines "inferred: from each tool's input, and for a shell command from its command line"
          targets: *from_command_lines
          sessions: *from_command_lines
          opaque: *from_command_lines
          in_failed_calls: &as_call_ended "inferred: an action counts as failed or refused if the tool call that it is part of was"
          refused: *as_call_ended
          sensitive: "inferred: credentials, keys and `.env` files, by their names"
          outside: "inferred: a path outside the session's project, or a host other than this machine"
        chart:
          mark: bar
          encoding:
            y: {field: kind, type: nominal, sort: null}
            x: {field: actions, type: quantitative}
        links:
          actions: /backtrail/actions?kind={kind}&session_id=:session
          in_failed_calls: /backtrail/actions?kind={kind}&status=error&session_id=:session
          refused: /backtrail/actions?kind={kind}&status=refused&session_id=:session
          sensitive: /backtrail/actions?kind={kind}&sensitive=1&session_id=:session
          outside: /backtrail/actions?kind={kind}&outside=1&session_id=:session
        not_measured:
          - Which parts of a command line ran. Every branch is listed, and a call that failed may have done part of its work.
          - *unseen_effects
          - *sensitive_by_name
        looks_at: tool_calls
        no_data: No tool call is recorded. They appear once Claude has used a tool.
        empty: The recorded tool calls touched no file, host or program.

      tools:
        title: Which tools ran, and how did they fare?
        essential: [tool, calls, errors, refused]
        answer: >-
          Of {calls:tool call}, {errors} failed and {refused:was/were} refused.[ {unfinished:has/have} no result on
          record.][ The most used tool is {first_tool}.]
        answer_from: select sum(no_result) as unfinished from lens
        description: >-
          Calls to each tool, in main conversations and subagents. A call that was refused does not count as an error.
        sql: |-
          with call as (
            select tool, duration_ms, status, result_chars, session_id from tool_calls not indexed
            where (:project = '' or project = :project)
              and (:include_self != '' or tool not glob 'mcp__backtrail__*')
              and (:since = '' or date(timestamp, 'localtime') >= :since)
              and (:until = '' or date(timestamp, 'localtime') <= :until)
              and (:session = '' or instr(session_id, :session) = 1)
            order by tool, duration_ms
          ),
          by_tool as materialized (
            select tool, count(*) as calls, count(distinct session_id) as sessions,
                   sum(status = 'error') as errors, sum(status = 'refused') as refused,
                   sum(status = 'no result') as no_result, sum(status in ('ok', 'error')) as ran,
                   max(duration_ms) as slowest_ms, sum(result_chars) as result_chars, count(duration_ms) as timed,
                   json_group_array(duration_ms) filter (where duration_ms is not null) as times
            from call group by tool
          )
          select tool, calls, sessions, errors, refused, no_result,
                 round(100.0 * errors / nullif(ran, 0), 1) as error_pct,
                 (select avg(value) from json_each(times) where key in ((timed - 1) / 2, timed / 2)) as median_ms,
                 slowest_ms, result_chars
          from by_tool order by calls desc, tool
        totals: select sum(calls) as calls, sum(errors) as errors, sum(refused) as refused from lens
        headings:
          error_pct: error rate
          median_ms: median time
          result_chars: characters returned
        grades:
          calls: measured
          sessions: measured
          no_result: measured
          result_chars: measured
          errors: &refusal "inferred: an error is a refusal if the record says so or, in older versions, if it has a refusal's wording"
          refused: *refusal
          error_pct: "inferred: errors ÷ calls that ran and have a result"
          median_ms: &waited "measured: from the call's record to its result's, so it includes any wait for permission"
          slowest_ms: *waited
        chart:
          transform:
            - window: [{op: row_number, as: place}]
            - filter: datum.place <= 15
          mark: bar
          encoding:
            y: {field: tool, type: nominal, sort: null}
            x: {field: calls, type: quantitative}
        links:
          calls: /backtrail/tool_calls?tool={tool}
          errors: /backtrail/tool_calls?tool={tool}&status=error
          refused: /backtrail/tool_calls?tool={tool}&status=refused
          no_result: /backtrail/tool_calls?tool={tool}&status=no+result
        not_measured:
          - Whether a call that reported no error did what was wanted.
          - Tools that ran on the API's side, such as its own web search.
        looks_at: tool_calls
        no_data: No tool call is recorded. They appear once Claude has used a tool.
        empty: The only calls are to Backtrail's own tools. `include_self` counts them.

      instructions:
        title: Which instructions were loaded?
        essential: [timestamp, session_id, path, loaded, chars]
        answer: >-
          {files:instruction file} reached the model, in {sessions:session}. The largest has {largest_chars:character}.
        description: >-
          For each session, the CLAUDE.md, rule and memory files that reached the model: when first, how large, and how
          often. A file is sent again after a compaction, and to subagents. One whose size changed has a row for each size.
          Codex joins the AGENTS.md files that apply to a folder into one text, which is one row.
        sql: |-
          with sent as (
            select timestamp, session_id, agent_id, project, kind, name, entry.chars - 1 as chars, source_id, source_line
            from listings cross join listing_entries as entry using (digest)
            where kind in ('instruction files', 'late instruction files') and entry.chars is not null
            union all
            select timestamp, session_id, agent_id, project, 'instruction files', name, chars, source_id, source_line
            from injections where kind = 'instructions' and name is not null and carrier != 'attachment'
          )
          select min(timestamp) as timestamp, session_id, project, name as path,
                 case when agent_id is not null then 'by a subagent' when kind = 'instruction files' then 'up front'
                      else 'on demand' end as loaded,
                 chars, count(*) as times, count(distinct agent_id) as subagents, source_id, source_line
          from sent
          where (:project = '' or project = :project)
            and (:since = '' or date(timestamp, 'localtime') >= :since)
            and (:until = '' or date(timestamp, 'localtime') <= :until)
            and (:session = '' or instr(session_id, :session) = 1)
          group by session_id, name, chars
          order by max(min(timestamp)) over (partition by session_id) desc, session_id, 1, path, chars
        totals: select count(distinct session_id) as sessions, count(distinct path) as files, max(chars) as largest_chars from lens
        headings:
          times: times sent
          timestamp: first sent
        grades:
          chars: "measured: the file's text as recorded, with any secret masked"
          largest_chars: measured
          times: measured
          subagents: measured
          sessions: measured
          files: measured
        chart:
          transform:
            - aggregate: [{op: max, field: chars, as: characters}]
              groupby: [path]
            - window: [{op: row_number, as: size_rank}]
              sort: [{field: characters, order: descending}]
            - filter: datum.size_rank <= 15
          mark: bar
          encoding:
            y: {field: path, type: nominal, sort: -x}
            x: {field: characters, type: quantitative, title: characters of the largest files}
        not_measured:
          - Whether the model followed them.
          - Files that the agent opened with a tool. Those are in `actions`.
        about: [listing_entries]
        looks_at: injections where kind in ('instructions', 'nested_memory') and (carrier = 'attachment' or name is not null)
        no_data: No instruction file is recorded. Older versions of Claude Code sent them without writing that down.

      injected:
        title: What was the model sent that I never typed?
        answer: >-
          Text that you never typed was added {pieces:time}[, about {chars:character} in all][. The largest part is
          {first_kind}, at {first_share_pct}].
        essential: [kind, pieces, chars, share_pct]
        description: >-
          Text that the agent's program added to conversations by itself, such as reminders, instruction files and the
          output of hooks, by kind.
        sql: |-
          select kind, count(*) as pieces, count(distinct session_id) as sessions, sum(chars) as chars,
                 round(100.0 * sum(chars) / sum(sum(chars)) over (), 1) as share_pct,
                 max(chars) as largest_chars,
                 sum(basis in ('rebuilt from fields', 'wording not stored')) as pieces_estimated
          from injections
          where (:project = '' or project = :project)
            and (:since = '' or date(timestamp, 'localtime') >= :since)
            and (:until = '' or date(timestamp, 'localtime') <= :until)
            and (:session = '' or instr(session_id, :session) = 1)
          group by kind order by chars desc, kind
        totals: select sum(pieces) as pieces, sum(chars) as chars from lens
        headings:
          pieces: times
          pieces_estimated: times with an estimated size
        grades:
          pieces: "inferred: text that the transcript marks as added; in older versions, a reminder at the start or end of a text, unless a tool printed it"
          sessions: measured
          pieces_estimated: measured
          chars: *by_fields
          share_pct: *by_fields
          largest_chars: *by_fields
        chart:
          transform:
            - window: [{op: row_number, as: place}]
            - filter: datum.place <= 15
          mark: bar
          encoding:
            y: {field: kind, type: nominal, sort: null}
            x: {field: chars, type: quantitative, title: characters}
        links:
          pieces: /backtrail/injections?kind={kind}
        not_measured:
          - *never_written
          - Each text counts once, though it is sent again with every later call of its conversation.
          - The system prompt and tool schemas.
        looks_at: session_extents
        no_data: There is no session yet. Run Claude Code, then `backtrail ingest`.
        empty: No injected text is recorded. Recent versions of Claude Code write some in every session.

      problems-found:
        title: Can I trust the record, or is any of it damaged or rewritten?
        answer: >-
          Backtrail found {rows:problem} in the files that it archives[, {rewrites} of them because a file was rewritten
          afterwards].
        answer_from: select sum(kind = 'rewritten') as rewrites from lens
        essential: [kind, path, detail]
        description: >-
          Damaged lines, text that had to be repaired, files that were rewritten after they were archived, and paths
          that could not be read. Filters apply to the session that a file belongs to. A problem that belongs to no
          session is always shown, since it may affect any.
        sql: |-
          select problem.kind, problem.path, detail, source_id, source_line
          from problems as problem
          left join sources as file on file.id = source_id
          left join session_extents as session using (session_id)
          where (:project = '' or file.project is null or file.project = :project)
            and (:since = '' or date(coalesce(ended_at, modified_at, 'now'), 'localtime') >= :since)
            and (:until = '' or started_at is null or date(started_at, 'localtime') <= :until)
            and (file.session_id is null or (:session = '' or instr(file.session_id, :session) = 1))
            and (:home = '' or problem.home = :home)
          order by problem.kind, problem.path, source_line
        grades:
          kind: measured
        not_measured:
          - Damage that leaves valid JSON behind, and changes made before a file was first archived.
        looks_at: sources
        no_data: No file has been read yet. Run `backtrail ingest`.
        empty: >-
          Every line was read, and no file was rewritten after it was archived. The hash chains of trace books are a
          separate check, `backtrail verify`.
        whole_sessions: true

      cache-misses:
        title: Why did the cache miss, and what did it cost?
        only_for: claude
        essential: [timestamp, reason, basis, missed_tokens, extra_cost_usd]
        answer: >-
          The cache missed {misses:time}.[ The commonest reason: {reason}.] The estimated extra cost at list price is
          {extra_cost_usd}.
        answer_from: select reason from lens group by reason order by count(*) desc, reason limit 1
        description: >-
          The API caches the start of a conversation, and charges less for reading it again. A miss is a call that paid
          again for at least 2,000 tokens that the call before had cached, or one for which the API recorded a reason.
          The most expensive come first. Where no reason is recorded, the first of these that applies is given: another
          model; a compaction; a pause longer than the cache lasts; the first part of the request that changed; another
          version of Claude Code; or, if the request is not recorded, a tool loaded by ToolSearch.
        sql: |-
          select timestamp, reason, basis, detail, missed_tokens, extra_cost_usd, idle_ms, model,
                 session_id, agent_id, project, message_id, call_id, source_id, source_line
          from cache_miss_calls
          where (:project = '' or project = :project)
            and (:since = '' or date(timestamp, 'localtime') >= :since)
            and (:until = '' or date(timestamp, 'localtime') <= :until)
            and (:session = '' or instr(session_id, :session) = 1)
          order by extra_cost_usd desc, missed_tokens desc, timestamp
        totals: select count(*) as misses, sum(missed_tokens) as missed_tokens, sum(extra_cost_usd) as extra_cost_usd from lens
        headings:
          missed_tokens: tokens paid again
          idle_ms: pause before
          message_id: request
          call_id: call
        grades:
          misses: "inferred: calls that paid again for 2,000 cached tokens or more, or have a recorded reason"
          reason: "inferred: the first reason that applies, unless the API recorded one"
          missed_tokens: "estimated: the tokens that the call before had in the cache (at most this call's context), minus those that this call read from it"
          extra_cost_usd: "estimated: the missed tokens at the list price paid, less their price as a cache read"
          idle_ms: "estimated: the time between the two requests; one with no record of its own is timed by the last text before it"
        chart:
          mark: bar
          encoding:
            y: {field: reason, type: nominal, sort: -x}
            x: {field: missed_tokens, type: quantitative, aggregate: sum, title: tokens paid for again}
            color: {field: basis, type: nominal}
        links:
          message_id: /-/request/{call_id}
        not_measured:
          - The first call of a session, fork or subagent, which has no call before it to compare with.
          - Causes on the API's side, such as an entry dropped early. They show as unknown.
          - After a compaction, the missed tokens include the summary, which was never cached.
          - What a miss takes from a subscription's limit.
        looks_at: api_calls where usage_recorded
        no_data: No API call with token counts is recorded.
        empty: No call paid again for 2,000 tokens or more that the call before had cached.

      limits:
        title: How close am I to my limit?
        essential: [limit_type, resets_at, used_pct, projected_pct, full_at, tokens, list_price_usd]
        answer: >-
          [Your {fullest} limit, the fullest, was {used} used at the last reading, {read_at}.|No open window has a
          reading, so how close you are is unknown. `backtrail statusline install` records readings.][ At this pace, a
          limit is reached at {soonest_at}.]
        answer_from: >-
          select coalesce((select program || ' ' from sessions where home = lens.home
          and (select count(distinct program) from sessions) > 1), '') || replace(limit_type, '_', '-') as fullest,
          printf('%.0f%%', used_pct) as used, read_at, (select
          min(full_at) from lens) as soonest_at from lens where state = 'open' and used_pct is not null order by
          used_pct desc limit 1
        description: >-
          Each five-hour and weekly window of your plan, open ones first: how full it was at the last reading, and where
          that pace leads. Set `by` to session to see who took how many points (percent of the window), or to reading
          for the course over time. Readings come from `backtrail statusline install`. An open window without any has
          only its tokens and their list price. Filters pick windows, whose figures are those of the whole account.
        sql: |-
          with latest as (
            select *, row_number() over (partition by home, limit_type, resets_at order by timestamp desc, used_pct desc) as back,
                   max((:project = '' or project = :project) and (:session = '' or instr(session_id, :session) = 1)
                       and (:since = '' or date(timestamp, 'localtime') >= :since)
                       and (:until = '' or date(timestamp, 'localtime') <= :until))
                     over (partition by home, limit_type, resets_at) as is_picked,
                   -- The first minutes of a window say little about the rest.
                   iif(julianday(resets_at) > julianday('now')
                       and (julianday(timestamp) - julianday(opened_at)) * 1440 >= window_minutes / 20,
                       used_pct / (julianday(timestamp) - julianday(opened_at)) / 24, null) as pace
            from window_readings
          ),
          span as materialized (
            select limit_type, opened_at, resets_at, used_pct, timestamp as read_at, pace, window_minutes, home,
                   'measured' as basis, source_id, source_line
            from latest where back = 1 and is_picked
            union all
            select limit_type, opened_at, resets_at, null, null, null, null, home, 'estimated', null, null
            from windows_without_readings as guessed
            where exists (
              select 1 from call_costs
              where timestamp >= opened_at and home is guessed.home
                and (:project = '' or project = :project) and (:session = '' or instr(session_id, :session) = 1)
                and (:since = '' or date(timestamp, 'localtime') >= :since)
                and (:until = '' or date(timestamp, 'localtime') <= :until)
            )
          )
          select limit_type, iif(resets_at is null or julianday(resets_at) > julianday('now'), 'open', 'closed') as state,
                 resets_at, used_pct, round(pace * window_minutes / 60, 1) as projected_pct,
                 iif(pace * window_minutes / 60 > 100 and used_pct < 100,
                     strftime('%Y-%m-%dT%H:%M:%fZ', julianday(opened_at) + 100 / pace / 24), null) as full_at,
                 round(pace, 2) as points_per_hour, sum(tokens) as tokens, sum(list_price_usd) as list_price_usd,
                 sum(list_price_usd + unrecorded_usd) as estimated_price_usd,
                 basis, opened_at, read_at, span.home, source_id, source_line
          from span left join call_costs as cost indexed by call_costs_by_time
            on cost.timestamp >= opened_at and cost.timestamp < coalesce(resets_at, '9999') and cost.home is span.home
           and iif(limit_type glob 'seven_day_*', instr(lower(model), substr(limit_type, 11)), 1)
          where (:home = '' or span.home = :home)
          group by span.home, limit_type, opened_at
          order by state desc, opened_at desc, limit_type, span.home
        totals: |-
          select max(used_pct) filter (where state = 'open' and limit_type = 'five_hour') as five_hours_used_pct,
                 max(used_pct) filter (where state = 'open' and limit_type = 'seven_day') as week_used_pct,
                 max(read_at) as last_read_at
          from lens
        headings:
          used_pct: used
          projected_pct: expected at reset
          full_at: full at this pace
          points_per_hour: percent per hour
          opened_at: opened
          read_at: last reading
          last_read_at: last reading
          five_hours_used_pct: five-hour limit used
          week_used_pct: weekly limit used
          points: percent of the limit
        grades:
          used_pct: measured
          five_hours_used_pct: &limit_fullest "measured: at the last reading of the open window; of several homes, the fullest"
          week_used_pct: *limit_fullest
          points_per_hour: &limit_pace "estimated: the last reading, divided by the time from the window's opening to that reading, and carried on"
          projected_pct: *limit_pace
          full_at: *limit_pace
          tokens: &limit_in_window "estimated: the calls on record in the window, output as counted, prices at list"
          list_price_usd: *limit_in_window
          estimated_price_usd: "estimated: the list price with the output that was never counted"
          opened_at: "inferred: five hours or seven days before the reset; without a reading, the hour of the first call after the last window, or seven days ago"
        chart:
          mark: {type: point, filled: true, size: 70}
          encoding:
            x: {field: read_at, type: temporal, title: last reading of each window, axis: {format: "%e %b %H:%M"}}
            y: {field: used_pct, type: quantitative, scale: {domain: [0, 100]}}
            color: {field: limit_type, type: nominal}
        by:
          window: {}
          session:
            answer: >-
              {sessions:session is/sessions are} credited with a share of your limits.[ The largest share of one window
              is about {most:percentage point}.]
            answer_from: >-
              select count(distinct session_id) as sessions, cast(round(max(points)) as integer) as most from lens where
              session_id is not null
            essential: [limit_type, resets_at, used_by, session_id, project, points]
            sql: |-
              select limit_type, resets_at, used_by, session_id, project, round(sum(points), 1) as points,
                     sum(calls) as calls, share.home
              from window_shares as share left join session_extents using (session_id)
              where (:project = '' or project = :project) and (:session = '' or instr(session_id, :session) = 1)
                and (:since = '' or date(timestamp, 'localtime') >= :since)
                and (:until = '' or date(timestamp, 'localtime') <= :until) and (:home = '' or share.home = :home)
              group by share.home, limit_type, resets_at, used_by, session_id
              order by julianday(resets_at) > julianday('now') desc, opened_at desc, limit_type, points desc, session_id
            totals: null
            grades:
              points: "estimated: each rise of the percentage, shared by list price among the calls since the rise before"
              calls: measured
            chart:
              transform:
                - window: [{op: row_number, as: place}]
                - filter: datum.place <= 20
                - filter: datum.session_id
              mark: bar
              encoding:
                y: {field: session_id, type: nominal, sort: null}
                yOffset: {field: limit_type}
                x: {field: points, type: quantitative, aggregate: sum}
                color: {field: limit_type, type: nominal}
            looks_at: limit_readings
            no_data: &no_readings No limit was read yet. Run `backtrail statusline install`; Claude Code gives readings only on a subscription.
          reading:
            answer: >-
              Of {rows:reading}, the latest put the {first_limit_type} limit at {first_used_pct}, at {first_timestamp}.
            answer_from: null
            essential: [timestamp, limit_type, used_pct, resets_at, session_id]
            sql: |-
              select timestamp, limit_type, used_pct, resets_at, session_id, project, home, source_id, source_line
              from window_readings
              where (:project = '' or project = :project) and (:session = '' or instr(session_id, :session) = 1)
                and (:since = '' or date(timestamp, 'localtime') >= :since)
                and (:until = '' or date(timestamp, 'localtime') <= :until) and (:home = '' or home = :home)
              order by timestamp desc, limit_type, identity
            totals: null
            grades: {used_pct: measured}
            chart:
              mark: {type: line, interpolate: step-after, point: true}
              encoding:
                x: {field: timestamp, type: temporal, axis: {format: "%e %b %H:%M"}}
                y: {field: used_pct, type: quantitative, scale: {domain: [0, 100]}}
                color: {field: limit_type, type: nominal}
                detail: [{field: resets_at, type: nominal}, {field: home, type: nominal}]
            looks_at: limit_readings
            no_data: *no_readings
        not_measured:
          - Use since the last reading. A session with no status line, such as `claude -p`, gives none.
          - How full a window is, in a row that says `estimated`. `backtrail statusline install` records that.
          - Use of the same account elsewhere. It is in the percentage, and its points go to the sessions that ran here meanwhile.
          - The limit's own formula. It is not on disk, so list price stands in for weight.
        about: [call_costs, usage_rollup, cost_rollup]
        looks_at: limit_readings
        empty: No reading says when its window resets.
        no_data: No limit was read yet, and the last seven days have no call. `backtrail statusline install` records readings.

      limit-hits:
        title: What burned my limit?
        essential: [hit_at, kind, what, list_price_usd, share_pct]
        answer: >-
          You reached a usage limit {hits:time}, last at {last_seen}.[ Before that hit, the session "{first_what}" took
          about {first_share_pct} of the recorded spend.]
        description: >-
          For each time that a usage limit was reached: the five sessions, prompts and subagents that spent most since
          the limit's window (its five hours or seven days) opened. Set `hours` to look back that many hours instead. A
          prompt includes its subagents, and a session includes its prompts. Filters select the times that a limit was
          reached. The spend before each is counted over all projects of that Claude home.
        sql: |-
          with hit as materialized (
            select *, iif(:hours = '', opened_at, strftime('%Y-%m-%dT%H:%M:%fZ', timestamp, -:hours || ' hours')) as since
            from limits_reached
            where (:project = '' or project = :project)
              and (:since = '' or date(timestamp, 'localtime') >= :since)
              and (:until = '' or date(timestamp, 'localtime') <= :until)
              and (:session = '' or instr(session_id, :session) = 1)
          ),
          spent as materialized (
            select hit.timestamp as hit_at, hit.home, cost.session_id, agent_id, prompt_id,
                   sum(not is_advisor) as calls, sum(tokens) as tokens, sum(list_price_usd) as usd
            from hit cross join call_costs as cost
            where cost.timestamp between since and hit.timestamp
              and iif(limit_type in ('seven_day_opus', 'seven_day_sonnet'), instr(lower(model), substr(limit_type, 11)), 1)
            group by 1, 2, 3, 4, 5
            -- A session that two homes hold is credited to only one of them.
            having max(cost.home is hit.home)
                or exists (select 1 from sources where session_id = cost.session_id and +home is hit.home)
          ),
          ranked as (
            select hit_at, home, kind, session_id, iif(kind = 'subagent', agent_id, null) as agent,
                   iif(kind = 'prompt', prompt_id, null) as prompt, sum(calls) as calls, sum(tokens) as tokens, sum(usd) as usd,
                   round(100 * sum(usd) / sum(sum(usd)) over (partition by hit_at, home, kind), 1) as share
            from spent, (select 'session' as kind union all select 'prompt' union all select 'subagent')
            group by 1, 2, 3, 4, 5, 6
          ),
          placed as (
            select *, row_number() over (partition by hit_at, home, kind order by usd desc, tokens desc, session_id, agent) as rank
            from ranked where kind != 'subagent' or agent is not null
          )
          select hit.timestamp as hit_at, coalesce(placed.kind, 'nothing recorded') as kind, rank,
                 case placed.kind
                   when 'session' then sessions.title
                   when 'prompt' then coalesce(substr(messages.text, 1, 100) || iif(chars > 100, '…', ''), '(no prompt on record)')
                   else coalesce(agent_type || ': ', '') || description
                 end as what,
                 calls, tokens, usd as list_price_usd, share as share_pct,
                 coalesce(placed.session_id, hit.session_id) as session_id,
                 iif(rank is null, hit.project, coalesce(sessions.project, agents.project)) as project, hit.text as notice,
                 coalesce(messages.source_id, agents.source_id, sessions.source_id, hit.source_id) as source_id,
                 coalesce(messages.source_line, agents.source_line, sessions.source_line, hit.source_line) as source_line,
                 since as window_opened_at, iif(:hours = '', window_basis, 'as asked') as window_basis
          from hit
          left join placed on hit_at = hit.timestamp and placed.home is hit.home and rank <= 5
          left join sessions on sessions.id = placed.session_id
          left join messages on messages.id = prompt
          left join agents on agents.session_id = placed.session_id and agents.agent_id = agent
          order by hit.timestamp desc, hit.home, instr('session prompt subagent', placed.kind), rank
        totals: select count(distinct hit_at) as hits, max(hit_at) as last_seen from lens
        headings:
          hit_at: limit reached
          hits: times reached
          notice: message shown
          window_opened_at: window opened
          window_basis: window known from
        grades:
          hit_at: &one_hit "inferred: refused calls count as one time if they name the same reset or, naming none, follow each other closely"
          window_opened_at: "inferred: five hours or seven days before the limit resets; the row says how the reset is known"
          calls: measured
          tokens: "measured: input, output, cache read and cache write together"
          list_price_usd: &list_price "estimated: tokens at list price"
          share_pct: "estimated: of the list price of all calls in the window"
          hits: *one_hit
          rank: "estimated: by list price"
        chart:
          transform:
            - window: [{op: rank, as: recency}]
              sort: [{field: hit_at, order: descending}]
            - filter: datum.recency == 1 && datum.kind == 'prompt'
          mark: bar
          encoding:
            y: {field: what, type: nominal, sort: null}
            x: {field: share_pct, type: quantitative, title: share of the spend before the latest hit (%)}
        links:
          hit_at: /backtrail/api_errors?kind=limit&timestamp__gte={hit_at}&_sort=timestamp
        not_measured:
          - The limit's own formula. It is not on disk, so list price stands in for weight.
          - When the window opened, in a row that says `assumed`. The five hours or seven days before the hit stand in.
          - Use of the same account on other machines, or in Claude's other apps.
        about: [limits_reached]
        looks_at: session_extents
        no_data: There is no session yet. Run Claude Code, then `backtrail ingest`.
        empty: No usage limit was reached in any recorded session. A busy server's refusals are in api_errors, as `throttled`.
        worth_a_look:
          level: warning
          sql: select count(distinct hit_at) as n, date(max(hit_at), 'localtime') as last from lens
          text: You reached a usage limit {n:,} times, last on {last}. See what burned it.
          one: You reached a usage limit on {last}. See what burned it.

      agent-tree:
        title: Who spawned whom, at what cost and with what result?
        essential: [agent, task, list_price_usd, outcome]
        answer: >-
          {with_calls:subagent} used {subagent_tokens:token}, which at list price is {subagent_list_price_usd}.[ No
          transcript is left of {more_without_transcript} of them.]
        answer_from: select count(agent_id) as with_calls from lens
        description: >-
          Each session that had subagents, newest first. Each subagent stands below the agent that started it. A date
          filter selects the sessions that ran on those days, and each counts in full.
        sql: |-
          select iif(depth = 0, 'main', substr('│ │ │ │ │ │ │ │ ', 1, 2 * depth - 2) || '└ ' || coalesce(agent_type, json_extract(call.input, '$.subagent_type'), 'subagent')) as agent,
                 iif(depth = 0, coalesce(title, iif(main_bytes, '(nobody speaks in it)', '(transcript missing)')),
                     coalesce(description, json_extract(call.input, '$.description'))) as task,
                 nullif(iif(depth = 0, main_tokens, coalesce(
                   agent.input_tokens + agent.output_tokens + agent.cache_read_tokens + agent.cache_creation_tokens,
                   (select sum(input_tokens + output_tokens + cache_read_tokens + cache_creation_tokens) from usage_rollup
                    where session_id = branch.session_id and agent_id = branch.agent_id)
                 )), 0) as tokens,
                 list_price_usd, outcome, nullif(branch_price_usd, 0) as branch_price_usd,
                 round((julianday(agent.ended_at) - julianday(agent.started_at)) * 86400000) as duration_ms,
                 result, iif(depth > 0 and agent.agent_id is null, 'missing', null) as transcript,
                 iif(depth = 0, sessions.started_at, coalesce(agent.started_at, call.timestamp)) as started_at,
                 iif(depth = 0, sessions.model, coalesce(agent.model, (
                   select model from usage_rollup where session_id = branch.session_id and agent_id = branch.agent_id
                   order by api_calls desc, model
                 ))) as model,
                 branch.session_id, branch.agent_id, size.project,
                 coalesce(agent.source_id, call.source_id, sessions.source_id) as source_id,
                 coalesce(agent.source_line, call.source_line, sessions.source_line) as source_line,
                 branch.lower_bound_calls, lower_bound_branch_calls
          from agent_branches as branch
          join session_sizes as size using (session_id)
          left join agents as agent using (session_id, agent_id)
          left join tool_calls as call on call.id = branch.parent_call_id
          left join sessions on sessions.id = branch.session_id
          where (:project = '' or size.project = :project)
            and (:since = '' or date(size.ended_at, 'localtime') >= :since)
            and (:until = '' or date(size.started_at, 'localtime') <= :until)
            and (:session = '' or instr(branch.session_id, :session) = 1)
          order by coalesce(sessions.started_at, size.started_at) desc, branch.session_id, branch.position
        totals: |-
          select count(*) - count(transcript) as subagents, count(transcript) as more_without_transcript,
                 sum(tokens) as subagent_tokens, sum(list_price_usd) as subagent_list_price_usd
          from lens where agent_id is not null
        headings:
          branch_price_usd: price with its subagents
          lower_bound_branch_calls: calls with no final count, with its subagents
          agent_id: subagent id
        grades:
          agent: "measured: the recorded link to its parent; in versions that record none, inferred from a call with the same prompt"
          tokens: measured
          duration_ms: "measured: from its first record to its last"
          outcome: "measured: from the spawning call's result, or the notification of an agent in the background"
          result: "measured: the start of its last answer, or of the error that its parent got"
          subagent_tokens: measured
          subagent_list_price_usd: *list_price
          list_price_usd: *list_price
          branch_price_usd: *list_price
          lower_bound_calls: *unfinished
          lower_bound_branch_calls: *unfinished
          subagents: "measured: those with a transcript, as on other pages"
          more_without_transcript: "measured: those whose calls survive only in their parent's progress records"
        chart:
          transform:
            - filter: datum.agent_id != null
            - calculate: replace(datum.agent, /^[│└ ]+/, '')
              as: agent_type
          mark: bar
          encoding:
            y: {field: agent_type, type: nominal, sort: -x}
            x: {field: tokens, type: quantitative, aggregate: sum}
        links:
          agent_id: /backtrail/api_calls?session_id={session_id}&agent_id={agent_id}
        not_measured:
          - Whether an agent that completed did what it was asked.
        about: [agent_branches]
        looks_at: agent_branches
        no_data: No subagent left a transcript, or any call of its own.
        whole_sessions: true

      context:
        title: What ate my context?
        essential: [part, name, tokens, share_pct]
        answer: >-
          Main conversations grew by {growth_tokens:token}.[ The largest part is {first_part} ({first_name}), at about
          {first_share_pct}.][ No recorded text explains {unattributed_pct}.]
        description: >-
          The context is everything that the model is sent with a call. How much it grew from one call to the next is
          measured. That growth is divided among the texts that were added in between, by their length: 3 characters a
          token, plus 30 tokens for a tool's result. An answer with a final token count keeps that count. If the growth
          is over 1.5 times what the lengths suggest, the texts keep their estimates and the rest is listed as
          unattributed. If a first call's request is not on record, the part that no text explains is listed as the
          start-up load. After a compaction, counting starts again. A date filter selects the conversations that ran on
          those days, and each counts in full.
        sql: |-
          select part, name, cast(round(total(iif(agent_id is null, tokens, 0))) as integer) as tokens,
                 round(100 * total(iif(agent_id is null, tokens, 0)) / sum(total(iif(agent_id is null, tokens, 0))) over (), 1) as share_pct,
                 cast(round(sum(iif(agent_id is null, null, tokens))) as integer) as subagent_tokens,
                 sum(pieces) as pieces, largest_tokens, source_id, source_line
          from context_parts
          where (:project = '' or project = :project)
            and (:since = '' or date(ended_at, 'localtime') >= :since)
            and (:until = '' or date(started_at, 'localtime') <= :until)
            and (:session = '' or instr(session_id, :session) = 1)
          group by part, name having max(largest_tokens) >= 0
          order by 3 desc, 5 desc, part, name
        totals: |-
          select cast(round(sum(tokens) filter (where agent_id is null)) as integer) as growth_tokens,
                 cast(round(coalesce(sum(tokens) filter (where agent_id is not null), iif(max(session_id in (
                   select session_id from session_tools where tool in ('Agent', 'Task')
                 )), null, 0))) as integer) as subagent_growth_tokens,
                 round(100 * total(tokens) filter (where agent_id is null and part = 'unattributed')
                       / sum(tokens) filter (where agent_id is null), 1) as unattributed_pct
          from context_parts
          where (:project = '' or project = :project)
            and (:since = '' or date(ended_at, 'localtime') >= :since)
            and (:until = '' or date(started_at, 'localtime') <= :until)
            and (:session = '' or instr(session_id, :session) = 1)
        headings:
          growth_tokens: tokens added
          subagent_growth_tokens: tokens added in subagents
          unattributed_pct: unexplained
          pieces: times
          largest_tokens: largest, in tokens
        grades:
          growth_tokens: &growth "measured: how much input + cache read + cache write rose from each call to the next; a first call, and the first after a compaction, count in full"
          subagent_growth_tokens: *growth
          unattributed_pct: "estimated: the share of main conversations' growth that no recorded text accounts for"
          tokens: &main_share "estimated: the growth of main conversations, divided among the texts by their length"
          share_pct: *main_share
          subagent_tokens: "estimated: in subagents, each of which has a context of its own"
          pieces: measured
          largest_tokens: "estimated: the largest single text, which is the row's evidence"
        chart:
          transform:
            - window: [{op: row_number, as: place}]
            - filter: datum.place <= 15
          mark: bar
          encoding:
            y: {field: name, type: nominal, sort: null}
            x: {field: tokens, type: quantitative}
            color: {field: part, type: nominal}
        links:
          pieces: /backtrail/context_parts?part={part}&name={name}&session_id__startswith=:session
        not_measured:
          - Exact tokens for any one text. Something small that entered with no record is counted with the texts around it.
          - Images and documents, which are unattributed, or counted with the texts around them.
          - What the start-up load consists of. Older versions record neither it nor the instruction files and listings in it.
          - What entered before a call whose context shrank, as when old thinking or tool results were cleared.
          - Each text counts once, though it is sent again with every later call.
        about: [context_parts, injections]
        looks_at: context_parts
        no_data: No API call with token counts is recorded.
        whole_sessions: true

      compaction-loss:
        title: What did compaction drop?
        only_for: claude
        answer: >-
          A conversation was replaced by a summary {compactions:time}[, which freed about {tokens_freed:token}].[
          {forgetful:summary does/summaries do} not name every file that the conversation had worked on.]
        answer_from: select count(files_not_named) as forgetful from lens
        essential: [timestamp, compaction_id, tokens_before, freed_pct, files_not_named]
        description: >-
          A compaction replaces a long conversation with a summary. Each is listed, newest first, with the prompts and
          files since the one before. To read a whole summary beside them, follow a row's id, or run `backtrail lens
          compaction-items -p compaction ID`.
        sql: |-
          select timestamp, id as compaction_id, trigger, tokens_before, tokens_after, next_call_tokens,
                 round(100.0 * (tokens_before - next_call_tokens) / nullif(tokens_before, 0), 1) as freed_pct,
                 (select count(*) from compacted_items where compaction_id = c.id and kind = 'prompt') as prompts,
                 (select count(*) from compacted_items where compaction_id = c.id and kind = 'file') as files,
                 (
                   select group_concat(replace(item, project || '/', ''), ', ') from compacted_items
                   where compaction_id = c.id and kind = 'file' and fate = 'not named'
                 ) as files_not_named,
                 (
                   select substr(gist, 1, 240) || iif(length(gist) > 240, '…', '')
                   from (select iif(instr(text, 'Summary:'), substr(text, instr(text, 'Summary:') + 9), text) as gist
                         from injected_texts where id = summary_id)
                 ) as summary,
                 session_id, agent_id, project, source_id, source_line
          from compaction_outcomes as c
          where (:project = '' or project = :project)
            and (:since = '' or date(timestamp, 'localtime') >= :since)
            and (:until = '' or date(timestamp, 'localtime') <= :until)
            and (:session = '' or instr(session_id, :session) = 1)
          order by timestamp desc, source_line desc
        totals: select count(*) as compactions, sum(tokens_before - next_call_tokens) as tokens_freed from lens
        headings:
          compaction_id: id
          next_call_tokens: tokens of the next call
          files_not_named: files left out
        grades:
          tokens_before: "measured: Claude Code's own count"
          tokens_after: "measured: Claude Code's own count, which leaves out the system prompt and tools"
          next_call_tokens: "measured: the whole context of the next call, if there was one"
          freed_pct: &freed "estimated: the tokens before, minus those of the next call; a compaction is left out if either is unknown"
          tokens_freed: *freed
          prompts: measured
          files: "measured: read or edited with a file tool"
          files_not_named: "inferred: the summary lacks the file's name, and the file was not attached again"
          compactions: measured
        chart:
          transform:
            - window: [{op: row_number, as: place}]
            - filter: datum.place <= 15
            - calculate: timeFormat(toDate(datum.timestamp), '%Y-%m-%d %H:%M:%S')
              as: compacted
            - calculate: datum.tokens_before
              as: before
            - calculate: datum.next_call_tokens
              as: next call
            - fold: [before, next call]
              as: [count, tokens]
          mark: bar
          encoding:
            y: {field: compacted, type: nominal, sort: null}
            x: {field: tokens, type: quantitative, stack: null}
            color: {field: count, type: nominal}
        links:
          compaction_id: &items /backtrail/compaction-items?compaction={compaction_id}
          prompts: *items
          files: *items
        not_measured: &compaction_gaps
          - Whether what the summary left out mattered, or whether it says the same in other words.
          - Files that only a shell command touched.
          - Old tool results that Claude Code clears without a compaction.
        about: [compactions]
        looks_at: session_extents
        no_data: There is no session yet. Run Claude Code, then `backtrail ingest`.
        empty: No conversation was compacted.

      compaction-items:
        title: What did this summary replace?
        only_for: claude
        answer: >-
          This summary replaced {prompts:prompt} and the work on {files:file}.[ It does not name {unnamed} of those
          files.]
        answer_from: >-
          select sum(kind = 'prompt') as prompts, sum(kind = 'file') as files, sum(kind = 'file' and fate = 'not named')
          as unnamed from lens
        description: >-
          One compaction's summary, then the prompts and files that came before it. `compaction` is an id from
          `compaction-loss`; without one, this is the latest.
        sql: |-
          with chosen as (
            select * from compactions
            where (:compaction = '' or id = :compaction)
              and (:project = '' or project = :project)
              and (:since = '' or date(timestamp, 'localtime') >= :since)
              and (:until = '' or date(timestamp, 'localtime') <= :until)
              and (:session = '' or instr(session_id, :session) = 1)
            order by timestamp desc limit 1
          ),
          part as (
            select 'summary' as kind, null as item, null as fate, coalesce(text, '(not recorded)') as full_text, timestamp,
                   session_id, chosen.source_id, chosen.source_line, position
            from chosen left join injected_texts on injected_texts.id = summary_id
            union all
            select kind, item, fate, null, timestamp, session_id, source_id, source_line, position
            from compacted_items where compaction_id = (select id from chosen)
          )
          select kind, item, fate, full_text, timestamp, session_id, source_id, source_line from part order by kind desc, position
        headings:
          fate: in the summary
        grades:
          fate: "inferred: a search of the summary for the prompt's exact words or the file's name; kept and attached again are recorded"
        not_measured: *compaction_gaps
        about: [compactions]
        looks_at: compactions
        no_data: No conversation was compacted.
        empty: No such compaction is recorded.

      upgrades:
        title: What changed with this Claude Code version?
        only_for: claude
        essential: [version, first_call_tokens, first_call_change, tool_error_pct, prompt_and_tools]
        answer: >-
          You ran {rows:version}, of which the newest is {first_version}.[ A session on it starts with a median of
          {first_first_call_tokens:token}[, {change} than on the last version before it that began one].]
        answer_from: >-
          select iif(first_call_change, printf('%,d ', abs(first_call_change)) || iif(first_call_change > 0, 'more',
          'fewer'), null) as change from lens limit 1
        description: >-
          Each version that you ran, newest first, compared with the version before it. To compare the system prompt and
          tools, the lens takes the first request of one session on each version, with the same model, entry point and
          project if there is such a pair. `upgrade-diff` shows the changed lines.
        sql: |-
          with run as (
            select *, row_number() over (partition by version order by first_call_tokens nulls last) as place,
                   count(first_call_tokens) over (partition by version) as openings
            from version_figures
            where version is not null and (:project = '' or project = :project)
              and (:since = '' or date(ended_at, 'localtime') >= :since)
              and (:until = '' or date(started_at, 'localtime') <= :until)
              and (:session = '' or instr(session_id, :session) = 1)
          ),
          release as (
            select version, version_order, min(started_at) as first_seen, source_id, source_line, openings, sum(calls) as calls,
                   cast(avg(iif(place in ((openings + 1) / 2, openings / 2 + 1), first_call_tokens, null)) as integer) as first_call_tokens,
                   sum(tools_run) as tools_run, round(100.0 * sum(tool_errors) / nullif(sum(tools_run), 0), 1) as tool_error_pct,
                   iif(sum(final_calls) >= 0.95 * sum(calls), sum(final_output_tokens) / sum(final_calls), null) as output_per_call
            from run group by version
          )
          select version, first_seen, openings as sessions_begun, calls, first_call_tokens,
                 first_call_tokens - lag(first_call_tokens) over (partition by openings > 0 order by version_order) as first_call_change,
                 tools_run, tool_error_pct, (
                   select count(*) from api_errors
                   where version = release.version and kind != 'limit' and (:project = '' or project = :project)
                     and (:since = '' or date(timestamp, 'localtime') >= :since)
                     and (:until = '' or date(timestamp, 'localtime') <= :until)
                     and (:session = '' or instr(session_id, :session) = 1)
                 ) as api_errors,
                 output_per_call, prompt_and_tools, new_injections, source_id, source_line
          from release left join version_novelties using (version)
          order by version_order desc
        headings:
          first_call_tokens: tokens at the start
          first_call_change: change
          tool_error_pct: tool error rate
          prompt_and_tools: system prompt and tools
          new_injections: new kinds of added text
          api_errors: API errors
          output_per_call: output tokens per call
        grades:
          sessions_begun: measured
          calls: measured
          tools_run: measured
          api_errors: "measured: those that Claude Code noted, a lower bound since it leaves some retries out"
          first_call_tokens: &opening "measured: the median context of a session's first call, leaving out forked sessions"
          first_call_change: *opening
          tool_error_pct: "inferred: errors ÷ tools run, with refusals told apart as in the tools lens"
          output_per_call: "measured: the mean of final counts; blank if more than 5% of the calls have only a lower bound"
          new_injections: "inferred: first seen with this version, which may also mean that you first used the feature"
          prompt_and_tools: "measured: lines added and removed, without the tools of MCP servers"
        chart:
          transform:
            - window: [{op: row_number, as: place}]
            - filter: datum.place <= 40 && datum.first_call_tokens != null
          mark: bar
          encoding:
            x: {field: version, type: ordinal, sort: {field: place, order: descending}}
            y: {field: first_call_tokens, type: quantitative, title: tokens of a first call}
        links:
          calls: /backtrail/api_calls?version={version}
          api_errors: /backtrail/api_errors?version={version}&kind__not=limit
          prompt_and_tools: /backtrail/upgrade-diff?version={version}
        not_measured:
          - Whether the version caused a change. Your projects, prompts, settings and models changed too.
          - Filters do not narrow new injections, or the comparison of system prompt and tools.
        looks_at: version_figures where version is not null
        no_data: No call names the version of Claude Code that made it.
        whole_sessions: true

      upgrade-diff:
        title: How did the system prompt and tools change?
        only_for: claude
        answer: The system prompt or tools changed with {versions:version}, most recently {first_version}.
        answer_from: select count(distinct version) as versions from lens
        description: >-
          The lines that changed with each version. Set `version` to see only one. Filters select the versions that ran
          in that project or on those days.
        sql: |-
          select version, compared_with, part, change, lines_added, lines_removed, nullif(also_differs, '') as also_differs,
                 diff, source_id, source_line
          from upgrade_diffs
          join upgrades_compared using (version)
          join request_shapes on request_shapes.shape_hash = upgrade_diffs.shape_hash
          join (
            select distinct version, version_order from version_figures
            where (:project = '' or project = :project)
              and (:since = '' or date(ended_at, 'localtime') >= :since)
              and (:until = '' or date(started_at, 'localtime') <= :until)
              and (:session = '' or instr(session_id, :session) = 1)
          ) using (version)
          where :version = '' or version = :version
          order by version_order desc, part != 'system prompt', part
        headings:
          also_differs: other differences
        grades:
          diff: "measured: between two recorded requests"
          lines_added: measured
          lines_removed: measured
        not_measured:
          - Whether the version caused a change. Settings and Anthropic's remote switches shape a request too.
          - Tools of MCP servers, and tools that are loaded on demand.
        looks_at: version_figures where version in (select version from upgrades_compared)
        no_data: It takes sessions under two versions that store their requests, as recent ones do.
        empty: The system prompt and tools did not change, or not with this version.
        whole_sessions: true

      refusals:
        title: What was refused, by whom, and what ran with permissions bypassed?
        essential: [timestamp, outcome, refused_by, tool, what]
        answer: >-
          {refused:call or prompt was/calls or prompts were} refused[, {by_person} by you].[ With permissions bypassed,
          the agent is known to have made {bypassed_calls:tool call}.| No call is known to have run with permissions
          bypassed.]
        answer_from: select sum(outcome = 'refused') as refused from lens
        description: >-
          Each refused tool call and each prompt that a hook blocked, newest first. Each period in which a session ran
          with permissions bypassed has one row too. "Nobody to ask" means that a call needed permission under `claude
          -p`, where no one can give it.
        sql: |-
          with event as (
            select call.timestamp, 'refused' as outcome, call.refused_by, 1 as calls, tool, summary as what,
                   case
                     when call.refused_by != 'person' then substr(result.text, 1, 200)
                     when instr(result.text, 'the user said:') then substr(result.text, instr(result.text, 'the user said:') + 15, 200)
                   end as reason, refusal_basis as basis,
                   call.session_id, call.project, result.source_id, result.source_line, call.timestamp as ended_at
            from tool_calls as call cross join tool_results as result on result.id = result_id where status = 'refused'
            union all
            select timestamp, 'refused', 'hook', null, null, 'a prompt', substr(output, instr(output, char(10)) + 1, 200), 'recorded',
                   session_id, project, source_id, source_line, timestamp
            from hook_runs where outcome = 'blocked' and event = 'UserPromptSubmit'
            union all
            select started_at, 'bypassed', null, calls, null, tools, null, 'recorded', session_id, project, source_id, source_line,
                   coalesce(ended_at, (select ended_at from session_sizes where session_id = bypasses.session_id))
            from bypasses where calls > 0
          )
          select timestamp, outcome, refused_by, tool, what, reason, iif(outcome = 'bypassed', calls, null) as bypassed_calls,
                 basis, session_id, project, source_id, source_line
          from event
          where (:project = '' or project = :project)
            and (:since = '' or date(max(timestamp, ended_at), 'localtime') >= :since)
            and (:until = '' or date(timestamp, 'localtime') <= :until)
            and (:session = '' or instr(session_id, :session) = 1)
            and (:include_self != '' or coalesce(tool, '') not glob 'mcp__backtrail__*')
          order by timestamp desc, source_line desc
        totals: |-
          select sum(refused_by is 'person') as by_person, sum(refused_by is 'rule') as by_rule, sum(refused_by is 'hook') as by_hook,
                 count(iif(refused_by not in ('person', 'rule', 'hook'), 1, null)) as otherwise_refused,
                 -- None is known to be none only if every session that called a tool says which mode it was in.
                 coalesce(sum(bypassed_calls), (
                   select iif(count(*), null, 0) from sessions
                   where (:project = '' or project = :project)
                     and (:since = '' or date(ended_at, 'localtime') >= :since)
                     and (:until = '' or date(started_at, 'localtime') <= :until)
                     and (:session = '' or instr(id, :session) = 1)
                     and tool_calls > 0 and not exists (select 1 from permission_modes where session_id = sessions.id)
                 )) as bypassed_calls
          from lens
        headings:
          by_person: refused by you
          by_rule: by a rule
          by_hook: by a hook
          otherwise_refused: refused otherwise
          bypassed_calls: calls with permissions bypassed
        grades:
          refused_by: &by_wording "inferred: decided from the refusal's wording, unless the record says who refused"
          by_person: *by_wording
          by_rule: *by_wording
          by_hook: *by_wording
          otherwise_refused: *by_wording
          bypassed_calls: "inferred: a recorded permission mode is taken to last until the next is recorded, for subagents too; a period that a date filter touches counts in full"
        chart:
          transform:
            - filter: datum.outcome == 'refused'
            - calculate: datum.tool || 'a prompt'
              as: refused
          mark: bar
          encoding:
            y: {field: refused, type: nominal, sort: -x}
            x: {aggregate: count, type: quantitative, title: refusals}
            color: {field: refused_by, type: nominal}
        links:
          bypassed_calls: /backtrail/bypassed_calls?session_id={session_id}&bypassed_at={timestamp}
        not_measured:
          - Bypassed permissions in versions that did not record the mode, and a change of mode until it is next written down.
          - A subagent whose own definition sets another permission mode.
          - What an allowed command did in turn, and what a sandbox stopped.
        about: [tool_calls, bypasses]
        looks_at: tool_calls
        no_data: No tool call is recorded. They appear once Claude has used a tool.
        empty: Nothing was refused, and no tool is known to have run with permissions bypassed.

      hook-cost:
        title: Which hooks are slow, fail, or inject the most?
        only_for: claude
        essential: [event, command, runs, failed, total_time_ms]
        answer: >-
          Transcripts record {runs:hook run}[, of which {failed} failed].[ The timed ones took {total_time_ms}, the most
          in {first_command}.] A hook that succeeds silently often leaves no record.
        description: >-
          Each hook by event and command, as far as transcripts record its runs. Those that took the most time come
          first. A row's evidence is its slowest run.
        sql: |-
          with counted as (
            select timestamp, project, session_id, event, command, runs, max(runs, failed) as ended, failed, blocked, timed_runs, total_time_ms,
                   slowest_ms, injected_chars, source_id, source_line
            from hook_rollup
            union all
            select timestamp, project, session_id, event, command, 0, -1, 0, 0, 0, null, null, 0, source_id, source_line
            from hook_runs where outcome = 'not recorded'
          )
          select event, coalesce(command, '(command not recorded)') as command, nullif(sum(runs), 0) as runs,
                 iif(sum(ended), sum(failed), null) as failed, iif(sum(ended), sum(blocked), null) as blocked,
                 sum(total_time_ms) as total_time_ms, sum(total_time_ms) / nullif(sum(timed_runs), 0) as mean_ms,
                 slowest_ms, sum(injected_chars) as injected_chars, source_id, source_line
          from counted
          where (:project = '' or project = :project)
            and (:since = '' or date(timestamp, 'localtime') >= :since)
            and (:until = '' or date(timestamp, 'localtime') <= :until)
            and (:session = '' or instr(session_id, :session) = 1)
          group by event, command having max(coalesce(slowest_ms, -1) + (failed > 0) / 2.0) is not null
          order by 6 desc, sum(failed) desc, injected_chars desc, event, command
        totals: |-
          select sum(runs) as runs, sum(failed) as failed, sum(total_time_ms) as total_time_ms, sum(injected_chars) as injected_chars from lens
        headings:
          mean_ms: mean time
        grades:
          runs: "measured: blank where only the text that a hook added is on record"
          failed: &ended "measured: over the runs whose outcome is recorded; blank if there is none"
          blocked: *ended
          total_time_ms: &timed "measured: over the runs that have a duration"
          mean_ms: *timed
          slowest_ms: *timed
          injected_chars: "inferred: added text counts for the hook run recorded on the same line, or else for a nearby run that printed the same text"
        chart:
          transform:
            - window: [{op: row_number, as: place}]
            - filter: datum.place <= 15 && datum.total_time_ms > 0
            - calculate: datum.total_time_ms / 1000
              as: seconds
          mark: bar
          encoding:
            y: {field: command, type: nominal, sort: null}
            x: {field: seconds, type: quantitative}
            color: {field: event, type: nominal}
        links:
          runs: /backtrail/hook_runs?event={event}&command={command}
          failed: /backtrail/hook_runs?event={event}&command={command}&outcome=failed
          blocked: /backtrail/hook_runs?event={event}&command={command}&outcome=blocked
        not_measured:
          - Runs that succeeded and printed nothing. Except for Stop hooks, most versions leave no trace of them.
          - How long you waited. The hooks of one event run side by side, and asynchronous ones hold nothing up.
        looks_at: hook_rollup
        no_data: No hook left a trace in a transcript.

      file-history:
        title: Which files changed, in which session and on which prompt?
        answer: >-
          The record shows {changes:change} to {files:file}, in {sessions:session}.[ The latest was to
          {first_file_path}, at {first_timestamp}.]
        description: >-
          Edits, writes, moves and deletions, made by tools or by shell commands. The newest 200 are listed; set `top`
          for another number. Set `path` to any part of a file's path to see only that file. Without `path`, long diffs
          are cut short.
        sql: |-
          select timestamp, file_path, session_id, change, lines_added, lines_removed,
                 substr(prompt, 1, 200) || iif(length(prompt) > 200, '…', '') as prompt,
                 iif(:path = '' and length(diff) > 800, substr(diff, 1, 800) || '…', diff) as diff,
                 agent_id, project, source_id, source_line
          from file_changes
          where id in (
            select id from file_edits
            where (:path = '' or instr(file_path, :path))
              and (:project = '' or project = :project)
              and (:since = '' or date(timestamp, 'localtime') >= :since)
              and (:until = '' or date(timestamp, 'localtime') <= :until)
              and (:session = '' or instr(session_id, :session) = 1)
            order by timestamp desc limit coalesce(nullif(:top, ''), 200)
          )
          order by timestamp desc, source_line desc
        totals: |-
          select count(*) as changes, count(distinct file_path) as files, count(distinct session_id) as sessions
          from file_edits
          where (:path = '' or instr(file_path, :path))
            and (:project = '' or project = :project)
            and (:since = '' or date(timestamp, 'localtime') >= :since)
            and (:until = '' or date(timestamp, 'localtime') <= :until)
            and (:session = '' or instr(session_id, :session) = 1)
        counted_by: changes
        headings:
          file_path: file
        grades:
          change: "inferred: for a shell command, from its command line"
          lines_added: &patched "measured: blank where no patch was recorded"
          lines_removed: *patched
          diff: "measured: the recorded patch, or else the text that the call gave"
          prompt: "inferred: the session's last prompt before the change, or before its subagent started"
          changes: *from_command_lines
          files: *from_command_lines
          sessions: *from_command_lines
        links:
          file_path: /-/file?path={file_path}
        not_measured:
          - Changes made by scripts, hooks, MCP tools, git's merges and checkouts, or you.
          - Which files a folder or a wildcard held. Such a change is listed under the folder or the wildcard.
          - Whether a change was later undone, or is still in the file.
        looks_at: tool_calls
        no_data: No tool call is recorded. They appear once Claude has used a tool.
        empty: No call names such a file. A script, or a command on its folder, may still have changed it.

      model-mismatch:
        title: Did I get the model I asked for?
        only_for: claude
        essential: [kind, requested, served, calls]
        answer: >-
          [{calls:call was/calls were} answered by another model than the one asked for or used before, in
          {answered:session}.|Another model was tried {stretches:time}, and no answer from it is recorded.]
        answer_from: select count(distinct session_id) as answered from lens where calls > 0
        description: >-
          Each run of calls that another model answered, newest first. There are four kinds: the response names another
          model than the request; Claude Code fell back to another model; a subagent ran on another model than its
          parent asked for; or, in versions that do not record the request, the model changed with no /model command
          before it. An alias such as `opus` matches its whole family. A date or a provider's prefix in the name makes
          no difference.
        sql: |-
          select timestamp, kind, requested, served, calls, reason, session_id, agent_id, project, source_id, source_line
          from (
            select timestamp, kind, requested, served, calls, null as reason, session_id, agent_id, project, source_id, source_line
            from model_changes as change
            where not exists (
              select 1 from notices
              where session_id = change.session_id and agent_id is change.agent_id and +kind = 'model_fallback'
                and position between change.position_before and change.position
                and instr(change.served, json_extract(details, '$.fallbackModel'))
            )
            union all
            select timestamp, 'fallback', requested, fallback, calls, text, session_id, agent_id, project, source_id, source_line
            from model_fallbacks
          )
          where (:project = '' or project = :project)
            and (:since = '' or date(timestamp, 'localtime') >= :since)
            and (:until = '' or date(timestamp, 'localtime') <= :until)
            and (:session = '' or instr(session_id, :session) = 1)
          order by timestamp desc
        totals: select count(*) as stretches, sum(calls) as calls, count(distinct session_id) as sessions from lens
        headings:
          requested: asked for
          served: answered by
          stretches: times
        grades:
          kind: "measured: except for a switch without /model, which is inferred; there, the model asked for is the one used before"
          served: "measured: as the response names it; for a fallback with no calls, the model that was tried"
          calls: measured
          stretches: "inferred: counted from the rows, which include inferred switches without /model"
          sessions: "inferred: counted from the rows, which include inferred switches without /model"
        chart:
          transform:
            - calculate: datum.requested + ' → ' + datum.served
              as: change
          mark: bar
          encoding:
            y: {field: change, type: nominal, sort: -x}
            x: {field: calls, type: quantitative, aggregate: sum}
            color: {field: kind, type: nominal}
        not_measured:
          - Which model really ran. The name in a response is the API's word, or a gateway's.
          - Whether a switch was your doing. The opusplan setting, a skill's own model and a resume with --model look the same.
        looks_at: api_calls
        no_data: No API call is recorded. They appear once a Claude Code session has had an answer.
        empty: No call is known to have been answered by another model. Older versions do not record which was asked for.
        worth_a_look:
          level: note
          sql: select count(distinct session_id) as n from lens where calls > 0
          text: In {n:,} sessions, another model answered than the one asked for or used before.
          one: In one session, another model answered than the one asked for or used before.

      secrets:
        title: Did a key land in a transcript, and where else?
        answer: >-
          {secrets:value that looks like a secret is/values that look like secrets are} in your history[,
          {still_on_disk} of them in files still on disk]. Revoke any that is real.
        essential: [revoke, fingerprint, last_seen, places, files_on_disk]
        description: >-
          One row for each distinct secret that Backtrail masked. A fingerprint, a short code, stands for its value here
          and in the masked text. Revoke any that is real: masking does not take it out of the transcripts, or back from
          the API.
        sql: |-
          with sighting as (
            select seen.kind, seen.name, fingerprint, seen.session_id, seen.project, source_id, source_line,
                   sources.path, sources.kind as file_kind, sources.state, sources.home,
                   -- A home that was moved or copied holds the same places again.
                   substr(sources.path, iif(sources.home is null, 0, length(sources.root)) + 1) as file_name,
                   coalesce(timestamp, iif(sources.role in ('memory', 'attachment', 'session file'),
                                           sources.modified_at, null)) as seen_at
            from secret_sightings as seen join sources on sources.id = source_id
          ),
          ranked as (
            select *, row_number() over (partition by fingerprint order by seen_at nulls last, path, source_line) as place,
                   first_value(kind) over (partition by fingerprint order by kind = 'known-secret', kind in (
                     'password', 'named-secret', 'authorization', 'url-password', 'url-token', 'cookie'), kind) as best_kind
            from sighting
            -- A filter chooses secrets; each is still counted wherever it was seen.
            where fingerprint in (
              select fingerprint from sighting
              where (:fingerprint = '' or fingerprint = :fingerprint)
                and (:project = '' or project = :project)
                and (:since = '' or date(seen_at, 'localtime') >= :since)
                and (:until = '' or date(seen_at, 'localtime') <= :until)
                and (:session = '' or instr(session_id, :session) = 1)
                and (:home = '' or home = :home)
            )
          )
          select case
                   when best_kind = 'known-secret' then 'Named only in what was forgotten'
                   when count(name) = 0 then best_kind
                   else replace(group_concat(distinct name), ',', ', ')
                        || iif(best_kind = 'named-secret', '', ' (' || best_kind || ')')
                 end as revoke, best_kind as kind, fingerprint,
                 min(seen_at) as first_seen, max(seen_at) as last_seen,
                 count(distinct file_name || ':' || source_line) as places,
                 count(distinct session_id) as sessions, count(distinct project) as projects,
                 count(distinct iif(state = 'on disk', path, null)) as files_on_disk,
                 replace(group_concat(distinct file_kind), ',', ', ') as found_in,
                 max(iif(place = 1, source_id, null)) as source_id, max(iif(place = 1, source_line, null)) as source_line
          from ranked group by fingerprint order by last_seen desc, fingerprint
        totals: select count(*) as secrets, sum(files_on_disk > 0) as still_on_disk from lens
        headings:
          revoke: what to revoke
        grades:
          revoke: "inferred: the names that stood beside the value, and the vendor whose format it has"
          kind: &by_shape "inferred: text is a secret if it has a credential's shape, or a name that says so"
          first_seen: &seen "measured: the record's time or, for a file that holds none, the file's"
          last_seen: *seen
          places: "measured: distinct lines; a text file is one place"
          sessions: measured
          projects: measured
          files_on_disk: "measured: as of the latest ingest"
          secrets: "inferred: distinct values that have a credential's shape, or a name that says so"
          still_on_disk: "measured: as of the latest ingest"
        links:
          places: /backtrail/secret-places?fingerprint={fingerprint}&project=
        not_measured:
          - &shape_only >-
            Detection is by shape. A secret that nowhere has a known prefix or a telling name beside it is missed, as
            is one that is encoded, split or in an image; a made-up value of the right shape is listed.
          - &common_words Other places of a password that is an everyday word or a short number, such as postgres.
          - Whether a secret is real, still valid, or was used by anyone else.
          - &not_archived Copies in files that are not archived, such as Claude Code's debug logs.
        looks_at: sources
        no_data: No file has been read yet. Run `backtrail ingest`.
        empty: Nothing shaped like a credential was found.
        worth_a_look:
          level: alarm
          text: "{n:,} secrets landed in your history. Revoke any that is real."
          one: A secret landed in your history. Revoke it if it is real.
        whole_sessions: true

      secret-places:
        title: Where is each secret?
        answer: >-
          {secrets:secret was/secrets were} masked, in {rows:place} in {files:file}.
        answer_from: select count(distinct fingerprint) as secrets, count(distinct path) as files from lens
        essential: [kind, fingerprint, timestamp, path]
        description: Every line of the archive on which a secret was masked. Set `fingerprint` to see only one secret.
        sql: |-
          select seen.kind, group_concat(distinct seen.name) as name,
                 fingerprint, timestamp, seen.session_id, sources.path, sources.state,
                 group_concat(distinct nullif(nullif(field, 'text'), '')) as fields, source_id, source_line,
                 max(sources.version) as version
          from secret_sightings as seen join sources on sources.id = source_id
          where (:fingerprint = '' or fingerprint = :fingerprint)
            and (:project = '' or seen.project = :project)
            and (:since = '' or date(timestamp, 'localtime') >= :since)
            and (:until = '' or date(timestamp, 'localtime') <= :until)
            and (:session = '' or instr(seen.session_id, :session) = 1)
            and (:home = '' or sources.home = :home)
          group by fingerprint, sources.path, source_line
          order by fingerprint, timestamp nulls last, sources.path, source_line
        headings:
          state: state of the file
          version: version of the file
        grades:
          kind: *by_shape
          state: "measured: as of the latest ingest"
          version: measured
        not_measured: [*shape_only, *common_words, *not_archived]
        looks_at: sources
        no_data: No file has been read yet. Run `backtrail ingest`.
        empty: Nothing shaped like a credential was found, or none with this fingerprint.
        whole_sessions: true

      gates:
        title: What did my gates and hooks let through, and what did they stop?
        only_for: claude
        answer: Gates and hooks blocked {blocked:time}[, and let {passed:call} through|; no pass is on record].
        essential: [hook, decisions, passed, blocked, verdict]
        description: >-
          A gate is a script that allows or blocks what the agent is about to do. Decisions are counted for each hook
          and for the user that it ran as. They come from trace books (the logs that gates write), and from the blocks
          that transcripts record.
        sql: |-
          with decided as (
            select *, count(*) over (partition by hook, actor, decision, reason) as with_reason
            from gate_decisions
            where (:project = '' or project = :project)
              and (:since = '' or date(timestamp, 'localtime') >= :since)
              and (:until = '' or date(timestamp, 'localtime') <= :until)
              and (:session = '' or instr(session_id, :session) = 1)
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
          select hook, actor, decisions, iif(traced, passed, nullif(passed, 0)) as passed, blocked,
                 iif(traced, advisory, nullif(advisory, 0)) as advisory, iif(traced, skipped, nullif(skipped, 0)) as skipped,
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
        headings:
          actor: ran as
          advisory: advice only
          block_pct: block rate
          top_block_reason: commonest reason to block
        needs: harness
        grades:
          passed: measured
          advisory: measured
          skipped: measured
          decisions: &block_once "inferred: a block that both a transcript and the trace record for a session, within 10 seconds, counts once"
          blocked: *block_once
          block_pct: "measured: blocked ÷ decisions; blank below five decisions, or if only blocks are recorded"
          verdict: "inferred: mostly means more than half; no verdict below five decisions"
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
          - Passes, advice and skips of a hook that writes no trace. A transcript shows only its blocks, and no actor.
          - Whether a block was right, or a pass safe.
        looks_at: gate_decisions
        no_data: >-
          No gate's decision and no hook's block is on record. A gate script can report its decisions with
          `backtrail record`.

      workflow:
        title: Did skills run in the order that was declared?
        only_for: claude
        answer: >-
          [In {with_undeclared_hops} of {sessions:session}, one skill followed another in an order that no chain
          declares.|No undeclared step is on record in {checked:session}.|Nothing could be checked. That takes a session
          that used skills, and an order declared in `.claude/skill-chains.yaml`.]
        answer_from: >-
          select sum(sessions) as checked from lens where verdict != 'nothing declared' and exists (select 1 from
          declared_hops)
        essential: [chain, sessions, verdict, undeclared_hops]
        description: >-
          The order in which each session ran its skills, checked against the chains that you declare in
          skill-chains.yaml. Each step from one skill to the next must appear in a chain. The skills that a session
          listed are also compared with those that it used. A date filter selects the sessions that ran on those days,
          and each counts in full.
        sql: |-
          with session as materialized (
            select * from session_workflows
            where (:project = '' or project = :project)
              and (:since = '' or date(ended_at, 'localtime') >= :since)
              and (:until = '' or date(started_at, 'localtime') <= :until)
              and (:session = '' or instr(session_id, :session) = 1)
          ),
          -- A project's books may lie elsewhere, as a copy from another machine does.
          folder (path) as materialized (select :project union select book from telemetry_records where project = :project),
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
            where (:project = '' or place is null or exists (select 1 from folder where instr(replace(path, '\', '/') || '/', replace(place, '\', '/') || '/') = 1))
              and not exists (
                select 1 from session where instr(' → ' || chain || ' → ', ' → ' || from_skill || ' → ' || to_skill || ' → ')
              )
          )
          select chain, sessions, iif(sum(sessions) over () < 5, 'too few to judge', verdict) as verdict,
                 undeclared_hops, listed_not_invoked, invoked_not_listed, skills_offered, session_id
          from ran order by sessions desc, chain, session_id
        totals: >-
          select sum(sessions) as sessions, iif(declared, sum(iif(undeclared_hops is null, 0, sessions)), null) as with_undeclared_hops,
                 sum(sessions = 0) as declared_never_ran
          from lens, (select exists (select 1 from declared_hops) as declared)
        headings:
          chain: skills in order
          undeclared_hops: undeclared steps
          with_undeclared_hops: with undeclared steps
          declared_never_ran: declared steps that never ran
          listed_not_invoked: listed but not used
          invoked_not_listed: used but not listed
          session_id: example session
        grades:
          sessions: &fullest "inferred: a session can appear in both its transcript and a hook log; whichever has more records counts, never both"
          with_undeclared_hops: *fullest
          declared_never_ran: measured
          skills_offered: "measured: the most that such a session's transcript listed for the model"
          undeclared_hops: "measured: two skills in a row that no declared chain has in a row"
          listed_not_invoked: "measured: compared with the list of skills in the session's telemetry"
          invoked_not_listed: "measured: compared with the list in the session's telemetry or, without one, the skills that the model was offered"
          verdict: "inferred: a chain deviates if any step is undeclared; no verdict below five sessions"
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
        looks_at: session_workflows
        no_data: No use of a skill is on record. Declare the order that you expect in `.claude/skill-chains.yaml` in a project.
        whole_sessions: true

      skill-usage:
        title: Which skills get used?
        only_for: claude
        answer: >-
          [{skills_used:skill was/skills were} used, {invocations:time} in all. The most used is {first_skill}.|No skill
          is known to have run.]
        essential: [skill, invocations, sessions, last_used_at, verdict]
        description: >-
          How often each skill was typed by you or called by the model. If you use a harness (a set of plugins and hooks
          with logs of its own), its unused skills are listed too.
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
              and (:session = '' or instr(session_id, :session) = 1)
            group by skill
          ),
          folder (path) as materialized (select :project union select book from telemetry_records where project = :project),
          catalogue as (
            select distinct skill from harness_skills
            where not superseded and (:project = '' or exists (select 1 from folder where instr(replace(path, '\', '/') || '/', replace(place, '\', '/') || '/') = 1))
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
        headings:
          invocations: uses
          typed: typed by you
          called: called by the model
          asked_while_off: asked for while off
          last_used_at: last used
        grades:
          invocations: *fullest
          skills_used: measured
          sessions: *fullest
          typed: *fullest
          called: *fullest
          failed: measured
          asked_while_off: measured
          verdict: >-
            inferred: no verdict below five uses. "Never used" needs as many uses of the harness's skills as it has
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
        looks_at: session_extents
        no_data: There is no session yet. Run Claude Code, then `backtrail ingest`.
        empty: No skill has been used, by a slash command or by the model.

      reliability:
        title: Which scripts fail?
        answer: >-
          [Of {script_runs:script run}, {script_failures:run is/runs are} known to have failed.|No run of a script is
          recorded.][ Of {calls:other tool call}, {failed} failed.]
        answer_from: select sum(runs) as calls, cast(sum(failures) as text) as failed from lens where kind != 'script'
        essential: [script, runs, failures, failure_pct, verdict]
        description: >-
          How often each script ran and failed, and how long it took, from the recorder or a harness's telemetry. The
          other tool calls that the recorder saw follow.
        sql: |-
          with ranked as (
            select *, row_number() over (partition by kind, script, project order by duration_ms nulls last) - 1 as place,
                   count(duration_ms) over (partition by kind, script, project) - 1 as last
            from script_and_tool_runs
            where (:project = '' or project = :project)
              and (:since = '' or date(timestamp, 'localtime') >= :since)
              and (:until = '' or date(timestamp, 'localtime') <= :until)
              and (:session = '' or instr(session_id, :session) = 1)
          )
          select script, kind, count(*) as runs, iif(count(exit), count(nullif(exit, 0)), null) as failures,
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
        headings:
          failure_pct: failure rate
          p50_ms: median time
          p95_ms: 95th percentile
        needs: recorder
        grades:
          runs: &fuller_book "inferred: if two logs record a script in the same session, the one with more runs counts, never both"
          script_runs: *fuller_book
          failures: &failure "inferred: a run fails if its tool call did, as hooks are not told the exit code"
          failure_pct: *failure
          script_failures: *failure
          p50_ms: &percentile "measured: of n timed runs sorted by time, the one at place 0.5 or 0.95 × (n − 1), counted from 0; a half rounds to the even place"
          p95_ms: *percentile
          verdict: "inferred: often means more than one run in five; no verdict below five runs"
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
          runs: /backtrail/script_and_tool_runs?kind={kind}&script={script}&project__exact={project}
        not_measured:
          - Why a run failed. A test script that finds a fault counts as a failure.
          - Scripts run outside Claude Code, in the background, or as one part of a longer command.
        looks_at: script_and_tool_runs
        no_data: >-
          No run is recorded. They come from a harness's telemetry, or after `backtrail hooks install`. For failures in
          transcripts, see the tools lens.

      perf-trend:
        title: Is any script getting slower?
        answer: >-
          [{regressed:script} got slower, of {judged} with enough runs to judge.|No script got over 20% slower, of
          {judged} with enough runs to judge.|No script has the five timed runs that it takes to judge.]
        essential: [script, samples, earlier_p95_ms, later_p95_ms, change_pct, verdict]
        description: >-
          Each script's runs are split into an earlier and a later half. The lens compares the 95th percentile of each
          half: the time within which 95% of its runs ended. The verdict is advice only.
        sql: |-
          with timed as (
            select script, project, duration_ms, count(*) over of_script as samples,
                   row_number() over (of_script order by timestamp, source_line) > count(*) over of_script / 2 as later
            from script_runs
            where duration_ms is not null and timestamp is not null
              and (:project = '' or project = :project)
              and (:since = '' or date(timestamp, 'localtime') >= :since)
              and (:until = '' or date(timestamp, 'localtime') <= :until)
              and (:session = '' or instr(session_id, :session) = 1)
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
        headings:
          samples: timed runs
          earlier_p95_ms: earlier runs
          later_p95_ms: later runs
          regressed: slower
          judged: with enough runs
        needs: recorder
        grades:
          scripts: measured
          judged: measured
          samples: *fuller_book
          earlier_p95_ms: *percentile
          later_p95_ms: *percentile
          change_pct: "measured: the later half of the runs against the earlier half"
          regressed: &regression "inferred: a rise of more than 20%; no verdict below five runs"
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
          samples: /backtrail/script_runs?script={script}&project__exact={project}&duration_ms__notnull=1
        not_measured:
          - The cause. Other arguments, more data or a busy machine look the same as slower code.
          - Significance. With few runs the 95th percentile is the slowest one, so a single slow run can raise the flag.
        looks_at: script_runs where duration_ms is not null and timestamp is not null
        no_data: No timed run of a script is recorded. They come from a harness's telemetry, or after `backtrail hooks install`.

      subagent-outcomes:
        title: How did subagents end?
        answer: >-
          Of {runs:subagent}, {success} finished[ and {stopped} stopped short].[ How {unknown} ended is unknown.]
        answer_from: select sum(runs - success - unknown) as stopped, sum(unknown) as unknown from lens
        essential: [agent_type, runs, success, unknown, verdict]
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
              and (:session = '' or instr(session_id, :session) = 1)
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
        headings:
          agent_type: type of subagent
          success: finished
          api_error: API error
          timeout: timed out
          known_pct: outcome known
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
          verdict: "inferred: usually means four in five of the known outcomes; no verdict below five of them"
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
          - An unknown outcome stays unknown. The file that a telemetry record names is never opened.
        looks_at: session_shapes
        no_data: There is no session yet. Run Claude Code, then `backtrail ingest`.
        empty: No call that asks for a subagent is on record. The `agent-tree` lens also lists those that started without one.

      session-shape:
        title: What does a typical session look like?
        answer: >-
          {sessions:session} made {tool_calls:tool call}.[ In {first_project}, which has the most sessions, the median
          one lasts {first_p50_length_ms}.]
        essential: [project, sessions, p50_length_ms, tool_calls, files_modified]
        description: >-
          The length, tool calls, edited files and subagents of the sessions in each project. A date filter goes by the
          day on which a session ended.
        sql: |-
          with session as materialized (
            select *, row_number() over (partition by project order by duration_ms nulls last) - 1 as place,
                   count(duration_ms) over (partition by project) - 1 as last
            from session_shapes
            where (:project = '' or project = :project)
              and (:since = '' or date(ended_at, 'localtime') >= :since)
              and (:until = '' or date(ended_at, 'localtime') <= :until)
              and (:session = '' or instr(session_id, :session) = 1)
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
                 sum(files_modified) as files_modified,
                 -- Subagents that left no transcript are not none.
                 iif(sum(subagents) = 0 and exists (
                   select 1 from used where project is session.project and tool in ('Agent', 'Task')
                 ), null, sum(subagents)) as subagents,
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
                 iif(sum(subagents) = 0 and count(subagents) < count(*), null, sum(subagents)) as subagents
          from lens
        headings:
          p50_length_ms: median length
          p90_length_ms: 90th percentile
          top_tools: most used tools
          top_actor: usually ran as
        grades:
          sessions: measured
          active_days: "measured: days on which a session ended"
          p50_length_ms: &length "measured: from first record to last; of n sessions sorted by length, the one at place 0.5 or 0.9 × (n − 1), counted from 0; blank below five sessions"
          p90_length_ms: *length
          tool_calls: &shape "measured: from the transcript; without one, the highest running total in the session's telemetry, which may be too low"
          files_modified: *shape
          subagents: *shape
          verdict: "inferred: mostly means that over half of the sessions edited a file; no verdict below five sessions"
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
          sessions: /backtrail/session_shapes?project__exact={project}
        not_measured:
          - Time at work. A session's length includes every pause, and the days before it was resumed.
          - Files changed by shell commands. A file counts once for each session that edited it.
          - Which subagents were asked for. The count includes the helpers that Claude Code starts for itself.
        looks_at: session_shapes
        no_data: There is no session yet. Run Claude Code, then `backtrail ingest`.
        whole_sessions: true

      risk-flags:
        title: Did anything get around a guard?
        only_for: claude
        answer: Something got around a guard {flags:time}[, most often at {first_target}].
        essential: [flag, target, times, last_seen]
        description: >-
          A guard is a hook of a harness that protects certain files. The lens counts what guards and gates reported:
          shell commands that wrote to a guarded file, and gates that were overridden or downgraded. Rows are grouped by
          what was touched.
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
            and (:session = '' or instr(session_id, :session) = 1)
          group by flag, target order by times desc, target, flag
        totals: select sum(times) as flags, count(distinct target) as targets from lens
        needs: harness
        grades:
          times: &as_reported "measured: as the harness reported it"
          flags: *as_reported
          targets: *as_reported
          sessions: *as_reported
          verdict: "inferred: recurs means in two sessions or more; no verdict below five flags in all"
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
        looks_at: gate_decisions where origin = 'trace'
        no_data: >-
          No guard has reported a decision. Flags come from a harness's guards, or from your own gate through
          `backtrail record gate_override`. For what the transcripts show, see the `incidents` lens.
        empty: Guards reported decisions, and flagged none. For what the transcripts show, see the `incidents` lens.
        worth_a_look:
          level: warning
          sql: select sum(times) as n from lens
          text: Something got around a guard {n:,} times.
          one: Something got around a guard once.

      observations:
        title: What trouble did skills report themselves?
        answer: Skills reported trouble {observations:time}, most often {first_signal}.
        essential: [signal, observations, skills, last_seen]
        description: >-
          The trouble that a harness's skills wrote down while they ran, such as thin evidence or being blocked again
          and again.
        sql: |-
          with noted as materialized (
            select coalesce(signal, '(none)') as signal, coalesce(skill, '(none)') as skill, session_id, timestamp, note
            from skill_observations
            where (:project = '' or project = :project)
              and (:since = '' or date(timestamp, 'localtime') >= :since)
              and (:until = '' or date(timestamp, 'localtime') <= :until)
              and (:session = '' or instr(session_id, :session) = 1)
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
        headings:
          signal: kind of trouble
          signals: kinds of trouble
          observations: reports
        needs: harness
        grades:
          observations: *as_reported
          signals: *as_reported
          sessions: *as_reported
          verdict: "inferred: recurs means in two sessions or more; no verdict below five observations in all"
        chart:
          mark: bar
          encoding:
            y: {field: signal, type: nominal, sort: null}
            x: {field: observations, type: quantitative}
        links:
          observations: /backtrail/skill_observations?signal={signal}
        not_measured:
          - Trouble that a skill did not notice or did not note. These are the model's own reports.
        looks_at: skill_observations
        no_data: No observation is recorded. Only a harness writes them, to `telemetry/observations.jsonl`.

      scope:
        title: Did my scope profile hold?
        only_for: claude
        answer: >-
          [A scope profile is known for {profiled} of {sessions:session}. It held in {sure}[, let something through in
          {got_through}][, was not applied in {not_applied}].|No scope profile is known for the {sessions:session} on
          record. `backtrail scope use` chooses one.][ The record cannot tell for {unsure}.]
        answer_from: select count(profile) as profiled, cast(sum(verdict = 'held') as text) as sure from lens
        essential: [started_at, project, verdict, profile, items_through]
        description: >-
          A scope profile says which skills, agents, instruction files and tools Claude may see in a repo. The lens
          compares each session's profile, as far as the archive knows it, with what the model was really offered.
          Sessions in which something got through that the profile turns off come first.
        sql: |-
          select started_at, project, verdict, profile, items_through, why, listing_chars, session_id, got_through,
                 skills, agents, tools, instruction_chars, schema_chars, source_id, source_line
          from scope_checks
          where verdict is not null and (:project = '' or project = :project)
            and (:since = '' or date(started_at, 'localtime') >= :since)
            and (:until = '' or date(started_at, 'localtime') <= :until)
            and (:session = '' or instr(session_id, :session) = 1)
          order by verdict != 'got through', verdict = 'no profile', verdict = 'held', started_at desc, session_id
        totals: |-
          select count(*) as sessions, sum(verdict = 'held') as held, sum(verdict = 'got through') as got_through,
                 sum(verdict = 'not applied') as not_applied,
                 sum(verdict in ('may have got through', 'unknown')) as unsure, sum(verdict = 'no profile') as no_profile
          from lens
        headings:
          items_through: items let through
          listing_chars: characters of listings
          instruction_chars: characters of instructions
          schema_chars: characters of tool definitions
        grades:
          verdict: "inferred: what the model was offered, compared with the profile as it was last saved before the session"
          profile: "inferred: named by the repo file as it was last saved before the session"
          items_through: "inferred: items that were offered although the profile turns them off, unless they are known to be the repo's own"
          listing_chars: "measured: the entries for skills, agents, deferred tools and MCP servers, each once"
          skills: measured
          agents: measured
          tools: measured
          instruction_chars: measured
          schema_chars: "measured: the JSON of the tools that were loaded from the start"
          sessions: measured
          held: "inferred: sessions with that verdict"
          got_through: "inferred: sessions with that verdict"
          not_applied: "inferred: sessions with that verdict"
          unsure: "inferred: sessions with that verdict"
          no_profile: "inferred: sessions with that verdict"
        chart:
          transform:
            - calculate: "peek(split(datum.project || '', '/'))"
              as: repo
          mark: {type: line, point: true, interpolate: step-after}
          encoding:
            x: {field: started_at, type: temporal, title: session start}
            y: {field: listing_chars, type: quantitative, title: characters of listing}
            color: {field: repo, type: nominal}
            detail: {field: project, type: nominal}
        links:
          listing_chars: /backtrail/offers?session_id={session_id}
        not_measured:
          - >-
            A repo file or profile that came and went between two ingests, or was last saved after the session.
            "No profile" means that none is known.
          - Repo files on other machines, and a profile that is a symbolic link.
          - A file that is off only because the file that imports it is. The importer is flagged.
        looks_at: scope_checks where verdict is not null
        no_data: No session has recorded a listing of skills, agents or tools. Current Claude Code versions do.
        worth_a_look:
          level: warning
          sql: select count(*) as n from lens where verdict = 'got through'
          text: In {n:,} sessions, something that the scope profile turns off got through.
          one: In one session, something that the scope profile turns off got through.

      unused:
        title: Which skills, agents and MCP servers are offered and never used?
        only_for: claude
        answer: >-
          {skills:skill}, {agents:agent} and {servers:MCP server} were offered to the model, with no use on record.
        essential: [category, name, sessions, tokens]
        description: >-
          Skills, agents and MCP servers that the model was told about, and that neither it nor you used in any session
          within the filters. Those that took the most room over all sessions come first. `backtrail scope suggest`
          drafts a profile that turns them off.
        sql: |-
          with listing as (
            select * from listings
            -- A fork records only its tools anew. Its other listings count for the original.
            where session_id in (select session_id from scope_checks where listing_chars is not null)
              and (:project = '' or project = :project)
              and (:since = '' or date(timestamp, 'localtime') >= :since)
              and (:until = '' or date(timestamp, 'localtime') <= :until)
              and (:session = '' or instr(session_id, :session) = 1)
          ),
          used as materialized (
            select distinct category, name from offer_uses
            where name is not null and (:project = '' or project = :project)
              and (:since = '' or date(timestamp, 'localtime') >= :since)
              and (:until = '' or date(timestamp, 'localtime') <= :until)
              and (:session = '' or instr(session_id, :session) = 1)
          ),
          -- Sessions that got the same listings are counted together, and the newest stands for them.
          mix as materialized (
            select digests, count(*) as sessions, max(timestamp) as timestamp, session_id
            from (select session_id, json_group_array(distinct digest) as digests, max(timestamp) as timestamp
                  from listing group by session_id)
            group by digests
          ),
          entry as (
            select mix.*, category, item, max(chars) as chars, alias, min(digest) as digest
            from mix, json_each(digests) join usable_entries on digest = value
            group by digests, category, item, name
          ),
          offered as (
            select sessions, timestamp, session_id, category, item, sum(chars) as chars, alias, min(digest) as digest
            from entry group by digests, category, item
          ),
          idle as (
            select category, item, alias, sum(sessions) as sessions, chars, sum(sessions * chars) as chars_in_all,
                   max(timestamp) as timestamp, session_id, digest
            from offered group by category, item
          ),
          recorded as materialized (
            select count(distinct iif(kind = 'skills', session_id, null)) as skills,
                   count(distinct iif(kind = 'agents', session_id, null)) as agents, count(distinct session_id) as anything
            from listing
          )
          select category, item as name, sessions,
                 round(100.0 * sessions / case category when 'skill' then skills when 'agent' then agents else anything end, 1)
                   as offered_pct,
                 idle.chars, cast(round(idle.chars / 3.0) as integer) as tokens, chars_in_all,
                 proof.timestamp as last_seen, proof.session_id, proof.source_id, proof.source_line
          from idle, recorded
          join listings as proof on proof.id = (
            select id from listings where session_id = idle.session_id and +digest = idle.digest order by timestamp desc
          )
          where not exists (
            -- A plugin's skill can be called without its prefix, unless another has that name.
            select 1 from used where used.category = idle.category and (used.name in (item, alias) or (
              used.name = substr(item, instr(item, ':') + 1) and used.name not in (select item from idle)))
          )
          order by chars_in_all desc, category, item
        totals: |-
          select sum(category = 'skill') as skills, sum(category = 'agent') as agents,
                 sum(category = 'mcp-server') as servers, sum(offered_pct = 100) as offered_in_every_session,
                 sum(chars_in_all) as chars_in_all
          from lens
        headings:
          offered_pct: share of sessions
          chars_in_all: characters over all sessions
          servers: MCP servers
          session_id: latest session
        grades:
          sessions: measured
          offered_pct: "measured: of the sessions that recorded such a listing"
          chars: "measured: its entry in the newest session; for a server, its instructions and its tools' entries"
          tokens: "estimated: characters ÷ 3, as in the context lens"
          chars_in_all: "measured: its entry once for each session, though every call sends it again"
          skills: measured
          agents: measured
          servers: measured
          offered_in_every_session: measured
        chart:
          transform:
            - window: [{op: row_number, as: place}]
            - filter: datum.place <= 20
          mark: bar
          encoding:
            y: {field: name, type: nominal, sort: null, title: null}
            x: {field: chars_in_all, type: quantitative, title: characters over all sessions}
            color: {field: category, type: nominal}
        not_measured:
          - Use that leaves no call, such as a skill that an agent preloads, or a server's instructions being heeded.
          - Use in sessions that the index does not have, or that the filters leave out.
        looks_at: scope_checks where listing_chars is not null
        no_data: No session has recorded a listing of skills, agents or tools. Current Claude Code versions do.
        empty: Everything that was offered was used.

      states:
        title: Where did each session's time go?
        answer: >-
          Sessions spent about {generating_ms} waiting for the model, {tools_ms} in tools, {subagents_ms} waiting for
          subagents and {idle_ms} idle.[ Waits for permission took {permission_ms}.]
        description: >-
          The time from a session's first record to its last is divided among six states: idle, generating (the model is
          answering), tools, permission (waiting for yours), compacting and subagents. When states overlap, the time
          counts once, for the first in this order: compacting, generating, permission, tools, subagents. A forked
          session starts at its first own input. A date filter selects the sessions that ran on those days, and each
          counts in full.
        sql: |-
          with session as (
            select *, tools_ms + iif(:include_self = '', 0, own_calls_ms) as in_tools
            from state_times
            where (started_at is not ended_at
                   or not exists (select 1 from messages where session_id = state_times.session_id and timestamp is null))
              and (:project = '' or project = :project)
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
        headings:
          span_ms: length
          permission_ms: permission
          permission_basis: permission waits recorded
          permission_known_pct: sessions with waits recorded
        grades:
          span_ms: "inferred: from first record to last, without the history that a fork copied; time in Backtrail's own MCP tools counts only with `include_self`"
          idle_ms: "inferred: all other time, such as waiting for your prompt or your answer to a question or plan, or closed until resumed"
          generating_ms: "inferred: from the latest prompt, tool result or notification to the response's last line, an interruption or an API error, retries included; a silence of over an hour is idle"
          tools_ms: "inferred: from a call to its result, which includes hooks and any wait for permission that was not recorded"
          permission_ms: "inferred: from a PermissionRequest hook event until the tool began to run or was refused; blank means unknown, and the time is too low where waits are recorded only `in part`"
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
        state_diagram: true
        not_measured: &state_limits
          - Thinking apart from writing, and the network apart from the model. All are generating.
          - A machine that slept during a tool call or a response. That time counts for the call or the response.
          - Commands left running in the background, and calls that have no result.
          - Hooks that run after a response, such as Stop hooks. That time counts as idle, and `hook-cost` has it.
          - Sessions that ran side by side each count their own time, so a sum can exceed the clock's.
        looks_at: state_times
        no_data: There is no session with timestamps yet. Run Claude Code, then `backtrail ingest`.
        whole_sessions: true

      transitions:
        title: Which state followed which?
        answer: The commonest change of state was from {first_from_state} to {first_to_state}, {first_times:time}.
        essential: [from_state, to_state, times, share_pct]
        description: >-
          How often a session went from one state to another. The `states` lens defines the states. A date filter
          selects the sessions that ran on those days, and each counts in full.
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
        headings:
          from_state: from
          to_state: to
        grades:
          times: &followed "inferred: one state directly followed the other in a session; without `include_self`, changes to and from Backtrail's own MCP tools are left out"
          sessions: *followed
          share_pct: "inferred: of all changes that leave the first state"
        links:
          sessions: /backtrail/state_changes?from_state={from_state}&to_state={to_state}
        state_diagram: true
        not_measured: *state_limits
        looks_at: state_times
        no_data: There is no session with timestamps yet. Run Claude Code, then `backtrail ingest`.
        empty: No session has changed state yet. One answered prompt is enough.
        whole_sessions: true

      state-timeline:
        title: What were sessions doing, moment by moment?
        answer: >-
          Sessions went through {stretches:period} in one state. The latest was {first_state}, from {first_started_at}.
        description: >-
          Each period that a session spent in one state, as the `states` lens defines them. The newest 200 are listed;
          set `top` for another number.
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
        totals: |-
          select count(*) as stretches from state_times as session cross join state_spans as span using (session_id)
          where (:project = '' or session.project = :project)
            and (:session = '' or instr(session_id, :session) = 1)
            and (:since = '' or span.started_at >= strftime('%Y-%m-%dT%H:%M', :since, 'utc'))
            and (:until = '' or span.started_at < strftime('%Y-%m-%dT%H:%M', :until, '+1 day', 'utc'))
            and (:include_self != '' or state != 'own calls')
        counted_by: stretches
        headings:
          stretches: periods
        grades:
          state: &by_states "inferred: by the rule of the `states` lens"
          stretches: *by_states
          duration_ms: *by_states
        essential: [started_at, state, duration_ms, session_id]
        not_measured: *state_limits
        looks_at: state_spans
        no_data: There is no session with timestamps yet. Run Claude Code, then `backtrail ingest`.

      anomalies:
        title: Did a session loop, thrash or swarm?
        answer: >-
          {sessions:session} behaved unusually: {kinds}.
        answer_from: >-
          select count(distinct session_id) as sessions, replace(group_concat(distinct anomaly), ',', ', ') as kinds
          from lens
        description: >-
          Five rules, set so that ordinary work meets none. A `reminder burst` is 6 reminders in 5 minutes in one
          conversation, each at most two responses after the last. Reminders between the same two responses count as
          one; the opening context, listings, and notes that come with every call or file do not count. A `compaction
          cascade` is 3 compactions of one conversation in 30 minutes. A `subagent swarm` is 8 subagents started in 10
          minutes, not counting those that Claude Code starts for itself. A `telemetry burst` is the same event 50 times
          in a minute in the telemetry that Claude Code kept, spread over at least 10 different seconds, which rules out
          a normal start. A `repeated failure` is the same call failing or being refused 3 times in 10 minutes, with no
          prompt in between and no successful call other than reading and searching.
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
          anomaly: &met "inferred: by the rules in the lens's description; periods that overlap are one finding, and its evidence is its first record"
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
        looks_at: session_extents
        no_data: There is no session yet. Run Claude Code, then `backtrail ingest`.
        empty: No rule was met. The rules look for repeated failures, bursts and swarms of subagents.
        worth_a_look:
          level: note
          sql: select count(distinct session_id) as n, replace(group_concat(distinct anomaly), ',', ', ') as kinds from lens
          text: "{n:,} sessions behaved unusually: {kinds}."
          one: "One session behaved unusually: {kinds}."

      correlations:
        title: Do hook events and transcripts tell the same story?
        only_for: claude
        answer: >-
          [Of {compared:tool call} compared, the recorder missed {missed} and transcripts lack {lacking}.|No tool call
          could be compared, since no recorder is known to have run during one. `backtrail hooks install` starts one.][
          {orphans:call is/calls are} from a session with no transcript.]
        answer_from: >-
          select sum(tool_calls * (name = 'in both' or name glob 'miss*')) as compared, cast(sum(tool_calls * (name =
          'missed by the recorder')) as text) as missed, cast(sum(tool_calls * (name = 'missing from the transcript'))
          as text) as lacking, sum(tool_calls * (name = 'session has no transcript')) as orphans from lens
        essential: [part, name, tool_calls, hook_events, agents, telemetry_events]
        description: >-
          The recorder keeps its own log of tool calls, from hook events. The lens checks that log and the transcripts
          against each other, matching calls by id. It does so only while the recorder was running: from its first event
          in a session to its last, leaving out the time between a session's end and its next start. Further rows count
          hook events by type, subagents by project, and the telemetry that Claude Code kept by type.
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
            and (:session = '' or instr(session_id, :session) = 1)
            and (:include_self != '' or not own)
          group by place, name order by place, sum(n) desc, name
        totals: |-
          select sum(tool_calls) filter (where name = 'in both') as calls_in_both,
                 sum(tool_calls * (name = 'missed by the recorder')) as missed_by_the_recorder,
                 sum(tool_calls * (name = 'missing from the transcript')) as missing_from_the_transcript,
                 sum(hook_events) as hook_events, coalesce(sum(agents), 0) as agents,
                 coalesce(sum(telemetry_events), 0) as telemetry_events
          from lens
        headings:
          agents: subagents
        needs: recorder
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
          agents: /backtrail/agents?project__exact={name}
          telemetry_events: /backtrail/client_telemetry?event={name}
        about: [compared_calls, hook_event_counts, hook_events]
        not_measured:
          - &why_missed Why one side lacks a call. In a running session, it may not have been written yet.
          - Telemetry that was uploaded. Claude Code keeps only what it failed to send, so it is no sample of activity.
        looks_at: hook_event_counts
        no_data: There is no hook event, subagent's transcript or retained telemetry. `backtrail hooks install` starts the recorder.

      missed-calls:
        title: Which tool calls are missing from the transcript or the recorder's log?
        only_for: claude
        answer: >-
          {rows:tool call is/tool calls are} in only one of the transcript and the recorder's log.
        description: >-
          The tool calls that `correlations` could not match. Each is in a transcript but in no hook event, although the
          recorder was running, or the other way round.
        sql: |-
          select finding, timestamp, tool, summary, session_id, agent_id, project, source_id, source_line
          from unmatched_calls
          where (:project = '' or project = :project)
            and (:since = '' or date(timestamp, 'localtime') >= :since)
            and (:until = '' or date(timestamp, 'localtime') <= :until)
            and (:session = '' or instr(session_id, :session) = 1)
            and (:include_self != '' or not own)
          order by finding not glob 'miss*', timestamp desc, tool_use_id
        needs: recorder
        grades:
          finding: *matched
        essential: [finding, timestamp, tool, summary]
        not_measured: [*why_missed]
        looks_at: compared_calls
        no_data: No recorder is known to have run during a tool call, so nothing was compared. `backtrail hooks install` starts one.
        empty: Wherever a recorder was running, both sides have every call.

      hook-timeline:
        title: When did hooks fire?
        only_for: claude
        answer: A hook last fired around {first_timestamp}. The rows cover the latest {events:event}.
        essential: [timestamp, event, events]
        description: >-
          Hook events by minute and type. Only about the latest 10,000 events within the filters are counted.
        sql: |-
          with quarter as (
            select session_id, timestamp as began,
                   total(sum(events)) over (order by timestamp desc groups between unbounded preceding and 1 preceding) as later
            from hook_event_counts
            where (:project = '' or project = :project)
              and (:since = '' or date(timestamp, 'localtime') >= :since)
              and (:until = '' or date(timestamp, 'localtime') <= :until)
              and (:session = '' or instr(session_id, :session) = 1)
            group by session_id, timestamp
          )
          select substr(timestamp, 1, 16) || ':00.000Z' as timestamp, event, count(*) as events,
                 count(distinct session_id) as sessions
          from quarter cross join hook_events using (session_id)
          where later < 10000 and timestamp >= began and timestamp < strftime('%Y-%m-%dT%H:%M', began, '+15 minutes')
            and not repeated and (:include_self != '' or coalesce(tool, '') not glob 'mcp__backtrail__*')
          group by 1, event order by 1 desc, event
        totals: select sum(events) as events from lens
        needs: recorder
        grades:
          events: measured
          sessions: measured
        chart:
          mark: circle
          encoding:
            x: {field: timestamp, type: temporal}
            y: {field: event, type: nominal}
            size: {field: events, type: quantitative}
        links:
          event: /backtrail/hook_events?event={event}&timestamp__gte={timestamp}&_sort=timestamp
        not_measured:
          - Events older than about the latest 10,000. Choose earlier dates to see them.
        looks_at: hook_event_counts
        no_data: No hook event is recorded. `backtrail hooks install` starts the recorder.
