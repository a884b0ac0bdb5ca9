import shlex
import sys
from collections.abc import Callable
from typing import NamedTuple

import click

from backtrail.cli._output import say
from backtrail.cli._site_options import port_option
from backtrail.errors import BacktrailError
from backtrail.places import DataFolder

PARTS = ("hooks", "statusline", "mcp", "service")


class Step(NamedTuple):
    text: str
    # None if there is nothing that Backtrail can or need do.
    take: Callable[[], object] | None = None
    is_left_to_user: bool = False


@click.command("setup")
@click.option("--undo", is_flag=True, help="Take them out again. The archive stays.")
@click.option("--skip", type=click.Choice(PARTS), multiple=True, help="Leave this part as it is. May be repeated.")
@click.option("--dry-run", is_flag=True, help="List the changes and make none.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@port_option
def command(undo: bool, skip: tuple[str, ...], dry_run: bool, yes: bool, port: int) -> None:
    """Install everything that keeps Backtrail running.

    That is the recorder's hooks, the status line, the MCP server and the background service. It first lists what will
    change.

    Example: backtrail setup --skip service
    """
    folder = DataFolder.default()
    planners: dict[str, Callable[[], Step]] = {
        "hooks": lambda: _hooks(folder, undo),
        "statusline": lambda: _status_line(folder, undo),
        "mcp": lambda: _mcp(folder, undo),
        "service": lambda: _service(folder, undo, port),
    }
    steps = {part: planners[part]() for part in PARTS if part not in skip}
    for part, step in steps.items():
        say(f"{part + ':':<12}{step.text}")
    changes = {part: step.take for part, step in steps.items() if step.take}
    if dry_run or not changes:
        say("Nothing was changed.")
        return
    if not yes:
        click.confirm("Go ahead?", abort=True)
    failed = []
    for part, take in changes.items():
        try:
            take()
        except BacktrailError as error:
            say(f"{part}: {error}", err=True)
            failed.append(part)
    if left := [part for part, step in steps.items() if step.is_left_to_user]:
        say(f"Left for you to run, as shown above: {', '.join(left)}.")
    if failed:
        raise BacktrailError(f"Not done: {', '.join(failed)}. It is safe to run this again.")
    if undo:
        say(f"Done. What was archived stays in {folder.path}.")
    else:
        say("Done. It applies to new sessions. Check with `backtrail status`; undo with `backtrail setup --undo`.")


def _hooks(folder: DataFolder, undo: bool) -> Step:
    from backtrail.hooks import installer

    if undo:
        change = installer.uninstall(dry_run=True)
        if not change.diff:
            return Step("Not installed.")
        return Step(f"Remove the recorder from {change.settings}.", installer.uninstall)
    if sys.platform == "win32":
        return Step(installer.NOT_ON_WINDOWS)
    change = installer.install(folder, dry_run=True)
    verb = "Add the recorder to" if change.diff else "Renew the script of the recorder in"
    return Step(f"{verb} {change.settings}, for {len(change.events)} events.", lambda: installer.install(folder))


def _status_line(folder: DataFolder, undo: bool) -> Step:
    from backtrail.hooks import status_line_setting as setting

    try:
        change = setting.uninstall(dry_run=True) if undo else setting.install(folder, dry_run=True)
    except BacktrailError as error:
        return Step(str(error))
    if undo and not change.diff:
        return Step("Not installed.")
    if undo:
        return Step(f"Put the status line in {change.settings} back as it was.", setting.uninstall)
    if not change.diff:
        text = f"Renew the script of the status line in {change.settings}."
    elif change.users_own is None:
        text = f"Add a status line to {change.settings} that shows and records your usage limits."
    else:
        text = f"Record your usage limits from the status line in {change.settings}, which looks as before."
    return Step(text, lambda: setting.install(folder))


def _mcp(folder: DataFolder, undo: bool) -> Step:
    from backtrail.daemon.programs import tell
    from backtrail.daemon.registration import REMOVE, add_arguments, find_claude, registration

    arguments = REMOVE if undo else add_arguments(folder)
    shown = shlex.join(["claude", *arguments])
    claude = find_claude()
    if claude is None:
        return Step(f"`claude` was not found. Run this yourself:\n  {shown}", is_left_to_user=True)
    is_registered = registration(claude) is not None
    if is_registered != undo:
        return Step("Already registered, and left as it is." if is_registered else "Not registered.")
    return Step(f"Run {shown}", lambda: tell(claude, *arguments))


def _service(folder: DataFolder, undo: bool, port: int) -> Step:
    from backtrail.cli._service import by_hand, install_service, uninstall_service
    from backtrail.daemon.managers import find_manager, installed_manager

    manager = installed_manager() if undo else find_manager()
    if manager is None:
        return Step("Not installed.") if undo else Step(by_hand(folder, port), is_left_to_user=True)
    if undo:
        return Step(f"Stop the daemon and remove {manager.file}.", lambda: uninstall_service(manager))
    text = f"Write {manager.file}, and start the daemon on 127.0.0.1:{port}, now and at every login."
    return Step(text, lambda: install_service(manager, folder, port))
