"""Deciding which new and changed files stay out of the archive altogether."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from backtrail.archive.scan import Found, Unread, open_source
from backtrail.parser.claims import CLAUDE_HOME, Root
from backtrail.privacy import belonging
from backtrail.privacy.belonging import Owner
from backtrail.privacy.blanking import entries_in
from backtrail.privacy.withheld import Withheld

# A paste can reach the disk a moment before the line of prompt history that says whose it is.
PASTE_WAIT_SECONDS = 60


def admitted(withheld: Withheld, changed: list[Found]) -> list[Found]:
    """The files that may go in. One that stays out is new at every ingest, so it is judged again."""
    if not withheld:
        return changed
    in_homes = [found for found in changed if found.root.kind == CLAUDE_HOME]
    judge = _Judge(withheld, {found.root.path for found in in_homes}, in_homes)
    if withheld.exclusions:
        judge.trace_sessions()
    return [found for found in changed if not judge.stays_out(found)]


def reportable(withheld: Withheld, root: Root, unread: list[Unread]) -> list[Unread]:
    """The paths that may be named as unread. A name can say as much as a file."""
    if not withheld or not unread:
        return unread
    if root.kind != CLAUDE_HOME:
        return [] if withheld.exclusions.have_root(str(root.path)) else unread
    judge = _Judge(withheld, {root.path}, [])

    def is_withheld(name: str) -> bool:
        return withheld.has_session(belonging.session_in_name(name)) or judge.lies_in_excluded_folder(root, name)

    return [entry for entry in unread if not is_withheld(os.path.relpath(entry.path, root.path))]


class _Judge:
    """Reads other files from the disk only for a file that does not say whose it is."""

    def __init__(self, withheld: Withheld, homes: set[Path], changed: list[Found]) -> None:
        self.withheld = withheld
        self.exclusions = withheld.exclusions
        self.tombstones = withheld.tombstones
        self.transcripts = [found for found in changed if belonging.is_transcript(found.name)]
        self.homes = homes
        self._openings: dict[str, Owner | None] = {}

    def trace_sessions(self) -> None:
        places = {}
        for found in self.transcripts:
            session = self._session_of(found)
            if session and not self.withheld.has_session(session) and (project := self._project_of(found, session)):
                places[session] = (project, str(belonging.folder_of(found.name)))
        self.exclusions.trace_sessions(places)

    def stays_out(self, found: Found) -> bool:
        if found.root.kind != CLAUDE_HOME:
            return self.exclusions.have_root(str(found.root.path))
        if self.tombstones.of_name(found.name) in self.tombstones.digests:
            return True
        if attachment := belonging.attachment_named(found.name):
            is_plan = attachment.startswith("plans/")
            return self._plan_stays_out(attachment, found) if is_plan else self._paste_stays_out(attachment, found)
        if belonging.is_memory(found.name):
            digest = self.tombstones.of_content(found.name, b"".join(_lines(found.path)))
            return digest in self.tombstones.digests or self.lies_in_excluded_folder(found.root, found.name)
        session = self._session_of(found)
        if self.withheld.has_session(session):
            return True
        if not self.exclusions or belonging.folder_of(found.name) is None:
            return False
        if project := self._project_of(found, session):
            return self.exclusions.cover(project)
        return self.lies_in_excluded_folder(found.root, found.name)

    def _session_of(self, found: Found) -> str | None:
        session = belonging.session_in_name(found.name)
        if session is None and belonging.is_transcript(found.name) and (opening := self._opening(found.path)):
            return next(iter(opening.sessions), None)
        return session

    def _project_of(self, found: Found, session: str | None) -> str | None:
        """A subagent may have worked elsewhere, so the session's own transcript comes first."""
        folder = os.path.join(found.root.path, "projects", str(belonging.folder_of(found.name)))
        opening = self._opening(os.path.join(folder, f"{session}.jsonl")) if session and "/" not in session else None
        if opening is None and belonging.is_transcript(found.name):
            opening = self._opening(found.path)
        return _project_in(os.path.basename(folder), opening)

    def _opening(self, path: str) -> Owner | None:
        if path not in self._openings:
            self._openings[path] = belonging.opening_of(_lines(path))
        return self._openings[path]

    def lies_in_excluded_folder(self, home: Root, name: str) -> bool:
        """Projects whose folders have one name share their memory, which then stays out if either is excluded."""
        folder = str(belonging.folder_of(name))
        if any(folder in exclusion.folders for exclusion in self.exclusions.all()):
            return True
        if not folder.startswith(tuple(map(belonging.folder_name, self.exclusions.by_project))):
            return False
        openings = [self._opening(str(path)) for path in (home.path / "projects" / folder).glob("*.jsonl")]
        projects = [project for opening in openings if (project := _project_in(folder, opening))]
        if not projects:
            # Memory outlasts transcripts, and so does prompt history.
            known = {*self.exclusions.by_project, *self._projects_in_history}
            projects = [project for project in known if belonging.is_folder_of(folder, project)]
        return any(map(self.exclusions.cover, projects))

    def _plan_stays_out(self, plan: str, found: Found) -> bool:
        if not self.exclusions.have_plan(plan) and plan not in self._withheld_plans:
            return False
        # A plan that forgetting left in the archive is shared with a session that stays.
        return self.exclusions.have_plan(plan) or self.exclusions.archive.latest(found.path) is None

    def _paste_stays_out(self, paste: str, found: Found) -> bool:
        if mentions := self._paste_mentions.get(paste):
            return all(map(self.withheld.has_line, mentions))
        return abs(time.time() - found.status.st_mtime) < PASTE_WAIT_SECONDS

    @cached_property
    def _withheld_plans(self) -> set[str]:
        plans: dict[str, set[str]] = {}
        for found in self.transcripts:
            session = self._session_of(found)
            if session and self.withheld.has_session(session):
                plans.setdefault(session, set()).update(*map(belonging.plans_mentioned, _lines(found.path)))
        on_disk = {
            belonging.attachment_named(f"plans/{path.name}") for home in self.homes for path in home.glob("plans/*")
        }
        self.exclusions.trace_plans(
            {session: {plan for plan in names if plan in on_disk} for session, names in plans.items()}
        )
        return set().union(*plans.values())

    @cached_property
    def _paste_mentions(self) -> dict[str, list[bytes]]:
        mentions: dict[str, list[bytes]] = {}
        for line in self._history():
            for paste in belonging.pastes_mentioned(line):
                mentions.setdefault(paste, []).append(line)
        return mentions

    @cached_property
    def _projects_in_history(self) -> set[str]:
        return {project for line in self._history() if (project := belonging.owner_of(line).project)}

    def _history(self) -> Iterator[bytes]:
        for home in self.homes:
            yield from entries_in(line.removesuffix(b"\n") for line in _lines(str(home / "history.jsonl")))


def _project_in(folder: str, opening: Owner | None) -> str | None:
    return belonging.project_of(opening.project, folder) if opening and opening.project else None


def _lines(path: str) -> Iterator[bytes]:
    """A file that cannot be read has no lines here; archiving it reports why."""
    with suppress(OSError, ValueError), open_source(path) as disk:
        yield from disk
