"""Running a lens, and the report that it gives."""

import re
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson

from backtrail.errors import BacktrailError, is_corruption
from backtrail.index.database import get_meta
from backtrail.index.own_calls import IS_OWN_CALL
from backtrail.lenses.answers import FIRST, figures_named, filled_in
from backtrail.lenses.definitions import Lens
from backtrail.lenses.display import counted
from backtrail.lenses.filters import checked_filters, first_day
from backtrail.lenses.gaps import NEVER_FOLDED, OF_THE_METHOD, Gap, by_weight, not_measured
from backtrail.lenses.in_view import FILTERS, bound, narrowed
from backtrail.lenses.lower_bounds import is_lower_bound, is_too_low_in_sum
from backtrail.times import local_zone

OWN_LENS_SECONDS = 10
OWN_LENS_ROWS = 200_000
# As a LIMIT in SQLite.
_NO_LIMIT = "-1"
# These change how a lens counts or how much it lists, and narrow nothing.
_NOT_NARROWING = ("include_self", "hours", "by", "top")
_EVERY_COLUMN = re.compile(r"(?i)(select|distinct|all|[,.])\s*\*|\bnatural\b")


class Empty(NamedTuple):
    """Why a lens has no rows."""

    had_data: bool
    reason: str

    @property
    def heading(self) -> str:
        return "Nothing found" if self.had_data else "Nothing to look at"


@dataclass
class Report:
    lens: Lens
    filters: dict[str, str]
    columns: list[str]
    rows: list[dict[str, Any]]
    # How many rows there are in all; more than `rows` holds if the result was capped.
    row_count: int
    totals: dict[str, Any]
    not_measured: list[Gap]
    time_zone: str
    ingested_at: str | None
    # None if there are rows.
    empty: Empty | None
    # The values that the lens's answer names.
    figures: dict[str, Any]
    # The totals and figures that are known to be too low.
    lower_bounds: set[str]

    @property
    def answer(self) -> str:
        missing = [gap for gap in self.not_measured if gap.incomplete]
        if self.empty:
            within = " within these filters" if self.filters.keys() - _NOT_NARROWING else ""
            answer = f"{self.empty.heading}{within}. {self.empty.reason}"
        else:
            answer = filled_in(self.lens.answer, self.figures, self.lower_bounds)
            # One damaged line can hide the only finding, but hardly changes a sum.
            missing = [gap for gap in missing if gap.weight >= NEVER_FOLDED]
        return answer + " Not every record could be counted: see NOT measured." * bool(missing)

    def as_json(self) -> dict[str, Any]:
        return {
            "lens": self.lens.name,
            "question": self.lens.title,
            "answer": self.answer,
            "filters": self.filters,
            "time_zone": self.time_zone,
            "ingested_at": self.ingested_at,
            "grades": self.lens.grades,
            "totals": self.totals,
            "rows": self.rows,
            "row_count": self.row_count,
            "empty": self.empty and self.empty._asdict(),
            "capped": len(self.rows) < self.row_count,
            "not_measured": [gap.as_json() for gap in self.not_measured],
        }


def run_lens(
    db: sqlite3.Connection,
    lens: Lens,
    given: Mapping[str, str] | None = None,
    cap: int | None = None,
    *,
    whole: bool = False,
) -> Report:
    """`days` and `top` work on every lens: one whose SQL does not use them gets a `since` and a cap instead.

    `whole` is for exports: without `top`, a lens that otherwise keeps to its newest rows gives them all.
    """
    check_taken(lens, [name for name, value in (given or {}).items() if value])
    filters = checked_filters(db, given or {})
    lens = lens.grouped(filters.get("by", ""))
    if "days" in filters and "days" not in lens.parameters:
        filters["since"] = first_day(filters)
        del filters["days"]
    if "top" in filters and "top" not in lens.parameters:
        top = int(filters.pop("top"))
        cap = min(cap or top, top)
    gaps = []
    values = lens.values(filters)
    if whole and lens.counted_by and "top" not in filters:
        values["top"] = _NO_LIMIT
    columns, rows = _select(db, lens, lens.sql, values)
    headline = _one_row_from(db, lens, lens.totals, rows, values) if lens.totals and rows else {}
    row_count = headline[lens.counted_by] if lens.counted_by and headline else len(rows)
    figures = _figures(db, lens, rows, values, {"rows": row_count, **headline}) if rows else {}
    too_low = {name for name in {*headline, *figures} if _is_too_low(name, rows, headline)}
    rows = rows[:cap]
    if lens.keys:
        columns = lens.shown_of(columns)
        rows = [{column: row[column] for column in columns} for row in rows]
    if len(rows) < row_count:
        more = " `top` sets how many." if "top" in values else ""
        gaps.append(Gap(f"This result is capped: it shows the first {len(rows):,} of {row_count:,} rows.{more}"))
    if "include_self" in lens.parameters and "include_self" not in filters:
        gaps += _own_calls_left_out(db, filters)
    gaps += [Gap(text, weight=OF_THE_METHOD) for text in lens.not_measured]
    left_out, has_others = _programs_left_out(db, lens, filters)
    gaps = by_weight([*left_out, *gaps, *not_measured(db, lens.tables, filters, lens.whole_sessions)])
    empty = None if rows else _why_empty(db, lens, filters)
    if empty and empty.had_data and left_out and not has_others:
        empty = Empty(False, "The records of these sessions cannot answer this question.")
    ingested_at = get_meta(db, "ingested_at")
    return Report(
        lens, filters, columns, rows, row_count, headline, gaps, local_zone(), ingested_at, empty, figures, too_low
    )


def _figures(
    db: sqlite3.Connection, lens: Lens, rows: list[dict[str, Any]], values: dict[str, str], totals: dict[str, Any]
) -> dict[str, Any]:
    known = {FIRST + column: value for column, value in rows[0].items()} | totals
    if lens.answer_from:
        known |= _one_row_from(db, lens, lens.answer_from, rows, values)
    return {name: known.get(name) for name in figures_named(lens.answer)}


def _is_too_low(name: str, rows: list[dict[str, Any]], totals: dict[str, Any]) -> bool:
    if name not in totals:
        return name.startswith(FIRST) and is_lower_bound(name.removeprefix(FIRST), rows[0])
    return is_too_low_in_sum(name, rows)


def check_taken(lens: Lens, names: Iterable[str]) -> None:
    """An answer that went without a filter would pass for the filtered one."""
    if unknown := [name for name in names if not lens.takes(name)]:
        taken = [name for name in dict.fromkeys([*lens.parameters, "days", "top"]) if lens.takes(name)]
        raise BacktrailError(f"The lens {lens.name} does not take {unknown[0]}. It takes: {', '.join(taken)}.")


def _programs_left_out(db: sqlite3.Connection, lens: Lens, filters: dict[str, str]) -> tuple[list[Gap], bool]:
    """A line for each program whose sessions the lens passes over, and whether any other session is in view."""
    if not lens.only_for:
        return [], True
    query = "select program, count(*) from session_extents where program is not null group by 1"
    counts = dict(map(tuple, db.execute(narrowed(db, query, ["session_extents"], filters), bound(filters))))
    has_others = bool(counts.pop(lens.only_for, 0))
    text = "Left out, because their records cannot answer this question: {} of the program {}."
    return [
        Gap(text.format(counted(count, "session"), program), incomplete=True) for program, count in counts.items()
    ], has_others


def _why_empty(db: sqlite3.Connection, lens: Lens, filters: dict[str, str]) -> Empty:
    def has_rows(under: dict[str, str]) -> bool:
        query = f"select 1 from {lens.looks_at} limit 1"
        query = narrowed(db, query, lens.looks_at.split()[:1], under, lens.whole_sessions)
        return bool(_select(db, lens, query, lens.values(filters) | bound(under))[1])

    if has_rows(filters):
        return Empty(True, lens.empty)
    if filters.keys() & FILTERS and has_rows({}):
        return Empty(False, "The filters leave out all the records that this lens reads.")
    return Empty(False, lens.no_data)


def _one_row_from(
    db: sqlite3.Connection, lens: Lens, query: str, rows: list[dict[str, Any]], values: dict[str, str]
) -> dict[str, Any]:
    """The columns that the query names are handed back to SQL, so that the lens's own need not run a second time."""
    columns = list(rows[0])
    if not _EVERY_COLUMN.search(query):
        columns = [name for name in columns if name.lower() in query.lower() or not name.isidentifier()] or columns[:1]
    names = (name.replace('"', '""') for name in columns)
    cells = ", ".join(f"""json_extract(value, '$[{n}]') as "{name}" """ for n, name in enumerate(names))
    as_json = orjson.dumps([[row[name] for name in columns] for row in rows], default=repr).decode()
    sql = f"with lens as materialized (select {cells} from json_each(:_rows)) {query}"
    return next(iter(_select(db, lens, sql, {**values, "_rows": as_json})[1]), {})


def _own_calls_left_out(db: sqlite3.Connection, filters: dict[str, str]) -> list[Gap]:
    query = narrowed(db, f"select count(*) from tool_calls where {IS_OWN_CALL}", ["tool_calls"], filters, plus="+")
    (calls,) = db.execute(query, bound(filters)).fetchone()
    text = f"Calls to Backtrail's own MCP tools, of which there are {calls:,}. `include_self` counts them."
    return [Gap(text, weight=OF_THE_METHOD)] if calls else []


@contextmanager
def time_limit(db: sqlite3.Connection, lens: Lens) -> Iterator[None]:
    """A user's own query may never end, and would take a thread of the site or of MCP with it."""
    timer = threading.Timer(OWN_LENS_SECONDS, db.interrupt)
    if lens.own:
        timer.start()
    try:
        yield
    except sqlite3.OperationalError as error:
        if lens.own and str(error) == "interrupted":
            raise BacktrailError(f"The lens {lens.name} was stopped after {OWN_LENS_SECONDS} seconds.") from error
        raise
    finally:
        timer.cancel()


def _select(
    db: sqlite3.Connection, lens: Lens, sql: str, values: dict[str, str]
) -> tuple[list[str], list[dict[str, Any]]]:
    try:
        with time_limit(db, lens), closing(db.execute(sql, values)) as cursor:
            columns = [column[0] for column in cursor.description or ()]
            rows = cursor.fetchmany(OWN_LENS_ROWS + 1) if lens.own else cursor.fetchall()
    except sqlite3.Error as error:
        if is_corruption(error):
            raise
        raise BacktrailError(f"The lens {lens.name} could not be run: {error}.") from error
    if lens.own and len(rows) > OWN_LENS_ROWS:
        raise BacktrailError(f"The lens {lens.name} gives more than {OWN_LENS_ROWS:,} rows. Group or limit them.")
    if twice := [column for column in columns if columns.count(column) > 1]:
        raise BacktrailError(f"The lens {lens.name} has two columns called {twice[0]}. Rename one with AS.")
    return columns, [dict(zip(columns, row, strict=True)) for row in rows]
