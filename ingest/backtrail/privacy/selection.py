"""Which sessions a request to forget means."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from backtrail.archive.store import File
from backtrail.ids import whole_id
from backtrail.parser.owners import LineOwner, Ownership
from backtrail.privacy.exclusions import holds_own_books
from backtrail.projects import NO_WORKTREES, Worktrees, covers


class Selection(NamedTuple):
    """What is given must all hold. `sessions` are ids or their beginnings, and `before` is a stored time."""

    sessions: tuple[str, ...] = ()
    project: str | None = None
    before: str | None = None
    worktrees: Worktrees = NO_WORKTREES

    def covers(self, project: str | None, time: str | None) -> bool:
        """For what belongs to no session."""
        return not self.sessions and self.allows(project, time)

    def allows(self, project: str | None, time: str | None) -> bool:
        in_project = self.project is None or covers(self.project, project, self.worktrees)
        return in_project and (self.before is None or (time is not None and time < self.before))

    def has_root_of(self, file: File, whose: Ownership) -> bool:
        """Whether the file was read from the project's own folder."""
        return bool(self.project and not whose.home and holds_own_books(self.project, file.root, self.worktrees))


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


def known_sessions(index: sqlite3.Connection, owners_of_lines: Iterable[LineOwner]) -> dict[str, Session]:
    sessions = {id: Session(id, title) for id, title in index.execute("select id, title from sessions")}
    files = index.execute(
        """select session_id, folder, modified_at,
                  (select min(timestamp) from records where source_id = sources.id),
                  (select max(timestamp) from records where source_id = sources.id)
           from sources where session_id is not null order by rank"""
    ).fetchall()
    for id, project, _, first, last in files:
        sessions.setdefault(id, Session(id)).saw(project, first, last)
    for owner in owners_of_lines:
        for id in owner.sessions:
            sessions.setdefault(id, Session(id)).saw(owner.project, owner.time)
    # Of these, only the copies in forks are left.
    for (id,) in index.execute("select distinct copied_from from records where copied_from is not null"):
        sessions.setdefault(id, Session(id))
    # A file's date says when it was copied, so it counts only where no record has a time.
    undated = {id for id, session in sessions.items() if session.last_time is None}
    for id, _, modified_at, _, _ in files:
        if id in undated:
            sessions[id].saw(None, modified_at)
    return sessions


def chosen_sessions(sessions: dict[str, Session], selection: Selection, forgotten: set[str]) -> list[Session]:
    candidates: Iterable[Session] = sessions.values()
    if selection.sessions:
        ids = {whole_id(start, {*sessions, *forgotten}, "archived session") for start in selection.sessions}
        candidates = [sessions[id] for id in ids if id in sessions]
    chosen = [session for session in candidates if selection.allows(session.project, session.last_time)]
    return sorted(chosen, key=lambda session: (session.last_time or "", session.id), reverse=True)
