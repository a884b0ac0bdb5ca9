"""Over every lens at once: no filter is ignored, and what is unknown does not read as zero."""

import json
import re
from datetime import UTC, datetime

import pytest

from backtrail.errors import BacktrailError
from backtrail.ingest.one_pass import Request, ingest
from backtrail.lenses.definitions import built_in_lenses
from backtrail.lenses.metadata import bundled_metadata
from backtrail.parser.claims import CLAUDE_HOME, Root
from backtrail.places import DataFolder
from backtrail.sample.store import ingest_sample
from support.homes import Home, Transcript
from support.mcp_clients import Asker, text_of
from support.sites import running_site

LENSES = built_in_lenses()
MISTAKES = [
    ({"colour": "red"}, "colour"),
    ({"session": "nonesuch"}, "no session nonesuch"),
    ({"home": "nonesuch"}, "no home called nonesuch"),
    ({"project": "nonesuch"}, "no project called nonesuch"),
    ({"since": "2026-03-02", "until": "2026-03-01"}, "is after the last"),
]


def indexed(scratch, *transcripts):
    home = Home(scratch / "small", DataFolder(scratch / "data"))
    home.ingest(*transcripts, named=(Root(CLAUDE_HOME, home.path),), discover=False)
    return home


def one_call():
    """A refused call of a model without a price, in a version that records no permission mode."""
    t = Transcript("lonely", start=datetime(2025, 1, 6, 10, tzinfo=UTC))
    t.prompt("Clean up.")
    call = t.call("Bash", {"command": "rm -r build"}, message={"model": "no-such-model", "stop_reason": None})
    t.result(call, "The user doesn't want to proceed with this tool use.", is_error=True)
    return t


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return indexed(tmp_path_factory.mktemp("alone").resolve(), one_call())


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    return indexed(tmp_path_factory.mktemp("bare").resolve())


@pytest.fixture(scope="module")
def together(tmp_path_factory, alone):
    """The same session beside the whole sample."""
    scratch = tmp_path_factory.mktemp("together").resolve()
    home = Home(scratch / "claude", ingest_sample(scratch, datetime(2026, 3, 20, 17, tzinfo=UTC)))
    ingest(home.folder, Request(named=(Root(CLAUDE_HOME, alone.path),), discover=False))
    return home


def answer(report):
    """Less what belongs to no session: declared chains, a harness's catalogue, and the problems of books."""
    rows = [row for row in report.rows if row.get("sessions") != 0 and row.get("kind") != "rewritten"]
    return [{name: value for name, value in row.items() if name != "source_id"} for row in rows]


def caveats(report):
    """Less those about books, which belong to no session and so stay in view."""
    return [gap.text for gap in report.not_measured if not re.search("rewritten on disk|trace book", gap.text)]


# What changed with a version is known from all sessions that ran it.
@pytest.mark.parametrize("name", sorted(LENSES.keys() - {"upgrades", "upgrade-diff"}))
def test_a_filter_gives_what_an_index_of_only_those_rows_would(alone, together, name):
    expected = alone.lens(name)
    for filters in {"session": "lone"}, {"home": "small"}, {"project": "app"}, {"until": "2025-01-31"}:
        report = together.lens(name, **filters)
        assert answer(report) == answer(expected), filters
        assert caveats(report) == caveats(expected), filters
        assert report.totals == expected.totals or not expected.rows, filters
        assert report.rows or report.empty.had_data == expected.empty.had_data, filters


@pytest.mark.parametrize("name", LENSES)
def test_a_mistaken_filter_is_refused_in_the_terminal(alone, monkeypatch, name):
    monkeypatch.setenv("BACKTRAIL_HOME", str(alone.folder.path))
    for filters, cause in MISTAKES:
        options = [word for pair in filters.items() for word in ("-p", *pair)]
        assert cause in alone.run("lens", name, *options, exit_code=1).stderr


def test_a_mistaken_filter_is_refused_on_the_site(alone):
    with running_site(alone.folder) as site:
        for filters, cause in MISTAKES:
            for name in LENSES:
                assert cause in site.get(f"/backtrail/{name}.json", 400, params=filters).text
            assert cause in site.get("/backtrail/usage", 400, params=filters).text
            site.get("/backtrail/usage.csv", 400, params=filters)
            site.get("/backtrail/spend", 400, params=filters)


def test_a_mistaken_filter_is_refused_in_mcp(alone):
    ask = Asker(alone.folder, "/home/dev/app")
    cases = [(name, *mistake) for name in LENSES for mistake in MISTAKES]
    results = ask.results(*(("run_lens", {"name": name, "parameters": filters}) for name, filters, _ in cases))
    for (name, _, cause), result in zip(cases, results, strict=True):
        assert result.is_error, name
        assert cause in text_of(result), name
    assert "summary does not take project" in ask.refusal("summary", project="app")
    assert "run_lens does not take since" in ask.refusal("run_lens", name="usage", since="2026-01-01")
    assert "no session nonesuch" in ask.refusal("query_agents", session_id="nonesuch")


def test_all_lenses_leave_out_those_that_cannot_heed_a_filter_and_say_so(alone, monkeypatch):
    monkeypatch.setenv("BACKTRAIL_HOME", str(alone.folder.path))
    printed = json.loads(alone.run("lens", "all", "-p", "fingerprint", "0", "--format", "json").stdout)
    assert [each["lens"] for each in printed["lenses"]] == ["secrets", "secret-places"]
    assert "do not take fingerprint, and were left out: usage" in printed["not_measured"][0]["text"]
    for filters, cause in MISTAKES:
        options = [word for pair in filters.items() for word in ("-p", *pair)]
        assert cause in alone.run("lens", "all", *options, exit_code=1).stderr


def test_a_session_is_named_by_its_id_or_a_start_that_no_other_has(home):
    transcripts = [Transcript(name) for name in ("s1", "s10", "s20")]
    for t in transcripts:
        t.answer()
    home.ingest(*transcripts)
    assert [home.lens("usage", session=name).totals["calls"] for name in ("s1", "s2")] == [1, 1]
    with pytest.raises(BacktrailError, match="Several sessions start with s,"):
        home.lens("usage", session="s")


@pytest.mark.parametrize("name", LENSES)
def test_an_empty_index_gives_no_all_clear(bare, name):
    assert "looks_at" in bundled_metadata()["databases"]["backtrail"]["queries"][name]
    report = bare.lens(name)
    assert (report.totals, report.empty.heading) == ({}, "Nothing to look at")


@pytest.mark.parametrize("name", LENSES)
def test_days_without_a_session_give_no_all_clear(alone, name):
    assert alone.lens(name, until="2024-01-01").empty.heading == "Nothing to look at"


@pytest.mark.parametrize("name", LENSES)
def test_what_was_not_priced_or_recorded_is_not_zero(alone, name):
    report = alone.lens(name)
    for row in report.totals, *report.rows:
        unknown = [column for column in row if re.search("_usd$|^bypassed_calls$|^permission_ms$", column)]
        assert [column for column in unknown if row[column] is not None] == []


def test_calls_without_usage_are_not_zero_tokens(home):
    t, agent = Transcript(), Transcript(agent="a1")
    for each in t, agent:
        each.prompt("Go.")
        each.answer(message={"usage": None})
    home.ingest(t, agent)
    for name in LENSES:
        report = home.lens(name)
        zeros = [key for row in (report.totals, *report.rows) for key in row if "tokens" in key and row[key] == 0]
        assert zeros == [], name
    assert "| output tokens | unknown |" in home.run("summary", "--format", "md").stdout


def test_an_empty_lens_says_which_kind_it_is_on_every_surface(alone, monkeypatch):
    monkeypatch.setenv("BACKTRAIL_HOME", str(alone.folder.path))
    with running_site(alone.folder) as site:
        for name, words in ("missed-calls", "Nothing to look at"), ("anomalies", "Nothing found"):
            assert words in alone.run("lens", name, "--format", "table").stdout
            assert words in alone.run("lens", name, "--format", "md").stdout
            assert words in site.get(f"/backtrail/{name}").text
            assert site.get(f"/backtrail/{name}.json").json()["empty"]["had_data"] == (words == "Nothing found")
            assert words in Asker(alone.folder, None)("run_lens", name=name)["data"]["empty"]
        assert [path for path in ("/", "/backtrail/usage", "/-/session/lonely") if "$0" in site.get(path).text] == []


def test_one_word_has_one_number(together, monkeypatch):
    monkeypatch.setenv("BACKTRAIL_HOME", str(together.folder.path))
    summary = json.loads(together.run("summary", "--format", "json").stdout)
    figures = summary["totals"] | summary["estimated"] | summary["parts"]["tool_errors"]
    assert {total: sum(parts.values()) for total, parts in summary["parts"].items()}.items() <= figures.items()
    # Each lens counts the sessions in which it found something.
    del figures["sessions"]
    for name in LENSES:
        totals = together.lens(name, **({"include_self": "1"} if LENSES[name].takes("include_self") else {})).totals
        shared = totals.keys() & figures.keys()
        assert {word: totals[word] for word in shared} == pytest.approx({word: figures[word] for word in shared}), name


def test_pages_count_their_caveats_in_the_rows_that_they_show(together):
    with running_site(together.folder) as site:
        for path in (
            "/?project=app",
            "/backtrail/api_calls?session_id=lonely",
            "/backtrail/api_calls.json?_until=2025-01-31",
            "/backtrail/sessions?project=app",
            "/backtrail/spend?home=small",
        ):
            assert "1 of 1 calls has only a lower bound" in site.get(path).text, path
        gaps = site.get("/backtrail/usage.json?home=small").json()["not_measured"]
        rows = next(gap["rows"] for gap in gaps if "lower bound" in gap["text"])
        assert len(site.get(rows.replace("?", ".json?")).json()["rows"]) == 1
        assert "_session=lonely" in site.get("/backtrail/tools?session=lonely").text.partition("<table")[2]
