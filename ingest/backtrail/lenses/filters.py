"""The filters that lenses take: a project, a session, a home, and days in the viewer's time zone."""

import os
import sqlite3
from collections.abc import Mapping
from datetime import date, timedelta

from backtrail.errors import BacktrailError
from backtrail.ids import whole_id
from backtrail.index.projects import folder_called, project_by_folder
from backtrail.lenses.in_view import SESSION_TRAITS
from backtrail.projects import ending_in, is_whole_path, only_one, whole_path

# Hooks and harnesses also record sessions that left no transcript.
_WITH_SESSIONS = ("sources", "session_extents", "hook_events", "telemetry_records", "trace_events", "prompt_history")


def checked_filters(db: sqlite3.Connection, given: Mapping[str, str]) -> dict[str, str]:
    """Filters as the SQL expects them. A mistyped one is refused, since it would pass for an empty result."""
    filters = {name: value for name, value in given.items() if value}
    if "project" in filters:
        filters["project"] = find_project(db, filters["project"])
    if "session" in filters:
        filters["session"] = find_session(db, filters["session"])
    for trait in filters.keys() & SESSION_TRAITS:
        filters[trait] = _find_trait(db, trait, filters[trait])
    if "include_self" in filters:
        wish = filters.pop("include_self").lower()
        if wish in ("1", "true", "yes"):
            filters["include_self"] = "1"
        elif wish not in ("0", "false", "no"):
            raise BacktrailError(f"include_self must be 1 or 0, not {wish}.")
    for name in "since", "until":
        if name in filters:
            try:
                filters[name] = date.fromisoformat(filters[name]).isoformat()
            except ValueError:
                raise BacktrailError(f"{name} must be a day such as 2026-03-01, not {filters[name]}.") from None
    for name in "days", "hours", "top":
        if name in filters and not (filters[name].isdecimal() and 0 < float(filters[name]) <= 100_000):
            raise BacktrailError(f"{name} must be a whole number from 1 to 100000, not {filters[name]}.")
    if "until" in filters and (first := first_day(filters)) > filters["until"]:
        raise BacktrailError(f"The first day, {first}, is after the last, {filters['until']}.")
    return filters


def find_session(db: sqlite3.Connection, start: str) -> str:
    """The whole id of the only session whose id is, or starts with, this."""
    query = """select distinct session_id from {}
               where session_id >= ?1 and session_id < ?1 || char(1114111) order by 1 limit 4"""
    return whole_id(start, (row[0] for table in _WITH_SESSIONS for row in db.execute(query.format(table), [start])))


def _find_trait(db: sqlite3.Connection, trait: str, name: str) -> str:
    """A value that is a path may be given by its end."""
    query = f"select distinct {trait} from {'sources' if trait == 'home' else 'session_extents'} where {trait} not null"
    known = sorted(row[0] for row in db.execute(query))
    if is_whole_path(name):
        matches = {name, whole_path(name), os.path.realpath(whole_path(name))} & set(known)
    else:
        matches = {name} & set(known) or ending_in(name, known)
    if len(matches) != 1:
        fault = f"More than one {trait} ends in" if matches else f"The index has no {trait} called"
        raise BacktrailError(f"{fault} {name}. It has: {', '.join(known) or 'none'}.")
    return matches.pop()


def first_day(filters: Mapping[str, str]) -> str:
    """The later of what `since` and `days` give. Empty if there is neither."""
    return max(filters.get("since", ""), first_of_last_days(int(filters["days"])) if "days" in filters else "")


def first_of_last_days(days: int) -> str:
    return (date.today() - timedelta(days=days - 1)).isoformat()


def known_projects(db: sqlite3.Connection) -> list[str]:
    """A folder that holds books is a project only if their records belong to it, and not to their sessions' own."""
    rows = db.execute("""
        select project from sources where project is not null group by project
        having max(root_kind != 'books') or exists (select 1 from trace_events where project = sources.project)
            or exists (select 1 from telemetry_records where project = sources.project)
        order by project
    """)
    return [row[0] for row in rows]


def find_project(db: sqlite3.Connection, name: str) -> str:
    """The project or folder with this path, or the only one whose path ends so. Projects come before other folders."""
    projects = project_by_folder(db)
    if name in projects:
        return projects[name]
    if is_whole_path(name):
        path = whole_path(name)
        if found := folder_called(db, path) or folder_called(db, os.path.realpath(path)):
            return found
    else:
        above = [row[0] for row in db.execute("select distinct folder from project_folders")]
        for paths in known_projects(db), set(projects.values()), above:
            if matches := ending_in(name, paths):
                return only_one(name, {projects.get(path, path) for path in matches})
    raise BacktrailError(f"The index has no project called {name}.")
