"""Reading a data folder that cannot be written, as on a mount of evidence."""

import os
import shutil
import signal
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from backtrail.archive.copies import copy_store
from backtrail.archive.store import read_archive
from backtrail.cli._output import say
from backtrail.cli._progress import Bar
from backtrail.cli._reading import has_usable_index
from backtrail.errors import BacktrailError
from backtrail.index.database import read_index
from backtrail.ingest.one_pass import ingest
from backtrail.places import DataFolder

# These need no index, or change something that must last. In a copy they would report a success that is none.
_NEVER_IN_A_COPY = (
    *("backup", "check", "completion", "demo", "restore", "status", "statusline", "tail"),
    *("acknowledge", "exclusions", "forget", "hooks", "ingest", "record", "scope sync", "service", "setup"),
)
# These write as they read: a token, a lock, or what they found. None is `backtrail` alone.
_ALWAYS_IN_A_COPY = (None, "anchor", "mcp", "serve", "verify")


def needs_a_copy(folder: DataFolder, command: str | None, arguments: list[str]) -> bool:
    names = {command, *(f"{command} {first}" for first in arguments[:1])}
    if names.intersection(_NEVER_IN_A_COPY) or "--help" in arguments or not folder.archive.exists():
        return False
    return command in _ALWAYS_IN_A_COPY or not has_usable_index(folder)


@contextmanager
def working_copy(original: DataFolder) -> Iterator[None]:
    """Within it, this process and its children have a temporary copy, with a current index, as their data folder."""
    with tempfile.TemporaryDirectory(prefix="backtrail-copy-") as scratch, _removed_on_termination(scratch):
        copy = DataFolder(Path(scratch).resolve())
        say(
            f"{original.path} is read-only. Using a temporary copy, {copy.path}; no new history is read.",
            err=True,
        )
        try:
            _fill(copy, original)
        except (OSError, sqlite3.OperationalError) as error:
            raise BacktrailError(f"Cannot make the copy: {error}. TMPDIR can name a folder with more room.") from error
        with closing(Bar()) as progress:
            ingest(copy, progress=progress)
        named = os.environ.get("BACKTRAIL_HOME", "")
        os.environ["BACKTRAIL_HOME"] = str(copy.path)
        try:
            yield
        finally:
            os.environ["BACKTRAIL_HOME"] = named


def _fill(copy: DataFolder, original: DataFolder) -> None:
    copy.working_copy_mark.touch()
    with read_archive(original) as archive:
        copy_store(archive.db, copy.archive)
    with suppress(BacktrailError), read_index(original) as index:
        copy_store(index, copy.index)
    for file in original.lenses, original.token:
        if file.exists():
            shutil.copyfile(file, copy.path / file.name)


@contextmanager
def _removed_on_termination(folder: str) -> Iterator[None]:
    """A client ends the MCP server with this signal, and the copy is not masked."""

    def remove_and_end(number: int, _: object) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(128 + number)

    before = signal.signal(signal.SIGTERM, remove_and_end)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
