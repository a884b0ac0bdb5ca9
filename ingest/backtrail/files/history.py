"""A file's versions, found by playing its events in order."""

import codecs
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from backtrail.files.contents import Contents
from backtrail.files.events import Event, below, events_of, in_order, origins
from backtrail.parser.file_facts import FileFact
from backtrail.projects import path_key

# A file that is moved to and fro between nested folders has no end of possible earlier names.
_MOST_NAMES = 50
_BOM = "\ufeff"


class Fidelity(StrEnum):
    EXACT = "exact"
    TEXT = "whole text"
    REBUILT = "rebuilt"
    PART = "part"


MEANINGS = {
    Fidelity.EXACT: "These are the file's exact bytes.",
    Fidelity.TEXT: "The text is whole, but the record does not keep line ends or the encoding. They are those of the "
    "version before, or else LF and UTF-8.",
    Fidelity.REBUILT: "A recorded edit was applied to the version before. A change that nobody recorded in between "
    "would be missing.",
    Fidelity.PART: "This is not the whole file.",
}


@dataclass(eq=False)
class Version:
    data: bytes
    fidelity: Fidelity
    # The event whose record holds it, and whether that call wrote it or only came upon it.
    event: Event
    is_written: bool = False
    # The whole version before it, and the changes since then whose outcome is not known.
    parent: "Version | None" = None
    unseen: tuple[tuple[Event, str], ...] = ()
    # For a part: why it is one, and the number of each of its lines.
    lacks: str = ""
    line_numbers: tuple[int, ...] = ()
    number: int = 0

    @cached_property
    def text(self) -> str:
        return as_text(self.data)

    @property
    def is_whole(self) -> bool:
        return self.fidelity is not Fidelity.PART


class Standing(NamedTuple):
    """What is known of a path at one moment."""

    # None if the file is gone, or has changed in a way that the record does not show.
    version: Version | None = None
    # The last event that showed the version, or the one that ended it.
    since: Event | None = None
    # The last event that showed its very bytes, for as long as that can be relied on.
    bytes_seen: Event | None = None
    is_gone: bool = False
    last_whole: Version | None = None
    # Changes since `last_whole`, each with the text that it is known to have put in.
    unseen: tuple[tuple[Event, str], ...] = ()

    def ended_by(self, event: Event, inserted: str = "") -> "Standing":
        return Standing(None, event, None, False, self.last_whole, (*self.unseen, (event, inserted)))

    def holding(self, version: Version, bytes_seen: Event | None = None) -> "Standing":
        version.parent, version.unseen = self.last_whole, self.unseen
        return Standing(version, version.event, bytes_seen, False, version)


class Step(NamedTuple):
    event: Event
    # What the event was to this file, such as `edited` or `moved here`.
    what: str
    # With all that the event itself shows of the file as it found it.
    before: Standing
    after: Standing
    part: Version | None = None


@dataclass
class History:
    path: str
    steps: list[Step]
    versions: list[Version] = field(default_factory=list)
    missing_backups: int = 0

    @property
    def last_whole(self) -> Version | None:
        return next((version for version in reversed(self.versions) if version.is_whole), None)


def as_text(data: bytes) -> str:
    """As records hold a file: with LF, and with no byte order mark."""
    return data.decode(_encoding_of(data), "replace").removeprefix(_BOM).replace("\r\n", "\n")


def _encoding_of(data: bytes) -> str:
    return "utf-16-le" if data.startswith(codecs.BOM_UTF16_LE) else "utf-8"


def _as_bytes(text: str, like: Version | None) -> bytes:
    model = like.data if like else b""
    encoding = _encoding_of(model)
    earlier = model.decode(encoding, "replace")
    if "\r\n" not in text and 2 * earlier.count("\r\n") > earlier.count("\n"):
        text = text.replace("\n", "\r\n")
    return (_BOM + text.removeprefix(_BOM) if earlier.startswith(_BOM) else text).encode(encoding, "replace")


def lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def history_of(contents: Contents, path: str, call: Event | None = None) -> History:
    """`call` gets a step even if it did nothing to the file."""
    names, events = {path_key(path): path}, set()
    waiting = [path]
    while waiting and len(names) < _MOST_NAMES:
        name = waiting.pop(0)
        for event in (found := events_of(contents.db, name)):
            for origin in origins(event, name):
                if path_key(origin) not in names:
                    waiting.append(names.setdefault(path_key(origin), origin))
        events.update(found)
    player = _Player(contents, list(names.values()))
    for event in in_order([*events, call] if call else events):
        player.play(event)
    history = History(path, player.steps[path], missing_backups=player.missing_backups)
    for step in history.steps:
        for version in step.before.version, step.part, step.after.version:
            if version and not version.number:
                history.versions.append(version)
                version.number = len(history.versions)
    return history


class _Player:
    """Follows a file under its own name and under those that it was moved or copied from."""

    def __init__(self, contents: Contents, paths: list[str]) -> None:
        self._contents = contents
        self._paths = paths
        self._now: dict[str, Standing] = defaultdict(Standing)
        self.steps: dict[str, list[Step]] = defaultdict(list)
        self.missing_backups = 0

    def play(self, event: Event) -> None:
        # Every path is judged by how things stood before the event.
        steps = {path: self._step(event, path, self._now[path_key(path)]) for path in self._paths}
        for path, step in steps.items():
            if step:
                self.steps[path].append(step)
                self._now[path_key(path)] = step.after

    def _step(self, event: Event, path: str, now: Standing) -> Step | None:
        if event.kind == "call":
            return Step(event, "", now, now)
        if sources := origins(event, path):
            return self._arrival(event, path, now, sources)
        if event.target is None:
            is_known = now.since and not now.is_gone and path == self._paths[0]
            return Step(event, f"perhaps {_DONE[event.kind]}", now, now) if is_known else None
        rest = below(event.target, path)
        if rest is None or (rest and (now.is_gone or event.kind not in ("delete", "move", "discard"))):
            return None
        if event.kind == "backup":
            return self._backup(event, now)
        if event.kind == "absent":
            return None if now.is_gone else Step(event, "did not exist", now, _gone(now, event))
        # A file tool that fails has done nothing, where a command may have done part of its work.
        if (event.status == "error" and not event.command) or (rest and event.kind == "discard" and not now.since):
            return None
        fact = (None if rest else self._contents.fact(event)) or FileFact(None)
        if event.kind == "changed":
            # The backup at the start of a turn may have caught the change already.
            if now.version and not (now.since and now.since.kind == "backup" and agrees(fact.found_lines, now.version)):
                now = now.ended_by(event)
            return Step(event, "found changed", now, now)
        before, part = _found(now, event, fact)
        if event.kind == "write":
            return self._write(event, path, before, fact)
        if event.kind in ("delete", "move", "discard"):
            return _removal(event, before, is_of_folder=bool(rest))
        what = "searched" if event.detail == "search" else _DONE[event.kind]
        return Step(event, what + (" in part" if fact.found_lines and not event.command else ""), before, before, part)

    def _backup(self, event: Event, now: Standing) -> Step | None:
        if (data := self._contents.backup(event)) is None:
            self.missing_backups += 1
            return None
        known = now.version
        if known and (known.data == data or (known.fidelity is not Fidelity.EXACT and known.text == as_text(data))):
            known.data, known.fidelity = data, Fidelity.EXACT
            now = now._replace(since=event, bytes_seen=event)
        else:
            now = now.holding(Version(data, Fidelity.EXACT, event), event)
        return Step(event, "backed up", now, now)

    def _arrival(self, event: Event, path: str, now: Standing, sources: list[str]) -> Step | None:
        known = [self._now[path_key(source)] for source in sources]
        came = next((one for one in known if one.since and not one.is_gone), None)
        # Of a folder's files, only those that are known to have been in the source have come.
        is_named = below(path, event.destination or "") == "" or below(sources[0], event.target or "") == ""
        if not came and not is_named:
            return None
        what = f"{'moved' if event.kind == 'move' else 'copied'} here"
        if event.status != "ok":
            return Step(event, f"perhaps {what}", now, now.ended_by(event))
        return Step(event, what, now, came._replace(bytes_seen=None) if came else now.ended_by(event))

    def _write(self, event: Event, path: str, before: Standing, fact: FileFact) -> Step | None:
        last = self.steps[path][-1] if self.steps[path] else None
        if event.detail in ("move", "copy") and last and last.event.call == event.call:
            return None  # The move or copy itself has told of it.
        if event.detail == "touch" and not before.is_gone:
            return None
        what = "edited" if event.detail in ("edit", "append") else "written"
        base = before.version
        is_sure = base is not None and fact.found is not None and before.bytes_seen is not None
        if fact.left is not None:
            # A call that writes the whole file may give it the line ends that the file had.
            is_plain = is_sure and base is not None and base.data == base.text.encode()
            version = _version(fact.left.encode(errors="replace"), event, fact.verbatim or is_plain)
        elif fact.edit and base and (left := fact.edit((fact.found or base.text).replace("\r\n", "\n"))) is not None:
            is_uniform = _as_bytes(fact.found or "", base) == base.data and "\r" not in left
            version = _version(_as_bytes(left, base), event, is_sure and is_uniform)
            if fact.found is None and version.is_whole:
                version.fidelity = Fidelity.REBUILT
        else:
            what = what if event.status == "ok" else f"perhaps {what}"
            return Step(event, what, before, before.ended_by(event, fact.inserted))
        version.is_written = True
        # The file was there, and seen only in part, so the call may have kept lines that it seems to write.
        is_over_unknown = not base and before.since and not before.is_gone and not before.unseen
        if not version.is_whole:
            return Step(event, what, before, before.ended_by(event, fact.inserted), version)
        bytes_seen = (before.bytes_seen or event) if version.fidelity is Fidelity.EXACT else None
        replaced = before.ended_by(event) if is_over_unknown else before
        return Step(event, what, before, replaced.holding(version, bytes_seen))


_DONE = {
    "read": "read",
    "shown": "attached",
    "write": "written",
    "delete": "deleted",
    "move": "moved away",
    "discard": "reset by git",
}


def _removal(event: Event, now: Standing, is_of_folder: bool) -> Step:
    what = _DONE[event.kind] + (" with its folder" if is_of_folder else "")
    if event.kind == "discard" and event.detail not in ("untracked files", "worktree"):
        return Step(event, what, now, now.ended_by(event))
    # `git clean` leaves a tracked file alone, and nothing says which those are.
    if event.status != "ok" or event.detail == "untracked files":
        return Step(event, f"perhaps {what}", now, now)
    return Step(event, what, now, _gone(now, event))


def _gone(now: Standing, event: Event) -> Standing:
    return Standing(since=event, is_gone=True, last_whole=now.last_whole, unseen=now.unseen)


def _version(data: bytes, event: Event, is_exact: bool) -> Version:
    if not is_exact and "\ufffd" in as_text(data):
        return Version(data, Fidelity.PART, event, lacks="bytes that are not UTF-8 were replaced with U+FFFD")
    return Version(data, Fidelity.EXACT if is_exact else Fidelity.TEXT, event)


def agrees(found: Mapping[int, str] | None, version: Version) -> bool:
    lines = dict(enumerate(version.text.split("\n"), 1))
    return all(lines.get(number) == line.removeprefix(_BOM) for number, line in (found or {}).items())


def _found(now: Standing, event: Event, fact: FileFact) -> tuple[Standing, Version | None]:
    """How the path stands, given what the event found there, and the part that it saw if that adds anything."""
    known, changed = now.version, Standing(since=event, last_whole=now.last_whole, unseen=now.unseen)
    if fact.found is not None:
        data = fact.found.encode(errors="replace") if fact.verbatim else _as_bytes(fact.found, now.last_whole)
        if known and (known.data == data if fact.verbatim else known.text == as_text(data)):
            if fact.verbatim:
                known.fidelity = Fidelity.EXACT
                return now._replace(since=event, bytes_seen=event), None
            if known.fidelity is Fidelity.REBUILT:
                known.fidelity = Fidelity.TEXT
            return now._replace(since=event, bytes_seen=_still_valid(now.bytes_seen, event)), None
        version = _version(data, event, fact.verbatim)
        if version.is_whole:
            return now.holding(version, event if fact.verbatim else None), None
        return changed, version
    if not fact.found_lines:
        return now, None
    data = "\n".join(fact.found_lines.values()).encode(errors="replace")
    # A command's output has no line numbers to go by.
    if known and (known.text.strip() == as_text(data).strip() if event.command else agrees(fact.found_lines, known)):
        return now, None
    part = Version(data, Fidelity.PART, event, lacks=fact.lacks, line_numbers=tuple(fact.found_lines))
    is_known_changed = now.since and not known and not now.is_gone
    return now if is_known_changed else changed, part


def _still_valid(bytes_seen: Event | None, event: Event) -> Event | None:
    """Between turns a person may change line ends alone, which only a backup would show."""
    if not bytes_seen or bytes_seen.session_id != event.session_id:
        return None
    return bytes_seen if bytes_seen.kind == "backup" or bytes_seen.prompt_id == event.prompt_id else None
