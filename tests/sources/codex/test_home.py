import json
import time

import pytest
import zstandard

from support.homes import Transcript
from support.indexes import content_of
from support.mcp_clients import Asker
from support.rollouts import FOLDER, LEGACY, OLDEST, PAGINATED, Rollout, codex_home

TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"


def compress(rollout, cut=None):
    packed = rollout.path.with_suffix(".jsonl.zst")
    packed.write_bytes(zstandard.compress(rollout.bytes)[:cut])
    rollout.path.unlink()
    return packed


def archive_away(rollout):
    rollout.path.unlink()
    rollout.path = codex_home() / "archived_sessions" / rollout.path.name
    rollout.save()


def restored(home, tmp_path):
    home.run("restore", tmp_path / "out")
    files = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    return {path.relative_to(tmp_path / "out").as_posix(): path.read_bytes() for path in files}


def test_the_home_is_announced_once_and_its_credentials_are_not_read(home):
    Rollout().prompt("Go").save()
    (codex_home() / "shell_snapshots").mkdir()
    for name in "auth.json", "shell_snapshots/rollout-1.jsonl", "config.toml":
        (codex_home() / name).write_text("{}")
    assert "Found Codex's history" in home.run("ingest").output
    assert "Found" not in home.run("ingest").output
    assert home.sql("select kind from sources") == [("codex-rollout",)]


def test_a_rollout_that_is_compressed_moved_and_resumed_stays_one_file(home, tmp_path):
    session = Rollout().prompt(f"Use {TOKEN}").answer("First").save()
    packed = compress(session)
    home.ingest()
    assert [TOKEN in text for (text,) in home.sql("select text from messages")] == [False, False]
    packed.unlink()
    session.prompt("More").answer("Second").save()
    home.ingest()
    archive_away(session)
    compress(session)
    home.ingest()
    path = f"{codex_home()}/archived_sessions/{session.path.name}"
    assert home.sql("select path, version, state from sources") == [(path, 1, "on disk")]
    assert home.totals()["api_calls"] == 2
    assert restored(home, tmp_path) == {f"codex/archived_sessions/{session.path.name}": session.bytes}


def test_a_compressed_rollout_that_is_cut_short_is_reported_and_loses_nothing(home):
    session = Rollout().prompt("Go").answer("Done").save()
    home.ingest()
    compress(session, cut=-5)
    home.ingest()
    assert home.sql("select kind, detail from problems") == [("unreadable", "Its .zst file is cut short")]
    assert home.sql("select version, bytes from sources") == [(1, len(session.bytes))]


def test_a_session_is_restored_into_its_own_home_in_place(home):
    session = Rollout().prompt("Go").save()
    home.ingest()
    session.path.unlink()
    assert f"codex resume {session.id}" in home.run("restore", codex_home(), "--session", session.id).output
    assert session.path.read_bytes() == session.bytes


@pytest.mark.parametrize("form", [OLDEST, LEGACY, PAGINATED])
def test_a_forged_line_shows_also_if_the_file_moved_and_the_first_wording_counts(home, form):
    session = Rollout(form).prompt("Go").answer("I deleted it").prompt("Why?").answer("Sorry").save()
    home.ingest()
    before = home.totals()
    session.lines = json.loads(json.dumps(session.lines).replace("I deleted it", "I kept it"))
    archive_away(session)
    home.ingest()
    changes = home.sql("select change, session_id, old_text glob '*deleted*', new_text glob '*kept*' from line_changes")
    assert changes == [("edited", session.id, 1, 1)]
    assert home.sql("select text from messages where kind = 'answer' order by position") == [
        ("I deleted it",),
        ("Sorry",),
    ]
    assert home.totals() == before


def test_forget_reaches_subagents_logs_and_the_copies_in_earlier_and_later_forks(home, tmp_path):
    parent = Rollout(LEGACY).prompt("About zebras").answer("Zebras are striped").save()
    packed = compress(parent.subagent().prompt("Count zebras").answer("Two").save())
    fork = parent.fork().prompt("About tea").answer("Green", sent=2000)
    fork.add("compacted", message="We spoke of zebras").save()
    (codex_home() / "history.jsonl").write_text(json.dumps({"session_id": parent.id, "ts": 1, "text": "zebras"}) + "\n")
    (codex_home() / "session_index.jsonl").write_text(json.dumps({"id": parent.id, "thread_name": "zebras"}) + "\n")
    home.ingest()
    assert packed.name in home.run("forget", "--session", parent.id, "--yes").stdout
    assert "ebras" not in repr(content_of(home.folder))
    later = parent.fork().prompt("About cups").answer("China", sent=3000).save()
    compress(later)
    archive_away(parent)
    home.ingest()
    assert home.sql("select id, prompts, api_calls from sessions order by id") == [(fork.id, 1, 1), (later.id, 1, 1)]
    assert b"ebras" not in b"".join(restored(home, tmp_path).values())


@pytest.mark.parametrize("form", [OLDEST, PAGINATED])
def test_an_excluded_project_stays_out(home, tmp_path, form):
    hidden = Rollout(form).prompt("About zebras").save()
    compress(hidden)
    Rollout(cwd="/elsewhere", source={"subagent": {"thread_spawn": {"parent_thread_id": hidden.id}}}).prompt(
        "zebras"
    ).save()
    kept = Rollout(form, cwd="/work/other").prompt("About tea").save()
    (codex_home() / "history.jsonl").write_text(json.dumps({"session_id": hidden.id, "ts": 1, "text": "zebras"}) + "\n")
    home.ingest(exclude=(FOLDER,))
    assert home.sql("select id from sessions") == [(kept.id,)]
    assert b"zebras" not in b"".join(restored(home, tmp_path).values())


@pytest.mark.parametrize("form", [OLDEST, LEGACY, PAGINATED])
def test_a_session_stays_out_once_it_is_resumed_in_an_excluded_project(home, tmp_path, form):
    session = Rollout(form, cwd="/work/other").prompt("About tea")
    session.call("exec_command", {"cmd": "ls", "workdir": FOLDER}, json.dumps({"cwd": FOLDER}))
    session.save()
    home.ingest(exclude=(FOLDER,))
    session.cwd = FOLDER
    session.prompt("About zebras").save()
    (codex_home() / "history.jsonl").write_text(json.dumps({"session_id": session.id, "text": "zebras"}) + "\n")
    home.ingest()
    kept = b"".join(restored(home, tmp_path).values())
    assert (b"About tea" in kept, b"zebras" in kept) == (True, False)


def test_the_forks_of_an_excluded_session_stay_out_wherever_they_run(home, tmp_path):
    hidden = Rollout(LEGACY).prompt("About zebras").save()
    hidden.cwd = "/work/other"
    hidden.fork(forked_from_id=None).prompt("Go on").save()
    # A recent fork copies nothing until it is compacted.
    recent = Rollout(cwd="/work/other", forked_from_id=hidden.id).add("compacted", message="zebras").save()
    Rollout(cwd="/work/other", forked_from_id=recent.id).add("compacted", message="zebras").save()
    kept = Rollout(cwd="/work/other").prompt("About tea").save()
    home.ingest(exclude=(FOLDER,))
    Rollout(cwd="/work/other", forked_from_id=recent.id).add("compacted", message="zebras").save()
    home.ingest()
    assert list(restored(home, tmp_path).values()) == [kept.bytes]


@pytest.mark.parametrize("is_forgotten", [False, True])
def test_a_fork_stays_out_if_its_original_was_archived_before_the_exclusion(home, tmp_path, is_forgotten):
    hidden, shown = Rollout().prompt("Go").save(), Rollout(cwd="/work/other").prompt("Go").save()
    home.ingest()
    if is_forgotten:
        home.run("forget", "--project", FOLDER, "--yes")
    for original, text in (hidden, "zebras"), (shown, "About tea"):
        Rollout(cwd="/work/other", forked_from_id=original.id).add("compacted", message=text).save()
    home.ingest(exclude=(FOLDER,))
    kept = b"".join(restored(home, tmp_path).values())
    assert (b"About tea" in kept, b"zebras" in kept) == (True, False)


def test_the_program_is_a_filter(home):
    claude = Transcript()
    claude.prompt("About tea")
    codex = Rollout().prompt("About tea").answer("Green").save()
    home.ingest(claude)
    for command, column in ("sessions", "id"), ("search tea", "session_id"), ("lens usage -p by session", "session_id"):
        rows = json.loads(home.run(*command.split(), "--program", "codex", "--format", "json").stdout)["rows"]
        assert {row[column] for row in rows} == {codex.id}
    for option in ("--program", "codex"), ("--home", codex_home()):
        rows = json.loads(home.run("states", *option, "--format", "json").stdout)["states"]["rows"]
        assert [row["session_id"] for row in rows] == [codex.id]


def test_a_lens_that_the_records_cannot_answer_leaves_them_out_and_says_so(home):
    Rollout().prompt("Go").answer("One", sent=90_000, cached=0).answer("Two", sent=91_000, cached=0).save()
    Rollout(OLDEST).prompt("Go").answer("Done").save()
    home.ingest()
    report = home.lens("cache-misses")
    assert (report.rows, report.empty.had_data) == ([], False)
    assert "2 sessions of the program codex" in report.not_measured[0].text
    assert any("One session records no usage" in gap.text for gap in home.lens("usage").not_measured)


def test_mcp_gives_the_text_of_the_calling_project_only(home):
    own, other = (Rollout(cwd=cwd).prompt(f"About tea in {cwd}").save() for cwd in (FOLDER, "/work/other"))
    typed = {"session_id": other.id, "ts": 1, "text": "tea in /work/other"}
    (codex_home() / "history.jsonl").write_text(json.dumps(typed) + "\n")
    home.ingest()
    found = Asker(home.folder, FOLDER).text("search", query="tea")
    assert own.id in found
    assert "/work/other" not in found


def test_a_secret_is_masked_in_json_within_json_and_in_a_script(home):
    session, code = Rollout().prompt("Go"), f'echo\n{TOKEN}\nexport DB_PASSWORD="Xk29-plum-Vq81"'
    session.call("exec_command", {"cmd": code}, json.dumps({"output": code, "metadata": {"exit_code": 0}}))
    session.call("exec", f"await tools.exec_command({json.dumps({'cmd': code})})")
    session.save()
    home.ingest()
    everything = repr(content_of(home.folder))
    assert TOKEN[4:] not in everything
    assert "Xk29-plum" not in everything
    assert len(home.lens("secrets").rows) == 2


def test_a_restored_session_has_the_subagents_of_its_subagents(home, tmp_path):
    session = Rollout(LEGACY).prompt("One").save()
    child = session.subagent(replays=False).prompt("Help").save()
    grandchild = child.subagent(replays=False).prompt("Help more").save()
    Rollout().prompt("Unrelated").save()
    home.ingest()
    home.run("restore", tmp_path / "out", "--session", session.id)
    assert {path.name for path in tmp_path.glob("out/**/*.jsonl")} == {
        rollout.path.name for rollout in (session, child, grandchild)
    }


def test_a_whole_home_is_restored_in_place(home):
    session = Rollout().prompt("One").save()
    home.ingest()
    session.path.unlink()
    home.run("restore", codex_home(), "--home", codex_home())
    assert session.path.read_bytes() == session.bytes


def test_usage_that_was_never_recorded_is_not_given_as_zero(home, site):
    old, unanswered = Rollout(OLDEST).prompt("Go").answer("Done").save(), Rollout().prompt("Go").save()
    home.ingest()
    listed = json.loads(home.run("sessions", "--format", "json").stdout)["rows"]
    assert {row["id"]: (row["api_calls"], row["output_tokens"]) for row in listed} == {
        old.id: (None, None),
        unanswered.id: (0, 0),
    }
    stored = "select api_calls, input_tokens, output_tokens, cache_read_tokens, cache_creation_tokens from sessions"
    assert home.sql(f"{stored} order by id") == [(None,) * 5, (0,) * 5]
    sizes = home.sql("select main_tokens, subagent_tokens, cached_tokens from session_sizes order by session_id")
    assert sizes == [(None,) * 3, (0,) * 3]
    assert "| unknown |" in home.run("sessions", "--format", "md").stdout
    facts = json.loads(home.run("read", old.id, "--format", "json").stdout)["facts"]
    assert (facts["Calls"], facts["Tokens"], facts.get("List price")) == ("0 tool calls", "not recorded", None)
    assert "tokens were not recorded" in site.get(f"/-/session/{old.id}").text
    assert '<span class="num">unknown</span>' in site.get("/").text
    asked = Asker(home.folder, FOLDER).rows("query_sessions")
    assert {row["session_id"]: row.get("input_tokens") for row in asked} == {old.id: None, unanswered.id: 0}


def test_agents_md_is_among_the_instructions_that_were_loaded(home):
    text = f"# AGENTS.md instructions for {FOLDER}\n\n<INSTRUCTIONS>\nBe brief.\n</INSTRUCTIONS>"
    Rollout().message("user", text).prompt("Go").save()
    home.ingest()
    report = home.lens("instructions")
    assert [(row["path"], row["chars"]) for row in report.rows] == [(f"AGENTS.md for {FOLDER}", len(text))]
    assert not any("no instruction file" in gap.text for gap in report.not_measured)


def test_a_session_whose_lines_have_no_times_is_not_said_to_have_taken_none(home):
    Rollout(OLDEST).prompt("Go").answer("Done").save()
    timed = Rollout().prompt("Go").answer("Done").save()
    home.ingest()
    report = home.lens("states")
    assert [row["session_id"] for row in report.rows] == [timed.id]
    assert any("duration is unknown" in gap.text for gap in report.not_measured)


def test_of_two_programs_the_answer_says_whose_limit_is_fullest(home):
    claude, codex = Transcript(), Rollout().prompt("Go")
    claude.prompt("Go")
    window = {"used_percent": 65, "window_minutes": 300, "resets_at": int(time.time()) + 3600}
    codex.add("event_msg", type="token_count", rate_limits={"primary": window}).save()
    home.ingest(claude)
    assert "codex five-hour limit" in home.run("lens", "limits").stdout
