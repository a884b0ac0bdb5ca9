"""What a project is: a repository, with its worktrees and every spelling of its path.

Filters, exclusions, `forget` and MCP all ask `covers`. A path's own shape says which system it is from, so a history
gives the same projects on whichever machine it is read.
"""

import ntpath
import os
import posixpath
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath
from types import MappingProxyType

from backtrail.errors import BacktrailError

Worktrees = Mapping[str, str]
"""The repository of each worktree whose path does not give it away, by the worktree's `path_key`."""

NO_WORKTREES: Worktrees = MappingProxyType({})

# Where Claude Code, and by convention people and their editors, put the worktrees of a repository.
_IN_WORKTREE = re.compile(r"(.+?)(?:[/\\]\.claude[/\\]worktrees|[/\\]?\.worktrees)[/\\]+[^/\\]", re.DOTALL)
_GIT_LINK = re.compile(r"gitdir: *(.+?)(?:[/\\]\.git|[/\\]\.bare)?[/\\]worktrees[/\\][^/\\]+")
# Other ways to the same folder: Windows' long form, WSL seen from Windows, and the links of macOS.
_DETOUR = re.compile(
    r"//\?(?:/(?=[a-z]:)|/unc(?=/))|//wsl(?:\$|\.localhost)/[^/]+|/System/Volumes/Data(?=/)|/private(?=/(?:tmp|var)/)",
    re.IGNORECASE,
)
_DRIVE = re.compile(r"(?:/mnt|/cygdrive)/([a-z])(?=/)|/([a-z])(?=/users/)", re.IGNORECASE)
_IGNORES_CASE = re.compile(r"[A-Za-z]:|\\\\(?!wsl)|/(?:Users|Volumes|Applications|Library|var/folders|private)/")
_HOME_OR_ABOVE = re.compile(r"(?:[a-z]:)?(?:/root|/(?:home|users)(?:/[^/]+)?)?/")


def covers(folder: str, path: str | None, worktrees: Worktrees = NO_WORKTREES) -> bool:
    """Whether what was done in `path` is `folder`'s: it lies there, or in a worktree of a repository that does."""
    return path is not None and (_is_within(path, folder) or _is_within(repository(path, worktrees), folder))


def repository(path: str, worktrees: Worktrees = NO_WORKTREES) -> str:
    """The project of a session that started in `path`."""
    if worktrees:
        path = next((worktrees[key] for key in map(path_key, with_parents(path)) if key in worktrees), path)
    found = _IN_WORKTREE.match(path)
    # ~/.worktrees holds those of many repositories.
    return _trimmed(found[1] if found and not is_home_or_above(found[1]) else path)


@lru_cache(maxsize=4096)
def path_key(path: str) -> str:
    """The same for every spelling of a folder. That of a folder below it starts with it."""
    plain = _plain(path)
    return plain.lower() if ignores_case(path) else plain


def ignores_case(path: str) -> bool:
    """Whether the path is one of Windows or macOS."""
    return bool(_IGNORES_CASE.match(path) or _IGNORES_CASE.match(_plain(path)))


def spellings(path: str) -> set[str]:
    """Ways in which an agent may have written the path, letter case and the kind of slash aside."""
    plain = _plain(path).rstrip("/")
    forms = {path, plain, re.sub("^([A-Za-z]):", r"/mnt/\1", plain), re.sub("^(?=/(tmp|var)/)", "/private", plain)}
    return {each for form in forms for each in (unicodedata.normalize("NFC", form), unicodedata.normalize("NFD", form))}


def path_of_its_system(path: str) -> PurePath:
    """A whole path, to be taken apart by the rules of the system that it is from."""
    return PurePosixPath(path) if path.startswith("/") else PureWindowsPath(path)


def with_parents(path: str) -> Iterator[str]:
    """The folder and those above it, nearest first, whichever system it is from."""
    ends = [found.start() for found in re.finditer(r"[/\\]+(?=[^/\\])", path[:4096])]
    yield _trimmed(path)
    yield from (_trimmed(path[: end + 1]) for end in reversed(ends))


def is_home_or_above(path: str) -> bool:
    return bool(_HOME_OR_ABOVE.fullmatch(path_key(path).lower()))


def is_whole_path(typed: str) -> bool:
    return bool(re.match(r"[/\\~]|[A-Za-z]:([/\\]|$)|\.\.?([/\\]|$)", typed))


def whole_path(typed: str) -> str:
    """With `~` and `.` spelled out. A path of another system stays as it is."""
    is_local = typed.startswith(("~", ".")) or (typed.startswith("/") and os.name == "posix")
    return _trimmed(os.path.abspath(os.path.expanduser(typed)) if is_local else typed)


def ending_in(name: str, paths: Collection[str]) -> set[str]:
    """The paths that end in `name`, one spelling of each. Those with its very letters come before all others."""
    end = _plain("/" + name)
    found = [path for path in paths if ("/" + _plain(path)).endswith(end)]
    found = found or [path for path in paths if ignores_case(path) and ("/" + path_key(path)).endswith(end.lower())]
    return set({path_key(path): path for path in sorted(found, reverse=True)}.values())


def only_one(name: str, paths: set[str]) -> str:
    if len(paths) > 1:
        raise BacktrailError(f"{name} could be any of these projects: {', '.join(sorted(paths))}. Give its path.")
    return paths.pop()


def linked_repository(worktree: str, git_file: str) -> str | None:
    """The repository that a worktree's `.git` file names. That of a submodule names none."""
    found = _GIT_LINK.fullmatch(git_file.strip())
    if not found or "/.git/modules/" in _plain(found[1]):
        return None
    paths = posixpath if worktree.startswith("/") else ntpath
    return paths.normpath(paths.join(worktree, found[1])) if found[1].startswith(".") else found[1]


def checkout_on_disk(path: str) -> Path | None:
    """The nearest folder of this machine, from `path` upwards, that has a `.git`."""
    folders = [Path(path), *Path(path).parents] if os.path.isabs(path) else []
    return next((folder for folder in folders if os.path.lexists(folder / ".git")), None)


def worktree_on_disk(path: str) -> Worktrees:
    """For decisions that cannot wait until the worktree's `.git` file is archived."""
    checkout = checkout_on_disk(path)
    if not checkout or not os.path.isfile(checkout / ".git"):
        return NO_WORKTREES
    try:
        linked = linked_repository(str(checkout), (checkout / ".git").read_text(encoding="utf-8", errors="replace"))
    except OSError:
        return NO_WORKTREES
    return {path_key(str(checkout)): linked} if linked else NO_WORKTREES


def _is_within(path: str, folder: str) -> bool:
    if ignores_case(path) or ignores_case(folder):
        return path_key(path).lower().startswith(path_key(folder).lower())
    return path_key(path).startswith(path_key(folder))


@lru_cache(maxsize=4096)
def _plain(path: str) -> str:
    plain = unicodedata.normalize("NFC", path).replace("\\", "/") + "/"
    if detour := _DETOUR.match(plain):
        plain = plain[detour.end() :]
    if drive := _DRIVE.match(plain):
        plain = f"{drive[1] or drive[2]}:{plain[drive.end() :]}"
    return re.sub("/+", "/", plain)


def _trimmed(path: str) -> str:
    """Without a slash at its end, unless it is the top of a disk."""
    bare = path.rstrip("/\\")
    return path[: len(bare) + 1] if not bare or re.fullmatch("[A-Za-z]:", bare) else bare
