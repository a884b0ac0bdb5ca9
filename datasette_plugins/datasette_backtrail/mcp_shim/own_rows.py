"""A connection on which every table holds the rows of some projects alone, whatever SQL is run on it."""

import re
import secrets
import sqlite3
from collections.abc import Collection

_PROJECTS = "(select path from own_projects)"
_SESSIONS = f"(select session_id from main.session_extents where project in {_PROJECTS})"
# A subagent's file may name the folder that it was working in, so its session decides.
_OWN_SOURCE = f"iif(session_id is null, project in {_PROJECTS}, session_id in {_SESSIONS})"
_BOOKS = f"(select path from main.books where project in {_PROJECTS})"
# By the first of these columns that a table has. The + keeps the query planner off the column's index.
_BY_COLUMN = {
    "project": f"+project in {_PROJECTS}",
    "session_id": f"+session_id in {_SESSIONS}",
    "book": f"+book in {_BOOKS}",
    "source_id": f"+source_id in (select id from main.sources where {_OWN_SOURCE})",
}
_BY_TABLE = {
    "sources": _OWN_SOURCE,
    "meta": "name in ('ingested_at', 'files_waiting')",
    "prices": "true",
    # These keep one row for a text, however many projects were sent it.
    "injected_texts": f"+id in (select text_id from main.injections where project in {_PROJECTS})",
    "listing_entries": f"+digest in (select digest from main.listings where project in {_PROJECTS})",
}


def keep_to(db: sqlite3.Connection, projects: Collection[str]) -> None:
    """A temporary view hides each table. One whose rows have no known owner is empty."""
    db.execute("pragma temp_store = memory")
    db.execute("create temp table own_projects (path text primary key)")
    db.executemany("insert into own_projects values (?)", [(project,) for project in projects])
    schema = db.execute("select name, type, sql from main.sqlite_master where type in ('table', 'view')").fetchall()
    tables = {name for name, kind, _ in schema if kind == "table"}
    gate = f"own_{secrets.token_hex(8)}_"
    for name, kind, sql in schema:
        if kind == "view":
            # A stored view reads the real tables; a temporary one reads what hides them.
            db.execute(re.sub(r"(?i)^create view", "create temp view", without_hints(sql)))
        elif not name.startswith("sqlite_"):
            db.execute(f'create temp view "{gate}{name}" as select * from main."{name}" where {_condition(db, name)}')
            db.execute(f'create temp view "{name}" as select * from "{gate}{name}"')

    def authorize(action: int, table: str | None, column: str | None, database: str | None, view: str | None) -> int:
        goes_around = action == sqlite3.SQLITE_READ and table in tables and column and not str(view).startswith(gate)
        return sqlite3.SQLITE_DENY if goes_around and database == "main" else sqlite3.SQLITE_OK

    db.set_authorizer(authorize)


def without_hints(sql: str) -> str:
    """A view has no index to name."""
    return re.sub(r"(?i)\bindexed by \w+", "", sql)


def _condition(db: sqlite3.Connection, table: str) -> str:
    columns = {row[1] for row in db.execute(f'pragma main.table_info("{table}")')}
    return _BY_TABLE.get(table) or next((_BY_COLUMN[name] for name in _BY_COLUMN if name in columns), "false")
