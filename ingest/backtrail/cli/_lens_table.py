"""A lens's report on a terminal."""

import re
from collections import Counter

from backtrail.cli._output import say_heading, say_wrapped
from backtrail.cli._tables import TIGHT, say_records, say_table, table_fits
from backtrail.lenses import exports
from backtrail.lenses.definitions import Lens
from backtrail.lenses.display import BLOCK_COLUMNS, short_project_names, shown
from backtrail.lenses.lower_bounds import is_lower_bound
from backtrail.lenses.reports import Report

_COMFORTABLE_WIDTH = 34
_UUID = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}")

Columns = dict[str, list[str]]


def say_report(report: Report, tabs: list[Lens]) -> None:
    say_heading(f"{report.lens.title} ({report.lens.name})")
    say_wrapped(f"{report.answer}\n")
    say_wrapped(exports.scope_line(report), dim=True)
    if report.totals:
        names, values = zip(*exports.shown_totals(report), strict=True)
        say_records(names, [values], lead=False)
    else:
        say_wrapped("")
    if not report.empty:
        _say_rows_and_method(report)
    if others := [tab.name for tab in tabs if tab.name != report.lens.name]:
        say_wrapped(f"More on this question: `backtrail lens` with {', '.join(others)}.\n", dim=True)


def _say_rows_and_method(report: Report) -> None:
    _say_rows(report)
    if len(report.rows) < report.row_count:
        say_wrapped(f"The first {len(report.rows):,} of {report.row_count:,} rows. For more, give --top N.\n")
    if report.lens.description:
        say_wrapped(report.lens.description, dim=True)
    for line in exports.grade_lines(report):
        say_wrapped(line, dim=True, hanging=2)
    if _has_evidence(report):
        say_wrapped("`backtrail show EVIDENCE` prints the line behind a row.", dim=True)
    say_wrapped("")


def _has_evidence(report: Report) -> bool:
    return {"source_id", "source_line"} <= set(report.columns)


def _say_rows(report: Report) -> None:
    columns = {name: _cells(report, name) for name in report.columns}
    if _has_evidence(report):
        lines = zip(columns.pop("source_id"), columns.pop("source_line"), strict=True)
        columns["source_id"] = [source and f"{source}:{line or 1}" for source, line in lines]
    columns = {name: cells for name, cells in columns.items() if any(cells)} or columns
    lens = report.lens
    if blocks := [i for i, name in enumerate(columns) if name in BLOCK_COLUMNS]:
        say_records(*_laid_out(lens, columns), blocks)
        return
    kept = _fitting(lens, columns)
    figures = [i for i, name in enumerate(kept) if any(isinstance(row[name], int | float) for row in report.rows)]
    if lens.essential and not table_fits(*_laid_out(lens, kept)):
        say_table(*_laid_out(lens, kept), figures, TIGHT)
    else:
        say_table(*_laid_out(lens, kept), figures)
    if left_out := [lens.heading(name) for name in columns if name not in kept]:
        say_wrapped(f"No room for {'; '.join(left_out)}. A wider terminal or --format md shows them.")


def _laid_out(lens: Lens, columns: Columns) -> tuple[list[str], list[tuple[str, ...]]]:
    headings = ["evidence" if name == "source_id" else lens.heading(name) for name in columns]
    return headings, list(zip(*columns.values(), strict=True))


def _fitting(lens: Lens, columns: Columns) -> Columns:
    """The essential columns and as many others as a table has room for; all, if it has none for the essential."""
    wanted = {*lens.essential, "session_id", "source_id"}

    def chosen(*more: str) -> Columns:
        return {name: cells for name, cells in columns.items() if name in wanted or name in more}

    if not columns.keys() & lens.essential or not table_fits(*_laid_out(lens, chosen()), folded=TIGHT):
        return columns
    for name in columns:
        if table_fits(*_laid_out(lens, chosen(name)), folded=_COMFORTABLE_WIDTH):
            wanted.add(name)
    return chosen()


def _cells(report: Report, column: str) -> list[str]:
    cells = [shown(column, row[column]) for row in report.rows]
    cells = [
        f"≥{cell}" if cell and is_lower_bound(column, row) else cell
        for cell, row in zip(cells, report.rows, strict=True)
    ]
    if column == "session_id":
        short = {cell: cell[:8] if _UUID.fullmatch(cell) else cell for cell in cells}
    elif column == "project":
        short = short_project_names(cells)
    elif column in ("model", "requested", "served"):
        short = {cell: re.sub(r"^claude-|-\d{8}$", "", cell) for cell in cells}
    else:
        return cells
    # A short form stands only where it can mean one thing.
    uses = Counter(short.values())
    return [short[cell] if uses[short[cell]] == 1 else cell for cell in cells]
