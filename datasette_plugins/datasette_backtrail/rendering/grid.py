"""Rows laid out for `_grid.html`, the one table that tables, queries and lenses share."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from datasette import Request
from markupsafe import Markup

from backtrail.lenses.display import heading
from datasette_backtrail.rendering.addresses import evidence_url
from datasette_backtrail.rendering.cells import Row, is_time
from datasette_backtrail.server.datasette_internals import path_with_replaced_args

PROVENANCE = ("source_id", "source_line", "source_offset")
_HEADINGS = {"session_id": "session", "agent_id": "agent", "parent_agent_id": "parent agent", "timestamp": "time"}


class Column(NamedTuple):
    name: str
    heading: str
    is_figure: bool
    description: str
    grade: str
    sort_url: str | None
    # "ascending" or "descending", if the rows are in this column's order.
    order: str | None


class GridRow(NamedTuple):
    values: Row
    cells: list[Markup]
    evidence: str | None
    own_page: str | None
    # By column: long text that stands under the row and not in a cell.
    below: Mapping[str, Markup]


class Grid(NamedTuple):
    columns: list[Column]
    rows: list[GridRow]


class Sorting(NamedTuple):
    request: Request
    ascending: str | None
    descending: str | None

    def order_of(self, column: str) -> str | None:
        return {self.ascending: "ascending", self.descending: "descending"}.get(column)

    def address(self, column: str, largest_first: bool) -> str:
        descends = column == self.ascending or (largest_first and column != self.descending)
        changes = {"_sort": None, "_sort_desc": None, "_next": None, "_page": None}
        return str(path_with_replaced_args(self.request, {**changes, "_sort_desc" if descends else "_sort": column}))


def column_heading(name: str) -> str:
    return _HEADINGS.get(name) or heading(name)


def evidence_of(row: Row) -> str | None:
    source, line = row.get("source_id"), row.get("source_line")
    return evidence_url(source, line if isinstance(line, int) else None) if isinstance(source, int) else None


def lay_out(
    names: Sequence[str],
    rows: Sequence[Row],
    render: Callable[[str, Row], Markup],
    *,
    sorting: Sorting | None = None,
    descriptions: Mapping[str, str] | None = None,
    grades: Mapping[str, str] | None = None,
    own_page: Callable[[Row], str | None] = lambda row: None,
    evidence: Callable[[Row], str | None] = evidence_of,
    below: Callable[[Row], Mapping[str, Markup]] = lambda row: {},
) -> Grid:
    def column(name: str) -> Column:
        is_figure = not name.endswith("_id") and any(isinstance(row[name], int | float) for row in rows)
        return Column(
            name,
            column_heading(name),
            is_figure,
            (descriptions or {}).get(name, ""),
            (grades or {}).get(name, ""),
            sorting and sorting.address(name, largest_first=is_figure or is_time(name) or name == "day"),
            sorting and sorting.order_of(name),
        )

    shown = [
        GridRow(row, [render(name, row) for name in names], evidence(row), own_page(row), below(row)) for row in rows
    ]
    return Grid([column(name) for name in names], shown)
