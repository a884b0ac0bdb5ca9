"""Working out what spans records, for the files and sessions that a batch touched."""

import sqlite3
from collections.abc import Iterable

from backtrail.derived.runner import derive
from backtrail.index.positions import place_rows
from backtrail.index.projects import place_in_projects
from backtrail.index.schema import AGENT_LINKS, run_script
from backtrail.index.upserts import Layout
from backtrail.parser import Step
from backtrail.parser.registry import Parsers
from backtrail.times import now

# A session with fewer lines is settled in about the time that an ingest takes to start.
LONG_SESSION_LINES = 5000


def settle(db: sqlite3.Connection, parsers: Parsers, layout: Layout, may_defer: bool = False) -> None:
    db.execute("""insert or ignore into touched_sessions
                  select session_id from sources where id in touched_sources and session_id is not null""")
    place_in_projects(db, layout)
    if may_defer:
        _defer_long_sessions(db)
    # Which files of a stale session changed is no longer known.
    db.execute("""insert or ignore into touched_sources select id from sources
                  where session_id in (select session_id from stale_sessions where session_id in touched_sessions)""")
    db.execute("delete from stale_sessions where session_id in touched_sessions")
    _flag_superseded(db, layout)
    _spread_projects(db, layout)
    run_script(db, AGENT_LINKS)
    for parser in parsers.all:
        with parsers.blaming(parser):
            _run(db, parser.link)
    place_rows(db)
    derive(db)
    for parser in parsers.all:
        with parsers.blaming(parser):
            _run(db, parser.settle)
    db.execute("delete from touched_sessions")
    db.execute("delete from touched_sources")


def _run(db: sqlite3.Connection, steps: Iterable[Step]) -> None:
    for step in steps:
        if callable(step):
            step(db)
        else:
            run_script(db, step)


def _defer_long_sessions(db: sqlite3.Connection) -> None:
    """Settling costs in proportion to the whole session, however little was added.

    A new session is never put off. Nor is one with new rows that name another project, which would pass for that one's.
    """
    deferred = db.execute(
        """select id from sessions
           where id in touched_sessions and (select total(lines) from sources where session_id = sessions.id) > ?
           and not exists (select 1 from sources
                           where id in touched_sources and session_id = sessions.id and project != sessions.project)""",
        [LONG_SESSION_LINES],
    ).fetchall()
    for session in deferred:
        db.execute("insert or ignore into stale_sessions values (?, ?)", [*session, now()])
        db.execute("delete from touched_sessions where id = ?", session)
        db.execute("delete from touched_sources where id in (select id from sources where session_id = ?)", session)


def _flag_superseded(db: sqlite3.Connection, layout: Layout) -> None:
    """A newer version takes over every row that it still holds, so what an older one keeps has vanished."""
    for table in layout.having("superseded"):
        db.execute(f"""
            update {table} set superseded = 1 where source_line is not null and not superseded
            and source_id in (select id from sources where id in touched_sources and state = 'replaced')""")


def _spread_projects(db: sqlite3.Connection, layout: Layout) -> None:
    """A row's project is its session's, wherever a subagent or a `cd` took the work."""
    projects = db.execute(
        """select session_id, project, min(rank) from sources
           where session_id in touched_sessions and project is not null group by session_id"""
    ).fetchall()
    for table in layout.having("session_id", "project"):
        db.executemany(
            f"update {table} set project = ?2 where session_id = ?1 and project is not ?2",
            [row[:2] for row in projects],
        )
