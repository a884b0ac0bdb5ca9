"""What a parser is. Built-in parsers and third parties' are written against this module."""

import hashlib
import pkgutil
import sqlite3
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pluggy

from backtrail.parser.claims import Change, Claim, Home, Lineage, Mentions, Owner, Role, Root, Unit
from backtrail.parser.fields import Fields
from backtrail.places import DataFolder

if TYPE_CHECKING:
    from backtrail.archive.store import Archive

__all__ = [
    "FEW_ROWS",
    "Change",
    "Claim",
    "Fields",
    "Home",
    "Lineage",
    "Mentions",
    "Owner",
    "Parser",
    "Role",
    "Root",
    "Row",
    "Source",
    "Step",
    "Surroundings",
    "Table",
    "Unit",
    "hookimpl",
    "identity",
    "imported_on_use",
    "sql_beside",
]

hookimpl = pluggy.HookimplMarker("backtrail")

Row = tuple[str, dict[str, Any]]
"""A table's name, and values by column."""

FEW_ROWS = ("timestamp", "project")
"""As `Table.unindexed`, for a table with few or short rows. Its page scans it in no time."""

Step = str | Callable[[sqlite3.Connection], None]
"""SQL or a function, run on the index after each batch of files."""


@dataclass(slots=True)
class Source:
    """The file that a record comes from. What a parser sets here is kept between ingests."""

    kind: str
    root: str
    name: str
    version: int
    session_id: str | None = None
    agent_id: str | None = None
    project: str | None = None
    # The time of the latest record known to be a copy. The file that copied less owns a shared record.
    copied_until: str | None = None
    # What a parser wants to know of this file's earlier lines: small, and of JSON's types.
    memory: dict[str, Any] = field(default_factory=dict)
    # The line being parsed.
    line: int = 0
    # A parser that decodes text hands this to `mask_json`, so that the secrets in it are counted and masked elsewhere.
    decoded_secrets: list[Any] = field(default_factory=list)


@dataclass(frozen=True)
class Table:
    """How rows reach a table. Rows with equal `key` columns are one row, taken from the line that owns it."""

    name: str
    key: tuple[str, ...] = ("source_id", "source_line", "piece")
    # What makes a line the owner, least first. `source_rank` stands for the standing of its file.
    prefer: tuple[str, ...] = ("source_rank", "source_line")
    # Columns that take the extreme value over all lines, whichever owns the row.
    largest: tuple[str, ...] = ()
    smallest: tuple[str, ...] = ()
    # Columns under full-text search, in NAME_fts; `search_json` for those that hold JSON.
    search: tuple[str, ...] = ()
    search_json: tuple[str, ...] = ()
    # Columns that would be indexed as a matter of course, where no query earns it.
    unindexed: tuple[str, ...] = ()
    # Counts that are taken together from one line, whichever owns the row: the largest, compared in this order.
    # Only the last may hold text from the line, or a secret that is learnt later would stay in it.
    snapshot: tuple[str, ...] = ()
    # Columns with text that the parser decoded, as from base64, and masked itself. A new secret is looked for there.
    decoded: tuple[str, ...] = ()


class Surroundings(NamedTuple):
    data_folder: DataFolder
    # This machine's own Claude homes, and the folders in which their sessions ran.
    own_homes: list[Path]
    projects: list[Path]
    # Folders that the user named, by the kind of root that they were named as.
    named: Mapping[str, list[Path]]
    # False for the sample, which must take nothing from the environment or the user's home folder.
    discover: bool


@dataclass(frozen=True)
class Parser:
    name: str
    # Raise it whenever the same bytes would give other rows: indexes are then rebuilt.
    version: int
    claims: tuple[Claim, ...] = ()
    # Rows for one record. It may know of others only through `Source.memory`, so that files can arrive in any pieces.
    parse: Callable[[Fields, Source], Iterable[Row]] = lambda record, source: ()
    schema: str = ""
    tables: tuple[Table, ...] = ()
    # Steps, SQL or Python, that work out whatever spans records. They run after the derived tables are filled.
    settle: tuple[Step, ...] = ()
    # Plugins with a lower number settle first.
    settle_order: int = 5
    # Tells a whole record from an object nested in one, when a damaged line is salvaged.
    is_record: Callable[[dict[str, Any]], bool] | None = None
    # Folders to read besides the Claude homes.
    find_roots: Callable[[Surroundings], Iterable[Root]] | None = None
    # Runs at the end of every ingest, when all files are in.
    conclude: Callable[["Archive", sqlite3.Connection], None] | None = None
    # If any are named, `parse` is spared the records that have another `type`.
    record_types: tuple[str, ...] = ()
    # Steps that complete parsed rows from other lines. They run before the derived tables are filled.
    link: tuple[Step, ...] = ()
    # More about a root that holds sessions than its claims say.
    home: Home | None = None


def identity(*parts: object) -> int:
    """A 64-bit key for a row that has no id of its own."""
    digest = hashlib.sha256("\0".join(map(str, parts)).encode()).digest()
    return int.from_bytes(digest[:8], signed=True)


def imported_on_use(name: str) -> Callable[..., Any]:
    """The function `package.module:name`. An ingest with nothing to read would spend a fifth of its time on imports."""
    function = cache(lambda: pkgutil.resolve_name(name))
    return lambda *arguments: function()(*arguments)


def sql_beside(module_file: str, name: str) -> str:
    return Path(module_file).with_name(name).read_text(encoding="utf-8")
