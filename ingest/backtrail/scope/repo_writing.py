"""Writing in a repo, which may be someone else's and hold links to anywhere."""

import json
import os
from pathlib import Path

from backtrail.errors import BacktrailError
from backtrail.hooks.settings_file import replace_file
from backtrail.scope.choice import REPO_FILE, read_scope_file
from backtrail.scope.profile import BrokenScopeFile, parse_repo_file


def path_inside(repo: Path, relative: Path) -> Path:
    path = repo / relative
    for step in (path.parent, path):
        target = Path(os.path.realpath(step))
        if not target.is_relative_to(os.path.realpath(repo)):
            raise BacktrailError(f"{step} is a link that leads out of the repo, to {target}. Nothing was written.")
    return path


def write_repo_file(repo: Path, name: str) -> Path:
    """A broken file may hold someone's work, such as a profile written in the wrong place, so it is not replaced."""
    path = path_inside(repo, REPO_FILE)
    try:
        if path.exists():
            read_scope_file(path, parse_repo_file)
    except BrokenScopeFile as error:
        raise BacktrailError(f"{error} It was left as it is: mend or delete it.") from error
    try:
        is_new_folder, is_new = not path.parent.exists(), not path.exists()
        replace_file(Path(os.path.realpath(path)), json.dumps({"profile": name}).encode() + b"\n")
        # Backtrail's own files are private, but this one is for everyone who works in the repo.
        if is_new_folder:
            path.parent.chmod(repo.stat().st_mode & 0o777)
        if is_new:
            path.chmod(repo.stat().st_mode & 0o666)
    except OSError as error:
        raise BacktrailError(f"Cannot write {path}: {error.strerror}.") from error
    return path
