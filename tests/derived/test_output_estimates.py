"""An answer of 3,300 characters is 1,000 tokens by its length. Sonnet 4.5's output costs $15 a million."""

import json

import pytest
from pytest import approx

from support.homes import Transcript
from support.indexes import content_of
from support.lenses import usage

LONG = "x" * 3300


def unfinished(context=1000, output=1, **more):
    return usage(fresh=context, output=output, stop_reason=None, **more)


def estimates(home, *transcripts):
    home.ingest(*transcripts)
    return home.sql("select output_tokens, basis from output_estimates order by 1")


@pytest.mark.parametrize(
    ("recorded", "next_call", "expected"),
    [
        (1, usage(fresh=9000), (1000, "length")),
        (1, usage(fresh=1700), (700, "next call's growth")),
        (1, usage(fresh=1700, model="claude-haiku-4-5"), (1000, "length")),
        (1, usage(fresh=400), (1000, "length")),
        (800, usage(fresh=1700), (1000, "length")),
        (1200, usage(fresh=9000), (1200, "recorded count")),
    ],
)
def test_an_estimate_lies_between_the_recorded_count_and_the_growth(home, recorded, next_call, expected):
    t = Transcript()
    t.answer(LONG, **unfinished(output=recorded))
    t.answer(**next_call)
    assert estimates(home, t) == [expected]


def test_growth_is_no_bound_once_a_turns_thinking_may_have_been_dropped(home):
    t = Transcript()
    t.answer([{"type": "thinking", "thinking": LONG}, {"type": "text", "text": LONG}], **unfinished())
    t.prompt("go on")
    t.answer(**usage(fresh=2010))
    assert estimates(home, t) == [(2000, "length")]


def test_a_subagents_call_is_no_bound_for_the_main_conversation(home):
    t, agent = Transcript(), Transcript(agent="a1")
    t.answer(LONG, **unfinished())
    agent.answer(**usage(fresh=1100))
    assert estimates(home, t, agent) == [(1000, "length")]


def test_final_counts_calibrate_their_own_session_and_model_in_any_order(home):
    t, other = Transcript(), Transcript("other")
    t.answer(LONG, **unfinished(model="claude-haiku-4-5"))
    t.answer(LONG, **unfinished())
    other.answer(LONG, **unfinished())
    home.ingest(t, other)
    t.answer(LONG * 2, **usage(fresh=9000, output=4000))
    assert estimates(home, t) == [(1000, "length"), (1000, "length"), (1500, "length")]
    stepwise = content_of(home.folder)
    home.run("ingest", "--rebuild")
    assert content_of(home.folder) == stepwise


def test_the_estimate_stands_beside_the_bound_everywhere(home, site):
    t = Transcript()
    t.answer(LONG * 100, **unfinished(context=100_000, output=2))
    home.ingest(t)
    expected = {"estimated_output_tokens": 100_000, "list_price_usd": 0.30003, "estimated_price_usd": 1.8}
    summary = json.loads(home.run("summary", "--format", "json").output)
    assert summary["totals"]["output_tokens"] == 2 and summary["estimated"] == approx(expected)
    totals = home.lens("usage").totals
    assert totals["output_tokens"] == 2 and {name: totals[name] for name in expected} == approx(expected)
    for page in site.get("/").text, site.get("/-/session/s1").text:
        assert "about 100k" in page and "about $1.80" in page
    assert 'class="unrecorded" style="height: 100.0%"' in site.get("/").text


def test_no_price_is_not_a_price_of_nothing(home, site):
    t = Transcript()
    t.answer(LONG, **unfinished(model="glm-4.6"))
    t.answer(message={"usage": {}})
    home.ingest(t)
    for path in "/", "/-/session/s1", "/backtrail/usage", "/backtrail/call_costs":
        assert "$0.00" not in site.get(path).text, path
    assert "| list price | unknown |" in home.run("summary", "--format", "md").output
