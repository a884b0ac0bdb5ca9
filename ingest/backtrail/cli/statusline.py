import sys
import time
from contextlib import suppress
from pathlib import Path

import click

from backtrail.cli._output import say
from backtrail.cli.hooks import claude_home_option, dry_run_option, say_change


@click.group("statusline", invoke_without_command=True)
@click.pass_context
def command(ctx: click.Context) -> None:
    """Show your usage limits in Claude Code's status line, and record them.

    Alone, it reads what Claude Code sends to a status line from standard input, prints the line and records the limits.

    Example: backtrail statusline install
    """
    from backtrail.hooks import status_line

    if ctx.invoked_subcommand:
        return
    if sys.stdin.isatty():
        raise click.UsageError("This reads JSON from Claude Code. To set that up, run `backtrail statusline install`.")
    payload = status_line.parse(sys.stdin.buffer.read())
    say(status_line.line(payload, time.time()))
    if limits := status_line.readings(payload):
        with suppress(OSError):
            status_line.record_in_data_folder(payload, limits)


@command.command()
@dry_run_option
@claude_home_option
def install(dry_run: bool, claude_home: Path | None) -> None:
    """Add the status line to Claude Code's settings.json. One that you already have looks as before.

    Example: backtrail statusline install --dry-run
    """
    from backtrail.hooks import status_line_setting

    change = status_line_setting.install(claude_home=claude_home, dry_run=dry_run)
    if not change.diff:
        say(f"The status line is already installed in {change.settings}.")
        return
    say_change(change, dry_run, f"{'Would install' if dry_run else 'Installed'} the status line in {change.settings}.")
    if change.users_own is not None:
        say("Your own command still draws the line. Backtrail only records the limits.")
    if not dry_run:
        say("See the readings with `backtrail lens limits`; undo with `backtrail statusline uninstall`.")


@command.command()
@dry_run_option
@claude_home_option
def uninstall(dry_run: bool, claude_home: Path | None) -> None:
    """Put the status line back as it was, and keep the readings.

    Example: backtrail statusline uninstall
    """
    from backtrail.hooks import status_line_setting

    change = status_line_setting.uninstall(claude_home, dry_run=dry_run)
    if not change.diff:
        say(f"The status line is not installed in {change.settings}.")
    else:
        verb = "Would remove" if dry_run else "Removed"
        say_change(change, dry_run, f"{verb} Backtrail's status line from {change.settings}.")
