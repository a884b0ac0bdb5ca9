"""What changed in the system prompt and tools from one version of Claude Code to the next."""

import difflib
import sqlite3
from collections.abc import Iterator
from itertools import pairwise

from backtrail.derived.conversations.version_figures import version_order
from backtrail.index.rows import Values, insert_rows, rows

SCHEMA = """
create table opening_requests (
    session_id text references sessions (id),
    version text not null,
    timestamp text,
    project text,
    model text,
    query_source text,
    shape_hash text references request_shapes (shape_hash),
    primary key (session_id, version)
) strict;

create table upgrades_compared (
    version text primary key,
    compared_with text not null,
    shape_hash text references request_shapes (shape_hash),
    shape_hash_before text references request_shapes (shape_hash),
    also_differs text not null
) strict;

create table upgrade_diffs (
    version text not null,
    part text not null,
    change text not null,
    lines_added integer not null,
    lines_removed integer not null,
    shape_hash text references request_shapes (shape_hash),
    diff text not null,
    primary key (version, part)
) strict;

-- The oldest version has nothing to be new against.
create view version_novelties as
with first_use as (
    select kind.value as kind, version, min(version_order) as version_order
    from version_figures, json_each(injection_kinds) as kind where version is not null
    group by kind.value
),
novelty as (
    select version, group_concat(kind, ', ') as new_injections
    from (select * from first_use order by version, kind)
    where version_order > (select min(version_order) from version_figures) group by version
)
select version, new_injections,
       iif(
           compared_with is null, null,
           coalesce((
               select group_concat(text, ', ') from (
                   select change || ' ' || part
                          || iif(change = 'changed', printf(' (+%d −%d)', lines_added, lines_removed), '') as text
                   from upgrade_diffs where version = known.version order by part != 'system prompt', change, part
               )
           ), 'unchanged')
           || iif(also_differs = '', '', '; compared across a different ' || also_differs)
       ) as prompt_and_tools
from (select distinct version from version_figures) as known
left join novelty using (version) left join upgrades_compared using (version);
"""

_SYSTEM_PROMPT = "system prompt"
# What else shapes a request, weightiest first. Two requests are compared where as much of it as possible is alike.
_CIRCUMSTANCES = (("model", "query_source", "project"), ("model", "query_source"), ("query_source",), ("model",), ())
_CIRCUMSTANCE_NAMES = {"model": "model", "query_source": "entry point", "project": "project"}


def fill(db: sqlite3.Connection) -> None:
    db.execute("""
        insert into opening_requests
        select session_id, version, timestamp, project, model, query_source, shape_hash from (
            select *, min((select min(position) from api_calls where request_ref = requests.id)) from requests
            where session_id in touched_sessions and agent_id is null and version is not null
              and shape_hash in (select shape_hash from request_shapes)
              and exists (select 1 from api_calls where request_ref = requests.id)
            group by session_id, version
        )""")
    # A rewritten file can give other text under the same hash.
    db.execute("""
        with shape as (select shape_hash from request_parts where source_id in touched_sources)
        delete from upgrades_compared where shape_hash in shape or shape_hash_before in shape""")
    _compare_versions(db)


def _compare_versions(db: sqlite3.Connection) -> None:
    openings: dict[str, list[Values]] = {}
    for row in rows(db, "select * from opening_requests order by timestamp, session_id"):
        openings.setdefault(row["version"], []).append(row)
    compared = set(db.execute("select * from upgrades_compared"))
    wanted = {_comparison(openings[old], openings[new]) for old, new in pairwise(sorted(openings, key=version_order))}
    for version, *_ in compared - wanted:
        db.execute("delete from upgrades_compared where version = ?", [version])
    db.execute("delete from upgrade_diffs where version not in (select version from upgrades_compared)")
    for comparison in wanted - compared:
        db.execute("insert into upgrades_compared values (?, ?, ?, ?, ?)", comparison)
        version, _, shape, shape_before, _ = comparison
        insert_rows(db, "upgrade_diffs", list(_diff_rows(db, version, shape_before, shape)))


def _comparison(older: list[Values], newer: list[Values]) -> tuple[str, str, str, str, str]:
    """The first opening under the newer version that has a like one under the older, against the last such."""
    for alike in _CIRCUMSTANCES:
        last = {tuple(row[name] for name in alike): row for row in older}
        for new in newer:
            if old := last.get(tuple(new[name] for name in alike)):
                differing = ", ".join(label for name, label in _CIRCUMSTANCE_NAMES.items() if old[name] != new[name])
                return new["version"], old["version"], new["shape_hash"], old["shape_hash"], differing
    raise AssertionError("The last set of circumstances is empty, and so matches any pair.")


def _diff_rows(db: sqlite3.Connection, version: str, shape_before: str, shape: str) -> Iterator[Values]:
    old, new = _texts(db, shape_before), _texts(db, shape)
    for part in old | new:
        lines = list(difflib.unified_diff(old.get(part, []), new.get(part, []), lineterm="", n=1))[2:]
        if lines:
            yield {
                "version": version,
                "part": part,
                "change": "added" if part not in old else "removed" if part not in new else "changed",
                "lines_added": sum(line.startswith("+") for line in lines),
                "lines_removed": sum(line.startswith("-") for line in lines),
                "shape_hash": shape if part in new else shape_before,
                "diff": "\n".join(lines),
            }


def _texts(db: sqlite3.Connection, shape_hash: str) -> dict[str, list[str]]:
    """The lines of the system prompt and of each tool. Tools of MCP servers are not Claude Code's doing."""
    texts: dict[str, list[str]] = {}
    for kind, name, text in db.execute(
        """select part.kind, part.name, text from request_parts as part join request_texts on request_texts.id = text_id
           where shape_hash = ? and not deferred and part.name not glob 'mcp__*' order by position""",
        [shape_hash],
    ):
        texts.setdefault(_SYSTEM_PROMPT if kind == "system" else name, []).extend(text.split("\n"))
    return texts
