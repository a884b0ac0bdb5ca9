"""Filters as SQL: for the rows of any table, and for the session clause of a lens."""

import re
import sqlite3
from collections.abc import Collection, Mapping
from datetime import date

from backtrail.index.projects import in_project
from backtrail.times import midnight

# Filters that pick sessions by the column of that name in `session_extents`. A name added here works on every lens.
SESSION_TRAITS = ("home", "program")
OF_SESSIONS = ("session", *SESSION_TRAITS)
FILTERS = ("project", "since", "until", *OF_SESSIONS)

_SESSION_CLAUSE = re.compile(
    r"(?i)\(\s*:session\s*=\s*''\s+or\s+"
    r"(?:instr\(\s*([\w.]+)\s*,\s*:session\s*\)\s*=\s*1|([\w.]+)\s*=\s*:session)\s*\)"
)
_OF_OTHERS = "session_extents where program !="
_MOMENTS = ("timestamp", "started_at", "ended_at", "modified_at", "first_seen", "at")
_FILES = "select 1 from sources left join session_extents as session using (session_id)"
# A problem is left out only if its file is known to be out of view: a folder that could not be read may hide anything.
_FILE_OUT_OF_VIEW = {
    "project": f"sources.project is not null and not {in_project('sources.project')}",
    "since": "coalesce(ended_at, modified_at) < :since_utc",
    "until": "started_at >= :until_utc",
    "session": "session_id != :session",
}


def with_session_traits(sql: str, only_for: str | None = None) -> str:
    """Where a lens picks rows by `:session`, it also picks them by each trait that it does not see to itself.

    With `only_for`, it leaves out the sessions of every other program.
    """
    traits = [trait for trait in SESSION_TRAITS if not re.search(rf":{trait}\b", sql)]

    def widened(found: re.Match[str]) -> str:
        column = found[1] or found[2]
        clause = f"(:session = '' or {column} = :session)"
        more = [f"(:{trait} = '' or {_of_sessions(column, f'{trait} = :{trait}')})" for trait in traits]
        if only_for:
            more.append(f"coalesce({column}, '') not in (select session_id from {_OF_OTHERS} '{only_for}')")
        return f"({' and '.join([clause, *more])})" if more else clause

    return _SESSION_CLAUSE.sub(widened, sql)


def conditions(
    db: sqlite3.Connection, table: str, filters: Mapping[str, str], whole_sessions: bool = False, plus: str = ""
) -> dict[str, str]:
    """For each of the filters that can apply to the table, its SQL. `bound` gives the values.

    With `whole_sessions`, days pick sessions and not rows. A `plus` keeps the planner off the project's and the
    time's index, for a query that has a better one.
    """
    columns = [row[0] for row in db.execute("select name from pragma_table_info(?)", [table])]
    session = "id" if table == "sessions" else "session_id" if "session_id" in columns else None
    of_session = {
        "project": in_project(),
        "since": "ended_at >= :since_utc",
        "until": "started_at < :until_utc",
        **{trait: f"{trait} = :{trait}" for trait in SESSION_TRAITS},
    }
    found = {trait: of_session[trait] for trait in SESSION_TRAITS if trait in columns}
    if session:
        found |= {name: _of_sessions(plus + session, sql) for name, sql in of_session.items()}
        found["session"] = f"{session} = :session"
    elif table == "problems":
        for name, sql in _FILE_OUT_OF_VIEW.items():
            found[name] = f"not exists ({_FILES} where sources.id = source_id and {sql})"
    elif table == "records":
        for name, sql in conditions(db, "sources", filters).items():
            found[name] = f"{plus}source_id in (select id from sources where {sql})"
    if "project" in columns:
        found["project"] = in_project(f"{plus}project")
    if (start := next((name for name in _MOMENTS if name in columns), None)) and not (whole_sessions and session):
        # A row that lasts counts on every day that it touches.
        end = "coalesce(ended_at, started_at)" if start == "started_at" and "ended_at" in columns else start
        found |= {"since": f"{plus}{end} >= :since_utc", "until": f"{plus}{start} < :until_utc"}
    return {name: sql for name, sql in found.items() if filters.get(name)}


def bound(filters: Mapping[str, str]) -> dict[str, str]:
    """The values for `conditions`, from filters that have been checked."""
    values = dict.fromkeys(FILTERS, "") | dict(filters)
    for name, days_later in ("since", 0), ("until", 1):
        if values[name]:
            values[f"{name}_utc"] = midnight(date.fromisoformat(values[name]), days_later)
    return values


def narrowed(
    db: sqlite3.Connection,
    sql: str,
    tables: Collection[str],
    filters: Mapping[str, str],
    whole_sessions: bool = False,
    plus: str = "",
) -> str:
    """The query with only the rows in view, where it first says `from TABLE` for each of the tables."""
    for table in tables if any(filters.get(name) for name in FILTERS) else ():
        if clauses := conditions(db, table, filters, whole_sessions, plus):
            rows = f"from (select * from {table} where {' and '.join(clauses.values())})"
            sql, aliased = re.subn(rf"(?i)\bfrom\s+{table}(?=\s+as\b)", rows, sql, count=1)
            if not aliased:
                sql = re.sub(rf"(?i)\bfrom\s+{table}\b", f"{rows} as {table}", sql, count=1)
    return sql


def _of_sessions(column: str, condition: str) -> str:
    return f"{column} in (select session_id from session_extents where {condition})"
