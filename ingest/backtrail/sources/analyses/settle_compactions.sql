delete from compacted_items where session_id in touched_sessions;

-- What a compaction replaced is what its conversation held since the one before.
insert into compacted_items
with compaction as materialized (
    select id, session_id, agent_id, timestamp as until, kept_uuids, source_id, source_line,
           lag(timestamp, 1, '') over (partition by session_id, agent_id order by timestamp, uuid) as since,
           (select text from injected_texts where id = summary_id) as summary, next_call_at
    from compaction_outcomes where session_id in touched_sessions and timestamp is not null
),
file as (
    select compaction.id as compaction_id, file_path, max(call.timestamp) as timestamp,
           call.source_id, call.source_line, call.source_offset,
           -- Trimming every character but the separators leaves the folder.
           substr(file_path, length(rtrim(file_path, replace(replace(file_path, '/', ''), '\', ''))) + 1) as file_name
    from compaction cross join tool_calls as call
    where call.session_id = compaction.session_id and +call.agent_id is compaction.agent_id
      and call.timestamp > since and call.timestamp < until and +file_path is not null and +status = 'ok'
    group by compaction.id, file_path
)
select compaction.id, 'prompt', substr(text, 1, 300) || iif(chars > 300, '…', ''),
       case
           when instr(kept_uuids, '"' || uuid || '"') then 'kept'
           when summary is null then 'summary not recorded'
           when chars >= 12 and instr(summary, trim(text)) then 'quoted in summary'
           else 'not quoted'
       end,
       prompt.timestamp, prompt.session_id, prompt.source_id, prompt.source_line, prompt.source_offset
from compaction cross join messages as prompt
where prompt.session_id = compaction.session_id and prompt.agent_id is compaction.agent_id
  and prompt.timestamp > since and prompt.timestamp < until and (
      +kind in ('prompt', 'queued_prompt', 'agent_prompt')
      or +kind = 'command' and exists (
          select 1 from skill_uses where source_id = prompt.source_id and source_line = prompt.source_line
      )
  )
union all
select compaction.id, 'file', file_path,
       case
           when exists (
               select 1 from injections
               where source_id = compaction.source_id and source_line between compaction.source_line and compaction.source_line + 100
                 and name = file_path and +kind in ('file', 'compact_file_reference')
                 and timestamp <= coalesce(next_call_at, timestamp)
           ) then 'attached again'
           when summary is null then 'summary not recorded'
           -- As a whole name, so that test_cart.py does not stand for cart.py.
           when ' ' || summary || ' '
                glob '*[^A-Za-z0-9_.-]' || replace(replace(replace(substr(file_name, 1, 255), '[', '[[]'), '*', '[*]'), '?', '[?]') || '[^A-Za-z0-9_-]*'
               then 'named in summary'
           else 'not named'
       end,
       file.timestamp, session_id, file.source_id, file.source_line, file.source_offset
from file cross join compaction on compaction.id = file.compaction_id;
