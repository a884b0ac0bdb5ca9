"""Which profile a folder has chosen, found as the Mod finds it, and writing that choice down."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from backtrail.errors import BacktrailError
from backtrail.hooks.settings_file import replace_file
from backtrail.scope.profile import BrokenScopeFile, Profile, checked_name, parse_repo_file

REPO_FILE = Path(".claude/harness-scope.json")
PROFILES = Path("harness-scope/profiles")
_LARGEST_FILE = 10_000_000
MOD_SOURCE = Path(__file__).with_name("mod")
BUNDLED_PROFILES = MOD_SOURCE / "profiles"

_Parsed = TypeVar("_Parsed")


@dataclass(frozen=True)
class Choice:
    name: str
    profile: Profile
    profile_file: Path | None
    """None for a bundled profile."""
    repo_file: Path | None = None


def working_tree(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if os.path.exists(each / ".git")), None)


def git_root(folder: Path) -> Path | None:
    """For a linked worktree, Claude Code takes the main one."""
    tree = working_tree(folder)
    if tree is None or not os.path.isfile(tree / ".git"):
        return tree
    try:
        pointer = (tree / ".git").read_text(encoding="utf-8", errors="replace").removeprefix("gitdir:").strip()
        git_folder = Path(os.path.realpath(tree / pointer))
    except (OSError, ValueError):
        return tree
    is_linked = git_folder.parent.name == "worktrees" and git_folder.parents[1].name == ".git"
    return git_folder.parents[2] if is_linked else tree


def roots(folder: Path) -> list[Path]:
    """Where a session started in `folder` looks for its repo file, in order."""
    return list(dict.fromkeys([folder, git_root(folder) or folder]))


def find_repo_file(folder: Path) -> Path | None:
    return next((root / REPO_FILE for root in roots(folder) if os.path.exists(root / REPO_FILE)), None)


def load_choice(folder: Path, claude_home: Path) -> Choice | None:
    repo_file = find_repo_file(folder)
    if repo_file is None:
        return None
    named = load_profile(read_scope_file(repo_file, parse_repo_file), claude_home)
    return Choice(named.name, named.profile, named.profile_file, repo_file)


def load_profile(name: str, claude_home: Path) -> Choice:
    """The user's file goes before the bundled one, even if it is broken."""
    user_file = claude_home / PROFILES / f"{checked_name(name)}.json"
    for path in (user_file, BUNDLED_PROFILES / user_file.name):
        if os.path.exists(path):
            profile = read_scope_file(path, lambda text: Profile.parse(text, str(claude_home)))
            return Choice(name, profile, user_file if path == user_file else None)
    known = sorted({path.stem for folder in (user_file.parent, BUNDLED_PROFILES) for path in folder.glob("*.json")})
    raise BrokenScopeFile(f'There is no profile "{name}" (looked for {user_file}). There is: {", ".join(known)}.')


def check_size(size: int) -> None:
    if size > _LARGEST_FILE:
        raise BrokenScopeFile("it is larger than 10 MB")


def read_scope_file(path: Path, parse: Callable[[str], _Parsed]) -> _Parsed:
    try:
        if not path.is_file():
            raise BrokenScopeFile("it is not a file")
        check_size(path.stat().st_size)
        return parse(path.read_bytes().decode(errors="replace"))
    except BrokenScopeFile as error:
        raise BrokenScopeFile(f"{path}: {error}.") from error
    except OSError as error:
        raise BrokenScopeFile(f"Cannot read {path}: {error.strerror}.") from error


def path_inside(repo: Path, relative: Path) -> Path:
    """A repo may be someone else's, and hold links to anywhere."""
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
