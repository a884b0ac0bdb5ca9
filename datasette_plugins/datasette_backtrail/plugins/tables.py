"""/backtrail/NAME: a lens, or Datasette's page of a table with our filters."""

from typing import Any
from urllib.parse import parse_qsl, urlencode

from datasette import NotFound, Request
from datasette.utils import escape_sqlite, tilde_decode
from datasette.views.table import TableView

from backtrail.lenses.coverage import Gap
from backtrail.lenses.definitions import all_lenses
from backtrail.lenses.metadata import DATABASE
from datasette_backtrail.asgi import Send
from datasette_backtrail.disclosure import OWN_GAPS
from datasette_backtrail.index_database import paging_key
from datasette_backtrail.lens_pages import lens_view
from datasette_backtrail.pages import hookimpl
from datasette_backtrail.site import site_of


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
        arguments = _with_every_row(request, arguments)
    scope = {**request.scope, "query_string": urlencode(arguments).encode()}
    keys = await index.primary_keys(name) or (["rowid"] if await index.table_exists(name) else [])
    paging_key.set(", ".join(map(escape_sqlite, keys)))
    return await TableView.as_view(datasette)(Request(scope, request.receive), send)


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


def _with_every_row(request: Request, arguments: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """A CSV file has nowhere to say that it is one page of many, so it is that only when asked to be."""
    given = dict(arguments)
    if given.get("_stream") or not (given.get("_size", "max") != "max" or "_next" in given):
        return [
            *(pair for pair in arguments if pair[0] not in ("_size", "_stream")),
            ("_size", "max"),
            ("_stream", "on"),
        ]
    request.scope[OWN_GAPS].append(Gap("This result is capped: it is the one page that _size or _next asked for."))
    return arguments
