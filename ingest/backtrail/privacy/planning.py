"""Working out exactly which files and lines go. Nothing here changes anything."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from backtrail.archive.store import Archive, DamagedChunk, File
from backtrail.parser.claims import CLAUDE_HOME
from backtrail.parser.registry import installed_parsers
from backtrail.privacy import belonging
from backtrail.privacy.belonging import Owner
from backtrail.privacy.blanking import entries_in
from backtrail.privacy.choosing import Selection, Session, chosen_sessions, known_sessions
from backtrail.privacy.project_settings import settings_of
from backtrail.privacy.tombstones import Tombstones
from backtrail.sources.transcripts.context import UNKNOWN_SESSION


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


def make_plan(archive: Archive, index: sqlite3.Connection, selection: Selection) -> Plan:
    """The index must be up to date with the archive."""
    return _Planner(archive, index, selection).run()


class _Planner:
    def __init__(self, archive: Archive, index: sqlite3.Connection, selection: Selection) -> None:
        self.archive = archive
        self.index = index
        self.selection = selection
        self.plan = Plan(selection, Tombstones.blank(archive), archive.fact("revision"))
        self.tombstones = self.plan.tombstones
        every_file = archive.files()
        self.in_homes = [file for file in every_file if file.root_kind == CLAUDE_HOME]
        self.mixed = [
            file
            for file in every_file
            if (claim := installed_parsers().claim_of(file)) and belonging.mixes_sessions(file.name, file.path, claim)
        ]
        # Pastes and plans, by whether what mentions them goes.
        self.mentioned: dict[bool, set[str]] = {True: set(), False: set()}
        # The projects that use each folder under projects/.
        self.projects_in: dict[str | None, set[str]] = defaultdict(set)

    def run(self) -> Plan:
        owners = (self._owner(file, line) for file in self.mixed for _, line in self._lines(file))
        sessions = known_sessions(self.index, owners)
        sessions.pop(UNKNOWN_SESSION, None)
        self.plan.sessions = chosen_sessions(sessions, self.selection, Tombstones.read(self.archive).sessions)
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
        claim = installed_parsers().claim_of(file)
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

    def _owner(self, file: File, line: bytes) -> Owner:
        owner = belonging.owner_of(line)
        project = self.selection.project
        in_own_books = project and file.root_kind != CLAUDE_HOME and belonging.holds_own_books(project, file.root)
        return owner._replace(projects=(project,)) if project and in_own_books and not owner.projects else owner

    def _take_session_files(self, sessions: dict[str, Session]) -> None:
        sources = {row[0]: row[1:] for row in self.index.execute("select id, session_id, project from sources")}
        unplaced: dict[File, str | None] = {}
        for file in self.in_homes:
            folder, named = belonging.folder_of(file.name), belonging.session_in_name(file.name)
            if belonging.is_memory(file.name) or not (folder or named):
                continue
            recorded, project = sources[file.id]
            session = sessions.get(named or recorded)
            project, time = (session.project, session.last_time) if session else (project, file.modified_at)
            if project:
                self.projects_in[folder].add(project)
            if named in self.tombstones.sessions:
                self._take(file)
            elif recorded in self.tombstones.sessions or (not session and self.selection.covers(project, time)):
                self._take(file, self.tombstones.of_name(file.name))
            elif not project:
                unplaced[file] = time
        # Beside its session, only an agent's transcript says whose it is, and its meta.json does not.
        agents = {file.path.removesuffix(".jsonl") + ".meta.json" for file in self.plan.files}
        for file, time in unplaced.items():
            is_orphan = not file.name.endswith(".meta.json") or self.selection.before is None
            if file.path in agents or (is_orphan and all(self._covers_users(belonging.folder_of(file.name), time))):
                self._take(file, self.tombstones.of_name(file.name))

    def _covers_users(self, folder: str | None, time: str | None) -> list[bool]:
        """For each project that uses a folder under projects/, whether the selection covers it."""
        if folder and self.projects_in[folder]:
            return [self.selection.covers(project, time) for project in self.projects_in[folder]]
        project = self.selection.project
        is_named_after = bool(folder and project and belonging.is_folder_of(folder, project))
        return [self.selection.covers(project if is_named_after else None, time)]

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
                    self.projects_in[belonging.folder_name(owner.project)].add(owner.project)
                self.mentioned[goes] |= belonging.pastes_mentioned(line)

    def _take_titles(self) -> None:
        """Old versions wrote a session's title into the transcript of a later one."""
        going = {file.id for file in self.plan.files}
        files = {file.id: file for file in self.in_homes}
        query = "select distinct source_id, source_line from records where type = 'summary'"
        for source_id, number in self.index.execute(query).fetchall():
            if source_id in going or not going:
                continue
            _, offset, line = next(self.archive.lines(files[source_id], number))
            holders = self.index.execute("select source_id from records where uuid = ?", [_leaf_of(line)]).fetchall()
            if holders and all(holder in going for (holder,) in holders):
                self._blank(files[source_id], offset, line)
                self.tombstones.digests.add(self.tombstones.of_line(line))

    def _take_attachments(self) -> None:
        attachments = {file: name for file in self.in_homes if (name := belonging.attachment_named(file.name))}
        if any(name.startswith("plans/") for name in attachments.values()):
            for file in self.in_homes:
                if belonging.is_transcript(file.name):
                    for _, line in self._lines(file):
                        self.mentioned[file in self.plan.files] |= belonging.plans_mentioned(line)
        last_change = {file.name: file.modified_at for file in sorted(attachments, key=lambda file: file.modified_at)}
        for file, name in attachments.items():
            if name in self.mentioned[False]:
                if name in self.mentioned[True]:
                    self.plan.shared.add(file.path)
            elif name in self.mentioned[True] or self.selection.covers(None, last_change[file.name]):
                self._take(file, self.tombstones.of_name(file.name))

    def _take_memory(self) -> None:
        """Memory is the project's, not a session's. A date takes only what is no longer in force."""
        for file in self.in_homes:
            if not belonging.is_memory(file.name):
                continue
            covered = self._covers_users(belonging.folder_of(file.name), file.modified_at)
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
        if self.selection.project and self.selection.covers(self.selection.project, None):
            settings = settings_of(self.archive, self.selection.project)
            self.plan.notes = settings.notes
            self.plan.shared |= {file.path for file in settings.shared}
            for file in settings.files:
                self._take(file)


def _leaf_of(line: bytes) -> str | None:
    try:
        return str(json.loads(line)["leafUuid"])
    except (ValueError, KeyError):
        return None
