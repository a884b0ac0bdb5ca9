-- Joining rows of the shared tables that come from different lines, for any agent.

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
where result.tool_use_id = tool_calls.tool_use_id and result.occurrence = tool_calls.occurrence
  and tool_calls.id in (
      select id from tool_calls where source_id in touched_sources and result_id is null
      union all
      select call.id from tool_results as fresh cross join tool_calls as call using (tool_use_id, occurrence)
      where fresh.source_id in touched_sources
  );

insert or ignore into touched_sessions
select call.session_id from tool_results as fresh cross join tool_calls as call using (tool_use_id, occurrence)
where fresh.source_id in touched_sources and call.session_id != fresh.session_id;

update skill_uses
set status = coalesce((
    select status from tool_calls
    where source_id = skill_uses.source_id and source_line = skill_uses.source_line and +tool_use_id = skill_uses.tool_use_id
), 'ok')
where session_id in touched_sessions;

update injections set text_id = (select id from injected_texts where digest = injections.digest)
where text_id is null and source_id in touched_sources;
