"""What a report did NOT measure: lines worked out from the rows in view, and one sentence that is always true."""

import math
import re
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple
from urllib.parse import urlencode

from backtrail.lenses.in_view import bound, conditions, narrowed
from backtrail.lenses.metadata import DATABASE, bundled_metadata

# Weights. A line that is worked out from the rows has its own, or else the usual one.
NEVER_FOLDED = 1.0
_USUAL = 0.5
OF_THE_METHOD = 0.3
_FIXED = 0.0
_LEADING = 3


class Gap(NamedTuple):
    text: str
    # Where the site lists the rows concerned.
    rows: str | None = None
    # How much it could change the answer.
    weight: float = NEVER_FOLDED
    # Whether it tells of records that are missing from the figures.
    incomplete: bool = False

    def as_json(self) -> dict[str, str]:
        return {"text": self.text, "rows": self.rows} if self.rows else {"text": self.text}


class Folded(NamedTuple):
    leading: list[Gap]
    rest: list[Gap]
    fixed: list[Gap]


def by_weight(gaps: Iterable[Gap]) -> list[Gap]:
    return sorted(gaps, key=lambda gap: -gap.weight)


def folded(gaps: Iterable[Gap]) -> Folded:
    """For people: the few lines that could change the answer most, and the rest."""
    gaps = by_weight(gaps)
    lines = [gap for gap in gaps if gap.weight > _FIXED]
    shown = max(_LEADING, sum(gap.weight >= NEVER_FOLDED for gap in lines) + 1)
    # A fold takes as much room as one line.
    shown += len(lines) == shown + 1
    return Folded(lines[:shown], lines[shown:], gaps[len(lines) :])


def not_measured(
    db: sqlite3.Connection,
    about: Collection[str] | None = None,
    filters: Mapping[str, str] | None = None,
    whole_sessions: bool = False,
) -> list[Gap]:
    """`about` names the tables that the report reads; None stands for all of them.

    `filters` have been through `checked_filters`. With `whole_sessions`, their days pick sessions and not rows.
    """
    checks = [
        check
        for check in bundled_metadata()["plugins"]["backtrail"]["gaps"].values()
        if about is None or "about" not in check or set(check["about"]) & set(about)
    ]
    return [*gaps_from(db, checks, filters, whole_sessions), *fixed_gaps()]


def fixed_gaps() -> list[Gap]:
    return [Gap(text, weight=_FIXED) for text in bundled_metadata()["plugins"]["backtrail"]["never_measured"]]


def gaps_from(
    db: sqlite3.Connection,
    checks: Iterable[Mapping[str, Any]],
    filters: Mapping[str, str] | None = None,
    whole_sessions: bool = False,
) -> list[Gap]:
    gaps, filters = [], filters or {}
    values = defaultdict(str, bound(filters))
    for check in checks:
        tables = counted_tables(check)
        figures = figures_of(db.execute(narrowed(db, check["sql"], tables, filters, whole_sessions, "+"), values))
        if text := worded(check, figures):
            # Few rows can hold much of a sum, so the weight falls more slowly than their share.
            share = math.sqrt(min(figures["n"] / figures[check["of"]], 1)) if "of" in check else 1
            rows = _rows_in_view(db, check.get("rows"), filters, whole_sessions)
            gaps.append(Gap(text, rows, check.get("weight", _USUAL) * share, check.get("incomplete", False)))
    return by_weight(gaps)


def counted_tables(check: Mapping[str, Any]) -> list[str]:
    """The tables that filters narrow. Any other is only looked things up in, and stays whole."""
    return list(check.get("counts", re.findall(r"(?i)\bfrom\s+(\w+)", check["sql"])[:1]))


def _rows_in_view(
    db: sqlite3.Connection, address: str | None, filters: Mapping[str, str], whole_sessions: bool
) -> str | None:
    table = re.match(rf"/{DATABASE}/(\w+)", address or "")
    if not (table and filters):
        return address
    carried = {f"_{name}": filters[name] for name in conditions(db, table[1], filters)}
    if whole_sessions and carried.keys() & {"_since", "_until"}:
        carried["_whole_sessions"] = "1"
    return f"{address}{'&' if '?' in table.string else '?'}{urlencode(carried)}" if carried else address


def figures_of(cursor: sqlite3.Cursor) -> dict[str, Any]:
    return dict(zip((column[0] for column in cursor.description), cursor.fetchone() or (), strict=False))


def worded(entry: Mapping[str, Any], figures: Mapping[str, Any]) -> str | None:
    """The entry's `text` or `one`, filled in with its query's figures. None unless `n` is above zero."""
    if not figures.get("n"):
        return None
    wording: str = entry.get("one", entry["text"]) if figures["n"] == 1 else entry["text"]
    return wording.format(**figures)
