"""One page of hits."""

import heapq
import json
import sqlite3
import time
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from backtrail.conversation.tool_calls import input_as_text
from backtrail.errors import BacktrailError
from backtrail.index.word_breaks import as_read
from backtrail.lenses.filters import checked_filters
from backtrail.lenses.gaps import Gap
from backtrail.search.areas import AREA_TABLES, AREAS
from backtrail.search.candidates import Candidates, Key, Matches
from backtrail.search.query import Query, parse_query
from backtrail.search.ranking import (
    BEST_TABLES_FIRST,
    MOST_SCORED,
    TITLES,
    Scored,
    by_session,
    scored_rows,
    scored_titles,
)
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
ORDERS = ("relevance", "newest")
HIT_COLUMNS = (
    *("session_id", "session_title", "session_hits", "project", "agent_id", "timestamp", "area", "label", "text"),
    *("lacks", "superseded", "occurrences", "evidence", "source_id", "source_line", "path"),
)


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
    # The words that it does not hold, if no row has all.
    lacks: tuple[str, ...] = ()
    # How many its session has among those that were ranked. None in the order `newest`.
    session_hits: int | None = None

    @property
    def evidence(self) -> str:
        return f"{self.source_id}:{self.source_line}"

    def as_json(self) -> dict[str, Any]:
        worded = {"text": self.snippet.text, "lacks": " ".join(self.lacks) or None}
        return {name: worded[name] if name in worded else getattr(self, name) for name in HIT_COLUMNS}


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
    # No row has the words as typed, so these are the rows that have most of them.
    nearest: bool = False
    # `newest` also where relevance was asked for, and the rows had to be read one by one.
    order: str = "relevance"
    # Some hits were not ranked, and only the order `newest` reaches them.
    partly_ranked: bool = False

    @property
    def remark(self) -> str | None:
        """How the hits differ from what was asked for."""
        if self.hits and self.nearest:
            return "Nothing holds all of these words as typed. These hits come nearest."
        if self.hits and self.loosened:
            return "Nothing has exactly this punctuation. These have the same words."
        return None

    @property
    def gaps(self) -> list[Gap]:
        text = "There were too many hits to rank them all. To reach the others, add a word or order by newest."
        return [Gap(text)] if self.partly_ranked else []

    def as_json(self) -> dict[str, Any]:
        names = "order", "loosened", "nearest", "counts", "next", "searched_back_to"
        return {name: getattr(self, name) for name in names} | {"rows": [hit.as_json() for hit in self.hits]}


def search(
    db: sqlite3.Connection,
    text: str,
    *,
    where: Collection[str] = (),
    project: str = "",
    since: str = "",
    until: str = "",
    session: str = "",
    home: str = "",
    program: str = "",
    order: str = "relevance",
    after: str = "",
    limit: int = 25,
    among: Collection[str] = (),
    include_self: bool = True,
) -> Results:
    """Rows that hold every term, or else the nearest. `where` names AREAS; `since` and `until` are local days.

    By `relevance`, each session's best hits stand together, the best session first. `newest` gives every hit.
    `among` is the exact paths of the only projects to search. `include_self` is for calls to Backtrail's MCP server.
    """
    if unknown := set(where) - set(AREAS):
        raise BacktrailError(f"There is no area called {min(unknown)} to search. Choose from: {', '.join(AREAS)}.")
    if order not in ORDERS:
        raise BacktrailError(f"The order must be {' or '.join(ORDERS)}, not {order}.")
    given = {"project": project, "since": since, "until": until, "session": session, "home": home}
    given["program"] = program
    filters = checked_filters(db, given)
    if among:
        filters["among"] = json.dumps(list(among))
    query = parse_query(text)
    if not query.terms:
        return Results(order=order)
    loose = query.loosened()
    attempts = [query, *([loose] if loose != query and loose.full_text else []), *query.nearer()]
    first_attempt, start = _parse_cursor(after, len(attempts))
    matches, limit = Matches(db), max(limit, 1)
    for number, attempt in list(enumerate(attempts))[first_attempt:]:
        looking = _Search(matches, attempt, filters, where, include_self)
        results = None
        if isinstance(start, int) or (start is None and order == "relevance"):
            results = looking.ranked(start or 0, limit)
        results = results or looking.newest(start if isinstance(start, Key) else None, limit)
        if results.hits or results.next or any((results.counts or {}).values()) or after:
            return replace(
                results,
                loosened=number > 0 and not attempt.least,
                nearest=bool(attempt.least),
                next=results.next and "~" * number + results.next,
            )
    return Results(counts=dict.fromkeys(AREAS, 0), order=order)


class _Search:
    def __init__(
        self, matches: Matches, query: Query, filters: dict[str, str], where: Collection[str], include_self: bool
    ) -> None:
        self.db = matches.db
        self.query, self.filters, self.where = query, filters, where
        self.area_tables = [number for number in BEST_TABLES_FIRST if AREA_TABLES[number].area in (where or AREAS)]
        self.candidates = Candidates(matches, query, filters)
        if not include_self:
            self.candidates.drop_own_calls()
        self._verdicts: dict[tuple[int, int], bool] = {}

    def ranked(self, offset: int, limit: int) -> Results | None:
        """None if it found nothing among the rows that it got to, and others are left."""
        deadline = time.monotonic() + READING_SECONDS
        scored: list[Scored] = []
        looked_at = 0
        for number in self.area_tables:
            # With so many better hits, a table that would cost much to rank could hardly reach a page.
            if min(len(scored), len(self.candidates.ids[number])) >= MOST_SCORED:
                continue
            for row in scored_rows(self.db, self.candidates, self.query, number):
                if self.query.needs_reading and time.monotonic() > deadline:
                    break
                looked_at += 1
                scored += [row] if self._is_hit(number, row.key.id) else []
        is_partial = looked_at < sum(len(self.candidates.ids[number]) for number in self.area_tables)
        if not self.where and "session" not in self.filters:
            scored += scored_titles(self.db, self.query, self.filters)
        if is_partial and not scored:
            return None
        ordered = by_session(scored, limit)
        page = ordered[offset : offset + limit]
        if offset + limit < len(ordered) and (split := ordered[offset + limit][0].session_id):
            page = [entry for entry in page if entry[0].session_id != split] or page
        return Results(
            [replace(self._hit(hit.key), session_hits=count) for hit, count in page],
            self._counts(deadline),
            next=str(offset + len(page)) if offset + len(page) < len(ordered) else None,
            partly_ranked=is_partial,
        )

    def newest(self, before: Key | None, limit: int) -> Results:
        deadline = time.monotonic() + READING_SECONDS
        keys: list[Key] = []
        stopped_at = ran_out_at = None
        for key in self._newest_first(before):
            if self._is_hit(key.area_table, key.id):
                if len(keys) >= limit:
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
            order="newest",
        )

    def _newest_first(self, before: Key | None) -> Iterator[Key]:
        ids = self.candidates.ids
        each = (self.candidates.newest_first(number, before, ids[number]) for number in self.area_tables)
        return iter(heapq.merge(*each, reverse=True))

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

    def _title(self, key: Key) -> Hit:
        title, ended_at, project, session_id, source_id, line, path = self.db.execute(
            """select title, ended_at, it.project, it.id, source_id, source_line, path
               from sessions as it cross join sources on sources.id = source_id where it.rowid = ?""",
            [key.id],
        ).fetchone()
        return Hit(
            *("titles", "title", snippet_of(as_read(title), self.query), ended_at, project, session_id, title, None),
            *(source_id, line, path),
            superseded=False,
            occurrences=1,
            item="",
            lacks=self.query.lacking(as_read(title)) if self.query.least else (),
        )

    def _hit(self, key: Key) -> Hit:
        if key.area_table == TITLES:
            return self._title(key)
        area_table, text = AREA_TABLES[key.area_table], self._text(key.area_table, key.id)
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
            snippet_of(text, self.query),
            *(timestamp, project, session_id, title, agent_id, source_id, source_line, path),
            superseded=bool(superseded),
            occurrences=self.candidates.repeats[key.id] if area_table.texts else 1,
            item=f"{area_table.table}-{key.id}",
            lacks=self.query.lacking(text) if self.query.least else (),
        )


def _parse_cursor(after: str, attempts: int) -> tuple[int, Key | int | None]:
    """Which of the ever looser queries it belongs to, and a key or a place in the ranking."""
    place = after.lstrip("~")
    attempt = len(after) - len(place)
    with suppress(ValueError):
        if not after:
            return 0, None
        if attempt < attempts and place.isdecimal():
            return attempt, int(place)
        if attempt < attempts:
            timestamp, area_table, row_id = place.split("_")
            return attempt, Key(timestamp, int(area_table), int(row_id))
    raise BacktrailError("`after` must be the `next` of an earlier page of results.")
