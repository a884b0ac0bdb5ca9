"""What of another project may reach the caller: figures, times and labels. Every other value is withheld."""

import re
import secrets
import sqlite3
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from backtrail.index.dismissals import DISMISSED
from backtrail.index.projects import known_worktrees, project_by_folder
from backtrail.places import own_claude_homes
from backtrail.projects import checkout_on_disk, covers, is_home_or_above, repository, worktree_on_disk

Row = dict[str, Any]
WITHHELD = "[withheld]"
# The columns whose values name a thing or a kind, and quote nobody.
LABELS = {
    "session_sizes": ("session_id", "project"),
    "sources": ("project", "folder", "kind", "state"),
    "agents": ("agent_id", "layout"),
    "agent_branches": ("outcome",),
    "usage_rollup": ("model",),
    "version_figures": ("version",),
    "session_tools": ("tool",),
    "tool_calls": ("status",),
    "tool_calls where status = 'refused'": ("refused_by",),
    "tool_results where is_error = 1": ("refusal_basis",),
    "actions": ("kind",),
    "raised_incidents": ("id", "level", "rule", "why"),
    "compacted_items": ("kind", "fate"),
    "upgrade_diffs": ("change",),
    "injections": ("kind", "basis"),
    "cache_miss_calls": ("reason", "basis"),
    "model_changes": ("kind", "requested", "served"),
    "compactions": ("trigger",),
    "context_parts": ("part",),
    "hook_rollup": ("event",),
    "hook_events": ("event",),
    "client_telemetry": ("event", "model", "version", "platform", "arch"),
    "state_spans": ("state",),
    "state_times": ("permission_basis",),
    "anomaly_findings": ("anomaly",),
    "compared_calls": ("finding",),
    "secret_sightings": ("kind", "fingerprint"),
    "scope_checks": ("verdict",),
    "problems": ("kind",),
    "books": ("path", "project", "verdict"),
    "book_files": ("name",),
    "findings": ("kind", "verdict", "basis"),
}
_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d(:\d\d(:\d\d(\.\d+)?)?)?Z?)?")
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
    "journal": f"kind = '{DISMISSED}' and json_extract(body, '$.session_id') in {_SESSIONS}",
    # These keep one row for a text, however many projects were sent it.
    "injected_texts": f"+id in (select text_id from main.injections where project in {_PROJECTS})",
    "listing_entries": f"+digest in (select digest from main.listings where project in {_PROJECTS})",
}


class Screen:
    def __init__(self, db: sqlite3.Connection, caller: str | None) -> None:
        """`caller` is the folder of the calling session. With None, nothing is withheld."""
        self._db = db
        self.caller = caller

    @cached_property
    def projects(self) -> list[str]:
        """All that the caller's folder covers, but for what a session that is steered must not reach from above."""
        projects, worktrees = project_by_folder(self._db), known_worktrees(self._db)
        caller = self.caller or ""
        own = repository(caller, {**worktrees, **worktree_on_disk(caller)})
        covered = [folder for folder, project in projects.items() if caller and covers(own, project)]
        return [folder for folder in covered if not self._is_out_of_reach(projects[folder], own)]

    def _is_out_of_reach(self, project: str, caller: str) -> bool:
        """A session in ~ would own everything, and one in ~/code every repository there."""
        if covers(project, caller):
            return False
        # Only the disk tells a subfolder from a repository, and only this machine's Claude home may lead there.
        if is_home_or_above(caller) or covers(caller, str(Path.home())) or project not in self._local_projects:
            return True
        if checkout := checkout_on_disk(project):
            return not covers(str(checkout), caller)
        # A repository may have been moved or deleted since.
        return project in self._in_git and not any(covers(path, caller) for path in self._in_git)

    @cached_property
    def _in_git(self) -> set[str]:
        query = "select distinct project from sessions where branch not in ('', 'HEAD')"
        return {path for (path,) in self._db.execute(query)}

    @cached_property
    def _local_projects(self) -> set[str]:
        query = "select project from sources where home = ?1 union select project from prompt_history where home = ?1"
        return {path for home in own_claude_homes() for (path,) in self._db.execute(query, [str(home)])}

    def owns(self, project: str | None) -> bool:
        return self.caller is None or project in self.projects

    def row(self, row: Row) -> Row:
        """For a row that holds nothing but what belongs to its `project`."""
        return row if self.owns(row.get("project")) else self.sifted(row)

    def sifted(self, row: Mapping[str, Any], also: Collection[object] = ()) -> Row:
        """Values are judged, not the names of their columns, which a query can choose."""
        return {name: value if self.passes(value, also) else WITHHELD for name, value in row.items()}

    def passes(self, value: object, also: Collection[object] = ()) -> bool:
        if value is None or isinstance(value, int | float):
            return True
        return isinstance(value, str) and (value in also or bool(_TIME.fullmatch(value)) or value in self._labels)

    @cached_property
    def _labels(self) -> set[str]:
        queries = (f"select distinct {column} from {table}" for table, columns in LABELS.items() for column in columns)
        return {"", *(value for query in queries for (value,) in self._db.execute(query))}


def keep_to(db: sqlite3.Connection, projects: Collection[str]) -> None:
    """Leave in every table the rows of these projects alone, whatever SQL is run on the connection.

    A temporary view hides each table. One whose rows have no known owner is empty.
    """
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
