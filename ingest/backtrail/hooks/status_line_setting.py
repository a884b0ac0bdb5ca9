"""Putting the status line into Claude Code's settings, around one that the user has, and taking it out again."""

import shlex
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from backtrail.errors import BacktrailError
from backtrail.hooks import installer
from backtrail.hooks.settings_file import SettingsFile
from backtrail.places import DataFolder

SCRIPT_NAME = "backtrail-statusline.py"


class Change(NamedTuple):
    settings: Path
    diff: str  # empty if the settings were already right
    backup: Path | None
    users_own: str | None  # the command that draws the line, if ours only records


def install(folder: DataFolder | None = None, claude_home: Path | None = None, *, dry_run: bool = False) -> Change:
    installer.refuse_on_windows()
    folder = folder or DataFolder.default()
    file = installer.settings_of(claude_home)
    setting = file.settings.setdefault("statusLine", {"type": "command", "command": status_command(folder)})
    if not _runs_a_command(setting):
        raise BacktrailError(f'"statusLine" in {file.path} names no command. The file was left as it is.')
    users_own = _users_own(setting["command"], file)
    setting["command"] = status_command(folder, users_own)
    diff = file.diff()
    if not dry_run:
        installer.copy_script(folder)
        installer.copy_script(folder, SCRIPT_NAME, files("backtrail.hooks").joinpath("status_line.py").read_bytes())
    return Change(file.path, diff, None if dry_run else file.save(), users_own)


def uninstall(claude_home: Path | None = None, *, dry_run: bool = False) -> Change:
    file = installer.settings_of(claude_home)
    setting, users_own = file.settings.get("statusLine", {}), None
    if _runs_a_command(setting):
        if (users_own := _users_own(setting["command"], file)) is None:
            del file.settings["statusLine"]
        else:
            setting["command"] = users_own
    return Change(file.path, file.diff(), None if dry_run else file.save(undoing=True), users_own)


def status_command(folder: DataFolder, users_own: str | None = None) -> str:
    """The user's own command is the last word, so undoing needs no note of it. It runs also if our script is gone."""
    script = f"s={shlex.quote(str(folder.path / SCRIPT_NAME))}"
    ours = f'{{ {shlex.quote(installer.lasting_python())} -IS "$s" || python3 -IS "$s"; }}'
    if users_own is None:
        return f"{script}; {ours} 2>/dev/null; exit 0"
    feed = "printf '%s\\n' \"$status_input\" |"
    return f"{script}; status_input=$(cat); {feed} {ours} >/dev/null 2>&1; {feed} eval {shlex.quote(users_own)}"


def _runs_a_command(setting: Any) -> bool:
    return isinstance(setting, dict) and setting.get("type") == "command" and isinstance(setting.get("command"), str)


def _users_own(command: str, file: SettingsFile) -> str | None:
    if SCRIPT_NAME not in command:
        return command
    with suppress(ValueError):
        match shlex.split(command):
            case [first, *_, "eval", users_own] if first.startswith("s="):
                return users_own
            case [first, *_, "2>/dev/null;", "exit", "0"] if first.startswith("s="):
                return None
    raise BacktrailError(f'"statusLine" in {file.path} was edited after Backtrail wrote it. It was left as it is.')
