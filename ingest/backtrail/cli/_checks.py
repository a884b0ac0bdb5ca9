"""Printing how each part is doing."""

from collections.abc import Sequence

import click

from backtrail.daemon.health import Check
from backtrail.lenses.terminal import printable

_COLOURS = {"ok": "green", "off": "yellow", "fault": "red"}


def say_checks(checks: Sequence[Check]) -> None:
    for check in checks:
        click.echo(
            f"{click.style(f'{check.state:<6}', fg=_COLOURS[check.state])} {check.part:<8} {printable(check.text)}"
        )
        if check.remedy:
            click.echo(f"{'':<16}{printable(check.remedy)}")
