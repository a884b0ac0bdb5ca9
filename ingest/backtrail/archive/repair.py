"""Finding damaged chunks, and storing them again from a copy whose bytes match their digest."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from backtrail.archive.appender import Filter
from backtrail.archive.chunks import put_chunk
from backtrail.archive.scan import Found, open_source
from backtrail.archive.store import Archive, Chunk, DamagedChunk, File, page_faults
from backtrail.errors import is_corruption
from backtrail.parser.claims import Root
from backtrail.parser.registry import Parsers
from backtrail.times import now

# {source_id, offset, length}. It names no path, because the journal outlasts `forget`.
REPAIRED = "archive_repaired"
_CHECKED_ON = "checked_on"


def is_check_due(archive: Archive, is_awaited: bool) -> bool:
    """Once a day, or once a week in a pass that an answer waits for. Both are before the cleanup takes the sources."""
    recent = "select 1 from facts where name = ? and abs(julianday(?) - julianday(value)) < ?"
    return archive.db.execute(recent, [_CHECKED_ON, now()[:10], 7 if is_awaited else 1]).fetchone() is None


def repair(archive: Archive, parsers: Parsers, withheld: Filter, also_gone: bool) -> list[str]:
    """Returns the paths of the files that it repaired. The caller has the lock, and no transaction."""
    db, repaired = archive.db, []
    # A write to a damaged page can spread the damage.
    if not page_faults(db) or _lay_out_afresh(db):
        # Oldest first: a later version may be unreadable only because its base is.
        for file in sorted(archive.files("? or gone_at is null", also_gone)):
            for chunk in archive.chunks(file):
                if not _is_sound(archive, chunk) and (data := _sound_copy(archive, parsers, withheld, file, chunk)):
                    db.execute("begin immediate")
                    put_chunk(archive, chunk, data)
                    archive.note(REPAIRED, {"source_id": file.id, "offset": chunk.offset, "length": chunk.length})
                    db.execute("commit")
                    repaired.append(file.path)
    db.execute("insert or replace into facts values (?, ?)", [_CHECKED_ON, now()[:10]])
    return sorted(set(repaired))


def _is_sound(archive: Archive, chunk: Chunk) -> bool:
    with suppress(DamagedChunk):
        archive.content(chunk)
        return True
    return False


def _sound_copy(archive: Archive, parsers: Parsers, withheld: Filter, file: File, chunk: Chunk) -> bytes | None:
    def candidates() -> Iterator[bytes]:
        namesakes = archive.files("root_kind = ?1 and substr(path, -length(?2)) = ?2", file.root_kind, "/" + file.name)
        for each in {each.path: each for each in namesakes}.values():
            with suppress(OSError), open_source(each.path, parsers.claim_of(each)) as disk:
                disk.seek(chunk.offset)
                yield (data := disk.read(chunk.length))
                if chunk.disk_sha256 and (claim := parsers.claim_of(each)):
                    root, status = Root(each.root_kind, Path(each.root)), os.fstat(disk.fileno())
                    found = Found(root, each.name, each.path, claim, status)
                    yield withheld.blanked(found, disk.fileno(), chunk.offset, data)
        for twin in archive.chunks_where("sha256 = ?", chunk.sha256):
            with suppress(DamagedChunk):
                yield archive.content(twin)

    return next((data for data in candidates() if hashlib.sha256(data).digest() == chunk.sha256), None)


def _lay_out_afresh(db: sqlite3.Connection) -> bool:
    """Copy every row to sound pages, and those over the file. A chunk whose bytes cannot be read gets none.

    False if a row itself cannot be read. Nothing is changed then, so that a recovery tool still finds all there is.
    """
    # A database with no name is a temporary file that nothing can leave behind.
    with closing(sqlite3.connect("", isolation_level=None)) as fresh:
        for setting in "page_size", "user_version":
            fresh.execute(f"pragma {setting} = {db.execute(f'pragma {setting}').fetchone()[0]}")
        fresh.execute("begin")
        try:
            schema = db.execute(
                "select type, name, sql from sqlite_master where sql not null order by rowid"
            ).fetchall()
            for _, name, sql in schema:
                if not name.startswith("sqlite_"):
                    fresh.execute(sql)
            tables = [name for kind, name, _ in schema if kind == "table"]
            # Last, because the other tables' rows move its counters.
            for table in sorted(tables, key=lambda name: name == "sqlite_sequence"):
                fresh.execute(f"delete from {table}")
                for row in _chunk_rows(db) if table == "chunks" else db.execute(f"select * from {table}"):
                    fresh.execute(f"insert into {table} values ({', '.join('?' * len(row))})", row)
        except sqlite3.DatabaseError as error:
            if is_corruption(error) or isinstance(error, sqlite3.IntegrityError):
                return False
            raise
        fresh.execute("commit")
        fresh.backup(db)
    return True


def _chunk_rows(db: sqlite3.Connection) -> Iterator[tuple[object, ...]]:
    for rowid, *fields in db.execute(f"select rowid, {', '.join(Chunk._fields)} from chunks").fetchall():
        try:
            (packed,) = db.execute("select zstd from chunks where rowid = ?", [rowid]).fetchone()
        except sqlite3.DatabaseError as error:
            if not is_corruption(error):
                raise
            packed = b""
        yield (*fields, packed)
