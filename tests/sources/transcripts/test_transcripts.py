import copy

import pytest

from support.homes import Transcript, as_lines

REMINDER = "<system-reminder>\nThe TodoWrite tool has not been used.\n</system-reminder>"


def fork_of(parent, session, mark):
    fork = Transcript(session, start=parent.clock)
    for record in copy.deepcopy(parent.records):
        if mark != "sessionId":
            record["sessionId"] = session
        if mark == "forkedFrom":
            record["forkedFrom"] = {"sessionId": parent.session}
        if mark == "requestSessionId" and record["type"] == "assistant":
            record.setdefault("requestSessionId", parent.session)
            record["message"]["usage"] = {"output_tokens": 0}
        fork.records.append(record)
    fork.prompt(f"in {session}")
    fork.answer(tokens=(1, 2, 0, 0))
    return fork


@pytest.mark.parametrize("fork_first", [True, False])
@pytest.mark.parametrize("mark", ["sessionId", "forkedFrom", "requestSessionId"])
def test_copied_history_is_credited_to_the_original(home, mark, fork_first):
    parent = Transcript("z")
    parent.prompt("in z")
    parent.answer(tokens=(10, 20, 0, 0))
    child = fork_of(parent, "m", mark)
    grandchild = fork_of(child, "a", mark)
    for transcript in (grandchild, child, parent) if fork_first else (parent, child, grandchild):
        home.ingest(transcript)
    assert home.sql("select id, title, prompts, output_tokens, fork_parent, fork_basis from sessions order by id") == [
        ("a", "in a", 1, 2, "m", "recorded"),
        ("m", "in m", 1, 2, "z", "recorded"),
        ("z", "in z", 1, 20, None, None),
    ]


def test_a_fork_read_before_its_first_marked_line_gives_its_prompt_back(home):
    parent = Transcript("z")
    parent.prompt("in z")
    parent.answer()
    fork = fork_of(parent, "a", "requestSessionId")
    home.write(fork.name, as_lines(fork.records[:1]))
    home.ingest(parent)
    home.ingest(fork)
    assert home.sql("select session_id, text from messages where kind = 'prompt' order by 1") == [
        ("a", "in a"),
        ("z", "in z"),
    ]


def test_a_copy_that_names_no_original_counts_once_and_says_so(home):
    parent = Transcript("a")
    parent.answer()
    home.ingest(parent, fork_of(parent, "b", None))
    assert home.totals()["api_calls"] == 2
    assert home.sql("select fork_parent, fork_basis from sessions where id = 'b'") == [("a", "shared responses")]
    assert any("which is the original" in gap.text for gap in home.lens("usage").not_measured)


def test_user_records_are_told_apart(home):
    t = Transcript()
    t.prompt("typed", promptSource="typed")
    t.prompt("<bash-input>typed, to look like a command</bash-input>", promptSource="typed")
    t.prompt("<command-name>/clear</command-name>\n<command-message>clear</command-message>")
    t.prompt("<local-command-stdout>Cleared</local-command-stdout>")
    t.prompt("<command-message>tdd</command-message>\n<command-name>/tdd</command-name><command-args>x</command-args>")
    t.prompt("Base directory for this skill: /skills/tdd", isMeta=True)
    t.prompt("<bash-input>ls</bash-input>")
    t.prompt("[Request interrupted by user]")
    t.prompt("<task-notification>done</task-notification>", promptSource="system")
    t.prompt("This session is being continued", isCompactSummary=True)
    t.attach("queued_command", "The user sent: also this", prompt="also this", commandMode="prompt")
    t.result(t.call("Skill", {"skill": "nope"}), "Unknown skill", is_error=True)
    home.ingest(t)
    assert home.sql("select kind, text from messages order by source_line") == [
        ("prompt", "typed"),
        ("prompt", "<bash-input>typed, to look like a command</bash-input>"),
        ("command", "/clear"),
        ("command_output", "Cleared"),
        ("command", "/tdd x"),
        ("shell_input", "ls"),
        ("interruption", "[Request interrupted by user]"),
        ("queued_prompt", "also this"),
    ]
    kinds = [kind for (kind,) in home.sql("select kind from injections order by source_line")]
    assert kinds == ["skill_body", "task_notification", "compact_summary", "queued_command"]
    assert home.sql("select skill, via, status from skill_uses order by source_line") == [
        ("tdd", "typed", "ok"),
        ("nope", "called", "error"),
    ]
    assert home.sql("select prompts, compactions from sessions") == [(3, 1)]


@pytest.mark.parametrize("version", ["1.0.60", "2.1.358"])
def test_a_tag_that_the_harness_did_not_write_is_no_injection(home, version):
    t = Transcript(version=version)
    t.prompt(f"what is {REMINDER} for?")
    t.prompt("<system-reminder>typed first</system-reminder>\nand a question")
    t.answer(REMINDER)
    t.result(t.call("Bash"), f"a\n\n{REMINDER}", toolUseResult={"stdout": f"a\n\n{REMINDER}"})
    t.result(t.call("Read"), "1\t<system-reminder>in a file</system-reminder>")
    home.ingest(t)
    assert home.sql("select count(*) from injections") == [(0,)]


def test_old_reminders_are_taken_whole_from_wherever_the_harness_put_them(home):
    t = Transcript(version="1.0.60")
    t.prompt([{"type": "text", "text": REMINDER}, {"type": "text", "text": "the prompt"}])
    t.result(t.call("Read"), f"1\tcode\n\n{REMINDER}\n\n{REMINDER}\n", toolUseResult={"file": {"content": "code"}})
    t.result(t.call("Read"), f"{REMINDER}\n1\tmemory")
    home.ingest(t)
    found = home.sql("select carrier, kind, i.chars, text from injections i join injected_texts t on t.id = text_id")
    piece = "task_reminder", len(REMINDER), REMINDER
    assert sorted(found) == [*[("tool result", *piece)] * 3, ("user message", *piece)]
    assert home.sql("select text from tool_results order by source_line") == [("1\tcode",), ("1\tmemory",)]
    assert home.sql("select text from messages") == [("the prompt",)]


def test_an_attachment_is_graded_by_how_much_of_it_was_stored(home):
    old, new = Transcript("old", version="2.1.150"), Transcript("new")
    old.attach("skill_listing", content="- tdd: tests", names=["tdd"])
    old.attach("plan_mode", planExists=False)
    old.attach("hook_success", hookEvent="PostToolUse", content="formatted")
    new.attach("date", "Today is Monday")
    new.attach("something_kept_for_the_client", content="never sent")
    home.ingest(old, new)
    assert home.sql("select kind, basis, chars from injections order by kind") == [
        ("date", "stored", 15),
        ("plan_mode", "wording not stored", None),
        ("skill_listing", "rebuilt from fields", 12),
    ]


@pytest.mark.parametrize(
    "text, fields, refused_by",
    [
        ("no", {"toolDenialKind": "user-rejected", "toolDenialByPerson": True}, "person"),
        ("no", {"toolDenialKind": "permission-rule", "permissionDecision": {"source": "hook"}}, "hook"),
        ("no", {"toolDenialKind": "permission-rule", "permissionDecision": {"source": "config"}}, "rule"),
        ("This command requires approval", {"toolDenialKind": "user-rejected"}, "nobody to ask"),
        ("The user doesn't want to proceed with this tool use.", {}, "person"),
        ("Permission to use Bash with command rm has been denied.", {}, "rule"),
        ("This command requires approval", {"permissionDecision": {"decision": "accept"}}, None),
        ("Exit code 1\nThe user doesn't want to proceed", {}, None),
    ],
)
def test_refusals_are_told_from_errors(home, text, fields, refused_by):
    t = Transcript()
    call = t.call("Bash", {"command": "rm x"})
    home.ingest(t)
    assert home.sql("select status from tool_calls") == [("no result",)]
    t.wait(seconds=2)
    t.result(call, text, is_error=True, **fields)
    home.ingest(t)
    assert home.sql("select summary, status, refused_by, duration_ms from tool_calls") == [
        ("rm x", "refused" if refused_by else "error", refused_by, 3000)
    ]


def test_a_hook_run_that_left_several_records_counts_once(home):
    t = Transcript()
    t.add("progress", toolUseID="f1", data={"type": "hook_progress", "hookName": "Stop", "command": "lint"})
    t.attach("hook_success", hookName="Stop", toolUseID="f1", command="lint", exitCode=0, durationMs=40, stdout="{}")
    hooks = [{"command": "lint", "durationMs": 41}, {"command": "insist", "durationMs": 7}]
    t.add("system", subtype="stop_hook_summary", toolUseID="f1", hookInfos=hooks, hookErrors=["[insist]: go on"])
    t.add("system", content="\x1b[1mPostToolUse:Edit\x1b[22m [fmt] failed with non-blocking status code 1: no")
    home.ingest(t)
    assert home.sql("select event, command, outcome, duration_ms from hook_runs order by command") == [
        ("PostToolUse", "fmt", "failed", None),
        ("Stop", "insist", "blocked", 7),
        ("Stop", "lint", "ok", 40),
    ]


def test_a_prompt_hook_blocks_by_its_feedback_alone(home):
    t = Transcript()
    for firing in "f1", "f2":
        t.answer("Done.")
        if firing == "f1":
            t.prompt("Stop hook feedback:\n[tests pass]: two fail", isMeta=True)
        t.add("system", subtype="stop_hook_summary", toolUseID=firing, hookInfos=[{"command": "tests pass"}])
    home.ingest(t)
    assert home.sql("select outcome from hook_runs order by source_line") == [("blocked",), ("ok",)]


def test_a_tool_search_result_names_the_tools_that_it_loaded(home):
    t = Transcript()
    t.result(t.call("ToolSearch"), [{"type": "tool_reference", "tool_name": name} for name in ("Monitor", "WebFetch")])
    home.ingest(t)
    assert home.sql("select text from tool_results") == [("Monitor\nWebFetch",)]


def test_errors_limits_and_reported_cost(home):
    t = Transcript()
    t.add("system", subtype="api_error", error={"status": 529, "formatted": "Overloaded"}, retryAttempt=1)
    local = {"message": {"model": "<synthetic>"}, "isApiErrorMessage": True}
    t.answer("You're out of extra usage", error="rate_limit", **local)
    t.answer("API Error: 400", apiErrorStatus=400, **local)
    t.state("cost-state", totalCostUSD=0.5)
    t.state("cost-state", totalCostUSD=0.75)
    home.ingest(t)
    assert home.sql("select kind, status from api_errors order by source_line") == [
        ("retried", 529),
        ("limit", None),
        ("failed", 400),
    ]
    assert home.sql("select api_calls, reported_cost_usd from sessions") == [(0, 0.75)]


def test_the_title_is_the_most_deliberate_one(home):
    t, other = Transcript(), Transcript("other")
    leaf = t.prompt("first prompt")["uuid"]
    steps = [
        (lambda: None, "first prompt"),
        (lambda: other.state("summary", summary="from another file", leafUuid=leaf), "from another file"),
        (lambda: t.state("ai-title", aiTitle="made up"), "made up"),
        (lambda: t.state("custom-title", customTitle="mine"), "mine"),
        (lambda: t.state("custom-title", customTitle="mine, later"), "mine, later"),
        (lambda: t.state("custom-title", customTitle="mine"), "mine"),
    ]
    for step, title in steps:
        step()
        home.ingest(t, other)
        assert home.sql("select id, title from sessions") == [("s1", title)]


def test_the_project_is_where_the_session_started(home):
    main, agent = Transcript(cwd="/home/dev/café app"), Transcript(cwd="/home/dev/café app", agent="a1")
    main.prompt("after a cd", cwd="/home/dev/café app/src")
    agent.answer(cwd="/tmp/worktree")
    home.ingest(agent)
    home.ingest(main)
    for table in "sessions", "agents", "messages", "api_calls", "usage_rollup":
        assert home.sql(f"select distinct project from {table}") == [("/home/dev/café app",)]


def test_nested_agents_name_their_parents(home):
    main, outer, inner = Transcript(), Transcript(agent="a1"), Transcript(agent="a2")
    first = main.call("Agent", {"subagent_type": "reviewer", "model": "opus"})
    main.result(first, toolUseResult={"agentId": "a1", "usage": {"output_tokens": 999}})
    second = outer.call("Agent")
    inner.answer(tokens=(1, 5, 0, 0))
    home.write(inner.name.replace(".jsonl", ".meta.json"), {"agentType": "Explore", "toolUseId": second})
    home.ingest(main, outer, inner)
    assert home.sql(
        "select agent_id, agent_type, parent_agent_id, tool_use_id, requested_model, output_tokens from agents"
    ) == [("a1", "reviewer", None, first, "opus", 20), ("a2", "Explore", "a1", second, None, 5)]
    assert home.sql("select subagents, output_tokens from sessions") == [(2, 45)]


def test_a_compaction_has_its_summary_and_its_own_call(home):
    t, side = Transcript(), Transcript()
    t.add("system", subtype="compact_boundary", compactMetadata={"trigger": "auto", "preTokens": 900})
    t.prompt("the summary", isCompactSummary=True)
    side.new_id("skip"), side.new_id("skip")
    side.attach("model_call", source="compact", sent={"model": "claude-opus-5-6"})
    side.attach("model_call", source="compact", came={"requestId": "req_1", "usage": {"output_tokens": 70}})
    home.write(t.name.removesuffix(".jsonl") + "/subagents/model-calls/calls.jsonl.record", side.bytes)
    home.ingest(t)
    query = "select trigger, tokens_before, text from compactions join injected_texts t on t.id = summary_id"
    assert home.sql(query) == [("auto", 900, "the summary")]
    assert home.sql("select purpose, model, agent_id, output_tokens from api_calls") == [
        ("compact", "claude-opus-5-6", None, 70)
    ]
    assert home.totals()["subagents"] == 0


def test_a_word_after_a_line_break_in_tool_input_can_be_searched(home):
    t = Transcript()
    t.call("Write", {"content": "first\nzebrafinch\tsings in C:\\nest"})
    home.ingest(t)
    for word in "zebrafinch", "sings", "nest":
        assert home.sql("select count(*) from tool_calls_fts where tool_calls_fts match ?", word) == [(1,)]


def test_an_unknown_record_is_kept_and_counted(home):
    t = Transcript()
    t.state("from-the-future", message="anything")
    home.ingest(t)
    assert home.sql("select type, understood from records") == [("from-the-future", 0)]
    assert home.sql("select count(*) from problems") == [(0,)]
    assert any("does not know" in gap.text for gap in home.lens("usage").not_measured)


def test_usage_counts_as_recorded_only_if_it_holds_a_token_count(home):
    transcript = Transcript("s")
    for usage in {"output_tokens": 0}, {"input_tokens": 3}, {}, {"speed": "fast"}, {"input_tokens": "3"}:
        transcript.answer(message={"usage": usage})
    home.ingest(transcript)
    assert home.sql("select usage_recorded from api_calls order by source_line") == [(1,), (1,), (0,), (0,), (0,)]
