"""Where Backtrail keeps its data, and where Claude Code keeps its own."""

import glob
import os
import re
import sqlite3
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from backtrail.errors import BacktrailError

# The background service sets it for itself and its children.
UNATTENDED = "BACKTRAIL_UNATTENDED"

_REMOTE_KINDS = re.compile(r"nfs\d?|cifs|smb3|smbfs|afpfs|webdav|afs|lustre|vboxsf|drvfs|fuse\.(?:sshfs|rclone|s3fs)")
# Below the user's home, where the desktop app keeps its data: macOS, Windows, its Store edition, Linux.
_DESKTOP_APP = (
    "Library/Application Support/Claude",
    "AppData/Roaming/Claude",
    "AppData/Local/Packages/Claude_*/LocalCache/Roaming/Claude",
    ".config/Claude",
)
# On Windows these name a folder, a drive, a stream or a device, and a dot or space at the end is dropped.
_SPECIAL_ON_WINDOWS = re.compile(
    r'(?is).*[:*?"<>|\\].*|.*[. ]|(?:con|conin\$|conout\$|prn|aux|nul|com\d|lpt\d) *(?:\..*)?'
)
_GUARDED_ON_MACOS = ("documents", "desktop", "downloads", "library/mobile documents", "library/cloudstorage")


@dataclass(frozen=True)
class DataFolder:
    path: Path

    @classmethod
    def default(cls) -> "DataFolder":
        if named := os.environ.get("BACKTRAIL_HOME"):
            return cls(Path(named).expanduser().absolute())
        import platformdirs

        return cls(platformdirs.user_data_path("backtrail", appauthor=False))

    @property
    def archive(self) -> Path:
        return self.path / "archive.db"

    @property
    def index(self) -> Path:
        return self.path / "backtrail.db"

    @property
    def lenses(self) -> Path:
        return self.path / "lenses.yml"

    @property
    def token(self) -> Path:
        return self.path / "token"

    @property
    def state(self) -> Path:
        return self.path / "state"

    @property
    def working_copy_mark(self) -> Path:
        """This machine's history is not added where it exists: a read-only data folder's copy, or a kept sample."""
        return self.path / "working-copy"

    @property
    def is_read_only(self) -> bool:
        return _is_read_only(self.path)

    def create(self) -> None:
        """Make the folder, closed to other users and to git."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.path.stat().st_mode & 0o077:
            self.path.chmod(0o700)
        ignore = self.path / ".gitignore"
        if not ignore.exists():
            ignore.write_bytes(b"*\n")

    def refuse_if_remote(self) -> None:
        """SQLite's write-ahead log needs shared memory and locks that a network file system does not give."""
        if kind := remote_kind(os.path.realpath(self.path), _mounts()):
            raise BacktrailError(
                f"The data folder {self.path} is on {kind}, where SQLite could damage the archive. "
                "Move the folder to a disk of this machine, and set BACKTRAIL_HOME to its new place."
            )

    @contextmanager
    def lock(self, on_wait: Callable[[], None] = lambda: None, name: str = "lock") -> Iterator[None]:
        """By default, be the only writer of both stores. The system lets go of a lock when its holder dies."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.path / name, mode=0o600)
        try:
            self.create()
            try:
                lock.acquire(blocking=False)
            except Timeout:
                on_wait()
                lock.acquire()
        except OSError as error:
            raise BacktrailError(f"Cannot write to the data folder {self.path}: {error.strerror}.") from error
        try:
            yield
        finally:
            lock.release()


def remote_kind(path: str, mounts: str) -> str | None:
    """What to call the file system of a resolved path, unless it is local. `mounts` is as Linux or macOS lists them."""
    if path.startswith("\\\\") and not re.match(r"\\\\\?\\[A-Za-z]:", path):
        # A mapped drive resolves to its share.
        return "a network share"
    kinds = {}
    for line in mounts.splitlines():
        if found := re.fullmatch(r".+? on (/.*) \((\w+)[^(]*\)", line):
            kinds[found[1]] = found[2]
        elif found := re.match(r"\S+ (/\S*) (\S+) (\S+)", line):
            # Sandboxes use 9p for disks that are safe. WSL uses it for those of Windows.
            kinds[found[1].replace("\\040", " ")] = "drvfs" if "aname=drvfs" in found[3] else found[2]
    nearest = max((point for point in kinds if f"{path}/".startswith(point.rstrip("/") + "/")), key=len, default=None)
    return f"a remote file system ({kinds[nearest]})" if nearest and _REMOTE_KINDS.fullmatch(kinds[nearest]) else None


def _mounts() -> str:
    with suppress(OSError):
        if sys.platform == "darwin":
            import subprocess

            return os.fsdecode(subprocess.run(["/sbin/mount"], capture_output=True).stdout)
        return os.fsdecode(Path("/proc/self/mounts").read_bytes())
    return ""


def connect_read_only(store: Path) -> sqlite3.Connection:
    """Also on a read-only mount, where SQLite cannot make the two files that it keeps beside a database."""
    options = "mode=ro"
    if _is_read_only(store.parent):
        if not os.path.exists(f"{store}-wal"):
            options += "&immutable=1"
        elif not os.path.exists(f"{store}-shm"):
            # The log holds the latest commits. A connection that is alone, and takes no locks, indexes it in memory.
            options += "&vfs=win32-none" if os.name == "nt" else "&vfs=unix-none"
    address = f"{store.absolute().as_uri()}?{options}"
    db = sqlite3.connect(address, uri=True, isolation_level=None)
    if "vfs" in options:
        db.execute("pragma locking_mode = exclusive")
    return db


def _is_read_only(folder: Path) -> bool:
    return folder.is_dir() and not os.access(folder, os.W_OK)


def claude_home_candidates() -> list[Path]:
    """Where this machine's Claude home may be. The first is the one whose settings Claude Code reads."""
    if named := os.environ.get("CLAUDE_CONFIG_DIR"):
        return [Path(named).expanduser().absolute()]
    return [Path.home() / ".claude", Path.home() / ".config" / "claude"]


def own_claude_homes() -> list[Path]:
    """With those that we may not look into, so that they are reported."""
    found = (path for path in claude_home_candidates() if not is_gone(path) and not os.path.isfile(path))
    return list(dict.fromkeys(Path(os.path.realpath(path)) for path in found))


def cowork_homes() -> list[Path]:
    """Cowork, in Claude's desktop app, gives each task a Claude home. Its paths are those of a virtual machine."""
    patterns = (f"{app}/local-agent-mode-sessions/*/*/local_*/.claude/" for app in _DESKTOP_APP)
    found = (name for pattern in patterns for name in glob.glob(pattern, root_dir=Path.home()))
    return sorted({(Path.home() / name).resolve() for name in found})


def windows_homes_from_wsl(drives: Path = Path("/mnt")) -> list[Path]:
    """They are only offered: one may be another person's."""
    if "WSL_DISTRO_NAME" not in os.environ:
        return []
    return sorted((drives / name).parent.resolve() for name in glob.glob("c/Users/*/.claude/projects", root_dir=drives))


def would_prompt(path: Path) -> bool:
    """Whether macOS would stop the background service here, until someone answers a privacy prompt."""
    if sys.platform == "darwin" and os.environ.get(UNATTENDED):
        place, home = (f"{each.as_posix().lower()}/" for each in (path, Path.home()))
        if place.startswith(home):
            return place.startswith(tuple(f"{home}{name}/" for name in _GUARDED_ON_MACOS))
        return place.startswith("/volumes/")
    return False


def is_forbidden_name(name: str) -> bool:
    """Whether no plain file can be called so on this system."""
    return sys.platform == "win32" and _SPECIAL_ON_WINDOWS.fullmatch(name) is not None


def write_private(target: Path, parts: Iterable[bytes]) -> None:
    """A new file for its owner alone, whole or not at all. It never overwrites and follows no link."""
    out = open(target, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
    try:
        with out:
            out.writelines(parts)
    except BaseException:
        # Only once it is closed will Windows remove it.
        os.unlink(target)
        raise


def is_gone(path: Path | str) -> bool:
    """Unlike `not exists`, this is false for a path that we are not allowed to look at."""
    try:
        os.stat(path)
    except OSError as error:
        return not isinstance(error, PermissionError)
    return False
