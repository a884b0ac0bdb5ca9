"""Clearing what SQLite keeps of forgotten data: free pages and write-ahead logs."""

import sqlite3
from contextlib import closing

from backtrail.archive.store import Archive
from backtrail.places import DataFolder
from backtrail.privacy.tombstones import TOMBSTONE

# Facts of the archive: the last tombstone for which each step is done. A run that is killed is finished by the next.
_COMPACTED = "compacted_after"
_SCRUBBED = "scrubbed_after"


def scrub(folder: DataFolder, archive: Archive, wait_seconds: float = 0.1) -> bool:
    """False if a reader still holds an old state of a store. The caller has the lock and has rebuilt the index."""
    db = archive.db
    last = db.execute("select coalesce(max(id), 0) from journal where kind = ?", [TOMBSTONE]).fetchone()[0]
    if _done_after(archive, _SCRUBBED) == last:
        return True
    if _done_after(archive, _COMPACTED) != last:
        # Pages freed by earlier ingests can hold the forgotten bytes too, so `secure_delete` would not do.
        db.execute("vacuum")
        db.execute("insert or replace into facts values (?, ?)", [_COMPACTED, last])
    # A rebuild replaces every page of the index, so only its log is left to clear.
    for store in folder.archive, folder.index:
        with closing(sqlite3.connect(store, timeout=wait_seconds)) as connection:
            blocked, _, _ = connection.execute("pragma wal_checkpoint(truncate)").fetchone()
        if blocked:
            return False
    db.execute("insert or replace into facts values (?, ?)", [_SCRUBBED, last])
    return True


def _done_after(archive: Archive, step: str) -> int:
    row = archive.db.execute("select value from facts where name = ?", [step]).fetchone()
    return int(row[0]) if row else 0
