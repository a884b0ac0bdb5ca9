"""Bringing the index up to date with the archive, one committed batch of files at a time."""

import sqlite3
from collections.abc import Callable

from backtrail.archive.changes import batch_size
from backtrail.archive.store import Archive, File
from backtrail.archive.withheld import REWRITES
from backtrail.claims import Claim
from backtrail.index import catalog
from backtrail.index.database import FORMAT, get_meta, set_meta
from backtrail.index.reading import Reading
from backtrail.index.schema import create_schema, recipe, statements, tables_of
from backtrail.index.writer import Writer
from backtrail.parser import Source
from backtrail.plugins import Parsers


def basis_of(archive: Archive, parsers: Parsers) -> str:
    """What an index rests on. It can be carried forward only while this stays the same."""
    last_rewrite = max((entry.id for entry in archive.journal(*REWRITES)), default=0)
    return f"{archive.fact('archive_id')} {last_rewrite} {recipe(parsers)}"


def is_blank(db: sqlite3.Connection) -> bool:
    return db.execute("select 1 from sqlite_master").fetchone() is None


def can_carry_forward(db: sqlite3.Connection, archive: Archive, parsers: Parsers) -> bool:
    return bool(
        db.execute("pragma user_version").fetchone()[0] == FORMAT
        and get_meta(db, "basis") == basis_of(archive, parsers)
        and get_meta(db, "revision") <= archive.fact("revision")
    )


class Loader:
    def __init__(self, db: sqlite3.Connection, archive: Archive, parsers: Parsers) -> None:
        self.db = db
        self.archive = archive
        self.parsers = parsers
        self.bytes_read = 0
        self._writer: Writer | None = None
        if is_blank(db):
            db.execute("begin immediate")
            create_schema(db, parsers)
            set_meta(db, basis=basis_of(archive, parsers), revision=0, generation=0, files_waiting=0)
            db.execute(f"pragma user_version = {FORMAT}")
            db.execute("commit")

    @property
    def writer(self) -> Writer:
        if self._writer is None:
            self._writer = Writer(self.db, tables_of(self.parsers))
        return self._writer

    def catch_up(self, not_yet_archived: int = 0, on_read: Callable[[int], None] = lambda size: None) -> None:
        while catalog.is_behind(self.db, self.archive):
            writer = self.writer
            self.db.execute("begin immediate")
            catalog.mirror(self.db, self.archive, self.parsers)
            waiting = self.db.execute(
                "select id, bytes - indexed_bytes from sources where indexed_bytes < bytes order by modified_at desc"
            ).fetchall()
            size = files = 0
            while files < len(waiting) and size <= batch_size(self.bytes_read):
                source_id, new_bytes = waiting[files]
                self._read(source_id)
                on_read(new_bytes)
                size, files = size + new_bytes, files + 1
            self.bytes_read += size
            self._settle(writer)
            generation = get_meta(self.db, "generation") + 1
            set_meta(self.db, generation=generation, files_waiting=not_yet_archived + len(waiting) - files)
            self.db.execute("commit")

    def _read(self, source_id: int, again: bool = False) -> None:
        file = self.archive.files("id = ?", source_id)[0]
        claim = self.parsers.claim_of(file)
        self.db.execute("insert or ignore into touched_sources values (?)", [source_id])
        if claim is None:
            self.db.execute("update sources set indexed_bytes = bytes where id = ?", [source_id])
            return
        offset, line, home, *facts = self.db.execute(
            """select resume_offset, resume_line, home, session_id, agent_id, project, copied_until
               from sources where id = ?""",
            [source_id],
        ).fetchone()
        source = Source(claim.kind, file.root, file.name, file.version, *facts)
        reading = Reading(self.archive, self.writer, file, claim, self.parsers.reading(claim), source)
        ranked_as = source.copied_until
        overtaken: set[int] = set()

        def flush() -> None:
            nonlocal ranked_as
            if source.copied_until != ranked_as:
                ranked_as = source.copied_until
                overtaken.update(self._demote(file, claim, ranked_as))
            self.writer.flush(
                {"source_id": source_id, "home": home, "project": source.project},
                lambda position, why: reading.report(position, "parser_failed", why),
            )

        if again:
            offset, line = 0, 1
        reading.read(offset, line, flush)
        self.db.execute(
            """update sources set indexed_bytes = bytes, resume_offset = ?, resume_line = ?, lines = ?,
                   unfinished_bytes = ?, session_id = ?, agent_id = ?, project = ? where id = ?""",
            [
                *(reading.offset, reading.line, reading.lines, reading.unfinished_bytes),
                *(source.session_id, source.agent_id, source.project, source_id),
            ],
        )
        for other in sorted(overtaken):
            self._read(other, again=True)

    def _demote(self, file: File, claim: Claim, copied_until: str | None) -> set[int]:
        """Lower the rank of a file that turns out to hold copies. Returns the files that now own some of its rows."""
        overtaken: set[int] = set()
        for version in self.archive.files("path = ?", file.path):
            rank = catalog.rank_of(version, claim, copied_until)
            rows = self.db.execute(
                """select distinct other.id
                   from sources own
                   cross join records mine on mine.source_id = own.id
                   cross join records theirs on theirs.uuid = mine.uuid
                   cross join sources other on other.id = theirs.source_id
                   where own.id = ?1 and other.path != own.path and other.rank between own.rank and ?2""",
                [version.id, rank],
            )
            overtaken.update(other for (other,) in rows)
            self.db.execute(
                "update sources set copied_until = ?, rank = ? where id = ?", [copied_until, rank, version.id]
            )
        return overtaken

    def _settle(self, writer: Writer) -> None:
        db = self.db
        db.executemany("insert or ignore into touched_sessions values (?)", [(id,) for id in writer.sessions if id])
        db.execute("""insert or ignore into touched_sessions
                      select session_id from sources where id in touched_sources and session_id is not null""")
        self._flag_superseded(writer)
        self._spread_projects(writer)
        for parser in self.parsers.all:
            with self.parsers.blaming(parser):
                for step in parser.settle:
                    if callable(step):
                        step(db)
                    else:
                        for statement in statements(step):
                            db.execute(statement)
        writer.update_search()
        writer.sessions.clear()
        db.execute("delete from touched_sessions")
        db.execute("delete from touched_sources")

    def _flag_superseded(self, writer: Writer) -> None:
        """A newer version takes over every row that it still holds, so what an older one keeps has vanished."""
        for table in writer.having("superseded"):
            self.db.execute(f"""
                update {table} set superseded = 1 where source_line is not null and not superseded
                and source_id in (select id from sources where id in touched_sources and state = 'replaced')""")

    def _spread_projects(self, writer: Writer) -> None:
        """A row's project is its session's, wherever a subagent or a `cd` took the work."""
        projects = self.db.execute(
            """select session_id, project, min(rank) from sources
               where session_id in touched_sessions and project is not null group by session_id"""
        ).fetchall()
        for table in writer.having("session_id", "project"):
            self.db.executemany(
                f"update {table} set project = ?2 where session_id = ?1 and project is not ?2",
                [row[:2] for row in projects],
            )
