"""Claude Code's own deny rules for the tools that a profile turns off."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from backtrail.errors import BacktrailError
from backtrail.hooks.settings_file import SettingsFile
from backtrail.scope.choice import REPO_FILE, path_inside, roots, working_tree
from backtrail.scope.globs import matches
from backtrail.scope.profile import HOST_TOOLS, Profile

LOCAL_SETTINGS = Path(".claude/settings.local.json")

# What is ours is noted in the file itself, so the note moves with the repo and is saved in the same step.
_NOTE = "backtrailScope"

# Anything else could be read as a rule with arguments, or make Claude Code drop the whole file.
_PLAIN_RULE = re.compile(r"[A-Za-z0-9_.*-]+")

# A deny rule for the first also removes or disables the others: they are its new name, or need its permission.
_ALSO_DENIES = {
    "Read": ("Edit", "Write", "NotebookEdit"),
    "Task": ("Agent",),
    "KillShell": ("TaskStop",),
    "KillBash": ("TaskStop",),
    "BashOutput": ("TaskOutput",),
}


@dataclass(frozen=True)
class Plan:
    rules: list[str]
    notes: list[str]


def plan(profile: Profile, known_tools: list[str], owned: list[str]) -> Plan:
    """A denylist's patterns where Claude Code reads them as we do, and the name of every other off tool."""
    if "tools" not in profile.rules:
        return Plan([], [])
    is_denylist = profile.rules["tools"].mode == "deny"
    # A synced tool is in no later transcript, so the rules that we own count as known tools.
    names = sorted(name for name in {*known_tools, *owned} if "*" not in name and profile.is_off("tools", [name]))
    rules: list[str] = []
    skipped = []
    for candidate in dict.fromkeys([*(profile.patterns("tools") if is_denylist else ()), *names]):
        if not _PLAIN_RULE.fullmatch(candidate) or any(matches(rule, candidate) for rule in rules):
            continue
        if _takes_a_kept_tool(candidate, profile):
            skipped.append(candidate)
        else:
            rules.append(candidate)
    notes = [f"No rule for {rule}: Claude Code would also deny a tool that is kept." for rule in skipped]
    if not is_denylist:
        notes.append(
            f"An allowlist is synced tool by tool, and transcripts show {len(known_tools)} tools so far. "
            "Sync again when you have new ones."
        )
    return Plan(rules, notes)


def synced_folder(folder: Path) -> Path:
    """The folder of the repo file or, once that is deleted, the one that still has our rules."""
    candidates = list(dict.fromkeys([folder, working_tree(folder) or folder, *roots(folder)]))
    return next((each for each in candidates if (each / REPO_FILE).exists() or _owned_rules(each)), folder)


def stale_rules(folder: Path, profile: Profile) -> list[str]:
    """A warning if an earlier sync denies what `profile` keeps."""
    owned = _owned_rules(synced_folder(folder))
    stale = [rule for rule in owned if rule not in plan(profile, [], owned).rules]
    return [f"An earlier sync still denies {', '.join(stale)}. Run `backtrail scope sync`."] if stale else []


def _owned_rules(folder: Path) -> list[str]:
    try:
        return SyncedSettings(folder).owned
    except BacktrailError:
        return []


def _takes_a_kept_tool(rule: str, profile: Profile) -> bool:
    if rule.startswith("mcp__") and "*" not in rule and rule.count("__") == 1:
        return True  # To Claude Code this is a whole server.
    others = [other for name, others in _ALSO_DENIES.items() if matches(rule, name) for other in others]
    return any(matches(rule, name) for name in HOST_TOOLS) or not all(profile.is_off("tools", [n]) for n in others)


class SyncedSettings:
    """A repo's local settings, of which only the deny rules that we added are ours."""

    def __init__(self, repo: Path) -> None:
        self.file = SettingsFile.read(path_inside(repo, LOCAL_SETTINGS))
        settings = self.file.settings
        permissions, note = settings.get("permissions", {}), settings.get(_NOTE, {})
        if not isinstance(permissions, dict) or not _is_list_of_text(permissions.get("deny", [])):
            raise BacktrailError(f'{self.file.path}: "permissions.deny" is not a list of rules. It was left as it is.')
        if not isinstance(note, dict) or not all(_is_list_of_text(value) for value in note.values()):
            raise BacktrailError(f'{self.file.path}: "{_NOTE}" is not as Backtrail wrote it. It was left as it is.')
        self._deny: list[str] = permissions.get("deny", [])
        self._created: list[str] = note.get("created", [])
        self._has_note = _NOTE in settings
        self.owned: list[str] = [rule for rule in note.get("deny", []) if rule in self._deny]

    def set_rules(self, rules: list[str]) -> None:
        """Make `rules` the ones that we own. One that the user has written too stays the user's."""
        theirs = list(self._deny)
        for rule in set(self.owned):
            theirs.remove(rule)
        ours = [rule for rule in rules if rule not in theirs]
        if ours:
            self._add(theirs, ours)
        elif self._has_note:
            self._withdraw(theirs)
        self.owned = ours

    def _add(self, theirs: list[str], ours: list[str]) -> None:
        settings = self.file.settings
        present = {
            "file": self.file.exists,
            "permissions": "permissions" in settings,
            "deny": "deny" in settings.get("permissions", {}),
        }
        created = [part for part, is_present in present.items() if not is_present or part in self._created]
        if sorted(theirs + ours) != sorted(self._deny):
            settings.setdefault("permissions", {})["deny"] = theirs + ours
        settings[_NOTE] = {"deny": sorted(ours), "created": created}

    def _withdraw(self, theirs: list[str]) -> None:
        settings = self.file.settings
        del settings[_NOTE]
        permissions = settings.get("permissions", {})
        if not theirs and "deny" in self._created:
            permissions.pop("deny", None)
        elif "deny" in permissions:
            permissions["deny"] = theirs
        if not permissions and "permissions" in self._created:
            settings.pop("permissions", None)

    def save(self, backup_folder: Path) -> None:
        self.file.save(backup_folder)
        if not self.file.settings and "file" in self._created:
            self.file.path.resolve().unlink()


def _is_list_of_text(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)
