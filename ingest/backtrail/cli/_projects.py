"""From what the user typed to a project's path, and what the user is told about an excluded one."""

import os
from contextlib import suppress
from pathlib import Path

from backtrail.archive.store import read_archive
from backtrail.cli._output import say
from backtrail.errors import BacktrailError
from backtrail.index.database import is_outdated, read_index
from backtrail.index.projects import known_worktrees, project_by_folder
from backtrail.invocation import quoted
from backtrail.lenses.display import counted
from backtrail.places import DataFolder
from backtrail.privacy.exclusions import Exclusion, Exclusions
from backtrail.projects import covers, ending_in, is_whole_path, only_one, path_key, repository, whole_path


def archived_projects(folder: DataFolder) -> set[str]:
    """With the folders of their worktrees, unless the index is from before an upgrade."""
    known: set[str] = set()
    with suppress(BacktrailError), read_index(folder, even_if_outdated=True) as db:
        rows = db.execute("select project from sources union select project from prompt_history")
        known.update(project for (project,) in rows if project)
        known.update(() if is_outdated(db) else project_by_folder(db))
    return known


def project_path(typed: str, known: set[str]) -> str:
    """A path, which need not exist on this machine; or the end of the path of just one `known` project."""
    if not typed.strip():
        raise BacktrailError("A project is named by its path, which cannot be empty.")
    path = whole_path(typed if is_whole_path(typed) else f"./{typed}")
    is_known = any(covers(path, project) for project in known)
    # Claude Code records a folder with its links resolved.
    here = str(Path(path).resolve()) if os.path.isdir(path) and not is_known else path
    if is_whole_path(typed):
        return here
    matches = ending_in(typed, {repository(project) for project in known}) or ending_in(typed, known)
    if (is_known or (os.path.isdir(path) and not matches)) and path_key(here) not in map(path_key, matches):
        matches.add(here)
    if not matches:
        raise BacktrailError(f"No project called {typed} is known. Give its path, such as ~/code/{typed}.")
    return only_one(typed, matches)


def exclusions_of(folder: DataFolder) -> list[Exclusion]:
    if not folder.archive.exists():
        return []
    with read_archive(folder) as archive:
        return Exclusions(archive).all()


def say_exclusion(folder: DataFolder, exclusion: Exclusion) -> None:
    project = exclusion.project
    kept_out = f" ({counted(len(exclusion.sessions), 'session')} so far)" if exclusion.sessions else ""
    say(f"Excluded, with all folders below it: {project}{kept_out}")
    if archived := _already_archived(folder, project):
        say(f"  What was archived before stays ({archived}). To remove it:")
        say(f"  backtrail forget --project {quoted(project)}")
    elif not exclusion.sessions and not os.path.isdir(project):
        say("  No such folder is on this machine, and no session is known to have run in it. Check the path.")


def _already_archived(folder: DataFolder, project: str) -> str:
    tables = {"sessions": "session", "prompt_history": "typed prompt", "memory_files": "memory file"}
    counts = []
    with read_index(folder) as db:
        worktrees = known_worktrees(db)
        for table, noun in tables.items():
            column = "project" if table == "memory_files" else "folder"
            rows = db.execute(f"select {column}, count(*) from {table} group by 1")
            if count := sum(count for path, count in rows if covers(project, path, worktrees)):
                counts.append(counted(count, noun))
    return ", ".join(counts)
