"""/backtrail: the list of tables, a visitor's own SQL, and the canned queries of other plugins."""

import sqlite3
from collections import defaultdict
from typing import Any

from datasette import Forbidden, Request, Response

from backtrail.errors import BacktrailError
from backtrail.lenses.catalog import all_lenses
from backtrail.lenses.gaps import Gap
from backtrail.lenses.metadata import DATABASE
from datasette_backtrail.pages import Context, Visit, hookimpl, page
from datasette_backtrail.rendering.grid import chart_field, table_metadata
from datasette_backtrail.server import datasette_internals as internals
from datasette_backtrail.server.asgi import Send
from datasette_backtrail.server.exports import export_csv, own_gaps
from datasette_backtrail.server.site import site_of

_MAIN_TABLES = ("sessions", "messages", "api_calls", "tool_calls", "tool_results", "injections", "agents", "sources")


@hookimpl
def register_routes() -> list[tuple[str, Any]]:
    return [(rf"^/(?P<database>{DATABASE})(\.(?P<format>csv))?$", tables_or_query)]


async def tables_or_query(datasette: Any, request: Request, send: Send) -> Any:
    sql = request.args.get("sql", "")
    if request.url_vars["format"] != "csv":
        return await (_query_page(datasette, request, send) if sql else table_list(datasette, request))
    await datasette.ensure_permissions(request.actor, [("execute-sql", DATABASE)])
    internals.check_select(sql)
    # As in Datasette, a parameter that was not given is empty.
    values = defaultdict(str, {name: request.args[name] for name in request.args})
    return await export_csv(datasette, request, sql, values)


async def _query_page(datasette: Any, request: Request, send: Send) -> Any:
    """A statement that is refused or takes too long stays in the editor, to be corrected."""
    try:
        return await internals.query_view(datasette, request, send)
    except Exception as error:
        if not (explained := internals.explain_error(error)):
            raise
        status, message = explained
    sql = request.args["sql"]
    context = {
        "database": DATABASE,
        "query": {"sql": sql},
        "named_parameter_values": {name: request.args[name] for name in request.args if f":{name}" in sql},
        "error": message,
    }
    return Response.html(await datasette.render_template("query.html", context, request, view_name="database"), status)


async def canned_query(datasette: Any, request: Request, send: Send, query: dict[str, Any]) -> Any:
    if query.get("write"):
        raise BacktrailError(f"The query {query['name']} would write, and this site only reads.")
    if request.url_vars["format"] != "csv":
        return await internals.table_view(datasette, request, send)
    if not await _may_see(datasette, request, query["name"]):
        raise Forbidden("You do not have permission to view this query.")
    return await export_csv(datasette, request, query["sql"], internals.canned_parameters(datasette, request))


async def _may_see(datasette: Any, request: Request, name: str) -> bool:
    needed = [("view-query", (DATABASE, name)), ("view-database", DATABASE), "view-instance"]
    is_visible, _ = await datasette.check_visibility(request.actor, permissions=needed)
    return bool(is_visible)


@hookimpl
def extra_template_vars(datasette: Any, request: Request) -> Context:
    async def plugin_queries() -> list[dict[str, Any]]:
        lenses = all_lenses(site_of(datasette).folder)
        return [
            query
            for name, query in (await internals.canned_queries(datasette, request)).items()
            if name not in lenses and not query.get("write") and await _may_see(datasette, request, name)
        ]

    return {"plugin_queries": plugin_queries}


@page("table_list.html", view_name="database")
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
        "database": DATABASE,
        "counts": counts,
        "descriptions": {name: table_metadata(name).get("description", "") for name in counts},
        "index_bytes": visit.folder.index.stat().st_size,
    }


def _row_counts(db: sqlite3.Connection) -> dict[str, int | None]:
    """None for a view, which would have to be run."""
    listed = db.execute("""select name, type from pragma_table_list
                           where type in ('table', 'view') and name not glob 'sqlite_*' and name not glob '*_fts_*'""")
    return {
        name: db.execute(f"select count(*) from {internals.escape_sqlite(name)}").fetchone()[0]
        if kind == "table"
        else None
        for name, kind in listed.fetchall()
        if not table_metadata(name).get("hidden")
    }


@hookimpl
def register_output_renderer() -> dict[str, Any]:
    return {"extension": "json", "render": json_that_says_when_capped}


def json_that_says_when_capped(request: Request, data: dict[str, Any], view_name: str) -> Response:
    if data.get("truncated") and not data.get("table"):
        capped = f"This result is capped at {len(data['rows']):,} rows. The same query as CSV has them all."
        own_gaps(request).append(Gap(capped))
    if request.args.get("_chart") and "columns" in data:
        data["columns"] = [chart_field(name) for name in data["columns"]]
    return internals.json_renderer(request.args, data, view_name)
