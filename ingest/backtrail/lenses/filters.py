"""The filters that lenses take: a project, and days in the viewer's time zone."""

import sqlite3
from collections.abc import Mapping
from datetime import date, timedelta

from backtrail.errors import BacktrailError


def checked_filters(db: sqlite3.Connection, given: Mapping[str, str]) -> dict[str, str]:
    """Filters as the SQL expects them. A mistyped one is refused, since it would pass for an empty result."""
    filters = {name: value for name, value in given.items() if value}
    if "project" in filters:
        filters["project"] = find_project(db, filters["project"])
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
    return filters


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
    """The project with this path, or the only one whose path ends so."""
    projects = known_projects(db)
    wanted = name.rstrip("/") or "/"
    if wanted in projects:
        return wanted
    matches = [project for project in projects if project.replace("\\", "/").endswith("/" + wanted)]
    if len(matches) > 1:
        raise BacktrailError(f"{name} could be any of these projects: {', '.join(matches)}.")
    if not matches:
        raise BacktrailError(f"The index has no project called {name}.")
    return matches[0]
