import json
import sqlite3
from contextlib import closing
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.derived.states import flatten
from backtrail.derived.states.activity import State
from backtrail.lenses.state_model import STATES
from support.homes import Transcript
from support.timelines import at, hook, hooked_call


def seconds(home, session="s1", **filters):
    """The states that took time or whose time is unknown."""
    (row,) = home.lens("states", session=session, **filters).rows
    assert sum(row[f"{state}_ms"] or 0 for state in STATES) == row["span_ms"]
    return {state: ms and ms / 1000 for state in STATES if (ms := row[f"{state}_ms"]) != 0}


def asked(**options):
    transcript = Transcript(**options)
    at(transcript, 0).prompt("Go")
    return transcript


def plain_session():
    main = asked()
    call = at(main, 4).call("Bash")
    at(main, 14).result(call)
    at(main, 17).answer()
    at(main, 77).prompt("More")
    at(main, 79).answer()
    return main


def test_a_transcript_alone_gives_every_state_but_permission(home):
    home.ingest(plain_session())
    assert seconds(home) == {"idle": 60, "generating": 9, "tools": 10, "permission": None}
    assert home.lens("states").totals["permission_ms"] is None
    assert {(row["from_state"], row["to_state"]): row["share_pct"] for row in home.lens("transitions").rows} == {
        ("generating", "tools"): 50,
        ("generating", "idle"): 50,
        ("tools", "generating"): 100,
        ("idle", "generating"): 100,
    }
    latest = [(row["state"], row["source_line"]) for row in home.lens("state-timeline", top="4").rows]
    assert latest == [("generating", 6), ("idle", 4), ("generating", 4), ("tools", 2)]


def test_parallel_calls_and_a_subagent_beside_them_count_once(home):
    main, response = asked(), {"message": {"id": "msg-1"}}
    calls = [at(main, 2 + number).call(tool, **response) for number, tool in enumerate(["Bash", "Grep", "Agent"])]
    for call, second in zip(calls, [10, 14, 44], strict=True):
        at(main, second).result(call)
    at(main, 45).answer()
    home.ingest(main)
    assert seconds(home) == {"generating": 5, "tools": 10, "subagents": 30, "permission": None}


def test_a_background_agent_counts_only_while_it_works_and_the_session_is_otherwise_idle(home):
    main, agent, warm_up = asked(), Transcript(agent="a1"), Transcript(agent="a2")
    call = at(main, 2).call("Agent", {"run_in_background": True})
    at(main, 3).result(call, toolUseResult={"agentId": "a1", "status": "async_launched"})
    at(main, 10).answer()
    for start in 3, 1000:
        at(agent, start).prompt("Look")
        at(agent, start + 27).answer()
    at(warm_up, 100).prompt("Warmup")
    at(warm_up, 105).answer()
    at(main, 1030).prompt("<task-notification>done</task-notification>", promptSource="system")
    at(main, 1032).answer()
    home.ingest(main, agent, warm_up)
    assert seconds(home) == {"generating": 11, "subagents": 1 + 20 + 27, "idle": 973, "permission": None}


@pytest.mark.parametrize("mark", [{"requestSessionId": "s1"}, {}], ids=["marked", "unmarked"])
def test_a_forks_copied_history_is_not_counted(home, mark):
    parent, fork = plain_session(), Transcript("s2")
    parent.add("system", subtype="turn_duration")
    fork.records = [r | {"sessionId": "s2"} | (mark if r["type"] == "assistant" else {}) for r in parent.records]
    at(fork, 5000).prompt("Another way")
    at(fork, 5003).answer()
    home.ingest(fork)
    home.ingest(parent)
    assert seconds(home, "s2") == {"generating": 3, "permission": None}
    assert seconds(home)["generating"] == 9


def test_a_wait_for_permission_lasts_until_the_tool_runs(home):
    main, response = asked(), {"message": {"id": "msg-1"}}
    hook(home, 0, "SessionStart")
    slow, quick = (at(main, 2).call("Bash", **response) for _ in range(2))
    for call, second in (slow, 2.1), (quick, 2.2):
        hook(home, second, "PreToolUse", tool_name="Bash", tool_use_id=call, tool_input={"command": call})
    hook(home, 3, "PermissionRequest", tool_name="Bash", tool_input={"command": slow})
    hook(home, 4, "PostToolUse", tool_name="Bash", tool_use_id=quick, duration_ms=1000)
    hook(home, 50, "PostToolUse", tool_name="Bash", tool_use_id=slow, duration_ms=7000)
    at(main, 4).result(quick)
    at(main, 50).result(slow)
    home.ingest(main)
    assert seconds(home) == {"generating": 2, "tools": 8, "permission": 40}
    assert home.lens("states").totals["permission_known_pct"] == 100


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ({"is_error": True, "toolDenialByPerson": True}, {"tools": 1, "permission": 20}),
        ({}, {"tools": 21, "permission": None}),
    ],
    ids=["refused", "the recorder missed the end"],
)
def test_a_request_whose_tool_is_not_seen_to_run(home, result, expected):
    main = asked()
    call = at(main, 2).call("Bash")
    hook(home, 2, "PreToolUse", tool_name="Bash", tool_use_id=call)
    hook(home, 3, "PermissionRequest", tool_name="Bash")
    at(main, 23).result(call, **result)
    home.ingest(main)
    assert seconds(home) == {"generating": 2, **expected}


def test_no_wait_is_zero_only_where_the_recorder_saw_every_call(home):
    watched, late = asked(), asked(session="s2")
    hooked_call(home, watched, 2)
    late.result(late.call("Edit"))
    hooked_call(home, late, 10)
    home.ingest(watched, late)
    rows = {row["session_id"]: (row["permission_ms"], row["permission_basis"]) for row in home.lens("states").rows}
    assert rows == {"s1": (0, "recorded"), "s2": (None, "in part")}


@pytest.mark.parametrize(
    ("facts", "hooked", "expected"), [({"durationMs": 20_000}, False, 20), ({}, True, 25), ({}, False, None)]
)
def test_compacting_is_timed_by_its_record_or_by_a_hook_or_not_at_all(home, facts, hooked, expected):
    main = asked()
    main.answer()
    if hooked:
        hook(home, 75, "PreCompact")
    at(main, 100).add("system", subtype="compact_boundary", compactMetadata=facts)
    home.ingest(main)
    assert seconds(home)["compacting"] == expected


def test_waiting_for_the_user_is_idle_however_it_comes_about(home):
    main = asked()
    question = at(main, 1).call("AskUserQuestion")
    at(main, 101).result(question)
    at(main, 103).prompt("[Request interrupted by user]")
    at(main, 200).prompt("A prompt that is never answered")
    at(main, 400).prompt("Asked before the lid closed")
    at(main, 9000).answer()
    home.ingest(main)
    assert seconds(home) == {"generating": 3, "idle": 8997, "permission": None}


def test_a_commands_output_ends_the_command_and_no_other_input(home):
    main = Transcript()
    for second, follows in (0, {"isMeta": True}), (100, {}):
        at(main, second).prompt("<command-name>/goal</command-name>")
        at(main, second).prompt("Work towards it", **follows)
        at(main, second + 1).prompt("<local-command-stdout>Set</local-command-stdout>")
        at(main, second + 5).answer()
    at(main, 200).prompt("<command-name>/model</command-name>")
    at(main, 201).prompt("<local-command-stdout>Set</local-command-stdout>")
    at(main, 260).prompt("[Request interrupted by user]")
    home.ingest(main)
    assert seconds(home)["generating"] == 10


def test_backtrails_own_calls_are_left_out_unless_asked_for(home):
    main = asked()
    call = at(main, 2).call("mcp__backtrail__summary")
    at(main, 6).result(call)
    at(main, 7).answer()
    home.ingest(main)
    assert seconds(home) == {"generating": 3, "permission": None}
    assert seconds(home, include_self="1") == {"generating": 3, "tools": 4, "permission": None}
    assert home.lens("transitions").rows == []
    assert {row["to_state"] for row in home.lens("transitions", include_self="1").rows} == {"tools", "generating"}


@given(st.lists(st.tuples(st.integers(-5, 45), st.integers(-5, 45), st.sampled_from(State)), max_size=12))
def test_every_moment_goes_to_the_first_state_that_lasts_over_it(stretches):
    spans = flatten([(*stretch, 1, 1, 0) for stretch in stretches], (0, 40, State.IDLE, 1, 1, 0))
    expected = [min((s for start, end, s in stretches if start <= t < end), default=State.IDLE) for t in range(40)]
    assert [state for start, end, state, *_ in spans for _ in range(start, end)] == expected
    assert all(before[2] != after[2] for before, after in pairwise(spans))


def test_the_command_draws_what_was_observed(home):
    home.ingest(plain_session())
    drawing = " ".join(home.run("states").stdout.split())
    assert "│ tools 10.0 s ├─── 1 ─▶ generating 100.0%" in drawing and "│ permission unknown │" in drawing
    assert "NOT measured" in drawing
    assert home.run("states", "--format", "mermaid").stdout.count(" --> ") == 4
    assert json.loads(home.run("states", "--format", "json").stdout)["states"]["totals"]["idle_ms"] == 60_000
    assert "no session other" in home.run("states", "--session", "other", exit_code=1).stderr


def test_an_export_is_whole_beyond_the_largest_top(home):
    t = Transcript()
    t.prompt("hello")
    t.answer()
    home.ingest(t)
    with closing(sqlite3.connect(home.folder.index)) as db, db:
        db.execute("""
            with recursive counter (n) as (select 1 union all select n + 1 from counter where n < 100001)
            insert into state_spans (session_id, started_at, state, duration_ms)
            select 's1', strftime('%Y-%m-%dT%H:%M:%fZ', n, 'unixepoch'), 'idle', 1000 from counter""")
    [(spans,)] = home.sql("select count(*) from state_spans")
    assert len(home.run("lens", "state-timeline", "--format", "csv").stdout.splitlines()) == 1 + spans
