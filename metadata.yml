title: Backtrail

plugins:
  backtrail:
    # The fixed part of NOT measured.
    never_measured:
      - What you were billed. Token counts and prices here are not an invoice.
      - Whether the work was correct, or any good.
      - How closely a person reviewed it.
      - What came of it for you or your users.
      - Whatever never reached the disk, or was deleted before the first ingest.
      - >-
        Files that Claude Code's cleanup deletes and Backtrail does not keep: file-history/ (backups of edited files),
        todos/, debug/, session-env/ and shell-snapshots/.

    # The computed part. A line appears when its query gives an `n` above zero, on reports that read a table named in
    # `about`, or on all of them. `one` is the wording for n = 1, and `rows` the page that lists them.
    gaps:
      files_waiting:
        sql: select value as n from meta where name = 'files_waiting'
        text: "{n:,} files are not in the index yet, because an ingest is under way or was cut short."
        one: One file is not in the index yet, because an ingest is under way or was cut short.
      unread_lines:
        sql: select count(*) as n from problems where kind in ('damaged_line', 'too_long', 'too_deep', 'parser_failed')
        text: "{n:,} lines could not be read, or only in part."
        one: One line could not be read, or only in part.
        rows: /backtrail/problems?kind__in=damaged_line,too_long,too_deep,parser_failed
      unread_files:
        sql: >-
          select count(*) as n from problems
          where kind in ('unreadable', 'vanished', 'link_not_followed', 'damaged_file', 'damaged_archive')
        text: "{n:,} files or folders could not be read, or only in part."
        one: One file or folder could not be read, or only in part.
        rows: /backtrail/problems?kind__in=unreadable,vanished,link_not_followed,damaged_file,damaged_archive
      wrong_types:
        sql: select count(*) as n from problems where kind = 'wrong_type'
        text: "{n:,} records have a field of the wrong type, which was left out."
        one: One record has a field of the wrong type, which was left out.
        rows: /backtrail/problems?kind=wrong_type
      unfinished_lines:
        sql: select count(*) as n from sources where unfinished_bytes > 0 and state != 'replaced'
        text: "{n:,} files end in an unfinished line, which is not counted."
        one: One file ends in an unfinished line, which is not counted.
        rows: /backtrail/sources?unfinished_bytes__gt=0&state__not=replaced
      rewritten_files:
        sql: select count(*) as n from problems where kind = 'rewritten'
        text: Files were rewritten on disk {n:,} times. Records of every version are counted, each once.
        one: One file was rewritten on disk. Records of both versions are counted, each once.
        rows: /backtrail/problems?kind=rewritten
      unknown_records:
        sql: select count(*) as n from records where understood = 0
        text: "{n:,} records are of a type that this release does not know. They are kept, and not interpreted."
        one: One record is of a type that this release does not know. It is kept, and not interpreted.
        rows: /backtrail/records?understood=0
      lower_bounds:
        about: &usage [api_calls, usage_rollup, session_sizes, sessions, agents]
        sql: >-
          select sum(lower_bound_calls) as n, sum(api_calls) as calls from usage_rollup
        text: "{n:,} of {calls:,} calls in the index have only a lower bound for output: no final count was written."
        one: "1 of {calls:,} calls in the index has only a lower bound for output: no final count was written."
        rows: /backtrail/api_calls?output_is_lower_bound=1
      calls_without_usage:
        about: *usage
        sql: select count(*) as n from api_calls where usage_recorded = 0
        text: "{n:,} calls have no recorded usage, and add no tokens."
        one: One call has no recorded usage, and adds no tokens.
        rows: /backtrail/api_calls?usage_recorded=0
      echoed_calls:
        about: [api_calls, usage_rollup, agents, tool_calls]
        sql: select count(*) as n from api_calls where echoed = 1
        text: "{n:,} subagent calls survive only inside progress records. Their tokens count; their text and tools do not."
        one: One subagent call survives only inside a progress record. Its tokens count; its text and tools do not.
        rows: /backtrail/api_calls?echoed=1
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
      missing_transcripts:
        about: *usage
        sql: select count(*) as n from session_sizes where session_id not in (select id from sessions)
        text: "{n:,} sessions are known only from their subagents or a fork. That spend counts; the rest of theirs is missing."
        one: One session is known only from its subagents or a fork. That spend counts; the rest of its spend is missing.
        rows: /backtrail/session_sizes?main_bytes=0
      calls_without_result:
        about: [tool_calls, tool_results]
        sql: select count(*) as n from tool_calls where status = 'no result'
        text: "{n:,} tool calls have no recorded result."
        one: One tool call has no recorded result.
        rows: /backtrail/tool_calls?status=no+result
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

databases:
  backtrail:
    queries:
      usage:
        title: How many tokens did I use, and what would they cost?
        group: Spend
        essential: [day, model, project, calls, output_tokens, list_price_usd]
        description: >-
          Tokens by day, model and project, with their list price and the cost that Claude Code itself recorded. Each
          response counts once, however many lines and files repeat it. The two sums of money are two views of the same
          calls: do not add them.
        sql: |-
          select date(timestamp, 'localtime') as day, model, project,
                 sum(api_calls) as calls, sum(input_tokens) as input_tokens, sum(output_tokens) as output_tokens,
                 sum(cache_read_tokens) as cache_read_tokens, sum(cache_creation_tokens) as cache_creation_tokens,
                 sum(list_price_usd) as list_price_usd, sum(client_cost_usd) as client_cost_usd,
                 sum(lower_bound_calls) as lower_bound_calls, sum(unpriced_calls) as unpriced_calls
          from spend
          where (:project = '' or project = :project)
            and (:since = '' or date(timestamp, 'localtime') >= :since)
            and (:until = '' or date(timestamp, 'localtime') <= :until)
          group by day, model, project
          order by day desc, output_tokens desc, model, project
        totals: |-
          select sum(calls) as calls, sum(input_tokens) as input_tokens, sum(output_tokens) as output_tokens,
                 sum(cache_read_tokens) as cache_read_tokens, sum(cache_creation_tokens) as cache_creation_tokens,
                 sum(list_price_usd) as list_price_usd, sum(client_cost_usd) as client_cost_usd
          from lens
        grades:
          calls: measured
          input_tokens: measured
          output_tokens: "measured: a lower bound where lower bound calls is above zero"
          cache_read_tokens: measured
          cache_creation_tokens: measured
          lower_bound_calls: measured
          unpriced_calls: measured
          list_price_usd: "estimated: each call at Anthropic's list price of its day, with 5-minute and 1-hour cache writes apart"
          client_cost_usd: "measured: Claude Code's own reckoning, on the day that it wrote it, less what a fork inherited"
        chart:
          mark: bar
          encoding:
            x: {field: day, type: temporal, timeUnit: utcyearmonthdate}
            y: {field: output_tokens, type: quantitative, aggregate: sum}
            color: {field: model, type: nominal}
        links:
          calls: /backtrail/api_calls?model={model}&project={project}&_day={day}
        not_measured:
          - Calls that leave no record, such as those for a session's title and for /btw. Only the client's figure has them.
          - Subscriptions, discounts, regional surcharges and the prices of other providers.
        empty: No API call is recorded. They appear once a Claude Code session has had an answer.

      accounting:
        title: How much happened out of sight?
        group: Spend
        essential: [session_id, tokens, subagent_pct, multiplier, injected_pct]
        description: >-
          For each session: tokens of the main conversation against those of its subagents, fresh against cached, and
          the share of its text that the harness injected. A date filter picks sessions; each is then counted whole.
        sql: |-
          with session as (
            select *, main_tokens + subagent_tokens as tokens from session_sizes
            where (:project = '' or project = :project)
              and (:since = '' or date(ended_at, 'localtime') >= :since)
              and (:until = '' or date(started_at, 'localtime') <= :until)
          ),
          weighed as (
            select *, iif(tokens > 0, main_tokens, main_bytes) as main,
                      iif(tokens > 0, subagent_tokens, subagent_bytes) as subagent
            from session
          )
          select session_id, project, iif(tokens > 0, 'tokens (measured)', 'bytes (estimated)') as basis,
                 nullif(tokens, 0) as tokens,
                 iif(tokens > 0, main_tokens, null) as main_tokens,
                 iif(tokens > 0, subagent_tokens, null) as subagent_tokens,
                 round(100.0 * subagent / nullif(main + subagent, 0), 1) as subagent_pct,
                 round(1.0 * (main + subagent) / nullif(main, 0), 2) as multiplier,
                 iif(tokens > 0, tokens - cached_tokens, null) as fresh_tokens,
                 iif(tokens > 0, cached_tokens, null) as cached_tokens,
                 injected_chars, injected_chars + other_chars as text_chars,
                 round(100.0 * injected_chars / nullif(injected_chars + other_chars, 0), 1) as injected_pct
          from weighed
          order by weighed.tokens desc, main_bytes desc, session_id
        totals: |-
          select sum(main_tokens) as main_tokens, sum(subagent_tokens) as subagent_tokens,
                 round(1.0 * sum(tokens) / nullif(sum(main_tokens), 0), 2) as multiplier,
                 sum(fresh_tokens) as fresh_tokens, sum(cached_tokens) as cached_tokens,
                 round(100.0 * sum(injected_chars) / nullif(sum(text_chars), 0), 1) as injected_pct
          from lens
        grades:
          tokens: measured
          main_tokens: measured
          subagent_tokens: measured
          fresh_tokens: "measured: input + cache creation + output"
          cached_tokens: measured
          subagent_pct: "measured: from tokens, or estimated from file sizes where the basis is bytes"
          multiplier: "measured: (main + subagent) ÷ main, from tokens, or estimated from file sizes where the basis is bytes"
          injected_chars: &by_fields "estimated: exact where the wording was stored, otherwise the text in the record's fields"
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
          - The multiplier is blank for a session whose main conversation has no recorded call.
        empty: There is no session yet. Run Claude Code, then `backtrail ingest`.

      tools:
        title: Which tools ran, and how did they fare?
        group: Actions
        essential: [tool, calls, errors, refused]
        description: Calls to each tool, in main conversations and subagents, with errors and refusals told apart.
        sql: |-
          with call as (
            select tool, status, duration_ms, result_chars, session_id,
                   row_number() over (partition by tool order by duration_ms nulls last) as place,
                   count(duration_ms) over (partition by tool) as timed
            from tool_calls
            where (:project = '' or project = :project)
              and (:include_self != '' or tool not glob 'mcp__backtrail__*')
              and (:since = '' or date(timestamp, 'localtime') >= :since)
              and (:until = '' or date(timestamp, 'localtime') <= :until)
          )
          select tool, count(*) as calls, count(distinct session_id) as sessions,
                 sum(status = 'error') as errors, sum(status = 'refused') as refused,
                 sum(status = 'no result') as no_result,
                 round(100.0 * sum(status = 'error') / nullif(sum(status in ('ok', 'error')), 0), 1) as error_pct,
                 avg(iif(place in ((timed + 1) / 2, timed / 2 + 1), duration_ms, null)) as median_ms,
                 max(duration_ms) as slowest_ms, sum(result_chars) as result_chars
          from call group by tool order by calls desc, tool
        totals: select sum(calls) as calls, sum(errors) as errors, sum(refused) as refused from lens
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
        empty: No tool call is recorded. They appear once Claude has used a tool.

      injected:
        title: What was put in front of the model that I never typed?
        group: Context
        description: Text that the harness added to conversations, by kind, across sessions.
        sql: |-
          select kind, count(*) as pieces, count(distinct session_id) as sessions, sum(chars) as chars,
                 round(100.0 * sum(chars) / sum(sum(chars)) over (), 1) as share_pct,
                 max(chars) as largest_chars,
                 sum(basis in ('rebuilt from fields', 'wording not stored')) as pieces_estimated
          from injections
          where (:project = '' or project = :project)
            and (:since = '' or date(timestamp, 'localtime') >= :since)
            and (:until = '' or date(timestamp, 'localtime') <= :until)
          group by kind order by chars desc, kind
        totals: select sum(pieces) as pieces, sum(chars) as chars from lens
        grades:
          pieces: "inferred: recorded as injected, or in older versions a reminder at the edge of a text that is not the tool's own output"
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
          - Context that was sent and never written down. Before 2.1.92 that is most of it, CLAUDE.md included.
          - Each piece counts once, though it is sent again with every later call of its conversation.
          - The system prompt and tool schemas.
        empty: No injected text is recorded. Recent versions of Claude Code write some in every session.

      problems-found:
        title: What could not be read, and what changed on disk?
        group: Trust
        description: Damaged lines, repaired text, rewritten files and paths that could not be read.
        sql: |-
          select kind, path, detail, source_id, source_line from problems order by kind, path, source_line
        grades:
          kind: measured
        not_measured:
          - Damage that leaves valid JSON behind, and changes made before a file was first archived.
        empty: Every line was read, and no file was rewritten.
