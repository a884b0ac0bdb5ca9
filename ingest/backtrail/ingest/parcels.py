"""Rows made ready for SQLite, from a few megabytes of any files. Making them needs no access to the index."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

from backtrail.index.upserts import Layout, RowForm
from backtrail.ingest.repeats import Placed, Position, merge_repeats
from backtrail.parser import Row


class Bookmark(NamedTuple):
    """How far a file is read, and whose it is: columns of `sources`."""

    indexed_bytes: int
    resume_offset: int
    resume_line: int
    lines: int
    unfinished_bytes: int
    session_id: str | None
    agent_id: str | None
    project: str | None


class Refusal(NamedTuple):
    """A row that its table cannot hold."""

    source_id: int
    position: Position
    table: str
    cause: str


@dataclass
class Parcel:
    size: int = 0
    # The values of one row after another, for the columns of `Inserts`.
    values: dict[RowForm, list[Any]] = field(default_factory=dict)
    sessions: set[str | int] = field(default_factory=set)
    refusals: list[Refusal] = field(default_factory=list)
    # By source id: the time of the latest copy seen so far, and the bookmark of each file that was read to its end.
    copied_until: dict[int, str] = field(default_factory=dict)
    bookmarks: dict[int, Bookmark] = field(default_factory=dict)


class Packer:
    def __init__(self, layout: Layout) -> None:
        self.parcel = Parcel()
        self._layout = layout
        self._waiting: dict[str, list[Placed]] = defaultdict(list)

    def add(self, rows: Iterable[Row], position: Position) -> None:
        """The values may not change until they are packed."""
        waiting = self._waiting
        for table, values in rows:
            waiting[table].append((position, values))

    def pack(self, source_id: int, home: str | None, project: str | None) -> None:
        """Put the added rows, which are all from one file, into the parcel."""
        file = {"source_id": source_id, "home": home, "project": project}
        while self._waiting:
            table, waiting = self._waiting.popitem()
            for given, rows in _by_columns(waiting).items():
                if self._layout.has(table, given):
                    self._pack((table, given), rows, file)
                else:
                    self.parcel.refusals += [Refusal(source_id, at, table, "no such table or column") for at, _ in rows]

    def seal(self) -> Parcel:
        parcel, self.parcel = self.parcel, Parcel()
        return parcel

    def _pack(self, form: RowForm, rows: list[Placed], file: dict[str, Any]) -> None:
        inserts = self._layout.inserts(form)
        if "session_id" in form[1]:
            self.parcel.sessions.update([id for _, row in rows if isinstance(id := row["session_id"], (str, int))])
        rows = merge_repeats(inserts.table, rows)
        shared, width = [file[column] for column in inserts.file_columns], inserts.position_width
        offered: list[Any] = []
        for position, values in rows:
            offered += shared
            offered += position[:width]
            offered += values.values()
        # SQLite stores NaN as NULL, and Python binds a float four times as fast as None.
        null = math.nan
        self.parcel.values.setdefault(form, []).extend([null if value is None else value for value in offered])


def _by_columns(rows: list[Placed]) -> dict[tuple[str, ...], list[Placed]]:
    first = list(rows[0][1])
    # Nearly always so, and one comparison is much quicker than a look-up for each row.
    if list(chain.from_iterable(map(itemgetter(1), rows))) == first * len(rows):
        return {tuple(first): rows}
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[1])].append(row)
    return groups
