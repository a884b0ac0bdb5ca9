"""Rows made ready for SQLite, from a few megabytes of any files. Making them needs no access to the index."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

from backtrail.index.upserts import Layout, RowForm
from backtrail.masking.known import Clue
from backtrail.parser import Table
from backtrail.projects import repository

Position = tuple[int, int, int]
"""A record's line, the offset of that line, and its place among the records salvaged from it."""

Placed = tuple[Position, dict[str, Any]]

# Where a placed row has its line.
_LINE = (0, 0)


class Bookmark(NamedTuple):
    """How far a file is read, and whose it is: a row of `sources`."""

    id: int
    bytes: int
    indexed_bytes: int
    resume_offset: int
    resume_line: int
    lines: int
    unfinished_bytes: int
    home: str | None
    session_id: str | None
    agent_id: str | None
    project: str | None
    copied_until: str | None
    memory: str | None


class RefusedRow(NamedTuple):
    """A row that its table cannot hold."""

    source_id: int
    position: Position
    table: str
    cause: str


@dataclass
class RowBatch:
    # How many bytes of the archive it stands for.
    size: int = 0
    # The values of one row after another, for the columns of `Inserts`.
    values: dict[RowForm, list[Any]] = field(default_factory=dict)
    sessions: set[str | int] = field(default_factory=set)
    refused: list[RefusedRow] = field(default_factory=list)
    # The time of the latest copy seen so far, by source id.
    copied_until: dict[int, str] = field(default_factory=dict)
    # By which to recognise the secrets that these lines are the first to name.
    clues: set[Clue] = field(default_factory=set)
    # One for each file that was read to its end.
    bookmarks: list[Bookmark] = field(default_factory=list)

    def add(
        self, layout: Layout, by_table: dict[str, list[Placed]], source_id: int, home: str | None, project: str | None
    ) -> None:
        """Take the rows out of `by_table`. They are all from one file."""
        file = {"source_id": source_id, "home": home, "project": project and repository(project)}
        while by_table:
            table, placed = by_table.popitem()
            for given, rows in _by_columns(placed).items():
                if layout.has(table, given):
                    self._add(layout, (table, given), rows, file)
                else:
                    self.refused += [RefusedRow(source_id, at, table, "no such table or column") for at, _ in rows]

    def _add(self, layout: Layout, form: RowForm, rows: list[Placed], file: dict[str, Any]) -> None:
        inserts = layout.inserts(form)
        if "session_id" in form[1]:
            self.sessions.update([id for _, row in rows if isinstance(id := row["session_id"], (str, int))])
        rows = merge_repeats(inserts.table, rows)
        shared, width = [file[column] for column in inserts.file_columns], inserts.position_width
        offered: list[Any] = []
        for position, values in rows:
            offered += shared
            offered += position[:width]
            offered += values.values()
        # SQLite stores NaN as NULL, and Python binds a float four times as fast as None.
        null = math.nan
        self.values.setdefault(form, []).extend([null if value is None else value for value in offered])


def _by_columns(rows: list[Placed]) -> dict[tuple[str, ...], list[Placed]]:
    first = list(rows[0][1])
    # Nearly always so, and one comparison is much quicker than a look-up for each row.
    if list(chain.from_iterable(map(itemgetter(1), rows))) == first * len(rows):
        return {tuple(first): rows}
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[1])].append(row)
    return groups


def merge_repeats(table: Table, rows: list[Placed]) -> list[Placed]:
    """Merge rows with one key as their upserts would, which spares SQLite rewriting every index for each.

    Every line of a response repeats its usage, so half of the rows offered for `api_calls` are such repeats.
    `rows` are from one file and give the same columns. Those that are not merged here are left to SQL.
    """
    given = rows[0][1].keys()
    terms = {term.removeprefix("-"): term.startswith("-") for term in table.prefer if term != "source_rank"}
    if not given >= {*table.key, *terms.keys() - {"source_line"}}:
        return rows
    keys = list(map(itemgetter(*table.key), map(itemgetter(1), rows)))
    standing = [(*(_LINE if name == "source_line" else (1, name)), descending) for name, descending in terms.items()]
    extremes = [(column, max) for column in table.largest if column in given]
    extremes += [(column, min) for column in table.smallest if column in given]
    snapshot = [column for column in table.snapshot if column in given]

    def merged(old: Any, new: Any) -> Placed:
        owner = new
        for part, place, descending in standing:
            first, second = old[part][place], new[part][place]
            # NULL is not even equal to itself, and raises TypeError here.
            if first is None or first != second:
                owner = new if (second < first) != descending else old
                break
        values, earlier, later = owner[1].copy(), old[1], new[1]
        for column, pick in extremes:
            first, second = earlier[column], later[column]
            if first != second:
                values[column] = second if first is None else first if second is None else pick(first, second)
        for column in snapshot:
            first, second = earlier[column], later[column]
            if first != second:
                fuller = later if first is None or (second is not None and second > first) else earlier
                values.update({name: fuller[name] for name in snapshot})
                break
        return owner[0], values

    kept: dict[Any, Placed] = {}
    try:
        if len(set(keys)) == len(rows):
            return rows
        for key, row in zip(keys, rows, strict=True):
            kept[key] = merged(kept[key], row) if key in kept else row
    except TypeError:
        return rows
    # To SQL, no two NULLs are the same key.
    has_null = None in kept if len(table.key) == 1 else any(None in key for key in kept)
    return rows if has_null else list(kept.values())
