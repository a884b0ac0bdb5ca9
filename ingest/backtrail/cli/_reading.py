"""What the commands that find and read share: a current index, their options, the pager and rows in each format."""

import importlib
import io
import os
import shutil
import sqlite3
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click.shell_completion import CompletionItem

from backtrail.cli._output import default_format, say, say_json
from backtrail.errors import BacktrailError
from backtrail.lenses.display import heading, printable, shown
from backtrail.places import DataFolder

if TYPE_CHECKING:
    from backtrail.lenses.gaps import Gap

Command = TypeVar("Command", bound=Callable[..., None])
_COMPLETIONS = 50

format_option = click.option(
    "--format", "form", type=click.Choice(["table", "md", "json", "csv"]), default=default_format
)


def complete_session(ctx: click.Context, param: click.Parameter, start: str) -> list[CompletionItem]:
    query = "select id, title from sessions where instr(id, ?) = 1 order by ended_at desc"
    return [CompletionItem(id, help=printable(" ".join(title.split()))) for id, title in _offered(query, start)]


def _complete_project(ctx: click.Context, param: click.Parameter, start: str) -> list[str]:
    from backtrail.lenses.display import short_project_names

    projects = [path for (path,) in _offered("select distinct project from sessions where instr(project, ?)", start)]
    return [name for names in short_project_names(projects).items() for name in names[::-1] if name.startswith(start)]


def _offered(query: str, start: str) -> list[sqlite3.Row]:
    """A press of Tab waits for no ingest, and shows no error."""
    from backtrail.index.database import read_index

    with suppress(BacktrailError, sqlite3.Error), read_index(DataFolder.default(), even_if_outdated=True) as db:
        return [row for row in db.execute(query, [start]).fetchmany(_COMPLETIONS) if row[0].isprintable()]
    return []


def filter_options(command: Command) -> Command:
    for option in (
        click.option("--days", metavar="N", help="The last N days only."),
        click.option("--until", metavar="DAY", help="The last day."),
        click.option("--since", metavar="DAY", help="The first day, such as 2026-03-01."),
        click.option("--program", metavar="NAME", help="One program's sessions only: claude or codex."),
        click.option("--home", metavar="DIR", help="The path of a Claude or Codex home, or the end of it."),
        click.option("--session", metavar="ID", help="A session's id, or its start.", shell_complete=complete_session),
        click.option("--project", help="A project's path, or the end of it.", shell_complete=_complete_project),
    ):
        command = option(command)
    return command


def chosen_filters(db: sqlite3.Connection, given: dict[str, str | None]) -> dict[str, str]:
    """Checked, and with `days` as a first day."""
    from backtrail.lenses.filters import checked_filters, first_day

    filters = checked_filters(db, {name: value for name, value in given.items() if value})
    if "days" in filters:
        filters["since"] = first_day(filters)
        del filters["days"]
    return filters


@contextmanager
def current_index() -> "Iterator[tuple[sqlite3.Connection, list[Gap]]]":
    """The index once it has caught up with the disk, and a line for NOT measured if it could not."""
    from backtrail.index.database import read_index
    from backtrail.lenses.gaps import Gap

    folder, lacking = DataFolder.default(), None
    if folder.is_read_only:
        lacking = "Whatever happened since the last ingest: the data folder is read-only."
    elif has_usable_index(folder):
        lacking = _refresh_while_loading(folder)
    else:
        from backtrail.cli._progress import ingest_and_report
        from backtrail.ingest.one_pass import Request

        with redirect_stdout(sys.stderr):
            ingest_and_report(folder, Request())
    with read_index(folder) as db:
        yield db, [Gap(lacking)] if lacking else []


def _refresh_while_loading(folder: DataFolder) -> str | None:
    """The ingest is another process, so what answers need can be loaded meanwhile."""
    from concurrent.futures import ThreadPoolExecutor

    from backtrail.daemon.on_demand import OnDemand

    with ThreadPoolExecutor() as pool:
        lacking = pool.submit(OnDemand(folder).refresh)
        importlib.import_module("backtrail.search")
        importlib.import_module("backtrail.lenses.metadata").bundled_metadata()
        return lacking.result()


def has_usable_index(folder: DataFolder) -> bool:
    from backtrail.index.database import read_index

    with suppress(BacktrailError), read_index(folder):
        return True
    return False


class _Screen(io.StringIO):
    def isatty(self) -> bool:
        return True


@contextmanager
def paged() -> Iterator[None]:
    """On a terminal, what is printed within goes through the user's pager if it is taller than the window."""
    # The pager that comes with Windows garbles UTF-8.
    if not sys.stdout.isatty() or (sys.platform == "win32" and not os.environ.get("PAGER")):
        yield
        return
    with redirect_stdout(_Screen()) as screen:
        yield
    if (text := screen.getvalue()).count("\n") < shutil.get_terminal_size().lines:
        click.echo(text, nl=False)
    else:
        click.echo_via_pager(text.removesuffix("\n"))


def say_rows(form: str, columns: Sequence[str], rows: list[dict[str, Any]], gaps: "list[Gap]", /, **more: Any) -> None:
    """As `json`, `csv` or `md`. `more` is for JSON alone."""
    from backtrail.lenses.exports import csv_text, markdown_gaps, markdown_table

    if form == "json":
        say_json({**more, "rows": rows, "not_measured": [gap.as_json() for gap in gaps]})
    elif form == "csv":
        say_csv(csv_text(columns, ([row.get(column) for column in columns] for row in rows)), gaps)
    else:
        cells = ([shown(column, row.get(column)) for column in columns] for row in rows)
        say(f"{markdown_table(list(map(heading, columns)), cells)}\n\n{markdown_gaps(gaps)}")


def say_csv(table: str, gaps: "list[Gap]") -> None:
    from backtrail.lenses.exports import markdown_gaps

    click.echo("\r\n".join(map(printable, table.split("\r\n"))).encode(), nl=False)
    # CSV has no room for it, and a saved file must stay one table.
    say(markdown_gaps(gaps), err=True)
