"""The folders that a pass reads: those ever named, this machine's Claude homes, and those that parsers find."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from backtrail.archive.store import Archive
from backtrail.parser import Surroundings
from backtrail.parser.claims import CLAUDE_HOME, Root
from backtrail.parser.registry import Parsers
from backtrail.places import cowork_homes, own_claude_homes, would_prompt
from backtrail.privacy.exclusions import Exclusions

ROOT = "root"


def remember_roots(
    archive: Archive, named_now: Iterable[Root], discover: bool
) -> tuple[dict[str, list[Path]], list[Path]]:
    """Every folder ever named or found as a Claude home, by kind; and the homes that are this machine's own."""
    known = [entry.body for entry in archive.journal(ROOT)]
    wanted = [(root.kind, root.path.resolve(), False) for root in named_now]
    if discover:
        wanted += [(CLAUDE_HOME, home, True) for home in own_claude_homes()]
        wanted += [(CLAUDE_HOME, home, False) for home in cowork_homes()]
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
    rows = db.execute("select distinct home, folder from sources where role = 'conversation' and folder > ''")
    folders = sorted({Path(project) for home, project in rows if Path(home) in own_homes})
    projects = [folder for folder in folders if folder.is_absolute() and not would_prompt(folder)]
    surroundings = Surroundings(archive.folder, own_homes, projects, named, discover)
    roots: list[Root] = []
    for parser in parsers.all:
        if parser.find_roots:
            with parsers.blaming(parser):
                roots += parser.find_roots(surroundings)
    # Roots that are no longer found are listed too, so that their files are marked as gone.
    earlier = archive.db.execute("select distinct root_kind, root from files where root_kind != ?", [CLAUDE_HOME])
    for root in {Root(kind, Path(path)) for kind, path in earlier}.difference(roots):
        if would_prompt(root.path):
            _report_not_opened(archive, str(root.path))
        else:
            roots.append(root)
    return sorted(set(roots))


def _report_not_opened(archive: Archive, root: str) -> None:
    """The next pass that lists the root takes this back."""
    is_reported = archive.db.execute("select 1 from unread where root = ? and kind = 'not_opened'", [root]).fetchone()
    if not is_reported and not Exclusions(archive).have_root(root):
        detail = "macOS would stop the background service here to ask you. `backtrail ingest` in a terminal reads it"
        archive.db.execute("insert into unread values (?1, ?1, 'not_opened', ?2)", [root, detail])
        archive.next_revision()
