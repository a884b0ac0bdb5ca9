import shutil

import pytest

from backtrail.archive.store import read_archive
from backtrail.places import DataFolder
from support.homes import Home, Transcript
from support.leaks import backdate


def tree(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def full_session(home):
    main, agent, beside = Transcript("abc-1"), Transcript("abc-1", agent="a1"), Transcript("abc-1", agent="a2")
    for transcript in main, agent, beside:
        transcript.prompt("hello")
    folder = main.name.removesuffix(".jsonl")
    files = {
        main.name: b"\xef\xbb\xbf" + main.bytes + b'\xff{"torn',
        agent.name: agent.bytes,
        "projects/-home-dev-app/agent-a2.jsonl": beside.bytes,
        f"{folder}/subagents/agent-a1.meta.json": b'{"agentType": "Explore"}',
        f"{folder}/subagents/model-calls/calls.jsonl.record": b"{}\n",
        f"{folder}/custom-title.json": b'{"customTitle": "x"}',
        f"{folder}/tool-results/big.txt": b"output\r\n",
        f"{folder}/tool-results/image-1.png": bytes(range(256)),
        "tasks/abc-1/1.json": b'{"subject": "x"}',
    }
    for name, content in files.items():
        home.write(name, content)
    return files


def test_a_cleaned_up_session_comes_back_byte_for_byte(home, tmp_path):
    files = full_session(home)
    other = Transcript("abd-2")
    other.prompt("other")
    home.ingest(other)
    shutil.rmtree(home.path)
    home.ingest()
    output = home.run("restore", tmp_path / "one", "--session", "abc").output
    assert tree(tmp_path / "one") == files
    assert "claude --resume abc-1" in output
    home.run("restore", tmp_path / "all")
    assert tree(tmp_path / "all") == {**files, other.name: other.bytes}
    assert "Several archived sessions" in home.run("restore", tmp_path / "x", "--session", "ab", exit_code=1).output


def test_restore_never_overwrites(home):
    files = full_session(home)
    home.ingest()
    home.write("tasks/abc-1/1.json", "newer")
    (home.path / "projects/-home-dev-app/abc-1.jsonl").unlink()
    output = home.run("restore", home.path, exit_code=1).output
    assert tree(home.path) == {**files, "tasks/abc-1/1.json": b"newer"}
    assert "1.json exists with other content" in output


def test_an_earlier_version_can_be_restored(home, tmp_path):
    name = "projects/p/memory/MEMORY.md"
    for text in "first", "first, and more", "third":
        home.write(name, text)
        home.ingest()
    home.run("restore", tmp_path / "old", "--version", "2")
    home.run("restore", tmp_path / "new")
    assert (tree(tmp_path / "old"), tree(tmp_path / "new")) == ({name: b"first, and more"}, {name: b"third"})
    assert "version 4" in home.run("restore", tmp_path / "x", "--version", "4", exit_code=1).output


def lines(*numbers):
    return b"".join(b'{"type":"x","n":%d}\n' % number for number in numbers)


LOG, NOTE, TASK = "projects/p/s1.jsonl", "projects/p/memory/M.md", "tasks/s1/1.json"


@pytest.mark.parametrize(
    "name, versions, best",
    [
        (LOG, [lines(1, 2, 3), b""], 1),
        (LOG, [lines(1, 2, 3), lines(1, 2, 3)[:-4]], 1),
        (LOG, [lines(1, 2, 3), b"", lines(4)], 1),
        (LOG, [lines(1, 2, 3), bytes(500)], 1),
        (LOG, [lines(1, 2, 333), lines(1, 2, 4), lines(1)], 2),
        (NOTE, [b"one\ntwo\n", b"one\n"], 2),
        (NOTE, [b"one\n", b"two\n", b""], 2),
        (TASK, [b'{"subject": "x"}', b'{"subj'], 1),
        (TASK, [b'{"subject": "longer"}', b'{"subject": "x"}'], 2),
    ],
)
def test_the_latest_version_that_was_not_cut_is_restored(home, tmp_path, name, versions, best):
    for content in versions:
        home.write(name, content)
        home.ingest()
    output = home.run("restore", tmp_path / "best").output
    assert tree(tmp_path / "best") == {name: versions[best - 1]}
    assert f"is version {best} " in output and "Also archived: --version" in output and "not masked" in output
    with read_archive(home.folder) as archive:
        last = archive.files()[-1].version
    home.run("restore", tmp_path / "last", "--version", last)
    assert tree(tmp_path / "last") == {name: versions[-1]}


@pytest.mark.parametrize("new_name", ["a", "z"])
def test_a_moved_home_counts_once_and_its_latest_files_are_restored(home, tmp_path, monkeypatch, new_name):
    transcript = Transcript()
    transcript.prompt("T=ghp_" + "aB3dE5fG7h" * 3 + "Zz9Yy8")
    files = {transcript.name: transcript.bytes + b"{broken\n", "plans/p.md": b"# plan", TASK: b'{"subject": "x"}'}
    home.write(TASK, "{}")
    home.ingest()
    for name, content in {**files, NOTE: b"old and long advice"}.items():
        backdate(home.write(name, content))
    home.ingest()
    moved = Home(home.path.rename(home.path.with_name(new_name)))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(moved.path))
    moved.write(NOTE, "new advice")
    for rebuild in False, True:
        moved.ingest(rebuild=rebuild)
        assert moved.sql("select text from memory_files where not superseded") == [("new advice",)]
        assert moved.sql("select subject from tasks where not superseded") == [("x",)]
        assert moved.sql("select superseded from plans") == [(0,)]
        assert moved.sql("select on_disk from sessions") == [(1,)]
        assert moved.sql("select count(*) from problems") == [(1,)]
        assert [row["places"] for row in moved.lens("secrets").rows] == [1]
    moved.run("restore", tmp_path / "back")
    assert tree(tmp_path / "back") == {**files, NOTE: b"new advice"}


def test_set_aside_copies_uploads_and_inboxes_go_with_their_session(home, tmp_path):
    transcript, agent, other = Transcript("abc"), Transcript("abc", agent="a1"), Transcript("other", "/elsewhere")
    transcript.prompt("hello", teamName="Night Shift")
    transcript.answer()
    agent.answer()
    other.prompt("hello")
    files = {"uploads/abc/notes.pdf": b"%PDF", "image-cache/abc/1.png": b"\x89PNG"}
    for each in transcript, agent:
        for end in ".jsonl", ".jsonl.superseded-17", ".orphaned-17-x.jsonl":
            files[each.name.removesuffix(".jsonl") + end] = each.bytes
    inbox = {"teams/night-shift/inboxes/lead.json": b'[{"text": "done"}]'}
    for name, content in {**files, **inbox}.items():
        home.write(name, content)
    home.ingest(other)
    assert [home.totals()[name] for name in ("sessions", "api_calls", "subagents")] == [2, 2, 1]
    home.run("restore", tmp_path / "one", "--session", "abc")
    home.run("restore", tmp_path / "all")
    assert tree(tmp_path / "one") == files
    assert tree(tmp_path / "all") == {**files, **inbox, other.name: other.bytes}
    home.run("forget", "--session", "abc", "--yes")
    home.run("restore", tmp_path / "left")
    assert tree(tmp_path / "left") == {other.name: other.bytes}
    excluding = Home(home.path, DataFolder(tmp_path / "excluding"))
    excluding.ingest(exclude=(transcript.cwd,))
    assert excluding.sql("select path from sources") == [(f"{home.path}/{other.name}",)]
