"""What an index rests on, and whether it can be carried forward or must be made anew."""

import sqlite3

from backtrail.archive.store import Archive
from backtrail.derived.runner import create_derived
from backtrail.index.database import get_meta, mark_up_to_date, set_meta
from backtrail.index.schema import create_schema, recipe
from backtrail.parser.registry import Parsers
from backtrail.privacy.filter import REWRITES


def is_blank(db: sqlite3.Connection) -> bool:
    return db.execute("select 1 from sqlite_master").fetchone() is None


def can_carry_forward(db: sqlite3.Connection, archive: Archive, parsers: Parsers) -> bool:
    return bool(
        db.execute("pragma user_version").fetchone()[0]
        and get_meta(db, "basis") == _basis_of(archive, parsers)
        and get_meta(db, "revision") <= archive.fact("revision")
    )


def begin_index(db: sqlite3.Connection, archive: Archive, parsers: Parsers) -> None:
    db.execute("begin immediate")
    create_schema(db, parsers)
    create_derived(db)
    set_meta(db, basis=_basis_of(archive, parsers), revision=0, generation=0, files_waiting=0)
    mark_up_to_date(db)
    db.execute("commit")


def _basis_of(archive: Archive, parsers: Parsers) -> str:
    last_rewrite = max((entry.id for entry in archive.journal(*REWRITES)), default=0)
    return f"{archive.fact('archive_id')} {last_rewrite} {recipe(parsers)}"
