-- Views of the calls that changed a file.

create index tool_calls_that_edit on tool_calls (timestamp, file_path, project, session_id, tool, status)
where tool in ('Edit', 'MultiEdit', 'Write', 'NotebookEdit') and status = 'ok';

create view file_edits as
select id, timestamp, file_path, project, session_id from tool_calls indexed by tool_calls_that_edit
where tool in ('Edit', 'MultiEdit', 'Write', 'NotebookEdit') and status = 'ok';

-- Where no patch was recorded, the call's input says what was asked for.
create view file_changes as
select call.id, timestamp, file_path,
       case when created then 'created' when tool = 'Write' then 'written' else 'edited' end as change,
       lines_added, lines_removed,
       (select text from messages where id = (
           select prompt_id from call_prompts where api_call_id = (select id from api_calls where call_id = call.call_id)
       )) as prompt,
       coalesce(patch.diff, (
           select group_concat(
               coalesce('-' || replace(json_extract(edit.value, '$.old_string'), char(10), char(10) || '-') || char(10), '')
               || '+' || replace(rtrim(coalesce(
                   json_extract(edit.value, '$.new_string'), json_extract(edit.value, '$.content'),
                   json_extract(edit.value, '$.new_source')
               ), char(10)), char(10), char(10) || '+'),
               char(10) || '@@' || char(10)
           )
           from json_each(iif(json_type(input, '$.edits') = 'array', json_extract(input, '$.edits'), '[' || input || ']')) as edit
           where edit.type = 'object'
       )) as diff,
       session_id, agent_id, project, call.source_id, call.source_line, call.source_offset
from tool_calls as call left join patches as patch using (tool_use_id, occurrence)
where tool in ('Edit', 'MultiEdit', 'Write', 'NotebookEdit') and status = 'ok';
