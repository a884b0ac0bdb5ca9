"""Filters that every table takes beside Datasette's own: days in the viewer's zone, and words."""

from collections.abc import Awaitable, Callable
from typing import Any

from datasette import Request
from datasette.filters import FilterArguments
from datasette.utils import escape_sqlite

from backtrail.errors import BacktrailError
from backtrail.lenses.coverage import Gap
from backtrail.lenses.metadata import DATABASE
from backtrail.search.query import parse_query
from datasette_backtrail.pages import hookimpl
from datasette_backtrail.rendering.selection import LASTING, Selection
from datasette_backtrail.rendering.table_rows import table_metadata
from datasette_backtrail.server.not_measured import OWN_GAPS

Filter = Callable[[], Awaitable[FilterArguments | None]]
_MOMENTS = ("timestamp", "started_at", "ended_at", "modified_at", "first_seen", "at")


@hookimpl(specname="filters_from_request")
def by_days(request: Request, table: str, datasette: Any) -> Filter:
    async def build() -> FilterArguments:
        selection = Selection.of(request)
        columns = await datasette.get_database(DATABASE).table_columns(table)
        start = next((name for name in _MOMENTS if name in columns), None)
        takes = {"project": "project" in columns, "date": start is not None}
        for name, is_chosen in ("project", selection.project), ("date", selection.has_days):
            gap = Gap(f"This table has no {name} filter, so none was applied.")
            if is_chosen and not takes[name] and gap not in request.scope[OWN_GAPS]:
                request.scope[OWN_GAPS].append(gap)
        if start is None:
            return FilterArguments([], extra_context={"takes": takes})
        lasts = start == "started_at" and "ended_at" in columns
        clauses, values = selection.time_condition(*LASTING if lasts else [start])
        words = [f"{word} {day}" for word, day in (("from", selection.since), ("until", selection.until)) if day]
        return FilterArguments(clauses, values, words, {"takes": takes})

    return build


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
        searched = [escape_sqlite(name) for name in (fts, f"{fts}_spaced") if await index.table_exists(name)]
        found = " union all ".join(f"select rowid from {name} where {name} match :words" for name in searched)
        return FilterArguments(
            [f"{escape_sqlite(described.get('fts_pk', 'rowid'))} in ({found})"],
            {"words": query.full_text or '""'},
            [f'search matches "{typed}"'],
            {"search": typed},
        )

    return build
