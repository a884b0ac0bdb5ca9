"""The project and days that a visitor has chosen. They carry from page to page in the address."""

import sqlite3
from collections.abc import Container
from dataclasses import dataclass, replace
from datetime import date
from urllib.parse import parse_qsl, urlencode

from datasette import Request

from backtrail.errors import BacktrailError
from backtrail.index.projects import in_project
from backtrail.lenses.definitions import Lens
from backtrail.lenses.filters import checked_filters, first_of_last_days
from backtrail.times import midnight

# A table takes a name without an underscore for one of its columns.
_SPELLINGS = ("project", "_project", "since", "_since", "until", "_until", "_day", "days")
_PAGING = ("_next", "_page")
_PERIODS = (7, 30, 90)
# A session or an agent counts on every day that it touches.
LASTING = ("started_at", "coalesce(ended_at, started_at)")


@dataclass(frozen=True)
class Selection:
    project: str = ""
    since: str = ""
    until: str = ""

    @classmethod
    def of(cls, request: Request) -> "Selection":
        def given(*names: str) -> str:
            return next(filter(None, map(request.args.get, names)), "")

        return cls(given("project", "_project"), given("_day", "_since", "since"), given("_day", "_until", "until"))

    def checked(self, db: sqlite3.Connection) -> "Selection":
        """With the project's whole path. A mistyped filter is refused."""
        return Selection(**checked_filters(db, self.filters))

    @property
    def filters(self) -> dict[str, str]:
        return {name: value for name, value in vars(self).items() if value}

    @property
    def has_days(self) -> bool:
        return bool(self.since or self.until)

    def but(self, **changes: str) -> "Selection":
        return replace(self, **changes)

    def only(self, names: Container[str]) -> "Selection":
        return Selection(**{name: value for name, value in self.filters.items() if name in names})

    def taken_by(self, lens: Lens) -> "Selection":
        """For a link to a lens, which refuses a filter that it cannot heed."""
        return self.only(lens.parameters)

    def periods(self) -> list[tuple[str, "Selection"]]:
        recent = [(f"{days} days", self.but(since=first_of_last_days(days), until="")) for days in _PERIODS]
        return [*recent, ("All time", self.but(since="", until=""))]

    def carried_to(self, address: str) -> str:
        """Whatever the address says itself stands. An empty value there keeps that filter from being carried."""
        address, hash_mark, fragment = address.partition("#")
        path, _, query = address.partition("?")
        pairs = parse_qsl(query, keep_blank_values=True)
        named = {name.removeprefix("_") for name, _ in pairs}
        if any(name == "_day" for name, _ in pairs):
            named |= {"since", "until"}
        pairs = [(name, value) for name, value in pairs if value or name not in _SPELLINGS]
        pairs += [(name, value) for name, value in self.filters.items() if name not in named]
        return (f"{path}?{urlencode(pairs)}" if pairs else path) + hash_mark + fragment

    def in_place_of(self, request: Request) -> str:
        """The address in hand, from its start, with this selection instead of its own."""
        return self.carried_to(f"{request.path}?{urlencode(other_arguments(request))}")

    def time_condition(self, start: str, end: str | None = None) -> tuple[list[str], dict[str, str]]:
        """SQL and its values for rows on the chosen days. A row that lasts counts on every day that it touches."""
        clauses, values = [], {}
        if self.since:
            clauses.append(f"{end or start} >= :since_utc")
            values["since_utc"] = _midnight(self.since)
        if self.until:
            clauses.append(f"{start} < :until_utc")
            values["until_utc"] = _midnight(self.until, days_later=1)
        return clauses, values

    def condition(self, start: str = "timestamp", end: str | None = None) -> tuple[str, dict[str, str]]:
        clauses, values = self.time_condition(start, end)
        if self.project:
            clauses.append(in_project())
        return " and ".join(clauses) or "true", {**values, "project": self.project}


def other_arguments(request: Request) -> list[tuple[str, str]]:
    return [pair for pair in parse_qsl(request.query_string) if pair[0] not in _SPELLINGS + _PAGING]


def _midnight(day: str, days_later: int = 0) -> str:
    try:
        return midnight(date.fromisoformat(day), days_later)
    except ValueError:
        raise BacktrailError(f"A day is written like 2026-03-01, not {day}.") from None
