"""Placing the Mod in a Claude home, where Claude Code loads it without any setting."""

from contextlib import suppress
from pathlib import Path

from backtrail.errors import BacktrailError
from backtrail.hooks.settings_file import SettingsFile, replace_file
from backtrail.scope.choice import MOD_SOURCE

MOD_NAME = "backtrail-scope"
_MANIFEST = Path(".claude-plugin/plugin.json")


def mod_folder(claude_home: Path) -> Path:
    return claude_home / "skills" / MOD_NAME


def install(claude_home: Path) -> None:
    folder = mod_folder(claude_home)
    if _is_foreign(folder):
        raise BacktrailError(f"{folder} holds something that is not Backtrail's Mod. It was left as it is.")
    try:
        for name in _mod_files():
            replace_file(folder / name, (MOD_SOURCE / name).read_bytes())
    except OSError as error:
        raise BacktrailError(f"Cannot write to {folder}: {error.strerror}.") from error


def uninstall(claude_home: Path) -> bool:
    """Remove the Mod's own files, and its folders if that empties them. False if it was not there."""
    folder = mod_folder(claude_home)
    if not _is_installed(folder):
        return False
    try:
        for name in reversed(_mod_files()):
            (folder / name).unlink(missing_ok=True)
    except OSError as error:
        raise BacktrailError(f"Cannot remove {folder}: {error.strerror}.") from error
    for emptied in [*{(folder / name).parent for name in _mod_files()}, folder]:
        with suppress(OSError):
            emptied.rmdir()
    return True


def obstacles(claude_home: Path, repo: Path) -> list[str]:
    """Why the Mod would not do its job in `repo`."""
    folder = mod_folder(claude_home)
    found = []
    if not _is_installed(folder):
        found.append("Backtrail's Mod is not installed. Run `backtrail scope install`.")
    elif not all(_is_current(folder, name) for name in _mod_files()):
        found.append("The installed Mod differs from this Backtrail's. Run `backtrail scope install`.")
    settings = merged_settings(claude_home, repo, "disableAllHooks")
    if settings and settings[-1] is True:
        found.append('"disableAllHooks" is set, which turns the Mod off.')
    return found


def merged_settings(claude_home: Path, repo: Path, key: str) -> list[object]:
    """The values of one setting, weakest first. Claude Code skips a file that it cannot read, and so does this."""
    values = []
    for path in (claude_home / "settings.json", repo / ".claude/settings.json", repo / ".claude/settings.local.json"):
        with suppress(BacktrailError, KeyError):
            values.append(SettingsFile.read(path).settings[key])
    return values


def _mod_files() -> list[Path]:
    """The manifest is first, so an install that was cut short is still recognised as ours."""
    return sorted(path.relative_to(MOD_SOURCE) for path in MOD_SOURCE.rglob("*") if path.is_file())


def _is_installed(folder: Path) -> bool:
    try:
        return SettingsFile.read(folder / _MANIFEST).settings.get("name") == MOD_NAME
    except BacktrailError:
        return False


def _is_foreign(folder: Path) -> bool:
    return not _is_installed(folder) and any((folder / name).exists() for name in [*_mod_files(), Path("SKILL.md")])


def _is_current(folder: Path, name: Path) -> bool:
    return (folder / name).is_file() and (folder / name).read_bytes() == (MOD_SOURCE / name).read_bytes()
