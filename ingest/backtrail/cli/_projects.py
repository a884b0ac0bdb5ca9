"""From what the user typed to a project's path."""

import os
import re
from contextlib import suppress
from pathlib import Path

from backtrail.errors import BacktrailError
from backtrail.index.database import read_index
from backtrail.places import DataFolder
from backtrail.privacy.belonging import is_within


def archived_projects(folder: DataFolder) -> set[str]:
    with suppress(BacktrailError), read_index(folder) as db:
        rows = db.execute("select project from sources union select project from prompt_history")
        return {project for (project,) in rows if project}
    return set()


def project_path(typed: str, known: set[str]) -> str:
    """A path, which need not exist on this machine; or the end of the path of just one `known` project."""
    if not typed.strip():
        raise BacktrailError("A project is named by its path, which cannot be empty.")
    if re.match(r"[A-Za-z]:[\\/]", typed):
        return typed.rstrip("\\/")
    path = os.path.abspath(os.path.expanduser(typed))
    is_known = any(is_within(project, path) for project in known)
    # Claude Code records a folder with its links resolved.
    here = str(Path(path).resolve()) if os.path.isdir(path) and not is_known else path
    if typed.startswith(("/", "~", "./", "../")) or typed in (".", ".."):
        return here
    matches = {project for project in known if project.replace("\\", "/").endswith("/" + typed.rstrip("/"))}
    if is_known or (os.path.isdir(path) and not matches):
        matches.add(here)
    if len(matches) > 1:
        raise BacktrailError(f"{typed} could be any of these projects: {', '.join(sorted(matches))}. Give its path.")
    if not matches:
        raise BacktrailError(f"No project called {typed} is known. Give its path, such as ~/code/{typed}.")
    return matches.pop()
