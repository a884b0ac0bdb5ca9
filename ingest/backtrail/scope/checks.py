"""Setting each session's profile against what its model was really offered."""

import sqlite3
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from backtrail.archive.store import Archive
from backtrail.index.database import get_meta, is_outdated, set_meta
from backtrail.masking import mask_json
from backtrail.scope.history import History, InForce, note_repos
from backtrail.scope.inventory import PROFILE_KEY, Item
from backtrail.sources.transcripts.listings import BUILT_IN, Entry

_SIZE_COLUMNS = {
    "instruction files": "instruction_chars",
    "late instruction files": "instruction_chars",
    "tool schemas": "schema_chars",
}


class _Listing(NamedTuple):
    """A row of `listings`."""

    kind: str
    digest: int
    rewritten: bool
    as_sent: bool
    timestamp: str | None
    agent_id: str | None
    project: str | None
    home: str
    source_id: int
    source_line: int
    source_offset: int


class _Leak(NamedTuple):
    entry: Entry
    listing: _Listing
    is_certain: bool


def check_sessions(archive: Archive, db: sqlite3.Connection) -> None:
    note_repos(archive, db)
    history = History(archive, db)
    if is_outdated(db) or get_meta(db, "scope_files") != history.state:
        db.execute("update scope_checks set verdict = null")
        set_meta(db, scope_files=history.state)
    waiting = db.execute("select session_id from scope_checks where verdict is null").fetchall()
    checker = _Checker(db, history)
    for (session_id,) in waiting:
        row = checker.check(session_id)
        db.execute(f"replace into scope_checks ({', '.join(row)}) values (:{', :'.join(row)})", row)
    if waiting:
        db.execute("update meta set value = value + 1 where name = 'generation'")


class _Checker:
    def __init__(self, db: sqlite3.Connection, history: History) -> None:
        self.db = db
        self.history = history
        # Thousands of sessions share a few listings and profiles.
        self._offered = cache(self._read_offered)
        self._sizes = cache(self._measure)
        self._off: dict[object, set[Entry]] = {}

    def check(self, session_id: str) -> dict[str, Any]:
        found = self.db.execute(
            f"""select {", ".join(_Listing._fields)} from listings where session_id = ?
                order by agent_id is not null, iif(agent_id is null, (
                    select position from records
                    where source_id = listings.source_id and source_line = listings.source_line
                ), null), timestamp, source_line, identity""",
            [session_id],
        )
        listings = [_Listing(*row) for row in found]
        first = next((each for each in listings if each.kind == "skills"), listings[0])
        started_at, ingested_at = self.db.execute(
            """select (select started_at from sessions where id = ?1),
                      (select min(first_seen) from sources where session_id = ?1 or id = ?2)""",
            [session_id, first.source_id],
        ).fetchone()
        started_at = started_at or first.timestamp or ""
        main = tuple((each.kind, each.digest) for each in listings if each.agent_id == listings[0].agent_id)
        return {
            "session_id": session_id,
            "started_at": started_at or None,
            "project": first.project,
            "home": first.home,
            **_provenance(first),
            **self._sizes(main),
            **self._judge(listings, started_at, ingested_at),
        }

    def _folder(self, listing: _Listing) -> str:
        """A worktree has a repo file of its own."""
        query = """select folder from sources where folder is not null
                   and session_id = (select session_id from sources where id = ?) order by rank"""
        return str((self.db.execute(query, [listing.source_id]).fetchone() or ["?"])[0])

    def _judge(self, listings: list[_Listing], started_at: str, ingested_at: str) -> dict[str, Any]:
        a_mod_ran = any(listing.rewritten for listing in listings)
        at_start = self.history.in_force(self._folder(listings[0]), listings[0].home, started_at, ingested_at)
        if at_start is None and a_mod_ran:
            return {"verdict": "unknown", "why": "A Mod rewrote a listing, but no repo file of that time is archived."}
        if at_start is None:
            return {"verdict": "no profile"}
        files = {
            "profile": at_start.name,
            "repo_file_source_id": at_start.repo_file.id,
            "profile_source_id": at_start.profile_file and at_start.profile_file.id,
        }
        if at_start.fault:
            return {**files, "verdict": "not applied", "why": mask_json(at_start.fault)}
        if at_start.profile is None:
            return {**files, "verdict": "unknown", "why": "The profile as it was then is not in the archive."}
        suspects = list(self._off_yet_listed(listings, at_start, started_at, ingested_at))
        leaks = [leak for leak in suspects if leak.listing.as_sent]
        if suspects and not leaks:
            return {**files, "verdict": "unknown", "why": "This version did not record what a Mod made of a listing."}
        if not leaks and all(listing.kind == "tool schemas" for listing in listings if not listing.agent_id):
            return {**files, "verdict": "unknown", "why": "It has no listing of its own. A fork keeps its parent's."}
        if not leaks:
            return {**files, "verdict": "held", "items_through": 0}
        names = sorted({f"{leak.entry.category} {leak.entry.name}" for leak in leaks})
        verdict, why = _explain(leaks, a_mod_ran)
        return {
            **files,
            **_provenance(next((leak for leak in leaks if leak.listing.kind == "skills"), leaks[0]).listing),
            "verdict": verdict,
            "why": why,
            "items_through": len(names),
            "got_through": ", ".join(names),
        }

    def _off_yet_listed(
        self, listings: list[_Listing], at_start: InForce, started_at: str, ingested_at: str
    ) -> Iterator[_Leak]:
        """A session keeps the profile that it began with, unless it is resumed. So both must turn an item off."""
        project, home = self._folder(listings[0]), listings[0].home
        for listing in listings:
            later = self.history.in_force(project, home, listing.timestamp or started_at, ingested_at)
            if later and later.profile:
                for entry in self._off_in(listing, at_start, project) & self._off_in(listing, later, project):
                    yield _Leak(entry, listing, at_start.is_certain and later.is_certain)

    def _off_in(self, listing: _Listing, in_force: InForce, project: str) -> set[Entry]:
        key = (listing.digest, in_force.name, in_force.profile_file, project, listing.home)
        if key not in self._off and in_force.profile:
            items = {entry: Item.of(entry) for entry in self._offered(listing.digest) if entry.category in PROFILE_KEY}
            self._off[key] = {
                entry
                for entry, item in items.items()
                if item.is_off(in_force.profile) and (item.category, item.name) not in self.history.own[project]
            }
        return self._off[key]

    def _read_offered(self, digest: int) -> list[Entry]:
        query = f"select {', '.join(Entry._fields)} from listing_entries where digest = ? and chars is not null"
        return [Entry(*row) for row in self.db.execute(query, [digest])]

    def _measure(self, listings: tuple[tuple[str, int], ...]) -> dict[str, int]:
        """An entry that is listed again, as after a compaction, counts once. What was not recorded stays null."""
        sizes: dict[str, dict[tuple[str, str], int]] = {}
        names: dict[str, set[str]] = {}
        for kind, digest in listings:
            of_column = sizes.setdefault(_SIZE_COLUMNS.get(kind, "listing_chars"), {})
            if kind in ("skills", "agents"):
                names.setdefault(kind, set())
            for entry in self._offered(digest):
                of_column[entry.category, entry.name] = entry.chars or 0
                if entry.category in ("skill", "agent", "tool"):
                    names.setdefault(PROFILE_KEY[entry.category], set()).add(entry.name)
        return {
            **{column: sum(entries.values()) for column, entries in sizes.items()},
            **{column: len(found) for column, found in names.items()},
        }


def _explain(leaks: list[_Leak], a_mod_ran: bool) -> tuple[str, str]:
    entries = [leak.entry for leak in leaks]
    if not any(leak.is_certain for leak in leaks):
        return (
            "may have got through",
            "The repo file or profile changed between two ingests, perhaps before this session.",
        )
    if all(entry.category == "tool" for entry in entries):
        return "got through", "Only tools. The Mod hides one only where tool search is on; `scope sync` always does."
    if not a_mod_ran:
        return "got through", "No sign of the Mod: it was not installed, was switched off, or did not load."
    if all(entry.category in ("skill", "agent") and entry.origin != BUILT_IN for entry in entries):
        return "may have got through", "A Mod ran and left these in. They may have been the repo's own at the time."
    return "got through", "A Mod ran, and left these in."


def _provenance(listing: _Listing) -> dict[str, int]:
    return {"source_id": listing.source_id, "source_line": listing.source_line, "source_offset": listing.source_offset}
