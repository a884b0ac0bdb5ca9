"""Keeping what is excluded or forgotten out of the archive: whole files, and lines of the files that do go in."""

import os
import time
from collections import defaultdict
from datetime import datetime
from functools import cache, cached_property, partial
from itertools import islice
from pathlib import Path

from backtrail.archive.appender import Appender
from backtrail.archive.disk import read_at
from backtrail.archive.scan import Found, Listing, Unread, list_root
from backtrail.archive.store import Archive
from backtrail.errors import BacktrailError
from backtrail.parser.claims import DIALOGUE_ROLES, SESSION_ROLES, Change, Mentions, Role, Root, Unit
from backtrail.parser.owners import Ownership
from backtrail.parser.registry import Parsers
from backtrail.privacy.blanks import blank, with_blanks
from backtrail.privacy.copies import EXAMINED, forgotten_lines, points_to_forgotten, traced_lines
from backtrail.privacy.disk_lines import (
    READ_BYTES,
    entries_in,
    entries_of,
    line_after,
    line_before,
    lines_of,
    placed_lines,
)
from backtrail.privacy.exclusions import LIFTED, Exclusions
from backtrail.privacy.tombstones import TOMBSTONE, Span, Tombstones

# A journal entry of these kinds changes bytes already archived, so every index built before it is stale.
REWRITES = (TOMBSTONE, LIFTED)
# A file can reach the disk a moment before the line that says whose it is.
OWNER_WAIT_SECONDS = 60
# A list of tasks may be a team's, and then no conversation ever has its name.
CONVERSATION_WAIT_SECONDS = 12 * 3600
# Where a conversation says what it was copied from, and in which worktree it runs.
_OPENING_LINES = 200


class PrivacyFilter:
    def __init__(self, archive: Archive, parsers: Parsers) -> None:
        self.parsers = parsers
        self.exclusions = Exclusions(archive)
        self.tombstones = Tombstones.read(archive)
        self.is_active = bool(self.exclusions or self.tombstones)
        # Of the file that is being archived.
        self._spans: dict[Found, list[Span]] = {}

    def admitted(self, changed: list[Found], listed: list[Found]) -> list[Found]:
        """The changed files that may go in. One that stays out is new at every ingest, so it is judged again."""
        if not self.is_active:
            return changed
        judge = _FileJudge(self, changed, listed)
        if self.exclusions:
            judge.trace_sessions()
        return [found for found in changed if not judge.stays_out(found)]

    def reportable(self, root: Root, listing: Listing) -> list[Unread]:
        """The paths that may be named as unread. A name can say as much as a file."""
        if not self.is_active or not listing.unread:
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
        if not self.is_active:
            return chunk
        whose = self.ownership(found)
        if self.tombstones and not whose.mixes_sessions:
            chunk = with_blanks(chunk, offset, self._forgotten_spans(found, whose, descriptor, chunk))
        # A conversation can hold the title of a session that was forgotten.
        may_hold_title = self.tombstones.digests and whose.role in DIALOGUE_ROLES
        if not whose.mixes_sessions and not (
            may_hold_title and any(map(self.tombstones.have_line, chunk.split(b"\n")))
        ):
            return chunk
        # An entry that spans chunks is judged whole.
        start, end = max(offset - READ_BYTES, 0), offset + len(chunk)
        before = line_before(descriptor, start) + read_at(descriptor, offset - start, start)
        after = read_at(descriptor, READ_BYTES, end)
        after += line_after(descriptor, end + len(after))
        kept, position = [], -len(before)
        for entry in entries_in((before + chunk + after).split(b"\n")):
            is_in_chunk = bool(entry) and -len(entry) < position < len(chunk)
            kept.append(blank(entry) if is_in_chunk and self.has_line(whose, entry) else entry)
            position += len(entry) + 1
        return b"\n".join(kept)[len(before) :][: len(chunk)]

    def _forgotten_spans(self, found: Found, whose: Ownership, descriptor: int, chunk: bytes) -> list[Span]:
        """The whole file is read for this, so a conversation is first searched for any sign of what was forgotten."""
        tombstones = self.tombstones
        if found in self._spans:
            return self._spans[found]
        if found.claim.unit is Unit.TEXT and whose.role in (Role.MEMORY, Role.ATTACHMENT):
            text = b"\n".join(line for _, line in placed_lines(descriptor))
            self._spans = {found: list(tombstones.spans_in_text(found.name, text))}
        elif found.claim.unit is Unit.LINES and whose.role in SESSION_ROLES and tombstones.sessions:
            opening = [line for _, line in islice(placed_lines(descriptor), _OPENING_LINES)]
            session, signs = whose.session(opening), map(whose.lineage, {*opening, *chunk.split(b"\n")})
            if session in tombstones.until or any(points_to_forgotten(sign, tombstones) for sign in signs):
                lineage = partial(whose.lineage, memory={})
                lines = traced_lines((offset, line, lineage(line)) for offset, line in placed_lines(descriptor))
                is_later = tombstones.have_part(EXAMINED, str(found.root.path))
                self._spans = {found: [line.span for line in forgotten_lines(lines, session, tombstones, is_later)]}
        return self._spans.get(found, [])

    def ownership(self, found: Found) -> Ownership:
        return self.parsers.ownership(found.root.kind, str(found.root.path), found.name)

    def has_root(self, root: Root) -> bool:
        return root.kind not in self.parsers.homes and self.exclusions.have_root(str(root.path))

    def has_session(self, session: str | None) -> bool:
        return self.tombstones.have_session(session) or self.exclusions.have_session(session)

    def has_line(self, whose: Ownership, line: bytes) -> bool:
        if whose.mixes_sessions:
            owner = whose.of_line(line)
            if any(self.tombstones.have_work(session, owner.time) for session in owner.sessions):
                return True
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
        self._session_in = cache(lambda found: self._whose(found).session(lines_of(found)))
        self._project_in = cache(lambda found: self._whose(found).project(lines_of(found)))
        self._dialogue_projects = cache(self._read_dialogue_projects)
        self._mentioned_by_lines = cache(self._read_mentions_by_lines)
        self._mentioned_by_withheld = cache(self._read_mentions_by_withheld)

    def trace_sessions(self) -> None:
        sessions: dict[str, tuple[set[str], str | None]] = {}
        forks: set[tuple[str, str]] = set()
        dialogues = (found for found in self.changed if found.claim.role in DIALOGUE_ROLES)
        waiting = [found for found in dialogues if not self.withheld.has_session(self._session_in(found))]
        for found in waiting:
            if (session := self._session_in(found)) and (project := self._project_of(found, session)):
                whose = self._whose(found)
                is_main = whose.role is Role.CONVERSATION
                repository = whose.repository(islice(lines_of(found), _OPENING_LINES)) if is_main else None
                later = whose.marked(lines_of(found))
                paths, _ = sessions.setdefault(session, (set(), whose.named.folder))
                paths.update(filter(None, (project, repository, *(owner.project for owner in later))))
                for original in {owner.original for owner in later if owner.original} - {session}:
                    forks.add((original, session))
                    # An original that was archived or forgotten before the exclusion has not been judged.
                    waiting += [each for each in self._conversations.get(original, []) if each not in waiting]
        self.exclusions.trace_sessions(sessions, forks)

    def stays_out(self, found: Found) -> bool:
        whose, digests = self._whose(found), self.tombstones.digests
        if self.withheld.has_root(found.root) or self.tombstones.of_name(found.name) in digests:
            return True
        is_memory = whose.role is Role.MEMORY
        if (is_memory or whose.mentions) and self._has_forgotten_content(found):
            return True
        if whose.mentions:
            return self._attachment_stays_out(found, whose.mentions)
        session = self._session_in(found) if whose.role in (*SESSION_ROLES, Role.SHARED_LOG) else None
        if self.withheld.has_session(session):
            return True
        if session in self.tombstones.until and not self._has_work_after(found, self.tombstones.until[session]):
            return True
        if not self.exclusions or not (is_memory or whose.role in SESSION_ROLES):
            return False
        if project := self._project_of(found, session):
            return self.exclusions.cover(project)
        if whose.named.folder:
            return self.in_excluded_folder(found.root, whose)
        if whose.role is Role.SESSION_FILE and session and session not in self._conversations:
            if projects := self._projects_in_shared_logs.get(session):
                return any(map(self.exclusions.cover, projects))
            # An image is saved when it is pasted, which can be days before its conversation's first prompt.
            return found.claim.unit is Unit.BYTES or _age(found) < CONVERSATION_WAIT_SECONDS
        return whose.role in SESSION_ROLES and _age(found) < OWNER_WAIT_SECONDS

    def _has_forgotten_content(self, found: Found) -> bool:
        digests = self.tombstones.digests
        return bool(digests) and self.tombstones.of_content(found.name, b"".join(lines_of(found))) in digests

    def _has_work_after(self, found: Found, until: str) -> bool:
        only_grows = found.claim.change is not Change.SNAPSHOT
        if only_grows and self.tombstones.of_size(found.name, found.status.st_size) in self.tombstones.digests:
            return False
        if found.claim.unit is Unit.LINES:
            return any((self._whose(found).lineage(line).time or "") > until for line in lines_of(found))
        is_later = found.status.st_mtime > datetime.fromisoformat(until).timestamp()
        return is_later and not self._has_forgotten_content(found)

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
        if not (projects := self._dialogue_projects(root, folder)):
            # Memory outlasts conversations, and so do shared logs.
            known = set(self.exclusions.by_project).union(*self._projects_in_shared_logs.values())
            projects = {project for project in known if home.is_folder_of_any_spelling(folder, project)}
        return any(map(self.exclusions.cover, projects))

    def _read_dialogue_projects(self, root: Root, folder: str) -> set[str]:
        near = (found for found in self.listed if found.root == root and folder in found.name)
        dialogues = [found for found in near if found.claim.role in DIALOGUE_ROLES and self._is_in(found, folder)]
        return set(filter(None, map(self._project_in, dialogues)))

    def _is_in(self, found: Found, folder: str) -> bool:
        """A subagent that is named after its session says nothing about the folder's project."""
        named = self._whose(found).named
        return named.folder == folder and not (named.agent and named.session)

    @cached_property
    def _projects_in_shared_logs(self) -> dict[str | None, set[str]]:
        """By session."""
        projects = defaultdict(set)
        for log in [found for found in self.listed if found.claim.role is Role.SHARED_LOG]:
            for owner in map(self._whose(log).of_line, entries_of(log)):
                if owner.project:
                    projects[owner.sessions[0] if len(owner.sessions) == 1 else None].add(owner.project)
        return projects

    def _attachment_stays_out(self, found: Found, mentions: Mentions) -> bool:
        key = mentions.key_of_name(found.name)
        if self.exclusions.have_attachment(key):
            return True
        if key in self._mentioned_by_withheld(mentions):
            # One that forgetting left in the archive is shared with a session that stays.
            return self.exclusions.have_attachment(key) or self.exclusions.archive.latest(found.path) is None
        if lines := self._mentioned_by_lines(mentions).get(key):
            return all(self.withheld.has_line(*line) for line in lines)
        return any(claim.role is Role.SHARED_LOG for claim in mentions.claims) and _age(found) < OWNER_WAIT_SECONDS

    def _read_mentions_by_withheld(self, mentions: Mentions) -> set[str]:
        keys: dict[str, set[str]] = defaultdict(set)
        for found in self.changed:
            session = self._session_in(found) if found.claim in mentions.claims else None
            if session and self.withheld.has_session(session):
                keys[session].update(*map(mentions.keys_in_line, lines_of(found)))
        on_disk = {mentions.key_of_name(found.name) for found in self.listed if found.claim.mentions == mentions}
        self.exclusions.trace_attachments({session: keys[session] & on_disk for session in keys})
        return set().union(*keys.values())

    def _read_mentions_by_lines(self, mentions: Mentions) -> dict[str, list[tuple[Ownership, bytes]]]:
        lines = defaultdict(list)
        for found in self.listed:
            if found.claim.role is Role.SHARED_LOG and found.claim in mentions.claims:
                for line in entries_of(found):
                    for key in mentions.keys_in_line(line):
                        lines[key].append((self._whose(found), line))
        return lines


def lift(archive: Archive, project: str, parsers: Parsers) -> None:
    """The project's own files come in with the next pass. Its lines in shared files are put back here."""
    if not (spellings := Exclusions(archive).spellings_of(project)):
        raise BacktrailError(f"{project} is not among the exclusions. `backtrail exclusions` lists them.")
    archive.db.execute("begin immediate")
    for spelling in spellings:
        archive.note(LIFTED, {"project": spelling})
    appender = Appender(archive, PrivacyFilter(archive, parsers))
    blanked = archive.files("replaced_at is null and id in (select file_id from chunks where disk_sha256 is not null)")
    by_path = {file.path: file for file in blanked}
    for root in {Root(file.root_kind, Path(file.root)) for file in blanked}:
        for found in list_root(root, parsers.claims(root.kind)).files:
            if found.path in by_path:
                appender.fill_blanks(by_path[found.path], found)
    archive.db.execute("commit")


def _age(found: Found) -> float:
    return abs(time.time() - found.status.st_mtime)
