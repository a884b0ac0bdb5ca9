"""Writing rows so that the result is the same in whatever order, and however often, they are offered."""

import sqlite3
from collections.abc import Iterator
from typing import Any

from backtrail.index.full_text import update_search, watch_rewording
from backtrail.index.upserts import Inserts, Layout
from backtrail.ingest.parcels import Parcel, Refusal
from backtrail.parser import Table

# A statement opens each of its table's indexes, so many rows to a statement halve the cost of each.
_ROWS_PER_STATEMENT = (64, 8, 1)
_PROVENANCE = ("source_id", "source_line", "source_offset")
_UNSTORABLE = (sqlite3.IntegrityError, sqlite3.ProgrammingError, OverflowError, TypeError, UnicodeEncodeError)


class Writer:
    def __init__(self, db: sqlite3.Connection, layout: Layout) -> None:
        self.db = db
        self.layout = layout
        self._searched = [table for table in layout.tables.values() if table.search or table.search_json]
        db.execute("create temp table if not exists touched_sessions (id text primary key)")
        db.execute("create temp table if not exists touched_sources (id integer primary key)")
        for table in map(layout.tables.__getitem__, layout.having("session_id")):
            if "session_id" not in table.key:
                _watch_for_changes_from_afar(db, table)
        for table in self._searched:
            watch_rewording(db, table)

    def write(self, parcel: Parcel) -> list[Refusal]:
        self.db.executemany("insert or ignore into touched_sessions values (?)", [[id] for id in parcel.sessions if id])
        refusals = list(parcel.refusals)
        for shape, values in parcel.values.items():
            inserts, start = self.layout.inserts(shape), 0
            for count in _ROWS_PER_STATEMENT:
                while (end := start + count * len(inserts.columns)) <= len(values):
                    refusals += self._write(inserts, values[start:end], count)
                    start = end
        return refusals

    def update_search(self) -> None:
        for table in self._searched:
            update_search(self.db, table)

    def _write(self, inserts: Inserts, values: list[Any], count: int) -> Iterator[Refusal]:
        try:
            if self.db.execute(inserts.if_new(count), values).rowcount < count:
                self.db.execute(inserts.upsert(count), values)
        except _UNSTORABLE as error:
            if inserts.table.name == "problems":
                raise
            width = len(inserts.columns)
            if count == 1:
                source_id, line, offset = (values[inserts.columns.index(column)] for column in _PROVENANCE)
                yield Refusal(source_id, (line, offset, 0), inserts.table.name, str(error))
            else:
                for start in range(0, len(values), width):
                    yield from self._write(inserts, values[start : start + width], 1)


def _watch_for_changes_from_afar(db: sqlite3.Connection, table: Table) -> None:
    """A line of another session can take a session's row, or raise a figure in it."""
    watched = ("session_id", *table.largest, *table.smallest)
    old, new = (", ".join(f"{row}.{column}" for column in watched) for row in ("old", "new"))
    db.execute(f"""
        create temp trigger if not exists {table.name}_changes after update of {", ".join(watched)} on {table.name}
        when ({old}) is not ({new}) and old.session_id not in touched_sessions
        begin insert into touched_sessions values (old.session_id); end""")
