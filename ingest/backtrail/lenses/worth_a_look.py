"""What deserves attention, as lenses and NOT measured lines declare it under `worth_a_look`."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from backtrail.errors import BacktrailError, is_corruption
from backtrail.lenses.definitions import COUNT_OF_ROWS, LEVELS, Lens
from backtrail.lenses.gaps import figures_of, worded
from backtrail.lenses.metadata import DATABASE, bundled_metadata
from backtrail.lenses.reports import time_limit


class Item(NamedTuple):
    level: str
    text: str
    rows: str | None
    # The filters that it was counted under.
    filters: Mapping[str, str]


def worth_a_look(db: sqlite3.Connection, lenses: Iterable[Lens], filters: Mapping[str, str]) -> list[Item]:
    """The gravest first. `filters` have been through `checked_filters`."""
    items = list(_from_gaps(db))
    for lens in lenses:
        if lens.worth_a_look:
            items += _from_lens(db, lens, filters)
    return sorted(items, key=lambda item: LEVELS.index(item.level))


def _from_gaps(db: sqlite3.Connection) -> Iterator[Item]:
    for gap in bundled_metadata()["plugins"]["backtrail"]["gaps"].values():
        if "worth_a_look" in gap:
            entry = {**gap, **gap["worth_a_look"]}
            if text := worded(entry, figures_of(db.execute(entry["sql"]))):
                yield Item(entry["level"], text, entry.get("rows"), {})


def _from_lens(db: sqlite3.Connection, lens: Lens, filters: Mapping[str, str]) -> list[Item]:
    entry, address = lens.worth_a_look, f"/{DATABASE}/{lens.name}"
    values = lens.values(filters)
    applied = {name: value for name, value in values.items() if value}
    try:
        sql = entry.get("sql", COUNT_OF_ROWS)
        with time_limit(db, lens):
            text = worded(entry, figures_of(db.execute(lens.followed_by(sql), values)))
    except (sqlite3.Error, BacktrailError, LookupError, ValueError, TypeError) as error:
        if isinstance(error, sqlite3.Error) and is_corruption(error):
            raise
        # Silence would pass for good news.
        return [Item("warning", f"The lens {lens.name} could not be checked: {error}.", address, applied)]
    return [Item(entry["level"], text, address, applied)] if text else []
