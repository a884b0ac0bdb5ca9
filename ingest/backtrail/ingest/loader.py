"""Bringing the index up to date with the archive, one committed group of files at a time.

Rows are written so that the result is the same in whatever order, and however often, they are offered.
"""

import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import chain
from typing import Any, NamedTuple

from backtrail.archive.changes import batch_size
from backtrail.archive.store import Archive
from backtrail.derived.runner import create_derived
from backtrail.index.database import get_meta, set_meta
from backtrail.index.full_text import clear_old_words, update_search, watch_rewording
from backtrail.index.schema import columns_of, tables_of
from backtrail.index.upserts import Inserts, Layout
from backtrail.ingest import catalog
from backtrail.ingest.file_reader import problem_row, read_files
from backtrail.ingest.late_secrets import OutdatedRows, clear_snapshot_texts, keep_only
from backtrail.ingest.row_batches import Bookmark, RefusedRow, RowBatch
from backtrail.ingest.settling import settle
from backtrail.ingest.worker import Worker, start_worker
from backtrail.parser import Table
from backtrail.parser.registry import Parsers
from backtrail.privacy.known_secrets import remember

# Less than this is read sooner than a second process could start and make up for it.
READ_AHEAD_ABOVE = 24 << 20

# A statement opens each of its table's indexes, so many rows to a statement halve the cost of each.
_ROWS_PER_STATEMENT = (64, 8, 1)
_PROVENANCE = ("source_id", "source_line", "source_offset")
_UNSTORABLE = (sqlite3.IntegrityError, sqlite3.ProgrammingError, OverflowError, TypeError, UnicodeEncodeError)
# A few at a time, which bounds the memory.
_TOUCH_STALE_SESSIONS = "insert into touched_sessions select session_id from stale_sessions limit 200"
_MOVE_BOOKMARK = """
    update sources set indexed_bytes = :indexed_bytes, resume_offset = :resume_offset, resume_line = :resume_line,
        lines = :lines, unfinished_bytes = :unfinished_bytes, session_id = :session_id, agent_id = :agent_id,
        folder = :project, memory = :memory,
        role = iif(role = 'conversation' and :agent_id is not null, 'subagent', role)
    where id = :id"""


class FileGroup(NamedTuple):
    """The files of one transaction."""

    source_ids: set[int]
    size: int
    batches: Iterator[RowBatch]


class Loader:
    def __init__(self, db: sqlite3.Connection, archive: Archive, parsers: Parsers) -> None:
        self.db = db
        self.archive = archive
        self.parsers = parsers
        self.bytes_read = 0
        tables = tables_of(parsers)
        self._layout = Layout(tables, {table.name: columns_of(db, table.name) for table in tables})
        self._worker: Worker | None = None
        self._searched = [table for table in self._layout.tables.values() if table.search or table.search_json]
        db.execute("create temp table if not exists touched_sessions (id text primary key)")
        db.execute("create temp table if not exists touched_sources (id integer primary key)")
        for table in map(self._layout.tables.__getitem__, self._layout.having("session_id")):
            if "session_id" not in table.key:
                _watch_for_changes_from_afar(db, table)
        for table in self._searched:
            watch_rewording(db, table)

    def load(
        self, archiving: Iterator[int], expected_bytes: int, on_read: Callable[[int], None], may_defer: bool
    ) -> None:
        """`archiving` adds more files to the archive with each step, and says how many are left."""
        with ThreadPoolExecutor(1) as thread, ExitStack() as running:
            if expected_bytes > READ_AHEAD_ABOVE:
                self._worker = running.enter_context(start_worker(self.archive.folder, self._layout, self._read_here))
            self.db.execute("begin immediate")
            group = self._begin_group(set(), self.bytes_read)
            files_left = next(archiving, 0)
            while True:
                # Begun first, so that it is read while this one is written.
                following = self._begin_group(group.source_ids, self.bytes_read + group.size)
                is_last = not (following.source_ids or files_left)
                self._write_group(group, on_read)
                if is_last:
                    # Settling a very long session needs the memory that the second process holds.
                    running.close()
                # Until the result is taken, the archive is that thread's alone.
                next_step = thread.submit(next, archiving, 0)
                self._settle(may_defer)
                self._note_progress(files_left, expected_bytes)
                self.db.execute("commit")
                files_left = next_step.result()
                if is_last:
                    return
                self.db.execute("begin immediate")
                group = following

    def derive_again(self) -> None:
        """Make the derived tables anew from the parsed rows. Readers see the old ones until all are filled."""
        self.db.execute("begin immediate")
        create_derived(self.db)
        for table in "sources", *self._layout.having("session_id"):
            self.db.execute(f"insert or ignore into stale_sessions select distinct session_id, '' from {table}")
        self.db.execute("insert or ignore into touched_sources select id from sources where session_id is null")
        self.catch_up()
        # The query planner's statistics, where there were any, went with the old tables.
        if self.db.execute("select 1 from sqlite_master where name = 'sqlite_stat1'").fetchone():
            self.db.execute("analyze")
        self.db.execute("commit")

    def catch_up(self) -> None:
        """Settle the stale sessions, within the caller's transaction."""
        while self.db.execute(_TOUCH_STALE_SESSIONS).rowcount:
            self._settle(may_defer=False)
        set_meta(self.db, generation=get_meta(self.db, "generation") + 1)

    def mask_again(self, lines_by_source: dict[int, set[int]]) -> None:
        """Write the rows of these lines again, now that a secret in them is known, within the caller's transaction."""
        for source_id, lines in lines_by_source.items():
            outdated = OutdatedRows(self.db, self._layout, source_id, lines)
            marks = self._bookmarks("path = (select path from sources where id = ?) order by version", source_id)
            # From the start, because a parser may remember something from one line to the next.
            for batch in self._read_here(
                [mark._replace(resume_offset=0, resume_line=1, memory=None) for mark in marks]
            ):
                batch.bookmarks.clear()
                if len(marks) == 1:
                    keep_only(batch, self._layout, lines)
                outdated.spare(batch)
                clear_snapshot_texts(self.db, batch, self._layout)
                self._write_batch(batch)
            outdated.delete()
            self.db.executemany("insert or ignore into touched_sources values (?)", [[mark.id] for mark in marks])
        settle(self.db, self.parsers, self._layout, may_defer=False)
        for table in self._searched:
            clear_old_words(self.db, table)
        set_meta(self.db, generation=get_meta(self.db, "generation") + 1)

    def _settle(self, may_defer: bool) -> None:
        settle(self.db, self.parsers, self._layout, may_defer)
        for table in self._searched:
            update_search(self.db, table)

    def _begin_group(self, in_hand: set[int], bytes_before: int) -> FileGroup:
        catalog.mirror(self.db, self.archive, self.parsers)
        marks, size = [], 0
        for mark in self._bookmarks("indexed_bytes < bytes order by modified_at desc"):
            if mark.id not in in_hand and size <= batch_size(bytes_before):
                marks.append(mark)
                size += mark.bytes - mark.indexed_bytes
        # Oldest first within the group: an index on time then grows at its end, and originals come before forks.
        marks.reverse()
        source_ids = {mark.id for mark in marks}
        if not self._worker:
            return FileGroup(source_ids, size, self._read_here(marks))
        # A plugin's parser may share state with its other parts, and give values that no pipe can carry.
        here = {mark.id for mark in marks if self.parsers.packages and self._has_plugin(mark.id)}
        there = self._worker.read([mark for mark in marks if mark.id not in here])
        return FileGroup(source_ids, size, chain(self._read_here([mark for mark in marks if mark.id in here]), there))

    def _bookmarks(self, where: str, *values: object) -> list[Bookmark]:
        # A parser's project is the folder as the file has it. The index names projects when it settles.
        columns = ("folder" if name == "project" else name for name in Bookmark._fields)
        rows = self.db.execute(f"select {', '.join(columns)} from sources where {where}", values)
        return list(map(Bookmark._make, rows))

    def _read_here(self, bookmarks: list[Bookmark]) -> Iterator[RowBatch]:
        return read_files(self.archive, self.parsers, self._layout, bookmarks)

    def _has_plugin(self, source_id: int) -> bool:
        claim = self.parsers.claim_of(self.archive.files("id = ?", source_id)[0])
        return claim is not None and any(parser.name in self.parsers.packages for parser in self.parsers.reading(claim))

    def _write_group(self, group: FileGroup, on_read: Callable[[int], None]) -> None:
        overtaken: set[int] = set()
        for batch in group.batches:
            overtaken |= self._write_batch(batch)
            on_read(batch.size)
        while overtaken:
            (mark,) = self._bookmarks("id = ?", overtaken.pop())
            for batch in self._read_here([mark._replace(resume_offset=0, resume_line=1, memory=None)]):
                overtaken |= self._write_batch(batch)
        self.bytes_read += group.size

    def _note_progress(self, not_yet_archived: int, expected_bytes: int) -> None:
        (unread,) = self.db.execute("select count(*) from sources where indexed_bytes < bytes").fetchone()
        set_meta(
            self.db,
            generation=get_meta(self.db, "generation") + 1,
            files_waiting=not_yet_archived + unread,
            share_read=min(self.bytes_read / max(expected_bytes, 1), 1),
        )

    def _write_batch(self, batch: RowBatch) -> set[int]:
        """Returns the files that must be read again."""
        remember(self.archive, batch.clues)
        overtaken: set[int] = set()
        for source_id, copied_until in batch.copied_until.items():
            overtaken |= catalog.demote(self.db, self.archive, self.parsers, source_id, copied_until)
        self.db.executemany("insert or ignore into touched_sessions values (?)", [[id] for id in batch.sessions if id])
        refused = list(batch.refused)
        for form, values in batch.values.items():
            inserts, start = self._layout.inserts(form), 0
            for count in _ROWS_PER_STATEMENT:
                while (end := start + count * len(inserts.columns)) <= len(values):
                    refused += self._write_rows(inserts, values[start:end], count)
                    start = end
        if refused:
            self._write_batch(self._as_problems(refused))
        self.db.executemany(_MOVE_BOOKMARK, [mark._asdict() for mark in batch.bookmarks])
        self.db.executemany("insert or ignore into touched_sources values (?)", [[mark.id] for mark in batch.bookmarks])
        return overtaken

    def _write_rows(self, inserts: Inserts, values: list[Any], count: int) -> Iterator[RefusedRow]:
        try:
            if self.db.execute(inserts.if_new(count), values).rowcount < count:
                self.db.execute(inserts.upsert(count), values)
        except _UNSTORABLE as error:
            if inserts.table.name == "problems":
                raise
            width = len(inserts.columns)
            if count == 1:
                source_id, line, offset = (values[inserts.columns.index(column)] for column in _PROVENANCE)
                yield RefusedRow(source_id, (line, offset, 0), inserts.table.name, str(error))
            else:
                for start in range(0, len(values), width):
                    yield from self._write_rows(inserts, values[start : start + width], 1)

    def _as_problems(self, refused: list[RefusedRow]) -> RowBatch:
        batch = RowBatch()
        for source_id, position, table, cause in refused:
            path, home = self.db.execute("select path, home from sources where id = ?", [source_id]).fetchone()
            problem = problem_row(path, position, "parser_failed", f"A row for {table} could not be stored: {cause}")
            batch.add(self._layout, {"problems": [problem]}, source_id, home, None)
        return batch


def _watch_for_changes_from_afar(db: sqlite3.Connection, table: Table) -> None:
    """A line of another session can take a session's row, or raise a figure in it."""
    watched = ("session_id", *table.largest, *table.smallest, *table.snapshot)
    old, new = (", ".join(f"{row}.{column}" for column in watched) for row in ("old", "new"))
    db.execute(f"""
        create temp trigger if not exists {table.name}_changes after update of {", ".join(watched)} on {table.name}
        when ({old}) is not ({new}) and old.session_id not in touched_sessions
        begin insert into touched_sessions values (old.session_id); end""")
