import os
import sqlite3
import threading

import pytest

from backtrail.archive import appender, changes
from backtrail.archive.store import read_archive
from backtrail.errors import BacktrailError
from backtrail.ingest.one_pass import Progress, ingest
from backtrail.parser.claims import CLAUDE_HOME, Root
from support.homes import Home, Transcript


def said(*prompts, session="s1"):
    transcript = Transcript(session)
    for prompt in prompts:
        transcript.prompt(prompt)
    return transcript


def versions(home):
    with read_archive(home.folder) as archive:
        return [archive.read(file) for file in archive.files()]


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(appender, "CHUNK_BYTES", 500)
    monkeypatch.setattr(appender, "SMALL_CHUNK", 100)
    monkeypatch.setattr(appender, "LONGEST_STRETCH", 100)


def test_a_file_that_grows_stays_one_version(home, small_chunks):
    content = said(*"abcdefgh").bytes
    for end in 1, 300, 301, 1200, len(content):
        home.write(Transcript().name, content[:end])
        home.ingest()
        assert versions(home) == [content[:end]]
    assert home.sql("select count(*) from messages") == [(8,)]
    assert home.sql("select count(*) from problems") == [(0,)]


def test_an_unchanged_file_is_not_opened(home, monkeypatch):
    monkeypatch.setattr(appender, "_may_still_change_unseen", lambda status: False)
    assert home.ingest(said("one")).files_read == 1
    assert home.ingest().files_read == 0


@pytest.mark.parametrize("later", [("eno", "two"), ("eno", "two", "three"), ("one",), ()])
def test_a_rewrite_with_its_mtime_put_back_keeps_both_versions(home, later):
    first = said("one", "two")
    path = home.write(first.name, first.bytes)
    before = path.stat()
    home.ingest()
    path.write_bytes(said(*later).bytes)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    home.ingest()
    assert versions(home) == [first.bytes, said(*later).bytes]
    assert home.sql("select kind from problems") == [("rewritten",)]
    expected = {text: int(text not in later) for text in ("one", "two", *later[2:])}
    edited = home.sql("select new_text from line_changes where change = 'edited'")
    assert edited == [("message.content: eno",)] * ("eno" in later)
    assert dict(home.sql("select text, superseded from messages")) == expected
    assert home.sql("select prompts from sessions") == [(max(2, len(later)),)]


def test_a_change_in_the_middle_of_a_large_growing_file_waits_for_a_thorough_pass(home, small_chunks, monkeypatch):
    monkeypatch.setattr(appender, "SPOT_CHECK_ABOVE", 1000)
    monkeypatch.setattr(appender, "_may_still_change_unseen", lambda status: False)
    home.ingest(said(*"abcdefghijkl"))
    home.ingest(said(*"abcdeXghijklm"))
    assert len(versions(home)) == 1
    home.ingest(thorough=True)
    assert versions(home)[1] == said(*"abcdeXghijklm").bytes


def test_a_deleted_file_is_kept_and_can_come_back(home):
    transcript = said("one")
    home.ingest(transcript)
    (home.path / transcript.name).unlink()
    home.ingest(rebuild=True)
    assert home.sql("select state from sources") == [("gone",)]
    assert home.sql("select title, on_disk from sessions") == [("one", 0)]
    home.ingest(said("one", "two"))
    assert home.sql("select state, version from sources") == [("on disk", 1)]
    assert home.sql("select prompts, on_disk from sessions") == [(2, 1)]


def test_credentials_and_unclaimed_files_are_never_read(home):
    for name in ".credentials.json", ".claude.json", "sessions/a.key", "projects/p/s/a.key", "shell-snapshots/s/a.sh":
        home.write(name, "{}")
    home.ingest()
    assert versions(home) == []


def test_links_and_special_files_are_reported_and_not_read(home, tmp_path):
    transcript = said("one")
    folder = home.write(transcript.name, transcript.bytes).parent
    (tmp_path / "outside.jsonl").write_bytes(said("outside", session="s2").bytes)
    (folder / "out.jsonl").symlink_to(tmp_path / "outside.jsonl")
    (folder / "key.jsonl").symlink_to(home.write(".credentials.json", "{}"))
    (folder / "loop.jsonl").symlink_to(folder / "loop.jsonl")
    (folder / "alias.jsonl").symlink_to(folder / "s1.jsonl")
    (folder / "elsewhere").symlink_to(tmp_path)
    os.mkfifo(folder / "fifo.jsonl")
    home.ingest()
    assert versions(home) == [transcript.bytes]
    assert {os.path.basename(path): kind for path, kind in home.sql("select path, kind from problems")} == {
        "out.jsonl": "link_not_followed",
        "key.jsonl": "link_not_followed",
        "loop.jsonl": "link_not_followed",
        "elsewhere": "link_not_followed",
        "fifo.jsonl": "unreadable",
    }
    (folder / "fifo.jsonl").unlink()
    assert home.ingest().problems == 4


@pytest.mark.parametrize("linked", ["projects", "projects/-home-dev-app"])
def test_projects_and_a_projects_folder_may_be_links(home, tmp_path, linked):
    transcript = said("one")
    path = home.write(transcript.name, transcript.bytes)
    (home.path / linked).rename(tmp_path / "big disk")
    (home.path / linked).symlink_to(tmp_path / "big disk")
    (home.path / "projects" / "alias").symlink_to(path.parent.resolve())
    home.ingest()
    assert home.sql("select path, state from sources") == [(str(path), "on disk")]
    assert home.sql("select kind from problems") == []
    assert "one" in home.run("show", f"{path}:1").output
    (tmp_path / "big disk").rename(tmp_path / "unmounted")
    home.ingest()
    assert home.sql("select state from sources") == [("on disk",)]
    assert home.sql("select distinct kind from problems") == [("unreadable",)]


def test_a_projects_link_to_a_folder_around_the_home_is_not_followed(home):
    home.write("settings/private.txt", "private")
    (home.path / "projects" / "up").symlink_to(home.path.parent)
    home.ingest()
    assert (versions(home), home.sql("select kind from problems")) == ([], [("link_not_followed",)])


@pytest.mark.parametrize("fate, kind", [("removed", "vanished"), ("fifo", "unreadable")])
def test_a_file_lost_between_listing_and_reading_costs_no_other(home, monkeypatch, fate, kind):
    doomed = home.write(said("a", session="s2").name, said("a", session="s2").bytes)
    real_listing = changes.list_root

    def list_then_remove(root, claims):
        listing = real_listing(root, claims)
        if root.kind == CLAUDE_HOME:
            doomed.unlink()
            if fate == "fifo":
                os.mkfifo(doomed)
        return listing

    monkeypatch.setattr(changes, "list_root", list_then_remove)
    assert home.ingest(said("one")).sessions == 1
    assert home.sql("select kind, path from problems") == [
        (kind, f"{home.path}/{doomed.relative_to(home.path).as_posix()}")
    ]


def test_a_home_named_once_is_remembered_and_a_copy_counts_once(home, tmp_path):
    shared = said("on both machines")
    shared.answer()
    other = Home(tmp_path / "laptop #2 café")
    other.write(shared.name, shared.bytes)
    (tmp_path / "link").symlink_to(other.path)
    home.ingest(shared, named=(Root(CLAUDE_HOME, other.path), Root(CLAUDE_HOME, tmp_path / "link")))
    other.write(said("only there", session="s2").name, said("only there", session="s2").bytes)
    assert home.ingest().homes == [other.path, home.path]
    assert (home.totals()["sessions"], home.totals()["api_calls"]) == (2, 1)
    assert home.sql("select home from sessions where id = 's2'") == [(str(other.path),)]


def test_a_second_ingest_waits_its_turn(home):
    home.write(said("one").name, said("one").bytes)
    waiting, outcomes = threading.Event(), []
    progress = Progress()
    progress.waiting_for_lock = waiting.set
    with home.folder.lock():
        second = threading.Thread(target=lambda: outcomes.append(ingest(home.folder, progress=progress)))
        second.start()
        assert waiting.wait(30)
        assert not home.folder.archive.exists()
    second.join()
    assert outcomes[0].sessions == 1


@pytest.mark.parametrize("store", ["archive", "index"])
def test_a_store_from_a_newer_release_is_refused_untouched(home, store):
    home.ingest(said("one"))
    path = getattr(home.folder, store)
    db = sqlite3.connect(path)
    db.execute("pragma user_version = 99")
    db.close()
    before = path.read_bytes()
    with pytest.raises(BacktrailError, match="newer Backtrail"):
        home.ingest(said("one", "two"))
    assert path.read_bytes() == before


@pytest.mark.posix("permission bits")
def test_the_stores_are_private(home):
    home.ingest(said("one"))
    paths = home.folder.path, home.folder.archive, home.folder.index
    assert [path.stat().st_mode & 0o777 for path in paths] == [0o700, 0o600, 0o600]


def test_every_line_is_found_by_its_number(home, small_chunks):
    content = said("a", "b" * 2000, "c", "d" * 499, "e").bytes + b"\n\nlast"
    home.write(Transcript().name, content)
    home.ingest()
    lines = content.split(b"\n")
    with read_archive(home.folder) as archive:
        (file,) = archive.files()
        for number, line in enumerate(lines, 1):
            offset = sum(len(before) + 1 for before in lines[: number - 1])
            assert next(archive.lines(file, number)) == (number, offset, line)
        assert list(archive.lines(file, len(lines) + 1)) == []
