"""Running a lens, and the report that it gives."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import orjson

from backtrail.errors import BacktrailError, is_corruption
from backtrail.index.database import get_meta
from backtrail.index.own_calls import IS_OWN_CALL
from backtrail.lenses.definitions import Lens
from backtrail.lenses.filters import checked_filters, first_of_last_days
from backtrail.lenses.gaps import Gap, computed_gaps, fixed_gaps
from backtrail.times import local_zone

OWN_LENS_SECONDS = 10
OWN_LENS_ROWS = 200_000
# As a LIMIT in SQLite.
_NO_LIMIT = "-1"
_WHOLE_INDEX = Gap("The filters do not narrow the counts below, which are of the whole index.")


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

    def as_json(self) -> dict[str, Any]:
        return {
            "lens": self.lens.name,
            "question": self.lens.title,
            "filters": self.filters,
            "time_zone": self.time_zone,
            "ingested_at": self.ingested_at,
            "grades": self.lens.grades,
            "totals": self.totals,
            "rows": self.rows,
            "row_count": self.row_count,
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
    filters = checked_filters(db, given or {})
    if "days" in filters and "days" not in lens.parameters:
        filters["since"] = max(first_of_last_days(int(filters.pop("days"))), filters.get("since", ""))
    if "top" in filters and "top" not in lens.parameters:
        top = int(filters.pop("top"))
        cap = min(cap or top, top)
    gaps = [
        Gap(f"This lens has no {name} filter, so none was applied.") for name in filters if name not in lens.parameters
    ]
    filters = {name: value for name, value in filters.items() if name in lens.parameters}
    values = lens.values(filters)
    if whole and lens.counted_by and "top" not in filters:
        values["top"] = _NO_LIMIT
    columns, rows = _select(db, lens, lens.sql, values)
    headline = _totals(db, lens, rows, values) if lens.totals and rows else {}
    row_count = headline[lens.counted_by] if lens.counted_by and headline else len(rows)
    rows = rows[:cap]
    if len(rows) < row_count:
        more = " `top` sets how many." if "top" in values else ""
        gaps.append(Gap(f"This result is capped: it shows the first {len(rows):,} of {row_count:,} rows.{more}"))
    if "include_self" in lens.parameters and "include_self" not in filters:
        gaps += _own_calls_left_out(db)
    gaps += map(Gap, lens.not_measured)
    computed = computed_gaps(db, lens.tables)
    if computed and filters.keys() & {"project", "since", "until", "session"}:
        gaps.append(_WHOLE_INDEX)
    gaps += [*computed, *fixed_gaps()]
    return Report(lens, filters, columns, rows, row_count, headline, gaps, local_zone(), get_meta(db, "ingested_at"))


def _totals(db: sqlite3.Connection, lens: Lens, rows: list[dict[str, Any]], values: dict[str, str]) -> dict[str, Any]:
    """The rows are handed back to SQL, so that the lens's query need not run a second time."""
    names = (name.replace('"', '""') for name in rows[0])
    cells = ", ".join(f"""json_extract(value, '$[{n}]') as "{name}" """ for n, name in enumerate(names))
    as_json = orjson.dumps([list(row.values()) for row in rows], default=repr).decode()
    sql = f"with lens as materialized (select {cells} from json_each(:_rows)) {lens.totals}"
    return next(iter(_select(db, lens, sql, {**values, "_rows": as_json})[1]), {})


def _own_calls_left_out(db: sqlite3.Connection) -> list[Gap]:
    (calls,) = db.execute(f"select count(*) from tool_calls where {IS_OWN_CALL}").fetchone()
    text = f"Calls to Backtrail's own MCP tools, of which the index has {calls:,}. `include_self` counts them."
    return [Gap(text)] if calls else []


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
