"""/backtrail/NAME: a lens, or Datasette's page of a table with our filters."""

import sqlite3
from typing import Any
from urllib.parse import parse_qsl, urlencode

from datasette import NotFound, Request, Response
from datasette.utils import escape_sqlite, tilde_decode
from datasette.views.table import TableView

from backtrail.errors import BacktrailError
from backtrail.lenses.coverage import Gap
from backtrail.lenses.definitions import all_lenses
from backtrail.lenses.metadata import DATABASE
from datasette_backtrail.lenses.views import lens_view
from datasette_backtrail.pages import hookimpl
from datasette_backtrail.server.asgi import Send
from datasette_backtrail.server.csv_export import export_csv
from datasette_backtrail.server.index_database import paging_key
from datasette_backtrail.server.not_measured import OWN_GAPS
from datasette_backtrail.server.site import site_of

_QUERY_ONLY = [("_size", "1"), ("_nofacet", "1"), ("_nocount", "1")]


@hookimpl
def register_routes() -> list[tuple[str, Any]]:
    return [(rf"^/(?P<database>{DATABASE})/(?P<table>[^/.]+)(\.(?P<format>\w+))?$", table_or_lens)]


async def table_or_lens(datasette: Any, request: Request, send: Send) -> Any:
    name, index = tilde_decode(request.url_vars["table"]), datasette.get_database(DATABASE)
    if not await index.table_exists(name) and not await index.get_view_definition(name):
        if {name, name.replace("_", "-")} & all_lenses(site_of(datasette).folder).keys():
            return await lens_view(datasette, request)
        raise NotFound(f"There is no table or lens called {name}.")
    arguments = _as_datasette_takes_them(request, await index.table_columns(name))
    if request.url_vars["format"] == "csv":
        # A CSV file has nowhere to say that it is one page of many, so it is that only when asked to be.
        if _asks_for_one_page(request):
            request.scope[OWN_GAPS].append(Gap("This result is capped: it is the page that _size or _next asked for."))
        elif "_labels" in request.args or "_label" in request.args:
            arguments = [("_size", "max"), ("_stream", "on"), *arguments]
        else:
            return await _whole_csv(datasette, _with_arguments(request, [*_QUERY_ONLY, *arguments]), name)
    keys = await index.primary_keys(name) or (["rowid"] if await index.table_exists(name) else [])
    paging_key.set(", ".join(map(escape_sqlite, keys)))
    return await TableView.as_view(datasette)(_with_arguments(request, arguments), send)


def _as_datasette_takes_them(request: Request, columns: list[str]) -> list[tuple[str, str]]:
    """It takes a name without an underscore for a column, and keeps `_search` for a search of its own."""
    arguments = []
    for name, value in parse_qsl(request.query_string, keep_blank_values=True):
        if name in ("project", "_project"):
            name = "project" if "project" in columns else "_project"
        elif name in ("since", "until") and name not in columns:
            name = f"_{name}"
        elif name == "_search" and "_searchmode" not in request.args:
            name = "_q"
        if value or name not in ("project", "_project", "_since", "_until", "_q"):
            arguments.append((name, value))
    return arguments


def _with_arguments(request: Request, arguments: list[tuple[str, str]]) -> Request:
    return Request({**request.scope, "query_string": urlencode(arguments).encode()}, request.receive)


def _asks_for_one_page(request: Request) -> bool:
    return not request.args.get("_stream") and (request.args.get("_size", "max") != "max" or "_next" in request.args)


async def _whole_csv(datasette: Any, request: Request, table: str) -> Any:
    """The page's own query in one go: Datasette's streaming runs it again for every 1,000 rows."""
    try:
        answer = await TableView(datasette).data(request)
    except sqlite3.OperationalError as error:
        raise BacktrailError(f"The query could not be run: {error}.") from error
    if isinstance(answer, Response):
        raise BacktrailError(
            "Write a filter as COLUMN=VALUE or COLUMN__LOOKUP=VALUE, and an order as _sort or _sort_desc."
        )
    query = answer[0]["query"]
    return await export_csv(site_of(datasette), request, query["sql"].rpartition(" limit ")[0], query["params"], table)
