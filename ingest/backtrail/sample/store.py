"""The sample, ingested into stores of its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from backtrail.books.folders import BOOKS
from backtrail.ingest.one_pass import Request, ingest
from backtrail.parser.claims import CLAUDE_HOME, Root
from backtrail.places import DataFolder
from backtrail.sample import write_sample
from backtrail.sample.home import Version
from backtrail.scope.history import REPO_ROOT
from backtrail.sources.codex.claims import CODEX_HOME


def ingest_sample(scratch: Path, now: datetime) -> DataFolder:
    """Everything is written under `scratch`, an empty folder, and nothing else of this machine is read."""
    sample = write_sample(scratch, now)
    folder = DataFolder(scratch / "store")
    roots = (
        Root(CLAUDE_HOME, sample.claude_home),
        Root(CODEX_HOME, sample.codex_home),
        *(Root(BOOKS, path) for path in sample.books),
        *(Root(REPO_ROOT, path) for path in sample.repos),
    )
    # Two passes, so that the archive has versions to compare and a session that the cleanup removed.
    with turned_back(sample.earlier):
        ingest(folder, Request(named=roots, discover=False))
    ingest(folder, Request(named=roots, discover=False))
    return folder


@contextmanager
def turned_back(earlier: dict[Path, Version]) -> Iterator[None]:
    present = {path: Version.of(path) for path in earlier if path.exists()}
    for path, version in earlier.items():
        version.put(path)
    yield
    for path in earlier:
        if path in present:
            present[path].put(path)
        else:
            path.unlink()
