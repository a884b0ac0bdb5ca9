"""The lenses on books that the original harness wrote. Figures are its own lenses', unless a comment says why not."""

import json
import statistics
from collections import Counter
from datetime import date
from pathlib import Path

import pytest

from support.books import harness_book
from support.harness import Harness

SKILLS = ("research", "plan", "test", "git", "cook", "code-review", "fix", "docs", "triage", "_shared")
CHAINS = """chains:
  - [hs:plan, hs:cook]
  - [hs:cook, hs:test]
  - [hs:test, hs:cook]
  - [hs:triage, hs:fix]
  - [hs:cook, hs:code-review]
  - [hs:code-review, hs:git]
"""
LENSES = "gates workflow skill-usage reliability perf-trend subagent-outcomes session-shape risk-flags observations"


def lay_out(harness):
    for name, data in harness_book("intact").items():
        harness.write(f"state/{name}", data)
    for path in Path(__file__).with_name("harness_telemetry").iterdir():
        harness.write(f"state/telemetry/{path.name}", path.read_bytes())
    for skill in SKILLS:
        harness.write(f"plugins/hs/skills/{skill}/SKILL.md", f"---\nname: hs:{skill}\n---\n")
    harness.write("data/skill-chains.yaml", CHAINS)
    harness.ingest()
    return harness


@pytest.fixture
def harness(home, tmp_path):
    return lay_out(Harness(home, tmp_path / "shop"))


def test_gates(harness):
    assert harness.home.lens("gates").totals == {"passed": 6, "blocked": 7, "advisory": 3, "skipped": 3}
    rows = harness.rows("gates", "hook actor decisions blocked block_pct verdict")
    assert Counter(hook for hook, _, count, *_ in rows for _ in range(count)) == {"gate_stage": 15, "write_guard": 4}
    assert ("gate_stage", "user:dev@example.com", 8, 2, 25.0, "sometimes blocks") in rows
    assert ("gate_stage", "ci", 3, 0, None, "too few to judge") in rows


def test_workflow(harness):
    assert harness.rows("workflow", "chain sessions verdict undeclared_hops") == [
        # The harness calls this one a deviation, though both of its hops are declared.
        ("plan → cook → test", 3, "as declared", None),
        ("cook → git", 2, "deviates", "cook → git"),
        ("plan → cook", 2, "as declared", None),
        ("cook → hs:critique", 1, "deviates", "cook → hs:critique"),
        ("cook → test", 1, "as declared", None),
        ("docs", 1, "one skill", None),
        ("other:lint → fix", 1, "deviates", "other:lint → fix"),
        ("test → test → cook", 1, "deviates", "test → test"),
        ("triage → fix", 1, "as declared", None),
        ("code-review → git", 0, "declared, never ran", None),
        ("cook → code-review", 0, "declared, never ran", None),
    ]
    assert set(harness.rows("workflow", "listed_not_invoked invoked_not_listed")) == {(None, None)}


def test_skill_usage(harness):
    rows = harness.rows("skill_usage", "skill invocations verdict")
    used = {"cook": 10, "test": 6, "plan": 5, "fix": 2, "git": 2, "docs": 1, "triage": 1, "other:lint": 1}
    assert {skill: count for skill, count, _ in rows if count} == used
    unused = {"code-review": "never used", "research": "never used", "hs:critique": "off"}
    assert {skill: verdict for skill, count, verdict in rows if not count} == unused


def test_reliability(harness):
    columns = "script runs failures failure_pct p50_ms p95_ms"
    assert harness.rows("reliability", columns, since="2026-03-01") == [
        ("e2e/smoke.sh", 6, 2, 33.3, 921, 934),
        ("scripts/build_index.py", 12, 0, 0, 334, 366),
        ("scripts/lint_plan.py", 12, 0, 0, 44, 46),
    ]
    # The harness never reads the twelve runs of February in the .bak.
    assert ("scripts/lint_plan.py", 24) in harness.rows("reliability", "script runs")


def test_perf_trend(harness):
    rows = harness.rows(
        "perf-trend", "script samples earlier_p95_ms later_p95_ms change_pct regressed", since="2026-03-01"
    )
    assert rows[:2] == [("scripts/build_index.py", 12, 219, 373, 70.3, 1), ("scripts/lint_plan.py", 12, 46, 46, 0, 0)]
    assert (*rows[2][:2], *rows[2][4:]) == ("e2e/smoke.sh", 3, None, None)
    harness.home.run("lens", "perf-trend", exit_code=0)


def test_subagent_outcomes(harness):
    assert harness.rows("subagent-outcomes", "agent_type runs success api_error timeout blocked unknown known_pct") == [
        ("general-purpose", 5, 2, 0, 1, 1, 1, 80),
        ("hs:reviewer", 5, 3, 1, 0, 0, 1, 80),
        ("Explore", 2, 0, 0, 0, 1, 1, 50),
    ]


def test_session_shape(harness):
    """The harness takes each of the 15 running totals for a session. These are the last totals of the 12."""
    totals = map(json.loads, harness_book("intact")["telemetry/sessions.jsonl"].splitlines())
    sessions = {total["session"]: total for total in totals}.values()
    lengths = sorted(1000 * session["duration_s"] for session in sessions)
    tools = sum((Counter(session["tools"]) for session in sessions), Counter())
    [row] = harness.home.lens("session-shape").rows
    assert (row["sessions"], row["active_days"], row["top_actor"]) == (12, 5, "user:dev@example.com")
    assert (row["p50_length_ms"], row["p90_length_ms"]) == (statistics.median_high(lengths), lengths[round(0.9 * 11)])
    assert (row["files_modified"], row["subagents"]) == (sum(session["files_modified"] for session in sessions), 12)
    assert row["top_tools"] == ", ".join(f"{tool} {calls}" for tool, calls in tools.most_common())


def test_risk_flags(harness):
    assert harness.rows("risk-flags", "target times sessions verdict") == [
        ("harness/data/stage-policy.yaml", 3, 3, "recurs"),
        ("harness/data/harness-hooks.yaml", 2, 2, "recurs"),
    ]


def test_observations(harness):
    assert harness.rows("observations", "signal observations skills") == [
        ("trigger-near-miss", 3, "hs:cook 2, hs:test 1"),
        ("gate-repeat-block", 2, "hs:plan 2"),
        ("thin-evidence", 1, "hs:plan 1"),
    ]


def test_days_and_top(harness):
    back_to_the_seventh = str((date.today() - date(2026, 3, 7)).days + 1)
    assert harness.rows("skill-usage", "skill invocations", days=back_to_the_seventh, top="2") == [
        ("test", 3),
        ("cook", 2),
    ]
    for lens in LENSES.split():
        verdicts = harness.rows(lens, "verdict", since="2026-03-07", top="1")
        assert verdicts == [("in use" if lens == "skill-usage" else "too few to judge",)], lens


def test_a_second_checkout_of_the_books_changes_no_total(harness, tmp_path):
    def totals():
        return [harness.home.lens(lens).totals for lens in LENSES.split()]

    once = totals()
    lay_out(Harness(harness.home, tmp_path / "worktree"))
    assert totals() == once
