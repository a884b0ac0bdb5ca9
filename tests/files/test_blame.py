import json
import os
import shutil
import subprocess
from datetime import timedelta

import pytest

from support.homes import START
from support.mcp_clients import Asker
from support.user_files import Work

KEY = "-----BEGIN RSA PRIVATE KEY-----\n" + "MIIEowIBAAKCAQEA7bq9Zk3xT1vWc8Yd5nRf2HgJ6mLs0PuE4aXiO\n" * 3
KEY += "-----END RSA PRIVATE KEY-----\n"


def blamed(home, *arguments):
    return json.loads(home.run("blame", *arguments, "--format", "json").stdout)["rows"]


def test_lines_keep_their_call_through_a_move_a_reset_and_a_change_on_disk(home, tmp_path):
    work = Work({"a": b"by a person\n"}, cwd=str(tmp_path))
    first = work.edit("a", "person", "person\nkept")
    work.shell("mv a b")
    work.disk["b"] = committed = work.disk["a"]
    work.turn("Spoil it")
    work.edit("b", "kept", "spoilt")
    work.shell("git checkout -- b")
    work.disk["b"] = committed
    work.read("b")
    work.save(home)
    rows = blamed(home, tmp_path / "b")
    assert [(row["tool_use_id"], row["prompt"], row["model"]) for row in rows] == [
        (None, None, None),
        (first, "Get to work", "claude-sonnet-4-5"),
    ]
    (tmp_path / "b").write_bytes(b"new\r\nby a person\r\nkept")
    assert [row["tool_use_id"] for row in blamed(home, tmp_path / "b")] == [None, None, first]
    assert "#1     3  kept" in home.run("blame", tmp_path / "b", "--format", "table").output


def test_an_edit_to_a_file_that_was_never_seen_is_found_on_disk_by_inference(home, tmp_path):
    work = Work({"a": b"one line\n"}, cwd=str(tmp_path))
    call = work.edit("a", "one line", "one line\nanother", keeps_original=False)
    work.save(home)
    (tmp_path / "a").write_bytes(work.disk["a"])
    assert [(row["tool_use_id"], row["grade"]) for row in blamed(home, tmp_path / "a")] == [
        (None, None),
        (call, "inferred"),
    ]


def test_writing_over_a_file_seen_only_in_part_is_no_proof_of_who_wrote_its_lines(home):
    work = Work({"a": b"one\ntwo\n"})
    work.read("a", 1, 1)
    work.write("a", "one\ntwo\nthree\n")
    work.records[-1]["toolUseResult"]["originalFile"] = None
    work.save(home)
    assert {row["grade"] for row in blamed(home, work.path("a"))} == {"inferred"}


def test_mcp_masks_keeps_line_numbers_and_reads_neither_the_disk_nor_other_projects(home, tmp_path):
    disk = {}
    mine, other = (
        Work(disk, cwd=str(tmp_path)),
        Work(disk, session="s2", cwd="/home/dev/other", start=START + timedelta(1)),
    )
    mine.write("a", f"top\n{KEY}")
    call = mine.edit("a", "END RSA PRIVATE KEY-----", "END RSA PRIVATE KEY-----\nbottom")
    other.write(mine.path("a"), "of another project\n")
    other.write("theirs", "of another project\n")
    home.ingest(mine, other)
    for name in "a", "unrecorded":
        (tmp_path / name).write_text("on disk\n")
    ask = Asker(home.folder, str(tmp_path))
    text, rows = ask.text("blame", path="a"), ask.rows("blame", path=mine.path("a"))
    assert not any(hidden in text for hidden in ("MIIE", 'on disk"', "another project"))
    assert (rows[-1]["line"], rows[-1]["text"], rows[-1]["tool_use_id"]) == (7, "bottom", call)
    for path in "theirs", other.path("theirs"), mine.path("unrecorded"):
        refusal = ask.refusal("blame", path=path)
        assert "does not name" in refusal and "It does name" not in refusal
    assert Asker(home.folder, None).rows("blame", path="theirs")[0]["text"] == "of another project"


@pytest.fixture
def commit(tmp_path, monkeypatch):
    if not shutil.which("git"):
        pytest.skip("needs git")

    def make(work):
        for name, data in work.disk.items():
            (tmp_path / name).write_bytes(data)
        git = ["git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
        for words in ["init", "-q"], ["add", "."], ["commit", "-qm", "Change"]:
            subprocess.run([*git, *words], check=True, env=os.environ | {"GIT_COMMITTER_DATE": work.clock.isoformat()})
        return subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()

    monkeypatch.chdir(tmp_path)
    return make


def test_a_commit_is_tied_to_the_call_that_made_it_or_to_the_edits_in_it(home, tmp_path, commit):
    work = Work(cwd=str(tmp_path))
    work.write("a", "one\n")
    loud = commit(work)
    made_loud = work.shell("git commit -am Change", f"[main (root-commit) {loud[:7]}] Change")
    work.shell("git log --oneline", f"{loud[:7]} Change")
    work.edit("a", "one", "one\ntwo")
    made_quiet = work.shell("git commit -qam Change")
    quiet = commit(work)
    edit = work.edit("a", "two", "two\nthree")
    work.state("pr-link", prNumber=7, prUrl="https://example.com/app/pull/7", prRepository="app")
    work.wait(minutes=5)
    work.disk["a"] += b"by a person\n"
    by_hand = commit(work)
    work.save(home)

    def calls(name):
        return [(row["tool_use_id"], row["grade"], row["lines"]) for row in blamed(home, name)]

    assert calls(loud) == calls(loud[:5]) == [(made_loud, "measured", None)]
    assert calls(quiet) == [(made_quiet, "inferred", None)]
    assert calls(by_hand) == calls("HEAD") == [(edit, "inferred", 1)]
    assert blamed(home, loud)[0]["pull_requests"] == "https://example.com/app/pull/7"
    assert [row["session_id"] for row in blamed(home, "https://example.com/app/pull/7/files")] == ["s1"]
    assert "No recorded call" in home.run("blame", "abcdef0", exit_code=1).output


def test_without_git_only_a_commit_that_was_printed_is_found(home, tmp_path, monkeypatch):
    work = Work()
    made = work.shell("git commit -am Change", "[main 55c2aab] Change")
    work.save(home)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert [row["tool_use_id"] for row in blamed(home, "55c2aab")] == [made]
    for name in "abcdef0", "HEAD":
        assert "needs git" in home.run("blame", name, exit_code=1).output


def test_sessions_that_begin_alike_are_told_apart(home):
    # Codex's ids start with the time, so those of one minute share eight characters.
    for session_id, name in ("019a0000-1aaa", "a"), ("019a0000-2bbb", "b"):
        work = Work(session=session_id)
        work.write(name, "text\n")
        work.save(home)
    for command in "blame", "recover":
        assert "| 019a0000-2 |" in home.run(command, work.path("b"), "--format", "md").stdout
