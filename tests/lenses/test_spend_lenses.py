"""Sonnet 4.5 costs $3 for a million input tokens, $0.30 read from the cache, and $3.75 or $6 written to it."""

import pytest
from pytest import approx

from backtrail.errors import BacktrailError
from backtrail.parser.claims import CLAUDE_HOME, Root
from support.homes import Home, Transcript
from support.lenses import compact, pick, report_back, send, spawn, usage


@pytest.mark.parametrize(
    "hour, minutes, reason, extra",
    [
        (0, 6, "expired", 0.138),
        (0, 4, "unknown", 0.138),
        (40_000, 59, "unknown", 0.228),
        (40_000, 61, "expired", 0.228),
    ],
)
def test_a_miss_is_put_down_to_idle_time_only_past_the_caches_life(home, hour, minutes, reason, extra):
    t = Transcript()
    t.prompt("one")
    t.answer(**usage(10_000, 40_000, hour=hour))
    t.wait(minutes=minutes)
    t.prompt("two")
    t.answer(**usage(10_000, 41_000, hour=hour and 41_000))
    home.ingest(t)
    assert pick(
        home.lens("cache-misses").rows, "reason", "missed_tokens", "extra_cost_usd", "idle_ms", "source_line"
    ) == [(reason, 40_000, approx(extra), minutes * 60_000 + 2000, 4)]


def test_new_text_a_small_shortfall_and_a_subagents_first_call_are_no_misses(home):
    t, agent = Transcript(), Transcript(agent="a1")
    t.answer(**usage(0, 50_000))
    agent.wait(seconds=1)
    agent.answer(**usage(0, 30_000))
    t.wait(hours=2)
    t.answer(**usage(50_000, 90_000))
    t.answer(**usage(138_001, 3000))
    home.ingest(t, agent)
    assert home.lens("cache-misses").rows == []


def test_the_reason_is_the_recorded_one_or_the_first_thing_that_changed(home):
    t, missed = Transcript(), usage(0, 10_000)
    tools = {"Read": "Reads.", "Bash": "Runs."}
    t.answer(**missed, **send(t, ["a", "b"], tools={"Read": "Reads."}))
    t.answer(**missed, **send(t, ["a", "b"], "Be bold.", tools))
    t.answer(**missed, **send(t, ["a", "b"], "Be kind.", tools))
    t.answer(**missed, **send(t, ["a", "c", "d"], "Be kind.", tools))
    t.answer(**missed, **send(t, ["a", "c", "d", "e"], "Be kind.", tools))
    compact(t, "Summary")
    t.answer(**missed)
    t.result(t.call("ToolSearch", **usage(10_000, 0)))
    t.answer(**missed)
    t.answer(**usage(0, 10_000, model="claude-haiku-4-5"))
    t.answer(**usage(9500, 500, diagnostics={"cache_miss_reason": {"type": "system_changed"}}))
    home.ingest(t)
    rows = sorted(home.lens("cache-misses").rows, key=lambda row: row["timestamp"])
    assert pick(rows, "reason", "basis", "detail", "missed_tokens") == [
        ("tools changed", "inferred", "Bash", 10_000),
        ("system changed", "inferred", "block 1", 10_000),
        ("messages changed", "inferred", "from message 2", 10_000),
        ("unknown", "inferred", "no change found in the recorded request", 10_000),
        ("compaction", "inferred", "the summary replaced the history", 10_000),
        ("tools changed", "inferred", "ToolSearch loaded a tool just before", 10_000),
        ("model changed", "inferred", "claude-sonnet-4-5 to claude-haiku-4-5", 10_000),
        ("system changed", "recorded", None, 500),
    ]


def turn_away(transcript, text="You've hit your limit · resets 3pm", error="rate_limit"):
    transcript.answer(text, message={"model": "<synthetic>"}, isApiErrorMessage=True, error=error)


@pytest.fixture
def limit_reached(home):
    t, agent, other = Transcript(), Transcript(agent="a1"), Transcript("s2", cwd="/home/dev/site")
    t.prompt("too long ago")
    t.answer(**usage(fresh=190_000))
    t.wait(hours=5)
    t.prompt("fan out")
    call = spawn(t, agent)
    report_back(t, call, agent, status="async_launched")
    t.prompt("small question")
    t.answer(**usage(fresh=10_000))
    agent.wait(minutes=1)
    agent.answer(**usage(fresh=60_000))
    other.wait(hours=3)
    other.prompt("elsewhere")
    other.answer(**usage(fresh=30_000))
    t.wait(minutes=2)
    turn_away(t)
    t.answer(**usage(fresh=150_000))
    t.wait(minutes=30)
    turn_away(t)
    t.wait(hours=1)
    turn_away(t, "API Error: 500", "server_error")
    home.ingest(t, agent, other)
    return home


def test_a_limit_hit_ranks_the_five_hours_before_it_across_projects(limit_reached):
    report = limit_reached.lens("limit-hits", project="app")
    assert pick(report.rows, "kind", "rank", "what", "tokens", "list_price_usd", "share_pct") == [
        ("session", 1, "too long ago", 70_000, approx(0.21), 70.0),
        ("session", 2, "elsewhere", 30_000, approx(0.09), 30.0),
        ("prompt", 1, "fan out", 60_000, approx(0.18), 60.0),
        ("prompt", 2, "elsewhere", 30_000, approx(0.09), 30.0),
        ("prompt", 3, "small question", 10_000, approx(0.03), 10.0),
        ("subagent", 1, "Explore: task of a1", 60_000, approx(0.18), 60.0),
    ]
    assert report.totals["hits"] == 1
    assert limit_reached.lens("limit-hits", project="site").rows == []


def test_the_hours_before_a_hit_can_be_widened(limit_reached):
    assert limit_reached.lens("limit-hits", hours="6").rows[0]["tokens"] == 260_000
    with pytest.raises(BacktrailError, match="hours must be a whole number"):
        limit_reached.lens("limit-hits", hours="week")


def test_a_hit_counts_the_sessions_of_its_home_though_a_backup_holds_them_too(home, tmp_path):
    backed_up, foreign, latest = Transcript("backed-up"), Transcript("foreign"), Transcript("latest")
    for t, tokens in (backed_up, 30_000), (foreign, 99_000), (latest, 10_000):
        t.answer(**usage(fresh=tokens))
    turn_away(latest)
    homes = {"a-backup": [backed_up, foreign], "live": [backed_up, latest], "z-backup": [backed_up]}
    for name, transcripts in homes.items():
        for t in transcripts:
            Home(tmp_path / name).write(t.name, t.bytes)
    home.ingest(named=tuple(Root(CLAUDE_HOME, tmp_path / name) for name in homes))
    rows = [row for row in home.lens("limit-hits").rows if row["kind"] == "session"]
    assert pick(rows, "session_id", "share_pct") == [("backed-up", 75.0), ("latest", 25.0)]


def test_a_hit_with_nothing_before_it_is_still_shown(home):
    t = Transcript()
    turn_away(t)
    home.ingest(t)
    assert pick(home.lens("limit-hits").rows, "kind", "tokens", "source_line") == [("nothing recorded", None, 1)]


def test_agent_tree(home):
    t, alone = Transcript(), Transcript("s2")
    lead, nested, broken, killed, running = (Transcript(agent=name) for name in ("z", "n", "b", "k", "r"))
    alone.answer(**usage(fresh=1000))
    t.answer(**usage(fresh=100_000))
    lead_call = spawn(t, lead, "reviewer")
    broken_call = spawn(t, broken)
    lead.wait(seconds=10)
    nested_call = spawn(lead, nested, "db")
    nested.answer("No schema.", **usage(fresh=10_000))
    report_back(lead, nested_call, nested)
    lead.answer("Looks right.", **usage(fresh=20_000))
    report_back(t, lead_call, lead)
    broken.answer("Starting.", **usage(fresh=40_000))
    report_back(t, broken_call, broken, "API Error: 500", is_error=True)
    for agent in killed, running:
        report_back(t, spawn(t, agent), agent, "Launched.", status="async_launched")
    t.prompt(
        "<task-notification><task-id>k</task-id><status>killed</status></task-notification>", promptSource="system"
    )
    home.ingest(t, alone, lead, nested, broken, killed, running)
    report = home.lens("agent-tree")
    assert pick(report.rows, "agent", "tokens", "list_price_usd", "branch_price_usd", "outcome", "result") == [
        ("main", 100_000, approx(0.3), approx(0.51), None, None),
        ("└ reviewer", 20_000, approx(0.06), approx(0.09), "completed", "Looks right."),
        ("│ └ db", 10_000, approx(0.03), approx(0.03), "completed", "No schema."),
        ("└ Explore", 40_000, approx(0.12), approx(0.12), "failed", "API Error: 500"),
        ("└ Explore", None, None, None, "killed", None),
        ("└ Explore", None, None, None, "not recorded", None),
    ]
    assert report.totals == {
        "subagents": 5,
        "more_without_transcript": 0,
        "subagent_tokens": 70_000,
        "subagent_list_price_usd": approx(0.21),
    }


def test_agents_that_name_each_other_as_parent_are_both_listed(home):
    one, other = Transcript(agent="a"), Transcript(agent="b")
    for agent, parent in (one, "b"), (other, "a"):
        agent.answer(**usage(fresh=10_000, model="glm-4.6" if agent is other else "claude-sonnet-4-5"))
        home.write(agent.name.replace(".jsonl", ".meta.json"), {"parentAgentId": parent})
    home.ingest(one, other)
    assert pick(home.lens("agent-tree").rows, "agent_id", "list_price_usd", "branch_price_usd") == [
        (None, None, None),
        ("a", approx(0.03), None),
        ("b", None, None),
    ]
