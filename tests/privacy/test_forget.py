import json
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import timedelta

import pytest

from backtrail.archive import appender
from backtrail.archive.store import read_archive
from backtrail.errors import BacktrailError
from backtrail.ingest import forget as forgetting
from backtrail.ingest.one_pass import Progress
from backtrail.privacy.selection import Selection
from support.homes import START, Transcript, as_lines
from support.leaks import append, archived_with, backdate, history_line, hook_events, packed_chunks, stores_with, work

APP = "/home/dev/app"
SHOP = "/home/dev/my-shop"
FILES_OF_A_SESSION = 9
PROMPTS = [("zebra", SHOP), ("otter", APP), ("zebra again", SHOP)]


def is_gone(home, word):
    return not archived_with(home, word) and not stores_with(home, word)


def test_a_session_goes_from_every_kind_of_file_and_stays_gone(home):
    zebra = work(home, "zebra", APP)
    hook_events(home, "zebra", zebra)
    hook_events(home, "otter", work(home, "otter", APP))
    home.ingest()
    otter = archived_with(home, "otter")
    places = home.sql("select source_line, source_offset from prompt_history where text = 'otter'")

    output = home.run("forget", "--session", "session-arb", input="y\n").output
    assert "1 chained trace record" in output and f"{home.path}/history.jsonl" in output
    assert is_gone(home, "zebra")

    zebra.prompt("zebra resumed")
    append(home.path / "history.jsonl", history_line("zebra again", APP, zebra.session))
    home.ingest(zebra, rebuild=True, thorough=True)
    assert is_gone(home, "zebra")
    assert archived_with(home, "otter") == otter
    assert home.sql("select source_line, source_offset from prompt_history") == places
    assert home.sql("select * from problems") == []
    assert '"verdict": "intact"' in home.run("verify", "--format", "json").output
    assert any("(sessions: 1)" in gap.text for gap in home.lens("usage").not_measured)
    assert "Nothing was removed" in home.run("forget", "--session", zebra.session).output


@pytest.mark.parametrize("indent, line_end", [(2, "\n"), ("\t", "\r\n")])
@pytest.mark.parametrize("command", [["forget", "--yes", "--project"], ["ingest", "--exclude"]])
def test_a_pretty_printed_prompt_goes_whole(home, monkeypatch, command, indent, line_end):
    monkeypatch.setattr(appender, "CHUNK_BYTES", 50)
    prompts = [{"display": word, "pastedContents": {"1": {}}, "project": path} for word, path in PROMPTS]
    laid_out = [json.dumps(prompt, indent=indent).replace("\n", line_end) + line_end for prompt in prompts]
    path = home.write("history.jsonl", "\ufeff" + "".join(laid_out))
    if command[0] == "forget":
        home.ingest()
    home.run(*command, SHOP)
    append(path, as_lines([{"display": "heron", "project": APP}]))
    home.ingest()
    with read_archive(home.folder) as archive:
        (kept,) = map(archive.read, archive.files())
    assert kept.split() == [*laid_out[1].encode().split(), b'{"display":"heron","project":"/home/dev/app"}']
    assert [len(line) for line in kept.split(b"\n")] == [len(line) for line in path.read_bytes().split(b"\n")]


def test_it_does_not_come_back_through_a_copy_of_the_home(home, scratch_home):
    work(home, "zebra", SHOP)
    home.write("projects/-home-dev-my-shop/memory/MEMORY.md", "zebra memory\n\nmore")
    append(home.path / "history.jsonl", history_line("zebra of old", SHOP))
    home.ingest()
    shutil.copytree(home.path, scratch_home / "backup", copy_function=shutil.copy)
    home.run("forget", "--project", "my-shop", "--yes")
    home.run("ingest", "--claude-home", scratch_home / "backup")
    assert is_gone(home, "zebra") and is_gone(home, "my-shop")


def test_no_free_page_or_log_keeps_the_packed_bytes(home):
    transcript = Transcript("zebra")
    chunks = set()
    for number in range(5):
        transcript.prompt(" ".join(str(n * n * (number + 7)) for n in range(3000)))
        home.ingest(transcript)
        chunks |= packed_chunks(home)
    with closing(sqlite3.connect(home.folder.archive)) as server:
        server.execute("select count(*) from files").fetchall()
        transcript.prompt("one more, which stays in the log")
        home.ingest(transcript)
        home.run("forget", "--session", "zebra", "--yes")
        stored = b"".join(path.read_bytes() for path in home.folder.path.glob("archive.db*"))
    assert not any(chunk[at : at + 32] in stored for chunk in chunks for at in range(32, len(chunk) - 32, 500))


@pytest.mark.parametrize(("arguments", "typed", "exit_code"), [((), "n\n", 1), ((), "", 1), (("--dry-run",), "", 0)])
def test_nothing_goes_without_consent(home, arguments, typed, exit_code):
    work(home, "zebra", APP)
    home.ingest()
    output = home.run("forget", "--project", APP, *arguments, input=typed, exit_code=exit_code).output
    assert "zebra prompt" in output
    assert len(archived_with(home, "zebra")) == FILES_OF_A_SESSION


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "Say what to forget"),
        (("--session", ""), "cannot be empty"),
        (("--project", ""), "cannot be empty"),
        (("--session", "session-"), "Several archived"),
        (("--session", "nope"), "no archived session"),
        (("--before", "March"), "does not match"),
        (("--before", "0001-01-01"), "must be a day"),
    ],
)
def test_an_unclear_request_is_refused(home, arguments, message):
    work(home, "zebra", APP)
    work(home, "otter", APP)
    home.ingest()
    exit_code = 1 if message in ("Several archived", "no archived session") or "--project" in arguments else 2
    assert message in home.run("forget", *arguments, "--yes", exit_code=exit_code).output
    assert home.totals()["sessions"] == 2


def test_a_project_goes_with_its_memory_and_its_later_work_is_archived(home):
    work(home, "zebra", SHOP)
    work(home, "okapi", SHOP + "/api")
    work(home, "otter", SHOP + "-2")
    memory = "projects/-home-dev-my-shop/memory/MEMORY.md"
    home.write(memory, "zebra first")
    home.write("projects/-home-dev-my-shop/titles.jsonl", as_lines([{"type": "summary", "summary": "zebra"}]))
    home.ingest()
    home.write(memory, "zebra second")
    home.run("forget", "--project", SHOP, "--yes")
    assert is_gone(home, "zebra") and is_gone(home, "okapi")
    work(home, "heron", SHOP)
    home.write(memory, "heron")
    home.ingest()
    assert len(archived_with(home, "otter")) == FILES_OF_A_SESSION
    assert len(archived_with(home, "heron")) == FILES_OF_A_SESSION + 1


def test_a_project_with_the_same_folder_name_keeps_its_sessions_and_the_shared_memory(home):
    work(home, "zebra", SHOP)
    work(home, "otter", "/home/dev/my/shop")
    home.write(memory := "projects/-home-dev-my-shop/memory/MEMORY.md", "otter")
    home.ingest()
    assert f"{home.path}/{memory}" in home.run("forget", "--project", SHOP, "--yes").output
    assert is_gone(home, "zebra")
    assert len(archived_with(home, "otter")) == FILES_OF_A_SESSION + 1


def test_a_date_takes_whole_sessions_old_prompts_and_memory_no_longer_in_force(home):
    work(home, "zebra", APP)
    straddling = work(home, "otter", APP)
    straddling.wait(days=2)
    straddling.prompt("later")
    append(home.path / "history.jsonl", history_line("zebra", APP) + history_line("zebra", APP, "long-gone"))
    append(home.path / "history.jsonl", history_line("heron", APP, when=START + timedelta(days=1)))
    backdate(home.write("plans/unclaimed.md", "zebra"))
    backdate(home.write("projects/-home-dev-app/memory/MEMORY.md", "zebra"))
    home.ingest(straddling)
    backdate(home.write("projects/-home-dev-app/memory/MEMORY.md", "heron"))
    output = home.run("forget", "--before", "2026-03-03", "--yes").output
    assert f"went on after it:\n    {straddling.session}" in output
    home.ingest()
    assert is_gone(home, "zebra")
    assert len(archived_with(home, "otter")) == FILES_OF_A_SESSION
    assert len(archived_with(home, "heron")) == 2


def test_a_date_is_a_day_in_the_user_s_zone(home, monkeypatch):
    work(home, "zebra", APP, START.replace(hour=20))
    home.ingest()
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    time.tzset()
    assert "Nothing was removed" in home.run("forget", "--before", "2026-03-03", "--yes").output
    assert "Forgotten" in home.run("forget", "--before", "2026-03-04", "--yes").output


def test_a_session_dated_at_the_calendar_s_end_can_be_forgotten(home, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    time.tzset()
    transcript = Transcript("s1")
    transcript.prompt("zebra", timestamp="9999-12-31T23:59:59.000Z")
    home.ingest(transcript)
    assert "s1  9999-12-31  " in home.run("forget", "--session", "s1", "--yes").output
    assert is_gone(home, "zebra")


def test_forks_and_shared_files_are_left_and_named(home):
    original = work(home, "zebra", APP)
    fork = Transcript("fork", APP)
    fork.records = [record | {"sessionId": "fork"} for record in original.records]
    fork.prompt("onwards")
    home.write("projects/-home-dev-app/memory/a.md", f"---\nmetadata:\n  originSessionId: {original.session}\n---\n")
    home.ingest(fork)
    output = home.run("forget", "--session", original.session, "--yes").output
    assert "backtrail forget --session fork" in output and "memory/a.md" in output
    assert archived_with(home, "zebra") == {fork.name, "plans/plan-zebra.md"}
    home.run("forget", "--session", "fork", "--yes")
    assert is_gone(home, "zebra")


def test_a_title_in_another_transcript_goes(home):
    original = work(home, "zebra", APP)
    later = Transcript("later", APP)
    later.records.append({"type": "summary", "summary": "About zebra", "leafUuid": original.records[-1]["uuid"]})
    later.prompt("otter")
    home.ingest(later)
    home.run("forget", "--session", original.session, "--yes")
    later.prompt("more")
    home.ingest(later)
    assert is_gone(home, "zebra")
    assert home.sql("select version, lines from sources where session_id = 'later'") == [(1, 3)]


def test_every_version_and_a_line_that_spans_chunks_are_blanked(home, monkeypatch):
    monkeypatch.setattr(appender, "CHUNK_BYTES", 100)
    monkeypatch.setattr(appender, "LONGEST_STRETCH", 100)
    long, kept = history_line("zebra " * 200, APP, "s1"), history_line("otter", APP, "s2")
    home.write("history.jsonl", long + kept)
    home.ingest()
    home.write("history.jsonl", kept + long)
    home.run("forget", "--session", "s1", "--yes")
    blank = b" " * (len(long) - 1) + b"\n"
    with read_archive(home.folder) as archive:
        assert [archive.read(file) for file in archive.files()] == [blank + kept, kept + blank]


def test_a_session_that_appears_while_the_user_decides_is_not_taken(home):
    work(home, "zebra", APP)
    plan, _ = forgetting.preview(home.folder, lambda: Selection(project=APP), Progress())
    work(home, "otter", APP)
    home.ingest()
    with pytest.raises(BacktrailError, match="More sessions match"):
        forgetting.forget(home.folder, plan, Progress())
    assert home.totals()["sessions"] == 2


def test_a_server_s_open_connection_sees_it_go(home):
    zebra = work(home, "zebra", APP)
    home.ingest()
    with closing(sqlite3.connect(f"{home.folder.index.as_uri()}?mode=ro", uri=True)) as server:
        search = "select count(*) from messages_fts('zebra')"
        assert server.execute(search).fetchall() != [(0,)]
        home.run("forget", "--session", zebra.session, "--yes")
        assert server.execute(search).fetchall() == [(0,)]
        assert is_gone(home, "zebra")


def test_a_reader_that_holds_old_pages_is_reported_and_the_next_ingest_clears_them(home, monkeypatch):
    monkeypatch.setattr(forgetting, "READER_WAIT_SECONDS", 0)
    zebra = work(home, "zebra", APP)
    home.ingest()
    with closing(sqlite3.connect(home.folder.index, isolation_level=None)) as reader:
        reader.execute("begin")
        reader.execute("select * from messages").fetchall()
        assert "keeps its old pages" in home.run("forget", "--session", zebra.session, "--yes", exit_code=1).output
        reader.execute("commit")
        home.ingest()
        assert is_gone(home, "zebra")


def test_a_spliced_line_goes_and_does_not_drag_another_session_with_it(home):
    spliced = history_line("zebra", SHOP, "s1")[:-3] + history_line("cut", APP, "s2")
    home.write("history.jsonl", spliced + history_line("otter", APP, "s2"))
    home.ingest()
    home.run("forget", "--project", SHOP, "--yes")
    append(home.path / "history.jsonl", history_line("heron", APP, "s2"))
    home.ingest()
    assert is_gone(home, "zebra")
    assert home.sql("select text from prompt_history order by source_line") == [("otter",), ("heron",)]


def test_neo_s_log_loses_the_session_s_events_even_where_they_are_cut_to_a_preview(home, scratch_home):
    def event(data):
        return {"timestamp": "2026-03-02T10:00:00", "event_type": "user_prompt", "data": data}

    payloads = [
        {"session_id": "s1", "prompt": "zebra"},
        {"truncated": True, "preview": '{"session_id": "s1", "prompt": "zebra'},
        {"session_id": "s2", "prompt": "otter", "tool_input": {"session_id": "s1"}},
    ]
    (scratch_home / ".neo").mkdir()
    (scratch_home / ".neo/harness_log.jsonl").write_bytes(as_lines(map(event, payloads)))
    home.ingest()
    home.run("forget", "--session", "s1", "--yes")
    assert is_gone(home, "zebra")
    assert archived_with(home, "otter") == {"harness_log.jsonl"}


def test_a_time_in_seconds_does_not_make_a_line_old(home):
    old = b'{"display": "zebra", "timestamp": 1500000000000}\n'
    recent = b'{"display": "otter", "timestamp": 1770000000}\n'
    home.write("history.jsonl", old + recent)
    home.ingest()
    home.run("forget", "--before", "2020-01-01", "--yes")
    assert home.sql("select text from prompt_history") == [("otter",)]
