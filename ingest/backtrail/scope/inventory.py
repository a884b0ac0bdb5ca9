"""The items that a profile may keep or turn off, and those on disk that Claude Code would offer in a folder."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from backtrail.errors import BacktrailError
from backtrail.hooks.settings_file import SettingsFile
from backtrail.scope.choice import working_tree
from backtrail.scope.installation import merged_settings
from backtrail.scope.profile import Profile
from backtrail.sources.transcripts.listings import OWN, Entry

# From a listing's category to a profile's.
PROFILE_KEY = {"skill": "skills", "agent": "agents", "instruction": "instructions", "tool": "tools"}
# Not a YAML parser: Claude Code accepts front matter that one would refuse, such as a colon in a description.
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(.*?)^---\s*$\n?", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^([\w-]+):[ \t]*(?:[|>][+-]?[ \t]*$)?(.*(?:\n+[ \t]+.*)*)", re.MULTILINE)
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_IMPORT = re.compile(r"(?:^|\s)@((?:\\ |[^\s#])+)")
_DEEPEST_IMPORT = 4
_UNLISTED = ("off", "user-invocable-only")


@dataclass(frozen=True)
class Item:
    category: str
    name: str
    chars: int | None
    alias: str | None = None
    is_own: bool = False
    importers: tuple[str, ...] = ()

    @classmethod
    def of(cls, entry: Entry) -> "Item":
        return cls(PROFILE_KEY[entry.category], entry.name, entry.chars, entry.alias, entry.origin == OWN)

    @property
    def names(self) -> list[str]:
        """Every name that a pattern may match."""
        # A skill synced from claude.ai is also known without its prefix.
        short = self.name.removeprefix("anthropic-skills:") if self.category == "skills" else None
        return [name for name in dict.fromkeys([self.name, self.alias, short]) if name]

    def is_off(self, profile: Profile) -> bool:
        if self.is_own:
            return False
        is_imported_by_off = any(profile.is_off(self.category, [path]) for path in self.importers)
        return is_imported_by_off or profile.is_off(self.category, self.names)


def items_on_disk(folder: Path, claude_home: Path) -> list[Item]:
    own = own_items(folder, claude_home)
    hidden = {name for name, mode in _merged(claude_home, folder, "skillOverrides").items() if mode in _UNLISTED}
    # Of two with one name, Claude Code takes the user's skill, and the repo's agent.
    found = [
        *(item for item in [*own, *_skills(claude_home)] if item.category != "skills" or item.name not in hidden),
        *_agents(claude_home),
        *(item for item in own if item.category == "agents"),
        *_plugin_items(claude_home, folder),
        *_user_instructions(claude_home),
        *_own_instructions(folder, claude_home),
    ]
    return list({(item.category, item.name): item for item in found}.values())


def own_items(folder: Path, claude_home: Path) -> list[Item]:
    """The repo's skills and agents."""
    bases = [each / ".claude" for each in _up_to_the_repo(folder) if not _is_same(each / ".claude", claude_home)]
    return [replace(item, is_own=True) for base in bases for item in (*_skills(base), *_agents(base))]


def _up_to_the_repo(folder: Path) -> list[Path]:
    top = working_tree(folder)
    return [each for each in (folder, *folder.parents) if top is None or each.is_relative_to(top)]


def _is_same(one: Path, other: Path) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)


def _skills(base: Path, prefix: str = "") -> Iterator[Item]:
    files = {":".join(name.with_suffix("").parts): base / "commands" / name for name in _markdown(base / "commands")}
    files |= {folder.name: folder / "SKILL.md" for folder in _children(base / "skills")}
    for name, path in files.items():
        if (text := _read(path)) is None:
            continue
        fields, body = _split(text)
        if fields.get("disable-model-invocation") == "true":
            continue
        if prefix and not fields.keys() & {"description", "when_to_use"}:
            continue  # Claude Code lists a plugin's skill only if it says what it is for.
        has_alias = path.name == "SKILL.md" and fields.get("name", name) not in (name, "")
        alias = prefix + fields["name"] if has_alias else None
        about = " - ".join(filter(None, [fields.get("description"), fields.get("when_to_use")]))
        label = f"{prefix}{name} ({alias})" if alias else prefix + name
        first_line = body.strip().partition("\n")[0].lstrip("# ")
        yield Item("skills", prefix + name, len(f"- {label}: {about or first_line}\n"), alias)


def _agents(base: Path, prefix: str = "") -> Iterator[Item]:
    for file in _markdown(base / "agents"):
        fields, _ = _split(_read(base / "agents" / file) or "")
        if prefix:
            name = prefix + ":".join([*file.parent.parts, fields.get("name") or file.stem])
        elif not (name := fields.get("name", "")) or "description" not in fields:
            continue
        entry = f"- {name}: {fields.get('description', '')} (Tools: {fields.get('tools', 'All tools')})\n"
        yield Item("agents", name, len(entry))


def _plugin_items(claude_home: Path, folder: Path) -> Iterator[Item]:
    enabled = _merged(claude_home, folder, "enabledPlugins")
    installed = _json(claude_home / "plugins/installed_plugins.json").get("plugins")
    plugins = {}
    for plugin, installs in installed.items() if isinstance(installed, dict) else ():
        for install in installs if isinstance(installs, list) else [installs]:
            if enabled.get(plugin) and isinstance(install, dict) and isinstance(install.get("installPath"), str):
                plugins[plugin.partition("@")[0]] = Path(install["installPath"])
    for name, base in plugins.items():
        yield from _skills(base, f"{name}:")
        yield from _agents(base, f"{name}:")


def _user_instructions(claude_home: Path) -> list[Item]:
    found: dict[Path, Item] = {}

    def add(path: Path, importers: tuple[str, ...]) -> None:
        if path in found or len(importers) > _DEEPEST_IMPORT or (text := _read(path)) is None:
            return
        found[path] = _instruction(path, text, importers=importers)
        for named in _IMPORT.findall(_CODE.sub("", text)):
            imported = path.parent / os.path.expanduser(named.replace("\\ ", " "))
            add(Path(os.path.normpath(imported)), (*importers, str(path)))

    for path in claude_home / "CLAUDE.md", *(claude_home / "rules" / name for name in _markdown(claude_home / "rules")):
        add(path, ())
    return list(found.values())


def _own_instructions(folder: Path, claude_home: Path) -> Iterator[Item]:
    """Without their imports: a repo could name any file, and they all stay anyway."""
    for each in _up_to_the_repo(folder):
        paths = [each / "CLAUDE.md", each / "CLAUDE.local.md"]
        if not _is_same(base := each / ".claude", claude_home):
            paths += [base / "CLAUDE.md", *(base / "rules" / name for name in _markdown(base / "rules"))]
        for path in paths:
            if (text := _read(path)) is not None:
                yield replace(_instruction(path, text), is_own=True)


def _instruction(path: Path, text: str, importers: tuple[str, ...] = ()) -> Item:
    return Item("instructions", str(path), len(_split(text)[1].strip()) + 1, importers=importers)


def _merged(claude_home: Path, folder: Path, key: str) -> dict[str, Any]:
    tables = [table for table in merged_settings(claude_home, folder, key) if isinstance(table, dict)]
    return {name: value for table in tables for name, value in table.items()}


def _json(path: Path) -> dict[str, Any]:
    try:
        return SettingsFile.read(path).settings
    except BacktrailError:
        return {}


def _children(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def _markdown(folder: Path) -> list[Path]:
    """Relative to the folder. Linked folders count, as they do for Claude Code, but each only once."""
    found = []
    visited = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        found += [Path(parent, name).relative_to(folder) for name in files if name.endswith(".md")]
    return sorted(found)


def _read(path: Path) -> str | None:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else None
    except OSError:
        return None


def _split(text: str) -> tuple[dict[str, str], str]:
    """The fields of the front matter, each on one line, and the text after it."""
    front = _FRONT_MATTER.match(text)
    if not front:
        return {}, text
    fields = {key: " ".join(value.split()).strip("\"'") for key, value in _FIELD.findall(front[1])}
    return fields, text[front.end() :]
