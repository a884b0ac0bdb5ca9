import shutil

import pytest

from backtrail.archive import appender
from support.books import chained, events, jsonl
from support.homes import Transcript
from support.leaks import append, archived_with, backdate, history_line, hook_events, stores_with, work

CLIENT = "/home/dev/client-work"
SAME_FOLDER_NAME = "/home/dev/client/work"
APP = "/home/dev/app"
FILES_OF_A_SESSION = 9


def test_an_excluded_project_leaves_nothing_and_its_neighbours_lose_nothing(home):
    for word, project in [("zebra", CLIENT), ("okapi", CLIENT + "/.claude/worktrees/x"), ("heron", SAME_FOLDER_NAME)]:
        work(home, word, project)
    work(home, "otter", CLIENT + "-2")
    append(home.path / "history.jsonl", history_line("zebra of old", CLIENT))
    home.write("projects/-home-dev-client-work/memory/MEMORY.md", "zebra memory")
    home.write("projects/-home-dev-client-work-2/memory/MEMORY.md", "otter memory")
    assert "(2 sessions so far)" in home.run("ingest", "--exclude", CLIENT + "/").output
    home.run("ingest", "--rebuild")
    for word in "zebra", "okapi":
        assert archived_with(home, word) == set()
    assert len(archived_with(home, "heron")) == FILES_OF_A_SESSION
    assert len(archived_with(home, "otter")) == FILES_OF_A_SESSION + 1
    assert home.sql("select source_line, text from prompt_history order by 1") == [(3, "heron"), (4, "otter")]
    assert home.sql("select * from problems") == []
    assert any("One project is excluded" in gap.text for gap in home.lens("usage").not_measured)


def test_an_excluded_project_is_not_named_among_the_unread(home):
    for word, project in ("zebra", CLIENT), ("otter", APP):
        memory = home.write(work(home, word, project).name.rpartition("/")[0] + "/memory/MEMORY.md", word)
        memory.with_name(f"{word}-plan.md").symlink_to("/nowhere")
    home.run("ingest", "--exclude", CLIENT)
    assert home.sql("select kind, path from problems") == [
        ("link_not_followed", str(memory.with_name("otter-plan.md")))
    ]
    assert not stores_with(home, "zebra-plan")


def test_what_names_only_a_session_stays_out_after_its_transcript_is_gone(home):
    transcript = work(home, "zebra", CLIENT)
    home.run("ingest", "--exclude", CLIENT)
    shutil.rmtree(home.path / "projects")
    hook_events(home, "zebra", transcript)
    hook_events(home, "otter", work(home, "otter", APP))
    home.ingest()
    assert archived_with(home, "zebra") == set()
    assert archived_with(home, "otter") >= {"telemetry/hook-events.jsonl", "telemetry/invocations.jsonl"}
    assert home.sql("select * from problems") == []
    assert '"verdict": "intact"' in home.run("verify", "--format", "json").output


def test_a_fork_or_a_resumed_session_stays_out_if_it_ever_ran_in_the_project(home):
    original, started, resumed = Transcript("one", CLIENT), Transcript("two", APP), Transcript("two", CLIENT)
    for transcript in original, started, resumed:
        transcript.prompt("zebra")
    home.write("projects/-home-dev-app/fork.jsonl", original.bytes)
    home.ingest(original, started, resumed, exclude=(CLIENT,))
    assert archived_with(home, "zebra") == set()


def test_a_transcript_that_has_not_said_where_it_runs_waits(home):
    home.run("ingest", "--exclude", CLIENT)
    ours, theirs = Transcript("ours", CLIENT), Transcript("theirs", SAME_FOLDER_NAME)
    ours.state("queue-operation", content="zebra")
    theirs.state("queue-operation", content="heron")
    home.ingest(ours, theirs)
    ours.prompt("go")
    theirs.prompt("go")
    home.ingest(ours, theirs)
    assert archived_with(home, "zebra") == set()
    assert archived_with(home, "heron") == {theirs.name}


def test_memory_that_outlived_its_transcripts_is_placed_by_prompt_history(home):
    home.write("history.jsonl", history_line("a", CLIENT + "/api") + history_line("b", CLIENT + "-2"))
    home.write("projects/-home-dev-client-work-api/memory/MEMORY.md", "zebra")
    home.write("projects/-home-dev-client-work-2/memory/MEMORY.md", "otter")
    home.run("ingest", "--exclude", CLIENT)
    assert not archived_with(home, "zebra") and archived_with(home, "otter")


def test_a_paste_waits_a_minute_to_be_claimed(home):
    paste = home.write("paste-cache/abc.txt", "otter")
    home.run("ingest", "--exclude", CLIENT)
    assert not archived_with(home, "otter")
    backdate(paste)
    home.ingest()
    assert archived_with(home, "otter")


def test_damaged_lines_and_lines_that_span_chunks_are_blanked(home, monkeypatch):
    monkeypatch.setattr(appender, "CHUNK_BYTES", 100)
    monkeypatch.setattr(appender, "LONGEST_STRETCH", 100)
    torn = history_line("otter", APP)[:-5] + history_line("zebra", CLIENT).replace(b"-", b"\\u002d")
    long = history_line("zebra " * 200, CLIENT)
    kept = history_line("otter " * 200, APP)
    home.write("history.jsonl", b"\xef\xbb\xbf" + long.replace(b"\n", b"\r\n") + kept + torn + long)
    home.run("ingest", "--exclude", CLIENT)
    assert archived_with(home, "zebra") == set()
    assert home.sql("select source_line, source_offset from prompt_history") == [(2, len(long) + 4)]


def test_what_was_archived_before_stays_and_the_user_is_told(home):
    transcript = work(home, "zebra", CLIENT)
    home.ingest()
    output = home.run("ingest", "--exclude", "client-work").output
    assert "stays (1 session, 1 typed prompt)" in output and f"backtrail forget --project {CLIENT}" in output
    transcript.prompt("okapi")
    append(home.path / "history.jsonl", history_line("okapi", CLIENT, transcript.session))
    home.write("projects/-home-dev-client-work/memory/MEMORY.md", "okapi")
    home.ingest(transcript)
    assert len(archived_with(home, "zebra")) == FILES_OF_A_SESSION
    assert not archived_with(home, "okapi") and not stores_with(home, "okapi")


def test_lifting_brings_in_what_is_on_disk_but_not_what_was_forgotten(home):
    forgotten = work(home, "okapi", CLIENT)
    home.ingest()
    home.run("forget", "--session", forgotten.session, "--yes")
    home.run("ingest", "--exclude", CLIENT)
    work(home, "zebra", CLIENT)
    home.ingest()
    assert CLIENT in home.run("exclusions").output
    assert "No project is excluded" in home.run("exclusions", "--lift", "client-work").output
    assert len(archived_with(home, "zebra")) == FILES_OF_A_SESSION
    assert not archived_with(home, "okapi")
    assert home.sql("select text, pasted_text from prompt_history") == [("zebra", "zebra paste")]
    assert home.sql("select * from problems") == []
    assert "not among the exclusions" in home.run("exclusions", "--lift", CLIENT, exit_code=1).output


def test_a_project_s_own_books_stay_out_and_get_no_stale_verdict(home, scratch_home):
    project = scratch_home / "client"
    trace = project / "state/trace/trace-20260302.jsonl"
    trace.parent.mkdir(parents=True)
    trace.write_bytes(jsonl(chained(events("2026-03-02", 2))))
    (scratch_home / "link").symlink_to(project)
    home.run("verify", project)
    home.run("ingest", "--exclude", scratch_home / "link")
    trace.write_bytes(trace.read_bytes().replace(b"n1", b"zebra"))
    assert "is excluded" in home.run("verify", project, exit_code=1).output
    assert '"books": []' in home.run("verify", "--format", "json", exit_code=1).output
    assert archived_with(home, "zebra") == set()


@pytest.mark.parametrize(("typed", "message"), [("app", "could be any of"), ("ap", "Give its path"), ("", "empty")])
def test_a_name_that_does_not_single_out_a_project_is_refused(home, typed, message):
    work(home, "otter", APP)
    work(home, "heron", "/srv/app")
    home.ingest()
    assert message in home.run("ingest", "--exclude", typed, exit_code=1).output
    assert "No project is excluded" in home.run("exclusions").output


def test_a_mistyped_path_is_pointed_out(home):
    assert "Check the path" in home.run("ingest", "--exclude", "/home/dev/clinet").output


def test_an_image_stays_out_until_something_says_that_its_project_is_not_excluded(home):
    home.run("ingest", "--exclude", CLIENT)
    for word in "zebra", "otter", "heron", "stoat":
        backdate(home.write(f"image-cache/{word[::-1]}/1.png", word))
    home.write("history.jsonl", history_line("hi", CLIENT, "noreh") + history_line("hi", "/home/dev/app", "taots"))
    home.ingest()
    ours, theirs = Transcript("arbez", CLIENT), Transcript("retto")
    ours.prompt("hi")
    theirs.prompt("hi")
    home.ingest(ours, theirs)
    assert [word for word in ("zebra", "otter", "heron", "stoat") if archived_with(home, word)] == ["otter", "stoat"]
