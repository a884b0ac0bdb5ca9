import csv
import io
import json

import pytest

from backtrail.errors import BacktrailError
from support.homes import Transcript, as_lines
from support.lenses import pick, says


@pytest.fixture
def two_projects(home):
    app, site, agent = Transcript("s1"), Transcript("s2", cwd="/home/dev/site"), Transcript("s1", agent="a1")
    app.prompt("x" * 60)
    app.attach("date", "y" * 25)
    app.answer("z" * 10, tokens=(10, 20, 300, 70))
    agent.answer("z" * 5, tokens=(1, 2, 90, 7))
    site.wait(days=1)
    site.prompt("no answer came")
    site.attach("date", "y" * 15)
    site.attach("skill_listing", "y" * 60)
    home.ingest(app, site, agent)
    return home


def test_usage(two_projects):
    columns = "day", "project", "calls", "input_tokens", "output_tokens", "cache_read_tokens", "cache_creation_tokens"
    assert pick(two_projects.lens("usage").rows, *columns) == [("2026-03-02", "/home/dev/app", 2, 11, 22, 390, 77)]
    assert two_projects.lens("usage", project="site").rows == []
    assert two_projects.lens("usage", since="2026-03-03").rows == []


def test_accounting_falls_back_to_bytes_where_no_usage_is_recorded(two_projects):
    columns = "session_id", "basis", "subagent_pct", "multiplier", "fresh_tokens", "cached_tokens", "injected_pct"
    assert pick(two_projects.lens("accounting").rows, *columns) == [
        ("s1", "tokens (measured)", 20.0, 1.25, 110, 390, 25.0),
        ("s2", "bytes (estimated)", 0.0, 1.0, None, None, 84.3),
    ]


def test_accounting_leaves_a_side_blank_that_ran_and_left_no_transcript(home):
    lost, refused, orphan = Transcript("lost"), Transcript("refused"), Transcript("orphan", agent="a1")
    lost.result(lost.call("Agent", tokens=(300, 0, 0, 0)))
    refused.result(refused.call("Agent", tokens=(200, 0, 0, 0)), "User rejected tool use", is_error=True)
    orphan.answer(tokens=(100, 0, 0, 0))
    home.ingest(lost, refused, orphan)
    report = home.lens("accounting")
    assert pick(report.rows, "session_id", "main_tokens", "subagent_tokens", "subagent_pct", "multiplier") == [
        ("lost", 300, None, None, None),
        ("refused", 200, 0, 0.0, 1.0),
        ("orphan", None, 100, None, None),
    ]
    assert says(report, "One subagent was started, and no transcript can be tied to it")
    assert pick(home.lens("agent-tree").rows, "agent_id", "tokens") == [(None, None), ("a1", 100)]
    assert says(home.lens("session-shape"), "One session speaks only through its subagents or a fork, and is left out")


def test_problems_found_lists_a_torn_line_and_not_a_blank_one(home):
    t = Transcript()
    first, second = (as_lines([t.prompt(text)]) for text in ("one", "two"))
    home.write(t.name, first + b"\n" + b'{"type":"us\n' + second)
    home.ingest()
    assert pick(home.lens("problems-found").rows, "kind", "source_line") == [("damaged_line", 3)]


def test_injected(two_projects):
    assert pick(two_projects.lens("injected").rows, "kind", "pieces", "sessions", "chars", "share_pct") == [
        ("skill_listing", 1, 1, 60, 60.0),
        ("date", 2, 2, 40, 40.0),
    ]


def test_tools(home):
    t = Transcript()
    for seconds, text, is_error in (4, "ok", 0), (99, "User rejected tool use", 1), (0, "ok", 0), (2, "Exit code 1", 1):
        call = t.call("Bash")
        t.wait(seconds=seconds)
        t.result(call, text, bool(is_error))
    t.call("Bash")
    home.ingest(t)
    assert pick(home.lens("tools").rows, "calls", "errors", "refused", "no_result", "error_pct", "median_ms") == [
        (5, 1, 1, 1, 33.3, 4000)
    ]


@pytest.mark.parametrize("name, value", [("project", "ap"), ("since", "03/02/2026"), ("days", "0"), ("top", "x")])
def test_a_mistyped_filter_is_refused_rather_than_answered_with_nothing(two_projects, name, value):
    with pytest.raises(BacktrailError, match=name):
        two_projects.lens("usage", **{name: value})


def test_a_capped_result_says_so_and_its_totals_cover_every_row(two_projects):
    answer = json.loads(two_projects.run("lens", "injected", "--top", "1", "--format", "json").stdout)
    assert (len(answer["rows"]), answer["capped"], answer["totals"]["chars"]) == (1, True, 100)
    assert "first 1 of 2 rows" in answer["not_measured"][0]["text"]


@pytest.mark.parametrize("command", [("summary",), ("lens", "usage"), ("lens", "all")])
@pytest.mark.parametrize("form", ["md", "table"])
def test_every_report_ends_with_what_it_did_not_measure(two_projects, command, form):
    ending = two_projects.run(*command, "--format", form).stdout.rpartition("NOT measured\n")[2]
    assert "billed" in ending
    assert all(line.startswith(("- ", "<details>", "</details>")) for line in ending.splitlines() if line)


def test_transcript_text_stays_text_in_every_format(home):
    t = Transcript()
    t.call("=cmd|\x1b[2J<b>[red]")
    home.ingest(t)
    printed = {form: home.run("lens", "tools", "--format", form, color=True).stdout for form in ("md", "csv", "table")}
    assert all("\x1b[2J" not in text for text in printed.values())
    assert r"=cmd\|\u001b\[2J\<b\>\[red\]" in printed["md"]
    assert "[red]" in printed["table"]
    assert list(csv.reader(io.StringIO(printed["csv"])))[1][0].startswith("'=cmd")
