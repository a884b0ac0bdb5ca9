"""A query that a person or a model wrote, run so that it can only read the index."""

import re
import sqlite3
import time
from itertools import islice
from typing import Any

from backtrail.errors import BacktrailError, is_corruption

_LONGEST_VALUE = 64_000_000
# FTS5 asks for data_version itself.
_READING_PRAGMAS = ("table_info", "table_xinfo", "table_list", "foreign_key_list", "index_list", "data_version")


def select(
    db: sqlite3.Connection, query: str, offset: int, limit: int, seconds: float = float("inf")
) -> tuple[list[str], list[dict[str, Any]]]:
    """The columns, and up to `limit` rows."""
    db.execute("pragma query_only = on")
    db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_VALUE)
    db.set_authorizer(_authorize)
    deadline = time.monotonic() + seconds
    # It also lets Ctrl+C through.
    db.set_progress_handler(lambda: time.monotonic() > deadline, 100)
    try:
        cursor = db.execute(query)
        columns = [column[0] for column in cursor.description or ()]
        if not columns:
            raise BacktrailError("That is no query. Give one that reads, such as: select count(*) from sessions")
        if len(set(columns)) < len(columns):
            raise BacktrailError("Two columns have the same name. Give each its own with AS.")
        return columns, [dict(row) for row in islice(cursor, offset, offset + limit)]
    except (sqlite3.Error, ValueError) as error:
        if isinstance(error, sqlite3.Error) and is_corruption(error):
            raise
        late = time.monotonic() > deadline
        raise BacktrailError(f"The query took over {seconds} seconds." if late else f"SQLite: {error}.") from error
    finally:
        db.set_progress_handler(None, 0)
        db.set_authorizer(None)


def names_in(query: str) -> set[str]:
    """They include the tables that it reads."""
    return set(re.findall(r"\w+", query.lower()))


def _authorize(action: int, subject: str | None, *_: str | None) -> int:
    """The connection cannot write. These two could open another file, or change that."""
    refused = action == sqlite3.SQLITE_ATTACH or (action == sqlite3.SQLITE_PRAGMA and subject not in _READING_PRAGMAS)
    return sqlite3.SQLITE_DENY if refused else sqlite3.SQLITE_OK
