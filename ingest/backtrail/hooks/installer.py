"""Putting the recorder into Claude Code's settings, and taking it out again."""

import os
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from backtrail.errors import BacktrailError
from backtrail.hooks.events import BASE_EVENTS, PASSIVE_EVENTS, known_events
from backtrail.hooks.settings_file import SettingsFile, replace_file
from backtrail.places import DataFolder, claude_home_candidates

SCRIPT_NAME = "backtrail-recorder.py"
# Without a timeout of its own, a SessionEnd hook is cancelled early on a busy machine.
TIMEOUT_SECONDS = 10
NOT_ON_WINDOWS = (
    "Hooks and the status line are not installed on Windows: their commands need a POSIX shell, and without one they "
    "would record nothing. Transcripts are read without them."
)

Entry = dict[str, Any]


@dataclass(frozen=True)
class Change:
    settings: Path
    events: tuple[str, ...]
    diff: str  # empty if the settings were already right
    backup: Path | None
    claude_found: bool = True


def install(
    folder: DataFolder | None = None,
    claude_home: Path | None = None,
    *,
    dry_run: bool = False,
    watch: Sequence[str] = (),
    claude: Path | None = None,
) -> Change:
    """Record every passive event once. `watch` names files for FileChanged; `claude` is the Claude Code program."""
    refuse_on_windows()
    folder = folder or DataFolder.default()
    if unfit := [name for name in watch if not is_file_name(name)]:
        raise BacktrailError(f"Claude Code watches literal file names only, and {unfit[0]!r} is not one.")
    file = read_settings(claude_home)
    known = known_events(claude)
    if claude and not known:
        raise BacktrailError(f"{claude} is not the Claude Code program: it names no hook events.")
    present = {event for event, _, _ in our_hooks(file.settings)}
    events = known or tuple(event for event in PASSIVE_EVENTS if event in BASE_EVENTS or event in present)
    _remove(file.settings, keep_one_of=events)
    for event in events:
        if event not in present:
            groups = file.settings.setdefault("hooks", {}).setdefault(event, [])
            groups.append({"hooks": [{"type": "command", "command": SCRIPT_NAME, "timeout": TIMEOUT_SECONDS}]})
    for event, group, hook in our_hooks(file.settings):
        hook["command"] = hook_command(folder)
        hook.pop("async", None)
        if event == "FileChanged" and watch:
            if len(group["hooks"]) > 1:
                raise BacktrailError(f"In {file.path} the recorder shares its FileChanged matcher with another hook.")
            group["matcher"] = "|".join(watch)
    diff = file.diff()
    if not dry_run:
        copy_script(folder)
    return Change(file.path, events, diff, None if dry_run else file.save(), claude_found=bool(known))


def uninstall(claude_home: Path | None = None, *, dry_run: bool = False) -> Change:
    """The books stay, and so does the script, which another Claude home may use."""
    file = read_settings(claude_home)
    events = tuple(dict.fromkeys(event for event, _, _ in our_hooks(file.settings)))
    _remove(file.settings)
    diff = file.diff()
    return Change(file.path, events, diff, None if dry_run else file.save())


def hook_command(folder: DataFolder) -> str:
    """A command line that is silent, reads its input and exits 0, whatever is missing.

    Python exits 2 for a missing script, which Claude Code takes as "block".
    """
    python = shlex.quote(lasting_python())
    script = shlex.quote(str(folder.path / SCRIPT_NAME))
    return f'r={script}; {{ {python} -IS "$r" || python3 -IS "$r" || cat; }} >/dev/null 2>&1; exit 0'


def refuse_on_windows() -> None:
    if sys.platform == "win32":
        raise BacktrailError(NOT_ON_WINDOWS)


def lasting_python() -> str:
    """The interpreter beneath any virtual environment, which outlives that environment."""
    return os.path.realpath(getattr(sys, "_base_executable", sys.executable))


def script_path(command: str) -> Path | None:
    """The script that a command line made by `hook_command` runs."""
    with suppress(ValueError):
        assignment = shlex.split(command)[0]
        if assignment.startswith("r="):
            return Path(assignment.removeprefix("r=").removesuffix(";"))
    return None


def script_source() -> bytes:
    return files("backtrail.hooks").joinpath("recorder.py").read_bytes()


def is_file_name(name: str) -> bool:
    return bool(name) and not re.search(r"[*?|^$\\\[\]()+]", name)


def settings_of(claude_home: Path | None) -> SettingsFile:
    return SettingsFile.read((claude_home or claude_home_candidates()[0]) / "settings.json")


def read_settings(claude_home: Path | None) -> SettingsFile:
    file = settings_of(claude_home)
    table = file.settings.get("hooks", {})
    if not isinstance(table, dict):
        raise BacktrailError(f'"hooks" in {file.path} is not an object. The file was left as it is.')
    for event in PASSIVE_EVENTS:
        if not isinstance(table.get(event, []), list):
            raise BacktrailError(f'"hooks.{event}" in {file.path} is not a list. The file was left as it is.')
    return file


def all_hooks(settings: dict[str, Any]) -> Iterator[tuple[str, Entry, Entry]]:
    """Each hook with its event and its group. Entries of another shape are passed over."""
    table = settings.get("hooks")
    for event, groups in table.items() if isinstance(table, dict) else ():
        for group in groups if isinstance(groups, list) else []:
            if isinstance(group, dict) and isinstance(group.get("hooks"), list):
                yield from ((event, group, hook) for hook in group["hooks"] if isinstance(hook, dict))


def our_hooks(settings: dict[str, Any]) -> list[tuple[str, Entry, Entry]]:
    return [found for found in all_hooks(settings) if SCRIPT_NAME in str(found[2].get("command"))]


def _remove(settings: dict[str, Any], keep_one_of: Sequence[str] = ()) -> None:
    """Take out our hooks, and any group, event or table that held nothing else."""
    to_keep = set(keep_one_of)
    for event, group, hook in our_hooks(settings):
        if event in to_keep:
            to_keep.remove(event)
            continue
        table = settings["hooks"]
        group["hooks"] = [other for other in group["hooks"] if other is not hook]
        table[event] = [other for other in table[event] if other is not group or group["hooks"]]
        if not table[event]:
            del table[event]
        if not table:
            del settings["hooks"]


def copy_script(folder: DataFolder, name: str = SCRIPT_NAME, source: bytes | None = None) -> None:
    """By default the recorder."""
    try:
        folder.create()
        replace_file(folder.path / name, source or script_source())
    except OSError as error:
        raise BacktrailError(f"Cannot write to the data folder {folder.path}: {error.strerror}.") from error
