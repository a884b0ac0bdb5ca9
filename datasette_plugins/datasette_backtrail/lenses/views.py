"""A lens as a page, as JSON and as CSV."""

import math
import re
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

from datasette import NotFound, Response
from markupsafe import Markup

from backtrail.conversation.what_it_did import told_in_full
from backtrail.errors import BacktrailError
from backtrail.lenses.catalog import all_lenses, find_lens
from backtrail.lenses.definitions import Lens
from backtrail.lenses.display import BLOCK_COLUMNS
from backtrail.lenses.exports import as_csv
from backtrail.lenses.filters import first_day
from backtrail.lenses.gaps import Gap
from backtrail.lenses.in_view import OF_SESSIONS
from backtrail.lenses.metadata import DATABASE
from backtrail.lenses.questions import tabs_of, without_data
from backtrail.lenses.reports import Report, run_lens
from backtrail.lenses.state_model import state_model
from datasette_backtrail.lenses import charts
from datasette_backtrail.pages import Context, Visit, page
from datasette_backtrail.rendering.addresses import sql_url
from datasette_backtrail.rendering.cells import Labels, Row, block, cell
from datasette_backtrail.rendering.grid import PROVENANCE, Grid, Sorting, lay_out
from datasette_backtrail.rendering.selection import Selection
from datasette_backtrail.server import exports
from datasette_backtrail.server.datasette_internals import json_renderer, path_with_format, path_with_replaced_args

PAGE_ROWS = 100
# About as many as a laptop's window holds.
_COLUMNS_IN_VIEW = 7
_SHORT_RESULT = 40
_PROGRAMS = "select distinct program from session_extents where program is not null order by 1"
_SHARED_PARAMETERS = ("project", "since", "until", "days")
_COLUMN = re.compile(r"\{(\w+)\}")


def cached_report(visit: Visit, lens: Lens, given: dict[str, str], whole: bool = False) -> Report:
    return visit.site.cached(
        visit.db,
        (repr(lens), whole, *sorted(given.items())),
        lambda: run_lens(visit.db, lens, given, whole=whole),
        keep=lambda report: len(report.rows) <= charts.MOST_ROWS,
    )


# To other plugins, a lens looks as it does in plain Datasette: like a canned query.
@page("lens.html", view_name="table")
def lens_view(visit: Visit) -> Context | Response:
    lens = find_lens(visit.folder, visit.part("table"))
    # Other names that start with an underscore are for paging, sorting and the form of the answer.
    asked = [name for name in visit.request.args if name[:1] != "_" or name[1:] in OF_SESSIONS or lens.takes(name)]
    own = {name if lens.takes(name) else name.removeprefix("_"): visit.argument(name) for name in asked}
    report = cached_report(visit, lens, {**own, **Selection.of(visit.request).filters}, bool(visit.part("format")))
    match visit.part("format"):
        case "":
            return _page(visit, report)
        case "json":
            return _json(visit, _sized(_sorted(report, visit), visit))
        case "csv":
            return _csv(visit, _sized(_sorted(report, visit), visit))
    raise NotFound("A lens comes as a page, as .json or as .csv.")


def _sorted(report: Report, visit: Visit) -> Report:
    column = visit.argument("_sort") or visit.argument("_sort_desc")
    if not column:
        return report
    if column not in report.columns:
        raise BacktrailError(f"The lens {report.lens.name} has no column {column} to sort by.")
    known = [row for row in report.rows if row[column] is not None]
    # As in SQLite: numbers, then text, then bytes.
    known.sort(
        key=lambda row: (isinstance(row[column], bytes), isinstance(row[column], str), row[column]),
        reverse=not visit.argument("_sort"),
    )
    return replace(report, rows=known + [row for row in report.rows if row[column] is None])


def _whole_number(visit: Visit, name: str, default: int) -> int:
    given = visit.argument(name)
    if given in ("", "max"):
        return default
    if not (given.isdecimal() and len(given) < 10):
        raise BacktrailError(f"{name} must be a whole number, not {given}.")
    return int(given)


def _sized(report: Report, visit: Visit) -> Report:
    size = _whole_number(visit, "_size", len(report.rows))
    if size >= len(report.rows):
        return report
    capped = Gap(f"This result is capped: it shows the first {size:,} of {report.row_count:,} rows.")
    return replace(report, rows=report.rows[:size], not_measured=[capped, *report.not_measured])


def _json(visit: Visit, report: Report) -> Response:
    data: dict[str, Any] = {
        "ok": True,
        "database": DATABASE,
        "query_name": report.lens.name,
        **report.as_json(),
        "columns": report.columns,
        "rows": [list(row.values()) for row in report.rows],
        "truncated": len(report.rows) < report.row_count,
        "query": {"sql": report.lens.sql, "params": report.lens.values(report.filters)},
    }
    response = json_renderer(visit.request.args, data, "lens")
    if response.status == 200:
        response.headers[exports.HEADER] = exports.as_header(report.not_measured)
    return response


def _csv(visit: Visit, report: Report) -> Response:
    text = as_csv(report)
    if visit.argument("_header") == "off":
        text = text.partition("\r\n")[2]
    headers, content_type = exports.csv_headers(visit.request, report.lens.name, report.not_measured)
    return Response(text, headers=headers, content_type=content_type)


def _page(visit: Visit, report: Report) -> Context:
    lens, request = report.lens, visit.request
    labels = Labels(visit.site, visit.db, Selection.of(request))
    applied = Selection(report.filters.get("project", ""), first_day(report.filters), report.filters.get("until", ""))

    last = max(math.ceil(len(report.rows) / PAGE_ROWS), 1)
    number = min(max(_whole_number(visit, "_page", 1), 1), last)
    first_row = (number - 1) * PAGE_ROWS
    rows = _sorted(report, visit).rows[first_row : first_row + PAGE_ROWS]
    return {
        "database": DATABASE,
        "columns": report.columns,
        "lens": lens,
        "report": report,
        "applied": applied,
        "own_parameters": [name for name in lens.parameters if name not in _SHARED_PARAMETERS],
        "programs": [row[0] for row in visit.db.execute(_PROGRAMS)],
        "views": {by: f"{request.path}?{urlencode(report.filters | {'by': by})}" for by in lens.by},
        "session_title": labels.session(report.filters.get("session", "")),
        "chart": charts.chart_of(report, labels),
        "diagram": _diagram(visit, report) if lens.state_diagram and report.rows else None,
        "tabs": _tabs(visit, report),
        "chart_rows": charts.rows_drawn(lens),
        "grid": _grid(visit, report, rows, labels, applied),
        "stories": [told_in_full(visit.db, row["id"]) for row in rows] if lens.name == "incidents" else [],
        "first_row": first_row,
        "previous_url": path_with_replaced_args(request, {"_page": number - 1}) if number > 1 else None,
        "next_url": path_with_replaced_args(request, {"_page": number + 1}) if number < last else None,
        "json_url": path_with_format(request=request, format="json", extra_qs={"_shape": "objects"}),
        "csv_url": path_with_format(request=request, format="csv", extra_qs={"_dl": "1"}),
        "edit_sql_url": sql_url(lens.sql, report.lens.values(report.filters)),
        "not_measured": report.not_measured,
    }


def _diagram(visit: Visit, report: Report) -> charts.Diagram:
    lenses = (find_lens(visit.folder, name) for name in ("states", "transitions"))
    return charts.diagram_of(state_model(*(cached_report(visit, lens, report.filters) for lens in lenses)))


def _tabs(visit: Visit, report: Report) -> list[tuple[Lens, str]]:
    """The lenses of the same question, each with its address under the filters in force."""
    lenses = all_lenses(visit.folder)
    # Each lens has views of its own, and rows of its own to count.
    filters = {name: value for name, value in report.filters.items() if name not in ("by", "top")}

    def address(tab: Lens) -> str:
        query = urlencode({name: value for name, value in filters.items() if tab.takes(name)})
        return f"/{DATABASE}/{tab.name}?{query}".rstrip("?")

    return [(tab, address(tab)) for tab in tabs_of(report.lens, lenses, waiting_lenses(visit))]


def waiting_lenses(visit: Visit) -> set[str]:
    return visit.cached("lenses without data", lambda: without_data(visit.db, all_lenses(visit.folder).values()))


def _grid(visit: Visit, report: Report, rows: list[dict[str, Any]], labels: Labels, applied: Selection) -> Grid:
    parameters = report.lens.values(report.filters)

    def render(name: str, row: Row) -> Markup:
        template = report.lens.links.get(name)
        address = fill_link(template, row, applied, parameters) if template and row[name] else None
        return cell(name, row, labels, address)

    has_evidence = "source_id" in report.columns
    blocks = [name for name in report.columns if name in BLOCK_COLUMNS]
    # An agent's answer is prose, which a cell at the far right would hide.
    if any(len(str(row.get("result"))) > _SHORT_RESULT for row in rows):
        blocks.append("result")
    names = [name for name in report.columns if name not in blocks and not (has_evidence and name in PROVENANCE)]
    return lay_out(
        _essential_in_view(names, report.lens.essential),
        rows,
        render,
        sorting=Sorting(visit.request, visit.argument("_sort"), visit.argument("_sort_desc")),
        heading_of=report.lens.heading,
        grades=report.lens.grades,
        below=lambda row: {name: block(name, str(row[name])) for name in blocks if row[name]},
    )


def _essential_in_view(names: list[str], essential: list[str]) -> list[str]:
    """Other columns make way, so that the essential ones need no scrolling."""
    in_view = sorted(names, key=lambda name: name not in essential)[:_COLUMNS_IN_VIEW]
    return sorted(names, key=lambda name: name not in in_view)


def fill_link(template: str, row: Row, selection: Selection, parameters: dict[str, str] | None = None) -> str | None:
    """Where the rows behind a figure are. None if the row lacks a part of the address, or if that leaves the site."""
    template, hash_mark, fragment = template.partition("#")
    path, _, query = template.partition("?")
    if not re.match(r"/(?![/\\])", path) or any(row.get(name) in (None, "") for name in _COLUMN.findall(path)):
        return None
    pairs = []
    for name, value in parse_qsl(query, keep_blank_values=True):
        if parameters and value.startswith(":") and value[1:] in parameters:
            pairs += [(name, parameters[value[1:]])] if parameters[value[1:]] else []
        elif all(row.get(column) is not None for column in _COLUMN.findall(value)):
            pairs.append((name, _COLUMN.sub(lambda found: str(row[found[1]]), value)))
        elif path.startswith("/backtrail/") and re.fullmatch(r"_day|[^_](?:(?!__).)*(?:__exact)?", name):
            pairs.append(("timestamp__isnull" if name == "_day" else f"{name.removesuffix('__exact')}__isnull", "1"))
        else:
            return None

    def filled(text: str) -> str:
        return _COLUMN.sub(lambda found: quote(str(row.get(found[1], "")), safe=""), text)

    # A lens's filters pick sessions, and a figure for one session then counts the whole of it.
    if "{session_id}" in query:
        selection = Selection()
    # A link that drops the project leads to rows that the lens counted under no filter.
    elif path.startswith(f"/{DATABASE}/") and ("project", "") not in pairs:
        pairs += [(f"_{name}", value) for name, value in (parameters or {}).items() if value and name in OF_SESSIONS]
    return selection.carried_to(f"{filled(path)}?{urlencode(pairs)}{hash_mark}{filled(fragment)}")
