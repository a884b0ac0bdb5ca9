"""Which project each folder is part of, and which projects it holds: the table `project_folders`."""

import re
import sqlite3
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from backtrail.index.upserts import Layout
from backtrail.projects import Worktrees, covers, path_key, repository, with_parents

_COLUMN = r"((?<![\w:])(?:\w+\.)?\w*project\b)"
_COMPARISONS = re.compile(
    rf"{_COLUMN}\s*(?:==?|\bis\b)\s*:project\b|:project\s*==?\s*{_COLUMN}(?!\s*\|)", re.IGNORECASE
)
_EMPTY_OR_EQUAL = re.compile(rf":project\s+in\s*\(\s*''\s*,\s*{_COLUMN}\s*\)", re.IGNORECASE)


def in_project(column: str = "project", parameter: str = ":project") -> str:
    """SQL for the project filter. Its value comes from `find_project`."""
    return f"{column} in (select project from project_folders where folder = {parameter})"


def with_folders_below(sql: str) -> str:
    """A lens says `project = :project`, which any SQLite can run. Here that takes in what lies below the folder."""
    sql = _EMPTY_OR_EQUAL.sub(r"(:project = '' or \1 = :project)", sql)
    return _COMPARISONS.sub(lambda found: in_project(found[1] or found[2]), sql)


def folder_called(db: sqlite3.Connection, path: str) -> str | None:
    """The project filter's value for a whole path, in any spelling. A worktree gives its repository."""
    projects = project_by_folder(db)
    wanted = repository(path, known_worktrees(db))
    written = [row[0] for row in db.execute("select distinct folder from project_folders order by not is_part, folder")]
    same = (folder for folder in written if covers(folder, wanted) and covers(wanted, folder))
    return next((projects.get(folder, folder) for folder in ([path] if path in projects else same)), None)


def projects_under(db: sqlite3.Connection, folder: str) -> list[str]:
    return [row[0] for row in db.execute("select project from project_folders where folder = ?", [folder])]


def project_by_folder(db: sqlite3.Connection) -> dict[str, str]:
    """For every folder in which something ran, and for every project."""
    return {row[0]: row[1] for row in db.execute("select folder, project from project_folders where is_part")}


def known_worktrees(db: sqlite3.Connection) -> Worktrees:
    rows = db.execute("select folder, repository from worktrees order by folder, repository")
    return {path_key(folder): linked for folder, linked in rows}


def place_in_projects(db: sqlite3.Connection, layout: Layout) -> None:
    """Name the project of the touched files and their rows. A new spelling or worktree can rename earlier ones too."""
    tables = layout.having("project")
    before = project_by_folder(db)
    named = _named_by_touched_files(db, tables)
    links = db.execute("select repository from worktrees where source_id in touched_sources").fetchall()
    projects = before
    if links or not named <= before.keys():
        projects = _projects_of({*before, *named, *(linked for (linked,) in links)}, known_worktrees(db))
    if projects != before:
        db.execute("delete from project_folders")
        db.executemany("insert or ignore into project_folders values (?, ?, ?)", _rows(projects))
    moved = {folder for folder in before if projects[folder] != before[folder]}
    for name in moved | named:
        if projects[name] != name:
            _rename(db, layout, name, projects[name], "true" if name in moved else "+source_id in touched_sources")
    for folder in moved:
        files = db.execute("select id, session_id from sources where folder = ?", [folder]).fetchall()
        db.executemany("insert or ignore into touched_sources values (?)", [[id] for id, _ in files])
        db.executemany(
            "insert or ignore into touched_sessions values (?)", [[session] for _, session in files if session]
        )
    db.execute("""update sources
                  set project = (select project from project_folders where folder = sources.folder and is_part)
                  where id in touched_sources and folder is not null""")


def _named_by_touched_files(db: sqlite3.Connection, tables: list[str]) -> set[str]:
    """A row has its file's project, unless the file is no one session's."""
    query = "select distinct folder from sources where id in touched_sources and folder is not null"
    named = {name for (folder,) in db.execute(query) for name in (folder, repository(folder))}
    shared = "select id from sources where id in touched_sources and session_id is null"
    for table in tables if db.execute(shared).fetchone() else ():
        named.update(
            name for (name,) in db.execute(f"select distinct +project from {table} where source_id in ({shared})")
        )
    return {name for name in named if isinstance(name, str)}


def _projects_of(folders: set[str], worktrees: Worktrees) -> dict[str, str]:
    """Of the spellings of one repository, a fixed order picks its name, so the order of arrival does not."""
    folders = folders | {repository(folder) for folder in folders}
    repositories = {folder: repository(folder, worktrees) for folder in folders}
    names = {path_key(path): path for path in sorted(repositories.values(), key=_plainest_first, reverse=True)}
    return {folder: names[path_key(path)] for folder, path in repositories.items()}


def _plainest_first(path: str) -> tuple[bool, bool, int, str]:
    return path.startswith("/"), not unicodedata.is_normalized("NFC", path), len(path), path


def _rows(projects: dict[str, str]) -> Iterable[tuple[str, str, bool]]:
    """In effect `covers` for every folder and project, without trying each pair."""
    yield from ((folder, project, True) for folder, project in projects.items())
    written, held = defaultdict(set), defaultdict(set)
    for project in set(projects.values()):
        for folder in with_parents(project):
            written[path_key(folder)].add(folder)
            held[path_key(folder)].add(project)
    yield from ((folder, project, False) for key in held for folder in written[key] for project in held[key])


def _rename(db: sqlite3.Connection, layout: Layout, old: str, new: str, condition: str) -> None:
    for table in layout.having("project"):
        where = f"where project = ?1 and {condition}"
        if layout.has(table, ["session_id"]):
            sessions = f"select session_id from {table} {where} and session_id is not null"
            db.execute(f"insert or ignore into touched_sessions {sessions}", [old])
        db.execute(f"update {table} set project = ?2 {where}", [old, new])
