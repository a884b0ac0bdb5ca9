"""What a rollout says of a row on a later line, or in another file."""

import sqlite3

from backtrail.index.agent_tables import AGENT_TABLES
from backtrail.index.schema import columns_of, run_script
from backtrail.sources.codex.claims import ROLLOUT

_TOUCHED = f"select id from sources where id in touched_sources and kind = '{ROLLOUT.kind}'"
# A response's usage follows its items.
_CALL_OF_ROW = """(
    select iif(call.source_line - lines_before <= it.source_line, call_id, null) from api_calls as call
    where call.source_id = it.source_id and call.source_line > it.source_line order by call.source_line limit 1
)"""
_LINKS = f"""
update messages as it set message_id = {_CALL_OF_ROW}
where source_id in ({_TOUCHED}) and +role = 'assistant' and message_id is null;

update tool_calls as it set message_id = {_CALL_OF_ROW} where source_id in ({_TOUCHED}) and message_id is null;

delete from injections
where source_id in ({_TOUCHED}) and carrier = 'user message'
  and (session_id, (select text from injected_texts where digest = injections.digest)) in (
      select session_id, text from messages
      where session_id in (select session_id from injections where source_id in ({_TOUCHED}))
        and +kind in ('prompt', 'agent_prompt')
  );

update api_calls set purpose = 'compact'
where call_id in (select uuid from compactions where source_id in ({_TOUCHED}));
"""
# Before 0.147 a subagent names only its parent, which may be a subagent too.
_NESTED = f"""
    select distinct child.session_id, parent.session_id
    from sources as parent cross join sources as child on child.session_id = parent.agent_id
    where parent.kind = '{ROLLOUT.kind}' and child.role = 'subagent' and parent.session_id != parent.agent_id"""
_DEEPEST = 20


def link(db: sqlite3.Connection) -> None:
    if not db.execute(_TOUCHED).fetchone():
        return
    run_script(db, _LINKS)
    for _ in range(_DEEPEST):
        if not (nested := db.execute(_NESTED).fetchall()):
            break
        for subagent, session in nested:
            _move_to_session(db, subagent, session)


def _move_to_session(db: sqlite3.Connection, subagent: str, session: str) -> None:
    db.execute("insert or ignore into touched_sessions values (?), (?)", [subagent, session])
    db.execute("update agent_metadata set parent_agent_id = ?1 where session_id = ?1", [subagent])
    parsed = [table.name for table in AGENT_TABLES if "session_id" in columns_of(db, table.name)]
    for table in "sources", "secret_sightings", *parsed:
        db.execute(f"update {table} set session_id = ? where session_id = ?", [session, subagent])
