"""Working out what spans records, for the files and sessions that a batch touched."""

import sqlite3

from backtrail.index.schema import statements
from backtrail.index.upserts import Layout
from backtrail.parser.registry import Parsers


def settle(db: sqlite3.Connection, parsers: Parsers, layout: Layout) -> None:
    db.execute("""insert or ignore into touched_sessions
                  select session_id from sources where id in touched_sources and session_id is not null""")
    _flag_superseded(db, layout)
    _spread_projects(db, layout)
    for parser in parsers.all:
        with parsers.blaming(parser):
            for step in parser.settle:
                if callable(step):
                    step(db)
                else:
                    for statement in statements(step):
                        db.execute(statement)
    db.execute("delete from touched_sessions")
    db.execute("delete from touched_sources")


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
