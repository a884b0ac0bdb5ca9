"""Whether the recorder is installed, and what keeps it from seeing events."""

import glob
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from backtrail.errors import BacktrailError
from backtrail.hooks import installer, recorder
from backtrail.hooks.events import BASE_EVENTS, known_events
from backtrail.hooks.settings_file import SettingsFile
from backtrail.places import DataFolder, is_gone
from backtrail.projects import checkout_on_disk, worktree_on_disk

# Where an administrator puts settings that override everyone's.
MANAGED_FOLDER = Path(
    {"darwin": "/Library/Application Support/ClaudeCode", "win32": "C:/Program Files/ClaudeCode"}.get(
        sys.platform, "/etc/claude-code"
    )
)
_REINSTALL = "Run `backtrail hooks install`."


@dataclass(frozen=True)
class Status:
    settings: Path
    books: Path
    events: tuple[str, ...]  # those that have our hook
    cannot_fire: dict[str, str]  # event to reason
    stopped_by: list[str]  # what stops all recording
    notes: list[str]
    last_event: str | None  # UTC

    @property
    def installed(self) -> bool:
        return bool(self.events)

    @property
    def recording(self) -> bool:
        return self.installed and not self.stopped_by


def status(
    folder: DataFolder | None = None,
    claude_home: Path | None = None,
    *,
    project: Path | None = None,
    claude: Path | None = None,
) -> Status:
    """Judged from the settings of a session in `project`, by default the current folder."""
    folder = folder or DataFolder.default()
    file = installer.read_settings(claude_home)
    ours = installer.our_hooks(file.settings)
    events = tuple(dict.fromkeys(event for event, _, _ in ours))
    last_event = recorder.last_event_time(folder.state)
    if not ours:
        return Status(file.path, folder.state, (), {}, [], [], last_event)

    layers, notes = [file], []
    for path in _settings_over_the_users((project or Path.cwd()).absolute()):
        try:
            layers.append(SettingsFile.read(path))
        except BacktrailError as error:
            notes.append(str(error))
    scripts = {installer.script_path(hook["command"]) for _, _, hook in ours} - {None}
    stopped_by = list(_switches(layers))
    for script in sorted(filter(None, scripts)):
        if is_gone(script):
            stopped_by.append(f"The script {script} is gone. {_REINSTALL}")
        elif not (os.path.isfile(script) and os.access(script, os.R_OK)):
            stopped_by.append(f"The script {script} cannot be read. Check its permissions and its folder's.")
        elif script.parent.resolve() != folder.path.resolve():
            notes.append(f"Events go to another data folder, {script.parent}. To move them here: {_REINSTALL}")
        elif script.read_bytes() != installer.script_source():
            notes.append(f"The installed script is not the one of this release. {_REINSTALL}")

    known = known_events(claude)
    cannot_fire = {
        event: f"no hook is installed. {_REINSTALL}" for event in known or BASE_EVENTS if event not in events
    }
    cannot_fire |= {event: "this Claude Code does not know it." for event in events if known and event not in known}
    if "FileChanged" in events and not any(_watched_names(layer.settings) for layer in layers):
        cannot_fire["FileChanged"] = "no file is named. Name some with `backtrail hooks install --watch NAME`."
    notes += _narrowed(ours)
    return Status(file.path, folder.state, events, cannot_fire, stopped_by, notes, last_event)


def _settings_over_the_users(project: Path) -> list[Path]:
    """Weakest first. Local settings count at the git root too, which for a linked worktree is the main one."""
    roots = [project, checkout_on_disk(str(project)) or project, *map(Path, worktree_on_disk(str(project)).values())]
    local = [root / ".claude/settings.local.json" for root in dict.fromkeys(roots)]
    drop_ins = sorted(glob.glob(os.path.join(glob.escape(str(MANAGED_FOLDER)), "managed-settings.d", "*.json")))
    return [project / ".claude/settings.json", *local, MANAGED_FOLDER / "managed-settings.json", *map(Path, drop_ins)]


def _switches(layers: list[SettingsFile]) -> Iterator[str]:
    managed = [layer for layer in layers if layer.path.is_relative_to(MANAGED_FOLDER)]
    for switch, counted_in in ("disableAllHooks", layers), ("allowManagedHooksOnly", managed):
        deciding = [layer for layer in counted_in if switch in layer.settings]
        if deciding and deciding[-1].settings[switch] is True:
            yield f"{switch} is set in {deciding[-1].path}."
    if recorder.disabled():
        yield "HARNESS_TELEMETRY_DISABLED is set in this shell."
    for layer in layers:
        if isinstance(variables := layer.settings.get("env"), dict) and recorder.disabled(variables):
            yield f"HARNESS_TELEMETRY_DISABLED is set in {layer.path}."
    for event, _, hook in installer.all_hooks(layers[0].settings):
        if event == "PreToolUse" and hook.get("type") == "command" and "command" not in hook:
            yield f"A PreToolUse hook in {layers[0].path} has no command, so Claude Code ignores that file's hooks."


def _watched_names(settings: dict[str, Any]) -> list[str]:
    groups = [group for event, group, _ in installer.all_hooks(settings) if event == "FileChanged"]
    return [
        name for group in groups for name in str(group.get("matcher", "")).split("|") if installer.is_file_name(name)
    ]


def _narrowed(ours: list[tuple[str, installer.Entry, installer.Entry]]) -> Iterator[str]:
    for event, group, hook in ours:
        if group.get("matcher") not in (None, "", "*"):
            yield f"{event} is recorded only for {group['matcher']}."
        if hook.get("async"):
            yield f"{event} is marked async, which loses events when `claude -p` exits. {_REINSTALL}"
        if event == "PermissionDenied":
            yield "PermissionDenied fires in auto mode only. Other refusals are read from transcripts."
