import os
import random
import sqlite3
from contextlib import closing

import pytest

from backtrail.archive import appender, repair
from backtrail.archive.store import read_archive, write_archive
from backtrail.parser.claims import CLAUDE_HOME, Root
from backtrail.places import DataFolder
from support.homes import Home, Transcript
from support.leaks import history_line


def large(session):
    transcript, dice = Transcript(session), random.Random(session)
    for _ in range(40):
        transcript.prompt(dice.randbytes(1000).hex())
    return transcript


def change(home, statement):
    with closing(sqlite3.connect(home.folder.archive)) as db, db:
        db.execute(statement)


def damage(home, where="true"):
    change(home, f"update chunks set zstd = substr(zstd, 1, 20) where {where}")


def zero_a_page(home):
    """One in the middle of a chunk: it starts with the number of the next."""
    raw = bytearray(home.folder.archive.read_bytes())
    page = next(n for n in range(20, len(raw) // 8192) if int.from_bytes(raw[n * 8192 :][:4]) == n + 2)
    raw[page * 8192 : (page + 1) * 8192] = bytes(8192)
    home.folder.archive.write_bytes(raw)


def contents(home):
    with read_archive(home.folder) as archive:
        return [archive.read(file) for file in archive.files()]


@pytest.mark.parametrize("command", ["check", "ingest --thorough", "ingest --rebuild"])
def test_a_damaged_chunk_is_repaired_from_its_source_and_that_is_recorded(home, command):
    home.ingest(transcript := large("s1"))
    damage(home)
    assert "s1.jsonl was damaged, and is repaired" in home.run(*command.split()).output
    assert contents(home) == [transcript.bytes]
    home.ingest()
    assert home.sql("select count(*) from journal where kind = 'archive_repaired'") == [(1,)]
    assert home.sql("select version from sources") == [(1,)]


def test_a_plain_ingest_repairs_once_a_day(home, monkeypatch):
    home.ingest(large("s1"))
    damage(home)
    assert home.ingest().repaired == []
    monkeypatch.setattr(repair, "now", lambda: "2999-01-01T00:00:00.000Z")
    assert len(home.ingest().repaired) == 1


@pytest.mark.parametrize(("days", "thorough", "repairs"), [(1, False, 0), (6, False, 0), (7, False, 1), (1, True, 1)])
def test_a_pass_that_an_answer_waits_for_checks_only_once_a_week(home, monkeypatch, days, thorough, repairs):
    monkeypatch.setattr(repair, "now", lambda: "2026-03-10T23:00:00.000Z")
    home.ingest(large("s1"))
    damage(home)
    monkeypatch.setattr(repair, "now", lambda: f"2026-03-{10 + days}T01:00:00.000Z")
    assert len(home.ingest(stepwise=True, thorough=thorough).repaired) == repairs


def test_the_index_regains_what_the_damage_hid(home):
    home.ingest(transcript := large("s1"))
    damage(home)
    (home.path / transcript.name).unlink()
    home.ingest(rebuild=True)
    assert home.sql("select kind from problems") == [("damaged_archive",)]
    home.ingest(transcript, thorough=True)
    assert home.sql("select count(*), (select count(*) from problems) from messages") == [(40, 0)]


def test_other_bytes_never_stand_in(home):
    home.ingest(transcript := large("s1"))
    damage(home)
    home.write(transcript.name, transcript.bytes.replace(b"user", b"USER"))
    assert "s1.jsonl is damaged" in home.run("check", exit_code=1).output


def test_another_homes_archived_copy_repairs_a_file_that_is_gone(home, tmp_path):
    transcript, other = large("s1"), Home(tmp_path / "other")
    copy = other.write(transcript.name, transcript.bytes)
    home.ingest(transcript, named=(Root(CLAUDE_HOME, other.path),))
    copy.unlink()
    (home.path / transcript.name).unlink()
    damage(home, "file_id = 1")
    home.run("check")
    assert contents(home) == [transcript.bytes] * 2


def test_a_version_whose_base_is_lost_is_repaired_alone(home, tmp_path):
    home.ingest(transcript := large("s1"))
    transcript.records[0]["cwd"] = "/longer/than/it/was"
    home.ingest(transcript)
    damage(home, "file_id = 1")
    home.run("check", exit_code=1)
    home.run("restore", tmp_path / "back")
    assert (tmp_path / "back" / transcript.name).read_bytes() == transcript.bytes


def test_a_repair_does_not_bring_back_a_forgotten_line(home):
    home.write("history.jsonl", history_line("private", "/a", "s1") + history_line("kept", "/a", "s2"))
    home.ingest()
    home.run("forget", "--session", "s1", "--yes")
    before = contents(home)
    damage(home)
    home.run("check")
    assert contents(home) == before and b"private" not in before[0]


def test_a_zeroed_page_costs_restore_one_file_and_is_then_repaired(home, tmp_path):
    transcripts = [large(f"s{number}") for number in range(5)]
    home.ingest(*transcripts)
    zero_a_page(home)
    assert "is damaged" in home.run("restore", tmp_path / "back", exit_code=1).output
    assert len(list((tmp_path / "back").rglob("*.jsonl"))) == 4
    assert "is sound" in home.run("check").output
    assert contents(home) == [transcript.bytes for transcript in transcripts]
    assert home.ingest(large("s9")).sessions == 6


@pytest.mark.parametrize("table", ["chunks", "files", "journal"])
def test_a_table_that_cannot_be_read_is_named_and_left_for_recovery(home, tmp_path, table):
    home.ingest(large("s1"))
    with closing(sqlite3.connect(home.folder.archive)) as db:
        (page,) = db.execute("select rootpage from sqlite_master where name = ?", [table]).fetchone()
    with home.folder.archive.open("r+b") as file:
        file.seek((page - 1) * 8192)
        file.write(bytes(8192))
    assert "damaged" in home.run("check", exit_code=1).output
    home.run("restore", tmp_path / "back", exit_code=int(table != "journal"))
    assert home.folder.archive.read_bytes()[(page - 1) * 8192 :][:8192] == bytes(8192)


def test_restore_gives_the_sound_lines_of_a_damaged_log(home, tmp_path, monkeypatch):
    monkeypatch.setattr(appender, "CHUNK_BYTES", 1000)
    home.ingest(transcript := large("s1"))
    damage(home, "lines_before = 3")
    assert "sound lines are in" in home.run("restore", tmp_path / "back", exit_code=1).output
    lines = transcript.bytes.splitlines(keepends=True)
    assert (tmp_path / "back" / f"{transcript.name}.partial").read_bytes() == b"".join(lines[:3] + lines[4:])


def test_a_backup_is_one_checked_file_taken_while_a_writer_works(home, tmp_path):
    target = tmp_path / "usb" / "archive.db"
    assert "Cannot write" in (home.ingest() and home.run("backup", target, exit_code=1).output)
    target.parent.mkdir()
    with closing(sqlite3.connect(home.folder.archive)) as reader:
        # While it is open, commits stay in the log.
        reader.execute("select * from files").fetchall()
        home.ingest(transcript := large("s1"))
        with home.folder.lock(), write_archive(home.folder) as writer:
            writer.db.execute("begin immediate")
            writer.db.execute("delete from chunks")
            assert "The copy is sound" in home.run("backup", target).output
    home.run("check", target)
    assert list(target.parent.iterdir()) == [target]
    assert os.name == "nt" or target.stat().st_mode & 0o777 == 0o600
    assert "exists" in home.run("backup", target, exit_code=1).output
    put_back = Home(home.path, DataFolder(target.parent))
    (home.path / transcript.name).unlink()
    assert put_back.ingest().sessions == 1 and contents(put_back) == [transcript.bytes]
    with write_archive(put_back.folder) as archive:
        settings = [archive.db.execute(f"pragma {name}").fetchone()[0] for name in ("journal_mode", "fullfsync")]
    assert settings == ["wal", 1]


def test_a_backup_of_a_damaged_archive_says_so(home, tmp_path):
    home.ingest(large("s1"))
    damage(home)
    assert "The copy is damaged" in home.run("backup", tmp_path / "copy.db", exit_code=1).output
    home.run("check", tmp_path / "copy.db", exit_code=1)


def test_check_refuses_what_is_no_archive(home):
    home.ingest(large("s1"))
    for path in home.folder.index, home.write("empty", ""), home.write("text", "words " * 100):
        assert "archive" in home.run("check", path, exit_code=1).output


def test_an_emptied_version_does_not_stand_in_for_a_damaged_one(home, tmp_path):
    home.ingest(transcript := large("s1"))
    home.write(transcript.name, "")
    home.ingest()
    damage(home)
    home.run("restore", tmp_path / "back", exit_code=1)
    assert not (tmp_path / "back" / transcript.name).exists()
