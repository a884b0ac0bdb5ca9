"""Bringing the index up to date with the archive, one committed batch of files at a time."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from typing import NamedTuple

from backtrail.archive.changes import batch_size
from backtrail.archive.store import Archive
from backtrail.index.database import get_meta, set_meta
from backtrail.index.schema import columns_of, tables_of
from backtrail.index.upserts import Layout
from backtrail.ingest import catalog
from backtrail.ingest.jobs import Job, Reader
from backtrail.ingest.parcels import Bookmark, Packer, Parcel, Refusal
from backtrail.ingest.read_ahead import ReadAhead, reading_ahead
from backtrail.ingest.reading import problem_row
from backtrail.ingest.settling import settle
from backtrail.ingest.writer import Writer
from backtrail.masking.screening import screen_each_line
from backtrail.parser.registry import Parsers

# Less than this is read sooner than a second process could start and make up for it.
READ_AHEAD_ABOVE = 24 << 20

_JOBS = f"select {', '.join(Job._fields)} from sources"
_BOOKMARK = (
    f"update sources set ({', '.join(Bookmark._fields)}) = ({', '.join('?' * len(Bookmark._fields))}) where id = ?"
)


class Batch(NamedTuple):
    source_ids: set[int]
    size: int
    parcels: Iterator[Parcel]


class Loader:
    def __init__(self, db: sqlite3.Connection, archive: Archive, parsers: Parsers) -> None:
        self.db = db
        self.archive = archive
        self.parsers = parsers
        self.bytes_read = 0
        tables = tables_of(parsers)
        self._layout = Layout(tables, {table.name: columns_of(db, table.name) for table in tables})
        self._writer = Writer(db, self._layout)
        self._reader = Reader(archive, parsers, self._layout, screen_each_line)
        self._ahead: ReadAhead | None = None

    def load(self, archiving: Iterator[int], expected_bytes: int, on_read: Callable[[int], None]) -> None:
        """`archiving` adds one more batch to the archive with each step, and says how many files are left."""
        with ExitStack() as running:
            if expected_bytes > READ_AHEAD_ABOVE:
                self._ahead = running.enter_context(reading_ahead(self.archive.folder, self._layout, self._reader))
            self.db.execute("begin immediate")
            batch = self._begin_batch(set(), self.bytes_read)
            while True:
                files_left = next(archiving, 0)
                # Begun first, so that it is read while this one is written.
                following = self._begin_batch(batch.source_ids, self.bytes_read + batch.size)
                is_last = not (following.source_ids or files_left)
                self._write_batch(batch, on_read)
                if is_last:
                    # Settling a very long session needs the memory that the second process holds.
                    running.close()
                settle(self.db, self.parsers, self._layout)
                self._writer.update_search()
                self._note_progress(files_left, expected_bytes)
                self.db.execute("commit")
                if is_last:
                    return
                self.db.execute("begin immediate")
                batch = following

    def _begin_batch(self, in_hand: set[int], bytes_before: int) -> Batch:
        catalog.mirror(self.db, self.archive, self.parsers)
        jobs, size = [], 0
        for job in self._jobs("indexed_bytes < bytes order by modified_at desc"):
            if job.id not in in_hand and size <= batch_size(bytes_before):
                jobs.append(job)
                size += job.bytes - job.indexed_bytes
        # Oldest first within the batch: an index on time then grows at its end, and originals come before forks.
        jobs.reverse()
        source_ids = {job.id for job in jobs}
        if not self._ahead:
            return Batch(source_ids, size, self._reader.read(jobs))
        # A plugin's parser may share state with its other parts, and give values that no pipe can carry.
        here = {job.id for job in jobs if self.parsers.packages and self._has_plugin(job)}
        read_there = self._ahead.read([job for job in jobs if job.id not in here])
        return Batch(source_ids, size, chain(self._reader.read([job for job in jobs if job.id in here]), read_there))

    def _jobs(self, where: str, *values: object) -> list[Job]:
        return list(map(Job._make, self.db.execute(f"{_JOBS} where {where}", values)))

    def _has_plugin(self, job: Job) -> bool:
        claim = self.parsers.claim_of(self.archive.files("id = ?", job.id)[0])
        return claim is not None and any(parser.name in self.parsers.packages for parser in self.parsers.reading(claim))

    def _write_batch(self, batch: Batch, on_read: Callable[[int], None]) -> None:
        overtaken: set[int] = set()
        for parcel in batch.parcels:
            overtaken |= self._write(parcel)
            on_read(parcel.size)
        while overtaken:
            (job,) = self._jobs("id = ?", overtaken.pop())
            for parcel in self._reader.read([job._replace(resume_offset=0, resume_line=1)]):
                overtaken |= self._write(parcel)
        self.bytes_read += batch.size

    def _note_progress(self, not_yet_archived: int, expected_bytes: int) -> None:
        (unread,) = self.db.execute("select count(*) from sources where indexed_bytes < bytes").fetchone()
        set_meta(
            self.db,
            generation=get_meta(self.db, "generation") + 1,
            files_waiting=not_yet_archived + unread,
            share_read=min(self.bytes_read / max(expected_bytes, 1), 1),
        )

    def _write(self, parcel: Parcel) -> set[int]:
        """Returns the files that must be read again."""
        overtaken: set[int] = set()
        for source_id, copied_until in parcel.copied_until.items():
            overtaken |= catalog.demote(self.db, self.archive, self.parsers, source_id, copied_until)
        if refusals := self._writer.write(parcel):
            self._report(refusals)
        self.db.executemany(_BOOKMARK, [(*bookmark, id) for id, bookmark in parcel.bookmarks.items()])
        self.db.executemany("insert or ignore into touched_sources values (?)", [[id] for id in parcel.bookmarks])
        return overtaken

    def _report(self, refusals: Iterable[Refusal]) -> None:
        packer = Packer(self._layout)
        for source_id, position, table, cause in refusals:
            path, home = self.db.execute("select path, home from sources where id = ?", [source_id]).fetchone()
            detail = f"A row for {table} could not be stored: {cause}"
            packer.add([problem_row(path, position, "parser_failed", detail)], position)
            packer.pack(source_id, home, None)
        self._writer.write(packer.seal())
