"""Carrying out a plan to forget, and then clearing what SQLite keeps of it: free pages and write-ahead logs."""

import hashlib
import sqlite3
from bisect import bisect_right
from contextlib import closing

from backtrail.archive.chunks import put_chunk, remove_files
from backtrail.archive.store import Archive, File, make_durable
from backtrail.places import DataFolder
from backtrail.privacy.filter import blank
from backtrail.privacy.forget_plan import Plan
from backtrail.privacy.tombstones import TOMBSTONE

# Facts of the archive: the last tombstone for which each step is done. A run that is killed is finished by the next.
_COMPACTED = "compacted_after"
_SCRUBBED = "scrubbed_after"


def erase(archive: Archive, plan: Plan) -> None:
    """One transaction, so that a run killed at any point leaves all of it done or none."""
    db = archive.db
    db.execute("begin immediate")
    plan.tombstones.write(archive)
    remove_files(archive, plan.files)
    for file, spans in plan.lines.items():
        _blank(archive, file, sorted(spans))
    db.executemany("delete from journal where id = ?", [(note,) for note in plan.notes])
    # The ingest that follows lists again those paths that it still looks at.
    db.execute("delete from unread")
    archive.next_revision()
    db.execute("commit")


def _blank(archive: Archive, file: File, spans: list[tuple[int, int]]) -> None:
    """The disk's digest lets the next ingest resume."""
    for chunk in archive.chunks(file):
        first = bisect_right(spans, chunk.offset, key=lambda span: span[1])
        last = bisect_right(spans, chunk.offset + chunk.length - 1, key=lambda span: span[0])
        if first == last:
            continue
        data = bytearray(archive.content(chunk))
        for start, end in spans[first:last]:
            start, end = max(start - chunk.offset, 0), min(end - chunk.offset, chunk.length)
            data[start:end] = blank(bytes(data[start:end]))
        blanked = chunk._replace(sha256=hashlib.sha256(data).digest(), disk_sha256=chunk.disk_sha256 or chunk.sha256)
        put_chunk(archive, blanked, bytes(data))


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
            make_durable(connection)
            blocked, _, _ = connection.execute("pragma wal_checkpoint(truncate)").fetchone()
        if blocked:
            return False
    db.execute("insert or replace into facts values (?, ?)", [_SCRUBBED, last])
    return True


def _done_after(archive: Archive, step: str) -> int:
    row = archive.db.execute("select value from facts where name = ?", [step]).fetchone()
    return int(row[0]) if row else 0
