"""Merging rows with one key as their upserts would, which spares SQLite rewriting every index for each.

Every line of a response repeats its usage, so half of the rows offered for `api_calls` are such repeats.
"""

from operator import itemgetter
from typing import Any

from backtrail.parser import Table

Position = tuple[int, int, int]
"""A record's line, the offset of that line, and its place among the records salvaged from it."""

Placed = tuple[Position, dict[str, Any]]

# Where a placed row has its line.
_LINE = (0, 0)


def merge_repeats(table: Table, rows: list[Placed]) -> list[Placed]:
    """`rows` are from one file and give the same columns. Those that are not merged here are left to SQL."""
    given = rows[0][1].keys()
    terms = {term.removeprefix("-"): term.startswith("-") for term in table.prefer if term != "source_rank"}
    if not given >= {*table.key, *terms.keys() - {"source_line"}}:
        return rows
    keys = list(map(itemgetter(*table.key), map(itemgetter(1), rows)))
    standing = [(*(_LINE if name == "source_line" else (1, name)), descending) for name, descending in terms.items()]
    extremes = [(column, max) for column in table.largest if column in given]
    extremes += [(column, min) for column in table.smallest if column in given]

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
