"""SQL on the index, for a caller that may read every project."""

from backtrail.lenses.free_sql import names_in, select
from backtrail.lenses.gaps import not_measured
from datasette_backtrail.mcp_shim.calls import USUAL_CHARS, Call, RowPage, clamped

SECONDS = 5


def sql(call: Call, query: str, limit: int = 100, offset: int = 0, max_chars: int = USUAL_CHARS) -> str:
    """Run one read-only SQLite query on the index, for at most 5 seconds. Prefer a lens where there is one.

    For the tables: select name from pragma_table_list where type in ('table', 'view'). For one's columns:
    select sql from sqlite_master where name = 'tool_calls'. Select source_id and source_line to have rows cited.
    """
    offset, limit = min(max(offset, 0), 10**9), clamped(limit, 500)
    columns, found = select(call.open_index(), query, offset, limit + 1, SECONDS)
    page = RowPage([call.cited(row) for row in found[:limit]], offset, more=len(found) > limit)
    grades = {"all": "as the index has them; derived columns may be estimated or inferred, as the lenses say"}
    return call.answer({"columns": columns}, grades, not_measured(call.db, names_in(query)), page, max_chars)
