"""The folders that a pass reads: those ever named, this machine's Claude homes, and those that parsers find."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from backtrail.archive.store import Archive
from backtrail.parser import Surroundings
from backtrail.parser.claims import CLAUDE_HOME, Root
from backtrail.parser.registry import Parsers
from backtrail.places import own_claude_homes

ROOT = "root"


def remember_roots(
    archive: Archive, named_now: Iterable[Root], discover: bool
) -> tuple[dict[str, list[Path]], list[Path]]:
    """Every folder ever named or found as a Claude home, by kind; and the homes that are this machine's own."""
    known = [entry.body for entry in archive.journal(ROOT)]
    wanted = [(root.kind, root.path.resolve(), False) for root in named_now]
    if discover:
        wanted += [(CLAUDE_HOME, home, True) for home in own_claude_homes()]
    for kind, path, own in wanted:
        if (body := {"kind": kind, "path": str(path), "own": own}) not in known:
            archive.note(ROOT, body)
            known.append(body)
    named: dict[str, list[Path]] = defaultdict(list)
    for kind, text in dict.fromkeys((body["kind"], body["path"]) for body in known):
        named[kind].append(Path(text))
    return named, [Path(body["path"]) for body in known if body["own"]]


def other_roots(
    archive: Archive,
    db: sqlite3.Connection,
    parsers: Parsers,
    named: dict[str, list[Path]],
    own_homes: list[Path],
    discover: bool,
) -> list[Root]:
    rows = db.execute("select distinct home, folder from sources where role = 'conversation' and folder like '/%'")
    projects = sorted({Path(project) for home, project in rows if Path(home) in own_homes})
    surroundings = Surroundings(archive.folder, own_homes, projects, named, discover)
    roots: list[Root] = []
    for parser in parsers.all:
        if parser.find_roots:
            with parsers.blaming(parser):
                roots += parser.find_roots(surroundings)
    # Roots that are no longer found are listed too, so that their files are marked as gone.
    earlier = archive.db.execute("select distinct root_kind, root from files where root_kind != ?", [CLAUDE_HOME])
    return sorted({*roots, *(Root(kind, Path(path)) for kind, path in earlier)})
