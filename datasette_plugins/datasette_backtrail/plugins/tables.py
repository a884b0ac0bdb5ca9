"""/backtrail/NAME: a lens, another plugin's query, or Datasette's page of a table with our filters."""

import json
import re
import sqlite3
from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlencode

from datasette import NotFound, Request
from datasette.filters import FilterArguments
from datasette.utils import tilde_decode

from backtrail.errors import BacktrailError
from backtrail.index.projects import projects_under
from backtrail.lenses.catalog import all_lenses
from backtrail.lenses.filters import checked_filters, find_project
from backtrail.lenses.gaps import Gap
from backtrail.lenses.in_view import FILTERS, OF_SESSIONS, SESSION_TRAITS, bound, conditions
from backtrail.lenses.metadata import DATABASE
from backtrail.search.query import parse_query
from datasette_backtrail.lenses.views import lens_view
from datasette_backtrail.pages import Context, hookimpl
from datasette_backtrail.plugins.queries import canned_query
from datasette_backtrail.rendering.cells import Labels, Row
from datasette_backtrail.rendering.grid import Fact, Grid, Sorting, TableRows, first_chart, query_grid, table_metadata
from datasette_backtrail.rendering.selection import Selection
from datasette_backtrail.server import datasette_internals as internals
from datasette_backtrail.server.asgi import Send
from datasette_backtrail.server.exports import export_csv, own_gaps, table_in_view
from datasette_backtrail.server.site import site_of, with_index

_QUERY_ONLY = [("_size", "1"), ("_nofacet", "1"), ("_nocount", "1")]
Filter = Callable[[], Awaitable[FilterArguments | None]]
_DAYS = ("since", "until")
_WORDS = {"project": "project is in", "since": "from", "until": "until"}
_OF_WHOLE_SESSIONS = ("sessions", "session_sizes")
_BY_SELECTION_ONLY = "Counts here follow the project, days, session and home that are chosen, and no other filter."
T = TypeVar("T")


@hookimpl
def register_routes() -> list[tuple[str, Any]]:
    return [(rf"^/(?P<database>{DATABASE})/(?P<table>[^/.]+)(\.(?P<format>\w+))?$", table_or_lens)]


async def table_or_lens(datasette: Any, request: Request, send: Send) -> Any:
    name, index = tilde_decode(request.url_vars["table"]), datasette.get_database(DATABASE)
    is_table = await index.table_exists(name)
    exists = is_table or await index.get_view_definition(name)
    if not exists and {name, name.replace("_", "-")} & all_lenses(site_of(datasette).folder).keys():
        return await lens_view(datasette, request)
    if query := (await internals.canned_queries(datasette, request)).get(name):
        return await canned_query(datasette, request, send, query)
    if not exists:
        raise NotFound(f"There is no table or lens called {name}.")
    columns = dict(map(tuple, await index.execute("select name, type from pragma_table_xinfo(?)", [name])))
    internals.filter_by(columns)
    arguments = _as_datasette_takes_them(request, columns)
    if "project" in columns and any("project" in name for name, _ in arguments):
        chosen = Selection.of(request).project
        arguments = await with_index(site_of(datasette), lambda db: _with_whole_paths(db, chosen, arguments))
    if request.url_vars["format"] == "csv":
        # A CSV file has nowhere to say that it is one page of many, so it is that only when asked to be.
        if _asks_for_one_page(request):
            own_gaps(request).append(Gap("This result is capped: it is the page that _size or _next asked for."))
        elif "_labels" in request.args or "_label" in request.args:
            arguments = [("_size", "max"), ("_stream", "on"), *arguments]
        else:
            sql, values = await internals.table_sql(datasette, _with_arguments(request, [*_QUERY_ONLY, *arguments]))
            return await export_csv(datasette, request, sql, values, name)
    keys = await index.primary_keys(name) or (["rowid"] if is_table else [])
    return await internals.table_view(datasette, _with_arguments(request, arguments), send, keys)


def _as_datasette_takes_them(request: Request, columns: Collection[str]) -> list[tuple[str, str]]:
    """It takes a name without an underscore for a column, and keeps `_search` for a search of its own."""
    arguments = []
    for name, value in parse_qsl(request.query_string, keep_blank_values=True):
        if name in ("project", "_project"):
            name = "_project"
        elif name in FILTERS and name not in columns:
            name = f"_{name}"
        elif name == "_search" and "_searchmode" not in request.args:
            name = "_q"
        if value or name not in ("_project", "_since", "_until", "_q"):
            arguments.append((name, value))
    return arguments


def _with_whole_paths(db: sqlite3.Connection, chosen: str, arguments: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """A project may be given by the name that pages show. One project is left to Datasette, for its facet to mark."""
    resolved = []
    if chosen:
        folder = find_project(db, chosen)
        resolved.append(("project" if projects_under(db, folder) == [folder] else "_project", folder))
    for name, value in arguments:
        if name in ("project__exact", "project__not") and value:
            resolved.append((name, find_project(db, value)))
        elif name in ("project__in", "project__notin") and not value.startswith("["):
            resolved.append((name, json.dumps([find_project(db, each.strip()) for each in value.split(",")])))
        elif name != "_project":
            resolved.append((name, value))
    return resolved


def _with_arguments(request: Request, arguments: list[tuple[str, str]]) -> Request:
    return Request({**request.scope, "query_string": urlencode(arguments).encode()}, request.receive)


def _asks_for_one_page(request: Request) -> bool:
    return not request.args.get("_stream") and (request.args.get("_size", "max") != "max" or "_next" in request.args)


@hookimpl(specname="filters_from_request")
def by_selection(request: Request, table: str, datasette: Any) -> Filter:
    """The filters that lenses take, on any table that can tell whose its rows are."""
    whole_sessions = bool(request.args.get("_whole_sessions"))
    given = Selection.of(request).filters | {name: request.args.get(f"_{name}", "") for name in OF_SESSIONS}

    def build(db: sqlite3.Connection) -> FilterArguments:
        possible = conditions(db, table, dict.fromkeys(FILTERS, "any"), whole_sessions)
        filters = checked_filters(db, {name: value for name, value in given.items() if name in possible})
        for name in (name for name, value in given.items() if value and name not in possible):
            _disclose(request, f"This table has no {'date' if name in _DAYS else name} filter, so none was applied.")
        table_in_view(request).update(
            filters=_chosen_by_column(request, table) | filters,
            whole_sessions=whole_sessions or table in _OF_WHOLE_SESSIONS,
        )
        # One project is Datasette's to filter by.
        own = [name for name in filters if name != "project" or "project" not in request.args]
        clauses = [possible[name] for name in own]
        values = {name: value for name, value in bound(filters).items() if re.search(rf":{name}\b", " ".join(clauses))}
        words = [f"{_WORDS.get(name, f'{name} is')} {filters[name]}" for name in own]
        return FilterArguments(
            clauses, values, words, {"takes": {"project": "project" in possible, "date": "since" in possible}}
        )

    return lambda: with_index(site_of(datasette), build)


def _chosen_by_column(request: Request, table: str) -> dict[str, str]:
    """Those of Datasette's own filters that NOT measured can follow."""
    columns = {"id" if table == "sessions" else "session_id": "session", "project": "project"}
    columns |= {trait: trait for trait in SESSION_TRAITS}
    given = {name.removesuffix("__exact"): request.args[name] for name in request.args if name[:1] != "_"}
    if given.keys() - columns.keys() or request.args.get("_q") or request.args.get("_where"):
        _disclose(request, _BY_SELECTION_ONLY)
    return {columns[name]: value for name, value in given.items() if name in columns}


def _disclose(request: Request, text: str) -> None:
    if Gap(text) not in own_gaps(request):
        own_gaps(request).append(Gap(text))


@hookimpl(specname="filters_from_request")
def by_words(request: Request, table: str, datasette: Any) -> Filter:
    """As on the search page, which also finds words in scripts that are written without spaces."""

    async def build() -> FilterArguments | None:
        typed, index, described = request.args.get("_q", ""), datasette.get_database(DATABASE), table_metadata(table)
        query = parse_query(typed)
        if not query.terms:
            return None
        fts = described.get("fts_table") or await index.fts_table(table)
        if not fts:
            raise BacktrailError(f"The table {table} has no text to search. Filter a column with `contains` instead.")
        searched = [internals.escape_sqlite(name) for name in (fts, f"{fts}_spaced") if await index.table_exists(name)]
        found = " union all ".join(f"select rowid from {name} where {name} match :words" for name in searched)
        return FilterArguments(
            [f"{internals.escape_sqlite(described.get('fts_pk', 'rowid'))} in ({found})"],
            {"words": query.full_text or '""'},
            [f'search matches "{typed}"'],
            {"search": typed},
        )

    return build


@hookimpl
def extra_template_vars(
    datasette: Any, request: Request | None, view_name: str | None, table: str, columns: Sequence[str]
) -> Context:
    """What our templates for Datasette's table, row and query pages call."""
    if view_name not in ("database", "table", "row") or request is None:
        return {}
    site, selection = site_of(datasette), Selection.of(request) if table else Selection()

    async def with_rows(rows: Sequence[Any], work: Callable[[TableRows], T]) -> T:
        return await with_index(site, lambda db: work(TableRows(db, Labels(site, db, selection), table, columns, rows)))

    async def table_grid(rows: Sequence[Any], keys: Sequence[str] | None, sort: str, sort_desc: str) -> Grid:
        return await with_rows(rows, lambda shown: shown.grid(request, keys, Sorting(request, sort, sort_desc)))

    async def row_facts(rows: Sequence[Any]) -> tuple[Row, list[Fact], str | None]:
        return await with_rows(rows, TableRows.facts)

    async def result_grid(rows: Sequence[Any]) -> Grid:
        return await with_index(site, lambda db: query_grid(Labels(site, db, selection), columns, rows))

    def url_without(name: str, value: str) -> str:
        pairs = parse_qsl(request.query_string, keep_blank_values=True)
        return f"{request.path}?{urlencode([pair for pair in pairs if pair != (name, value) and pair[0] != '_next'])}"

    return {
        "table_grid": table_grid,
        "row_facts": row_facts,
        "result_grid": result_grid,
        "changed_url": lambda **changes: internals.path_with_replaced_args(request, changes),
        "url_without": url_without,
        "first_chart": first_chart,
    }
