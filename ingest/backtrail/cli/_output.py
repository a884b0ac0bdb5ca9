"""How commands print."""

import json
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from backtrail.lenses.display import printable

if TYPE_CHECKING:
    from backtrail.lenses.gaps import Gap


_TOLD_TO_RUN = "told to run backtrail"


@contextmanager
def noting_the_command() -> Iterator[None]:
    """If a message says to run `backtrail` and that would fail, end by saying what to type.

    The messages themselves stay as they are, since they may quote a transcript.
    """
    meta = click.get_current_context().meta
    try:
        yield
    except click.ClickException as error:
        _watch(error.message)
        if meta.pop(_TOLD_TO_RUN, False) and (note := _path_note()):
            error.show()
            click.echo(note, err=True)
            raise click.exceptions.Exit(error.exit_code) from error
        raise
    finally:
        if meta.get(_TOLD_TO_RUN) and (note := _path_note()):
            click.echo(note, err=True)


def _watch(text: str) -> None:
    if "`backtrail" in text and (ctx := click.get_current_context(silent=True)):
        ctx.meta[_TOLD_TO_RUN] = True


def _path_note() -> str:
    from backtrail.invocation import path_note

    return printable(path_note())


def say(text: str = "", err: bool = False) -> None:
    _watch(text)
    click.echo(printable(text), err=err)


def say_json(value: object) -> None:
    click.echo(printable(json.dumps(value, indent=1, ensure_ascii=False, default=repr)))


def default_format() -> str:
    return "table" if sys.stdout.isatty() else "md"


def say_wrapped(text: str, dim: bool = False, hanging: int = 0) -> None:
    """On a terminal, break lines between words. Elsewhere each stays whole, for grep."""
    _watch(text)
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
