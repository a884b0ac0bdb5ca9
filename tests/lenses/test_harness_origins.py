"""The lenses over the books, where transcripts, the recorder and a harness overlap or stand in for each other."""

import random

import pytest

from support.harness import Harness, stamped
from support.homes import Transcript
from support.recorded import fire


@pytest.fixture
def harness(home, tmp_path):
    home.folder.create()
    return Harness(home, tmp_path.resolve() / "shop")


def with_skills(session, *skills, **options):
    transcript = Transcript(session, **options)
    transcript.prompt(f"<command-message>{skills[0]}</command-message><command-name>/{skills[0]}</command-name>")
    for skill in skills[1:]:
        transcript.result(transcript.call("Skill", {"skill": skill}))
    return transcript


def block(transcript):
    text = "PreToolUse:Bash hook error: [./no-push]: Pushing is blocked\n"
    transcript.result(transcript.call("Bash"), text, is_error=True)


def test_a_skill_seen_three_times_counts_once(harness):
    session = with_skills("s1", "plan", "cook", "cook")
    session.result(session.call("Skill", {"skill": "typo"}), "Unknown skill", is_error=True)
    harness.ingest(session)
    columns, expected = "skill typed called failed", [("cook", 0, 2, 0), ("plan", 1, 0, 0), ("typo", 0, 0, 1)]
    assert harness.rows("skill-usage", columns) == expected

    fire(harness.home.folder.state, "UserPromptExpansion", command_name="plan")
    harness.sink("invocations", [stamped(1, skill="plan"), stamped(2, skill="cook"), stamped(3, "s2", skill="docs")])
    harness.ingest()
    assert harness.rows("skill-usage", columns) == [expected[0], ("docs", 0, 1, 0), *expected[1:]]


def test_a_block_in_both_trace_and_transcript_counts_once(harness):
    session = Transcript()
    block(session)
    block(session)
    session.wait(minutes=5)
    block(session)
    harness.ingest(session)
    assert harness.rows("gates", "hook blocked passed top_block_reason") == [
        ("./no-push", 3, None, "Pushing is blocked")
    ]

    harness.trace([stamped(1.5, hook="no-push", event="gate_block"), stamped(9, hook="no-push", event="gate_pass")])
    harness.ingest()
    assert harness.rows("gates", "hook blocked passed advisory skipped") == [
        ("./no-push", 2, None, None, None),
        ("no-push", 1, 1, 0, 0),
    ]


def test_a_block_that_is_edited_into_a_pass_stays_a_block(harness):
    for event in ("gate_block", "gate_pass"):
        harness.trace([stamped(1, hook="gate", event=event), stamped(2, hook="gate", event="gate_pass")])
        harness.ingest()
    assert harness.rows("gates", "blocked passed") == [(1, 1)]
    assert any("trace book is broken" in gap.text for gap in harness.home.lens("gates").not_measured)


def test_subagent_outcomes_from_transcripts(harness):
    session, agents = Transcript(), []

    def start(name, result, **options):
        call = session.call("Agent", {"subagent_type": "Explore", "prompt": name})
        session.result(call, result, toolUseResult={"agentId": name}, **options)
        agents.append(Transcript(agent=name))
        agents[-1].prompt(name)
        return agents[-1]

    start("reported", "Found it.").answer()
    start("finished-later", "Async agent launched successfully.").answer()
    start("still-running", "Async agent launched successfully.").call("Read", message={"stop_reason": "tool_use"})
    start("overloaded", "API Error: 529").answer(
        "API Error: 529", message={"model": "<synthetic>"}, isApiErrorMessage=True
    )
    denied = session.call("Agent", {"subagent_type": "Explore"})
    session.result(denied, "Permission to use Agent has been denied.", is_error=True)
    agents.append(Transcript(agent="warm"))
    agents[-1].prompt("Warmup")
    fire(harness.home.folder.state, "SubagentStop", agent_id="reported", agent_type="Explore")
    for _ in range(2):
        fire(
            harness.home.folder.state, "SubagentStop", "s2", agent_id="a", agent_type="Plan", last_assistant_message="x"
        )
    harness.ingest(session, *agents)
    assert harness.rows("subagent-outcomes", "agent_type runs success api_error blocked unknown") == [
        ("Explore", 5, 2, 1, 1, 1),
        ("Plan", 1, 1, 0, 0, 0),
    ]


def test_session_shape_prefers_the_transcript(harness):
    sessions = [Transcript(f"s{minutes}") for minutes in range(1, 6)]
    for minutes, session in enumerate(sessions, 1):
        for path, fails in ("a.py", False), ("a.py", False), ("b.py", True):
            session.result(session.call("Edit", {"file_path": path}), is_error=fails)
        session.wait(minutes=minutes, seconds=-6)
        session.answer()
    harness.sink("sessions", [stamped(9, tools={"Bash": 99}, files_modified=99, duration_s=1)])
    harness.ingest(*sessions)
    columns = "sessions p50_length_ms p90_length_ms files_modified top_tools top_actor verdict"
    assert harness.rows("session-shape", columns) == [(5, 180_000, 300_000, 5, "Edit 15", "user:dev", "mostly edits")]


def test_chains_hold_for_their_own_project_only(harness):
    (harness.project / ".claude").mkdir()
    (harness.project / ".claude/skill-chains.yaml").write_text("chains:\n- [/plan, cook, no]\n")
    runs = [("plan", "cook"), ("plan", "cook"), ("cook", "no", "plan"), ("plan", "cook", "no")]
    here = [with_skills(f"s{n}", *skills, cwd=str(harness.project)) for n, skills in enumerate(runs)]
    harness.ingest(*here, with_skills("elsewhere", "cook", "plan", cwd=f"{harness.project}-2"))
    assert harness.rows("workflow", "chain sessions verdict undeclared_hops") == [
        ("plan → cook", 2, "as declared", None),
        ("cook → no → plan", 1, "deviates", "no → plan"),
        ("cook → plan", 1, "nothing declared", None),
        ("plan → cook → no", 1, "as declared", None),
    ]

    harness.home.write("skill-chains.yaml", "chains: [[cook, plan]]")
    (harness.project / ".claude/skill-chains.yaml").write_text("chains: [[cook, no, plan]]")
    harness.ingest()
    assert harness.rows("workflow", "undeclared_hops") == [("plan → cook",), (None,), (None,), ("plan → cook",)]


def test_a_project_keeps_the_chains_of_books_that_were_copied_from_another_machine(harness):
    harness.write("data/skill-chains.yaml", "chains: [[plan, cook]]")
    harness.sink("invocations", [stamped(1, skill="plan")])
    harness.ingest(with_skills("s1", "plan"), with_skills("s2", "plan", cwd="/home/dev/site"))
    assert harness.rows("workflow", "chain sessions", project="app") == [("plan", 1), ("plan → cook", 0)]
    assert harness.rows("workflow", "chain sessions", project="site") == [("plan", 1)]


def test_a_sessions_list_is_set_against_its_invocations(harness):
    offered = with_skills("s2", "hidden", "plan")
    offered.attach("skill_listing", content="- plan: Plans.\n- docs: Writes.", names=["plan", "docs"])
    harness.sink("invocations", [stamped(1, skill="plan"), stamped(2, skill="git"), stamped(9, skill="after-the-list")])
    harness.sink("sessions", [stamped(5, skills=["plan", "cook"]), stamped(5, "s3", skills=["test"])])
    harness.ingest(offered)
    assert harness.rows("workflow", "session_id listed_not_invoked invoked_not_listed skills_offered") == [
        ("s3", "test", None, None),
        ("s2", None, "hidden", 2),
        ("s1", "cook", "git", None),
    ]


def test_percentiles_round_half_to_even(harness):
    dice = random.Random(1)
    times = {f"{count}.py": dice.sample(range(1000), count) for count in range(1, 53)}
    harness.sink("hook-telemetry", [stamped(0, script=name, exit=0, ms=ms) for name in times for ms in times[name]])
    harness.ingest()
    expected = [(name, *(sorted(ms)[round(q * (len(ms) - 1) / 100)] for q in (50, 95))) for name, ms in times.items()]
    assert sorted(harness.rows("reliability", "script p50_ms p95_ms")) == sorted(expected)


def test_a_regression_is_a_rise_of_more_than_a_fifth_over_five_runs(harness):
    times = {"a": [100, 100, 120, 1, 1], "b": [100, 100, 121, 1, 1], "c": [1, 1, 900, 900], "d": [0, 0, 9, 9, 9]}
    runs = [stamped(n, script=name, ms=ms) for name in times for n, ms in enumerate(times[name])]
    harness.sink("hook-telemetry", runs[::-1])
    harness.ingest()
    assert dict(harness.rows("perf-trend", "script regressed")) == {"a": 0, "b": 1, "c": None, "d": 0}


def test_a_run_seen_by_the_recorder_and_a_harness_counts_once(harness):
    state = harness.home.folder.state
    fire(state, "PostToolUseFailure", tool_name="Bash", tool_input={"command": "./scripts/a.sh"}, duration_ms=7)
    fire(state, "PostToolUse", tool_name="Read", duration_ms=2)
    harness.sink("hook-telemetry", [stamped(0, script="scripts/a.sh", exit=1, ms=7)])
    harness.ingest()
    assert harness.rows("reliability", "script kind runs failures") == [
        ("scripts/a.sh", "script", 1, 1),
        ("Read", "tool", 1, 0),
    ]


def test_a_busy_harness_with_no_observations_is_under_reporting(harness):
    harness.sink("invocations", [stamped(n, skill="plan") for n in range(5)])
    harness.ingest()
    assert any("under-reporting" in gap.text for gap in harness.home.lens("observations").not_measured)
