"""Editing a Claude Code settings file without harming what else is in it."""

import codecs
import difflib
import json
import os
import re
import stat
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from backtrail.errors import BacktrailError

_LARGEST = 10_000_000
_SEPARATORS = re.compile(r"[\s,:]*")


@dataclass
class SettingsFile:
    """Read one with `read`, change `settings` in place, then `save`."""

    path: Path
    settings: dict[str, Any]
    _stored: bytes | None

    @classmethod
    def read(cls, path: Path) -> "SettingsFile":
        """A missing or blank file has no settings. One that cannot be rewritten faithfully is refused."""
        stored = _read_bytes(path)
        try:
            return cls(path, _parse(_decode(stored)), stored)
        except UnicodeDecodeError as error:
            raise BacktrailError(f"{path} is not saved as UTF-8. It was left as it is.") from error
        except (ValueError, RecursionError) as error:
            raise BacktrailError(f"{path} is not valid settings JSON: {error}. It was left as it is.") from error

    @property
    def exists(self) -> bool:
        return self._stored is not None

    @property
    def changed(self) -> bool:
        return not _same(self.settings, _parse(_decode(self._stored)))

    def diff(self) -> str:
        """What `save` would change, as a unified diff."""
        if not self.changed:
            return ""
        before, after = (text.splitlines() for text in (_decode(self._stored), self._text()))
        return "\n".join(difflib.unified_diff(before, after, str(self.path), str(self.path), lineterm=""))

    def save(self, backup_folder: Path | None = None, *, undoing: bool = False) -> Path | None:
        """Write any change atomically, through a symbolic link. Returns the backup, by default beside the file.

        With `undoing`, settings that are again those of a backup get that backup's exact bytes.
        """
        if not self.changed:
            return None
        mark = codecs.BOM_UTF8 if (self._stored or b"").startswith(codecs.BOM_UTF8) else b""
        content = self._as_backed_up(backup_folder or self.path.parent) if undoing else None
        content = content or mark + self._text().encode("utf-8", "backslashreplace")
        target = Path(os.path.realpath(self.path))
        if _read_bytes(self.path) != self._stored:
            raise BacktrailError(f"{self.path} changed while it was being edited. Run the command again.")
        if self.exists and not (os.access(target, os.W_OK) and target.stat().st_mode & stat.S_IWUSR):
            raise BacktrailError(f"{target} is read-only. It was left as it is.")
        try:
            backup = self._back_up(backup_folder or self.path.parent)
            replace_file(target, content)
        except OSError as error:
            raise BacktrailError(f"Cannot write {target}: {error.strerror}. It was left as it is.") from error
        self._stored = content
        return backup

    def _as_backed_up(self, folder: Path) -> bytes | None:
        for backup in sorted(folder.glob(f"{self.path.name}.backtrail-*.bak"), reverse=True):
            with suppress(BacktrailError):
                if _same(self.settings, (earlier := self.read(backup)).settings):
                    return earlier._stored
        return None

    def _back_up(self, folder: Path) -> Path | None:
        if self._stored is None:
            return None
        backup = folder / f"{self.path.name}.backtrail-{datetime.now(UTC):%Y%m%dT%H%M%S%fZ}.bak"
        replace_file(backup, self._stored)
        return backup

    def _text(self) -> str:
        before = _decode(self._stored)
        indented = re.search(r'\n([ \t]+)"', before)
        layout = _Layout(indented[1] if indented else "  ", "\r\n" if "\r\n" in before else "\n")
        ending = before[len(before.rstrip()) :] if before.strip() else layout.newline
        return layout.render(self.settings, before.strip() or None) + ending


def replace_file(path: Path, content: bytes) -> None:
    """Put `content` at `path` in one step. A file that is there keeps its mode and owner; a new one is private."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, aside = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            if path.exists():
                status = path.stat()
                os.chmod(aside, stat.S_IMODE(status.st_mode))
                if hasattr(os, "geteuid") and os.geteuid() == 0:
                    os.fchown(descriptor, status.st_uid, status.st_gid)
            os.fsync(descriptor)
        os.replace(aside, path)
    finally:
        Path(aside).unlink(missing_ok=True)


@dataclass(frozen=True)
class _Layout:
    indent: str
    newline: str

    def render(self, value: Any, before: str | None, depth: int = 0) -> str:
        """JSON for `value`, in which every part that `before` already holds keeps its exact spelling."""
        if before is not None and _same(value, json.loads(before)):
            return before
        if not value or not isinstance(value, dict | list):
            return json.dumps(value, ensure_ascii=False)
        brackets = "{}" if isinstance(value, dict) else "[]"
        parts = list(_parts(before)) if before and before[0] == brackets[0] else []
        if isinstance(value, dict):
            by_key = {json.loads(key): text for key, text in zip(parts[::2], parts[1::2], strict=True)}
            members = [
                f"{json.dumps(key, ensure_ascii=False)}: {self.render(member, by_key.get(key), depth + 1)}"
                for key, member in value.items()
            ]
        else:
            by_content = {json.dumps(json.loads(text)): text for text in parts}
            members = [self.render(item, by_content.get(json.dumps(item)), depth + 1) for item in value]
        margin = self.newline + self.indent * depth
        return brackets[0] + ",".join(margin + self.indent + member for member in members) + margin + brackets[1]


def _parts(container: str) -> Iterator[str]:
    """The text of each item of a valid JSON array, or of each key and value of an object."""
    end = 1
    while gap := _SEPARATORS.match(container, end):
        if gap.end() == len(container) - 1:
            return
        _, end = json.JSONDecoder().raw_decode(container, gap.end())
        yield container[gap.end() : end]


def _same(one: Any, other: Any) -> bool:
    # Not ==, for which true equals 1.
    return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)


def _read_bytes(path: Path) -> bytes | None:
    try:
        # A repo may be someone else's, and hold a link to a device or a pipe.
        if not stat.S_ISREG((status := path.stat()).st_mode):
            raise BacktrailError(f"Cannot read {path}: it is not a regular file.")
        if status.st_size > _LARGEST:
            raise BacktrailError(f"Cannot read {path}: it is larger than 10 MB.")
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise BacktrailError(f"Cannot read {path}: {error.strerror}.") from error


def _decode(stored: bytes | None) -> str:
    return (stored or b"").decode("utf-8-sig")


def _parse(text: str) -> dict[str, Any]:
    settings = json.loads(text, object_pairs_hook=_unique_keys, parse_constant=_refuse) if text.strip() else {}
    if not isinstance(settings, dict):
        raise ValueError("the top level is not an object")
    return settings


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f'the key "{key}" appears twice in one object')
        members[key] = value
    return members


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not a JSON value")
