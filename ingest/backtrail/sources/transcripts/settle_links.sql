-- Joining rows that come from different lines.

update tool_calls
set result_id = result.id,
    result_chars = result.chars,
    refused_by = result.refused_by,
    status = case when result.refused_by is not null then 'refused' when result.is_error then 'error' else 'ok' end,
    duration_ms = iif(
        result.timestamp >= tool_calls.timestamp,
        cast(round((julianday(result.timestamp) - julianday(tool_calls.timestamp)) * 86400000) as integer),
        null
    )
from tool_results as result
where result.tool_use_id = tool_calls.tool_use_id
  and tool_calls.id in (
      select id from tool_calls where source_id in touched_sources and result_id is null
      union all
      select call.id from tool_results as fresh cross join tool_calls as call using (tool_use_id)
      where fresh.source_id in touched_sources
  );

insert or ignore into touched_sessions
select call.session_id from tool_results as fresh cross join tool_calls as call using (tool_use_id)
where fresh.source_id in touched_sources and call.session_id != fresh.session_id;

-- In a fork, an agent may have been spawned by a call that the original owns.
insert or ignore into touched_sessions
select agent.session_id from agents as agent cross join tool_calls as call on call.id = agent.parent_call_id
where call.session_id != agent.session_id and +call.session_id in touched_sessions;

update skill_uses
set status = coalesce((select status from tool_calls where tool_use_id = skill_uses.tool_use_id), 'ok')
where session_id in touched_sessions;

update injections set text_id = (select id from injected_texts where digest = injections.digest)
where text_id is null and source_id in touched_sources;

-- A prompt hook that keeps Claude from stopping reports no error. Its feedback stands between the answer and the run.
update hook_runs set outcome = 'blocked'
where source_id in touched_sources and +event = 'Stop' and +outcome = 'ok' and exists (
    select 1 from injections as feedback cross join injected_texts on injected_texts.id = feedback.text_id
    where feedback.source_id = hook_runs.source_id and +feedback.kind = 'hook_feedback'
      and feedback.source_line < hook_runs.source_line and feedback.source_line > (
          select source_line from records
          where source_id = hook_runs.source_id and source_line < hook_runs.source_line and +type = 'assistant'
          order by source_line desc
      )
      and instr(text, '[' || hook_runs.command || ']: ')
);

-- The model of a side call is in the record that says what was sent.
update api_calls
set model = (
    select text from notices
    where source_id = api_calls.source_id and source_line < api_calls.source_line and +kind = 'side_call'
    order by source_line desc limit 1
)
where source_id in (select id from sources where id in touched_sources and kind = 'side-calls') and message_id is null;

-- Before boundary records existed, a compaction left only its summary.
delete from compactions where not has_boundary and session_id in touched_sessions;

insert or ignore into compactions (
    timestamp, session_id, agent_id, project, home, has_boundary, uuid,
    source_id, source_line, source_offset, superseded
)
select timestamp, session_id, agent_id, project, home, 0, coalesce(uuid, identity),
       source_id, source_line, source_offset, superseded
from injections as summary
where kind = 'compact_summary' and +session_id in touched_sessions and not exists (
    select 1 from records
    where type = 'system' and subtype = 'compact_boundary' and +source_id = summary.source_id
)
order by superseded;

update compactions
set summary_id = (
    select text_id from injections
    where source_id = compactions.source_id and source_line >= compactions.source_line and +kind = 'compact_summary'
      and not exists (
          select 1 from compactions as next where next.source_id = compactions.source_id
          and next.source_line > compactions.source_line and next.source_line <= injections.source_line
      )
    order by source_line limit 1
)
where session_id in touched_sessions;

-- A title may be for a session whose own files did not change.
insert or ignore into touched_sessions
select file.session_id from titles
cross join records as leaf on leaf.uuid = titles.leaf_uuid cross join sources as file on file.id = leaf.source_id
where titles.source_id in touched_sources and file.session_id is not null;

-- A fork that names no original may have found a better one than that which just lost its rows.
insert or ignore into touched_sessions
select id from sessions where fork_basis = 'shared responses' and fork_parent in touched_sessions;
