"""Following the recorder's books as they grow."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from backtrail.archive.disk import open_unfollowed
from backtrail.hooks.recorder import DAILY_TRACE, Record


class Follower:
    """Each call of `read` gives the whole lines written since the last, across rotation and midnight."""

    def __init__(self, state: Path, book: str) -> None:
        self._state, self._book = state, book
        # Files are held open, so that a renamed one is known again and its inode is not reused.
        self._open: dict[int, BinaryIO] = {}

    def read(self) -> Iterator[Record]:
        current = set()
        for path in self._paths():
            try:
                file = open_unfollowed(os.path.realpath(path))
            except FileNotFoundError:
                continue
            inode = os.fstat(file.fileno()).st_ino
            current.add(inode)
            if self._open.setdefault(inode, file) is not file:
                file.close()
        for inode, held in list(self._open.items()):
            yield from self._new_records(held)
            # A file renamed between the two opens is missed once, but still has a name.
            if inode not in current and (self._book == "trace" or not os.fstat(held.fileno()).st_nlink):
                self._open.pop(inode).close()

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()

    def _paths(self) -> list[Path]:
        if self._book == "trace":
            return sorted((self._state / "trace").glob(DAILY_TRACE))[-2:]
        return [self._state / "telemetry" / f"{self._book}.jsonl{suffix}" for suffix in (".bak", "")]

    def _new_records(self, file: BinaryIO) -> Iterator[Record]:
        # Some C libraries remember that the end was reached, until the next seek.
        file.seek(0, os.SEEK_CUR)
        for line in file.readlines():
            if not line.endswith(b"\n"):
                file.seek(-len(line), os.SEEK_CUR)
                return
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                continue  # `verify` and the problems table report damage
            if isinstance(record, dict):
                yield record
