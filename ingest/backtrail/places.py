"""Where Backtrail keeps its data, and where Claude Code keeps its own."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from backtrail.errors import BacktrailError


@dataclass(frozen=True)
class DataFolder:
    path: Path

    @classmethod
    def default(cls) -> "DataFolder":
        if named := os.environ.get("BACKTRAIL_HOME"):
            return cls(Path(named).expanduser().absolute())
        import platformdirs

        return cls(platformdirs.user_data_path("backtrail"))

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
        """It exists in the temporary copy of a read-only data folder, to which this machine's history is not added."""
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
            ignore.write_text("*\n")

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


def is_gone(path: Path | str) -> bool:
    """Unlike `not exists`, this is false for a path that we are not allowed to look at."""
    try:
        os.stat(path)
    except OSError as error:
        return not isinstance(error, PermissionError)
    return False
