"""The index's schema: the core tables, each parser's, and the indexes and search tables that follow from them."""

import hashlib
import sqlite3
from collections.abc import Iterable

from backtrail.index.agent_tables import AGENT_TABLES
from backtrail.index.full_text import create_search
from backtrail.index.upserts import Inserts
from backtrail.index.word_breaks import UNSPACED
from backtrail.masking import MASKING_VERSION
from backtrail.parser import FEW_ROWS, Table, sql_beside
from backtrail.parser.registry import Parsers

# Raise it when the same bytes would give other parsed rows or search tables, and no one parser is the cause.
LOADING_VERSION = 2
PROVENANCE = "source_id integer references sources (id), source_line integer, source_offset integer"
CORE_SCHEMA = "".join(sql_beside(__file__, name) for name in ("schema.sql", "agent_tables.sql", "line_changes.sql"))
AGENT_LINKS = sql_beside(__file__, "agent_links.sql")
CORE_TABLES = (
    Table("problems", key=("identity",), unindexed=FEW_ROWS),
    Table("secret_sightings", key=("source_id", "source_line", "fingerprint", "field"), unindexed=FEW_ROWS),
    Table("line_changes", ("source_id", "source_line", "later_source_id"), search=("old_text", "new_text")),
    *AGENT_TABLES,
)
# Indexed in every table that has them.
_COMMON_INDEXES = (("source_id", "source_line"), ("session_id", "timestamp"), ("timestamp",), ("project",))


def tables_of(parsers: Parsers) -> list[Table]:
    return [*CORE_TABLES, *(table for parser in parsers.all for table in parser.tables)]


def recipe(parsers: Parsers) -> str:
    """A digest of what decides the parsed rows. If it changes, the whole archive is parsed again."""
    parts: list[object] = [LOADING_VERSION, MASKING_VERSION, CORE_SCHEMA, CORE_TABLES, AGENT_LINKS, UNSPACED]
    for parser in parsers.all:
        scripts = [step for step in (*parser.link, *parser.settle) if isinstance(step, str)]
        parts.append((parser.name, parser.version, parser.claims, parser.schema, parser.tables, scripts))
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def run_script(db: sqlite3.Connection, script: str) -> None:
    """One statement at a time, because `executescript` would commit the open transaction."""
    statement = ""
    for line in script.replace("PROVENANCE", PROVENANCE).splitlines(keepends=True):
        statement += line
        if ";" in line and sqlite3.complete_statement(statement):
            db.execute(statement)
            statement = ""
    db.execute(statement)


def columns_of(db: sqlite3.Connection, table: str) -> list[str]:
    return [name for (name,) in db.execute("select name from pragma_table_info(?)", [table])]


def create_schema(db: sqlite3.Connection, parsers: Parsers) -> None:
    _create(db, CORE_SCHEMA, CORE_TABLES)
    for parser in parsers.all:
        with parsers.blaming(parser):
            _create(db, parser.schema, parser.tables)
            for table in parser.tables if parser.name in parsers.packages else ():
                _try_out(db, table)


def _try_out(db: sqlite3.Connection, table: Table) -> None:
    """A table that cannot be written to or searched fails now, and not in the middle of an ingest."""
    db.execute(f"select source_id, source_line, source_offset from {table.name}")
    inserts = Inserts(table, columns_of(db, table.name), ())
    db.execute(f"explain {inserts.upsert(1)}", [None] * len(inserts.columns)).fetchall()
    db.execute(f"select {', '.join(('rowid', *table.search, *table.search_json))} from {table.name}").fetchall()


def _create(db: sqlite3.Connection, script: str, tables: Iterable[Table]) -> None:
    run_script(db, script)
    for table in tables:
        _create_indexes(db, table)
        if table.search or table.search_json:
            create_search(db, table)


def _create_indexes(db: sqlite3.Connection, table: Table) -> None:
    name, columns = table.name, columns_of(db, table.name)
    primary = [column for (column,) in db.execute("select name from pragma_table_info(?) where pk", [name])]
    if set(primary) != set(table.key):
        db.execute(f"create unique index {name}_key on {name} ({', '.join(table.key)})")
    for wanted in _COMMON_INDEXES:
        present = tuple(column for column in wanted if column in columns)
        if wanted[0] in set(columns) - set(table.unindexed) and wanted[0] != table.key[0]:
            db.execute(f"create index if not exists {name}_by_{wanted[0]} on {name} ({', '.join(present)})")
