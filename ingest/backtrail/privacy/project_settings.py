"""What the archive holds of a project's own `.claude/` folders."""

from pathlib import Path
from typing import NamedTuple

from backtrail.archive.store import Archive, File
from backtrail.privacy.belonging import holds_own_books, is_within
from backtrail.scope.history import REPO_NOTE, REPO_ROOT
from backtrail.sources.harness.skill_chains import PROJECT_CHAINS


class ProjectSettings(NamedTuple):
    files: list[File]
    # Repo files that also apply elsewhere, as in a linked worktree.
    shared: list[File]
    # The ids of the journal entries that name the project's own skills and agents.
    notes: list[int]


def settings_of(archive: Archive, project: str) -> ProjectSettings:
    settings = ProjectSettings([], [], [])
    used_elsewhere: set[str] = set()
    for entry in archive.journal(REPO_NOTE):
        if is_within(entry.body["project"], project):
            settings.notes.append(entry.id)
        else:
            used_elsewhere.update(entry.body["folders"])
    for file in archive.files("root_kind in (?, ?)", REPO_ROOT, PROJECT_CHAINS.root):
        # Chains that a harness declares are found through its books, and stay with them.
        if holds_own_books(project, file.root) and Path(file.path).parent.name == ".claude":
            (settings.shared if file.root in used_elsewhere else settings.files).append(file)
    return settings
