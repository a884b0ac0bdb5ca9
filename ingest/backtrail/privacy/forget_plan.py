"""Working out which sessions a request to forget means, and exactly which files and lines go. It changes nothing."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from backtrail.archive.store import Archive, DamagedChunk, File
from backtrail.errors import BacktrailError
from backtrail.parser.claims import SESSION_ROLES, UNKNOWN_SESSION, Role
from backtrail.parser.owners import LineOwner, Ownership
from backtrail.parser.registry import Parsers
from backtrail.privacy.exclusions import holds_own_books, is_within
from backtrail.privacy.filter import entries_in
from backtrail.privacy.tombstones import Tombstones

# Journal entries about one `project`, which go with it. Their `folders` are the roots whose settings it uses.
PROJECT_NOTE = "scope-repo"


class Selection(NamedTuple):
    """What is given must all hold. `sessions` are ids or their beginnings, and `before` is a stored time."""

    sessions: tuple[str, ...] = ()
    project: str | None = None
    before: str | None = None

    def covers(self, project: str | None, time: str | None) -> bool:
        """For what belongs to no session."""
        return not self.sessions and self.allows(project, time)

    def allows(self, project: str | None, time: str | None) -> bool:
        in_project = self.project is None or is_within(project, self.project)
        return in_project and (self.before is None or (time is not None and time < self.before))

    def has_root_of(self, file: File, whose: Ownership) -> bool:
        """Whether the file was read from the project's own folder."""
        return bool(self.project and not whose.home and holds_own_books(self.project, file.root))


@dataclass
class Session:
    id: str
    # None if only prompt history, hook events or the like remain of it.
    title: str | None = None
    project: str | None = None
    first_time: str | None = None
    last_time: str | None = None

    def saw(self, project: str | None, *times: str | None) -> None:
        self.project = self.project or project
        known = [time for time in (self.first_time, self.last_time, *times) if time]
        self.first_time, self.last_time = min(known, default=None), max(known, default=None)


@dataclass
class Plan:
    selection: Selection
    tombstones: Tombstones
    # The state of the archive that it holds for.
    revision: int
    sessions: list[Session] = field(default_factory=list)
    spared: list[Session] = field(default_factory=list)
    # Files that go, with their kinds; and the start and end of each line to blank in those that stay.
    files: dict[File, str] = field(default_factory=dict)
    lines: dict[File, list[tuple[int, int]]] = field(default_factory=dict)
    # The ids of journal entries that go.
    notes: list[int] = field(default_factory=list)
    # Pastes, plans, memory and repo files that stay because a session that stays uses them too.
    shared: set[str] = field(default_factory=set)
    # Files with a damaged chunk, past which nothing could be examined.
    unreadable: set[str] = field(default_factory=set)

    def __bool__(self) -> bool:
        return bool(self.files or self.lines or self.notes)


def make_plan(archive: Archive, index: sqlite3.Connection, parsers: Parsers, selection: Selection) -> Plan:
    """The index must be up to date with the archive."""
    return _Planner(archive, index, parsers, selection).run()


class _Planner:
    def __init__(self, archive: Archive, index: sqlite3.Connection, parsers: Parsers, selection: Selection) -> None:
        self.archive = archive
        self.index = index
        self.homes = parsers.homes.values()
        self.selection = selection
        self.plan = Plan(selection, Tombstones.blank(archive), archive.fact("revision"))
        self.tombstones = self.plan.tombstones
        self.whose = {file: parsers.ownership(file.root_kind, file.root, file.name) for file in archive.files()}
        self.mixed = [file for file, whose in self.whose.items() if whose.mixes_sessions]
        # The projects that use each folder of a home.
        self.projects_in: dict[str | None, set[str]] = defaultdict(set)

    def run(self) -> Plan:
        owners = (self._owner(file, line) for file in self.mixed for _, line in self._lines(file))
        sessions = _known_sessions(self.index, owners)
        sessions.pop(UNKNOWN_SESSION, None)
        self.plan.sessions = _chosen_sessions(sessions, self.selection, Tombstones.read(self.archive).sessions)
        self.tombstones.sessions = {session.id for session in self.plan.sessions}
        self.plan.spared = [session for id, session in sessions.items() if id not in self.tombstones.sessions]
        self._take_session_files(sessions)
        self._take_lines()
        self._take_titles()
        self._take_attachments()
        self._take_memory()
        self._take_project_settings()
        return self.plan

    def _take(self, file: File, digest: str | None = None) -> None:
        claim = self.whose[file].claim
        self.plan.files[file] = claim.kind if claim else "other"
        if digest:
            self.tombstones.digests.add(digest)

    def _blank(self, file: File, offset: int, line: bytes) -> None:
        self.plan.lines.setdefault(file, []).append((offset, offset + len(line)))

    def _lines(self, file: File) -> Iterator[tuple[int, bytes]]:
        offset = 0
        try:
            for entry in entries_in(line for _, _, line in self.archive.lines(file)):
                if entry.strip():
                    yield offset, entry
                offset += len(entry) + 1
        except DamagedChunk:
            self.plan.unreadable.add(file.path)

    def _owner(self, file: File, line: bytes) -> LineOwner:
        owner, project = self.whose[file].of_line(line), self.selection.project
        if project and not owner.projects and self.selection.has_root_of(file, self.whose[file]):
            return owner._replace(projects=(project,))
        return owner

    def _take_session_files(self, sessions: dict[str, Session]) -> None:
        sources = {row[0]: row[1:] for row in self.index.execute("select id, session_id, project from sources")}
        unplaced: dict[File, str | None] = {}
        for file, whose in self.whose.items():
            named = whose.named.session
            if whose.role not in SESSION_ROLES and not (whose.role is Role.SHARED_LOG and named):
                continue
            recorded, project = sources[file.id]
            session = sessions.get(named or recorded)
            project, time = (session.project, session.last_time) if session else (project, file.modified_at)
            if project:
                self.projects_in[whose.named.folder].add(project)
            if named in self.tombstones.sessions:
                self._take(file)
            elif recorded in self.tombstones.sessions or (not session and self.selection.covers(project, time)):
                self._take(file, self.tombstones.of_name(file.name))
            elif not project:
                unplaced[file] = time
        # A file about a subagent may name no session, and then goes with that subagent.
        agents = {(file.root, self.whose[file].named) for file in self.plan.files if self.whose[file].named.agent}
        for file, time in unplaced.items():
            whose = self.whose[file]
            follows_agent = whose.role is Role.SESSION_FILE and whose.named.agent and self.selection.before
            if (file.root, whose.named) in agents or (not follows_agent and all(self._covers_users(whose, time))):
                self._take(file, self.tombstones.of_name(file.name))

    def _covers_users(self, whose: Ownership, time: str | None) -> list[bool]:
        """For each project that uses the file's folder, whether the selection covers it."""
        folder, project = whose.named.folder, self.selection.project
        if folder and self.projects_in[folder]:
            return [self.selection.covers(project, time) for project in self.projects_in[folder]]
        is_named_after = folder and project and whose.home and whose.home.is_folder_of(folder, project)
        return [self.selection.covers(project if is_named_after else whose.named.project, time)]

    def _take_lines(self) -> None:
        for file in self.mixed:
            for offset, line in self._lines(file) if file not in self.plan.files else ():
                owner = self._owner(file, line)
                goes = not self.tombstones.sessions.isdisjoint(owner.sessions)
                stands_alone = not owner.sessions or len(owner.projects) > 1
                if stands_alone and any(self.selection.covers(path, owner.time) for path in owner.projects or [None]):
                    goes = True
                    self.tombstones.digests.add(self.tombstones.of_line(line))
                if goes:
                    self._blank(file, offset, line)
                if owner.project:
                    for home in self.homes:
                        self.projects_in[home.folder_name(owner.project)].add(owner.project)

    def _take_titles(self) -> None:
        """A session's title may stand in the conversation of a later one, tied to it by its last record."""
        going = {file.id for file in self.plan.files}
        holders = defaultdict(set)
        for uuid, source_id in self.index.execute(
            "select uuid, source_id from records where uuid in (select leaf_uuid from titles)"
        ):
            holders[uuid.encode()].add(source_id)
        leaves = [uuid for uuid in holders if holders[uuid] <= going]
        files = {file.id: file for file in self.whose}
        # `titles` holds each once, however many lines repeat it.
        query = """select distinct source_id, source_line from records where type in (
                       select type from titles join records using (source_id, source_line)
                       where leaf_uuid is not null and uuid is null)"""
        for source_id, number in self.index.execute(query).fetchall() if leaves else ():
            if source_id not in going:
                _, offset, line = next(self.archive.lines(files[source_id], number))
                if any(b'"%b"' % leaf in line for leaf in leaves):
                    self._blank(files[source_id], offset, line)
                    self.tombstones.digests.add(self.tombstones.of_line(line))

    def _take_attachments(self) -> None:
        keys = {file: whose.mentions.key_of_name(file.name) for file, whose in self.whose.items() if whose.mentions}
        # By whether what mentions them goes.
        mentioned: dict[bool, set[str]] = {True: set(), False: set()}
        for mentions in {whose.mentions for whose in self.whose.values() if whose.mentions}:
            for file, whose in self.whose.items():
                blanked = {start for start, _ in self.plan.lines.get(file, ())}
                for offset, line in self._lines(file) if whose.claim in mentions.claims else ():
                    mentioned[file in self.plan.files or offset in blanked] |= mentions.keys_in_line(line)
        last_change = {file.name: file.modified_at for file in sorted(keys, key=lambda file: file.modified_at)}
        for file, key in keys.items():
            if key in mentioned[False]:
                if key in mentioned[True]:
                    self.plan.shared.add(file.path)
            elif key in mentioned[True] or self.selection.covers(None, last_change[file.name]):
                self._take(file, self.tombstones.of_name(file.name))

    def _take_memory(self) -> None:
        """Memory is the project's, not a session's. A date takes only what is no longer in force."""
        for file, whose in self.whose.items():
            if whose.role is not Role.MEMORY:
                continue
            covered = self._covers_users(whose, file.modified_at)
            if not any(covered) or (self.selection.before and not (file.replaced_at or file.gone_at)):
                continue
            if not all(covered):
                self.plan.shared.add(file.path)
                continue
            self._take(file)
            if not file.replaced_at:
                with suppress(DamagedChunk):
                    self.tombstones.digests.add(self.tombstones.of_content(file.name, self.archive.read(file)))

    def _take_project_settings(self) -> None:
        """They are found through the project's sessions, so they need no tombstone of their own."""
        project = self.selection.project
        if not project or not self.selection.covers(project, None):
            return
        used_elsewhere: set[str] = set()
        for entry in self.archive.journal(PROJECT_NOTE):
            if is_within(entry.body["project"], project):
                self.plan.notes.append(entry.id)
            else:
                used_elsewhere.update(entry.body["folders"])
        for file, whose in self.whose.items():
            if whose.role is Role.SETTINGS and whose.named.project and holds_own_books(project, file.root):
                if file.root in used_elsewhere:
                    self.plan.shared.add(file.path)
                else:
                    self._take(file)


def _known_sessions(index: sqlite3.Connection, owners_of_lines: Iterable[LineOwner]) -> dict[str, Session]:
    sessions = {id: Session(id, title) for id, title in index.execute("select id, title from sessions")}
    files = index.execute(
        """select session_id, project, modified_at,
                  (select min(timestamp) from records where source_id = sources.id),
                  (select max(timestamp) from records where source_id = sources.id)
           from sources where session_id is not null order by rank"""
    ).fetchall()
    for id, project, _, first, last in files:
        sessions.setdefault(id, Session(id)).saw(project, first, last)
    for owner in owners_of_lines:
        for id in owner.sessions:
            sessions.setdefault(id, Session(id)).saw(owner.project, owner.time)
    # A file's date says when it was copied, so it counts only where no record has a time.
    undated = {id for id, session in sessions.items() if session.last_time is None}
    for id, _, modified_at, _, _ in files:
        if id in undated:
            sessions[id].saw(None, modified_at)
    return sessions


def _chosen_sessions(sessions: dict[str, Session], selection: Selection, forgotten: set[str]) -> list[Session]:
    candidates: Iterable[Session] = sessions.values()
    if selection.sessions:
        ids = {_full_id(start, {*sessions, *forgotten}) for start in selection.sessions}
        candidates = [sessions[id] for id in ids if id in sessions]
    chosen = [session for session in candidates if selection.allows(session.project, session.last_time)]
    return sorted(chosen, key=lambda session: (session.last_time or "", session.id), reverse=True)


def _full_id(start: str, ids: set[str]) -> str:
    matches = [start] if start in ids else sorted(id for id in ids if id.startswith(start))
    if not matches:
        raise BacktrailError(f"No archived session has an id that starts with {start}.")
    if len(matches) > 1:
        raise BacktrailError(f"{len(matches)} sessions have an id that starts with {start}. Give more of it.")
    return matches[0]
