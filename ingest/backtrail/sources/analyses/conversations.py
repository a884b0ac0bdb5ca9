"""One walk through each changed conversation, for all the tables that compare a call with the one before."""

import sqlite3

from backtrail.index.rows import insert_rows
from backtrail.sources.analyses.cache_misses import cache_miss_rows
from backtrail.sources.analyses.context import context_rows
from backtrail.sources.analyses.model_changes import model_change_rows
from backtrail.sources.analyses.steps import conversations_of
from backtrail.sources.analyses.versions import version_rows


def settle_conversations(db: sqlite3.Connection) -> None:
    # Sessions share system prompts and tools, so a rewrite of one file's copy concerns them all.
    db.execute("""
        with rewritten as materialized (
            select shape_hash from request_parts
            where source_id in (select id from sources where id in touched_sources and version > 1)
        )
        insert or ignore into touched_sessions
        select session_id from (select 1 from rewritten limit 1) cross join requests
        where shape_hash in rewritten and session_id is not null""")
    for table in "context_parts", "cache_miss_calls", "model_changes", "version_figures":
        db.execute(f"delete from {table} where session_id in touched_sessions")
    sessions = db.execute(
        """select session_id, size.project, fork_parent is not null
           from session_sizes as size left join sessions on sessions.id = session_id
           where session_id in touched_sessions"""
    ).fetchall()
    for session in sessions:
        for conversation in conversations_of(db, *session):
            insert_rows(db, "context_parts", list(context_rows(conversation)))
            insert_rows(db, "cache_miss_calls", list(cache_miss_rows(db, conversation)))
            insert_rows(db, "model_changes", list(model_change_rows(db, conversation)))
            insert_rows(db, "version_figures", list(version_rows(conversation)))
