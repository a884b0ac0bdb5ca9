"""What a lens is, and which there are."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from backtrail.errors import BacktrailError
from backtrail.lenses.metadata import DATABASE, bundled_metadata
from backtrail.places import DataFolder

GRADES = ("measured", "estimated", "inferred")
_QUOTED_OR_COMMENT = re.compile(r"'[^']*'|\"[^\"]*\"|--[^\n]*|/\*(?s:.*?)\*/")
_READ_FROM = re.compile(r"(?i)\b(?:from|join)\s+((?:\w+(?:\s+as)?(?:\s+\w+)?\s*,\s*)*\w+)")


@dataclass(frozen=True)
class Lens:
    name: str
    # The user's question.
    title: str
    sql: str
    description: str = ""
    group: str = "Other"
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
    # The lenses that hold the rest of its answer.
    related: list[str] = field(default_factory=list)
    # Whether its page draws the observed transitions between states.
    state_diagram: bool = False
    # Why it may have no rows, and what would fill it.
    empty: str = "Nothing in the index matches."
    # How it earns a place on the overview: `level`, `text`, `one`, and `sql` that selects `n` from `lens`.
    worth_a_look: dict[str, str] = field(default_factory=dict)
    # Set for a lens from the user's own file.
    own: bool = False

    @property
    def parameters(self) -> list[str]:
        return list(dict.fromkeys(re.findall(r":([A-Za-z_]\w*)", _QUOTED_OR_COMMENT.sub("", self.sql))))

    def values(self, filters: Mapping[str, str]) -> dict[str, str]:
        """What to bind. A parameter that is not given is empty."""
        return {name: filters.get(name, "") for name in self.parameters}

    def followed_by(self, query: str) -> str:
        """`query` with this lens's rows as `lens`."""
        return f"with lens as (\n{self.sql}\n) {query}"

    @property
    def tables(self) -> set[str]:
        """Only what follows FROM or JOIN, since a column such as `sessions` can have a table's name."""
        bare = _QUOTED_OR_COMMENT.sub(lambda found: found[0].strip('"') if found[0][0] == '"' else "", self.sql)
        return set(self.about or re.findall(r"\w+", " ".join(_READ_FROM.findall(bare)).lower()))


def built_in_lenses() -> dict[str, Lens]:
    queries = bundled_metadata()["databases"][DATABASE]["queries"]
    return {name: Lens(name, **definition) for name, definition in queries.items()}


def all_lenses(folder: DataFolder) -> dict[str, Lens]:
    from backtrail.lenses.own import own_lenses

    return built_in_lenses() | own_lenses(folder).lenses


def lens_faults(folder: DataFolder) -> list[str]:
    """Why some of the user's own lenses are missing from `all_lenses`."""
    from backtrail.lenses.own import own_lenses

    return own_lenses(folder).faults


def find_lens(folder: DataFolder, name: str) -> Lens:
    lenses = all_lenses(folder)
    if lens := lenses.get(name) or lenses.get(name.replace("_", "-")):
        return lens
    faults = lens_faults(folder)
    if own_fault := next((fault for fault in faults if fault.startswith(f"The lens {name} ")), None):
        raise BacktrailError(own_fault)
    raise BacktrailError(
        " ".join([*faults, f"There is no lens called {name}. There are: {', '.join(sorted(lenses))}."])
    )
