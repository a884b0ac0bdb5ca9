"""What a lens is, and those of metadata.yml."""

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from backtrail.errors import BacktrailError
from backtrail.index.projects import with_folders_below
from backtrail.lenses.display import heading
from backtrail.lenses.in_view import with_session_traits
from backtrail.lenses.metadata import DATABASE, bundled_metadata

GRADES = ("measured", "estimated", "inferred")
LEVELS = ("alarm", "warning", "note")
COUNT_OF_ROWS = "select count(*) as n from lens"
QUOTED_OR_COMMENT = re.compile(r"'[^']*'|\"[^\"]*\"|--[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
_READ_FROM = re.compile(r"(?i)\b(?:from|join)\s+((?:\w+(?:\s+as)?(?:\s+\w+)?\s*,\s*)*\w+)")


@dataclass(frozen=True)
class Lens:
    name: str
    # The user's question.
    title: str
    sql: str
    # The sentence that opens its report, as `answers` describes it. It can name totals, `rows` and the first row.
    answer: str = "This lens found {rows:row}."
    # One row of further figures for the answer, selected like `totals`.
    answer_from: str | None = None
    # Its method.
    description: str = ""
    # Its heading in lists, its place there, the lens whose question it belongs to, and the label of its tab.
    # For a built-in lens these come from `questions` in metadata.yml.
    group: str = "Other"
    place: int = sys.maxsize
    tab_of: str | None = None
    tab: str = ""
    # Set if transcripts alone do not give it data: "recorder" or "harness". Lists fold it away until it has some.
    needs: str = ""
    # Column to what people read above it.
    headings: dict[str, str] = field(default_factory=dict)
    # Column to grade. An estimate names its formula, and an inference its rule, after a colon.
    grades: dict[str, str] = field(default_factory=dict)
    not_measured: list[str] = field(default_factory=list)
    # The tables whose NOT measured lines it carries, if not those that its SQL names.
    about: list[str] = field(default_factory=list)
    # One row of headline figures, selected from the lens's own rows, which it sees as `lens`.
    totals: str | None = None
    # For a lens whose SQL limits its own rows, the total that counts them all.
    counted_by: str | None = None
    chart: dict[str, Any] | None = None
    # Column to the address of the rows behind it, with other columns in braces.
    links: dict[str, str] = field(default_factory=dict)
    # The columns that a narrow terminal keeps. Without any, it gives each row several lines.
    essential: list[str] = field(default_factory=list)
    # Whether its page draws the observed transitions between states.
    state_diagram: bool = False
    # Whether days pick sessions, each of which then counts whole.
    whole_sessions: bool = False
    # The rows that it examines: a table, with a `where` if not all of them. Without any, it had nothing to look at.
    looks_at: str = "session_extents"
    # Set if only this program's records can answer it. It leaves other sessions out, and says so.
    only_for: str | None = None
    # What it says if it looked and found nothing.
    empty: str = "Nothing in the index matches."
    # What it says if it had nothing to look at, and how to get something.
    no_data: str = "The index has none of the records that this lens reads."
    # How it earns a place on the overview: `level`, `text`, `one`, and `sql` that selects `n` from `lens`.
    worth_a_look: dict[str, str] = field(default_factory=dict)
    # Its views: for each value of the parameter `by`, the fields that then differ.
    by: dict[str, dict[str, Any]] = field(default_factory=dict)
    # The columns that say what a row is about. Those of the other values of `by` are left out.
    keys: list[str] = field(default_factory=list)
    # Set for a lens from the user's own file.
    own: bool = False

    def __post_init__(self) -> None:
        for key in "sql", "totals":
            if sql := getattr(self, key):
                object.__setattr__(self, key, with_session_traits(with_folders_below(sql), self.only_for))

    @property
    def parameters(self) -> list[str]:
        named = re.findall(r":([A-Za-z_]\w*)", QUOTED_OR_COMMENT.sub("", self.sql))
        return list(dict.fromkeys([*named, *["by"] * bool(self.by)]))

    def grouped(self, by: str) -> "Lens":
        if not (by and self.by):
            return self
        if by not in self.by:
            raise BacktrailError(f"The lens {self.name} has no view by {by}. It has: {', '.join(self.by)}.")
        return replace(self, **self.by[by])

    def heading(self, column: str) -> str:
        shared: dict[str, str] = bundled_metadata()["plugins"]["backtrail"]["headings"]
        return self.headings.get(column) or shared.get(column) or heading(column)

    def shown_of(self, columns: list[str]) -> list[str]:
        others = {key for view in self.by.values() for key in view.get("keys", ())} - set(self.keys)
        return [column for column in columns if column not in others]

    def takes(self, name: str) -> bool:
        """`top` works on every lens, and `days` on every lens that takes `since`."""
        return name == "top" or name in self.parameters or (name == "days" and "since" in self.parameters)

    def values(self, filters: Mapping[str, str]) -> dict[str, str]:
        """What to bind. A parameter that is not given is empty."""
        return {name: filters.get(name, "") for name in self.parameters}

    def followed_by(self, query: str) -> str:
        """`query` with this lens's rows as `lens`."""
        return f"with lens as (\n{self.sql}\n) {query}"

    @property
    def tables(self) -> set[str]:
        """Only what follows FROM or JOIN, since a column such as `sessions` can have a table's name."""
        bare = QUOTED_OR_COMMENT.sub(lambda found: found[0].strip('"') if found[0][0] == '"' else "", self.sql)
        return set(self.about or re.findall(r"\w+", " ".join(_READ_FROM.findall(bare)).lower()))


def built_in_lenses() -> dict[str, Lens]:
    queries = bundled_metadata()["databases"][DATABASE]["queries"]
    listed: dict[str, dict[str, Any]] = {}
    for group, questions in bundled_metadata()["plugins"]["backtrail"]["questions"].items():
        for tabs in questions:
            first = next(iter(tabs))
            for name, tab in tabs.items():
                tab_of = None if name == first else first
                listed[name] = {"group": group, "place": len(listed), "tab": tab, "tab_of": tab_of}
    return {name: Lens(name, **definition, **listed.get(name, {})) for name, definition in queries.items()}
