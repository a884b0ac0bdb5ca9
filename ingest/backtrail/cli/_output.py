"""How commands print."""

import json
import shutil
import sys
import textwrap
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

import click

from backtrail.terminal import printable

if TYPE_CHECKING:
    from backtrail.lenses.coverage import Gap

_FOLDED_WIDTH, _UNBROKEN_WIDTH = 19, 30
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def say(text: str = "", err: bool = False) -> None:
    click.echo(printable(text), err=err)


def say_json(value: object) -> None:
    say(json.dumps(value, indent=1, ensure_ascii=False, default=repr))


def default_format() -> str:
    return "table" if sys.stdout.isatty() else "md"


def _least_widths(headings: Sequence[str], rows: Sequence[Sequence[str]], folded: int = _FOLDED_WIDTH) -> list[int]:
    """A short cell stays on one line and an id in one piece. Prose can be folded."""
    from rich.cells import cell_len

    def least(cell: str) -> int:
        return max(min(cell_len(cell), folded), 0 if " " in cell else min(cell_len(cell), _UNBROKEN_WIDTH))

    return [
        max([*map(cell_len, title.split()), *(least(row[i]) for row in rows)], default=0)
        for i, title in enumerate(headings)
    ]


def _spare_width(widths: Sequence[int]) -> int:
    return shutil.get_terminal_size().columns - sum(widths) - 2 * (len(widths) - 1)


def _on_one_line(rows: Sequence[Sequence[str]]) -> list[list[str]]:
    return [[printable(" ".join(cell.split())) for cell in row] for row in rows]


def table_fits(headings: Sequence[str], rows: Sequence[Sequence[str]], folded: int = _FOLDED_WIDTH) -> bool:
    """`folded` is the least width to which prose may be folded."""
    return _spare_width(_least_widths(headings, _on_one_line(rows), folded)) >= 0


def say_table(headings: Sequence[str], rows: Sequence[Sequence[str]], right_aligned: Collection[int] = ()) -> None:
    """A table that fits the terminal, or a few lines for each row where it would not."""
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    if not table_fits(headings, rows):
        say_records(headings, rows)
        return
    cells = _on_one_line(rows)
    widths = _least_widths(headings, cells)
    wanted = [max((cell_len(row[i]) for row in cells), default=0) for i in range(len(headings))]
    for _ in range(_spare_width(widths)):
        if cramped := [i for i, width in enumerate(widths) if width < wanted[i]]:
            widths[min(cramped, key=widths.__getitem__)] += 1
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    for i, title in enumerate(headings):
        justify_right = i in right_aligned
        table.add_column(
            Text(printable(title)), justify="right" if justify_right else "left", overflow="fold", width=widths[i]
        )
    for row in cells:
        table.add_row(*map(Text, row))
    Console(highlight=False).print(table, "")


def say_records(
    headings: Sequence[str], rows: Sequence[Sequence[str]], blocks: Collection[int] = (), lead: bool = True
) -> None:
    """Each row as its labelled values, as many to a line as fit. The cells in `blocks` follow, with their own lines."""
    from rich.console import Console
    from rich.padding import Padding
    from rich.text import Text

    console = Console(highlight=False)
    indent = 2 if lead else 0
    for row in rows:
        lines = [Text()]
        for i, (title, cell) in enumerate(zip(headings, row, strict=True)):
            if cell and i not in blocks:
                value = printable(" ".join(cell.split()))
                field = Text(value, "bold") if lead and i == 0 else Text.assemble((printable(title), "dim"), " ", value)
                if lines[-1] and lines[-1].cell_len + 3 + field.cell_len > console.width - indent:
                    lines.append(Text())
                lines[-1].append("   " if lines[-1] else "").append_text(field)
        for i in blocks:
            styles = _DIFF_STYLES if headings[i] == "diff" else {}
            lines += [Text(line, styles.get(line[:1], "")) for line in printable(row[i]).split("\n") if row[i]]
        console.print(lines[0])
        for line in lines[1:]:
            console.print(Padding.indent(line, indent))
        console.print()


def say_wrapped(text: str, dim: bool = False, hanging: int = 0) -> None:
    """On a terminal, break lines between words. Elsewhere each stays whole, for grep."""
    text = printable(text)
    if sys.stdout.isatty():
        wrapper = textwrap.TextWrapper(
            shutil.get_terminal_size().columns,
            subsequent_indent=" " * hanging,
            break_long_words=False,
            break_on_hyphens=False,
        )
        text = "\n".join(map(wrapper.fill, text.split("\n")))
    click.secho(text, dim=dim or None)


def say_heading(text: str) -> None:
    click.secho(printable(text), bold=True)


def say_gaps(gaps: "Iterable[Gap]") -> None:
    say_heading("NOT measured")
    for gap in gaps:
        say_wrapped(f"- {gap.text}", hanging=2)
