import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from backtrail.cli._output import say

if TYPE_CHECKING:
    from backtrail.hooks import status_line_setting
    from backtrail.hooks.installer import Change

claude_home_option = click.option(
    "--claude-home", type=click.Path(file_okay=False, path_type=Path), help="The Claude home, if not the usual one."
)
claude_option = click.option(
    "--claude",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The Claude Code program, if it is not on PATH. It is read to learn which events it knows.",
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Show the change and write nothing.")


@click.group("hooks")
def command() -> None:
    """Install, remove or check the recorder.

    The recorder is a hook that Claude Code runs at each event, such as a tool call or a request for permission. It
    keeps a log that is independent of the transcripts.

    Example: backtrail hooks install --dry-run
    """


@command.command()
@dry_run_option
@click.option("--watch", multiple=True, metavar="NAME", help="A file whose changes to record. May be repeated.")
@claude_home_option
@claude_option
def install(dry_run: bool, watch: tuple[str, ...], claude_home: Path | None, claude: Path | None) -> None:
    """Add the recorder to Claude Code's settings.json.

    Example: backtrail hooks install --watch .env
    """
    from backtrail.hooks import installer

    change = installer.install(claude_home=claude_home, dry_run=dry_run, watch=watch, claude=claude)
    what = f"{len(change.events)} events in {change.settings}"
    if not change.diff:
        say(f"The recorder is already installed for {what}.")
    else:
        say_change(change, dry_run, f"{'Would install' if dry_run else 'Installed'} the recorder for {what}.")
    if not change.claude_found:
        say("Claude Code was not found, so its newer events were not added. Name the program with --claude PATH.")
    if change.diff and not dry_run:
        say("New sessions are recorded. Watch with `backtrail tail`; undo with `backtrail hooks uninstall`.")


@command.command()
@dry_run_option
@claude_home_option
def uninstall(dry_run: bool, claude_home: Path | None) -> None:
    """Take the recorder out of settings.json and keep what it recorded.

    Example: backtrail hooks uninstall
    """
    from backtrail.hooks import installer

    change = installer.uninstall(claude_home, dry_run=dry_run)
    if not change.diff:
        say(f"The recorder is not installed in {change.settings}.")
    else:
        say_change(change, dry_run, f"{'Would remove' if dry_run else 'Removed'} the recorder from {change.settings}.")


@command.command()
@click.option("--format", "output_format", type=click.Choice(["text", "json"]), default="text")
@claude_home_option
@claude_option
def status(output_format: str, claude_home: Path | None, claude: Path | None) -> None:
    """Say whether the recorder runs, and which events cannot fire.

    Example: backtrail hooks status
    """
    from backtrail.hooks.status import status as read_status

    found = read_status(claude_home=claude_home, claude=claude)
    if output_format == "json":
        fields = {"installed": found.installed, "recording": found.recording, **asdict(found)}
        say(json.dumps(fields, indent=2, default=str))
        return
    if not found.installed:
        say(f"The recorder is not installed in {found.settings}. Add it with `backtrail hooks install`.")
        return
    say(f"{'Recording' if found.recording else 'NOT recording'}: {len(found.events)} events in {found.settings}")
    say(f"Books: {found.books}")
    say(f"Last event: {found.last_event or 'none yet'}")
    cannot_fire = [f"{event}: {reason}" for event, reason in found.cannot_fire.items()]
    for title, lines in (("Stopped by", found.stopped_by), ("Cannot fire", cannot_fire), ("Notes", found.notes)):
        if lines:
            say("\n  ".join([f"\n{title}:", *lines]))


def say_change(change: "Change | status_line_setting.Change", dry_run: bool, summary: str) -> None:
    if dry_run:
        say(change.diff)
    say(summary)
    if change.backup:
        say(f"The file as it was: {change.backup}")
