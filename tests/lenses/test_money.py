"""Dollar figures are worked out by hand from Anthropic's list prices, per million tokens:

             input  output  cache read  5-minute write  1-hour write
Sonnet 4.5       3      15        0.30            3.75             6    (above 200,000: 6, 22.50, 0.60, 7.50, 12)
Haiku 4.5        1       5        0.10            1.25             2
Opus 4.6         5      25        0.50            6.25            10    (above 200,000 until 2026-03-13: input 10)
Opus 4.8         5      25                                              (fast: 10, 50)
"""

import copy
import sys
from datetime import UTC, datetime

import pytest
from pytest import approx

from support.homes import Transcript
from support.lenses import pick, usage


def price_of(home, *, start=datetime(2026, 3, 2, tzinfo=UTC), **counts):
    t = Transcript(start=start)
    t.answer(**usage(**counts))
    home.ingest(t)
    return home.lens("usage").totals["list_price_usd"]


def test_each_kind_of_token_has_its_own_price(home):
    cost = price_of(home, fresh=1000, output=2000, read=100_000, written=30_000, hour=10_000)
    assert cost == approx(0.003 + 0.03 + 0.03 + 0.075 + 0.06)


@pytest.mark.parametrize("read, expected", [(199_000, 0.003 + 0.0597), (199_001, 0.006 + 0.1194006)])
def test_a_long_context_raises_the_price_of_the_whole_call(home, read, expected):
    assert price_of(home, fresh=1000, read=read) == approx(expected)


@pytest.mark.parametrize("day, expected", [(12, 3.0), (13, 1.5)])
def test_a_call_has_the_price_of_its_day(home, day, expected):
    start = datetime(2026, 3, day, 12, tzinfo=UTC)
    assert price_of(home, start=start, fresh=300_000, model="claude-opus-4-6") == approx(expected)


@pytest.mark.parametrize(
    "model, counts, expected",
    [
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", {}, 0.1),
        ("claude-haiku-4-5@20251001", {}, 0.1),
        ("claude-sonnet-4-20250514", {}, 0.3),
        ("claude-3-5-haiku-20241022", {}, 0.08),
        ("claude-haiku-4-5", {"server_tool_use": {"web_search_requests": 3}}, 0.13),
        ("claude-opus-4-8", {"speed": "fast"}, 1.0),
        ("claude-opus-4-7", {"speed": "fast"}, 3.0),
        ("openrouter/anthropic/claude-3.5-haiku", {}, 0.08),
        ("anthropic.claude-3-5-sonnet-v2@20241022", {}, 0.3),
        ("claude-mythos-5-1", {"cache_read_input_tokens": 100_000}, 1.025),
        ("claude-opus-5-6", {}, 0.4),
        ("gpt-5-codex", {"cache_read_input_tokens": 100_000, "cache_creation_input_tokens": 100_000}, 0.2625),
        ("openai/gpt-5.4-2026-03-05", {}, 0.25),
        ("gpt-4o", {}, 0.25),
        ("gpt-5.4-max", {}, None),
        ("anthropic/claude-opus-4.6-fast", {}, None),
        ("claude-haiku-4-5", {"speed": "fast"}, None),
        ("claude-opus-4-10", {}, None),
        ("claude-sonnet-4-5-mini", {}, None),
        ("glm-4.6", {}, None),
    ],
)
def test_a_model_is_priced_under_any_of_its_names_and_never_as_a_look_alike(home, model, counts, expected):
    assert price_of(home, fresh=100_000, model=model, counts=counts) == (expected and approx(expected))


def test_an_unknown_model_is_counted_in_not_measured(home):
    t = Transcript()
    t.answer(**usage(fresh=100_000))
    t.answer(**usage(fresh=100_000, output=1, model="claude-opus-4-10"))
    home.ingest(t)
    report = home.lens("usage")
    assert pick(report.rows, "model", "list_price_usd", "unpriced_calls") == [
        ("claude-opus-4-10", None, 1),
        ("claude-sonnet-4-5", approx(0.3), 0),
    ]
    assert any(
        "One call has no list price" in gap.text and "claude-opus-4-10" in gap.text for gap in report.not_measured
    )


def test_a_priority_tier_is_priced_as_fast_mode(home):
    start = datetime(2026, 11, 2, tzinfo=UTC)
    assert price_of(home, start=start, fresh=100_000, model="gpt-5", counts={"speed": "fast"}) == approx(0.25)


def test_an_advisor_is_priced_as_its_own_model(home):
    advice = {"type": "advisor_message", "model": "claude-opus-4-6", "input_tokens": 100_000}
    assert price_of(home, fresh=100_000, counts={"iterations": [advice]}) == approx(0.3 + 0.5)


def test_the_price_list_is_loaded_only_for_a_new_model(home, monkeypatch):
    t = Transcript()
    t.answer(**usage(fresh=100_000))
    t.answer(**usage(fresh=100_000, model="glm-4.6"))
    home.ingest(t)
    monkeypatch.setitem(sys.modules, "genai_prices.data", None)
    t.answer(**usage(fresh=100_000))
    t.answer(**usage(fresh=100_000, model="glm-4.6"))
    home.ingest(t)
    assert home.lens("usage").totals["list_price_usd"] == approx(0.6)


STARTED = 1_772_445_600_000


def leave(transcript, usd, tokens, started=STARTED):
    by_model = {"claude-sonnet-4-5[1m]": {"inputTokens": tokens, "costUSD": usd}}
    transcript.state("cost-state", totalCostUSD=usd, startTime=started, modelUsage=by_model)


def fork_of(original, name):
    fork = Transcript(name, start=original.clock)
    for record in original.records:
        if "uuid" in record:
            fork.records.append(copy.deepcopy(record) | {"sessionId": name, "requestSessionId": original.session})
    return fork


@pytest.fixture
def family():
    original = Transcript("original")
    original.answer(**usage(fresh=100))
    leave(original, 1.0, 100)
    fork, branch = fork_of(original, "fork"), fork_of(original, "branch")
    fork.answer(**usage(fresh=50))
    leave(fork, 1.5, 150)
    # /branch copies the history too, but starts its total at zero.
    branch.answer(**usage(fresh=400))
    leave(branch, 4.0, 400, STARTED + 2000)
    original.wait(days=1)
    original.answer(**usage(fresh=20))
    leave(original, 1.2, 120)
    return original, fork, branch


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0)])
def test_the_clients_figure_counts_once_across_resumes_and_forks(home, family, order):
    for number in order:
        home.ingest(family[number])
    assert pick(home.lens("usage").rows, "day", "model", "client_cost_usd") == [
        ("2026-03-03", "claude-sonnet-4-5", approx(0.2)),
        ("2026-03-02", "claude-sonnet-4-5", approx(1.0 + 0.5 + 4.0)),
    ]


def test_a_fork_whose_original_is_missing_does_not_claim_what_it_inherited(home, family):
    home.ingest(*family[1:])
    report = home.lens("usage")
    assert report.totals["client_cost_usd"] == approx(4.0)
    assert any(gap.text.startswith("One fork began with the cost") for gap in report.not_measured)
