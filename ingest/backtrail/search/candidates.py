"""The rows that the index offers for a query, newest first.

A common word matches most rows of a large table. Reading even one column of each takes seconds, so the work is done
on sets of ids that come from indexes alone, and rows are read only when there are few.
"""

import itertools
import sqlite3
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import orjson

from backtrail.conversation.parts import as_json, lines_holding
from backtrail.conversation.thread import Thread
from backtrail.index.own_calls import IS_OWN_CALL
from backtrail.index.projects import in_project
from backtrail.lenses.in_view import bound
from backtrail.search.areas import AREA_TABLES, AreaTable
from backtrail.search.query import Query

FEW = 2000
_AMONG = "in (select value from json_each(:ids))"
_OWN_OR_COPIED = """(session in (select value from json_each(:owners)) and (
    session = :session or on_line in (select value from json_each(:lines)) or agent in (
        select spawned.agent_id from agents as spawned cross join tool_calls as call on call.id = parent_call_id
        where spawned.session_id in (select value from json_each(:owners))
          and call.source_id || '-' || call.source_line in (select value from json_each(:lines))
    )
))"""


class Key(NamedTuple):
    """A hit's position in the order of results, which is descending."""

    timestamp: str
    area_table: int
    id: int


class Matches:
    """The ids that the full-text indexes give, each looked up once."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self._found: dict[tuple[str, str], set[int]] = {}

    def of(self, area_table: AreaTable, full_text: str) -> set[int]:
        table = area_table.texts or area_table.table
        if (table, full_text) not in self._found:
            indexes = f"{table}_fts", f"{table}_fts_spaced"
            sources = [f"{index} where {index} match :query" for index in indexes] if full_text else [table]
            ids, *more = (_ids(self.db, "rowid", source, {"query": full_text}) for source in sources)
            ids.update(*more)
            self._found[table, full_text] = ids
        return self._found[table, full_text]

    def for_query(self, area_table: AreaTable, query: Query) -> set[int]:
        if not query.least:
            return self.of(area_table, query.full_text)
        holders = sorted((self.of(area_table, term.phrase) for term in query.terms), key=len)
        # The rows that lack at most 0, 1, 2... of the terms so far. One with enough holds one of the rarest.
        spare = len(holders) - query.least
        lacking = [set().union(*holders[: spare + 1])] * (spare + 1)
        for ids in holders:
            lacking = [rows & ids | fewer for fewer, rows in itertools.pairwise([set(), *lacking])]
        return lacking[-1]

    def count(self, full_text: str) -> int:
        each_once = {area_table.table: area_table for area_table in AREA_TABLES}
        return sum(len(self.of(area_table, full_text)) for area_table in each_once.values())


class Candidates:
    def __init__(self, matches: Matches, query: Query, filters: Mapping[str, str]) -> None:
        self.matches = matches
        self._db = db = matches.db
        self._query = query
        self._values = bound(filters)
        copied = _copied_by(db, filters["session"]) if "session" in filters else {}
        self._values |= copied
        self._conditions = [
            condition
            for name, condition in (
                ("session", _OWN_OR_COPIED if copied else "session = :session"),
                ("project", in_project("in_project")),
                ("among", "in_project in (select value from json_each(:among))"),
                ("since", "at >= :since_utc"),
                ("until", "at < :until_utc"),
                ("home", "home = :home"),
                ("program", "home in (select home from session_extents where program = :program)"),
            )
            if name in filters
        ]
        # How often the text of an injection was sent, by the id of its latest occurrence.
        self.repeats: dict[int, int] = {}
        self._text_ids: dict[int, int] = {}
        self.ids = [
            self._injections(area_table) if area_table.texts else self._in_table(area_table)
            for area_table in AREA_TABLES
        ]

    def drop_own_calls(self) -> None:
        """Otherwise a search through MCP finds itself, and the hits of every search before it."""
        for number, area_table in enumerate(AREA_TABLES):
            if column := {"tool_calls": "id", "tool_results": "result_id"}.get(area_table.table):
                self.ids[number] = self.ids[number] - self._ids(column, f"tool_calls where {IS_OWN_CALL}")

    def holding(self, number: int, full_text: str) -> set[int]:
        """Those of a table's candidates that also match this."""
        matching = self.matches.of(AREA_TABLES[number], full_text)
        if AREA_TABLES[number].texts:
            return {row_id for row_id, text_id in self._text_ids.items() if text_id in matching}
        return self.ids[number] & matching

    def newest_first(self, number: int, before: Key | None, ids: set[int]) -> Iterator[Key]:
        among = f"where id {_AMONG}" if len(ids) <= FEW else ""
        query = f"select coalesce(at, ''), id from {AREA_TABLES[number].rows} {among} order by at desc, id desc"
        for timestamp, row_id in self._db.execute(query, {"ids": _as_json(ids) if among else None}):
            if row_id in ids and (before is None or (timestamp, number, row_id) < before):
                yield Key(timestamp, number, row_id)

    def _in_table(self, area_table: AreaTable) -> set[int]:
        ids = self.matches.for_query(area_table, self._query)
        for condition in filter(None, [*self._conditions, area_table.only]):
            ids = self._narrowed(ids, area_table, condition)
        return ids

    def _injections(self, area_table: AreaTable) -> set[int]:
        """A reminder is sent thousands of times in the same words. Its latest occurrence stands for all."""
        conditions = " and ".join([f"text_id {_AMONG}", *(f"+{condition}" for condition in self._conditions)])
        for row_id, text_id, count, _ in self._db.execute(
            f"select id, text_id, count(*), max(at) from {area_table.rows} where {conditions} group by text_id",
            {**self._values, "ids": _as_json(self.matches.for_query(area_table, self._query))},
        ):
            self.repeats[row_id], self._text_ids[row_id] = count, text_id
        return set(self.repeats)

    def _narrowed(self, ids: set[int], area_table: AreaTable, condition: str) -> set[int]:
        if len(ids) <= FEW:
            return self._ids("id", f"{area_table.rows} where id {_AMONG} and +{condition}", ids=_as_json(ids))
        return ids & self._ids("id", f"{area_table.rows} where {condition}")

    def _ids(self, column: str, source: str, **values: str) -> set[int]:
        return _ids(self._db, column, source, {**self._values, **values})


def _ids(db: sqlite3.Connection, column: str, source: str, values: Mapping[str, str]) -> set[int]:
    # One JSON value crosses into Python many times faster than as many rows.
    return set(orjson.loads(db.execute(f"select json_group_array({column}) from {source}", values).fetchone()[0]))


def _copied_by(db: sqlite3.Connection, session_id: str) -> dict[str, str]:
    """A fork shows history whose rows are credited to other sessions. Empty if this session shares none."""
    thread = Thread(db, session_id)
    if thread.owners == [session_id]:
        return {}
    lines = lines_holding(thread, 0, len(thread.entries))
    return {"owners": as_json(thread.owners), "lines": as_json([f"{source}-{line}" for source, line in lines])}


def _as_json(ids: set[int]) -> str:
    return orjson.dumps(sorted(ids)).decode()
