"""What versions before 2.1.92 leave behind: few attachments, and often no transcript of a subagent."""

from support.homes import Transcript
from support.lenses import pick, says


def notification(task_id, status):
    return f"<task-notification>\n<task-id>{task_id}</task-id>\n<status>{status}</status>\n</task-notification>"


def started():
    t = Transcript(version="2.1.41")
    t.prompt("Fix the cart", permissionMode="default")
    return t


def launch(t, agent_id):
    call = t.call("Task", {"subagent_type": "reviewer"})
    t.result(call, "Async agent launched", toolUseResult={"agentId": agent_id, "status": "async_launched"})


def test_a_failure_among_several_stop_hooks_counts_and_adds_no_run(home):
    t = started()
    hooks, errors = [{"command": "notify"}, {"command": "save"}], ["Failed with non-blocking status code: no git"]
    t.add("system", subtype="stop_hook_summary", hookInfos=hooks, hookErrors=errors, toolUseID="stop1")
    home.ingest(t)
    report = home.lens("hook-cost")
    assert (report.totals["runs"], report.totals["failed"]) == (2, 1)
    assert pick(report.rows, "command", "failed") == [("(command not recorded)", 1), ("notify", None), ("save", None)]


def test_a_prompt_that_a_hook_stopped_is_a_refusal(home):
    t = started()
    t.prompt("Operation stopped by hook: Commit first.")
    home.ingest(t)
    assert pick(home.lens("refusals").rows, "refused_by", "what") == [("hook", "a prompt")]
    assert home.lens("gates").totals["blocked"] == 1
    assert pick(home.lens("hook-cost").rows, "event", "blocked", "injected_chars") == [("UserPromptSubmit", 1, 40)]


def test_a_notification_tells_of_a_change_of_mode(home):
    t = started()
    t.result(t.call("Bash", {"command": "rm a"}))
    t.prompt(notification("b1", "completed"), permissionMode="bypassPermissions")
    t.result(t.call("Bash", {"command": "rm b"}))
    home.ingest(t)
    assert home.lens("refusals").totals["bypassed_calls"] == 1
    assert home.sql("select permission_mode from actions order by sequence") == [("default",), ("bypassPermissions",)]


def test_an_agent_in_the_background_ends_as_its_last_report_says(home):
    t = started()
    for agent_id in "abcd":
        launch(t, agent_id)
    for agent_id, status in ("a", "running"), ("a", "completed"), ("b", "running"):
        t.result(t.call("TaskOutput"), f"<task_id>{agent_id}</task_id>\n\n<status>{status}</status>")
    t.prompt(notification("c", "failed") + "\n" + notification("d", "completed"))
    home.ingest(t)
    assert pick(home.lens("subagent-outcomes").rows, "runs", "success", "failed", "unknown") == [(4, 2, 1, 1)]


def test_subagents_without_a_transcript_can_swarm_and_their_work_is_said_to_be_missing(home):
    t = started()
    for agent_id in "abcdefgh":
        launch(t, agent_id)
    home.ingest(t)
    assert home.lens("anomalies").totals["subagent_swarms"] == 1
    for lens in "incidents", "activity", "file-history", "refusals":
        assert says(home.lens(lens), "What 8 subagents did"), lens


def test_a_subagent_known_only_from_progress_records_is_in_the_tree(home):
    t = started()
    call = t.call("Task", {"subagent_type": "Explore", "description": "Find the cart"})
    echo = Transcript(agent="a").answer(tokens=(100, 5, 0, 0), message={"id": "echoed"})
    t.add("progress", data={"type": "agent_progress", "agentId": "a", "message": echo}, parentToolUseID=call)
    t.result(call, "It is in cart.py.", toolUseResult={"agentId": "a", "status": "completed"})
    home.ingest(t)
    tree = home.lens("agent-tree")
    assert pick(tree.rows[1:], "agent", "task", "tokens", "outcome", "result", "transcript") == [
        ("└ Explore", "Find the cart", 105, "completed", "It is in cart.py.", "missing")
    ]
    assert (tree.totals["subagents"], tree.totals["more_without_transcript"]) == (home.totals()["subagents"], 1)
    assert tree.totals["subagent_tokens"] == home.lens("accounting").totals["subagent_tokens"]
    assert tree.answer.startswith("1 subagent used 105 tokens") and "No transcript is left of 1" in tree.answer


def test_a_refusal_whose_call_is_not_on_record_is_said_to_be_left_out(home):
    t = started()
    t.result("gone", "The user doesn't want to proceed with this tool use.", is_error=True)
    t.result(t.call("Read"), "No such file.", is_error=True)
    home.ingest(t)
    for lens in "refusals", "tools":
        assert says(home.lens(lens, session="s1"), "One error or refusal belongs to no recorded tool call"), lens


def test_the_wait_for_a_response_counts_after_a_result_that_the_clock_puts_no_later_than_its_call(home):
    t = started()
    for step_back in 1, 2:
        call = t.call("Read")
        t.wait(seconds=-step_back)
        t.result(call)
        t.wait(seconds=9)
    t.answer()
    home.ingest(t)
    assert pick(home.lens("states").rows, "generating_ms", "idle_ms") == [(20_000, 0)]
