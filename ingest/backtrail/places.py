"""Where Backtrail keeps its data, and where Claude Code keeps its own."""

import fcntl
import os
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

    def create(self) -> None:
        """Make the folder, closed to other users and to git."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.path.stat().st_mode & 0o077:
            self.path.chmod(0o700)
        ignore = self.path / ".gitignore"
        if not ignore.exists():
            ignore.write_text("*\n")

    @contextmanager
    def lock(self, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Be the only writer of both stores. The kernel lets go of the lock when its holder dies."""
        try:
            self.create()
            descriptor = os.open(self.path / "lock", os.O_RDWR | os.O_CREAT, 0o600)
        except OSError as error:
            raise BacktrailError(f"Cannot write to the data folder {self.path}: {error.strerror}.") from error
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                on_wait()
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)


def claude_home_candidates() -> list[Path]:
    """Where this machine's Claude home may be. The first is the one whose settings Claude Code reads."""
    if named := os.environ.get("CLAUDE_CONFIG_DIR"):
        return [Path(named).expanduser().absolute()]
    return [Path.home() / ".claude", Path.home() / ".config" / "claude"]


def own_claude_homes() -> list[Path]:
    return list(dict.fromkeys(path.resolve() for path in claude_home_candidates() if path.is_dir()))
