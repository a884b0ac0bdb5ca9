"""Lenses for a caller that may read one project's text and every project's figures."""

import re
import sqlite3
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from backtrail.errors import BacktrailError
from backtrail.index.projects import projects_under
from backtrail.lenses.catalog import all_lenses, find_lens, lens_faults
from backtrail.lenses.filters import checked_filters
from backtrail.lenses.gaps import Gap, fixed_gaps
from backtrail.lenses.in_view import FILTERS
from backtrail.lenses.reports import OWN_LENS_ROWS, Report, check_taken, time_limit
from backtrail.lenses.reports import run_lens as run
from datasette_backtrail.mcp_shim.calls import USUAL_CHARS, Call, page_of
from datasette_backtrail.mcp_shim.screen import Row, without_hints

# Any other parameter may be matched against text, which could then be guessed from the counts, letter by letter.
_PICKING = {*FILTERS, "by", "days", "hours", "top", "version", "compaction", "include_self"}
_ONLY_OWN = Gap("Other projects are not counted here, since a parameter of this lens searches text.")


def list_lenses(call: Call, offset: int = 0) -> str:
    """List the lenses: ready-made questions about spend, context, tools, hooks, refusals, edits and secrets."""
    rows = [
        {"name": lens.name, "question": lens.title, "parameters": lens.parameters}
        for lens in all_lenses(call.folder).values()
    ]
    return call.answer({}, {}, [*map(Gap, lens_faults(call.folder)), *fixed_gaps()], page_of(rows, 500, offset))


def run_lens(
    call: Call,
    name: str,
    parameters: dict[str, str | int] | None = None,
    include_self: bool = False,
    limit: int = 50,
    offset: int = 0,
    max_chars: int = USUAL_CHARS,
) -> str:
    """Run a lens from list_lenses.

    Usual parameters: project (its path or last folder), session, home, program, since and until (YYYY-MM-DD), days.
    usage also takes by: day, week, month, project, model, session or home.
    """
    given = {key: str(value) for key, value in (parameters or {}).items()}
    report = screened_report(call, name, given, include_self)
    page = page_of(report.rows, limit, offset)
    about = {"lens": report.lens.name, "question": report.lens.title, "answer": report.answer}
    data = about | {"filters": report.filters, "time_zone": report.time_zone, "totals": report.totals or None}
    data |= {"empty": report.empty and report.empty.heading, "description": report.lens.description}
    page = replace(page, rows=[call.cited(row) for row in page.rows])
    return call.answer(data, report.lens.grades, report.not_measured, page, max_chars)


def screened_report(call: Call, name: str, given: Mapping[str, str], include_self: bool = False) -> Report:
    lens = find_lens(call.folder, name)
    check_taken(lens, [name for name, value in given.items() if value])
    filters = checked_filters(call.db, given)
    if include_self and "include_self" in lens.parameters:
        filters["include_self"] = "1"
    if call.caller is None:
        return run(call.db, lens, filters)
    if set(filters) & set(lens.parameters) - _PICKING:
        if "project" in filters and not all(map(call.screen.owns, projects_under(call.db, filters["project"]))):
            raise BacktrailError(f"With these parameters, {lens.name} answers only for the calling project.")
        report = run(call.own_db, replace(lens, sql=without_hints(lens.sql)), filters)
        return replace(report, not_measured=[_ONLY_OWN, *report.not_measured])
    try:
        report = run(call.db, lens, filters)
    except BacktrailError:
        # SQLite's message may quote the value that it stumbled on.
        raise BacktrailError(f"The lens failed. To see why, run `backtrail lens {lens.name}`.") from None
    rows = [report.totals, report.figures, *report.rows]
    harmless = _own_wording(call, report)
    if not all(call.screen.passes(value, harmless) for row in rows for value in row.values()):
        harmless |= _own_values(call, report)
    totals, figures, *kept = (call.screen.sifted(row, harmless) for row in rows)
    return replace(report, totals=totals, figures=figures, rows=kept)


def _own_wording(call: Call, report: Report) -> set[object]:
    """What the SQL itself spells out, such as a verdict."""
    views = [sql for (sql,) in call.db.execute("select sql from sqlite_master where type = 'view'")]
    code = "\n".join([report.lens.sql, report.lens.totals or "", report.lens.answer_from or "", *views])
    return {text.replace("''", "'") for text in re.findall(r"--[^\n]*|'((?:[^']|'')*)'", code)}


def _own_values(call: Call, report: Report) -> set[object]:
    """A text is the caller's if the lens also gives it when no other project exists. No lens has to be trusted."""
    lens = replace(report.lens, sql=without_hints(report.lens.sql))
    values = lens.values(report.filters)
    found: list[Row] = []
    for sql in lens.sql, *map(lens.followed_by, filter(None, [lens.totals, lens.answer_from])):
        # A lens that goes around the views is refused, and so vouches for nothing.
        with suppress(sqlite3.Error, BacktrailError), time_limit(call.own_db, lens):
            found += map(dict, call.own_db.execute(sql, values).fetchmany(max(report.row_count, OWN_LENS_ROWS)))
    return {value for row in found for value in row.values()}
