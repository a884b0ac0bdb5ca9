-- What Claude Code says of a row on another line than the row's own.

update sources
set agent_layout = case
    when path glob '*/subagents/workflows/*' then 'workflow'
    when path glob '*/subagents/*' then 'subagents folder'
    else 'beside session'
end
where id in touched_sources and kind = 'subagent' and root_kind = 'claude';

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

-- Behind a gateway, an echo and its response have different keys. The echo stands only until the response itself is found.
delete from api_calls as echo
where echoed = 1 and +session_id in touched_sessions and exists (
    select 1 from api_calls
    where session_id = echo.session_id and agent_id = echo.agent_id and message_id = echo.message_id and not echoed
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
