"""What our templates for Datasette's table, row and query pages call."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlencode

from datasette import Request
from datasette.utils import path_with_replaced_args

from datasette_backtrail.pages import Context, hookimpl, with_index
from datasette_backtrail.rendering.addresses import sql_url
from datasette_backtrail.rendering.grid import Grid, Sorting, column_heading
from datasette_backtrail.rendering.labels import Labels
from datasette_backtrail.rendering.selection import Selection
from datasette_backtrail.rendering.table_rows import Fact, TableRows, query_grid
from datasette_backtrail.server.guard import wants_explorer
from datasette_backtrail.server.site import site_of

T = TypeVar("T")


@hookimpl
def extra_template_vars(
    datasette: Any, request: Request, view_name: str | None, table: str, columns: Sequence[str]
) -> Context:
    if view_name not in ("database", "table", "row"):
        return {}
    site, selection = site_of(datasette), Selection.of(request) if table else Selection()

    async def with_rows(rows: Sequence[Any], work: Callable[[TableRows], T]) -> T:
        return await with_index(site, lambda db: work(TableRows(db, Labels(site, db, selection), table, columns, rows)))

    async def table_grid(rows: Sequence[Any], keys: Sequence[str] | None, sort: str, sort_desc: str) -> Grid:
        return await with_rows(rows, lambda shown: shown.grid(request, keys, Sorting(request, sort, sort_desc)))

    async def row_facts(rows: Sequence[Any]) -> tuple[list[Fact], str | None]:
        return await with_rows(rows, TableRows.facts)

    async def result_grid(rows: Sequence[Any]) -> Grid:
        return await with_index(site, lambda db: query_grid(Labels(site, db, selection), columns, rows))

    def changed_url(**changes: object) -> str:
        return str(path_with_replaced_args(request, changes))

    def url_without(name: str, value: str) -> str:
        pairs = parse_qsl(request.query_string, keep_blank_values=True)
        return f"{request.path}?{urlencode([pair for pair in pairs if pair != (name, value) and pair[0] != '_next'])}"

    return {
        "table_grid": table_grid,
        "row_facts": row_facts,
        "result_grid": result_grid,
        "changed_url": changed_url,
        "url_without": url_without,
        "sql_url": sql_url,
        "column_heading": column_heading,
        "is_charting": wants_explorer(request),
    }
