from support.homes import Transcript, as_lines
from support.timelines import at, hook, hooked_call


def part(home, name, column, **filters):
    return {row["name"]: row[column] for row in home.lens("correlations", **filters).rows if row["part"] == name}


def unhooked_call(transcript, second, tool, *result):
    transcript.result(at(transcript, second).call(tool), *result)


def test_each_side_shows_what_the_other_missed_while_the_recorder_ran(home):
    main, never_recorded = Transcript(), Transcript("s2")
    unhooked_call(main, 1, "BeforeInstalling")
    hooked_call(home, main, 10)
    unhooked_call(main, 20, "Lost")
    unhooked_call(main, 30, "Invalid", "<tool_use_error>InputValidationError</tool_use_error>", True)
    main.result(main.call("Cancelled"), "Not now", is_error=True, toolDenialByPerson=True)
    hook(home, 40, "PreToolUse", tool_name="Erased", tool_use_id="toolu-erased")
    hook(home, 50, "SessionEnd")
    unhooked_call(main, 60, "ResumedWithoutHooks")
    hook(home, 70, "SessionStart", source="resume")
    hooked_call(home, main, 80)
    unhooked_call(main, 90, "AfterUninstalling")
    unhooked_call(never_recorded, 20, "Elsewhere")
    hook(home, 25, "PreToolUse", session="s3", tool_name="NotKept", tool_use_id="toolu-not-kept")
    home.ingest(main, never_recorded)

    assert [(row["finding"], row["tool"]) for row in home.lens("missed-calls").rows] == [
        ("missing from the transcript", "Erased"),
        ("missed by the recorder", "Lost"),
        ("stopped before hooks run", "Cancelled"),
        ("stopped before hooks run", "Invalid"),
        ("session has no transcript", "NotKept"),
    ]
    report = home.lens("correlations")
    compared = "calls_in_both", "missed_by_the_recorder", "missing_from_the_transcript"
    assert [report.totals[name] for name in compared] == [2, 1, 1]
    assert any(gap.text.startswith("4 tool calls were made while no") for gap in report.not_measured)


def test_calls_that_share_an_id_are_matched_one_by_one(home):
    lost, erased = Transcript(), Transcript("s2")
    for session, on_record, heard in (lost, (10, 20, 30), (10, 20)), (erased, (10,), (10, 20)):
        for second in on_record:
            at(session, second).answer([{"type": "tool_use", "id": "Bash:0", "name": "Bash", "input": {}}])
            session.result("Bash:0")
        for second in heard:
            for event, lag in ("PreToolUse", 0), ("PostToolUse", 1):
                hook(home, second + lag, event, session=session.session, tool_name="Bash", tool_use_id="Bash:0")
    hook(home, 50, "SessionEnd")
    home.ingest(lost, erased)
    totals = home.lens("correlations").totals
    assert [totals[name] for name in ("calls_in_both", "missed_by_the_recorder", "missing_from_the_transcript")] == [
        3,
        1,
        1,
    ]


def test_a_call_is_matched_when_its_other_side_arrives(home):
    main = Transcript()
    main.prompt("Go")
    home.ingest(main)
    hooked_call(home, main, 10)
    home.ingest()
    assert part(home, "tool calls", "tool_calls") == {"missing from the transcript": 1}
    home.ingest(main)
    assert part(home, "tool calls", "tool_calls") == {"in both": 1}


def test_events_that_name_no_call_are_not_taken_for_misses(home):
    main = Transcript()
    hook(home, 0, "SessionStart")
    unhooked_call(main, 1, "Bash")
    hook(home, 2, "PreToolUse", tool_name="Bash")
    home.ingest(main)
    assert home.lens("missed-calls").rows == []
    assert home.lens("correlations").totals["missed_by_the_recorder"] is None


def test_totals_and_timeline_leave_out_backtrails_own_calls_unless_asked(home):
    main, agent = Transcript(), Transcript(agent="a1")
    agent.prompt("Look")
    for second, tool in (1, "Bash"), (5, "Read"), (61, "Bash"), (70, "mcp__backtrail__status"):
        hooked_call(home, main, second, tool)
    home.write("telemetry/kept.json", as_lines({"event_data": {"event_name": "tengu_exit", "n": n}} for n in range(2)))
    home.ingest(main, agent)

    assert part(home, "hook events", "hook_events") == {"PreToolUse": 3, "PostToolUse": 3}
    assert part(home, "hook events", "hook_events", include_self="1") == {"PreToolUse": 4, "PostToolUse": 4}
    assert part(home, "tool calls", "tool_calls") == {"in both": 3}
    assert part(home, "agents", "agents") == {"/home/dev/app": 1}
    assert part(home, "telemetry", "telemetry_events") == {"tengu_exit": 2}
    minutes = [(row["timestamp"][11:16], row["events"]) for row in home.lens("hook-timeline").rows]
    assert minutes == [("10:01", 1), ("10:01", 1), ("10:00", 2), ("10:00", 2)]
    assert home.lens("hook-timeline", since="2026-03-02", until="2026-03-02").totals == {"events": 6}
    assert home.lens("hook-timeline", until="2026-03-01").rows == []
