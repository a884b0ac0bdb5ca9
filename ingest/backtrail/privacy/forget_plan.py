"""Working out exactly which files and lines go with the sessions that are to be forgotten. It changes nothing."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from backtrail.archive.store import Archive, DamagedChunk, File
from backtrail.index.dismissals import DISMISSED
from backtrail.index.projects import known_worktrees
from backtrail.parser.claims import DIALOGUE_ROLES, SESSION_ROLES, UNKNOWN_SESSION, Lineage, Role, Unit
from backtrail.parser.owners import LineOwner, Ownership
from backtrail.parser.registry import Parsers
from backtrail.privacy.copies import EXAMINED, INHERITED, RECORD, TITLE, forgotten_lines, traced_lines
from backtrail.privacy.disk_lines import entries_in
from backtrail.privacy.own_files import own_logs, settings_backups
from backtrail.privacy.selection import Selection, Session, chosen_sessions, known_sessions
from backtrail.privacy.tombstones import PROJECT_NOTE, Span, Tombstones
from backtrail.privacy.typed_prompts import prompts_without_session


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
    lines: dict[File, list[Span]] = field(default_factory=dict)
    # The ids of journal entries that go.
    notes: list[int] = field(default_factory=list)
    # Lines of the recorder's telemetry, which go from the disk too.
    recorded: set[bytes] = field(default_factory=set)
    # Copies of the project's settings in the data folder.
    backups: list[Path] = field(default_factory=list)
    # Sessions that keep records which a going session has too, since nothing says that they are the copy.
    twins: set[str] = field(default_factory=set)
    # Lines of prompt history that name no session and match no prompt, from the time and place of one that goes.
    unmatched_prompts: int = 0
    # Pastes, plans, memory and repo files that stay because a session that stays uses them too.
    shared: set[str] = field(default_factory=set)
    # Files with a damaged chunk, past which nothing could be examined.
    unreadable: set[str] = field(default_factory=set)

    def __bool__(self) -> bool:
        return bool(self.files or self.lines or self.notes or self.backups or self.recorded)


def make_plan(archive: Archive, index: sqlite3.Connection, parsers: Parsers, selection: Selection) -> Plan:
    """The index must be up to date with the archive."""
    return _Planner(archive, index, parsers, selection._replace(worktrees=known_worktrees(index))).run()


class _Planner:
    def __init__(self, archive: Archive, index: sqlite3.Connection, parsers: Parsers, selection: Selection) -> None:
        self.archive = archive
        self.index = index
        self.homes = parsers.homes.values()
        self.selection = selection
        self.plan = Plan(selection, Tombstones(archive), archive.fact("revision"))
        self.tombstones = self.plan.tombstones
        self.whose = {file: parsers.ownership(file.root_kind, file.root, file.name) for file in archive.files()}
        self.mixed = [file for file, whose in self.whose.items() if whose.mixes_sessions]
        # The projects that use each folder of a home.
        self.projects_in: dict[str | None, set[str]] = defaultdict(set)

    def run(self) -> Plan:
        owners = (self._owner(file, line) for file in self.mixed for _, line in self._lines(file))
        sessions = known_sessions(self.index, owners)
        sessions.pop(UNKNOWN_SESSION, None)
        self.plan.sessions = chosen_sessions(sessions, self.selection, Tombstones.read(self.archive).sessions)
        for session in self.plan.sessions:
            self.tombstones.add_session(session.id, session.last_time if self.selection.before else None)
        self.plan.spared = [session for id, session in sessions.items() if id not in self.tombstones.sessions]
        self._take_session_files(sessions)
        self._take_typed_prompts()
        self._take_lines()
        self._take_recorded()
        self._take_copies()
        self._take_attachments()
        self._take_memory()
        self._take_project_settings()
        dismissals = self.archive.journal(DISMISSED)
        self.plan.notes += [entry.id for entry in dismissals if entry.body["session_id"] in self.tombstones.sessions]
        return self.plan

    def _take(self, file: File, digest: str | None = None) -> None:
        claim = self.whose[file].claim
        self.plan.files[file] = claim.kind if claim else "other"
        if digest:
            self.tombstones.digests.add(digest)

    def _take_as_it_is(self, file: File) -> None:
        """What is written under its name later is new history."""
        self._take(file, self.tombstones.of_size(file.name, file.size))
        whose = self.whose[file]
        if whose.claim and whose.claim.unit is not Unit.LINES:
            with suppress(DamagedChunk):
                content = self.archive.read(file)
                self.tombstones.digests.add(self.tombstones.of_content(file.name, content))
                if whose.claim.unit is Unit.TEXT and whose.role not in SESSION_ROLES:
                    self.tombstones.add_text(file.name, content)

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
        sources = {row[0]: row[1:] for row in self.index.execute("select id, session_id, folder from sources")}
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
            if (named or recorded) in self.tombstones.until:
                self._take_as_it_is(file)
            elif named in self.tombstones.sessions:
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
        is_named_after = folder and project and whose.home and whose.home.is_folder_of_any_spelling(folder, project)
        return [self.selection.covers(project if is_named_after else whose.named.project, time)]

    def _take_lines(self) -> None:
        for file in self.mixed:
            for offset, line in self._lines(file) if file not in self.plan.files else ():
                owner = self._owner(file, line)
                goes = not self.tombstones.sessions.isdisjoint(owner.sessions) or self.tombstones.have_line(line)
                stands_alone = not owner.sessions or len(owner.projects) > 1
                if stands_alone and any(self.selection.covers(path, owner.time) for path in owner.projects or [None]):
                    goes = True
                    self.tombstones.digests.add(self.tombstones.of_line(line))
                if goes:
                    self._blank(file, offset, line)
                if owner.project:
                    for home in self.homes:
                        self.projects_in[home.folder_name(owner.project)].add(owner.project)

    def _take_recorded(self) -> None:
        """The disk also has lines that the archive lacks: of excluded projects, and of sessions forgotten before."""
        files = {Path(file.path): file for file in self.mixed}
        owners = {
            line: self.whose[files[path]].of_line(line)
            for path in own_logs(self.archive.folder)
            if path in files
            for line in path.read_bytes().split(b"\n")
            if line.strip()
        }
        earlier = Tombstones.read(self.archive)
        unarchived = {
            session
            for owner in owners.values()
            if owner.project and self.selection.covers(owner.project, None)
            for session in owner.sessions
        } - {session.id for session in self.plan.spared}
        for line, owner in owners.items():
            if self.tombstones.have_line(line) or any(
                session in self.tombstones.sessions or session in unarchived or earlier.have_work(session, owner.time)
                for session in owner.sessions
            ):
                self.plan.recorded.add(line)

    def _take_typed_prompts(self) -> None:
        """Older prompt history names no session. A line goes with the session that had its prompt then."""
        files = {file.id: file for file in self.mixed}
        for source_id, number, session in prompts_without_session(self.index, self.tombstones.sessions):
            if session in self.tombstones.sessions and source_id in files:
                with suppress(DamagedChunk):
                    _, _, line = next(self.archive.lines(files[source_id], number))
                    self.tombstones.digests.add(self.tombstones.of_line(line))
            elif session is None:
                self.plan.unmatched_prompts += 1

    def _take_copies(self) -> None:
        """A record goes from another session's file only if that file says that it copied from a session that goes."""
        tombstones = self.tombstones
        logs = [file for file, whose in self.whose.items() if whose.role in (*DIALOGUE_ROLES, Role.SIDE_CALLS)]
        own, inherited = self._records_of([file for file in logs if file in self.plan.files])
        holders = {
            file: traced_lines(self._lineages(file))
            for file in logs
            if file not in self.plan.files and tombstones.sessions and self._points_to(file, own)
        }
        session_of = dict(self.index.execute("select id, session_id from sources").fetchall())
        forks = {
            session_of[file.id] for file in holders if any(line.origin in tombstones.sessions for line in holders[file])
        }
        shared: set[str | None] = set()
        for file, lines in holders.items():
            if session_of[file.id] not in forks and (ids := own & {line.lineage.id for line in lines}):
                shared |= ids
                self.plan.twins.add(session_of[file.id])
        tombstones.parts.update(tombstones.of_part(RECORD, id) for id in own - shared)
        tombstones.parts.update(tombstones.of_part(INHERITED, id) for id in inherited - own)
        if own:
            tombstones.parts.update(tombstones.of_part(EXAMINED, file.root) for file in logs)
        for file, lines in holders.items():
            session = session_of[file.id]
            gone = {
                line.span[0]
                for line in forgotten_lines(lines, session, tombstones, False, own if session in forks else ())
            }
            for offset, line in self._lines(file) if gone else ():
                if offset in gone:
                    self._blank(file, offset, line)
                    if not self.whose[file].has_lineage:
                        tombstones.digests.add(tombstones.of_line(line))

    def _lineages(self, file: File) -> Iterator[tuple[int, bytes, Lineage]]:
        """Where the claim does not say, the rows that its parser gave do."""
        whose = self.whose[file]
        query = """select source_offset, uuid, timestamp, parent_uuid, copied_from, null from records
                   where source_id = ?1
                   union all select source_offset, null, null, null, null, leaf_uuid from titles
                   where source_id = ?1 and leaf_uuid is not null"""
        indexed = {} if whose.has_lineage else {at: Lineage(*row) for at, *row in self.index.execute(query, [file.id])}
        memory: dict[str, Any] = {}
        for offset, line in self._lines(file):
            yield offset, line, indexed.get(offset) or whose.lineage(line, memory)

    def _records_of(self, files: list[File]) -> tuple[set[str], set[str]]:
        """The ids of those that the going sessions wrote, and of those that they copied from others."""
        own: set[str] = set()
        inherited: set[str] = set()
        for file in files:
            for _, lineage, origin in traced_lines(self._lineages(file)):
                if lineage.id:
                    (own if origin is None or origin in self.tombstones.sessions else inherited).add(lineage.id)
                elif lineage.is_title and not lineage.depends_on:
                    self.tombstones.parts.update(self.tombstones.of_part(TITLE, text) for text in lineage.texts)
        return own, inherited

    def _points_to(self, file: File, ids: set[str]) -> bool:
        lineages = (lineage for _, _, lineage in self._lineages(file))
        return any(
            each.id in ids or each.depends_on in ids or each.copied_from in self.tombstones.sessions
            for each in lineages
        )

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
                if self.selection.before:
                    self._take_as_it_is(file)
                else:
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
            if self.selection.before and file.replaced_at:
                # The version in force may hold the same lines.
                self._take(file)
            else:
                self._take_as_it_is(file)

    def _take_project_settings(self) -> None:
        """They are found through the project's sessions, so they need no tombstone of their own."""
        project = self.selection.project
        if not project or not self.selection.covers(project, None):
            return
        backups = settings_backups(self.archive.folder)
        self.plan.backups = [path for path, repo in backups.items() if repo and self.selection.covers(repo, None)]
        used_elsewhere: set[str] = set()
        for entry in self.archive.journal(PROJECT_NOTE):
            if self.selection.covers(entry.body["project"], None):
                self.plan.notes.append(entry.id)
            else:
                used_elsewhere.update(entry.body["folders"])
        for file, whose in self.whose.items():
            if whose.role is Role.SETTINGS and whose.named.project and self.selection.has_root_of(file, whose):
                if file.root in used_elsewhere:
                    self.plan.shared.add(file.path)
                else:
                    self._take(file)
