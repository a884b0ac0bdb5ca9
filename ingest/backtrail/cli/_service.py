"""Installing and removing the daemon, and printing how each part is doing."""

import re
import shlex
import sys
import time
from collections.abc import Sequence

import click

from backtrail.cli._output import say
from backtrail.daemon.health import Check, check_service
from backtrail.daemon.managers import Manager, daemon_command
from backtrail.daemon.programs import own_environment
from backtrail.errors import BacktrailError
from backtrail.lenses.display import printable
from backtrail.places import DataFolder

SECONDS_TO_START = 20
_COLOURS = {"ok": "green", "off": "yellow", "fault": "red"}


def by_hand(folder: DataFolder, port: int) -> str:
    if sys.platform == "win32":
        steps = [f"$env:{name} = {_for_powershell(value)}" for name, value in own_environment(folder).items()]
        command = "; ".join([*steps, "& " + " ".join(map(_for_powershell, daemon_command(port)))])
        return f"Backtrail installs no service on Windows. Have PowerShell run this when you log in:\n  {command}"
    settings = [f"{name}={value}" for name, value in own_environment(folder).items()]
    command = shlex.join(["env", *settings, *daemon_command(port)])
    return f"Neither systemd nor launchd answers for this user. Have this run when you log in:\n  {command}"


def _for_powershell(word: str) -> str:
    """It takes the typographic apostrophes for quotes too."""
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"


def install_service(manager: Manager, folder: DataFolder, port: int) -> None:
    """It is not called installed until the daemon itself says that it is up."""
    manager.install(folder, port)
    deadline = time.monotonic() + SECONDS_TO_START
    while (check := check_service(folder)).state != "ok":
        if time.monotonic() > deadline:
            raise BacktrailError(f"The service did not start. {check.text} {check.remedy}".strip())
        time.sleep(0.2)
    say(f"Installed {manager.file}. {check.text} `backtrail` opens the site.")


def uninstall_service(manager: Manager) -> None:
    manager.uninstall()
    say(f"Stopped the service and removed {manager.file}.")


def say_checks(checks: Sequence[Check]) -> None:
    for check in checks:
        click.echo(
            f"{click.style(f'{check.state:<6}', fg=_COLOURS[check.state])} {check.part:<8} {printable(check.text)}"
        )
        if check.remedy:
            say(f"{'':<16}{check.remedy}")
