"""/backtrail: the list of tables, and a visitor's own SQL."""

import sqlite3
from collections import defaultdict
from typing import Any

from datasette import Request, Response
from datasette.renderer import json_renderer
from datasette.utils import InvalidSql, escape_sqlite, validate_sql_select
from datasette.views.database import DatabaseView

from backtrail.errors import BacktrailError
from backtrail.lenses.coverage import Gap
from backtrail.lenses.metadata import DATABASE
from datasette_backtrail.pages import Context, Visit, hookimpl, page
from datasette_backtrail.rendering.table_rows import table_metadata
from datasette_backtrail.server.asgi import Send
from datasette_backtrail.server.csv_export import export_csv
from datasette_backtrail.server.not_measured import OWN_GAPS
from datasette_backtrail.server.site import site_of

_MAIN_TABLES = ("sessions", "messages", "api_calls", "tool_calls", "tool_results", "injections", "agents", "sources")


@hookimpl
def register_routes() -> list[tuple[str, Any]]:
    return [(rf"^/(?P<database>{DATABASE})(\.(?P<format>csv))?$", tables_or_query)]


async def tables_or_query(datasette: Any, request: Request, send: Send) -> Any:
    sql = request.args.get("sql", "")
    if request.url_vars["format"] != "csv":
        return await (DatabaseView.as_view(datasette)(request, send) if sql else table_list(datasette, request))
    try:
        validate_sql_select(sql)
    except InvalidSql as error:
        raise BacktrailError(f"The query could not be run: {error}.") from error
    # As in Datasette, a parameter that was not given is empty.
    values = defaultdict(str, {name: request.args[name] for name in request.args})
    return await export_csv(site_of(datasette), request, sql, values)


@page("table_list.html")
def table_list(visit: Visit) -> Context:
    counts = visit.cached("row counts", lambda: _row_counts(visit.db))
    others = sorted(counts.keys() - set(_MAIN_TABLES))
    return {
        "groups": {
            "Start here": _MAIN_TABLES,
            "More": [name for name in others if counts[name]],
            "Views": [name for name in others if counts[name] is None],
            "Nothing recorded yet": [name for name in others if counts[name] == 0],
        },
        "counts": counts,
        "descriptions": {name: table_metadata(name).get("description", "") for name in counts},
        "index_bytes": visit.folder.index.stat().st_size,
    }


def _row_counts(db: sqlite3.Connection) -> dict[str, int | None]:
    """None for a view, which would have to be run."""
    listed = db.execute("""select name, type from pragma_table_list
                           where type in ('table', 'view') and name not glob 'sqlite_*' and name not glob '*_fts_*'""")
    return {
        name: db.execute(f"select count(*) from {escape_sqlite(name)}").fetchone()[0] if kind == "table" else None
        for name, kind in listed.fetchall()
        if not table_metadata(name).get("hidden")
    }


@hookimpl
def register_output_renderer() -> dict[str, Any]:
    return {"extension": "json", "render": json_that_says_when_capped}


def json_that_says_when_capped(request: Request, data: dict[str, Any], view_name: str) -> Response:
    if data.get("truncated") and not data.get("table"):
        capped = f"This result is capped at {len(data['rows']):,} rows. The same query as CSV has them all."
        request.scope[OWN_GAPS].append(Gap(capped))
    return json_renderer(request.args, data, view_name)
