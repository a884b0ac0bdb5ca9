"""SQL on the index, for a caller that may read every project."""

import re
import sqlite3
import time
from itertools import islice

from backtrail.errors import BacktrailError
from backtrail.lenses.gaps import not_measured
from datasette_backtrail.mcp_shim.calls import USUAL_CHARS, Call, RowPage, clamped

SECONDS = 5
_LONGEST_VALUE = 64_000_000
# FTS5 asks for data_version itself.
_READING_PRAGMAS = ("table_info", "table_xinfo", "table_list", "foreign_key_list", "index_list", "data_version")


def sql(call: Call, query: str, limit: int = 100, offset: int = 0, max_chars: int = USUAL_CHARS) -> str:
    """Run one read-only SQLite query on the index, for at most 5 seconds. Prefer a lens where there is one.

    For the tables: select name from pragma_table_list where type in ('table', 'view'). For one's columns:
    select sql from sqlite_master where name = 'tool_calls'. Select source_id and source_line to have rows cited.
    """
    offset, limit = min(max(offset, 0), 10**9), clamped(limit, 500)
    db = call.open_index()
    db.execute("pragma query_only = on")
    db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_VALUE)
    db.set_authorizer(_authorize)
    deadline = time.monotonic() + SECONDS
    db.set_progress_handler(lambda: time.monotonic() > deadline, 100)
    try:
        cursor = db.execute(query)
        columns = [column[0] for column in cursor.description or ()]
        if len(set(columns)) < len(columns):
            raise BacktrailError("Two columns have the same name. Give each its own with AS.")
        found = [dict(row) for row in islice(cursor, offset, offset + limit + 1)]
    except (sqlite3.Error, ValueError) as error:
        late = time.monotonic() > deadline
        raise BacktrailError(f"The query took over {SECONDS} seconds." if late else f"SQLite: {error}.") from error
    page = RowPage([call.cited(row) for row in found[:limit]], offset, more=len(found) > limit)
    grades = {"all": "as the index has them; derived columns may be estimated or inferred, as the lenses say"}
    return call.answer(
        {"columns": columns}, grades, not_measured(call.db, set(re.findall(r"\w+", query))), page, max_chars
    )


def _authorize(action: int, subject: str | None, *_: str | None) -> int:
    """The connection cannot write. These two could open another file, or change that."""
    refused = action == sqlite3.SQLITE_ATTACH or (action == sqlite3.SQLITE_PRAGMA and subject not in _READING_PRAGMAS)
    return sqlite3.SQLITE_DENY if refused else sqlite3.SQLITE_OK
