"""Rows laid out for `_grid.html`, which tables, queries and lenses share, and for the page of one row."""

import json
import re
import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from datasette import Request
from datasette.utils import tilde_encode
from markupsafe import Markup

from backtrail.lenses.display import heading, is_time
from backtrail.lenses.metadata import DATABASE, bundled_metadata
from datasette_backtrail.rendering.addresses import evidence_url, rows_url, session_url
from datasette_backtrail.rendering.cells import Labels, Row, cell, link, text_cell
from datasette_backtrail.server.datasette_internals import path_from_row_pks, path_with_replaced_args

PROVENANCE = ("source_id", "source_line", "source_offset")
_HEADINGS = {"session_id": "session", "agent_id": "agent", "parent_agent_id": "parent agent", "timestamp": "time"}
# Bookkeeping, which `_all=1` brings back.
_INTERNAL = {
    *PROVENANCE,
    *("rowid", "id", "identity", "digest", "piece", "rank", "block", "uuid", "parent_uuid", "leaf_uuid", "prompt_id"),
    *("call_id", "request_id", "request_ref", "tool_use_id", "output_on_line", "usage_recorded", "inputs"),
    *(
        "occurrence",
        "call_suffix",
        "position",
        "placed",
        "lines_before",
        "usage_standing",
        "standing_on_line",
        "memory",
    ),
    *("indexed_bytes", "resume_offset", "resume_line", "copied_until", "root", "root_kind", "text_id"),
}
_TELLING_ONLY_IF_SET = ("superseded", "echoed", "images", "unfinished_bytes")
_PLACE_IN_TIME = ("timestamp", "started_at")
_MAIN_TEXT = ("text", "preview")
_OF_A_CALL = ("message_id", "context_tokens", "output_tokens")
_LONGEST_LABEL = 80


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
    heading_of: Callable[[str], str] = column_heading,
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
            heading_of(name),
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


def chart_field(column: str) -> str:
    """To datasette-vega, dots, brackets and quotes in a name such as `sum(t.chars)` are syntax."""
    return re.sub(r"""[.\[\]'"\\\s]+""", " ", column).strip()


def first_chart(grid: Grid) -> str | None:
    """The fragment that tells datasette-vega what to draw. None for what it cannot: one row, or one column."""
    if len(grid.rows) < 2 or len(grid.columns) < 2:
        return None
    # A bar for each moment would be too thin to see, so a label is preferred.
    x = min(grid.columns, key=lambda column: (column.is_figure, column.name.endswith("_id"), is_time(column.name)))
    y = max(
        (column for column in grid.columns if column is not x),
        key=lambda column: (column.is_figure, any(row.values[column.name] for row in grid.rows)),
    )
    chart = {"g.mark": "bar" if y.is_figure and not x.is_figure else "circle"}
    for axis, column in ("x", x), ("y", y):
        chart[f"g.{axis}_column"] = chart_field(column.name)
        chart[f"g.{axis}_type"] = (
            "quantitative" if column.is_figure else "temporal" if is_time(column.name) else "ordinal"
        )
    return "#" + urlencode(chart, quote_via=quote)


class Fact(NamedTuple):
    name: str
    value: Markup
    description: str


def table_metadata(table: str) -> dict[str, Any]:
    found: dict[str, Any] = bundled_metadata()["databases"][DATABASE]["tables"].get(table, {})
    return found


class TableRows:
    def __init__(self, db: sqlite3.Connection, labels: Labels, table: str, names: Sequence[str], rows: Iterable[Any]):
        self._db, self._labels, self._table, self._names = db, labels, table, names
        # Datasette gives a foreign key as its value and its label.
        self._rows = [
            {name: value["value"] if isinstance(value, dict) else value for name, value in zip(names, row, strict=True)}
            for row in rows
        ]
        keys = db.execute('select "from", "table", "to" from pragma_foreign_key_list(?)', [table])
        self._foreign = {name: (other, key) for name, other, key in keys if other != "sessions"}

    def grid(self, request: Request, keys: Sequence[str] | None, sorting: Sorting) -> Grid:
        """`keys` is None for a view, whose rows have no page."""

        def own_page(row: Row) -> str | None:
            return None if keys is None else f"{rows_url(self._table)}/{path_from_row_pks(row, keys, not keys)}"

        asked_for = {sorting.ascending, sorting.descending, *request.args.getlist("_col")}
        names = [name for name in self._names if "_all" in request.args or name in asked_for or self._is_telling(name)]
        return lay_out(
            self._in_reading_order(names or self._names),
            self._rows,
            self._cell,
            sorting=sorting,
            descriptions=table_metadata(self._table).get("columns"),
            own_page=own_page,
            evidence=self._evidence,
        )

    def facts(self) -> tuple[Row, list[Fact], str | None]:
        """The one row, each of its values shown whole, and its evidence."""
        row, descriptions = self._rows[0], table_metadata(self._table).get("columns", {})
        names = sorted(self._in_reading_order(self._names), key=lambda name: name in _INTERNAL)
        facts = [Fact(name, self._cell(name, row, whole=True), descriptions.get(name, "")) for name in names]
        return row, facts, self._evidence(row)

    def _is_telling(self, name: str) -> bool:
        values = {row[name] for row in self._rows}
        if name in ("home", "program"):
            return len(values) > 1
        if name == "message_id":
            return self._table == "api_calls"
        if name == "id" and self._table != "sessions":
            return any(isinstance(value, str) for value in values)
        return name not in _INTERNAL and not values <= ({None, 0} if name in _TELLING_ONLY_IF_SET else {None, ""})

    def _in_reading_order(self, names: Sequence[str]) -> list[str]:
        """When, what kind and what was said come first; the schema puts long text last."""
        time = [name for name in names if name in _PLACE_IN_TIME][:1]
        request = [name for name in _OF_A_CALL if self._table == "api_calls" and name in names]
        kind = [name for name in names if name not in (*time, *request, *_INTERNAL, *_MAIN_TEXT)][:1]
        first = [*time, *kind, *request, *(name for name in names if name in _MAIN_TEXT)]
        return list(dict.fromkeys([*first, *names]))

    def _evidence(self, row: Row) -> str | None:
        return evidence_url(row["id"]) if self._table == "sources" else evidence_of(row)

    def _cell(self, name: str, row: Row, whole: bool = False) -> Markup:
        value = row[name]
        if self._table == "sessions" and name == "title":
            address = self._labels.selection.carried_to(session_url(row["id"]))
            return link(address, value, class_="clip wide", title=value)
        if name in self._foreign and value is not None:
            return self._foreign_link(*self._foreign[name], value)
        if whole and isinstance(value, str) and value.startswith(("{", "[")) and name != "text":
            with suppress(ValueError, RecursionError):
                return text_cell("record", json.dumps(json.loads(value), indent=2, ensure_ascii=False), whole)
        return cell(name, row, self._labels, whole=whole, table=self._table)

    def _foreign_link(self, table: str, key: str, value: object) -> Markup:
        labelled_by = "text" if table == "tool_results" else table_metadata(table).get("label_column", key)
        sql = f'select substr("{labelled_by}", 1, {_LONGEST_LABEL}) from "{table}" where "{key}" = ?'
        label = (self._db.execute(sql, [value]).fetchone() or [None])[0]
        address = self._labels.selection.carried_to(f"{rows_url(table)}/{tilde_encode(str(value))}")
        return link(address, label or value, class_="clip")


def query_grid(labels: Labels, names: Sequence[str], rows: Iterable[Sequence[Any]]) -> Grid:
    """Every column that was asked for, under the name that it was given, even if two share one."""
    unique = [name + " " * names[:place].count(name) for place, name in enumerate(names)]
    named: list[Mapping[str, Any]] = [dict(zip(unique, row, strict=True)) for row in rows]

    def render(name: str, row: Row) -> Markup:
        # A query's figures are not rounded or given a unit: nothing says what they are.
        if isinstance(value := row[name], int | float):
            return Markup.escape(value if name.strip() == "id" or name.endswith("_id") else f"{value:,}")
        return cell(name, row, labels)

    grid = lay_out(unique, named, render)
    return grid._replace(columns=[column._replace(heading=column.name) for column in grid.columns])
