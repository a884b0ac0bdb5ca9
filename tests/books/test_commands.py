"""Verifying, anchoring and acknowledging, through the commands and both stores."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from backtrail.archive.store import Archive
from backtrail.books.report import latest_verdicts
from backtrail.hooks import recorder
from backtrail.index.database import read_index
from backtrail.places import DataFolder
from support.books import CASES, chained, events, harness_book, jsonl, lay, written_book
from support.credentials import github_token
from support.recorded import NOON

NEWEST = "trace/trace-20260307.jsonl"
TOKEN = github_token()


@pytest.fixture
def project(tmp_path):
    return tmp_path.resolve() / "shop"


@pytest.fixture
def verify(home, project):
    def run(book, verdict, *options):
        if book is not None:
            lay(project / "state", harness_book(book) if isinstance(book, str) else book)
        result = home.run("verify", project, "--format", "json", *options, exit_code=int(verdict != "intact"))
        report = json.loads(result.stdout)
        assert report["verdict"] == verdict
        return report

    return run


def found(report, *columns):
    return [tuple(finding[column] for column in columns or ("kind", "line")) for finding in report["findings"]]


def limits(report):
    return " ".join(gap["text"] for gap in report["not_measured"])


def test_an_intact_book_names_the_limits(verify):
    text = limits(verify("legacy-prefix", "intact"))
    for limit in "first archived", "9 of 15 trace records have no hash", "self-reported", "rewrite the archive":
        assert limit in text


def test_limits_are_of_the_books_that_were_asked_for(home, verify, tmp_path):
    home.run("verify", lay(tmp_path / "other", harness_book("legacy-prefix")))
    assert "no hash" not in limits(verify("intact", "intact"))


def test_a_cut_tail_stays_broken_while_the_book_grows_and_after_a_rebuild(home, verify):
    records = events("20260302", 9)
    verify(written_book({"20260302": records[:5]}), "intact")
    first = verify(written_book({"20260302": records[:3]}), "broken")
    assert found(first) == [("removed", 4)]
    grown = verify(written_book({"20260302": records[:3] + records[5:]}), "broken")
    assert found(grown, "id", "line", "first_seen") == found(first, "id", "line", "first_seen")
    home.folder.index.unlink()
    assert verify(None, "broken")["findings"] == grown["findings"]


@pytest.mark.parametrize(("case", "kind"), [("truncated-tail", "removed"), ("deleted-last-day", "file_deleted")])
def test_what_was_put_back_still_counts(home, verify, case, kind):
    verify("intact", "intact")
    assert found(verify(case, "broken"), "kind", "undone") == [(kind, False)]
    assert found(verify("intact", "broken"), "kind", "undone") == [(kind, True)]


def test_a_line_caught_half_written_leaves_no_mark(verify):
    verify("torn-last-line", "discontinuous")
    assert verify("intact", "intact")["findings"] == []


def test_a_session_that_began_during_the_ingest_is_judged_later(home, verify, monkeypatch):
    row = {"ts": datetime.now(UTC).isoformat(), "session": "new", "duration_s": 1}
    verify(harness_book("sharded-intact") | {"telemetry/sessions-new.jsonl": jsonl([row])}, "intact")
    monkeypatch.setattr("backtrail.books.verdicts.YOUNG_SESSION", timedelta(0))
    home.ingest()
    assert home.sql("select kind from findings") == [("session_file_missing",)]


def test_a_hashless_day_slipped_in_before_the_chain(verify):
    verify("intact", "intact")
    book = harness_book("intact") | {"trace/trace-20260301.jsonl": jsonl(events("20260301", 1))}
    assert found(verify(book, "broken")) == [("backdated", 1)]


def test_a_project_that_is_gone_is_verified_from_the_archive(home, verify, project):
    verify("intact", "intact")
    shutil.rmtree(project)
    report = verify(None, "intact")
    assert report["books"][0]["records"] == 62
    assert "verified from the archive" in limits(report)
    assert "verified from the archive" in home.run("verify").output
    assert not verify("intact", "intact")["books"][0]["from_archive"]


def test_a_deleted_book_is_broken_and_removing_the_project_does_not_clear_it(verify, project):
    verify("intact", "intact")
    shutil.rmtree(project / "state")
    assert set(found(verify(None, "broken"), "kind", "line", "undone")) == {("file_deleted", 1, False)}
    project.rmdir()
    assert set(found(verify(None, "broken"), "kind", "line", "undone")) == {("file_deleted", 1, False)}


def test_a_file_that_cannot_be_read_is_never_intact(verify, project, tmp_path):
    lay(project / "state", harness_book("intact"))
    (project / "state/trace/trace-20260308.jsonl").symlink_to(tmp_path / "elsewhere")
    assert found(verify(None, "broken")) == [("not_read", 1)]


def test_a_stray_file_is_named_and_its_records_are_no_events(home, verify):
    book = harness_book("intact") | {"trace/trace-20260307 copy.jsonl": jsonl(events("20260307", 2))}
    assert "not part of its chain" in limits(verify(book, "intact"))
    assert home.sql("select count(*) from trace_events") == [(62,)]


def test_no_book_is_empty_and_no_folder_an_error(home, verify, project):
    assert "is not a folder" in home.run("verify", project, exit_code=1).output
    project.mkdir()
    assert "No trace book" in limits(verify(None, "empty"))
    assert "no trace records" in home.run("anchor", project, exit_code=1).output


def test_the_terminal_shows_was_beside_now_with_secrets_masked_and_controls_spelled_out(home, verify, project):
    records = chained(events("20260302", 2, target=f"a\n{TOKEN}"))
    verify({"trace/trace-20260302.jsonl": jsonl(records)}, "intact")
    verify({"trace/trace-20260302.jsonl": jsonl([records[0] | {"event": "\x9b2J"}, records[1]])}, "broken")
    output = home.run("verify", project, exit_code=1).output
    assert 'event: "gate_pass" -> "\\u009b2J"' in output
    assert "was    1" in output and "now    1" in output
    with read_index(home.folder) as db:
        assert TOKEN not in output + repr(
            [tuple(row) for table in ("findings", "book_checks") for row in db.execute(f"select * from {table}")]
        )


def test_an_acknowledged_finding_stays_and_covers_no_later_change(home, verify, project):
    verify("intact", "intact")
    ((id,),) = found(verify("truncated-tail", "broken"), "id")
    home.run("verify", project, "--allow-acknowledged", exit_code=1)
    home.run("acknowledge", id[:6], "--reason", "Restored from a backup")
    home.run("ingest", "--rebuild")
    assert found(verify(None, "broken"), "id", "reason") == [(id, "Restored from a backup")]
    assert "Restored from a backup" in home.run("verify", project, "--allow-acknowledged").output

    book = harness_book("truncated-tail")
    verify(book | {NEWEST: book[NEWEST].split(b"\n")[0]}, "broken")
    assert home.sql("select findings, unacknowledged from books") == [(2, 1)]
    home.run("verify", project, "--allow-acknowledged", exit_code=1)


def test_acknowledging_all_covers_only_what_was_already_found(home, verify, project):
    verify("intact", "intact")
    verify("full-rehash", "broken")
    (project / "state/trace/trace-20260302.jsonl").unlink()
    assert home.run("acknowledge", "--all", project, "--reason", "A test").output.count("Acknowledged") == 6
    assert [kind for kind, reason in found(verify(None, "broken"), "kind", "reason") if not reason] == ["file_deleted"]


def test_acknowledging_needs_a_finding_and_a_reason(home, verify):
    ((id,),) = found(verify("altered-line", "broken"), "id")
    assert "no finding zz" in home.run("acknowledge", id, "zz", "--reason", "x", exit_code=1).output
    assert "Give a reason" in home.run("acknowledge", id, "--reason", " ", exit_code=1).output
    assert home.sql("select unacknowledged from books") == [(1,)]


def test_an_anchor_outlives_the_archive(home, verify, project, tmp_path):
    verify("intact", "intact")
    kept = tmp_path / "anchors.txt"
    kept.write_text(home.run("anchor").stdout, encoding="utf-8-sig", newline="\r\n")
    assert "matched the anchor" in home.run("verify", "--anchor", kept).output
    shutil.rmtree(home.folder.path)
    verify("full-rehash", "intact")
    assert found(verify(None, "broken", "--anchor", kept), "kind") == [("anchor_mismatch",)]
    verify(None, "broken")


def test_the_right_anchor_clears_a_wrong_one(verify):
    verify("intact", "broken", "--anchor", json.dumps(CASES["sharded-intact"]["anchor"]))
    verify(None, "intact", "--anchor", json.dumps(CASES["intact"]["anchor"]))


def test_an_anchor_is_never_matched_to_a_book_by_guessing(home, verify, tmp_path):
    verify("intact", "intact")
    other = lay(tmp_path / "other", harness_book("sharded-intact"))
    anchor = home.run("anchor", other).stdout.split()[0]
    assert "Say which book" in home.run("verify", "--anchor", anchor, exit_code=1).output
    home.run("verify", other, "--anchor", anchor)
    home.run("verify", other, "--anchor", home.run("anchor").stdout)


@pytest.mark.parametrize("damaged", ["trace-20260304.jsonl", "sessions.jsonl", "history.jsonl"])
def test_verify_checks_the_archives_own_hashes(home, verify, damaged):
    home.write("history.jsonl", {"display": "hello"})
    home.ingest()
    verify("intact", "intact")
    with closing(sqlite3.connect(home.folder.archive)) as db, db:
        db.execute(
            # With its digest gone, the file on disk cannot repair it.
            """update chunks set sha256 = x'00', disk_sha256 = sha256
               where file_id in (select id from files where path like ?)""",
            ["%" + damaged],
        )
    report = verify(None, "broken")
    assert [path.rpartition("/")[2] for path in report["archive"]["damaged"]] == [damaged]
    assert found(report, "kind") == ([] if damaged == "history.jsonl" else [("archive_damaged",)])


def test_an_ingest_keeps_the_verdict_current_and_reads_only_what_changed(home, verify, project, monkeypatch):
    verify("truncated-tail", "intact")
    read, original = [], Archive.read
    monkeypatch.setattr(Archive, "read", lambda self, file: read.append(file.name) or original(self, file))
    home.ingest()
    assert read == []
    (project / "state" / NEWEST).write_bytes(harness_book("stripped-hashes")[NEWEST])
    home.ingest()
    assert sorted(read) == ["telemetry/sessions.jsonl", NEWEST]
    with read_index(DataFolder.default()) as db:
        assert found(latest_verdicts(db)) == [("hash_missing", 8)]


def test_a_finding_points_at_its_line_in_the_archive(home, verify):
    (finding,) = verify("blank-lines-then-altered", "broken")["findings"]
    data = harness_book("blank-lines-then-altered")["trace/trace-20260304.jsonl"]
    assert data[finding["source_offset"] :].startswith(data.split(b"\n")[finding["source_line"] - 1])
    assert home.sql("select path like '%20260304.jsonl' from sources where id = ?", finding["source_id"]) == [(1,)]


def test_our_own_book_survives_a_crash_but_is_allowed_no_restart(home):
    home.folder.create()
    state = home.folder.state

    def record(day, note="x"):
        recorder.record_trace(state, "gate", "gate_pass", now=NOON + timedelta(days=day), actor="user:dev", note=note)

    record(0, "\u2028" + "x" * 5000)
    record(0)
    record(1)
    # It was stopped between the day's first record and the checkpoint.
    (state / "trace/trace-checkpoint-20260302.json").unlink()
    home.run("verify")

    with (state / "trace/trace-20260303.jsonl").open("ab") as file:
        file.write(b'{"ts": "2026-03-03T12:')
    record(2, "x" * 5000)
    assert "discontinuous" in home.run("verify", exit_code=1).output

    with (state / "trace/trace-20260304.jsonl").open("ab") as file:
        file.write(jsonl(chained(events("20260304", 1))))
    home.run("verify", exit_code=1)
    assert home.sql("select kind from findings order by file") == [("torn_line",), ("restart",)]
