"""The sample, ingested into stores of its own."""

from datetime import datetime
from pathlib import Path

from backtrail.books.folders import BOOKS
from backtrail.claims import CLAUDE_HOME, Root
from backtrail.ingest import Request, ingest
from backtrail.places import DataFolder
from backtrail.sample import write_sample
from backtrail.scope.history import REPO_ROOT


def ingest_sample(scratch: Path, now: datetime) -> DataFolder:
    """Everything is written under `scratch`, an empty folder, and nothing else of this machine is read."""
    sample = write_sample(scratch, now)
    folder = DataFolder(scratch / "store")
    roots = (
        Root(CLAUDE_HOME, sample.claude_home),
        *(Root(BOOKS, path) for path in sample.books),
        *(Root(REPO_ROOT, path) for path in sample.repos),
    )
    ingest(folder, Request(named=roots, discover=False))
    return folder
