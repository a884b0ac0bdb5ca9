"""Opening, creating and replacing the index."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from backtrail.errors import BacktrailError, is_corruption
from backtrail.places import DataFolder, connect_read_only

# Raised by a release whose index older code would misread.
FORMAT = 2


def digest_of_code(*packages: str) -> str:
    return hashlib.sha256(b"".join(map(_digest_of_package, packages))).hexdigest()


@cache
def _digest_of_package(name: str) -> bytes:
    digest = hashlib.sha256()
    for folder, _, files in sorted(os.walk(Path(__file__).parents[1] / name)):
        for file in sorted(file for file in files if file.endswith((".py", ".sql"))):
            with open(os.path.join(folder, file), "rb", buffering=0) as code:
                digest.update(code.read())
    return digest.digest()


# Stands for the code that writes the index, which a reader can then check without importing it. It is taken at the
# start, because an upgrade replaces the files under a running process.
CODE_DIGEST = digest_of_code("books", "derived", "index", "ingest", "masking", "parser", "scope", "sources")


class OutdatedIndex(BacktrailError):
    def __init__(self) -> None:
        super().__init__(
            "The index was made by another version of Backtrail. Run `backtrail ingest` to bring it up to date. "
            "If this program has been running since before an upgrade, restart it."
        )


def get_meta(db: sqlite3.Connection, name: str) -> Any:
    row = db.execute("select value from meta where name = ?", [name]).fetchone()
    return row[0] if row else None


def set_meta(db: sqlite3.Connection, **values: object) -> None:
    db.executemany("insert or replace into meta values (?, ?)", values.items())


def is_outdated(db: sqlite3.Connection) -> bool:
    """True from an upgrade until the end of the next ingest."""
    return bool(get_meta(db, "code_digest") != CODE_DIGEST)


def mark_up_to_date(db: sqlite3.Connection) -> None:
    set_meta(db, code_digest=CODE_DIGEST)
    db.execute(f"pragma user_version = {FORMAT}")


@contextmanager
def read_index(folder: DataFolder, even_if_outdated: bool = False) -> Iterator[sqlite3.Connection]:
    """A read-only view that stays the same while an ingest goes on. Rows can be read by name."""
    missing = BacktrailError(f"There is no index in {folder.path} yet. Run `backtrail ingest` first, or let it finish.")
    if not folder.index.exists():
        raise missing
    with closing(connect_read_only(folder.index)) as db:
        db.row_factory = sqlite3.Row
        try:
            db.execute("begin")
            if not format_of(db, folder.index):
                raise missing
            if not even_if_outdated and is_outdated(db):
                raise OutdatedIndex
            yield db
        except sqlite3.DatabaseError as error:
            if not is_corruption(error):
                raise
            raise BacktrailError(f"The index is damaged ({error}). Run `backtrail ingest --rebuild`.") from error


def connect_for_writing(path: Path, has_readers: bool = True) -> sqlite3.Connection:
    """Readers need a write-ahead log, through which every page is written twice.

    Without readers, nothing is synced to the disk either: such an index is thrown away if the pass does not finish.
    """
    if sqlite3.sqlite_version_info < (3, 37):
        raise BacktrailError(f"Backtrail needs SQLite 3.37 or newer; this Python has {sqlite3.sqlite_version}.")
    if not path.exists():
        # A log left by a deleted index must not be played into a new one.
        remove_database(path)
        os.close(os.open(path, os.O_RDONLY | os.O_CREAT, 0o600))
    db = sqlite3.connect(path, isolation_level=None, timeout=60, cached_statements=512)
    try:
        format_of(db, path)
        # A rebuild is copied into the old file, which in WAL mode takes only pages of its own size.
        db.executescript(f"""
            pragma page_size = 4096;
            pragma journal_mode = {"wal" if has_readers else "truncate"};
            pragma synchronous = {"normal" if has_readers else "off"};
            pragma cache_size = -48000;
            pragma secure_delete = off;
            pragma temp_store = memory;
            pragma journal_size_limit = 16000000;
            pragma analysis_limit = 1000;
        """)
        _ignore_statistics(db)
    except BaseException:
        db.close()
        raise
    return db


def _ignore_statistics(db: sqlite3.Connection) -> None:
    """They are for readers. With them, the planner takes any `in touched_sessions` for 25 sessions, and so reads whole
    tables for each new turn in a history of few, long ones.
    """
    if db.execute("select 1 from sqlite_master where name = 'sqlite_stat1'").fetchone():
        # That `analyze` only loads the statistics, into this connection, where the rollback does not reach.
        db.executescript("begin; delete from sqlite_stat1; analyze sqlite_master; rollback")


def format_of(db: sqlite3.Connection, path: Path) -> int:
    found: int = db.execute("pragma user_version").fetchone()[0]
    if found > FORMAT:
        raise BacktrailError(f"{path} was written by a newer Backtrail. Upgrade, or delete it to have it rebuilt.")
    return found


def remove_database(path: Path) -> None:
    for suffix in "", "-wal", "-shm", "-journal":
        try:
            path.with_name(path.name + suffix).unlink(missing_ok=True)
        except PermissionError as error:
            # Windows removes no file that is open.
            advice = "Stop the site and whatever else has it open, then run this again."
            raise BacktrailError(f"Cannot replace {path}: {error.strerror}. {advice}") from error
