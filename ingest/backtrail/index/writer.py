"""Writing rows so that the result is the same in whatever order, and however often, they are offered."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from backtrail.index.schema import columns_of, searched_text
from backtrail.index.word_breaks import needs_spacing, spaced
from backtrail.parser import Table

Position = tuple[int, int, int]
"""A record's line, the offset of that line, and its place among the records salvaged from it."""

_UNSTORABLE = (sqlite3.IntegrityError, sqlite3.ProgrammingError, OverflowError, UnicodeEncodeError)


class Writer:
    def __init__(self, db: sqlite3.Connection, tables: Iterable[Table]) -> None:
        self.db = db
        self.tables = {table.name: table for table in tables}
        self.columns = {name: columns_of(db, name) for name in self.tables}
        self.sessions: set[str | None] = set()
        self._waiting: dict[tuple[str, tuple[str, ...]], list[tuple[Any, ...]]] = defaultdict(list)
        self._statements: dict[tuple[str, tuple[str, ...]], str] = {}
        db.execute("create temp table if not exists touched_sessions (id text primary key)")
        db.execute("create temp table if not exists touched_sources (id integer primary key)")
        # Of the file being written, so that its facts need not be bound again for every row.
        db.execute("create temp table if not exists writing (id integer, home text, project text)")
        for name in self.having("session_id"):
            if "session_id" not in self.tables[name].key:
                db.execute(f"""
                    create temp trigger if not exists {name}_changes_hands after update of session_id on {name}
                    when old.session_id is not new.session_id and old.session_id not in touched_sessions
                    begin insert into touched_sessions values (old.session_id); end""")
        for table in self.tables.values():
            if table.search or table.search_json:
                self._watch_wording(table)

    def having(self, *columns: str) -> list[str]:
        return [name for name, present in self.columns.items() if all(column in present for column in columns)]

    def add(self, table: str, values: dict[str, Any], position: Position) -> None:
        self._waiting[table, tuple(values)].append((*position, *values.values()))
        self.sessions.add(values.get("session_id"))

    def flush(
        self, source_id: int, home: str | None, project: str | None, refused: Callable[[Position, str], None]
    ) -> None:
        """Write the waiting rows, all from one file. `refused` hears of a row that its table cannot hold."""
        self.db.execute(
            "insert or replace into writing (rowid, id, home, project) values (1, ?, ?, ?)", [source_id, home, project]
        )
        while self._waiting:
            shape, rows = self._waiting.popitem()
            try:
                self.db.executemany(self._statement(shape), rows)
            except _UNSTORABLE:
                self._write_one_by_one(shape, rows, refused)

    def update_search(self) -> None:
        for name, table in self.tables.items():
            if columns := ", ".join(table.search + table.search_json):
                last = self.db.execute(f"select coalesce(max(id), 0) from {name}_fts_docsize").fetchone()[0]
                rows = f"select rowid, {searched_text(table)} from {name}"
                new = f"{rows} where rowid > {last} order by rowid"
                self.db.execute(f"insert into {name}_fts (rowid, {columns}) {new}")
                self._index_spaced(name, f"{rows} where rowid in {name}_reworded and rowid <= {last}")
                self._index_spaced(name, new)
                self.db.execute(f"delete from {name}_reworded")

    def _index_spaced(self, name: str, query: str) -> None:
        """A reworded row keeps its old words here too, so a search checks what it finds against the row."""
        texts = ((rowid, "\n".join(filter(None, columns))) for rowid, *columns in self.db.execute(query))
        self.db.executemany(
            f"insert into {name}_fts_spaced (rowid, text) values (?, ?)",
            ((rowid, spaced(text)) for rowid, text in texts if needs_spacing(text)),
        )

    def _watch_wording(self, table: Table) -> None:
        name, columns = table.name, ", ".join(table.search + table.search_json)
        self.db.execute(f"create temp table if not exists {name}_reworded (id integer)")
        self.db.execute(f"""
            create temp trigger if not exists {name}_is_reworded after update of {columns} on {name}
            when ({searched_text(table, "old.")}) is not ({searched_text(table, "new.")})
            begin insert into {name}_reworded values (old.rowid); end""")

    def _write_one_by_one(
        self, shape: tuple[str, tuple[str, ...]], rows: list[tuple[Any, ...]], refused: Callable[[Position, str], None]
    ) -> None:
        for row in rows:
            try:
                self.db.execute(self._statement(shape), row)
            except _UNSTORABLE as error:
                if shape[0] == "problems":
                    raise
                refused(row[:3], f"A row for {shape[0]} could not be stored: {error}")

    def _statement(self, shape: tuple[str, tuple[str, ...]]) -> str:
        if shape not in self._statements:
            name, given = shape
            if name not in self.tables or not set(given) <= set(self.columns[name]):
                raise sqlite3.ProgrammingError("no such table or column")
            self._statements[shape] = _upsert(self.tables[name], self.columns[name], given)
        return self._statements[shape]


def _upsert(table: Table, columns: list[str], given: tuple[str, ...]) -> str:
    stamps = {
        "source_line": "?1",
        "source_offset": "?2",
        "piece": "?3",
        "source_id": "(select id from writing)",
        "home": "(select home from writing)",
        "project": "(select project from writing)",
        "superseded": "0",
    }
    values = {column: value for column, value in stamps.items() if column in columns}
    values |= {column: f"?{number}" for number, column in enumerate(given, 4)}
    insert = f"insert into {table.name} ({', '.join(values)}) values ({', '.join(values.values())})"
    owns = f"({_standing(table, 'excluded')}) <= ({_standing(table, table.name)})"
    merged = dict.fromkeys(table.largest, "max") | dict.fromkeys(table.smallest, "min")
    changes = []
    for column in columns:
        old, new = f"{table.name}.{column}", f"excluded.{column}"
        if column in merged:
            changes.append(f"{column} = coalesce({merged[column]}({old}, {new}), {old}, {new})")
        elif column not in table.key and column != "id":
            changes.append(f"{column} = iif({owns}, {new}, {old})" if merged else f"{column} = {new}")
    update = f"do update set {', '.join(changes)}" + ("" if merged else f" where {owns}")
    return f"{insert} on conflict ({', '.join(table.key)}) {update}"


def _standing(table: Table, row: str) -> str:
    terms = []
    for term in table.prefer:
        if term == "source_rank":
            # Most conflicts are within one file, and need no look-up.
            same_file = f"excluded.source_id = {table.name}.source_id"
            terms.append(f"iif({same_file}, '', (select rank from sources where id = {row}.source_id))")
        else:
            terms.append(f"-{row}.{term[1:]}" if term.startswith("-") else f"{row}.{term}")
    return ", ".join(terms)
