"""Hearing from the operating system that a claimed file changed."""

import logging
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import watchfiles

from backtrail.books.folders import BOOKS
from backtrail.errors import BacktrailError
from backtrail.index.database import read_index
from backtrail.parser.claims import CLAUDE_HOME, Claims, Root
from backtrail.parser.registry import installed_parsers
from backtrail.places import DataFolder, own_claude_homes

# No glob spells this name out, so only a wildcard matches it.
_ANY_NAME = "\0"


class Target(NamedTuple):
    root: Root
    folder: Path
    recursive: bool


def find_targets(folder: DataFolder) -> frozenset[Target]:
    """Only where claimed files may lie: a root can be a whole repository, or hold one."""
    roots = {Root(BOOKS, folder.state.resolve()), *(Root(CLAUDE_HOME, home) for home in own_claude_homes())}
    with suppress(BacktrailError, sqlite3.Error), read_index(folder, even_if_outdated=True) as db:
        roots |= {Root(kind, Path(path)) for kind, path in db.execute("select distinct root_kind, root from sources")}
    return frozenset(target for root in roots for target in _targets_in(root, installed_parsers().claims(root.kind)))


def _targets_in(root: Root, claims: Claims, name: str = "") -> Iterator[Target]:
    try:
        with os.scandir(root.path / name) as entries:
            children = [name + entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return
    recursive = claims.may_lie_in(name + _ANY_NAME)
    yield Target(root, root.path / name, recursive)
    if not recursive:
        for child in filter(claims.may_lie_in, children):
            yield from _targets_in(root, claims, child + "/")


class Watcher:
    """Calls `on_change` from threads of its own, until it is stopped."""

    def __init__(self, targets: frozenset[Target], on_change: Callable[[], None]) -> None:
        self.targets = targets
        self.has_failed = False
        self._roots = {target.root for target in targets}
        self._on_change = on_change
        self._stopped = threading.Event()
        self._threads = [
            threading.Thread(target=self._watch, args=(folders, recursive), daemon=True)
            for recursive in (True, False)
            if (folders := {target.folder for target in targets if target.recursive == recursive})
        ]
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopped.set()
        for thread in self._threads:
            thread.join()

    def _watch(self, folders: set[Path], recursive: bool) -> None:
        try:
            # Its own polling, which it would choose on WSL, reads every folder three times a second.
            for _ in watchfiles.watch(
                *folders,
                watch_filter=self._is_claimed,
                recursive=recursive,
                step=300,
                stop_event=self._stopped,
                force_polling=False,
                ignore_permission_denied=True,
            ):
                self._on_change()
        except (OSError, RuntimeError) as error:
            logging.getLogger("backtrail").warning("Cannot watch for changes, so they will show later: %s", error)
            self.has_failed = True
            self._on_change()

    def _is_claimed(self, _: watchfiles.Change, path: str) -> bool:
        for root in self._roots:
            if Path(path).is_relative_to(root.path):
                name, claims = Path(path).relative_to(root.path).as_posix(), installed_parsers().claims(root.kind)
                if claims.of_file(name) or claims.may_lie_in(name):
                    return True
        return False
