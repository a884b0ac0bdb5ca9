"""One page of hits, and the sessions whose title or id matches."""

import heapq
import itertools
import json
import sqlite3
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from backtrail.conversation.tool_calls import input_as_text
from backtrail.errors import BacktrailError
from backtrail.index.projects import in_project
from backtrail.index.word_breaks import as_read
from backtrail.lenses.filters import checked_filters
from backtrail.lenses.gaps import Gap
from backtrail.search.areas import AREA_TABLES, AREAS
from backtrail.search.candidates import Candidates, Key
from backtrail.search.query import Query, parse_query
from backtrail.search.snippets import Snippet, snippet_of

# For reading candidates. What is left over goes on the next page.
READING_SECONDS = 0.5
# Up to this many candidates are all read, so that the counts are known.
_COUNTED = 1000

NOT_SEARCHED = Gap(
    "Search does not cover images, the words inside a PDF, system prompts, tool descriptions, the output of hooks "
    "that the model was not sent, or masked secrets. It finds words and their beginnings; `*part*` also looks inside "
    "them."
)
_SHORTEST_ID = 6


@dataclass(frozen=True)
class Hit:
    area: str
    label: str
    snippet: Snippet
    timestamp: str | None
    project: str | None
    session_id: str | None
    # None if the index has no transcript of the session.
    session_title: str | None
    agent_id: str | None
    source_id: int
    source_line: int
    path: str
    # Only a version of the file that has since been replaced holds it.
    superseded: bool
    # An injection stands for this many with the same text, of which it is the latest.
    occurrences: int
    # Its row, as TABLE-ID, which tells it from the rest of its line.
    item: str


@dataclass(frozen=True)
class Results:
    hits: list[Hit] = field(default_factory=list)
    # Hits in each area, whatever `where` says. None if there were too many candidates to read them all.
    counts: dict[str, int] | None = None
    # Pass as `after` for the next page.
    next: str | None = None
    # Set if reading ran out of time: nothing older than this has been looked at yet.
    searched_back_to: str | None = None
    # Nothing had the punctuation as typed, so these have the words without it.
    loosened: bool = False


def search(
    db: sqlite3.Connection,
    text: str,
    *,
    where: Collection[str] = (),
    project: str = "",
    since: str = "",
    until: str = "",
    session: str = "",
    after: str = "",
    limit: int = 25,
    among: Collection[str] = (),
    include_self: bool = True,
) -> Results:
    """Rows that hold every term, newest first. `where` names AREAS; `since` and `until` are local days.

    `among` is the exact paths of the only projects to search. `include_self` is for calls to Backtrail's MCP server.
    """
    if unknown := set(where) - set(AREAS):
        raise BacktrailError(f"There is no area called {min(unknown)} to search. Choose from: {', '.join(AREAS)}.")
    filters = checked_filters(db, {"project": project, "since": since, "until": until, "session": session})
    if among:
        filters["among"] = json.dumps(list(among))
    query = parse_query(text)
    if not query.terms:
        return Results()
    loosened, before = _parse_cursor(after)
    loose = query.loosened()
    if not loosened:
        results = _Search(db, query, filters, include_self).page(where or AREAS, before, limit)
        found_any = results.hits or results.next or any((results.counts or {}).values())
        if found_any or before or loose == query or not loose.full_text:
            return results
    results = _Search(db, loose, filters, include_self).page(where or AREAS, before, limit)
    return replace(results, loosened=True, next=results.next and "~" + results.next)


class _Search:
    def __init__(self, db: sqlite3.Connection, query: Query, filters: dict[str, str], include_self: bool) -> None:
        self.db = db
        self.query = query
        self.candidates = Candidates(db, query, filters)
        if not include_self:
            self.candidates.drop_own_calls()
        self._verdicts: dict[tuple[int, int], bool] = {}

    def page(self, where: Collection[str], before: Key | None, limit: int) -> Results:
        deadline = time.monotonic() + READING_SECONDS
        keys: list[Key] = []
        stopped_at = ran_out_at = None
        for key in self._newest_first(where, before):
            if self._is_hit(key.area_table, key.id):
                if len(keys) >= max(limit, 1):
                    stopped_at = keys[-1]
                    break
                keys.append(key)
            elif time.monotonic() > deadline:
                stopped_at = ran_out_at = key
                break
        return Results(
            [self._hit(key) for key in keys],
            self._counts(deadline),
            next=stopped_at and "_".join(map(str, stopped_at)),
            searched_back_to=ran_out_at and ran_out_at.timestamp,
        )

    def _newest_first(self, where: Collection[str], before: Key | None) -> Iterator[Key]:
        area_tables = [number for number, area_table in enumerate(AREA_TABLES) if area_table.area in where]
        return iter(
            heapq.merge(*(self.candidates.newest_first(number, before) for number in area_tables), reverse=True)
        )

    def _counts(self, deadline: float) -> dict[str, int] | None:
        counts: Counter[str] = Counter()
        if self.query.needs_reading and sum(map(len, self.candidates.ids)) > _COUNTED:
            return None
        for number, ids in enumerate(self.candidates.ids):
            counts[AREA_TABLES[number].area] += len(ids)
            for row_id in ids if self.query.needs_reading else ():
                if time.monotonic() > deadline:
                    return None
                counts[AREA_TABLES[number].area] -= not self._is_hit(number, row_id)
        return dict(counts)

    def _is_hit(self, area_table: int, row_id: int) -> bool:
        if not self.query.needs_reading:
            return True
        if (area_table, row_id) not in self._verdicts:
            self._verdicts[area_table, row_id] = self.query.matches(self._text(area_table, row_id))
        return self._verdicts[area_table, row_id]

    def _text(self, number: int, row_id: int) -> str:
        area_table = AREA_TABLES[number]
        text = self.db.execute(f"select searched from {area_table.rows} where id = ?", [row_id]).fetchone()[0] or ""
        return as_read(input_as_text(text) if area_table.area == "tool_input" else text)

    def _hit(self, key: Key) -> Hit:
        area_table = AREA_TABLES[key.area_table]
        label, *facts, superseded = self.db.execute(
            f"""select label, at, in_project, session, (select title from sessions where id = session), agent,
                       source_id, source_line, (select path from sources where id = hit.source_id), superseded
                from {area_table.rows} as hit where id = ?""",
            [key.id],
        ).fetchone()
        timestamp, project, session_id, title, agent_id, source_id, source_line, path = facts
        return Hit(
            area_table.area,
            label,
            snippet_of(self._text(key.area_table, key.id), self.query),
            *(timestamp, project, session_id, title, agent_id, source_id, source_line, path),
            superseded=bool(superseded),
            occurrences=self.candidates.repeats[key.id] if area_table.texts else 1,
            item=f"{area_table.table}-{key.id}",
        )


def _parse_cursor(after: str) -> tuple[bool, Key | None]:
    if not after:
        return False, None
    try:
        timestamp, area_table, row_id = after.removeprefix("~").split("_")
        return after.startswith("~"), Key(timestamp, int(area_table), int(row_id))
    except ValueError:
        raise BacktrailError("`after` must be the `next` of an earlier page of results.") from None


class NamedSession(NamedTuple):
    id: str
    title: Snippet
    project: str | None
    ended_at: str | None


def sessions_named(db: sqlite3.Connection, text: str, filters: Mapping[str, str], limit: int = 4) -> list[NamedSession]:
    query, typed = parse_query(text), text.strip()
    sessions = db.execute(
        f"""select id, title, project, ended_at from sessions
           where (:project = '' or {in_project()}) and (:since = '' or date(ended_at, 'localtime') >= :since)
             and (:until = '' or date(started_at, 'localtime') <= :until)
           order by ended_at desc""",
        {name: filters.get(name, "") for name in ("project", "since", "until")},
    )
    matching = (
        NamedSession(session_id, snippet_of(as_read(title), query), project, ended_at)
        for session_id, title, project, ended_at in sessions
        if query.matches(as_read(title)) or (len(typed) >= _SHORTEST_ID and session_id.startswith(typed))
    )
    return list(itertools.islice(matching, limit)) if query.terms else []
