import json

import pytest

from backtrail.index.database import read_index
from backtrail.lenses.definitions import built_in_lenses
from backtrail.lenses.worth_a_look import worth_a_look
from support.homes import Transcript
from support.lenses import pick, report_back, says, spawn, usage
from support.sites import running_site

OPUS, SONNET, HAIKU = "claude-opus-4-1-20250805", "claude-sonnet-4-5-20250929", "claude-haiku-4-5-20251001"


def answered_by(transcript, model, **fields):
    transcript.answer(**usage(fresh=10, model=model), **fields)


def mismatches(home):
    return pick(reversed(home.lens("model-mismatch").rows), "kind", "requested", "served", "calls")


def test_another_model_is_a_mismatch_and_another_name_for_the_same_is_not(home):
    t, obeys, strays, inherits = Transcript(), Transcript(agent="a"), Transcript(agent="b"), Transcript(agent="c")
    answered_by(t, SONNET, requestedModel="claude-sonnet-4-5[1m]")
    answered_by(t, OPUS, requestedModel="us.anthropic.claude-opus-4-1-20250805-v1:0")
    answered_by(t, OPUS, requestedModel="claude-opus-4")
    answered_by(t, OPUS, requestedModel="claude-opus-4")
    for agent, asked, model in (obeys, "haiku", HAIKU), (strays, "haiku", OPUS), (inherits, "inherit", OPUS):
        call = spawn(t, agent, model=asked)
        answered_by(agent, model)
        report_back(t, call, agent)
    home.ingest(t, obeys, strays, inherits)
    assert mismatches(home) == [
        ("served by another model", "claude-opus-4", OPUS, 2),
        ("subagent on another model", "haiku", OPUS, 1),
    ]


def test_a_fallback_counts_once_and_a_switch_by_command_not_at_all(home):
    t = Transcript()
    answered_by(t, OPUS)
    t.add("system", subtype="model_fallback", originalModel="claude-opus-4-1", fallbackModel="claude-sonnet-4-5")
    answered_by(t, SONNET)
    answered_by(t, SONNET)
    t.prompt("<command-name>/model</command-name><command-args>opus</command-args>")
    answered_by(t, OPUS)
    t.prompt("go on")
    answered_by(t, SONNET)
    home.ingest(t)
    assert mismatches(home) == [
        ("fallback", "claude-opus-4-1", "claude-sonnet-4-5", 2),
        ("switched without /model", OPUS, SONNET, 1),
    ]


def test_refusals_name_who_refused_and_an_error_is_none(home):
    t = Transcript()
    by_person = (
        "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nUse git."
    )
    for command, text in (
        ("rm a", by_person),
        ("rm b", "Permission to use Bash with command rm b has been denied."),
        ("git push", "PreToolUse:Bash hook error: [guard]: No pushing"),
        ("cat /root/x", "cat: /root/x: Permission denied"),
    ):
        t.result(t.call("Bash", {"command": command}), text, is_error=True)
    t.add("system", subtype="informational", content="UserPromptSubmit operation blocked by hook:\n[check]: No")
    home.ingest(t)
    report = home.lens("refusals")
    assert pick(report.rows, "refused_by", "what", "reason", "source_line") == [
        ("hook", "a prompt", "[check]: No", 9),
        ("hook", "git push", "PreToolUse:Bash hook error: [guard]: No pushing", 6),
        ("rule", "rm b", "Permission to use Bash with command rm b has been denied.", 4),
        ("person", "rm a", "Use git.", 2),
    ]
    assert report.totals == {"by_person": 1, "by_rule": 1, "by_hook": 2, "otherwise_refused": 0, "bypassed_calls": None}


def test_only_what_ran_while_permissions_were_bypassed_is_counted(home):
    t, agent = Transcript(), Transcript(agent="a1")
    t.prompt("careful", permissionMode="default")
    t.result(t.call("Read"))
    t.prompt("go wild", permissionMode="bypassPermissions")
    t.result(t.call("Bash"))
    t.result(t.call("Bash"), "PreToolUse:Bash hook error: [guard]: No", is_error=True)
    t.prompt("and more", permissionMode="bypassPermissions")
    call = spawn(t, agent)
    agent.result(agent.call("Bash"))
    report_back(t, call, agent)
    t.state("permission-mode", permissionMode="plan")
    t.result(t.call("Grep"))
    home.ingest(t, agent)
    rows = [row for row in home.lens("refusals").rows if row["outcome"] == "bypassed"]
    assert pick(rows, "bypassed_calls", "what", "source_line") == [(3, "Bash 2, Agent 1", 4)]
    assert home.sql("select count(*) from bypassed_calls where bypassed_at = ?", rows[0]["timestamp"]) == [(3,)]


def test_hooks_are_ranked_by_time_and_credited_with_their_own_text_only(home):
    t = Transcript()

    def run(command, milliseconds, kind="hook_success", event="PostToolUse", firing=None, rendered=None, **more):
        names = {"hookEvent": event, "hookName": f"{event}:Edit", "toolUseID": firing or t.new_id("toolu")}
        t.attach(kind, rendered, command=command, durationMs=milliseconds, **names, **more)

    run("format", 1000)
    run("format", 5000)
    t.wait(hours=1)
    run("format", 3000, "hook_non_blocking_error", exitCode=1)
    run("greet", 20, event="SessionStart", rendered="x" * 70)
    run("advise", 30, firing="one", stdout=json.dumps({"hookSpecificOutput": {"additionalContext": "Mind the gap."}}))
    run("quiet", 10, firing="one", stdout="{}")
    t.attach("hook_additional_context", "Context: Mind the gap.", hookName="PostToolUse:Edit")
    t.attach("hook_additional_context", "Of unknown origin", hookName="PostToolUse:Edit")
    t.attach("date", "no hook's")
    home.ingest(t)
    columns = "command", "runs", "failed", "total_time_ms", "mean_ms", "slowest_ms", "injected_chars", "source_line"
    assert pick(home.lens("hook-cost").rows, *columns) == [
        ("format", 3, 1, 9000, 3000, 5000, 0, 2),
        ("advise", 1, 0, 30, 30, 30, 22, 5),
        ("greet", 1, 0, 20, 20, 20, 70, 4),
        ("quiet", 1, 0, 10, 10, 10, 0, 6),
        ("(command not recorded)", None, None, None, None, None, 17, 8),
    ]


def test_file_history_has_each_change_that_took_effect_with_its_prompt_and_diff(home):
    t, agent = Transcript(), Transcript(agent="a1")
    cart = {"file_path": "/app/cart.py"}
    t.prompt("Make a cart")
    created = {"type": "create", "content": "a\nb\n", "structuredPatch": []}
    t.result(t.call("Write", {**cart, "content": "a\nb\n"}), toolUseResult=created)
    t.prompt("Rename b")
    hunk = {"oldStart": 1, "oldLines": 2, "newStart": 1, "newLines": 3, "lines": [" a", "-b", "+c", "+d"]}
    t.result(
        t.call("Edit", {**cart, "old_string": "b", "new_string": "c\nd"}), toolUseResult={"structuredPatch": [hunk]}
    )
    t.result(t.call("Edit", {**cart, "old_string": "q", "new_string": "r"}), "String not found", is_error=True)
    t.result(t.call("Read", cart))
    t.result(t.call("Write", {"file_path": "/app/other.py", "content": "z"}))
    t.prompt("Delegate")
    report_back(t, spawn(t, agent), agent, status="async_launched")
    t.prompt("Meanwhile")
    agent.wait(minutes=1)
    edits = [{"old_string": "a", "new_string": "e"}, {"old_string": "c\nd", "new_string": "f"}]
    agent.result(agent.call("MultiEdit", {**cart, "edits": edits}))
    home.ingest(t, agent)
    assert pick(
        home.lens("file-history", path="cart").rows, "change", "lines_added", "lines_removed", "prompt", "diff"
    ) == [
        ("edited", None, None, "Delegate", "-a\n+e\n@@\n-c\n-d\n+f"),
        ("edited", 2, 1, "Rename b", "@@ -1,2 +1,3 @@\n a\n-b\n+c\n+d"),
        ("created", 2, 0, "Make a cart", "+a\n+b"),
    ]
    assert home.lens("file-history", top="1").totals == {"changes": 4, "files": 2, "sessions": 1}


@pytest.mark.parametrize("edits, capped", [(200, False), (201, True)])
def test_a_lens_that_limits_itself_says_when_it_is_capped(home, edits, capped):
    t = Transcript()
    for number in range(edits):
        t.result(t.call("Write", {"file_path": f"/app/{number}.py", "content": "z"}))
    home.ingest(t)
    answer = home.lens("file-history").as_json()
    assert (len(answer["rows"]), answer["row_count"], answer["capped"]) == (200, edits, capped)
    assert ("first 200 of 201 rows" in answer["not_measured"][0]["text"]) == capped
    assert len(json.loads(home.run("lens", "file-history", "--format", "json").output)["rows"]) == edits
    with running_site(home.folder) as site:
        assert len(site.get("/backtrail/file-history.json").json()["rows"]) == edits


def test_a_hook_seen_only_to_start_is_not_said_to_have_never_failed(home):
    t = Transcript()
    for firing, command in ("one", "silent"), ("two", "mixed"), ("three", "mixed"):
        t.add("progress", toolUseID=firing, data={"type": "hook_progress", "hookName": "Stop", "command": command})
    t.attach("hook_success", command="mixed", hookName="Stop", toolUseID="three")
    home.ingest(t)
    report = home.lens("hook-cost")
    assert pick(report.rows, "command", "runs", "failed", "blocked") == [("mixed", 2, 0, 0), ("silent", 1, None, None)]
    assert says(report, "Nothing says how 2 hook runs ended")


def test_a_session_that_names_no_permission_mode_is_counted_in_not_measured(home):
    unknown, known, idle = Transcript("s1"), Transcript("s2"), Transcript("s3")
    for t in unknown, idle:
        t.prompt("go")
    known.prompt("go", permissionMode="default")
    for t in unknown, known:
        t.result(t.call("Bash"))
    home.ingest(unknown, known, idle)
    assert says(home.lens("refusals"), "1 of 2 sessions that called tools does not record its permission mode")


@pytest.mark.parametrize("answered", [False, True])
def test_a_fallback_is_worth_a_look_only_if_the_other_model_answered(home, answered):
    t = Transcript()
    answered_by(t, OPUS)
    t.add("system", subtype="model_fallback", originalModel="claude-opus-4-1", fallbackModel="claude-sonnet-4-5")
    answered_by(t, SONNET if answered else OPUS)
    home.ingest(t)
    with read_index(home.folder) as db:
        assert len(worth_a_look(db, [built_in_lenses()["model-mismatch"]], {})) == answered
