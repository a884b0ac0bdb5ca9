"""Carrying out a plan to forget, and then clearing what SQLite keeps of it: free pages and write-ahead logs."""

import hashlib
import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from backtrail.archive.chunks import put_chunk, remove_files
from backtrail.archive.store import Archive, DamagedChunk, File, make_durable, stored_path
from backtrail.index.database import read_index
from backtrail.places import DataFolder
from backtrail.privacy.blanks import blank, with_blanks
from backtrail.privacy.known_secrets import give_up_characters
from backtrail.privacy.own_files import own_logs, remove_backups
from backtrail.privacy.tombstones import TOMBSTONE, Span

if TYPE_CHECKING:
    from backtrail.privacy.forget_plan import Plan

# Facts of the archive: the last tombstone for which each step is done. A run that is killed is finished by the next.
_COMPACTED = "compacted_after"
_SCRUBBED = "scrubbed_after"


def erase(archive: Archive, plan: "Plan") -> None:
    """One transaction, so that a run killed at any point leaves all of it done or none."""
    db = archive.db
    db.execute("begin immediate")
    plan.tombstones.write(archive)
    remove_files(archive, plan.files)
    for file, spans in plan.lines.items():
        _blank(archive, file, spans)
    # Not undone by a kill, but the archive then still has them, for the next run to find.
    remove_backups(plan.backups)
    for path in own_logs(archive.folder) if plan.recorded else ():
        _blank_on_disk(archive, path, plan.recorded)
    db.executemany("delete from journal where id = ?", [(note,) for note in plan.notes])
    # The ingest that follows lists again those paths that it still looks at.
    db.execute("delete from unread")
    archive.next_revision()
    db.execute("commit")


def _blank(archive: Archive, file: File, spans: list[Span]) -> None:
    """The disk's digest lets the next ingest resume."""
    for chunk in archive.chunks(file):
        if within := [
            (start, end) for start, end in spans if start < chunk.offset + chunk.length and end > chunk.offset
        ]:
            data = with_blanks(archive.content(chunk), chunk.offset, within)
            on_disk = chunk.disk_sha256 or chunk.sha256
            put_chunk(archive, chunk._replace(sha256=hashlib.sha256(data).digest(), disk_sha256=on_disk), data)


def _blank_on_disk(archive: Archive, path: Path, lines: set[bytes]) -> None:
    """In place, since the recorder may be appending. The archive is told, or it would report a rewrite."""
    with path.open("r+b") as disk:
        old = disk.read()
        new = b"\n".join(blank(line) if line in lines else line for line in old.split(b"\n"))
        if new == old:
            return
        disk.seek(0)
        disk.write(new)
        disk.flush()
        os.fsync(disk.fileno())
    file = archive.latest(stored_path(path.parents[1], f"{path.parent.name}/{path.name}"))
    for chunk in archive.chunks(file) if file else ():
        was, now = (hashlib.sha256(data[chunk.offset : chunk.offset + chunk.length]).digest() for data in (old, new))
        if was != now and was == (chunk.disk_sha256 or chunk.sha256):
            with suppress(DamagedChunk):
                put_chunk(
                    archive, chunk._replace(disk_sha256=None if now == chunk.sha256 else now), archive.content(chunk)
                )


def scrub(folder: DataFolder, archive: Archive, wait_seconds: float = 0.1) -> bool:
    """False if a reader still holds an old state of a store. The caller has the lock and has rebuilt the index."""
    db = archive.db
    last = db.execute("select coalesce(max(id), 0) from journal where kind = ?", [TOMBSTONE]).fetchone()[0]
    if _done_after(archive, _SCRUBBED) == last:
        return True
    if _done_after(archive, _COMPACTED) != last:
        with read_index(folder) as index:
            give_up_characters(archive, {row[0] for row in index.execute("select fingerprint from secret_sightings")})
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
