-- Views of the actions that changed a file.
-- needs: actions

-- A shell command that failed may have done part of its work.
create view file_edits as
select id, timestamp, coalesce(target, pattern) as file_path, project, session_id from actions
where kind in ('write', 'delete', 'move', 'discard') and coalesce(target, pattern) is not null
  and (status = 'ok' or command is not null and status != 'refused');

-- Where no patch was recorded, the call's input says what was asked for.
create view file_changes as
select edit.id, edit.timestamp, edit.file_path,
       case
           when created then 'created'
           when kind != 'write' then rtrim(kind, 'e') || 'ed'
           when detail in ('edit', 'append') then 'edited'
           else 'written'
       end || coalesce(' by ' || command, '') || iif(action.status = 'error', ', in a call that failed', '') as change,
       lines_added, lines_removed, (select text from messages where id = action.prompt_id) as prompt,
       coalesce(patch.diff, iif(command is not null, '$ ' || iif(action.tool = call.tool or echo_id, given.summary, command), (
           select group_concat(
               coalesce('-' || replace(json_extract(part.value, '$.old_string'), char(10), char(10) || '-') || char(10), '')
               || '+' || replace(rtrim(coalesce(
                   json_extract(part.value, '$.new_string'), json_extract(part.value, '$.content'),
                   json_extract(part.value, '$.new_source')
               ), char(10)), char(10), char(10) || '+'),
               char(10) || '@@' || char(10)
           )
           from json_each(
               iif(json_type(given.input, '$.edits') = 'array', json_extract(given.input, '$.edits'), '[' || given.input || ']')
           ) as part
           where part.type = 'object'
       )), iif(action.tool = 'apply_patch', json_extract(given.input, '$.input'), null)) as diff,
       edit.session_id, action.agent_id, edit.project, action.source_id, action.source_line, action.source_offset
from file_edits as edit cross join actions as action on action.id = edit.id
cross join action_calls as given on given.id = edit.id
cross join tool_calls as call on call.id = tool_call_id
left join patches as patch on (patch.tool_use_id, patch.occurrence) = (call.tool_use_id, call.occurrence);
