"""What only a load of many batches does: reading in a second process, and making a first index out of sight."""

import os
import sqlite3
import subprocess
from contextlib import closing

import pytest

from backtrail.archive import changes
from backtrail.errors import BacktrailError
from backtrail.ingest import file_reader, loader
from backtrail.ingest.one_pass import Progress, Request, ingest
from support.credentials import github_token
from support.homes import Transcript
from support.indexes import content_of


@pytest.fixture
def large(home, monkeypatch):
    monkeypatch.setattr(changes, "BATCH_BYTES", 1000)
    monkeypatch.setattr(loader, "READ_AHEAD_ABOVE", 0)
    for number in range(5):
        t = Transcript(f"s{number}")
        t.prompt(f"use {github_token()} \0")
        t.result(t.call("Bash", {"command": "ls"}), "x" * 9000)
        os.utime(home.write(t.name, t.bytes + b"{torn\n"), (number, number))
    return home


@pytest.fixture
def children(monkeypatch):
    started, start = [], subprocess.Popen

    def start_and_note(*arguments, **options):
        started.append(start(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", start_and_note)
    return started


def size_of(home):
    return sum(path.stat().st_size for path in home.path.rglob("*.jsonl"))


class AtEachBatch(Progress):
    def __init__(self, action):
        self.action, self.results, self.sizes = action, [], []

    def advance(self, size):
        if size:
            self.sizes.append(size)
            self.results.append(self.action())


def test_a_second_process_gives_the_same_index_and_ends_with_the_load(large, children, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(file_reader, "FileReader", lambda *_: pytest.fail("The first process read a file"))
        large.ingest()
    assert len(children) == 1 and children[0].returncode is not None
    ((fingerprint,),) = large.sql("select distinct fingerprint from secret_sightings")
    assert large.sql("select distinct text from messages") == [(f"use [masked: github-token {fingerprint}] \ufffd",)]
    read_ahead = content_of(large.folder)
    monkeypatch.setattr(loader, "READ_AHEAD_ABOVE", 1 << 30)
    large.ingest(rebuild=True)
    assert len(children) == 1 and content_of(large.folder) == read_ahead


def test_the_first_process_takes_over_when_the_second_dies(large, children):
    outcome = ingest(large.folder, Request(), AtEachBatch(lambda: (children[0].kill(), children[0].wait())))
    assert outcome.sessions == 5 and outcome.bytes_indexed == size_of(large)
    taken_over = content_of(large.folder)
    large.ingest(rebuild=True)
    assert content_of(large.folder) == taken_over


def test_an_archive_that_the_second_process_finds_damaged_is_named(large):
    large.ingest()
    with closing(sqlite3.connect(large.folder.archive)) as db:
        page, size = db.execute(
            "select rootpage, page_size from sqlite_master, pragma_page_size where name = 'chunks'"
        ).fetchone()
    with large.folder.archive.open("r+b") as archive:
        archive.seek((page - 1) * size)
        archive.write(b"\xaa" * size)
    with pytest.raises(BacktrailError, match=r"archive\.db is damaged"):
        large.ingest(rebuild=True)


def test_a_first_index_appears_whole_and_ready_for_readers(large):
    progress = AtEachBatch(large.folder.index.exists)
    ingest(large.folder, Request(), progress)
    assert progress.results == [False] * len(progress.sizes) != []
    assert sum(progress.sizes) == size_of(large)
    assert large.sql("pragma journal_mode") == [("wal",)] and large.totals()["sessions"] == 5
    assert not list(large.folder.path.glob("rebuilding*"))


def test_a_stepwise_index_shows_the_newest_sessions_first(large):
    progress = AtEachBatch(lambda: [id for (id,) in large.sql("select id from sessions order by id")])
    ingest(large.folder, Request(stepwise=True), progress)
    assert progress.results[:3] == [[], ["s4"], ["s3", "s4"]]


def test_the_share_read_goes_by_bytes(large):
    t = Transcript("newest")
    t.prompt("x" * 500_000)
    large.write(t.name, t.bytes)
    progress = AtEachBatch(lambda: large.sql("select value from meta where name = 'share_read'"))
    ingest(large.folder, Request(stepwise=True), progress)
    assert 0.9 < progress.results[1][0][0] < 0.93
