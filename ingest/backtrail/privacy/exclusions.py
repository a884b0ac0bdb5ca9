"""The projects that stay out of the archive, and what has been found to be theirs."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from backtrail.archive.store import Archive
from backtrail.privacy.belonging import holds_own_books, is_within

EXCLUDED = "exclusion"
LIFTED = "exclusion_lifted"
# Tasks, plans and hook events do not name their project, and can outlast the transcript that does.
TRACED = "exclusion_covers"


@dataclass
class Exclusion:
    project: str
    since: str
    sessions: set[str] = field(default_factory=set)
    # The folders under projects/ in which those sessions lie.
    folders: set[str] = field(default_factory=set)
    plans: set[str] = field(default_factory=set)

    def extend(self, sessions: Iterable[str] = (), folders: Iterable[str] = (), plans: Iterable[str] = ()) -> None:
        self.sessions.update(sessions)
        self.folders.update(folders)
        self.plans.update(plans)


class Exclusions:
    def __init__(self, archive: Archive) -> None:
        self.archive = archive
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
        return any(is_within(folder, project) for project in self.by_project)

    def have_root(self, root: str) -> bool:
        return any(holds_own_books(project, root) for project in self.by_project)

    def have_session(self, session: str | None) -> bool:
        return any(session in exclusion.sessions for exclusion in self.by_project.values())

    def have_plan(self, plan: str) -> bool:
        return any(plan in exclusion.plans for exclusion in self.by_project.values())

    def trace_sessions(self, places: dict[str, tuple[str, str]]) -> None:
        """Remember those that an exclusion covers, of sessions given with their project and their folder."""
        for exclusion in self.all():
            covered = {
                session: folder
                for session, (project, folder) in places.items()
                if is_within(project, exclusion.project)
            }
            self._note(exclusion, sessions=set(covered), folders=set(covered.values()) - exclusion.folders)

    def trace_plans(self, plans_by_session: dict[str, set[str]]) -> None:
        for exclusion in self.all():
            plans = [plans for session, plans in plans_by_session.items() if session in exclusion.sessions]
            self._note(exclusion, plans=set().union(*plans) - exclusion.plans)

    def _note(self, exclusion: Exclusion, **found: set[str]) -> None:
        if body := {name: sorted(values) for name, values in found.items() if values}:
            self.archive.note(TRACED, {"project": exclusion.project, **body})
            exclusion.extend(**body)
