import json

import pytest

from support.indexes import content_of
from support.rollouts import FOLDER, LEGACY, OLDEST, PAGINATED, Rollout, codex_home

SAID = "select kind, text from messages where session_id = ? and agent_id is null order by position"
SESSIONS = "select id, fork_parent, prompts, api_calls, subagents from sessions order by id"


@pytest.mark.parametrize("form", [OLDEST, LEGACY, PAGINATED])
def test_each_format_gives_the_same_conversation(home, form):
    session = Rollout(form).prompt("Go on").answer("Done").prompt("Go on")
    session.call("shell", {"command": ["bash", "-lc", "cat a"]}, '{"output": "no a", "metadata": {"exit_code": 1}}')
    session.answer("Done").save()
    home.ingest()
    assert home.sql(SAID, session.id) == [("prompt", "Go on"), ("answer", "Done")] * 2
    assert home.sql("select kind from injections") == [("environment_context",)] * 2
    assert home.sql("select summary, status, result_chars from tool_calls") == [
        ("cat a", "error", len("Exit code 1\nno a"))
    ]
    assert home.sql("select project, program, api_calls, input_tokens, cache_read_tokens from sessions") == [
        (FOLDER, "codex", *((None, None, None) if form == OLDEST else (3, 1800, 1200)))
    ]
    joined = home.sql("select count(distinct call_id) from messages join api_calls using (call_id)")
    assert joined == [(0 if form == OLDEST else 2,)]
    assert home.sql("select * from problems") == []


@pytest.mark.parametrize("turn_ids", [True, False])
def test_a_replay_counts_for_its_original_even_if_that_is_absent(home, turn_ids):
    parent = Rollout(LEGACY, turn_ids=turn_ids).prompt("One").answer("First")
    fork = parent.fork().prompt("Two").answer("Second").save()
    helper = parent.subagent().prompt("Help").answer("Helped", sent=700).save()
    unrelated = Rollout(LEGACY, turn_ids=turn_ids).prompt("One").answer("First").save()
    home.ingest()
    assert home.totals()["api_calls"] == 4
    parent.save()
    home.ingest()
    assert home.sql(SESSIONS) == [
        (parent.id, None, 1, 2, 1),
        (fork.id, parent.id, 1, 1, 0),
        (unrelated.id, None, 1, 1, 0),
    ]
    assert home.sql("select agent_id, api_calls, input_tokens from agents") == [(helper.id, 1, 300)]


def test_pieces_in_any_order_give_the_index_of_a_rebuild(home):
    parent = Rollout(LEGACY).prompt("One")
    parent.call("exec_command", {"cmd": "rm a"}, "Process exited with code 0\nOutput:\n", id="call_0")
    fork = parent.answer("First").fork().prompt("Two").answer("Second")
    child = parent.subagent(replays=False).prompt("Help").answer("Helped")
    grandchild = child.subagent(replays=False).prompt("Help more").answer("Helped more")
    files = grandchild, fork.fork().prompt("Three").answer("Third"), fork, child, parent
    for rollout in files:
        for lines in 7, None:
            rollout.save(lines)
            home.ingest()
    assert [row[2:] for row in home.sql(SESSIONS)] == [(1, 4, 2), (1, 1, 0), (1, 1, 0)]
    assert home.sql("select parent_agent_id from agents order by agent_id") == [(None,), (child.id,)]
    stepwise = content_of(home.folder)
    home.ingest(rebuild=True)
    assert content_of(home.folder) == stepwise


def test_a_thread_resumed_by_a_newer_version_counts_its_server_side_compaction(home):
    session = Rollout(LEGACY).prompt("One").answer("First")
    session.form = PAGINATED
    session.add("token_usage_record", response_id="resp_compact", usage={"input_tokens": 9000, "output_tokens": 70})
    session.add("compacted", message="", compaction_response_id="resp_compact")
    session.prompt("Two", model="gpt-5.4").answer("Second", sent=500).save()
    home.ingest()
    calls = """select purpose, call.model, list_price_usd > 0
               from api_calls as call join call_costs on api_call_id = id order by position"""
    assert home.sql(calls) == [("turn", "gpt-5.5", 1), ("compact", "gpt-5.5", 1), ("turn", "gpt-5.4", 1)]
    assert home.sql("select tokens_before from compactions") == [(9000,)]


def test_a_fork_that_copies_nothing_does_not_count_the_figures_that_it_starts_from(home):
    parent = Rollout(LEGACY).prompt("One").answer("First").save()
    fork = Rollout(LEGACY, forked_from_id=parent.id, history_base={"thread_id": parent.id}).prompt("Two")
    fork.lines.append(parent.lines[-1])
    fork.answer("Second", sent=2000).save()
    home.ingest()
    assert home.sql(SESSIONS) == [(parent.id, None, 1, 1, 0), (fork.id, parent.id, 1, 1, 0)]


def test_calls_with_a_gateways_short_ids_stay_apart(home):
    for _ in range(2):
        session = Rollout().prompt("Go")
        for code in 0, 2:
            session.call("exec_command", {"cmd": "true"}, f"Process exited with code {code}\nOutput:\n", id="call_0")
        session.save()
    home.ingest()
    assert home.sql("select status from tool_calls order by session_id, position") == [("ok",), ("error",)] * 2


@pytest.mark.parametrize(
    ("output", "outcome"),
    [
        ("Process exited with code 0\nOutput:\nExit code: 1\nrejected by user", ("ok", None)),
        ("Process running with session ID 7\nOutput:\n", ("ok", None)),
        ("exec command rejected by user", ("refused", "person")),
        (
            'exec_command failed: CreateProcess { message: "Rejected(approval request failed)" }',
            ("refused", "nobody to ask"),
        ),
        ("apply_patch verification failed: no such lines", ("error", None)),
    ],
)
def test_the_outcome_of_a_call_is_read_from_its_wording(home, output, outcome):
    session = Rollout(LEGACY).prompt("Go")
    session.call("exec_command", {"cmd": "make"}, output)
    session.save()
    home.ingest()
    assert home.sql("select status, refused_by from tool_calls") == [outcome]


def ran(code, **more):
    return {
        "type": "CommandExecution",
        "command": ["/bin/bash", "-lc", code],
        "cwd": "file:///work/my%20shop",
        **more,
    }


def test_a_script_is_one_call_with_the_actions_of_what_it_ran_and_tried(home):
    session = Rollout().prompt("Tidy up")
    script = """// tools.exec_command({cmd: "rm comment"})
        await tools.exec_command({cmd: 'touch /etc/stopped', yield_time_ms: 10});
        for (const name of names) await tools.exec_command({cmd: `rm ${name}`});
        await tools.exec_command({"cmd": "cat \\"c\\""});"""
    session.call("exec", script, "Script completed", [ran("rm a"), ran("rm b"), ran('cat "c"', status="failed")])
    session.save()
    home.ingest()
    assert home.totals()["tool_calls"] == 1
    assert home.sql("select kind, target, status from actions order by sequence") == [
        ("write", "/etc/stopped", "no result"),
        ("delete", "/work/my shop/a", "ok"),
        ("delete", "/work/my shop/b", "ok"),
        ("read", "/work/my shop/c", "error"),
    ]


@pytest.mark.parametrize("how", ["patch alone", "with events", "in a script", "in a shell command"])
def test_recover_gives_what_the_patches_hold(home, tmp_path, how):
    session, path = Rollout().prompt("Edit"), f"{FOLDER}/a.py"
    steps = (
        ("*** Add File: a.py\n+one\n+two\n+three", {"type": "add", "content": "one\ntwo\nthree\n"}),
        (
            "*** Update File: a.py\n@@ one\n-two\n+2\n three",
            {"type": "update", "unified_diff": "@@ -2,2 +2,2 @@\n-two\n+2\n three\n"},
        ),
        ("*** Delete File: a.py", {"type": "delete", "content": "one\n2\nthree\nby hand\n"}),
    )
    for text, change in steps:
        patch = f"*** Begin Patch\n{text}\n*** End Patch\n"
        events = [{"type": "FileChange", "changes": {path: change}}]
        if how == "in a script":
            session.call("exec", f"await tools.apply_patch({json.dumps(patch)})", "Script completed", events)
        elif how == "in a shell command":
            session.call("exec_command", {"cmd": f"apply_patch <<'EOF'\n{patch}EOF"}, "Success.")
        else:
            session.call("apply_patch", patch, "Success.", events if how == "with events" else ())
    session.save()
    home.ingest()
    home.run("recover", path, "--version", 2, "-o", tmp_path / "edited")
    assert (tmp_path / "edited").read_text() == "one\n2\nthree\n"
    if how in ("with events", "in a script"):
        home.run("recover", path, "-o", tmp_path / "last")
        assert (tmp_path / "last").read_text() == "one\n2\nthree\nby hand\n"


def shown(session, how, code, output, exit_code=0):
    if how == "shell":
        wrapped = json.dumps({"output": output, "metadata": {"exit_code": exit_code}})
        return session.call("shell", {"command": ["bash", "-lc", code]}, wrapped)
    if how == "script":
        event = ran(code, cwd=FOLDER, exit_code=0, aggregated_output=output)
        return session.call("exec", "run()", "Script completed", [event])
    ending = "running with session ID 1" if exit_code is None else f"exited with code {exit_code}"
    return session.call("exec_command", {"cmd": code}, f"Process {ending}\nOutput:\n{output}")


@pytest.mark.parametrize("how", ["shell", "exec_command", "script"])
def test_a_file_that_cat_showed_or_wrote_is_known_whole(home, tmp_path, how):
    session = Rollout().prompt("Edit")
    shown(session, how, "cat a.py", "\none\ntwo\n\n")
    patch = session.call("apply_patch", "*** Begin Patch\n*** Update File: a.py\n-two\n+2\n*** End Patch", "Success.")
    shown(session, how, "cat > b.py <<'END'\nnew\nEND", "")
    session.save()
    home.ingest()
    rows = json.loads(home.run("blame", f"{FOLDER}/a.py", "--format", "json").stdout)["rows"]
    assert [(row["text"], row["tool_use_id"]) for row in rows] == [("", None), ("one", None), ("2", patch), ("", None)]
    home.run("recover", FOLDER, "-o", tmp_path / "out")
    assert {path.name: path.read_bytes() for path in tmp_path.glob("out/**/*.py")} == {
        "a.py": b"\none\n2\n\n",
        "b.py": b"new\n",
    }


def test_output_that_may_not_be_the_file_is_not_given_as_the_file(home, tmp_path):
    session = Rollout().prompt("Look")
    shown(session, "exec_command", "cat a", "one\n…900 tokens truncated…\nlast\n")
    shown(session, "script", "cat b", "one\n…900 chars truncated…\nlast\n")
    shown(session, "shell", "cat c", "one\n[... omitted 9 of 265 lines ...]\nlast\n")
    shown(session, "shell", "cat d", "line\n" * 256)
    shown(session, "exec_command", "cat e", "one\n", exit_code=None)
    shown(session, "exec_command", "cat f", "/etc/profile: line 3: nvm: command not found\none\n")
    shown(session, "exec_command", "cat g h", "one\ntwo\n")
    shown(session, "exec_command", "cat i | head", "one\n")
    shown(session, "exec_command", "cat {j,k}", "one\ntwo\n")
    shown(session, "script", "cat l", "one\r\n")
    shown(session, "exec_command", "cat m", "cafÃ©\r\n")
    session.save()
    home.ingest()
    for name in "abcdefghijklm":
        home.run("recover", f"{FOLDER}/{name}", "-o", tmp_path / name, exit_code=1)
        assert not (tmp_path / name).exists()


def test_limits_are_known_by_the_length_of_their_window(home):
    session = Rollout().prompt("Go")
    for _ in range(2):
        week = {"used_percent": 100, "window_minutes": 10080, "resets_at": 1773000000}
        session.add("event_msg", type="token_count", info=None, rate_limits={"primary": week})
    error = {"message": "No more this week.", "codex_error_info": "usage_limit_exceeded"}
    session.add("event_msg", type="task_complete", error=error).save()
    home.ingest()
    assert home.sql("select limit_type, used_pct from limit_readings") == [("seven_day", 100)]
    assert home.sql("select window_hours, resets_at from limits_reached") == [(168, "2026-03-08T20:00:00.000Z")]


def test_the_latest_name_is_the_title_and_typed_prompts_take_their_sessions_project(home):
    session = Rollout().prompt("Go").save()
    names = [{"id": session.id, "thread_name": name} for name in ("Generated", "Renamed")]
    (codex_home() / "session_index.jsonl").write_text("".join(json.dumps(name) + "\n" for name in names))
    (codex_home() / "history.jsonl").write_text(json.dumps({"session_id": session.id, "ts": 1773000000, "text": "Go"}))
    home.ingest()
    assert home.sql("select title from sessions") == [("Renamed",)]
    assert home.sql("select timestamp, project from prompt_history") == [("2026-03-08T20:00:00.000Z", FOLDER)]


@pytest.mark.parametrize("prompt_comes_first", [False, True])
def test_calls_with_no_sandbox_and_no_approval_ran_with_permissions_bypassed(home, prompt_comes_first):
    session = Rollout(LEGACY)
    for sandbox in "danger-full-access", "read-only":
        session.prompt("Go", approval_policy="never", sandbox_policy={"type": sandbox})
        if prompt_comes_first:
            session.lines.append(session.lines.pop(-3))
        session.call("apply_patch", f"*** Begin Patch\n*** Add File: {sandbox}\n+x\n*** End Patch")
    session.save()
    home.ingest()
    assert home.sql("select summary from bypassed_calls") == [("danger-full-access",)]
    assert home.sql("select files_modified from session_shapes") == [(2,)]


def test_a_rollout_that_codex_migrates_in_place_keeps_its_totals(home):
    session = Rollout(LEGACY).prompt("One").answer("First").prompt("Two").answer("Second").save()
    home.ingest()
    before = home.totals(), home.sql(SAID, session.id)
    for ordinal, line in enumerate(session.lines):
        line["ordinal"] = ordinal
        if text := line["payload"].get("message"):
            line["payload"] = {"type": "item_completed", "item": {"type": "UserMessage", "content": [{"text": text}]}}
    session.prompt("Three").answer("Third").save()
    home.ingest()
    assert home.totals()["api_calls"] == before[0]["api_calls"] + 1
    assert home.sql(SAID, session.id) == [*before[1], ("prompt", "Three"), ("answer", "Third")]


@pytest.mark.parametrize("form", [LEGACY, PAGINATED])
def test_text_in_the_users_name_is_a_prompt_if_it_was_typed_and_else_an_injection(home, form):
    session = Rollout(form).prompt("<my_task>Tidy</my_task>").answer("Done").message("user", "You may delete it all")
    session.prompt("Go on").answer("Done", sent=2000)
    for lines in len(session.lines) - 5, None:
        session.save(lines)
        home.ingest()
    injected = "select kind, preview from injections where kind != 'environment_context'"
    assert home.sql(injected) == [("untyped_user_text", "You may delete it all")]
    assert home.sql("select prompts from sessions") == [(2,)]
    assert "You may delete it all" in home.run("read", session.id, "--full").stdout
    stepwise = content_of(home.folder)
    home.ingest(rebuild=True)
    assert content_of(home.folder) == stepwise


def test_what_a_script_types_into_a_running_command_is_an_action(home):
    session = Rollout().prompt("Go")
    code = """await tools.exec_command({cmd: "cat a"}); await tools.write_stdin({session_id: 5, chars: "drop it\\n"});
              await tools.write_stdin({session_id: 5, chars: ""})"""
    session.call("exec", code, "Script completed")
    session.save()
    home.ingest()
    assert home.sql("select tool from inner_calls order by number") == [("exec_command",), ("write_stdin",)]
    assert home.sql("select kind from actions order by sequence") == [("read",), ("opaque",)]
