"""The lenses as lists show them: a few questions, each with the other lenses that belong to it as its tabs."""

import sqlite3
from collections.abc import Collection, Mapping
from typing import NamedTuple

from backtrail.lenses.definitions import Lens

HOW_TO_GET = {
    "recorder": "These need the recorder, which logs Claude Code's hook events. `backtrail hooks install` starts it.",
    "harness": (
        "These need a harness: plugins and hooks that keep logs of their own in a project. "
        "`backtrail ingest --harness DIR` reads its logs, and a hook of yours can write one with `backtrail record`."
    ),
}


class Contents(NamedTuple):
    # For each heading its questions, and for each question its lenses, of which the first stands for it.
    groups: dict[str, list[list[Lens]]]
    # The lenses that have no data yet, under the sentence that says how to get it.
    waiting: dict[str, list[Lens]]


def without_data(db: sqlite3.Connection, lenses: Collection[Lens]) -> set[str]:
    """Of the lenses that need more than transcripts, those that have nothing to look at."""
    needy = (lens for lens in lenses if lens.needs)
    return {lens.name for lens in needy if not db.execute(f"select 1 from {lens.looks_at} limit 1").fetchone()}


def contents(lenses: Mapping[str, Lens], waiting: Collection[str]) -> Contents:
    found = Contents({}, {})
    for lens in sorted(lenses.values(), key=lambda lens: lens.place):
        if lens.name in waiting:
            found.waiting.setdefault(HOW_TO_GET[lens.needs], []).append(lens)
        elif not lens.tab_of:
            found.groups.setdefault(lens.group, []).append(tabs_of(lens, lenses, waiting))
    return found


def tabs_of(lens: Lens, lenses: Mapping[str, Lens], waiting: Collection[str] = ()) -> list[Lens]:
    """The lenses of this one's question, itself among them."""
    question = lens.tab_of or lens.name
    tabs = [other for other in lenses.values() if question in (other.name, other.tab_of)]
    return sorted((tab for tab in tabs if tab.name == lens.name or tab.name not in waiting), key=lambda tab: tab.place)
