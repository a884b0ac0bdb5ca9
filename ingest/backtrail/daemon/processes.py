"""Which long-lived processes use a data folder. Each holds a lock on a file, so one that died cannot seem alive."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from backtrail import __version__
from backtrail.errors import BacktrailError
from backtrail.places import DataFolder
from backtrail.times import now

DAEMON, SITE, MCP = "daemon", "site", "mcp"


@dataclass(frozen=True)
class Process:
    pid: int
    role: str
    version: str
    started_at: str
    port: int | None


@contextmanager
def announced(folder: DataFolder, role: str, port: int | None = None) -> Iterator[None]:
    place = folder.path / "running"
    path = place / f"{os.getpid()}-{role}.json"
    try:
        folder.create()
        place.mkdir(exist_ok=True)
        for earlier in place.glob("*.json"):
            if _read_if_alive(earlier) is None:
                earlier.unlink(missing_ok=True)
        file = path.with_suffix(".new").open("w", encoding="utf-8")
    except OSError as error:
        raise BacktrailError(f"Cannot write to the data folder {folder.path}: {error.strerror}.") from error
    with file:
        fcntl.flock(file, fcntl.LOCK_EX)
        print(json.dumps(asdict(Process(os.getpid(), role, __version__, now(), port))), file=file, flush=True)
        os.replace(file.name, path)
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def running(folder: DataFolder) -> list[Process]:
    found = filter(None, map(_read_if_alive, (folder.path / "running").glob("*.json")))
    return sorted(found, key=lambda process: process.started_at)


def running_site(folder: DataFolder) -> Process | None:
    """The daemon, or else a site that was started by hand."""
    serving = [process for process in running(folder) if process.port is not None]
    return min(serving, key=lambda process: process.role != DAEMON, default=None)


def _read_if_alive(path: Path) -> Process | None:
    with suppress(FileNotFoundError), path.open(encoding="utf-8") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            facts = json.load(file)
            # Another release may say more.
            return Process(*(facts[name] for name in Process.__dataclass_fields__))
    return None
