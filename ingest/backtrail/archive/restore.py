"""Writing archived files back out, laid out as the home that they came from."""

import shlex
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from backtrail.archive.store import Archive, DamagedChunk, File
from backtrail.errors import BacktrailError
from backtrail.parser.claims import SESSION_ROLES, Home, Role
from backtrail.parser.registry import Parsers


@dataclass
class Restored:
    written: list[Path] = field(default_factory=list)
    already_there: list[Path] = field(default_factory=list)
    # Each says why a file, or one home's copy of it, was not written.
    shortfalls: list[str] = field(default_factory=list)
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
    for name, copies in _copies_by_name(files, parsers.homes, version).items():
        fullest, *others = sorted(copies, key=lambda file: (file.size, file.modified_at), reverse=True)
        try:
            _write(archive, fullest, destination / name, restored)
            for other in others:
                if not archive.read(fullest).startswith(archive.read(other)):
                    restored.shortfalls.append(f"{other.path} differs from the copy in {fullest.root}; see --home.")
        except DamagedChunk as error:
            restored.shortfalls.append(str(error))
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
            except DamagedChunk as error:
                restored.shortfalls.append(f"{error} It may be of this session.")
    matches = {name for name in sessions.values() if name and name.startswith(wanted)}
    if wanted in matches:
        matches = {wanted}
    if len(matches) != 1:
        raise BacktrailError(f"{len(matches) or 'No'} archived sessions have an id that starts with {wanted}.")
    (session,) = matches
    files = [file for file in sessions if sessions[file] == session]
    advice = {parsers.homes[file.root_kind].how_to_resume for file in files if whose[file].role is Role.CONVERSATION}
    restored.how_to_resume = {text.format(session=shlex.quote(session)) for text in advice if text}
    return files


def _copies_by_name(files: list[File], homes: dict[str, Home], version: int | None) -> dict[Path, list[File]]:
    """Each home's copy of each file: the version asked for, or its latest if it has fewer."""
    chosen = {file.path: file for file in files if version is None or file.version <= version}
    copies = defaultdict(list)
    for file in chosen.values():
        folder = homes[file.root_kind].restored_under
        copies[Path(file.root_kind if folder is None else folder, file.name)].append(file)
    return copies


def _write(archive: Archive, file: File, target: Path, restored: Restored) -> None:
    if target.exists() or target.is_symlink():
        if target.is_file() and target.stat().st_size == file.size and target.read_bytes() == archive.read(file):
            restored.already_there.append(target)
        else:
            restored.shortfalls.append(f"{target} exists with other content, and was left as it is.")
        return
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # The file keeps today's date: with its old one, Claude Code's cleanup would delete it again.
    target.touch(mode=0o600, exist_ok=False)
    try:
        with target.open("wb") as out:
            out.writelines(archive.stream(file))
    except BaseException:
        target.unlink()
        raise
    restored.written.append(target)
