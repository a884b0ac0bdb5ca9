"""Data folders that releases wrote. The expected figures are counted from the story in tests/data/archives/make.py."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from backtrail.archive.store import FORMAT, read_archive
from support.homes import Transcript

RELEASED = sorted((Path(__file__).parents[1] / "data" / "archives").glob("*.zip"))
USER = "/home/made-up-user"
SINCE_FORMAT_2 = {"archive_repaired", "forgotten_parts", "incident_dismissed"}


@pytest.fixture(params=RELEASED, ids=lambda path: path.stem)
def unpacked(request, scratch_home, home):
    """The data folder is now this test's own, as after a move to another machine."""
    with zipfile.ZipFile(request.param) as fixture:
        fixture.extractall(scratch_home)
    home.run("ingest")
    return scratch_home


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_first_release_is_among_them():
    assert "0.1.0" in [path.stem for path in RELEASED]


def test_every_version_is_restored_byte_for_byte(unpacked, home, tmp_path):
    home.run("restore", tmp_path / "latest", "--version", 2)
    home.run("restore", tmp_path / "first", "--version", 1)
    for version in "first", "latest":
        assert files_in(tmp_path / version) == files_in(unpacked / version)
    assert files_in(tmp_path / "first") != files_in(tmp_path / "latest")


def test_it_gives_the_same_totals_and_history(unpacked, home):
    assert home.totals() == {
        "sessions": 4,
        "api_calls": 9,
        "input_tokens": 4 * 11 + 10,
        "output_tokens": 4 * 22 + 20,
        "cache_read_tokens": 4 * 300,
        "cache_creation_tokens": 4 * 40,
        "tool_calls": 4,
        "tool_errors": 4,
        "subagents": 1,
        "compactions": 1,
        "bad_lines": 1,
    }
    assert home.sql("select session_id from api_calls where superseded") == [("rewritten",)]
    assert home.sql("select session_id, source_line from prompt_history order by 2") == [("kept", 1), ("lifted", 4)]
    assert home.sql("select sum(events) from hook_event_counts") == [(8,)]
    assert home.sql("select count(*) from problems where kind like '%_lost' or kind = 'damaged_archive'") == [(0,)]


def test_it_gives_the_same_verdicts(unpacked, home):
    report = json.loads(home.run("verify", "--format", "json", exit_code=1).stdout)
    assert report["verdict"] == "broken"
    assert dict(home.sql("select path, verdict from books")) == {
        f"{USER}/shop/harness/state": "broken",
        f"{USER}/old/harness/state": "intact",
        f"{USER}/store/state": "intact",
        str(home.folder.state): "intact",
    }
    assert {(finding["file"], finding["line"]) for finding in report["findings"]} == {("trace-20260302.jsonl", 1)}
    assert "A drill" in home.run("verify", "--allow-acknowledged").stdout


def test_the_recorder_carries_on_its_chain(unpacked, home):
    home.run("record", "gate_pass", "--hook", "later")
    home.run("verify", home.folder.state)
    assert home.sql("select count(*) from trace_events where hook = 'later'") == [(1,)]


def test_its_journal_is_whole_and_still_in_force(unpacked, home):
    with read_archive(home.folder) as archive:
        assert {entry.kind for entry in archive.journal()} - SINCE_FORMAT_2 == {
            *("root", "scope-repo", "tombstone", "exclusion", "exclusion_covers", "exclusion_lifted"),
            *("book", "book_chained", "book_finding", "book_acknowledged", "book_anchor", "books_verified"),
        }
    newcomers = [
        Transcript(name, f"{USER}/{project}")
        for name, project in (("forgotten", "shop"), ("new-client", "client"), ("new-diary", "diary"))
    ]
    for transcript in newcomers:
        transcript.prompt("Hello again")
    home.ingest(*newcomers)
    assert home.sql("select session_id from messages where text = 'Hello again'") == [("new-diary",)]


@pytest.mark.parametrize("unpacked", RELEASED[1:], indirect=True, ids=lambda path: path.stem)
def test_what_format_2_added_still_holds(unpacked, home):
    with read_archive(home.folder) as archive:
        assert {entry.kind for entry in archive.journal()} >= SINCE_FORMAT_2
        assert archive.db.execute("select * from chunk_bases").fetchall()
    tried = home.sql("select text from messages where text like 'Try %'")
    assert tried and all(text.startswith("Try [masked: ") for (text,) in tried)
    assert "Our own server" in home.run("lens", "incidents", "--format", "json").stdout
    assert home.sql("select session_id, used_pct from limit_readings") == [("kept", 12.5)]


KILLED_AT = """
import os, sqlite3, sys
from backtrail.archive.store import write_archive
from backtrail.places import DataFolder

def connect(*arguments, connect=sqlite3.connect, **options):
    db = connect(*arguments, **options)
    db.set_trace_callback(lambda statement: sys.argv[1] in statement.lower() and os._exit(9))
    return db

sqlite3.connect = connect
with write_archive(DataFolder.default()):
    pass
"""


@pytest.mark.parametrize("statement", ["create index", "user_version = 2", 'insert into "_sqlite_migrations"'])
def test_a_migration_that_is_killed_is_finished_by_the_next_ingest(scratch_home, home, statement):
    with zipfile.ZipFile(RELEASED[0]) as fixture:
        fixture.extractall(scratch_home)
    assert subprocess.run([sys.executable, "-c", KILLED_AT, statement]).returncode == 9
    home.run("check", home.folder.archive)
    assert home.ingest().sessions == 4
    with read_archive(home.folder) as archive:
        assert archive.db.execute("pragma user_version").fetchone() == (FORMAT,)
