"""One walk through each changed conversation, for all the tables that compare a call with the one before."""

import sqlite3

from backtrail.derived.conversations import cache_miss_calls, context_parts, model_changes, version_figures
from backtrail.derived.conversations.steps import conversations_of
from backtrail.index.rows import insert_rows

NEEDS = ("agents", "call_costs", "output_estimates", "prices", "session_extents", "sessions")
SCHEMA = cache_miss_calls.SCHEMA + context_parts.SCHEMA + model_changes.SCHEMA + version_figures.SCHEMA
# Sessions share system prompts and tools, so a rewrite of one file's copy concerns them all.
ALSO_TOUCHED = """
with rewritten as materialized (
    select shape_hash from request_parts
    where source_id in (select id from sources where id in touched_sources and version > 1)
)
insert or ignore into touched_sessions
select session_id from (select 1 from rewritten limit 1) cross join requests
where shape_hash in rewritten and session_id is not null;
"""


def fill(db: sqlite3.Connection) -> None:
    sessions = db.execute(
        """select session_id, extent.project, fork_parent is not null
           from session_extents as extent left join sessions on sessions.id = session_id
           where session_id in touched_sessions"""
    ).fetchall()
    for session in sessions:
        for conversation in conversations_of(db, *session):
            insert_rows(db, "context_parts", list(context_parts.context_rows(db, conversation)))
            insert_rows(db, "cache_miss_calls", list(cache_miss_calls.cache_miss_rows(db, conversation)))
            insert_rows(db, "model_changes", list(model_changes.model_change_rows(db, conversation)))
            insert_rows(db, "version_figures", list(version_figures.version_rows(conversation)))
    db.execute(cache_miss_calls.PRICE_MISSES)
