"""Writing rows so that the result is the same in whatever order, and however often, they are offered."""

import math
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from backtrail.index.full_text import update_search, watch_rewording
from backtrail.index.schema import columns_of
from backtrail.index.upserts import upsert
from backtrail.parser import Table

Position = tuple[int, int, int]
"""A record's line, the offset of that line, and its place among the records salvaged from it."""

Shape = tuple[str, tuple[str, ...]]
"""A table, and the columns that a row gives."""

# SQLite copies aside every page that a statement changes, so many rows to a statement halve the cost of each.
_ROWS_PER_STATEMENT = (64, 8, 1)
_UNSTORABLE = (sqlite3.IntegrityError, sqlite3.ProgrammingError, OverflowError, UnicodeEncodeError)


class Writer:
    def __init__(self, db: sqlite3.Connection, tables: Iterable[Table]) -> None:
        self.db = db
        self.tables = {table.name: table for table in tables}
        self.columns = {name: columns_of(db, name) for name in self.tables}
        self.sessions: set[str | None] = set()
        self._searched = [table for table in self.tables.values() if table.search or table.search_json]
        self._waiting: dict[Shape, list[tuple[Any, ...]]] = defaultdict(list)
        self._statements: dict[tuple[Shape, int], str] = {}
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
        self._waiting[table, tuple(values)].append((*position, *values.values()))
        self.sessions.add(values.get("session_id"))

    def flush(
        self, source_id: int, home: str | None, project: str | None, refused: Callable[[Position, str], None]
    ) -> None:
        """Write the waiting rows, all from one file. `refused` hears of a row that its table cannot hold."""
        file = [source_id, home, project]
        while self._waiting:
            shape, rows = self._waiting.popitem()
            try:
                self._write(shape, file, rows)
            except _UNSTORABLE:
                self._write_one_by_one(shape, file, rows, refused)

    def update_search(self) -> None:
        for table in self._searched:
            update_search(self.db, table)

    def _write(self, shape: Shape, file: list[Any], rows: list[tuple[Any, ...]]) -> None:
        written = 0
        # SQLite stores NaN as NULL, and Python binds a float four times as fast as None.
        null = math.nan
        for count in _ROWS_PER_STATEMENT:
            while len(rows) - written >= count:
                values = [null if value is None else value for row in rows[written : written + count] for value in row]
                self.db.execute(self._statement(shape, count), file + values)
                written += count

    def _write_one_by_one(
        self, shape: Shape, file: list[Any], rows: list[tuple[Any, ...]], refused: Callable[[Position, str], None]
    ) -> None:
        for row in rows:
            try:
                self._write(shape, file, [row])
            except _UNSTORABLE as error:
                if shape[0] == "problems":
                    raise
                refused(row[:3], f"A row for {shape[0]} could not be stored: {error}")

    def _statement(self, shape: Shape, count: int) -> str:
        if (shape, count) not in self._statements:
            name, given = shape
            if name not in self.tables or not set(given) <= set(self.columns[name]):
                raise sqlite3.ProgrammingError("no such table or column")
            self._statements[shape, count] = upsert(self.tables[name], self.columns[name], given, count)
        return self._statements[shape, count]
