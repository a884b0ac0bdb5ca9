"""Whatever stops or damages an ingest, the next one ends with everything."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from backtrail.archive import appender
from backtrail.archive.store import read_archive
from backtrail.errors import BacktrailError
from support.homes import Transcript
from support.indexes import content_of

# Runs a command, and sends itself a signal at the Nth SQL statement on either store.
INTERRUPTED = """
import os, sqlite3, sys
from signal import SIGINT, default_int_handler, signal as handle
# A job in the background inherits an ignored SIGINT.
handle(SIGINT, default_int_handler)
from backtrail.archive import changes
from backtrail.ingest import loader
changes.BATCH_BYTES, loader.READ_AHEAD_ABOVE = 8000, 20_000
signal, left = int(sys.argv.pop(1)), int(sys.argv.pop(1))

class Counted(sqlite3.Connection):
    def execute(self, *arguments):
        global left
        left -= 1
        if left == 0:
            os.kill(os.getpid(), signal)
        return super().execute(*arguments)

connect = sqlite3.connect
sqlite3.connect = lambda *arguments, **options: connect(*arguments, factory=Counted, **options)
from backtrail.__main__ import main
try:
    main()
finally:
    print(-left)
"""


@pytest.fixture
def sessions(home):
    for number in range(6):
        t = Transcript(f"s{number}")
        for turn in range(6):
            t.prompt(f"prompt {number} {turn}")
            t.result(t.call("Bash", {"command": "ls"}))
        home.write(t.name, t.bytes)
    return home


def interrupted(signal_number, statement, *command):
    arguments = [sys.executable, "-c", INTERRUPTED, str(signal_number), str(statement), *command]
    # A second process that lived on would keep the output open.
    return subprocess.run(arguments, capture_output=True, text=True, timeout=60)


def assert_whole(home):
    assert (home.totals()["sessions"], home.totals()["tool_calls"], home.totals()["output_tokens"]) == (6, 36, 720)
    with read_archive(home.folder) as archive:
        assert {Path(file.path): archive.read(file) for file in archive.files()} == {
            path: path.read_bytes() for path in home.path.rglob("*.jsonl")
        }


@pytest.mark.parametrize("options", [[], ["--stepwise"], ["--rebuild"]])
@pytest.mark.posix("signals")
def test_kill_9_at_any_point_loses_nothing(sessions, options):
    command, rebuild = ["ingest", *options], "--rebuild" in options
    if rebuild:
        sessions.ingest()
    statements = int(interrupted(0, 0, *command).stdout.splitlines()[-1])
    expected = content_of(sessions.folder)
    for share in 0.01, 0.3, 0.5, 0.65, 0.8:
        if not rebuild:
            for path in sessions.folder.path.glob("*.db*"):
                path.unlink()
        assert interrupted(signal.SIGKILL, int(statements * share), *command).returncode == -signal.SIGKILL
        if rebuild:
            assert_whole(sessions)
        sessions.ingest()
        assert_whole(sessions)
        assert content_of(sessions.folder) == expected
    assert not list(sessions.folder.path.glob("rebuilding*"))


@pytest.mark.posix("signals")
def test_ctrl_c_stops_cleanly(sessions):
    stopped = interrupted(signal.SIGINT, 400, "ingest")
    assert stopped.returncode == 1 and "Traceback" not in stopped.stderr
    sessions.ingest()
    assert_whole(sessions)


@pytest.mark.parametrize("room", [10_000, 300_000])
@pytest.mark.posix("a limit on file size")
def test_a_full_disk_is_named_and_loses_nothing(sessions, room):
    import resource

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    command = [sys.executable, "-B", "-m", "backtrail", "ingest"]
    stopped = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit_file_size)
    assert stopped.returncode == 1 and "free some space" in stopped.stderr, stopped.stderr
    sessions.ingest()
    assert_whole(sessions)


@pytest.mark.parametrize("start", [0, 4096])
def test_a_corrupt_index_rebuilds_itself(sessions, start):
    sessions.ingest()
    with sessions.folder.index.open("r+b") as index:
        index.seek(start)
        index.write(b"\xaa" * 200_000)
    assert "index is damaged" in sessions.run("summary", exit_code=1).output
    assert sessions.ingest().rebuilt
    assert_whole(sessions)


def test_an_index_of_another_archive_is_rebuilt(sessions):
    sessions.ingest()
    sessions.folder.archive.unlink()
    (sessions.path / Transcript("s0").name).unlink()
    assert sessions.ingest().sessions == 5


def test_an_archive_that_is_no_database_is_left_alone(sessions):
    sessions.ingest()
    sessions.folder.archive.write_bytes(b"not a database" * 100)
    with pytest.raises(BacktrailError, match="left as it is"):
        sessions.ingest()
    assert sessions.folder.archive.read_bytes() == b"not a database" * 100


def damage_a_chunk(home):
    with closing(sqlite3.connect(home.folder.archive)) as db, db:
        db.execute("""update chunks set zstd = substr(zstd, 1, 20) where rowid = (
            select chunks.rowid from chunks join files on id = file_id where path like '%s0.jsonl' and offset > 0)""")


def test_a_damaged_chunk_is_named_and_the_rest_stays_usable(sessions, monkeypatch, tmp_path):
    monkeypatch.setattr(appender, "CHUNK_BYTES", 1000)
    sessions.ingest()
    lines = (sessions.path / Transcript("s0").name).read_bytes().split(b"\n")
    (sessions.path / Transcript("s0").name).unlink()
    damage_a_chunk(sessions)
    sessions.ingest(rebuild=True)
    ((kind, detail),) = sessions.sql("select kind, detail from problems")
    assert kind == "damaged_archive" and "s0.jsonl" in detail
    kept = sessions.sql("select source_line, text from messages where session_id = 's0'")
    assert 3 < len(kept) < 6 and all(text.encode() in lines[line - 1] for line, text in kept)
    assert "s0.jsonl is damaged" in sessions.run("restore", tmp_path / "back", exit_code=1).output
    assert len(list((tmp_path / "back").rglob("*.jsonl"))) == 5


def test_a_file_that_grows_while_it_is_read_is_finished_next_time(home, monkeypatch):
    t = Transcript()
    t.prompt("first")
    path = home.write(t.name, t.bytes)
    t.prompt("second")
    put = appender.Appender._put

    def put_and_grow(*arguments):
        put(*arguments)
        path.write_bytes(t.bytes)

    with monkeypatch.context() as patch:
        patch.setattr(appender.Appender, "_put", put_and_grow)
        home.ingest()
    home.ingest()
    assert home.sql("select text from messages") == [("first",), ("second",)]
    assert home.sql("select version, bytes from sources") == [(1, len(t.bytes))]
