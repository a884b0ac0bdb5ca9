"""What `recover` and `blame` share. They import this when they run."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from backtrail.cli._output import say, say_gaps, say_heading, say_wrapped
from backtrail.cli._reading import say_rows
from backtrail.conversation.ids import short_id
from backtrail.evidence import open_evidence
from backtrail.files.contents import Contents
from backtrail.files.history import History, history_of
from backtrail.files.listing import is_named
from backtrail.index.database import read_index
from backtrail.lenses.display import heading, shown
from backtrail.lenses.exports import markdown_gaps, markdown_table, markdown_text
from backtrail.lenses.gaps import Gap, fixed_gaps
from backtrail.places import DataFolder
from backtrail.projects import is_whole_path, whole_path

_HEADINGS = {"timestamp": "time", "session_id": "session", "tool_use_id": "call"}


@contextmanager
def open_contents() -> Iterator[Contents]:
    folder = DataFolder.default()
    with read_index(folder) as db, open_evidence(folder) as evidence:
        yield Contents(db, evidence)


def paths_meant(typed: str) -> list[str]:
    """As typed, and then with links followed."""
    path = whole_path(typed) if is_whole_path(typed) else os.path.abspath(typed)
    return list(dict.fromkeys([path, os.path.realpath(path) if os.path.isabs(path) else path]))


def find_history(contents: Contents, typed: str) -> History:
    histories = [history_of(contents, path) for path in paths_meant(typed)]
    return max(histories, key=lambda history: (len(history.versions), is_named(history)))


def report(
    db: sqlite3.Connection,
    form: str,
    title: str,
    about: dict[str, Any],
    rows: list[dict[str, Any]],
    columns: Sequence[str],
    closing: str,
    gaps: list[Gap],
) -> None:
    gaps = [*gaps, *fixed_gaps()]
    if form == "json":
        say_rows(form, columns, rows, gaps, **about)
        return
    columns = [column for column in columns if any(row[column] not in (None, "") for row in rows)]
    headings = [_HEADINGS.get(column) or heading(column) for column in columns]
    cells = [[cell(db, column, row[column]) for column in columns] for row in rows]
    if form == "md":
        table = [markdown_table(headings, cells)] if rows else []
        say("\n\n".join([f"# {markdown_text(title)}", *table, markdown_text(closing), markdown_gaps(gaps)]))
        return
    if title:
        say_heading(title)
    if rows:
        from backtrail.cli._tables import say_table

        say_table(headings, cells)
    say_wrapped(closing)
    say()
    say_gaps(gaps)


def cell(db: sqlite3.Connection, column: str, value: Any) -> str:
    return "" if value is None else short_id(db, value) if column == "session_id" else shown(column, value)
