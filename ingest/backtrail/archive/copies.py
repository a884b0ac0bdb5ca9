"""Checking an archive, and copying one while it may be written."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from backtrail.archive.store import make_durable, page_faults, read_archive
from backtrail.errors import BacktrailError
from backtrail.places import DataFolder


class Check(NamedTuple):
    versions: int
    size: int
    faults: list[str]


def check(folder: DataFolder, copy: Path | None = None) -> Check:
    """Check the pages of the folder's archive, or of a copy, and every byte against its digest."""
    with read_archive(folder, copy) as archive:
        faults = [fault for _, fault in archive.damage()]
        if pages := page_faults(archive.db):
            faults.append(f"SQLite finds damaged pages: {pages[0].splitlines()[-1]}")
        files = archive.files()
        return Check(len(files), sum(file.size for file in files), faults)


def back_up(folder: DataFolder, target: Path) -> Check:
    """The copy gets its name only once it is whole and checked. A copy of a damaged archive is kept too."""
    if os.path.lexists(target):
        raise BacktrailError(f"{target} exists, and was left as it is. Name a new file.")
    try:
        with tempfile.TemporaryDirectory(prefix=f"{target.name}.unfinished-", dir=target.parent) as scratch:
            copy = Path(scratch, target.name)
            with read_archive(folder) as archive:
                copy_store(archive.db, copy)
            result = check(folder, copy)
            copy.rename(target)
            return result
    except (OSError, sqlite3.OperationalError) as error:
        raise BacktrailError(f"Cannot write {target}: {getattr(error, 'strerror', error)}.") from error


def copy_store(store: sqlite3.Connection, target: Path) -> None:
    """One state of the store, with what its log holds, as a single private file."""
    target.touch(mode=0o600, exist_ok=False)
    with closing(sqlite3.connect(target)) as copy:
        make_durable(copy)
        store.backup(copy)
        copy.execute("pragma journal_mode = delete")
