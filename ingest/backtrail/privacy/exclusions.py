"""The projects that stay out of the archive, and what has been found to be theirs."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from backtrail.archive.store import Archive
from backtrail.projects import Worktrees, covers, path_key, worktree_on_disk

EXCLUDED = "exclusion"
LIFTED = "exclusion_lifted"
# Tasks, plans and hook events do not name their project, and can outlast the transcript that does.
TRACED = "exclusion_covers"


@dataclass
class Exclusion:
    project: str
    since: str
    sessions: set[str] = field(default_factory=set)
    # The folders of a home in which those sessions lie, and the keys of the attachments that they mention.
    folders: set[str] = field(default_factory=set)
    plans: set[str] = field(default_factory=set)

    def extend(self, sessions: Iterable[str] = (), folders: Iterable[str] = (), plans: Iterable[str] = ()) -> None:
        self.sessions.update(sessions)
        self.folders.update(folders)
        self.plans.update(plans)


class Exclusions:
    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self._worktree_at = cache(worktree_on_disk)
        self.by_project: dict[str, Exclusion] = {}
        for entry in archive.journal(EXCLUDED, LIFTED, TRACED):
            project = entry.body.pop("project")
            if entry.kind == EXCLUDED:
                self.by_project[project] = Exclusion(project, entry.at)
            elif entry.kind == LIFTED:
                del self.by_project[project]
            else:
                self.by_project[project].extend(**entry.body)

    def __bool__(self) -> bool:
        return bool(self.by_project)

    def all(self) -> list[Exclusion]:
        return list(self.by_project.values())

    def cover(self, folder: str | None) -> bool:
        return folder is not None and any(self._covers(project, folder) for project in self.by_project)

    def spellings_of(self, project: str) -> list[str]:
        """The exclusions of this very folder."""
        return [excluded for excluded in self.by_project if path_key(excluded) == path_key(project)]

    def have_root(self, root: str) -> bool:
        return any(holds_own_books(project, root, self._worktree_at(root)) for project in self.by_project)

    def have_session(self, session: str | None) -> bool:
        return any(session in exclusion.sessions for exclusion in self.by_project.values())

    def have_attachment(self, key: str) -> bool:
        return any(key in exclusion.plans for exclusion in self.by_project.values())

    def trace_sessions(self, sessions: dict[str, tuple[set[str], str | None]], forks: set[tuple[str, str]]) -> None:
        """Remember those that an exclusion covers, of sessions given with their paths and their folder of the home.

        `forks` pairs originals with their forks, which repeat them wherever they run.
        """
        for exclusion in self.all():
            covered = {
                session: folder
                for session, (paths, folder) in sessions.items()
                if any(self._covers(exclusion.project, path) for path in paths)
            }
            self._note(
                exclusion, sessions=set(covered), folders=set(filter(None, covered.values())) - exclusion.folders
            )
            while later := {fork for original, fork in forks if original in exclusion.sessions} - exclusion.sessions:
                self._note(exclusion, sessions=later)

    def trace_attachments(self, keys_by_session: dict[str, set[str]]) -> None:
        for exclusion in self.all():
            keys = [keys for session, keys in keys_by_session.items() if session in exclusion.sessions]
            self._note(exclusion, plans=set().union(*keys) - exclusion.plans)

    def _covers(self, project: str, folder: str) -> bool:
        return covers(project, folder, self._worktree_at(folder))

    def _note(self, exclusion: Exclusion, **found: set[str]) -> None:
        if body := {name: sorted(values) for name, values in found.items() if values}:
            self.archive.note(TRACED, {"project": exclusion.project, **body})
            exclusion.extend(**body)


def exclude(archive: Archive, projects: Iterable[str]) -> None:
    """The caller holds the lock, and ingests afterwards."""
    for project in projects:
        if not Exclusions(archive).spellings_of(project):
            archive.note(EXCLUDED, {"project": project})


def holds_own_books(project: str, root: str, worktrees: Worktrees) -> bool:
    """Whether `root` is the project's own. The user's home folder holds the books that all projects share."""
    return covers(project, root, worktrees) and not covers(project, str(Path.home()))
