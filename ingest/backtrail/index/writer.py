"""Writing rows so that the result is the same in whatever order, and however often, they are offered."""

import math
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import Any

from backtrail.index.full_text import update_search, watch_rewording
from backtrail.index.repeats import Values, merge_repeats
from backtrail.index.schema import columns_of
from backtrail.index.upserts import POSITION_COLUMNS, Inserts
from backtrail.parser import Table

Position = tuple[int, int, int]
"""A record's line, the offset of that line, and its place among the records salvaged from it."""

Shape = tuple[str, tuple[str, ...]]
"""A table, and the columns that a row gives."""

# A statement opens each of its table's indexes, so many rows to a statement halve the cost of each.
_ROWS_PER_STATEMENT = (16, 4, 1)
_UNSTORABLE = (sqlite3.IntegrityError, sqlite3.ProgrammingError, OverflowError, TypeError, UnicodeEncodeError)


class Writer:
    def __init__(self, db: sqlite3.Connection, tables: Iterable[Table]) -> None:
        self.db = db
        self.tables = {table.name: table for table in tables}
        self.columns = {name: columns_of(db, name) for name in self.tables}
        self.sessions: set[str | None] = set()
        self._searched = [table for table in self.tables.values() if table.search or table.search_json]
        self._waiting: dict[Shape, list[Values]] = defaultdict(list)
        self._known: dict[Shape, Inserts] = {}
        db.execute("create temp table if not exists touched_sessions (id text primary key)")
        db.execute("create temp table if not exists touched_sources (id integer primary key)")
        for name in self.having("session_id"):
            if "session_id" not in self.tables[name].key:
                db.execute(f"""
                    create temp trigger if not exists {name}_changes_hands after update of session_id on {name}
                    when old.session_id is not new.session_id and old.session_id not in touched_sessions
                    begin insert into touched_sessions values (old.session_id); end""")
        for table in self._searched:
            watch_rewording(db, table)

    def having(self, *columns: str) -> list[str]:
        return [name for name, present in self.columns.items() if all(column in present for column in columns)]

    def add(self, table: str, values: dict[str, Any], position: Position) -> None:
        self._waiting[table, tuple(values)].append(position + tuple(values.values()))

    def flush(self, file: dict[str, Any], refused: Callable[[Position, str], None]) -> None:
        """Write the waiting rows, all from one file. `refused` hears of a row that its table cannot hold."""
        while self._waiting:
            shape, rows = self._waiting.popitem()
            try:
                self._write(shape, file, rows)
            except _UNSTORABLE:
                self._write_one_by_one(shape, file, rows, refused)

    def update_search(self) -> None:
        for table in self._searched:
            update_search(self.db, table)

    def _write(self, shape: Shape, file: dict[str, Any], rows: list[Values]) -> None:
        inserts = self._inserts(shape)
        columns = POSITION_COLUMNS + shape[1]
        if "session_id" in columns:
            self.sessions.update(map(itemgetter(columns.index("session_id")), rows))
        rows = merge_repeats(inserts.table, columns, rows)
        shared = [file[column] for column in inserts.file_columns]
        width = len(inserts.row_columns)
        # SQLite stores NaN as NULL, and Python binds a float four times as fast as None.
        null = math.nan
        values = [null if value is None else value for row in map(inserts.stored, rows) for value in row]
        written = 0
        for count in _ROWS_PER_STATEMENT:
            if_new = inserts.if_new(count)
            while len(rows) - written >= count:
                some = shared + values[written * width : (written + count) * width]
                if self.db.execute(if_new, some).rowcount < count:
                    self.db.execute(inserts.upsert(count), some)
                written += count

    def _write_one_by_one(
        self, shape: Shape, file: dict[str, Any], rows: list[Values], refused: Callable[[Position, str], None]
    ) -> None:
        for row in rows:
            try:
                self._write(shape, file, [row])
            except _UNSTORABLE as error:
                if shape[0] == "problems":
                    raise
                refused(row[:3], f"A row for {shape[0]} could not be stored: {error}")

    def _inserts(self, shape: Shape) -> Inserts:
        if shape not in self._known:
            name, given = shape
            if name not in self.tables or not set(given) <= set(self.columns[name]):
                raise sqlite3.ProgrammingError("no such table or column")
            self._known[shape] = Inserts(self.tables[name], self.columns[name], given)
        return self._known[shape]
