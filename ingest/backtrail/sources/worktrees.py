"""Git worktrees that lie outside their repository: what their `.git` file says, and what a transcript records."""

from collections.abc import Iterator

from backtrail.parser import (
    Change,
    Claim,
    Fields,
    Owner,
    Parser,
    Role,
    Root,
    Row,
    Source,
    Surroundings,
    Table,
    Unit,
    hookimpl,
)
from backtrail.projects import checkout_on_disk, linked_repository, repository, worktree_on_disk
from backtrail.sources.transcripts.claims import TRANSCRIPT

# It is archived, so that the index knows the worktree's repository after the worktree is removed.
GIT_FILE = Claim(
    "git-file",
    (".git",),
    Change.SNAPSHOT,
    Unit.TEXT,
    root="worktree",
    role=Role.SETTINGS,
    owner=lambda _, source: Owner(project=source.root),
)

SCHEMA = "create table worktrees (folder text not null, repository text not null, PROVENANCE) strict;"
TABLES = (Table("worktrees", ("folder", "repository")),)


def find_worktrees(surroundings: Surroundings) -> Iterator[Root]:
    for folder in map(str, surroundings.projects if surroundings.discover else ()):
        if repository(folder) == folder and worktree_on_disk(folder) and (checkout := checkout_on_disk(folder)):
            yield Root(GIT_FILE.root, checkout)


def git_file_rows(record: Fields, source: Source) -> Iterator[Row]:
    if linked := linked_repository(source.root, record.text("text") or ""):
        yield "worktrees", {"folder": source.root, "repository": linked}


def recorded_rows(record: Fields, source: Source) -> Iterator[Row]:
    entered = record.object_if_any("worktreeSession")
    folder, origin = entered.text("worktreePath"), entered.text("originalCwd")
    # Where the path names the repository, it knows better: the session may have come from a subfolder.
    if folder and origin and repository(folder) == folder:
        yield "worktrees", {"folder": folder, "repository": origin}


@hookimpl
def backtrail_parsers() -> list[Parser]:
    return [
        Parser("git-files", 1, (GIT_FILE,), git_file_rows, SCHEMA, TABLES, find_roots=find_worktrees),
        Parser("recorded-worktrees", 1, (TRANSCRIPT,), recorded_rows, record_types=("worktree-state",)),
    ]
