"""How commands print."""

import json
import shutil
import sys
import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from backtrail.lenses.display import printable

if TYPE_CHECKING:
    from backtrail.lenses.gaps import Gap


def say(text: str = "", err: bool = False) -> None:
    click.echo(printable(text), err=err)


def say_json(value: object) -> None:
    say(json.dumps(value, indent=1, ensure_ascii=False, default=repr))


def default_format() -> str:
    return "table" if sys.stdout.isatty() else "md"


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
    from backtrail.lenses.gaps import folded

    leading, rest, fixed = folded(gaps)
    say_heading("NOT measured")
    for gap in leading:
        say_wrapped(f"- {gap.text}", hanging=2)
    if rest:
        say_wrapped(f"- And {len(rest)} more, which `--format json` lists.", hanging=2)
    for gap in fixed:
        say_wrapped(f"- {gap.text}", dim=True, hanging=2)
