"""Merging rows with one key as their upserts would, which spares SQLite rewriting every index for each.

Every line of a response repeats its usage, so half of the rows offered for `api_calls` are such repeats.
"""

from operator import itemgetter
from typing import Any

from backtrail.parser import Table

Values = tuple[Any, ...]


def merge_repeats(table: Table, columns: tuple[str, ...], rows: list[Values]) -> list[Values]:
    """`rows` are from one file. Those that are not merged here are left to SQL."""
    place = {column: number for number, column in enumerate(columns)}
    terms = [term for term in table.prefer if term != "source_rank"]
    if not place.keys() >= {*table.key, *(term.removeprefix("-") for term in terms)}:
        return rows
    key_of = itemgetter(*(place[column] for column in table.key))
    keys = list(map(key_of, rows))
    if len(set(keys)) == len(rows):
        return rows
    standing = [(place[term.removeprefix("-")], term.startswith("-")) for term in terms]
    extremes = [(place[column], max) for column in table.largest if column in place]
    extremes += [(place[column], min) for column in table.smallest if column in place]

    def merged(old: Values, new: Values) -> Values:
        owner = new
        for number, descending in standing:
            # NULL is not even equal to itself, and raises TypeError here.
            if old[number] is None or old[number] != new[number]:
                owner = new if (new[number] < old[number]) != descending else old
                break
        values = list(owner)
        for number, pick in extremes:
            first, second = old[number], new[number]
            if first != second:
                values[number] = second if first is None else first if second is None else pick(first, second)
        return tuple(values)

    kept: dict[Any, Values] = {}
    try:
        for key, row in zip(keys, rows, strict=True):
            kept[key] = merged(kept[key], row) if key in kept else row
    except TypeError:
        return rows
    # To SQL, no two NULLs are the same key.
    has_null = any(row[place[column]] is None for column in table.key for row in kept.values())
    return rows if has_null else list(kept.values())
