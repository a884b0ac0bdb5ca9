import itertools
import os
import shutil
import signal
import sqlite3

import pytest

from backtrail.archive.store import read_archive
from backtrail.ingest.forget import forget, preview
from backtrail.ingest.one_pass import Progress
from backtrail.privacy.selection import Selection
from support.leaks import archived_with, packed_chunks, stores_with, work

pytestmark = pytest.mark.posix("fork")

# The statements around which something lasting happens. VACUUM runs several of its own, which count too.
TURNING_POINTS = (
    "commit",
    "vacuum",
    "pragma wal_checkpoint",
    "insert or replace into chunks",
    "insert or replace into facts",
)


def forget_until(home, plan, fatal_point):
    """Whether a child that forgets was killed, with SIGKILL, on reaching this turning point."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return status != 0
    points, connect = itertools.count(), sqlite3.connect

    def watch(statement):
        is_point = statement.lower().startswith(TURNING_POINTS) or "vacuum_db.'chunks'" in statement
        if is_point and next(points) == fatal_point:
            os.kill(os.getpid(), signal.SIGKILL)

    def watched(*arguments, **options):
        db = connect(*arguments, **options)
        db.set_trace_callback(watch)
        return db

    sqlite3.connect = watched
    try:
        os._exit(0 if forget(home.folder, plan, Progress()) else 1)
    finally:
        os._exit(2)


def test_a_killed_run_leaves_all_or_nothing_once_any_ingest_has_followed(home, scratch_home):
    zebra = work(home, "zebra", "/home/dev/app")
    work(home, "otter", "/home/dev/app")
    plan, _ = preview(home.folder, lambda: Selection((zebra.session,)), Progress())
    whole = {word: archived_with(home, word) for word in ("zebra", "otter")}
    chunks = packed_chunks(home)
    shutil.copytree(home.folder.path, scratch_home / "before")
    outcomes = []
    for point in itertools.count():
        shutil.rmtree(home.folder.path)
        shutil.copytree(scratch_home / "before", home.folder.path)
        killed = forget_until(home, plan, point)
        home.ingest()
        assert archived_with(home, "otter") == whole["otter"]
        with read_archive(home.folder) as archive:
            assert not list(archive.damage())
        outcomes.append(home.totals()["sessions"])
        if outcomes[-1] == 2:
            assert archived_with(home, "zebra") == whole["zebra"]
        else:
            assert not archived_with(home, "zebra") and not stores_with(home, "zebra")
            stored = b"".join(path.read_bytes() for path in home.folder.path.glob("archive.db*"))
            assert not any(chunk in stored for chunk in chunks - packed_chunks(home))
        if not killed:
            break
    assert outcomes == sorted(outcomes, reverse=True)
    assert outcomes.count(2) >= 2 and outcomes.count(1) >= 8
