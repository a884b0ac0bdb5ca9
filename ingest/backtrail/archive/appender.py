"""Copying a file's new bytes into the archive, and noticing when its old ones changed."""

import hashlib
import os
import stat
import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import BinaryIO, Protocol

from backtrail.archive.chunks import EarlierVersion, put_chunk
from backtrail.archive.disk import read_at
from backtrail.archive.scan import Found, Listing, Unread, open_source, signature
from backtrail.archive.store import Archive, Chunk, DamagedChunk, File
from backtrail.parser.claims import SESSION_ROLES, Change, Root
from backtrail.times import now, stored_time

CHUNK_BYTES = 1 << 20
# A chunk is stretched by up to this much to end with its line.
LONGEST_STRETCH = 4 << 20
# A last chunk below this size is packed again with what follows, so that frequent ingests do not leave crumbs.
SMALL_CHUNK = 256 << 10
SPOT_CHECK_ABOVE = 32 << 20
ROTATED = ".bak"


class Filter(Protocol):
    """Decides what stays out of the archive."""

    is_active: bool

    def admitted(self, changed: list[Found], listed: list[Found]) -> list[Found]: ...

    def reportable(self, root: Root, listing: Listing) -> list[Unread]: ...

    def blanked(self, found: Found, descriptor: int, offset: int, chunk: bytes) -> bytes: ...


class Appender:
    """Writes within the caller's transaction."""

    def __init__(self, archive: Archive, withheld: Filter, thorough: bool = False) -> None:
        self.archive = archive
        self.db = archive.db
        self.withheld = withheld
        self.thorough = thorough

    def keep(self, found: Found) -> None:
        """Raises OSError if the file cannot be read; the archive is then as it was."""
        self.db.execute("savepoint file")
        try:
            with open_source(found.path, found.claim) as disk:
                status = os.fstat(disk.fileno())
                if not stat.S_ISREG(status.st_mode):
                    raise OSError(0, "It is not a regular file")
                self._keep_open(found._replace(status=status), disk, found.status if found.is_compressed else status)
        except OSError:
            self.db.execute("rollback to file")
            self.db.execute("release file")
            raise
        self.db.execute("release file")

    def fill_blanks(self, file: File, found: Found) -> None:
        """Put back the blanked lines that are no longer withheld, where the disk still has them."""
        with suppress(OSError), open_source(found.path, found.claim) as disk:
            for chunk in self.archive.chunks(file):
                data = read_at(disk.fileno(), chunk.length, chunk.offset) if chunk.disk_sha256 else b""
                if (digest := hashlib.sha256(data).digest()) == chunk.disk_sha256:
                    judged = self.withheld.blanked(found, disk.fileno(), chunk.offset, data).split(b"\n")
                    lines = zip(self.archive.content(chunk).split(b"\n"), judged, strict=True)
                    kept = b"\n".join(old if old.strip() else new for old, new in lines)
                    self._put(chunk._replace(sha256=digest, disk_sha256=None), data, kept)

    def mark_gone(self, path: str) -> None:
        self.db.execute(
            "update files set gone_at = ?, signature = null, revision = ? where path = ? and replaced_at is null",
            [now(), self.archive.next_revision(), path],
        )

    def move(self, old_path: str, new_path: str) -> None:
        """All versions go on under the new path, so that what changed on the way is noticed."""
        query = "update files set path = ?, signature = null, revision = ? where path = ?"
        self.db.execute(query, [new_path, self.archive.next_revision(), old_path])

    def _keep_open(self, found: Found, disk: BinaryIO, on_disk: os.stat_result) -> None:
        """`found` has the status of what is read, which for a compressed file is not that of what is on disk."""
        trusted_signature = None if _may_still_change_unseen(on_disk) else signature(on_disk)
        file = self.archive.latest(found.path)
        spot_check = not self.thorough and file is not None and _large_and_only_grew(file, found)
        tail = self._archived_tail(file, found, disk, spot_check) if file else None
        earlier = EarlierVersion(self.archive, file) if file and tail is None else None
        if tail is None and found.claim.change is Change.ROTATING:
            # Its generations have no lines in common.
            (file, tail), earlier = self._follow_rotation(found, disk), None
        if file is None or tail is None:
            file, tail, spot_check = self._new_version(found), b"", False
        size = self._append(file, found, disk, tail, earlier)
        changed = size != file.size or file.gone_at is not None
        self.db.execute(
            """update files set size = ?, modified_at = ?, gone_at = null, signature = ?, spot_checked = ?, revision = ?
               where id = ?""",
            [
                size,
                _modified_at(on_disk) if changed else file.modified_at,
                trusted_signature,
                spot_check,
                self.archive.next_revision() if changed else file.revision,
                file.id,
            ],
        )

    def _archived_tail(self, file: File, found: Found, disk: BinaryIO, spot_check: bool = False) -> bytes | None:
        """The disk's bytes of the last chunk if the disk continues this version, or else None."""
        size = found.status.st_size
        if size < file.size or (size > file.size and found.claim.change is Change.SNAPSHOT):
            return None
        chunks = self.archive.chunks(file)
        data = b""
        for chunk in [chunks[0], chunks[-1]] if spot_check else chunks:
            disk.seek(chunk.offset)
            data = disk.read(chunk.length)
            if hashlib.sha256(data).digest() != (chunk.disk_sha256 or chunk.sha256):
                return None
        return data

    def _follow_rotation(self, found: Found, disk: BinaryIO) -> tuple[File | None, bytes | None]:
        """Carry a version over to NAME.bak, when that is where its bytes went."""
        if not found.path.endswith(ROTATED):
            if self.archive.latest(found.path) and os.path.isfile(found.path + ROTATED):
                self.keep(found._replace(name=found.name + ROTATED, path=found.path + ROTATED))
            return None, None
        for file in reversed(self.archive.files("path = ? and size > 0", found.path.removesuffix(ROTATED))):
            if (tail := self._archived_tail(file, found, disk)) is not None:
                self.db.execute(
                    "update files set version = ?, path = ?, replaced_at = null, revision = ? where id = ?",
                    [self._retire(found.path), found.path, self.archive.next_revision(), file.id],
                )
                return self.archive.file(file.id), tail
        return None, None

    def _retire(self, path: str) -> int:
        """Close the path's current version, and give the number of the next."""
        self.db.execute(
            "update files set replaced_at = ?, revision = ? where path = ? and replaced_at is null",
            [now(), self.archive.next_revision(), path],
        )
        return max((file.version for file in self.archive.files("path = ?", path)), default=0) + 1

    def _new_version(self, found: Found) -> File:
        self.db.execute(
            """insert into files (path, version, root_kind, root, modified_at, first_seen, revision)
               values (?, ?, ?, ?, ?, ?, ?)""",
            [
                found.path,
                self._retire(found.path),
                found.root.kind,
                str(found.root.path),
                _modified_at(found.status),
                now(),
                self.archive.next_revision(),
            ],
        )
        return self.archive.files("id = last_insert_rowid()")[0]

    def _append(self, file: File, found: Found, disk: BinaryIO, tail: bytes, earlier: EarlierVersion | None) -> int:
        """Keep the bytes up to the size that the file had when it was opened, and return the archived size."""
        end, offset, lines = found.status.st_size, file.size, 0
        if offset == end:
            return offset
        disk.seek(offset)
        carried = already_kept = b""
        if tail:
            last = self.archive.chunks(file, file.size - 1)[-1]
            if len(tail) < SMALL_CHUNK or (not tail.endswith(b"\n") and len(tail) < CHUNK_BYTES + LONGEST_STRETCH):
                offset, lines, carried = last.offset, last.lines_before, tail
                already_kept = self._kept_lines(last)
            else:
                lines = last.lines_before + tail.count(b"\n")
        while data := carried + disk.read(min(CHUNK_BYTES, end - disk.tell())):
            if not data.endswith(b"\n"):
                data += disk.readline(min(LONGEST_STRETCH, end - disk.tell()))
            kept = self.withheld.blanked(found, disk.fileno(), offset, data)
            chunk = Chunk(file.id, offset, len(data), lines, hashlib.sha256(data).digest(), None)
            self._put(chunk, data, already_kept + kept[len(already_kept) :], earlier)
            offset, lines, carried, already_kept = offset + len(data), lines + data.count(b"\n"), b"", b""
        return offset

    def _kept_lines(self, chunk: Chunk) -> bytes:
        """The whole lines of a chunk that is packed again. What keeps lines out does not reach back to them."""
        if self.withheld.is_active:
            with suppress(DamagedChunk):
                kept = self.archive.content(chunk)
                return kept[: kept.rfind(b"\n") + 1]
        return b""

    def _put(self, chunk: Chunk, data: bytes, kept: bytes, earlier: EarlierVersion | None = None) -> None:
        if kept != data:
            chunk = chunk._replace(sha256=hashlib.sha256(kept).digest(), disk_sha256=chunk.sha256)
        put_chunk(self.archive, chunk, kept, earlier.bases_for(chunk, kept) if earlier else None)


def _large_and_only_grew(file: File, found: Found) -> bool:
    # An editor that saves by renaming leaves a new inode.
    same_inode = file.signature is None or file.signature.endswith(f":{found.status.st_ino}")
    return found.claim.role in SESSION_ROLES and same_inode and SPOT_CHECK_ABOVE < file.size < found.status.st_size


def _may_still_change_unseen(status: os.stat_result) -> bool:
    """A write within the same tick of the file system's clock would leave the signature as it is."""
    tick = 20_000_000 if status.st_ctime_ns % 1_000_000_000 else 2_000_000_000
    return abs(time.time_ns() - status.st_ctime_ns) < tick


def _modified_at(status: os.stat_result) -> str:
    return stored_time(datetime.fromtimestamp(min(max(status.st_mtime, 0), 2**37), UTC))
