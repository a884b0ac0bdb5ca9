import pytest
from pytest import approx

from support.homes import Transcript
from support.lenses import says, usage

GLM = "prices:\n  glm-4.6: {input: 0.6, output: 2, cache_read: 0.1, fast_factor: 2}\n"


def prices_file(home):
    return home.folder.path / "prices.yml"


def costs(home, prices, *calls):
    t = Transcript()
    for call in calls:
        t.answer(**usage(fresh=100_000, **call))
    home.folder.create()
    prices_file(home).write_bytes(prices if isinstance(prices, bytes) else prices.encode())
    home.ingest(t)
    return [usd for (usd,) in home.sql("select round(list_price_usd, 6) from call_costs order by timestamp")]


@pytest.mark.parametrize("saved", [GLM, GLM.replace("\n", "\r\n").encode("utf-8-sig"), GLM.encode("utf-16")])
def test_own_prices_cover_every_spelling_and_a_missing_rate_is_not_zero(home, saved):
    calls = [
        {"model": "z-ai/GLM-4.6", "read": 100_000, "output": 10_000},
        {"model": "glm-4.6", "counts": {"speed": "fast"}},
        {"model": "glm-4.6", "written": 1},
    ]
    assert costs(home, saved, *calls) == [0.09, 0.12, None]


def test_aliases_and_own_prices_come_before_the_list(home):
    prices = """
        aliases: {smart: claude-opus-4-6, cheap: claude-haiku-4-5, lost: nothing-known}
        prices:
          claude-haiku-4-5: {input: $0.50, output: 1}
          eu.anthropic.claude-sonnet-4-5: {input: 3.3, output: 16.5}
    """
    models = "smart", "cheap", "lost", "eu.anthropic.claude-sonnet-4-5", "claude-sonnet-4-5"
    assert costs(home, prices, *({"model": model} for model in models)) == [0.5, 0.05, None, 0.33, 0.3]


def test_a_change_prices_every_call_again_and_parses_nothing(home):
    assert costs(home, "# none yet\n", {"model": "glm-4.6"}) == [None]
    for prices, expected in (GLM, approx(0.06)), (None, None):
        prices_file(home).write_text(prices) if prices else prices_file(home).unlink()
        outcome = home.ingest()
        assert not outcome.rebuilt and outcome.bytes_indexed == 0
        assert home.lens("usage").totals["list_price_usd"] == expected


@pytest.mark.parametrize(
    ("prices", "message"),
    [
        (GLM.replace("0.6", "0,6"), "line 2, '6' means nothing here; write decimals with a point"),
        (GLM.replace("0.6", "-1"), "line 2, input of glm-4.6 must be a number"),
        (GLM.replace("0.6", ".nan"), "must be a number"),
        (GLM.replace("output: 2, ", ""), "glm-4.6 has no rate for output"),
        (GLM.replace("cache_read", "cached"), "'cached' means nothing here; use input, output, cache_read"),
        (GLM + "  GLM-4.6: {input: 1, output: 1}", "line 3, glm-4.6 is given twice"),
        (GLM + "aliases: {glm-4.6: gpt-5}", "both prices and an alias"),
        ("aliases: {a: [b]}", "the alias a must name one model"),
        ("aliases: {a: b, b: gpt-5}", "a names b, which is an alias too"),
        ("- glm-4.6", "line 1, expected `prices:` or `aliases:`"),
        (GLM.replace("  ", "\t"), "line 2 is not valid YAML"),
        (b"# caf\xe9\n", "not text in UTF-8"),
        pytest.param("#" * 300_000, "larger than 200 kB", id="large"),
    ],
)
def test_a_bad_file_is_named_and_stops_no_ingest(home, prices, message):
    assert costs(home, prices, {"model": "glm-4.6"}, {}) == [None, 0.3]
    assert message in home.run("ingest").output
    assert says(home.lens("usage"), message)
    prices_file(home).write_text(GLM)
    assert "prices.yml" not in home.run("ingest").output
    assert not says(home.lens("usage"), message)
