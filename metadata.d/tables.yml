databases:
  backtrail:
    tables:
      sessions:
        description: One row for each main transcript in which someone speaks. Counts include its subagents and leave out history copied from another session.
        label_column: title
        sort_desc: started_at
        facets: [project, model, version, home]
        columns:
          title: The name you gave it, else the title Claude Code made, else its first prompt.
          project: The directory that it started in.
          prompts: Prompts that were typed or sent by a script, those queued mid-turn included.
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
          kind: "`prompt` and `queued_prompt` are yours; `agent_prompt` is what a subagent was told; `notice` was written by the client, not the model."
          superseded: 1 if the file was rewritten and its latest version no longer holds this.
      api_calls:
        description: One row for each response, with the largest usage on any of the lines and files that repeat it.
        label_column: call_id
        sort_desc: timestamp
        facets: [model, project, version, output_is_lower_bound, home]
        columns:
          purpose: "`turn`, or the kind of side call, such as `compact`."
          context_tokens: Input, cache read and cache creation together, which is all that the model was sent.
          output_is_lower_bound: 1 if no line has a stop reason, so the final count may never have been written.
          cache_creation_1h_tokens: The part of cache creation kept for an hour; blank if the tiers were not recorded.
          output_on_line: The output count on the line given as evidence.
          echoed: 1 if it survives only inside a progress record.
      advisor_calls:
        description: A second model's share of a response. Its tokens are in the totals, and it is not counted as a call.
        facets: [model, project]
      tool_calls:
        description: One row for each tool_use id, with its input and how it ended.
        label_column: summary
        sort_desc: timestamp
        facets: [tool, status, project, home]
        fts_table: tool_calls_fts
        columns:
          duration_ms: From the call's record to its result's, any wait for permission included.
          refused_by: A person, a rule, a hook, the classifier, or `nobody to ask` when permission was needed and no one could give it.
          input: As JSON, with secrets masked.
      tool_results:
        description: What each tool call gave back to the model, without the reminders that the harness joined to it.
        label_column: tool_use_id
        sort_desc: timestamp
        facets: [is_error, project, home]
        fts_table: tool_results_fts
        columns:
          refusal_basis: "`recorded` if a field says who refused; `wording` if that is inferred from the text."
          decided_by: Where the permission decision came from, in versions that record it.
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
      notices:
        description: Claude Code's other system records, such as model fallbacks and turn durations.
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
        facets: [type, understood]
        columns:
          copied_from: The session that a fork copied it from, where the record says so.
          piece: Its place among the records salvaged from one damaged line.
      usage_rollup:
        description: Tokens by quarter of an hour (UTC), session, agent and model, advisors included.
        sort_desc: timestamp
        facets: [model, project, home]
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
          unfinished_bytes: The size of a last line that is not complete yet.
          rank: Of the files that hold a record, the one whose rank sorts first owns it.
      problems:
        description: Damaged lines, repaired text, rewritten files and paths that could not be read.
        facets: [kind, home]
      secret_sightings:
        description: Each place where something shaped like a credential was masked. The value is never stored here.
        sort_desc: timestamp
        facets: [kind, fingerprint, project, home]
      journal:
        description: The archive's journal, masked - roots, exclusions, tombstones, findings and acknowledgements.
        facets: [kind]
      meta:
        description: The state of the index itself.
        hidden: true
      tool_calls_fts_text:
        hidden: true
