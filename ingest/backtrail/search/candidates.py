"""The rows that the index offers for a query, newest first.

A common word matches most rows of a large table. Reading even one column of each takes seconds, so the work is done
on sets of ids that come from indexes alone, and rows are read only when there are few.
"""

import sqlite3
from collections.abc import Iterator, Mapping
from datetime import date
from typing import NamedTuple

import orjson

from backtrail.conversation.parts import as_json, lines_holding
from backtrail.conversation.thread import Thread
from backtrail.index.own_calls import IS_OWN_CALL
from backtrail.index.projects import in_project
from backtrail.search.areas import AREA_TABLES, AreaTable
from backtrail.search.query import Query
from backtrail.times import midnight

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


class Candidates:
    def __init__(self, db: sqlite3.Connection, query: Query, filters: Mapping[str, str]) -> None:
        self._db = db
        self._full_text = query.full_text
        self._values = {**filters, **_span(filters), "query": query.full_text}
        copied = _copied_by(db, filters["session"]) if "session" in filters else {}
        self._values |= copied
        self._conditions = [
            condition
            for name, condition in (
                ("session", _OWN_OR_COPIED if copied else "session = :session"),
                ("project", in_project("in_project")),
                ("among", "in_project in (select value from json_each(:among))"),
                ("since", "at >= :since"),
                ("until", "at < :until"),
            )
            if name in filters
        ]
        self._matching: dict[str, set[int]] = {}
        # How often the text of an injection was sent, by the id of its latest occurrence.
        self.repeats: dict[int, int] = {}
        self.ids = [
            self._injections(area_table) if area_table.texts else self._in_table(area_table)
            for area_table in AREA_TABLES
        ]

    def drop_own_calls(self) -> None:
        """Otherwise a search through MCP finds itself, and the hits of every search before it."""
        for area_table, ids in zip(AREA_TABLES, self.ids, strict=True):
            if column := {"tool_calls": "id", "tool_results": "result_id"}.get(area_table.table):
                ids -= self._ids(column, f"tool_calls where {IS_OWN_CALL}")

    def newest_first(self, number: int, before: Key | None) -> Iterator[Key]:
        ids = self.ids[number]
        among = f"where id {_AMONG}" if len(ids) <= FEW else ""
        query = f"select coalesce(at, ''), id from {AREA_TABLES[number].rows} {among} order by at desc, id desc"
        for timestamp, row_id in self._db.execute(query, {"ids": _as_json(ids) if among else None}):
            if row_id in ids and (before is None or (timestamp, number, row_id) < before):
                yield Key(timestamp, number, row_id)

    def _in_table(self, area_table: AreaTable) -> set[int]:
        ids = self._matches(area_table.table)
        for condition in filter(None, [*self._conditions, area_table.only]):
            ids = self._narrowed(ids, area_table, condition)
        return ids

    def _injections(self, area_table: AreaTable) -> set[int]:
        """A reminder is sent thousands of times in the same words. Its latest occurrence stands for all."""
        conditions = " and ".join([f"text_id {_AMONG}", *(f"+{condition}" for condition in self._conditions)])
        self.repeats = {
            row_id: count
            for row_id, count, _ in self._db.execute(
                f"select id, count(*), max(at) from {area_table.rows} where {conditions} group by text_id",
                {**self._values, "ids": _as_json(self._matches(area_table.texts))},
            )
        }
        return set(self.repeats)

    def _matches(self, table: str) -> set[int]:
        if table not in self._matching:
            indexes = f"{table}_fts", f"{table}_fts_spaced"
            sources = [f"{index} where {index} match :query" for index in indexes] if self._full_text else [table]
            self._matching[table] = set().union(*(self._ids("rowid", source) for source in sources))
        return self._matching[table]

    def _narrowed(self, ids: set[int], area_table: AreaTable, condition: str) -> set[int]:
        if len(ids) <= FEW:
            return self._ids("id", f"{area_table.rows} where id {_AMONG} and +{condition}", ids=_as_json(ids))
        return ids & self._ids("id", f"{area_table.rows} where {condition}")

    def _ids(self, column: str, source: str, **values: str) -> set[int]:
        # One JSON value crosses into Python many times faster than as many rows.
        query = f"select json_group_array({column}) from {source}"
        return set(orjson.loads(self._db.execute(query, {**self._values, **values}).fetchone()[0]))


def _copied_by(db: sqlite3.Connection, session_id: str) -> dict[str, str]:
    """A fork shows history whose rows are credited to other sessions. Empty if this session shares none."""
    thread = Thread(db, session_id)
    if thread.owners == [session_id]:
        return {}
    lines = lines_holding(thread, 0, len(thread.entries))
    return {"owners": as_json(thread.owners), "lines": as_json([f"{source}-{line}" for source, line in lines])}


def _as_json(ids: set[int]) -> str:
    return orjson.dumps(sorted(ids)).decode()


def _span(filters: Mapping[str, str]) -> dict[str, str]:
    """The first and last day, in the viewer's zone, as the stored times between which they lie."""
    ends = ("since", 0), ("until", 1)
    return {name: midnight(date.fromisoformat(filters[name]), days) for name, days in ends if name in filters}
