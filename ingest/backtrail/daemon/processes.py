"""Which long-lived processes use a data folder. Each holds a lock on a file, so one that died cannot seem alive."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import lock_descriptor

from backtrail import __version__
from backtrail.places import DataFolder
from backtrail.times import now

DAEMON, SITE, MCP = "daemon", "site", "mcp"
# Held while the files are written or tested, because testing a lock takes it for a moment.
_LIST_LOCK = "running/lock"


@dataclass(frozen=True)
class Process:
    pid: int
    role: str
    version: str
    started_at: str
    port: int | None


@contextmanager
def announced(folder: DataFolder, role: str, port: int | None = None) -> Iterator[None]:
    path = folder.path / "running" / f"{os.getpid()}-{role}.json"
    with folder.lock(name=_LIST_LOCK):
        for earlier in path.parent.glob("*.json"):
            if _read_if_alive(earlier) is None:
                earlier.unlink(missing_ok=True)
        path.write_text(json.dumps(asdict(Process(os.getpid(), role, __version__, now(), port))), encoding="utf-8")
        file = path.open("rb")
        lock_descriptor(file.fileno())
    try:
        yield
    finally:
        file.close()
        with suppress(OSError):
            path.unlink()


def running(folder: DataFolder) -> list[Process]:
    # What a read-only folder lists was running when its image was taken.
    if folder.is_read_only or not (paths := list((folder.path / "running").glob("*.json"))):
        return []
    with folder.lock(name=_LIST_LOCK):
        return sorted(filter(None, map(_read_if_alive, paths)), key=lambda process: process.started_at)


def running_site(folder: DataFolder) -> Process | None:
    """The daemon, or else a site that was started by hand."""
    serving = [process for process in running(folder) if process.port is not None]
    return min(serving, key=lambda process: process.role != DAEMON, default=None)


def _read_if_alive(path: Path) -> Process | None:
    with suppress(FileNotFoundError), path.open("rb") as file:
        if not lock_descriptor(file.fileno(), blocking=False):
            # On Windows the lock covers the first byte, which then cannot be read.
            file.seek(1)
            facts = json.loads(b"{" + file.read())
            # Another release may say more.
            return Process(*(facts[name] for name in Process.__dataclass_fields__))
    return None
