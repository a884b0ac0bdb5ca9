"""Writing archived files back out, laid out as the home that they came from."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from backtrail.archive.store import Archive, DamagedChunk, File
from backtrail.errors import BacktrailError, is_corruption
from backtrail.ids import whole_id
from backtrail.invocation import quoted
from backtrail.parser.claims import SESSION_ROLES, Change, Claim, Home, Role, Unit
from backtrail.parser.registry import Parsers
from backtrail.places import is_forbidden_name, write_private

# Added to the name of a file that holds only the sound parts of a damaged one.
PARTIAL = ".partial"


@dataclass
class Restored:
    written: list[Path] = field(default_factory=list)
    already_there: list[Path] = field(default_factory=list)
    # Each says why a file, or one home's copy of it, was not written.
    shortfalls: list[str] = field(default_factory=list)
    # Each names the versions of one file that were passed over.
    other_versions: list[str] = field(default_factory=list)
    how_to_resume: set[str] = field(default_factory=set)


def restore(
    archive: Archive,
    parsers: Parsers,
    destination: Path,
    session: str | None = None,
    version: int | None = None,
    home: Path | None = None,
) -> Restored:
    restored = Restored()
    files = [file for file in archive.files() if file.root_kind in parsers.homes]
    if home:
        files = [file for file in files if file.root == str(home.resolve())]
    if session:
        files = _of_session(archive, parsers, files, session, restored)
    if not files:
        raise BacktrailError("The archive holds no files" + (f" from {home}." if home else " of an agent's home."))
    if version and all(file.version != version for file in files):
        raise BacktrailError(f"None of these files has a version {version}.")
    homes = parsers.homes
    if (session or home) and any(file.root == str(destination.resolve()) for file in files):
        # It goes back where it came from.
        homes = {kind: replace(each, restored_under="") for kind, each in homes.items()}
    for name, versions in _versions_by_name(files, homes).items():
        if any(map(is_forbidden_name, versions[0].name.split("/"))):
            restored.shortfalls.append(f"{versions[0].path} was not written: Windows allows no such name.")
            continue
        try:
            _Choice(archive, parsers.claim_of(versions[0]), versions, restored).write(destination / name, version)
        except OSError as error:
            raise BacktrailError(f"Cannot write {destination / name}: {error.strerror}.") from error
    return restored


def _of_session(archive: Archive, parsers: Parsers, files: list[File], wanted: str, restored: Restored) -> list[File]:
    whose = {file: parsers.ownership(file.root_kind, file.root, file.name) for file in files}
    sessions = {}
    for file in files:
        if whose[file].role in SESSION_ROLES:
            try:
                sessions[file] = whose[file].session(line for _, _, line in archive.lines(file))
            except (DamagedChunk, sqlite3.DatabaseError):
                restored.shortfalls.append(f"The archive's copy of {file.path} is damaged. It may be of this session.")
    session = whole_id(wanted, filter(None, sessions.values()), "archived session")
    files = [file for file in sessions if sessions[file] == session]
    # A subagent's subagent may name only its parent. The list grows as it is walked.
    for parent in files:
        with suppress(DamagedChunk, sqlite3.DatabaseError):
            if agent := whose[parent].agent(line for _, _, line in archive.lines(parent)):
                files += [file for file in sessions if sessions[file] == agent and file not in files]
    advice = {parsers.homes[file.root_kind].how_to_resume for file in files if whose[file].role is Role.CONVERSATION}
    restored.how_to_resume = {text.format(session=quoted(session)) for text in advice if text}
    return files


def _versions_by_name(files: list[File], homes: dict[str, Home]) -> dict[Path, list[File]]:
    """Every home's versions of each file."""
    versions = defaultdict(list)
    for file in files:
        folder = homes[file.root_kind].restored_under
        versions[Path(file.root_kind if folder is None else folder, file.name)].append(file)
    return versions


class _Choice:
    """Which of the versions that have one name is written, and what is said of the others."""

    def __init__(self, archive: Archive, claim: Claim | None, versions: list[File], restored: Restored) -> None:
        self.archive = archive
        self.versions = versions
        self.restored = restored
        self.is_log = bool(claim and claim.change is Change.LOG and claim.unit is Unit.LINES)
        # To delete the end of a note is to edit it.
        self.is_note = bool(claim and claim.change is Change.SNAPSHOT and claim.unit is Unit.TEXT)

    def write(self, target: Path, wanted: int | None) -> None:
        # A home that has fewer versions than the one asked for gives its latest.
        asked_for = {file.path: file for file in self.versions if wanted and file.version <= wanted}
        best, *rest = self._best_first(list(asked_for.values()) or self.versions)
        damaged = []
        for file in best, *(file for file in rest if file.size):
            try:
                self._write(self.archive.stream(file), target)
            except DamagedChunk as error:
                damaged.append(str(error))
            else:
                if target in (*self.restored.written[-1:], *self.restored.already_there[-1:]):
                    self._name_others(file, target)
                if file is best or _digests(self.archive, file) == _digests(self.archive, best):
                    return
                damaged.append(f"Version {file.version} from {file.root} was written in its place.")
                break
        partial = target.with_name(target.name + PARTIAL)
        if self.is_log and any(self._sound_lines(best)):
            self._write(self._sound_lines(best), partial)
            damaged.append(f"Its sound lines are in {partial}.")
        self.restored.shortfalls.append(" ".join(dict.fromkeys(damaged)))

    def _best_first(self, files: list[File]) -> list[File]:
        """The latest that was not cut short. A log is cut short if another version has more lines."""
        if len(files) == 1:
            return files
        # Within a home the archive's order holds, whatever the clock said.
        changed_at = {file.path: file.modified_at for file in files}
        files = sorted(files, key=lambda f: (changed_at[f.path], not f.gone_at, f.path, f.version), reverse=True)
        if self.is_log:
            return sorted(files, key=self._line_count, reverse=True)
        whole = next((file for file in files if not self._is_cut(file, files)), files[0])
        return [whole, *(file for file in files if file is not whole)]

    def _is_cut(self, file: File, files: list[File]) -> bool:
        longer = (other for other in files if other.size > file.size)
        return not file.size or (not self.is_note and any(self._begins_with(other, file) for other in longer))

    def _line_count(self, file: File) -> int:
        """As nearly as a damaged version tells."""
        count = 0
        with suppress(DamagedChunk):
            for last in self.archive.all_chunks(file)[-1:]:
                count = last.lines_before + 1
                count += self.archive.content(last).count(b"\n") - 1
        return count

    def _begins_with(self, file: File, start: File) -> bool:
        with suppress(DamagedChunk):
            return file.size >= start.size and self.archive.read(file).startswith(self.archive.read(start))
        return False

    def _name_others(self, written: File, target: Path) -> None:
        own = [file for file in self.versions if file.path == written.path and file is not written]
        said = [f"--version {file.version} ({file.size:,} bytes)" for file in own]
        for other in {file.path: file for file in self.versions if file.path != written.path}.values():
            if self._begins_with(written, other) and not (self.is_note and other.size < written.size):
                continue
            # What a home left behind when it moved is an earlier version. A log's other lines are missed, though.
            if other.gone_at and not self.is_log:
                said.append(f"--home {quoted(other.root)} ({other.size:,} bytes)")
            else:
                self.restored.shortfalls.append(f"{other.path} differs from the copy in {written.root}; see --home.")
        if said:
            chosen = f"{target} is version {written.version} ({written.size:,} bytes)."
            self.restored.other_versions.append(f"{chosen} Also archived: {', '.join(said)}.")

    def _sound_lines(self, file: File) -> Iterator[bytes]:
        """A line that a gap cuts is ended there, so that it does not spoil the next."""
        end, is_line_open = 0, False
        try:
            chunks = self.archive.chunks(file)
        except sqlite3.DatabaseError as error:
            if not is_corruption(error):
                raise
            return
        for chunk in chunks:
            with suppress(DamagedChunk):
                data = self.archive.content(chunk)
                yield b"\n" + data if is_line_open and chunk.offset != end else data
                end, is_line_open = chunk.offset + chunk.length, not data.endswith(b"\n")

    def _write(self, parts: Iterable[bytes], target: Path) -> None:
        if target.exists() or target.is_symlink():
            if target.is_file() and _holds(target, parts):
                self.restored.already_there.append(target)
            else:
                self.restored.shortfalls.append(f"{target} exists with other content, and was left as it is.")
            return
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # The file keeps today's date: with its old one, Claude Code's cleanup would delete it again.
        write_private(target, parts)
        self.restored.written.append(target)


def _holds(path: Path, parts: Iterable[bytes]) -> bool:
    with path.open("rb") as disk:
        return all(disk.read(len(part)) == part for part in parts) and not disk.read(1)


def _digests(archive: Archive, file: File) -> list[bytes] | None:
    with suppress(DamagedChunk):
        return [chunk.sha256 for chunk in archive.all_chunks(file)]
    return None
