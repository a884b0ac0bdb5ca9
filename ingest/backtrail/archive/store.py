"""Opening the archive, and reading what it holds."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import zstandard

from backtrail.errors import BacktrailError, is_corruption
from backtrail.places import DataFolder, connect_read_only
from backtrail.times import now

FORMAT = 2


_BASES = "select base_file_id, base_offset from chunk_bases where file_id = ? and offset = ? order by 1, 2"


class DamagedChunk(BacktrailError):
    pass


def as_dictionary(bases: Iterable[bytes]) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(b"".join(bases), zstandard.DICT_TYPE_RAWCONTENT)


def stored_path(root: Path | str, name: str) -> str:
    """The root as its own system spells it, and `/` from there on, so that an archive reads alike on every system."""
    return f"{str(root).rstrip('/')}/{name.rstrip('/')}" if name else str(root)


class File(NamedTuple):
    """One version of a file. Its id is also its id in the index's `sources`."""

    id: int
    path: str
    version: int
    root_kind: str
    root: str
    size: int
    modified_at: str
    first_seen: str
    replaced_at: str | None
    gone_at: str | None
    signature: str | None
    spot_checked: int
    revision: int

    @property
    def name(self) -> str:
        """The path below the root."""
        return self.path[len(self.root) :].lstrip("/")


class Chunk(NamedTuple):
    file_id: int
    offset: int
    length: int
    lines_before: int
    sha256: bytes
    disk_sha256: bytes | None


class Entry(NamedTuple):
    id: int
    at: str
    kind: str
    body: dict[str, Any]


class Archive:
    def __init__(self, db: sqlite3.Connection, folder: DataFolder) -> None:
        self.db = db
        self.folder = folder
        self._decompressor = zstandard.ZstdDecompressor()

    def fact(self, name: str) -> Any:
        return self.db.execute("select value from facts where name = ?", [name]).fetchone()[0]

    def files(self, where: str = "true", *values: object) -> list[File]:
        query = f"select {', '.join(File._fields)} from files where {where} order by path, version"
        return list(map(File._make, self.db.execute(query, values)))

    def file(self, file_id: int) -> File | None:
        return next(iter(self.files("id = ?", file_id)), None)

    def latest(self, path: str) -> File | None:
        return next(iter(self.files("path = ? and replaced_at is null", path)), None)

    def chunks(self, file: File, start: int = 0) -> list[Chunk]:
        return self.chunks_where("file_id = ? and offset + length > ?", file.id, start)

    def chunks_where(self, where: str, *values: object) -> list[Chunk]:
        query = f"select {', '.join(Chunk._fields)} from chunks where {where} order by 1, 2"
        return list(map(Chunk._make, self.db.execute(query, values)))

    def bases(self, chunk: Chunk) -> list[Chunk]:
        """The chunks of earlier versions that this one was packed against."""
        return self.chunks_where(f"(file_id, offset) in ({_BASES})", *chunk[:2])

    def content(self, chunk: Chunk, former: Mapping[tuple[int, int], bytes] | None = None) -> bytes:
        """A chunk's bytes, checked against its digest. `former` gives, by its place, a base that has just changed."""
        try:
            places = self.db.execute(_BASES, chunk[:2]).fetchall()
            bases = [(former or {}).get(place) or self._unpacked(place, []) for place in places]
            data = self._unpacked(chunk[:2], bases)
            if hashlib.sha256(data).digest() == chunk.sha256:
                return data
        except (zstandard.ZstdError, MemoryError):
            pass
        except sqlite3.DatabaseError as error:
            if not is_corruption(error):
                raise
        (path,) = self.db.execute("select path from files where id = ?", [chunk.file_id]).fetchone()
        raise DamagedChunk(f"The archive's copy of {path} is damaged: {chunk.length} bytes at offset {chunk.offset}.")

    def _unpacked(self, place: tuple[int, int], bases: list[bytes]) -> bytes:
        row = self.db.execute(
            "select cast(zstd as blob) from chunks where file_id = ? and offset = ?", place
        ).fetchone()
        decompressor = zstandard.ZstdDecompressor(as_dictionary(bases)) if bases else self._decompressor
        return decompressor.decompress(row[0] if row else b"")

    def all_chunks(self, file: File) -> list[Chunk]:
        """Raises DamagedChunk unless they add up to the file."""
        try:
            chunks = self.chunks(file)
            if sum(chunk.length for chunk in chunks) == file.size:
                return chunks
        except sqlite3.DatabaseError as error:
            if not is_corruption(error):
                raise
        raise DamagedChunk(f"The archive's copy of {file.path} is damaged: a part is missing.")

    def stream(self, file: File) -> Iterator[bytes]:
        return map(self.content, self.all_chunks(file))

    def read(self, file: File) -> bytes:
        return b"".join(self.stream(file))

    def lines(self, file: File, first: int = 1) -> Iterator[tuple[int, int, bytes]]:
        """Number, offset and bytes (without the LF) of each line from `first` on."""
        chunks = self.chunks(file)
        # Line N starts after LF number N-1, which lies in the last chunk that has fewer before it.
        start = max((i for i, chunk in enumerate(chunks) if chunk.lines_before < first - 1), default=0)
        if not chunks:
            return
        number, offset = chunks[start].lines_before + 1, chunks[start].offset
        begun: list[bytes] = []
        for chunk in chunks[start:]:
            *ends, rest = self.content(chunk).split(b"\n")
            for end in ends:
                line = b"".join([*begun, end])
                if number >= first:
                    yield number, offset, line
                number, offset, begun = number + 1, offset + len(line) + 1, []
            begun.append(rest)
        if any(begun) and number >= first:
            yield number, offset, b"".join(begun)

    def damage(self) -> Iterator[tuple[File, str]]:
        """Check every byte kept against its digest. Gives each damaged version once, with its first fault."""
        for file in self.files():
            try:
                for _ in self.stream(file):
                    pass
            except DamagedChunk as error:
                yield file, str(error)

    def journal(self, *kinds: str, after: int = 0) -> list[Entry]:
        query = "select id, at, kind, body from journal where id > ?"
        if kinds:
            query += f" and kind in ({', '.join('?' * len(kinds))})"
        rows = self.db.execute(query + " order by id", [after, *kinds])
        return [Entry(number, at, kind, json.loads(body)) for number, at, kind, body in rows]

    def note(self, kind: str, body: dict[str, Any]) -> None:
        """Add to the journal something that cannot be derived from the files."""
        self.db.execute("insert into journal (at, kind, body) values (?, ?, ?)", [now(), kind, json.dumps(body)])

    def next_revision(self) -> int:
        """Every change to a file takes a new revision, by which the index catches up."""
        self.db.execute("update facts set value = value + 1 where name = 'revision'")
        return int(self.fact("revision"))


@contextmanager
def read_archive(folder: DataFolder, copy: Path | None = None) -> Iterator[Archive]:
    """A read-only view that stays the same while an ingest goes on: of the folder's archive, or of a copy."""
    path = copy or folder.archive
    missing = BacktrailError(f"There is no archive in {copy or folder.path} yet. Run `backtrail ingest` first.")
    if not path.exists():
        raise missing
    with closing(connect_read_only(path)) as db:
        db.execute("begin")
        found = _format_of(db, path)
        if not found or not db.execute("select 1 from sqlite_master where name = 'chunks'").fetchone():
            raise BacktrailError(f"{copy} is not a Backtrail archive.") if copy else missing
        try:
            if found == 1:
                # Read as it is, since it may lie where it cannot be migrated. No file has the id 0.
                db.execute(
                    "create temp view chunk_bases (file_id, offset, base_file_id, base_offset) as values (0, 0, 0, 0)"
                )
            yield Archive(db, folder)
        except sqlite3.DatabaseError as error:
            # An error of the index may pass through here too.
            if is_corruption(error) and page_faults(db):
                raise BacktrailError(f"{path} is damaged ({error}). Put back a backup.") from error
            raise


def page_faults(db: sqlite3.Connection) -> list[str]:
    """What SQLite finds wrong with the file's own structure."""
    try:
        return [fault for (fault,) in db.execute("pragma integrity_check(5)") if fault != "ok"]
    except sqlite3.DatabaseError as error:
        if not is_corruption(error):
            raise
        return [str(error)]


def make_durable(db: sqlite3.Connection) -> None:
    """On macOS a plain sync leaves the bytes in the drive's cache."""
    db.execute("pragma synchronous = full")
    db.execute("pragma fullfsync = on")


@contextmanager
def write_archive(folder: DataFolder) -> Iterator[Archive]:
    """The caller holds the data folder's lock."""
    folder.refuse_if_remote()
    # Closing any descriptor of the file would drop the locks that SQLite holds on it for this process's readers.
    if not folder.archive.exists():
        os.close(os.open(folder.archive, os.O_RDONLY | os.O_CREAT, 0o600))
    with closing(sqlite3.connect(folder.archive, isolation_level=None, timeout=60, check_same_thread=False)) as db:
        found = _format_of(db, folder.archive)
        # The index must never hold what a power cut took from the archive.
        make_durable(db)
        db.execute("pragma page_size = 8192")
        # Each time, because a backup that was put back has no log.
        db.execute("pragma journal_mode = wal")
        if found < FORMAT:
            migrate(db)
        yield Archive(db, folder)


def _format_of(db: sqlite3.Connection, path: Path) -> int:
    try:
        found: int = db.execute("pragma user_version").fetchone()[0]
    except sqlite3.DatabaseError as error:
        raise BacktrailError(f"Cannot open the archive {path}: {error}. It was left as it is.") from error
    if found > FORMAT:
        raise BacktrailError(f"{path} was written by a newer Backtrail. Upgrade to open it; it was left as it is.")
    return found


def migrate(db: sqlite3.Connection) -> None:
    # Imported here because most runs have nothing to migrate, and the import is slow.
    from sqlite_utils import Database

    from backtrail.archive.migrations import migrations

    migrations.apply(Database(db, execute_plugins=False))
