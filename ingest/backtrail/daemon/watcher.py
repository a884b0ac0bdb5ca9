"""Hearing from the operating system that a claimed file changed."""

import json
import logging
import os
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import watchfiles

from backtrail.archive.scan import may_be_link
from backtrail.books.folders import BOOKS, find_books
from backtrail.errors import BacktrailError
from backtrail.index.database import read_index
from backtrail.ingest.roots import ROOT
from backtrail.parser import Surroundings
from backtrail.parser.claims import CLAUDE_HOME, Claims, Root
from backtrail.parser.registry import installed_parsers
from backtrail.places import DataFolder, cowork_homes, own_claude_homes, would_prompt

# No glob spells this name out, so only a wildcard matches it.
_ANY_NAME = "\0"


class Target(NamedTuple):
    root: Root
    folder: Path
    recursive: bool
    # A watch stays with the folder that it began on, so another at the same path is another target.
    inode: int


class Places(NamedTuple):
    """What the index says of where to look. It changes only with a pass."""

    roots: set[Root]
    surroundings: Surroundings


def find_places(folder: DataFolder) -> Places:
    roots = {Root(BOOKS, folder.state.resolve())}
    homes, projects, named = own_claude_homes(), [], defaultdict(list)
    with suppress(BacktrailError, sqlite3.Error), read_index(folder, even_if_outdated=True) as db:
        rows = db.execute("select distinct root_kind, root from sources")
        roots |= {Root(kind, Path(path)) for kind, path in rows if not would_prompt(Path(path))}
        for (body,) in db.execute("select body from journal where kind = ?", [ROOT]):
            root = json.loads(body)
            named[root["kind"]].append(Path(root["path"]))
        rows = db.execute("select distinct home, project from sources where role = 'conversation' and project > ''")
        folders = (Path(project) for home, project in rows if Path(home) in homes)
        projects = [each for each in folders if each.is_absolute() and not would_prompt(each)]
    roots |= {Root(CLAUDE_HOME, home) for home in named[CLAUDE_HOME]}
    return Places(roots, Surroundings(folder, homes, projects, named, discover=True))


def find_targets(places: Places) -> frozenset[Target]:
    """Only where claimed files may lie: a root can be a whole repository, or hold one. Cheap enough to ask often."""
    homes = (Root(CLAUDE_HOME, home) for home in own_claude_homes() + cowork_homes())
    roots = {*places.roots, *find_books(places.surroundings), *homes}
    return frozenset(target for root in roots for target in _targets_in(root, installed_parsers().claims(root.kind)))


def _targets_in(root: Root, claims: Claims, name: str = "") -> Iterator[Target]:
    recursive = claims.may_lie_in(name + _ANY_NAME)
    try:
        inode = os.stat(root.path / name).st_ino
        with os.scandir(root.path / name) as entries:
            children = [
                name + entry.name
                for entry in (() if recursive else entries)
                if entry.is_dir(follow_symlinks=may_be_link(root, name + entry.name))
            ]
    except OSError:
        return
    yield Target(root, root.path / name, recursive, inode)
    for child in filter(claims.may_lie_in, children):
        yield from _targets_in(root, claims, child + "/")


class Watcher:
    """Calls `on_change` from threads of its own, until it is stopped."""

    def __init__(self, targets: frozenset[Target], on_change: Callable[[], None]) -> None:
        self.targets = targets
        self.has_failed = False
        # A folder that is removed and made again may get its old inode, but not its old watch.
        self._lost_a_folder = False
        self._folders = {str(target.folder) for target in targets}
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

    def covers(self, targets: frozenset[Target]) -> bool:
        return targets == self.targets and not self._lost_a_folder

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

    def _is_claimed(self, change: watchfiles.Change, path: str) -> bool:
        if change is watchfiles.Change.deleted and path in self._folders:
            self._lost_a_folder = True
            return True
        for root in self._roots:
            if Path(path).is_relative_to(root.path):
                name, claims = Path(path).relative_to(root.path).as_posix(), installed_parsers().claims(root.kind)
                if claims.of_file(name) or claims.of_compressed(name) or claims.may_lie_in(name):
                    return True
        return False
