"""How commands print."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

from backtrail.terminal import printable

if TYPE_CHECKING:
    from backtrail.lenses.coverage import Gap


def say(text: str = "", err: bool = False) -> None:
    click.echo(printable(text), err=err)


def say_json(value: object) -> None:
    say(json.dumps(value, indent=1, ensure_ascii=False, default=repr))


def default_format() -> str:
    return "table" if sys.stdout.isatty() else "md"


def say_table(headings: Sequence[str], rows: Sequence[Sequence[str]], right_aligned: Iterable[int] = ()) -> None:
    """A table that fits the terminal, or one block for each row where it would not."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console(highlight=False)
    cells = [[printable(" ".join(cell.split())) for cell in row] for row in rows]
    figures = set(right_aligned)
    widths = [
        max(*map(len, [*title.split(), ""]), *(min(len(row[i]), 18) for row in cells), 0)
        for i, title in enumerate(headings)
    ]
    if sum(widths) + 2 * len(widths) > console.width:
        for row in cells:
            block = Table.grid(padding=(0, 2))
            block.add_column(style="dim")
            block.add_column(overflow="fold")
            for title, cell in zip(headings, row, strict=True):
                if cell:
                    block.add_row(Text(printable(title)), Text(cell))
            console.print(block, "")
        return
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    for i, title in enumerate(headings):
        justify_right = i in figures
        table.add_column(
            Text(printable(title)),
            justify="right" if justify_right else "left",
            overflow="fold",
            min_width=widths[i],
            width=widths[i] if justify_right else None,
        )
    for row in cells:
        table.add_row(*map(Text, row))
    console.print(table, "")


def say_heading(text: str) -> None:
    click.secho(printable(text), bold=True)


def say_gaps(gaps: "Iterable[Gap]") -> None:
    say_heading("NOT measured")
    for gap in gaps:
        say(f"- {gap.text}")
