"""Each rule, with a case that meets it and cases that just miss."""

from datetime import timedelta

import pytest

from backtrail.times import stored_time
from support.homes import START, Transcript, as_lines
from support.timelines import at


def found(home, **filters):
    return [(row["session_id"], row["anomaly"], row["times"]) for row in home.lens("anomalies", **filters).rows]


def opened(session):
    transcript = Transcript(session)
    transcript.prompt("Go")
    transcript.answer()
    return transcript


def reminded(session, times=6, kind="task_reminder", responses=2, pause=0):
    transcript = opened(session)
    for number in range(times):
        transcript.attach(kind, f"Remember {number}")
        for _ in range(responses):
            transcript.answer()
        transcript.wait(seconds=pause)
    return transcript


def test_reminder_burst(home):
    opening = Transcript("a dozen at the start")
    for number in range(12):
        opening.attach("task_reminder", f"Context {number}")
    opening.prompt("Go")
    opening.answer()
    home.ingest(
        reminded("met", pause=57),
        reminded("too few", times=5),
        reminded("too slow", pause=58),
        reminded("a fast worker", times=12, responses=3),
        reminded("one delivery", times=12, responses=0),
        reminded("with every call", times=12, kind="total_tokens_reminder"),
        opening,
    )
    assert found(home) == [("met", "reminder burst", 6)]


def compacted(session, *minutes):
    transcript = opened(session)
    for minute in minutes:
        at(transcript, 60 * minute).add("system", subtype="compact_boundary", compactMetadata={"trigger": "auto"})
    return transcript


def test_compaction_cascade(home):
    home.ingest(compacted("met", 1, 15, 31), compacted("too few", 1, 2), compacted("too slow", 1, 15, 32, 50))
    assert found(home) == [("met", "compaction cascade", 3)]


def test_stretches_that_overlap_are_one_finding_and_a_later_one_is_another(home):
    home.ingest(compacted("s1", 1, 15, 30, 44, 200, 201, 202))
    rows = [(row["times"], row["duration_ms"], row["source_line"]) for row in home.lens("anomalies").rows]
    assert rows == [(3, 2 * 60_000, 7), (4, 43 * 60_000, 3)]


def swarm(session, agents=8, apart=85, prompt="Look"):
    yield opened(session)
    for number in range(agents):
        agent = Transcript(session, agent=f"{session}{number}")
        at(agent, number * apart).prompt(prompt)
        yield agent


def test_subagent_swarm(home):
    home.ingest(*swarm("met"), *swarm("few", agents=7), *swarm("slow", apart=86), *swarm("own", prompt="Warmup"))
    assert found(home) == [("met", "subagent swarm", 8)]


def retain(home, session, events=50, apart=1.2, names=1):
    records = [
        {
            "event_name": f"tengu_event_{number % names}",
            "session_id": session,
            "client_timestamp": stored_time(START + timedelta(seconds=number * apart)),
        }
        for number in range(events)
    ]
    home.write(f"telemetry/1p_failed_events.{session}.json", as_lines({"event_data": record} for record in records))


def test_telemetry_burst(home):
    retain(home, "met")
    retain(home, "too few", events=49)
    retain(home, "too slow", apart=1.3)
    retain(home, "a start", events=200, apart=0.01)
    retain(home, "a busy minute", events=200, apart=0.25, names=10)
    home.ingest()
    assert found(home) == [("met", "telemetry burst", 50)]


def failing(session, commands=("make",) * 3, between="Read", pause=0, tool="Bash"):
    transcript = opened(session)
    for number, command in enumerate(commands):
        given = {"command": command, **({"description": f"Try {number}"} if tool == "Bash" else {})}
        transcript.result(transcript.call(tool, given), "Exit code 1", is_error=True)
        if between == "prompt":
            transcript.prompt("I fixed it, try again")
        else:
            transcript.result(transcript.call(between))
        transcript.wait(seconds=pause)
    return transcript


def test_repeated_failure(home):
    home.ingest(
        failing("met"),
        failing("too few", commands=["make"] * 2),
        failing("too slow", pause=300),
        failing("other commands", commands=["make", "make -k", "make"]),
        failing("worked on", between="Edit"),
        failing("told to", between="prompt"),
    )
    assert found(home) == [("met", "repeated failure", 3)]
    assert home.lens("anomalies").rows[0]["subject"] == "Bash: make"


@pytest.mark.parametrize(("include_self", "findings"), [("", 0), ("1", 1)])
def test_backtrails_own_calls_are_left_out_unless_asked_for(home, include_self, findings):
    home.ingest(failing("s1", tool="mcp__backtrail__sql"))
    assert len(found(home, include_self=include_self)) == findings


def test_the_sample_meets_every_rule(sample_site):
    assert all(sample_site.get("/backtrail/anomalies.json").json()["totals"].values())


def test_a_fork_does_not_repeat_its_parents_finding(home):
    parent, fork = failing("parent"), Transcript("fork")
    fork.records = [record | {"sessionId": "fork", "forkedFrom": {"sessionId": "parent"}} for record in parent.records]
    at(fork, 60).prompt("Another way")
    home.ingest(fork, parent)
    assert found(home) == [("parent", "repeated failure", 3)]
