"""Laying rows out to the terminal's width. rich is slow to import, so a command imports this when it runs."""

import re
from collections.abc import Collection, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from backtrail.lenses.display import printable

_FOLDED_WIDTH, _UNBROKEN_WIDTH = 19, 30
# As a last resort a time takes two lines, and a long name is broken. A figure never is.
TIGHT = 10
_FIGURE = re.compile(r"[≥ $-]*[\d,.]+ ?(%|\w{1,3})?")
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def _least_widths(headings: Sequence[str], rows: Sequence[Sequence[str]], folded: int = _FOLDED_WIDTH) -> list[int]:
    """A short cell stays on one line and an id in one piece. Prose can be folded, and a heading take two lines."""

    def least(cell: str) -> int:
        if _FIGURE.fullmatch(cell):
            return min(cell_len(cell), _UNBROKEN_WIDTH)
        unbroken = _FOLDED_WIDTH if folded == TIGHT else _UNBROKEN_WIDTH
        return max(min(cell_len(cell), folded), 0 if " " in cell else min(cell_len(cell), unbroken))

    def least_above(title: str) -> int:
        words = title.split()
        if folded == TIGHT:
            return max(map(cell_len, words), default=0)
        halves = ((" ".join(words[:n]), " ".join(words[n:])) for n in range(len(words) + 1))
        return min(max(map(cell_len, pair)) for pair in halves)

    return [max([least_above(title), *(least(row[i]) for row in rows)]) for i, title in enumerate(headings)]


def _spare_width(widths: Sequence[int]) -> int:
    # The width that will be printed to. On Windows it can be one less than the terminal's.
    return Console().width - sum(widths) - 2 * (len(widths) - 1)


def _on_one_line(rows: Sequence[Sequence[str]]) -> list[list[str]]:
    return [[printable(" ".join(cell.split())) for cell in row] for row in rows]


def table_fits(headings: Sequence[str], rows: Sequence[Sequence[str]], folded: int = _FOLDED_WIDTH) -> bool:
    """`folded` is the least width to which prose may be folded."""
    return _spare_width(_least_widths(headings, _on_one_line(rows), folded)) >= 0


def say_table(
    headings: Sequence[str],
    rows: Sequence[Sequence[str]],
    right_aligned: Collection[int] = (),
    folded: int = _FOLDED_WIDTH,
) -> None:
    """A table that fits the terminal, or a few lines for each row where it would not."""
    if not table_fits(headings, rows, folded):
        say_records(headings, rows)
        return
    cells = _on_one_line(rows)
    widths = _least_widths(headings, cells, folded)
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
