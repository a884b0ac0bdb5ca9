plugins:
  backtrail:
    gaps:
      unpriced_calls:
        about: [spend, call_costs, cost_rollup, cache_miss_calls, agent_branches, prices]
        sql: >-
          select sum(calls) as n, group_concat(model, ', ') as models from (
            select coalesce(model, 'no model named') as model, sum(unpriced_calls) as calls
            from cost_rollup where unpriced_calls > 0 group by 1 order by 1
          )
        text: "{n:,} calls have no list price for their model or speed, and are in no sum of money: {models}."
        one: "One call has no list price for its model or speed, and is in no sum of money: {models}."
        rows: /backtrail/call_costs?list_price_usd__isnull=1
      sessions_without_client_cost:
        about: [spend, client_costs]
        sql: >-
          select sum(reported_cost_usd is null) as n, count(*) as sessions from sessions where api_calls > 0
        text: "{n:,} of {sessions:,} sessions have no cost figure from Claude Code, which only recent versions write, on exit."
        one: "1 of {sessions:,} sessions has no cost figure from Claude Code, which only recent versions write, on exit."
        rows: /backtrail/sessions?reported_cost_usd__isnull=1&api_calls__gt=0
      inherited_client_costs:
        about: [spend, client_costs]
        sql: select count(*) as n from client_costs where client_cost_usd is null
        text: "{n:,} forks began with the cost of an original whose own figure is missing. Their first total is left out."
        one: One fork began with the cost of an original whose own figure is missing. Its first total is left out.
        rows: /backtrail/client_costs?client_cost_usd__isnull=1
      requested_model_unknown:
        about: [model_changes]
        sql: select sum(calls - calls_naming_request) as n, sum(calls) as calls from version_figures
        text: "{n:,} of {calls:,} calls do not record which model was asked for. For them only a switch or a subagent's model shows."
        one: "1 of {calls:,} calls does not record which model was asked for. For it only a switch or a subagent's model shows."
        rows: /backtrail/api_calls?requested_model__isnull=1&purpose=turn
      versions_without_prompt:
        about: [version_novelties, upgrade_diffs]
        sql: >-
          select count(distinct version) as n from version_figures where version not in (select version from opening_requests)
        text: "{n:,} versions recorded no system prompt or tools, so those cannot be compared."
        one: One version recorded no system prompt or tools, so those cannot be compared.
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

databases:
  backtrail:
    tables:
      prices:
        description: >-
          Anthropic's list prices for the models in the index, in US dollars for a million tokens or a thousand web
          searches. A model that is not listed has one row, without prices.
        facets: [model, speed]
        columns:
          priced_as: The model's name in the price list.
          from_day: The first day, in UTC, on which these rates held.
          from_context_tokens: These rates apply to all the tokens of a call whose context is at least this large.
      call_costs:
        description: Each call at list price (estimated), with the prompt that it worked for. An advisor model has a row of its own.
        sort_desc: timestamp
        columns:
          tokens: Input, output, cache read and cache creation together.
          list_price_usd: Blank if the model, or its speed, has no list price.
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
      limits_reached:
        description: Each time that a usage or rate limit was reached, with the number of calls that it turned away.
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
      file_edits:
        description: Successful calls to Edit, MultiEdit, Write and NotebookEdit, without their text.
      file_changes:
        description: The same calls with their prompt and diff. Where no patch was recorded, the diff is made from the call's input.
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

    queries:
      cache-misses:
        title: Why did the cache miss, and what did it cost?
        group: Spend
        essential: [timestamp, reason, basis, missed_tokens, extra_cost_usd]
        description: >-
          Calls that paid again for at least 2,000 tokens that the call before had cached, or for which the API
          recorded a reason; the dearest first. Without a recorded reason, the first that applies is inferred: another
          model, a compaction, more idle time than the cache lasts, the first changed part of the request, another
          version of Claude Code and, where the request is not recorded, a tool loaded by ToolSearch.
        sql: |-
          select timestamp, reason, basis, detail, missed_tokens, extra_cost_usd, idle_ms, model,
                 session_id, agent_id, project, message_id, source_id, source_line
          from cache_miss_calls
          where (:project = '' or project = :project)
            and (:since = '' or date(timestamp, 'localtime') >= :since)
            and (:until = '' or date(timestamp, 'localtime') <= :until)
            and (:session = '' or instr(session_id, :session) = 1)
          order by extra_cost_usd desc, missed_tokens desc, timestamp
        totals: select count(*) as misses, sum(missed_tokens) as missed_tokens, sum(extra_cost_usd) as extra_cost_usd from lens
        grades:
          misses: "inferred: calls that meet the rule above"
          reason: "inferred: by the rule above, unless the basis is recorded"
          missed_tokens: "estimated: what the call before read or wrote, at most this call's context, less what this call read"
          extra_cost_usd: "estimated: the missed tokens at the list price paid, less their price as a cache read"
          idle_ms: "estimated: from request to request, each timed by its own record or else by the last text before it"
        chart:
          mark: bar
          encoding:
            y: {field: reason, type: nominal, sort: -x}
            x: {field: missed_tokens, type: quantitative, aggregate: sum, title: tokens paid for again}
            color: {field: basis, type: nominal}
        links:
          message_id: /-/request/{message_id}
        not_measured:
          - The first call of a session, fork or subagent, which has no call before it to compare with.
          - Causes on the API's side, such as an entry dropped early. They show as unknown.
          - What a miss takes from a subscription's limit.
        empty: No call paid again for 2,000 tokens or more that the call before had cached.

      limit-hits:
        title: What burned my limit?
        group: Spend
        essential: [hit_at, kind, what, list_price_usd, share_pct]
        description: >-
          For each time that a limit was reached, the five sessions, prompts and subagents that spent most in the five
          hours before; set `hours` to 168 for a weekly limit. A prompt includes its subagents, and a session its
          prompts. Filters pick the hits; what led to them is counted across all projects of that Claude home.
        sql: |-
          with hit as materialized (
            select *, strftime('%Y-%m-%dT%H:%M:%fZ', timestamp, -coalesce(nullif(:hours, ''), 5) || ' hours') as opened_at
            from limits_reached
            where (:project = '' or project = :project)
              and (:since = '' or date(timestamp, 'localtime') >= :since)
              and (:until = '' or date(timestamp, 'localtime') <= :until)
          ),
          spent as materialized (
            select hit.timestamp as hit_at, hit.home, cost.session_id, agent_id, prompt_id,
                   sum(not is_advisor) as calls, sum(tokens) as tokens, sum(list_price_usd) as usd
            from hit cross join call_costs as cost
            where cost.timestamp between opened_at and hit.timestamp and +cost.home is hit.home
            group by 1, 2, 3, 4, 5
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
                 coalesce(messages.source_line, agents.source_line, sessions.source_line, hit.source_line) as source_line
          from hit
          left join placed on hit_at = hit.timestamp and placed.home is hit.home and rank <= 5
          left join sessions on sessions.id = placed.session_id
          left join messages on messages.id = prompt
          left join agents on agents.session_id = placed.session_id and agents.agent_id = agent
          order by hit.timestamp desc, hit.home, instr('session prompt subagent', placed.kind), rank
        totals: select count(distinct hit_at) as hits, max(hit_at) as last_seen from lens
        grades:
          hit_at: "inferred: refusals within ten minutes, or with the same wording within five hours, are one hit"
          calls: measured
          tokens: "measured: input, output, cache read and cache creation together"
          list_price_usd: &list_price "estimated: tokens at list price"
          share_pct: "estimated: of the list price of all calls in those hours"
          hits: "inferred: refusals within ten minutes, or with the same wording within five hours, are one hit"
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
          - The limit's own formula and when its window opened. Neither is on disk, so list price stands in for weight.
          - Use of the same account on other machines, or in Claude's other apps.
        empty: No limit was reached in any recorded session.

      agent-tree:
        title: Who spawned whom, at what cost and with what result?
        group: Spend
        essential: [agent, task, list_price_usd, outcome]
        description: >-
          Each session that had subagents, newest first, with its agents as a tree. A branch is an agent with all
          those below it. A date filter picks sessions; each is then shown whole.
        sql: |-
          select iif(depth = 0, 'main', substr('│ │ │ │ │ │ │ │ ', 1, 2 * depth - 2) || '└ ' || coalesce(agent_type, 'subagent')) as agent,
                 iif(depth = 0, coalesce(title, '(transcript missing)'), description) as task,
                 coalesce(agent.started_at, sessions.started_at) as started_at, iif(depth = 0, sessions.model, agent.model) as model,
                 iif(depth = 0, main_tokens, agent.input_tokens + agent.output_tokens + agent.cache_read_tokens + agent.cache_creation_tokens) as tokens,
                 list_price_usd, nullif(branch_price_usd, 0) as branch_price_usd,
                 round((julianday(agent.ended_at) - julianday(agent.started_at)) * 86400000) as duration_ms,
                 outcome, result, branch.session_id, branch.agent_id, size.project,
                 coalesce(agent.source_id, sessions.source_id) as source_id,
                 coalesce(agent.source_line, sessions.source_line) as source_line
          from agent_branches as branch
          join session_sizes as size using (session_id)
          left join agents as agent using (session_id, agent_id)
          left join sessions on sessions.id = branch.session_id
          where (:project = '' or size.project = :project)
            and (:since = '' or date(size.ended_at, 'localtime') >= :since)
            and (:until = '' or date(size.started_at, 'localtime') <= :until)
            and (:session = '' or instr(branch.session_id, :session) = 1)
          order by coalesce(sessions.started_at, size.started_at) desc, branch.session_id, position
        totals: |-
          select count(*) as subagents, sum(tokens) as subagent_tokens, sum(list_price_usd) as subagent_list_price_usd
          from lens where agent_id is not null
        grades:
          agent: "measured: the link to its parent, or inferred from an equal prompt in versions that record none"
          tokens: measured
          duration_ms: "measured: from its first record to its last"
          outcome: "measured: from the spawning call's result, or the notification of an agent in the background"
          result: "measured: the start of its last answer, or of the error that its parent got"
          subagent_tokens: measured
          subagent_list_price_usd: *list_price
          list_price_usd: *list_price
          branch_price_usd: *list_price
          subagents: measured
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
        empty: No session had a subagent.

      context:
        title: What ate my context?
        group: Context
        essential: [part, name, tokens, share_pct]
        description: >-
          The growth of the context from call to call is measured. It is shared out among the texts that entered in
          between, at 3.5 characters a token; the model's own output counts as recorded. If they come to more than the
          growth they are scaled down, and if to less the rest is unattributed. After a compaction the count starts
          again. A date filter picks conversations; each is then counted whole.
        sql: |-
          select part, name, cast(round(total(iif(agent_id is null, tokens, 0))) as integer) as tokens,
                 round(100 * total(iif(agent_id is null, tokens, 0)) / sum(total(iif(agent_id is null, tokens, 0))) over (), 1) as share_pct,
                 cast(round(total(iif(agent_id is null, 0, tokens))) as integer) as subagent_tokens,
                 sum(pieces) as pieces, largest_tokens, source_id, source_line
          from context_parts
          where (:project = '' or project = :project)
            and (:since = '' or date(ended_at, 'localtime') >= :since)
            and (:until = '' or date(started_at, 'localtime') <= :until)
            and (:session = '' or instr(session_id, :session) = 1)
          group by part, name having max(largest_tokens) >= 0
          order by 3 desc, 5 desc, part, name
        totals: |-
          select sum(tokens) as growth_tokens, sum(subagent_tokens) as subagent_growth_tokens,
                 round(100.0 * total(iif(part = 'unattributed', tokens, 0)) / nullif(sum(tokens), 0), 1) as unattributed_pct
          from lens
        grades:
          growth_tokens: &growth "measured: input + cache read + cache creation, less the same of the call before"
          subagent_growth_tokens: *growth
          unattributed_pct: "estimated: the share of main conversations' growth that no recorded text accounts for"
          tokens: &main_share "estimated: in main conversations, by the method above"
          share_pct: *main_share
          subagent_tokens: "estimated: in subagents, each of which has a context of its own"
          pieces: measured
          largest_tokens: "estimated: the largest single piece, which is the line that the row links to"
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
          pieces: /backtrail/context_parts?part={part}&name={name}
        not_measured:
          - Exact tokens for any one text. Code and newer models take more tokens than the estimate, and that excess is unattributed.
          - Images and documents, which are unattributed too.
          - What entered before a call whose context shrank, as when old thinking or tool results were cleared.
          - Each piece counts once, though it is sent again with every later call.
        empty: No API call with token counts is recorded.

      compaction-loss:
        title: What did compaction drop?
        group: Context
        description: >-
          Each compaction, newest first, with the prompts and files of its conversation since the one before. For
          the whole summary beside all of them, follow a row's id, or run `backtrail lens compaction-items -p compaction ID`.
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
        grades:
          tokens_before: "measured: Claude Code's own count"
          tokens_after: "measured: Claude Code's own count, which leaves out the system prompt and tools"
          next_call_tokens: "measured: the whole context of the next call, if there was one"
          freed_pct: &freed "estimated: tokens before, less those of the next call"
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
        empty: No conversation was compacted.

      compaction-items:
        title: What did this summary replace?
        group: Context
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
            order by timestamp desc limit 1
          )
          select 'summary' as kind, null as item, null as fate, coalesce(text, '(not recorded)') as full_text, timestamp,
                 session_id, chosen.source_id, chosen.source_line
          from chosen left join injected_texts on injected_texts.id = summary_id
          union all
          select kind, item, fate, null, timestamp, session_id, source_id, source_line
          from compacted_items where compaction_id = (select id from chosen)
          order by kind desc, timestamp
        grades:
          fate: "inferred: a search of the summary for the prompt's exact words or the file's name; kept and attached again are recorded"
        not_measured: *compaction_gaps
        empty: No such compaction is recorded.

      upgrades:
        title: What changed with this Claude Code version?
        group: Context
        essential: [version, first_call_tokens, first_call_change, tool_error_pct, prompt_and_tools]
        description: >-
          Each version that you ran, newest first, against the one below it. The system prompt and tools are compared
          between the first requests of two sessions, alike in model, entry point and project where such a pair exists;
          `upgrade-diff` shows the lines.
        sql: |-
          with run as (
            select *, row_number() over (partition by version order by first_call_tokens nulls last) as place,
                   count(first_call_tokens) over (partition by version) as openings
            from version_figures
            where version is not null and (:project = '' or project = :project)
              and (:since = '' or date(ended_at, 'localtime') >= :since)
              and (:until = '' or date(started_at, 'localtime') <= :until)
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
                 ) as api_errors,
                 output_per_call, prompt_and_tools, new_injections, source_id, source_line
          from release left join version_novelties using (version)
          order by version_order desc
        grades:
          sessions_begun: measured
          calls: measured
          tools_run: measured
          api_errors: measured
          first_call_tokens: &opening "measured: the median context of a session's first call, forks aside"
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
        empty: No call names the version of Claude Code that made it.

      upgrade-diff:
        title: How did the system prompt and tools change?
        group: Context
        description: >-
          The lines that changed with each version, or with one `version`. Filters pick the versions that ran in that
          project or on those days.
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
          ) using (version)
          where :version = '' or version = :version
          order by version_order desc, part != 'system prompt', part
        grades:
          diff: "measured: between two recorded requests"
          lines_added: measured
          lines_removed: measured
        not_measured:
          - Whether the version caused a change. Settings and Anthropic's remote switches shape a request too.
          - Tools of MCP servers, and tools that are loaded on demand.
        empty: No change is recorded. It takes sessions under two versions that store their requests, as recent ones do.

      refusals:
        title: What was refused, by whom, and what ran with permissions bypassed?
        group: Actions
        essential: [timestamp, outcome, refused_by, tool, what]
        description: >-
          Each refused tool call and each prompt that a hook blocked, newest first, and one row for each stretch of a
          session with permissions bypassed. "Nobody to ask" is a call that needed permission under `claude -p`.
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
                 coalesce(sum(bypassed_calls), 0) as bypassed_calls
          from lens
        grades:
          refused_by: &by_wording "inferred: from the wording of the refusal, unless the basis is recorded"
          by_person: *by_wording
          by_rule: *by_wording
          by_hook: *by_wording
          otherwise_refused: *by_wording
          bypassed_calls: "inferred: a recorded mode is taken to hold until the next, for subagents too"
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
        empty: Nothing was refused, and no tool is known to have run with permissions bypassed.

      hook-cost:
        title: Which hooks are slow, fail, or inject the most?
        group: Actions
        essential: [event, command, runs, failed, total_time_ms]
        description: >-
          Each hook by event and command, from the traces that it left in transcripts; most time first. A row links to
          its slowest run.
        sql: |-
          select event, coalesce(command, '(command not recorded)') as command, sum(runs) as runs, sum(failed) as failed,
                 sum(blocked) as blocked, sum(total_time_ms) as total_time_ms, sum(total_time_ms) / nullif(sum(timed_runs), 0) as mean_ms,
                 slowest_ms, sum(injected_chars) as injected_chars, source_id, source_line
          from hook_rollup
          where (:project = '' or project = :project)
            and (:since = '' or date(timestamp, 'localtime') >= :since)
            and (:until = '' or date(timestamp, 'localtime') <= :until)
          group by event, command having max(coalesce(slowest_ms, -1) + (failed > 0) / 2.0) is not null
          order by 6 desc, failed desc, injected_chars desc, event, command
        totals: |-
          select sum(runs) as runs, sum(failed) as failed, sum(total_time_ms) as total_time_ms, sum(injected_chars) as injected_chars from lens
        grades:
          runs: measured
          failed: measured
          blocked: measured
          total_time_ms: &timed "measured: over the runs that have a duration"
          mean_ms: *timed
          slowest_ms: *timed
          injected_chars: "inferred: text is credited to the run on its own line, or to a nearby run whose output it repeats"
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
        empty: No hook left a trace in a transcript.

      file-history:
        title: Which session changed this file, on which prompt, with what diff?
        group: Actions
        description: >-
          The newest 200 changes made with Edit, MultiEdit, Write or NotebookEdit, or as many as `top` says. Give
          as `path` any part of a file's path; without it, long diffs are cut short.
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
          select count(*) as changes, count(distinct file_path) as files, count(distinct session_id) as sessions,
                 (select count(*) from lens) as changes_shown
          from file_edits
          where (:path = '' or instr(file_path, :path))
            and (:project = '' or project = :project)
            and (:since = '' or date(timestamp, 'localtime') >= :since)
            and (:until = '' or date(timestamp, 'localtime') <= :until)
            and (:session = '' or instr(session_id, :session) = 1)
        grades:
          lines_added: &patched "measured: blank where no patch was recorded"
          lines_removed: *patched
          diff: "measured: the recorded patch, or else the text that the call gave"
          prompt: "inferred: the session's last prompt before the change, or before its subagent started"
          changes: measured
          changes_shown: measured
          files: measured
          sessions: measured
        links:
          file_path: /backtrail/file-history?path={file_path}
        not_measured:
          - Changes made by shell commands, hooks, MCP tools or you.
          - Whether a change was later undone, or is still in the file.
        empty: No change to such a file is recorded.

      model-mismatch:
        title: Did I get the model I asked for?
        group: Trust
        essential: [kind, requested, served, calls]
        description: >-
          Stretches that another model answered, newest first: the response names another model than the request;
          Claude Code fell back; a subagent ran on another model than its parent asked for; or, in versions that do not
          record the request, the model changed with no /model before it. An alias such as `opus` matches its whole
          family, and a date or a provider's prefix makes no difference.
        sql: |-
          select timestamp, kind, requested, served, calls, reason, session_id, agent_id, project, source_id, source_line
          from (
            select timestamp, kind, requested, served, calls, null as reason, session_id, agent_id, project, source_id, source_line
            from model_changes as change
            where not exists (
              select 1 from notices
              where session_id = change.session_id and agent_id is change.agent_id and +kind = 'model_fallback'
                and timestamp between change.call_before_at and change.timestamp
                and instr(change.served, json_extract(details, '$.fallbackModel'))
            )
            union all
            select timestamp, 'fallback', requested, fallback, calls, text, session_id, agent_id, project, source_id, source_line
            from model_fallbacks
          )
          where (:project = '' or project = :project)
            and (:since = '' or date(timestamp, 'localtime') >= :since)
            and (:until = '' or date(timestamp, 'localtime') <= :until)
          order by timestamp desc
        totals: select count(*) as stretches, sum(calls) as calls, count(distinct session_id) as sessions from lens
        grades:
          kind: "measured: except a switch without /model, which is inferred, and for which requested is the model before"
          served: "measured: as the response names it; for a fallback with no calls, the model that was tried"
          calls: measured
          stretches: "inferred: counts of the rows, of which a switch without /model rests on a rule"
          sessions: "inferred: counts of the rows, of which a switch without /model rests on a rule"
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
        empty: No recorded call was answered by another model than the one asked for.
