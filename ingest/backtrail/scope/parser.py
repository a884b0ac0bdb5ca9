"""Scope profiles and repo files, archived as they change, and each session checked against its profile."""

import os
from collections.abc import Iterator

from backtrail.parser import Change, Claim, Owner, Parser, Role, Root, Surroundings, Unit, hookimpl
from backtrail.scope.checks import check_sessions
from backtrail.scope.choice import PROFILES, REPO_FILE, roots
from backtrail.scope.history import REPO_ROOT

# Read from the archive as bytes: Backtrail's usual reading forgives faults for which the Mod refuses a file.
CLAIMS = (
    Claim("scope-profile", (f"{PROFILES.as_posix()}/*.json",), Change.SNAPSHOT, Unit.BYTES),
    Claim(
        "scope-repo-file",
        (REPO_FILE.as_posix(),),
        Change.SNAPSHOT,
        Unit.BYTES,
        root=REPO_ROOT,
        role=Role.SETTINGS,
        owner=lambda _, source: Owner(project=source.root),
    ),
)

SCHEMA = """
create table scope_checks (
    session_id text primary key references sessions (id),
    started_at text,
    project text,
    home text,
    verdict text,
    profile text,
    items_through integer,
    got_through text,
    why text,
    skills integer,
    agents integer,
    tools integer,
    listing_chars integer,
    instruction_chars integer,
    schema_chars integer,
    profile_source_id integer references sources (id),
    repo_file_source_id integer references sources (id),
    PROVENANCE
) strict;
"""

# A row without a verdict waits for the end of the pass, when the repos' files are in the archive too.
SETTLE = """
delete from scope_checks where session_id in touched_sessions;
insert into scope_checks (session_id) select distinct session_id from listings where session_id in touched_sessions;
"""


def repos_with_a_file(surroundings: Surroundings) -> Iterator[Root]:
    for path in surroundings.named.get(REPO_ROOT, []):
        yield Root(REPO_ROOT, path)
    for folder in {folder for project in surroundings.projects for folder in roots(project)}:
        if os.path.lexists(folder / REPO_FILE):
            yield Root(REPO_ROOT, folder)


@hookimpl
def backtrail_parsers() -> list[Parser]:
    return [
        Parser(
            "scope",
            1,
            CLAIMS,
            schema=SCHEMA,
            settle=(SETTLE,),
            find_roots=repos_with_a_file,
            conclude=check_sessions,
        )
    ]
