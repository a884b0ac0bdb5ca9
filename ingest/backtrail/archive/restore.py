"""Writing archived files back out, laid out as a Claude home."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from backtrail.archive.store import Archive, DamagedChunk, File
from backtrail.errors import BacktrailError
from backtrail.parser.claims import CLAUDE_HOME
from backtrail.privacy.belonging import session_in_name

_AGENT_BESIDE_SESSION = re.compile(r"projects/[^/]+/agent-[^/]*\.jsonl")
_SESSION_FIELD = re.compile(rb'"sessionId"\s*:\s*"([\w-]+)"')


@dataclass
class Restored:
    written: list[Path] = field(default_factory=list)
    already_there: list[Path] = field(default_factory=list)
    # Each says why a file, or one home's copy of it, was not written.
    shortfalls: list[str] = field(default_factory=list)


def session_of(archive: Archive, file: File) -> str | None:
    """The session that a file of a Claude home belongs to, if it belongs to one."""
    if not file.name.startswith("telemetry/") and (named := session_in_name(file.name)):
        return named
    if _AGENT_BESIDE_SESSION.fullmatch(file.name) and (found := _SESSION_FIELD.search(next(archive.stream(file), b""))):
        return found.group(1).decode()
    return None


def restore(
    archive: Archive,
    destination: Path,
    session: str | None = None,
    version: int | None = None,
    home: Path | None = None,
) -> Restored:
    files = archive.files("root_kind = ?", CLAUDE_HOME)
    if home:
        files = [file for file in files if file.root == str(home.resolve())]
    if session:
        files = _of_session(archive, files, session)
    if not files:
        raise BacktrailError("The archive holds no files" + (f" from {home}." if home else " of a Claude home."))
    if version and all(file.version != version for file in files):
        raise BacktrailError(f"None of these files has a version {version}.")
    restored = Restored()
    for name, copies in _copies_by_name(files, version).items():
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


def _of_session(archive: Archive, files: list[File], wanted: str) -> list[File]:
    sessions = {file: session_of(archive, file) for file in files}
    matches = {name for name in sessions.values() if name and name.startswith(wanted)}
    if wanted in matches:
        matches = {wanted}
    if len(matches) != 1:
        raise BacktrailError(f"{len(matches) or 'No'} archived sessions have an id that starts with {wanted}.")
    return [file for file in files if sessions[file] in matches]


def _copies_by_name(files: list[File], version: int | None) -> dict[str, list[File]]:
    """Each home's copy of each file: the version asked for, or its latest if it has fewer."""
    chosen = {file.path: file for file in files if version is None or file.version <= version}
    copies = defaultdict(list)
    for file in chosen.values():
        copies[file.name].append(file)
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
