"""The index's schema: the core tables, each parser's, and the indexes and search tables that follow from them."""

import hashlib
import sqlite3
from collections.abc import Iterator

from backtrail import __version__
from backtrail.index.word_breaks import UNSPACED
from backtrail.masking import MASKING_VERSION
from backtrail.parser import Table, sql_beside
from backtrail.plugins import Parsers

PROVENANCE = "source_id integer references sources (id), source_line integer, source_offset integer"
CORE_SCHEMA = sql_beside(__file__, "schema.sql")
CORE_TABLES = (
    Table("problems", key=("identity",)),
    Table("secret_sightings", key=("source_id", "source_line", "fingerprint", "field")),
)
# Indexed in every table that has them.
_COMMON_INDEXES = (("source_id", "source_line"), ("session_id", "timestamp"), ("timestamp",), ("project",), ("home",))


def tables_of(parsers: Parsers) -> list[Table]:
    return [*CORE_TABLES, *(table for parser in parsers.all for table in parser.tables)]


def recipe(parsers: Parsers) -> str:
    """A digest of everything that decides the index's content. An index made to another recipe is rebuilt."""
    parts: list[object] = [__version__, MASKING_VERSION, CORE_SCHEMA, UNSPACED]
    for parser in parsers.all:
        scripts = [step for step in parser.settle if isinstance(step, str)]
        parts.append((parser.name, parser.version, parser.claims, parser.schema, parser.tables, scripts))
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def statements(script: str) -> Iterator[str]:
    """Split a script, because `executescript` would commit the open transaction."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
    if statement.strip():
        yield statement


def columns_of(db: sqlite3.Connection, table: str) -> list[str]:
    return [name for (name,) in db.execute("select name from pragma_table_info(?)", [table])]


def create_schema(db: sqlite3.Connection, parsers: Parsers) -> None:
    for script in CORE_SCHEMA, *(parser.schema for parser in parsers.all):
        for statement in statements(script.replace("PROVENANCE", PROVENANCE)):
            db.execute(statement)
    for table in tables_of(parsers):
        _create_indexes(db, table)
        if table.search or table.search_json:
            _create_search(db, table)


def searched_text(table: Table, row: str = "") -> str:
    """The SQL for what a row gives to full-text search."""
    # JSON writes a line break as \n, whose n would stick to the next word.
    unescaped = r"replace(replace(replace({}, '\\', '\ '), '\n', ' '), '\t', ' ')"
    plain = [row + column for column in table.search]
    return ", ".join([*plain, *(unescaped.format(row + column) for column in table.search_json)])


def _create_indexes(db: sqlite3.Connection, table: Table) -> None:
    name, columns = table.name, columns_of(db, table.name)
    primary = [column for (column,) in db.execute("select name from pragma_table_info(?) where pk", [name])]
    if set(primary) != set(table.key):
        db.execute(f"create unique index {name}_key on {name} ({', '.join(table.key)})")
    for wanted in _COMMON_INDEXES:
        present = tuple(column for column in wanted if column in columns)
        if wanted[0] in columns and present != table.key[: len(present)]:
            db.execute(f"create index if not exists {name}_by_{wanted[0]} on {name} ({', '.join(present)})")


def _create_search(db: sqlite3.Connection, table: Table) -> None:
    """New rows are added in bulk by the writer, since a trigger on insert is several times slower."""
    name, fts, content = table.name, f"{table.name}_fts", table.name
    columns = ", ".join(table.search + table.search_json)
    if table.search_json:
        content = f"{fts}_text"
        db.execute(f"create view {content} (rowid, {columns}) as select rowid, {searched_text(table)} from {name}")
    tokenizer = "unicode61 remove_diacritics 2"
    db.execute(f"""create virtual table {fts} using fts5({columns}, tokenize='{tokenizer}', content="{content}")""")
    db.execute(f"insert into {fts} ({fts}, rank) values ('hashsize', {16 << 20})")
    db.execute(f"create virtual table {fts}_spaced using fts5(text, tokenize='{tokenizer}', content='', columnsize=0)")
    old, new = searched_text(table, "old."), searched_text(table, "new.")
    db.execute(f"""
        create trigger {fts}_update after update of {columns} on {name}
        when ({old}) is not ({new}) and exists (select 1 from {fts}_docsize where id = old.rowid) begin
            insert into {fts} ({fts}, rowid, {columns}) values ('delete', old.rowid, {old});
            insert into {fts} (rowid, {columns}) values (new.rowid, {new});
        end""")
