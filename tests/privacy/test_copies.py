"""Forgotten is forgotten, and nothing else is."""

import hmac
import json
import shutil
from datetime import timedelta

import pytest

from backtrail.archive import appender
from backtrail.archive.store import read_archive, write_archive
from backtrail.sources.transcripts import claims
from support.homes import START, Transcript
from support.leaks import append, archived_with, history_line, hook_events, stores_with, work
from support.recorded import fire

APP = "/home/dev/app"
MEMORY = "projects/-home-dev-app/memory/MEMORY.md"


def is_gone(home, word):
    return not archived_with(home, word) and not stores_with(home, word)


def talk(transcript, word):
    transcript.prompt(f"{word} prompt")
    call = transcript.call("Bash", {"command": f"echo {word}"})
    transcript.result(call, f"{word} output", sourceToolAssistantUUID=transcript.records[-1]["uuid"])
    transcript.answer(f"{word} answer")
    return transcript


def fork_of(original, name, word, way="/branch"):
    """As Claude Code writes one: /branch marks every copy, --fork-session the responses, and old versions none."""
    fork = Transcript(name, APP, start=original.clock + timedelta(hours=1))
    for record in (record for record in original.records if "uuid" in record):
        fork.records.append(record | {"sessionId": name})
        if way == "/branch":
            fork.records[-1]["forkedFrom"] = {"sessionId": original.session, "messageUuid": record["uuid"]}
        if way != "unmarked" and record["type"] == "assistant":
            fork.records[-1].setdefault("requestSessionId", original.session)
    return talk(fork, word)


def said(home, session):
    return [
        text for (text,) in home.sql("select text from messages where session_id = ? order by source_line", session)
    ]


def released_tombstone(home, sessions=(), digests=()):
    home.ingest()
    with write_archive(home.folder) as archive:
        archive.note("tombstone", {"sessions": list(sessions), "digests": list(digests)})


@pytest.mark.parametrize("way", ["/branch", "--fork-session"])
@pytest.mark.parametrize("when", ["before", "after", "after a released forget"])
def test_a_fork_loses_the_copies_and_keeps_its_own_turns(home, monkeypatch, way, when):
    monkeypatch.setattr(appender, "CHUNK_BYTES", 700)
    original = talk(Transcript("original", APP), "zebra")
    fork = fork_of(original, "fork", "otter", way)
    fork.state("custom-title", customTitle="zebra prompt (Branch)")
    fork.state("last-prompt", lastPrompt="zebra prompt", leafUuid=fork.records[-2]["uuid"])
    for word in "zebra", "otter":
        fork.state(
            "api-request-blob", hash=word[::-1], message={"content": [{"type": "text", "text": f"{word} answer"}]}
        )
    if when == "after a released forget":
        released_tombstone(home, ["original"])
    else:
        home.ingest(original, *[fork] * (when == "before"))
        home.run("forget", "--session", "original", "--yes")
    home.ingest(original, talk(fork, "heron"))
    assert is_gone(home, "zebra")
    assert said(home, "fork") == ["otter prompt", "otter answer", "heron prompt", "heron answer"]
    assert home.sql("select hash from request_blobs") == [("retto",)]
    assert home.sql("select count(*) from api_calls") == [(4,)]
    assert home.sql("select * from problems") == []


def test_lifting_an_exclusion_fills_no_blank_of_a_fork(home):
    original = talk(Transcript("original", APP), "zebra")
    home.ingest(original, fork_of(original, "fork", "otter", "--fork-session"), exclude=("/srv/other",))
    home.run("forget", "--session", "original", "--yes")
    home.run("exclusions", "--lift", "/srv/other")
    assert is_gone(home, "zebra")


def test_copies_are_found_in_the_index_if_a_claim_gives_no_lineage(home, monkeypatch):
    monkeypatch.setitem(vars(claims.TRANSCRIPT), "lineage", None)
    original = talk(Transcript("original", APP), "zebra")
    fork = fork_of(original, "fork", "otter", "--fork-session")
    fork.state("summary", summary="About zebra", leafUuid=original.records[-1]["uuid"])
    home.ingest(original, fork)
    home.run("forget", "--session", "original", "--yes")
    home.ingest(talk(fork, "heron"))
    assert is_gone(home, "zebra") and len(said(home, "fork")) == 4


def test_forgetting_again_clears_the_fork_that_a_released_forget_left(home):
    home.ingest(fork := fork_of(talk(Transcript("original", APP), "zebra"), "fork", "otter"))
    released_tombstone(home, ["original"])
    home.ingest(talk(fork, "heron"))
    assert archived_with(home, "zebra") == {fork.name}
    home.run("forget", "--session", "original", "--yes")
    assert is_gone(home, "zebra") and len(said(home, "fork")) == 4


@pytest.mark.parametrize("way", ["/branch", "--fork-session", "unmarked"])
@pytest.mark.parametrize("original_comes", ["first", "from a backup"])
def test_forgetting_a_fork_never_touches_its_original(home, scratch_home, way, original_comes):
    original = talk(Transcript("original", APP), "otter")
    fork = fork_of(original, "a-fork", "zebra", way)
    original.add("system", subtype="compact_boundary", logicalParentUuid=original.records[-1]["uuid"])
    original.state("summary", summary="About otter", leafUuid=original.records[3]["uuid"])
    home.ingest(fork, *[original] * (original_comes == "first"))
    home.run("forget", "--session", "a-fork", "--yes")
    if original_comes != "first":
        (scratch_home / "backup" / original.name).parent.mkdir(parents=True)
        (scratch_home / "backup" / original.name).write_bytes(original.bytes)
        home.run("ingest", "--claude-home", scratch_home / "backup")
    assert is_gone(home, "zebra")
    with read_archive(home.folder) as archive:
        assert [archive.read(file) for file in archive.files()] == [original.bytes]


def test_an_unmarked_fork_made_afterwards_cannot_be_the_original(home):
    home.ingest(original := talk(Transcript("original", APP), "zebra"))
    home.run("forget", "--session", "original", "--yes")
    home.ingest(fork_of(original, "fork", "otter", "unmarked"))
    assert is_gone(home, "zebra") and said(home, "fork") == ["otter prompt", "otter answer"]


@pytest.mark.parametrize("is_there_already", [True, False])
def test_a_fork_of_a_fork_keeps_what_came_from_the_first_session(home, is_there_already):
    first = talk(Transcript("first", APP), "otter")
    middle = fork_of(first, "middle", "zebra")
    last = fork_of(middle, "last", "heron")
    home.ingest(first, middle, *[last] * is_there_already)
    home.run("forget", "--session", "middle", "--yes")
    home.ingest(last)
    assert is_gone(home, "zebra")
    assert home.sql("select count(*) from session_records where session_id = 'last'") == [(8,)]
    home.run("forget", "--session", "first", "--yes")
    assert is_gone(home, "otter") and said(home, "last") == ["heron prompt", "heron answer"]


@pytest.mark.parametrize("is_there_already", [True, False])
def test_the_summary_that_opens_a_continued_session_goes(home, is_there_already):
    original, continued = talk(Transcript("original", APP), "zebra"), Transcript("continued", APP)
    for word, after in ("zebra", original), ("otter", continued):
        continued.add("system", subtype="compact_boundary", logicalParentUuid=after.records[-1]["uuid"])
        continued.prompt(f"Summary of {word}", isCompactSummary=True)
        talk(continued, "heron")
    home.ingest(original, *[continued] * is_there_already)
    home.run("forget", "--session", "original", "--yes")
    home.ingest(continued)
    assert is_gone(home, "zebra") and archived_with(home, "Summary of otter")
    assert home.sql("select prompts from sessions") == [(2,)]


def test_prompt_history_without_a_session_goes_with_the_session_that_has_the_prompt(home):
    going, staying = Transcript("going", APP), Transcript("staying", APP, start=START + timedelta(seconds=10))
    for transcript, word in (going, "zebra"), (staying, "otter"):
        transcript.prompt("yes")
        transcript.prompt(f"{word} says\npasted lines, then")
    typed = [("yes", 1), ("zebra says [Pasted text #1 +2 lines], then", 2), ("/model", 3), ("yes", 11), ("yes", 900)]
    for text, second in typed:
        append(home.path / "history.jsonl", history_line(text, APP, when=START + timedelta(seconds=second)))
    home.ingest(going, staying)
    assert "1 line of prompt history from the same time" in home.run("forget", "--session", "going", "--yes").output
    home.ingest(rebuild=True)
    assert home.sql("select source_line from prompt_history order by 1") == [(3,), (4,), (5,)]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_forgotten_memory_stays_out_of_later_versions(home, line_end):
    work(home, "otter", APP)
    home.write(MEMORY, f"- zebra one{line_end}- zebra two")
    home.ingest()
    home.run("forget", "--project", APP, "--yes")
    for text in f"- zebra one{line_end}- zebra two, heron", "- heron first\n- zebra two\n- zebra one\n":
        home.write(MEMORY, text)
        home.ingest()
        assert is_gone(home, "zebra")
        assert "heron" in home.sql("select text from memory_files where not superseded")[0][0]


def test_memory_that_a_released_forget_took_stays_out_when_it_grows(home):
    home.ingest()
    with read_archive(home.folder) as archive:
        digest = hmac.digest(archive.fact("fingerprint_key"), f"content\0{MEMORY}\0zebra\n".encode(), "sha256")
    released_tombstone(home, digests=[digest.hex()[:16]])
    home.write(MEMORY, "zebra\nheron\n")
    home.ingest()
    assert is_gone(home, "zebra") and archived_with(home, "heron") == {MEMORY}


def test_a_session_forgotten_for_its_age_keeps_its_new_work(home, scratch_home):
    old = work(home, "zebra", APP)
    old.state("ai-title", aiTitle="On zebra")
    home.ingest(old)
    shutil.copytree(home.path, scratch_home / "backup", copy_function=shutil.copy)
    home.run("forget", "--before", "2026-03-04", "--yes")
    old.state("cost-state", totalCostUSD=1)
    home.ingest(old)
    assert home.sql("select path from sources where session_id is not null") == []

    old.wait(days=5)
    talk(old, "heron").state("ai-title", aiTitle="On zebra")
    append(home.path / "history.jsonl", history_line("heron", APP, old.session, old.clock))
    home.write(f"tasks/{old.session}/2.json", {"id": "2", "subject": "heron task"})
    home.ingest(old)
    home.ingest(talk(old, "okapi"), fork_of(old, "fork", "otter"))
    home.run("ingest", "--claude-home", scratch_home / "backup")
    assert is_gone(home, "zebra")
    assert said(home, old.session) == ["heron prompt", "heron answer", "okapi prompt", "okapi answer"]
    assert home.sql("select text from prompt_history union select subject from tasks") == [("heron",), ("heron task",)]

    home.run("forget", "--session", old.session, "--yes")
    home.ingest(talk(old, "heron"))
    assert is_gone(home, "heron") and said(home, "fork") == ["otter prompt", "otter answer"]


def test_the_recorder_s_telemetry_goes_from_the_disk_and_its_trace_stays(home):
    zebra, otter = work(home, "zebra", APP), work(home, "otter", APP)
    hook_events(home, "otter", otter)
    hook_events(home, "zebra", zebra)
    home.ingest()
    trace = [path.read_bytes() for path in home.folder.state.glob("trace/*")]
    home.run("forget", "--session", zebra.session, "--yes")
    fire(home.folder.state, "Stop", otter.session, cwd=APP)
    home.ingest(thorough=True)
    telemetry = b"".join(path.read_bytes() for path in home.folder.state.glob("telemetry/*"))
    assert {json.loads(line)["session"] for line in telemetry.splitlines() if line.strip()} == {otter.session}
    assert [path.read_bytes() for path in home.folder.state.glob("trace/*")] == trace
    assert home.sql("select count(*) from hook_events") == [(3,)]
    assert home.sql("select * from problems") == []
    assert '"verdict": "intact"' in home.run("verify", "--format", "json").output
