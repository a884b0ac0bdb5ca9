"""Each case is a small Claude home that shows a fault which other readers of these files have had."""

import json
import shutil
import time
from pathlib import Path

import pytest

CASES = Path(__file__).parents[2] / "data" / "cases"


def lay(home, case):
    shutil.copytree(CASES / case, home.path, dirs_exist_ok=True)
    home.ingest()


@pytest.mark.parametrize("case", sorted(path.name for path in CASES.iterdir()))
def test_totals(home, case):
    lay(home, case)
    expected = json.loads((CASES / case / "expected.json").read_text())
    why = expected.pop("why")
    assert {name: value for name, value in home.totals().items() if name in expected} == expected, why


@pytest.mark.parametrize(
    "zone, days",
    [("UTC", ["2026-07-02", "2026-07-01"]), ("America/Los_Angeles", ["2026-07-01"]), ("Asia/Tokyo", ["2026-07-02"])],
)
def test_days_are_those_of_the_viewer(home, monkeypatch, zone, days):
    lay(home, "utc-midnight")
    monkeypatch.setenv("TZ", zone)
    time.tzset()
    report = home.lens("usage")
    assert ([row["day"] for row in report.rows], report.time_zone) == (days, zone)
    assert sum(row["calls"] for row in home.lens("usage", since=days[0]).rows) == 2 // len(days)


def test_an_advisor_spends_under_its_own_model(home):
    lay(home, "advisor-iterations")
    rows = home.lens("usage").rows
    assert sorted((row["calls"], row["input_tokens"]) for row in rows) == [(0, 9000), (1, 15)]


def test_an_unfinalised_count_is_named_as_a_lower_bound(home):
    lay(home, "never-finalised-usage")
    assert any("1 of 1 calls" in gap.text and gap.rows for gap in home.lens("usage").not_measured)


def test_an_inline_agent_is_tied_to_its_call(home):
    lay(home, "inline-sidechain")
    assert home.sql("select layout, tool_use_id, link_basis, api_calls, output_tokens from agents") == [
        ("inline", "toolu_a", "same prompt", 1, 11)
    ]
    assert home.sql("select prompts from sessions") == [(1,)]


def test_agents_are_found_in_every_layout(home):
    lay(home, "subagent-layouts")
    assert home.sql("select layout from agents order by agent_id") == [
        ("subagents folder",),
        ("workflow",),
        ("beside session",),
    ]
