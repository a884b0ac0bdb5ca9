"""Keeping what is excluded or forgotten out of the archive: whole files, and lines of the files that do go in."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from backtrail.archive.appender import Appender
from backtrail.archive.scan import Found, Listing, Unread, list_root, open_source
from backtrail.archive.store import Archive
from backtrail.errors import BacktrailError
from backtrail.parser.claims import DIALOGUE_ROLES, SESSION_ROLES, Mentions, Role, Root
from backtrail.parser.owners import Ownership
from backtrail.parser.registry import Parsers
from backtrail.privacy.exclusions import LIFTED, Exclusions
from backtrail.privacy.tombstones import TOMBSTONE, Tombstones

# A journal entry of these kinds changes bytes already archived, so every index built before it is stale.
REWRITES = (TOMBSTONE, LIFTED)
# A file can reach the disk a moment before the line that says whose it is.
OWNER_WAIT_SECONDS = 60

_READ_BYTES = 1 << 20
_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?([ \t]*)\{\s*")
_SPACES = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


class PrivacyFilter:
    def __init__(self, archive: Archive, parsers: Parsers) -> None:
        self.parsers = parsers
        self.exclusions = Exclusions(archive)
        self.tombstones = Tombstones.read(archive)
        self.has_exclusions = bool(self.exclusions)
        self._is_active = bool(self.exclusions or self.tombstones)

    def admitted(self, changed: list[Found], listed: list[Found]) -> list[Found]:
        """The changed files that may go in. One that stays out is new at every ingest, so it is judged again."""
        if not self._is_active:
            return changed
        judge = _FileJudge(self, changed, listed)
        if self.exclusions:
            judge.trace_sessions()
        return [found for found in changed if not judge.stays_out(found)]

    def reportable(self, root: Root, listing: Listing) -> list[Unread]:
        """The paths that may be named as unread. A name can say as much as a file."""
        if not self._is_active or not listing.unread:
            return listing.unread
        if self.has_root(root):
            return []
        judge = _FileJudge(self, [], listing.files)

        def stays_out(path: str) -> bool:
            name = Path(os.path.relpath(path, root.path)).as_posix()
            # A folder is judged as a file in it would be.
            either = [self.parsers.ownership(root.kind, str(root.path), each) for each in (name, f"{name}/_")]
            return any(self.has_session(each.named.session) or judge.in_excluded_folder(root, each) for each in either)

        return [entry for entry in listing.unread if not stays_out(entry.path)]

    def blanked(self, found: Found, descriptor: int, offset: int, chunk: bytes) -> bytes:
        """A chunk of the open file, with spaces in place of the lines that stay out."""
        if not self._is_active:
            return chunk
        whose = self.ownership(found)
        # A conversation can hold the title of a session that was forgotten.
        may_hold_title = self.tombstones.digests and whose.role in DIALOGUE_ROLES
        if not whose.mixes_sessions and not (
            may_hold_title and any(map(self.tombstones.have_line, chunk.split(b"\n")))
        ):
            return chunk
        # An entry that spans chunks is judged whole.
        start, end = max(offset - _READ_BYTES, 0), offset + len(chunk)
        before = _line_before(descriptor, start) + os.pread(descriptor, offset - start, start)
        after = os.pread(descriptor, _READ_BYTES, end)
        after += _line_after(descriptor, end + len(after))
        kept, position = [], -len(before)
        for entry in entries_in((before + chunk + after).split(b"\n")):
            is_in_chunk = bool(entry) and -len(entry) < position < len(chunk)
            kept.append(blank(entry) if is_in_chunk and self.has_line(whose, entry) else entry)
            position += len(entry) + 1
        return b"\n".join(kept)[len(before) :][: len(chunk)]

    def ownership(self, found: Found) -> Ownership:
        return self.parsers.ownership(found.root.kind, str(found.root.path), found.name)

    def has_root(self, root: Root) -> bool:
        return root.kind not in self.parsers.homes and self.exclusions.have_root(str(root.path))

    def has_session(self, session: str | None) -> bool:
        return session in self.tombstones.sessions or self.exclusions.have_session(session)

    def has_line(self, whose: Ownership, line: bytes) -> bool:
        if whose.mixes_sessions:
            owner = whose.of_line(line)
            if any(map(self.has_session, owner.sessions)) or any(map(self.exclusions.cover, owner.projects)):
                return True
        return self.tombstones.have_line(line)


class _FileJudge:
    """Reads other files from the disk only for a file that does not say whose it is."""

    def __init__(self, withheld: PrivacyFilter, changed: list[Found], listed: list[Found]) -> None:
        self.withheld = withheld
        self.exclusions = withheld.exclusions
        self.tombstones = withheld.tombstones
        self.changed = changed
        self.listed = listed
        self._whose = cache(withheld.ownership)
        self._session_in = cache(lambda found: self._whose(found).session(_lines(found)))
        self._project_in = cache(lambda found: self._whose(found).project(_lines(found)))
        self._mentioned_by_lines = cache(self._read_mentions_by_lines)
        self._mentioned_by_withheld = cache(self._read_mentions_by_withheld)

    def trace_sessions(self) -> None:
        sessions = {}
        for found in self.changed:
            session = self._session_in(found) if found.claim.role in DIALOGUE_ROLES else None
            if session and not self.withheld.has_session(session) and (project := self._project_of(found, session)):
                sessions[session] = (project, self._whose(found).named.folder)
        self.exclusions.trace_sessions(sessions)

    def stays_out(self, found: Found) -> bool:
        whose, digests = self._whose(found), self.tombstones.digests
        if self.withheld.has_root(found.root) or self.tombstones.of_name(found.name) in digests:
            return True
        if whose.mentions:
            return self._attachment_stays_out(found, whose.mentions)
        is_memory = whose.role is Role.MEMORY
        if is_memory and self.tombstones.of_content(found.name, b"".join(_lines(found))) in digests:
            return True
        session = self._session_in(found) if whose.role in (*SESSION_ROLES, Role.SHARED_LOG) else None
        if self.withheld.has_session(session):
            return True
        if not self.exclusions or not (is_memory or whose.role in SESSION_ROLES):
            return False
        if project := self._project_of(found, session):
            return self.exclusions.cover(project)
        if whose.named.folder:
            return self.in_excluded_folder(found.root, whose)
        return whose.role in DIALOGUE_ROLES and _is_fresh(found)

    def _project_of(self, found: Found, session: str | None) -> str | None:
        """A subagent may have worked elsewhere, so the session's own conversation comes first."""
        folder = self._whose(found).named.folder
        conversations = (
            self._conversations.get(session, []) if session and found.claim.role != Role.CONVERSATION else []
        )
        own = [each for each in conversations if folder in (None, self._whose(each).named.folder)]
        own.sort(key=lambda each: each.root != found.root)
        return next(filter(None, map(self._project_in, [*own, found])), None)

    @cached_property
    def _conversations(self) -> dict[str | None, list[Found]]:
        by_session = defaultdict(list)
        for found in self.listed:
            if found.claim.role is Role.CONVERSATION:
                by_session[self._session_in(found)].append(found)
        return by_session

    def in_excluded_folder(self, root: Root, whose: Ownership) -> bool:
        """Projects whose folders have one name share their memory, which then stays out if either is excluded."""
        home, folder = whose.home, whose.named.folder
        if not home or not folder:
            return False
        if any(folder in exclusion.folders for exclusion in self.exclusions.all()):
            return True
        if not folder.startswith(tuple(map(home.folder_name, self.exclusions.by_project))):
            return False
        dialogues = [found for found in self.listed if found.root == root and found.claim.role in DIALOGUE_ROLES]
        projects = {self._project_in(found) for found in dialogues if self._is_in(found, folder)} - {None}
        if not projects:
            # Memory outlasts conversations, and so do shared logs.
            known = {*self.exclusions.by_project, *self._projects_in_shared_logs}
            projects = {project for project in known if home.is_folder_of(folder, project)}
        return any(map(self.exclusions.cover, projects))

    def _is_in(self, found: Found, folder: str) -> bool:
        """A subagent that is named after its session says nothing about the folder's project."""
        named = self._whose(found).named
        return named.folder == folder and not (named.agent and named.session)

    @cached_property
    def _projects_in_shared_logs(self) -> set[str]:
        logs = [found for found in self.listed if found.claim.role is Role.SHARED_LOG]
        return {path for log in logs for line in _entries(log) if (path := self._whose(log).of_line(line).project)}

    def _attachment_stays_out(self, found: Found, mentions: Mentions) -> bool:
        key = mentions.key_of_name(found.name)
        if self.exclusions.have_attachment(key):
            return True
        if key in self._mentioned_by_withheld(mentions):
            # One that forgetting left in the archive is shared with a session that stays.
            return self.exclusions.have_attachment(key) or self.exclusions.archive.latest(found.path) is None
        if lines := self._mentioned_by_lines(mentions).get(key):
            return all(self.withheld.has_line(*line) for line in lines)
        return any(claim.role is Role.SHARED_LOG for claim in mentions.claims) and _is_fresh(found)

    def _read_mentions_by_withheld(self, mentions: Mentions) -> set[str]:
        keys: dict[str, set[str]] = defaultdict(set)
        for found in self.changed:
            session = self._session_in(found) if found.claim in mentions.claims else None
            if session and self.withheld.has_session(session):
                keys[session].update(*map(mentions.keys_in_line, _lines(found)))
        on_disk = {mentions.key_of_name(found.name) for found in self.listed if found.claim.mentions == mentions}
        self.exclusions.trace_attachments({session: keys[session] & on_disk for session in keys})
        return set().union(*keys.values())

    def _read_mentions_by_lines(self, mentions: Mentions) -> dict[str, list[tuple[Ownership, bytes]]]:
        lines = defaultdict(list)
        for found in self.listed:
            if found.claim.role is Role.SHARED_LOG and found.claim in mentions.claims:
                for line in _entries(found):
                    for key in mentions.keys_in_line(line):
                        lines[key].append((self._whose(found), line))
        return lines


def lift(archive: Archive, project: str, parsers: Parsers) -> None:
    """The project's own files come in with the next pass. Its lines in shared files are put back here."""
    if project not in Exclusions(archive).by_project:
        raise BacktrailError(f"{project} is not among the exclusions. `backtrail exclusions` lists them.")
    archive.db.execute("begin immediate")
    archive.note(LIFTED, {"project": project})
    appender = Appender(archive, PrivacyFilter(archive, parsers))
    blanked = archive.files("replaced_at is null and id in (select file_id from chunks where disk_sha256 is not null)")
    by_path = {file.path: file for file in blanked}
    for root in {Root(file.root_kind, Path(file.root)) for file in blanked}:
        for found in list_root(root, parsers.claims(root.kind)).files:
            if found.path in by_path:
                appender.fill_blanks(by_path[found.path], found)
    archive.db.execute("commit")


def entries_in(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Each line, given without its LF; but the lines of a pretty-printed record as one, since few say whose it is."""
    entry: list[bytes] = []
    indent = b""
    for line in lines:
        if entry:
            if line.startswith((indent + b" ", indent + b"\t")):
                entry.append(line)
                continue
            closes = line.startswith(indent + b"}")
            yield b"\n".join([*entry, line] if closes else entry)
            entry = []
            if closes:
                continue
        if opening := _OPENING.fullmatch(line):
            entry, indent = [line], opening[1]
        else:
            yield line
    if entry:
        yield b"\n".join(entry)


def blank(data: bytes) -> bytes:
    """Spaces keep every other line at its number and offset."""
    return data.translate(_SPACES)


def _is_fresh(found: Found) -> bool:
    return abs(time.time() - found.status.st_mtime) < OWNER_WAIT_SECONDS


def _entries(found: Found) -> Iterator[bytes]:
    return entries_in(line.removesuffix(b"\n") for line in _lines(found))


def _lines(found: Found) -> Iterator[bytes]:
    """A file that cannot be read has no lines here; archiving it reports why."""
    with suppress(OSError, ValueError), open_source(found.path) as disk:
        yield from disk


def _line_before(descriptor: int, offset: int) -> bytes:
    parts: list[bytes] = []
    while offset:
        start = max(offset - _READ_BYTES, 0)
        _, newline, part = os.pread(descriptor, offset - start, start).rpartition(b"\n")
        parts.append(part)
        offset = 0 if newline else start
    return b"".join(reversed(parts))


def _line_after(descriptor: int, offset: int) -> bytes:
    parts: list[bytes] = []
    while data := os.pread(descriptor, _READ_BYTES, offset):
        part, newline, _ = data.partition(b"\n")
        parts.append(part)
        if newline:
            break
        offset += len(data)
    return b"".join(parts)
