"""What a report did NOT measure: a fixed part, and a part worked out from the index."""

import sqlite3
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from backtrail.lenses.metadata import bundled_metadata


class Gap(NamedTuple):
    text: str
    # Where the site lists the rows concerned.
    rows: str | None = None

    def as_json(self) -> dict[str, str]:
        return {"text": self.text, "rows": self.rows} if self.rows else {"text": self.text}


def not_measured(db: sqlite3.Connection, about: Collection[str] | None = None) -> list[Gap]:
    """`about` names the tables that the report reads; None stands for all of them."""
    return [*computed_gaps(db, about), *fixed_gaps()]


def fixed_gaps() -> list[Gap]:
    return [Gap(text) for text in bundled_metadata()["plugins"]["backtrail"]["never_measured"]]


def computed_gaps(db: sqlite3.Connection, about: Collection[str] | None = None) -> list[Gap]:
    checks = bundled_metadata()["plugins"]["backtrail"]["gaps"].values()
    return gaps_from(
        db,
        [check for check in checks if about is None or "about" not in check or set(check["about"]) & set(about)],
    )


def gaps_from(db: sqlite3.Connection, checks: Iterable[Mapping[str, Any]]) -> list[Gap]:
    return [Gap(text, check.get("rows")) for check in checks if (text := worded(check, db.execute(check["sql"])))]


def worded(entry: Mapping[str, Any], cursor: sqlite3.Cursor) -> str | None:
    """The entry's `text` or `one`, filled in with its query's figures. None unless `n` is above zero."""
    figures = dict(zip((column[0] for column in cursor.description), cursor.fetchone() or (), strict=False))
    if not figures.get("n"):
        return None
    wording: str = entry.get("one", entry["text"]) if figures["n"] == 1 else entry["text"]
    return wording.format(**figures)
