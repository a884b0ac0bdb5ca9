import json
import os
from datetime import UTC, datetime

import pytest

from backtrail.hooks import recorder
from support.books import event, harness_book, jsonl, lay
from support.homes import Transcript

DAY = "trace/trace-20260302.jsonl"


def books(home):
    return home.sql("select path, verdict from books")


def test_every_record_of_both_layouts_is_an_event(home, tmp_path):
    for case in "intact", "sharded-intact":
        files = harness_book(case)
        home.run("ingest", "--harness", lay(tmp_path / case, files))
        lines = sum(data.count(b"\n") for name, data in files.items() if name.startswith("trace/"))
        assert home.sql("select count(*) from trace_events where book like ?", f"%{os.sep}{case}") == [(lines,)]
    assert home.sql("select count(*) from problems") == [(0,)]


def test_times_become_utc_and_no_field_is_lost(home, tmp_path):
    record = event("2026-03-02T09:00:00+07:00", session="", exit="two", dur_ms=1.5, target=["a"], extra={"b": 1})
    home.run("ingest", "--harness", lay(tmp_path, {DAY: jsonl([record])}))
    ((*values, other),) = home.sql("select timestamp, session_id, exit, dur_ms, target, other_fields from trace_events")
    assert values == ["2026-03-02T02:00:00.000Z", None, None, 1.5, None]
    assert json.loads(other) == {"exit": "two", "target": ["a"], "extra": {"b": 1}}


def test_a_resave_counts_once_and_a_removed_record_is_flagged(home, tmp_path):
    for case in "intact", "crlf", "deleted-line":
        home.run("ingest", "--harness", lay(tmp_path, harness_book(case)))
    assert home.sql("select count(*), sum(superseded) from trace_events") == [(62, 1)]


@pytest.mark.parametrize("named", ["", "harness", "harness/state", "harness/state/trace"])
def test_a_project_or_any_folder_down_to_the_trace_may_be_named(home, tmp_path, named):
    state = lay(tmp_path.resolve() / "harness/state", harness_book("intact"))
    home.run("ingest", "--harness", tmp_path / named)
    assert books(home) == [(str(state), "intact")]


def test_a_folder_without_books_is_refused(home, tmp_path):
    assert "holds no books" in home.run("ingest", "--harness", tmp_path, exit_code=1).output


def test_a_sessions_project_is_searched_and_its_books_may_lie_under_two_roots(home, tmp_path):
    project, files = tmp_path.resolve(), harness_book("sharded-deleted-file")
    for root, book in ("harness", "trace/"), (".harness", "telemetry/"):
        lay(project / root / "state", {name: data for name, data in files.items() if name.startswith(book)})
    transcript = Transcript(cwd=str(project))
    transcript.prompt("hello")
    home.ingest(transcript)
    assert books(home) == [(str(project / "harness/state"), "broken")]
    assert home.sql("select kind from findings") == [("session_file_missing",)]
    assert home.sql("select distinct project from trace_events") == [(str(project),)]


def test_one_folder_reached_two_ways_is_one_book_and_is_remembered(home, tmp_path, monkeypatch):
    state = lay(tmp_path.resolve() / "real", harness_book("intact"))
    (tmp_path / "link").symlink_to(state)
    monkeypatch.setenv("HARNESS_STATE_DIR", str(tmp_path / "link"))
    home.ingest(discover=False)
    assert books(home) == []
    home.ingest()
    monkeypatch.delenv("HARNESS_STATE_DIR")
    home.ingest()
    assert books(home) == [(str(state), "intact")]
    home.run("ingest", "--harness", state)
    assert books(home) == [(str(state), "intact")]


def test_events_after_one_under_a_wrong_clock_keep_their_own_time(home):
    home.folder.create()
    for year in 2027, 2026:
        recorder.record_trace(home.folder.state, "gate", "gate_block", None, datetime(year, 3, 2, 9, tzinfo=UTC), "dev")
    home.ingest()
    times = home.sql("select timestamp from trace_events order by source_line")
    assert times == [("2027-03-02T09:00:00.000Z",), ("2026-03-02T09:00:00.000Z",)]
    assert home.sql("select verdict from books") == [("intact",)]
    assert [line[:16] for line in home.run("tail", "--no-follow").output.splitlines()] == [
        "2026-03-02 09:00",
        "2027-03-02 09:00",
    ]
