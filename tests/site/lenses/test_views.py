import json
import re
from datetime import date, timedelta

import pytest

from backtrail.index.database import read_index
from backtrail.lenses.catalog import all_lenses, find_lens
from backtrail.lenses.reports import run_lens
from datasette_backtrail.lenses.views import fill_link
from datasette_backtrail.rendering.selection import Selection
from support.credentials import github_token
from support.homes import Transcript
from support.pages import csv_rows, gaps_in, links, plain, row_count
from support.sites import running_site

PROJECT = "/home/dev/code/checkout-api"


def report_of(site, name, **filters):
    with read_index(site.state.folder) as db:
        return run_lens(db, find_lens(site.state.folder, name), filters)


def test_every_lens_has_a_page_whose_links_find_rows(sample_site):
    for name, lens in all_lenses(sample_site.state.folder).items():
        assert "NOT measured" in sample_site.get(f"/backtrail/{name}").text
        rows = report_of(sample_site, name).rows
        for column, template in lens.links.items():
            row = next((row for row in rows if row[column]), None)
            if address := row and fill_link(template, row, Selection(), lens.values({})):
                assert not re.search('class="empty"|class="lens-answer">Nothing', sample_site.get(address).text), (
                    address
                )


@pytest.mark.parametrize("name", ["usage", "tools", "injected"])
def test_a_count_agrees_with_the_rows_that_it_links_to(sample_site, name):
    filters = {"project": PROJECT, "since": str(date.today() - timedelta(days=10))}
    body = sample_site.get(f"/backtrail/{name}", params=filters).text.partition("<tbody>")[2].partition("</tbody>")[0]
    counts = links(body)[:5]
    assert counts
    for address, count in counts:
        assert row_count(sample_site.get(f"{address}&_size=1&_nofacet=1")) == int(count), address


def test_a_secret_links_to_as_many_places_as_it_counts_also_within_a_project(home, site):
    sessions = [Transcript(name, cwd=f"/home/dev/{name}") for name in ("app", "shop")]
    for session in sessions:
        session.prompt(f"use {github_token()}")
    home.ingest(*sessions)
    ((address, count),) = [
        link for link in links(site.get("/backtrail/secrets?project=app").text) if "?fingerprint=" in link[0]
    ]
    assert int(count) == len(site.get(address.replace("?", ".json?")).json()["rows"]) == 2


def test_a_lower_bound_is_marked_in_the_total_and_in_its_row(home, site):
    session = Transcript()
    session.answer(tokens=(1, 700, 0, 0))
    home.ingest(session)
    assert "≥" not in site.get("/backtrail/usage").text
    session.wait(days=2)
    session.answer(tokens=(1, 31, 0, 0), message={"stop_reason": None})
    home.ingest(session)
    assert "output tokens ≥731" in plain(site.get("/backtrail/usage").text)
    for name, figure in ("usage", "≥ 31"), ("api_calls", "≥ 31"), ("sessions", "≥ 731"):
        page = site.get(f"/backtrail/{name}").text
        assert f">{figure}<" in page and "≥ 700" not in page


def test_a_subagents_lower_bound_marks_the_sums_that_hold_it_and_no_others(home, site):
    session, agent = Transcript(), Transcript(agent="a1")
    session.answer(tokens=(1, 700, 0, 0))
    agent.answer(tokens=(1, 31, 0, 0), message={"stop_reason": None})
    home.ingest(session, agent)
    for name, total in ("accounting", ">≥ 733<"), ("agent-tree", ">≥ $0.01<"):
        page = site.get(f"/backtrail/{name}").text
        assert "subagent tokens ≥32" in plain(page) and ">≥ 32<" in page and total in page
        assert ">701<" in page and "≥ 701" not in page and "≥701" not in plain(page)


def test_a_chart_says_when_it_leaves_rows_out(sample_site):
    assert "The chart is capped at 15 of" in sample_site.get("/backtrail/accounting").text
    assert "The chart is capped" not in sample_site.get("/backtrail/usage").text


def test_json_is_the_report_in_any_of_datasettes_shapes(sample_site):
    report = report_of(sample_site, "tools")
    envelope = sample_site.get("/backtrail/tools.json").json()
    assert [dict(zip(envelope["columns"], row, strict=True)) for row in envelope["rows"]] == report.rows
    assert (envelope["totals"], envelope["truncated"]) == (report.totals, False)
    assert sample_site.get("/backtrail/tools.json?_shape=objects").json()["rows"] == report.rows
    bare = sample_site.get("/backtrail/tools.json?_shape=array")
    assert bare.json() == report.rows
    assert json.loads(bare.headers["x-not-measured"]) == envelope["not_measured"] == report.as_json()["not_measured"]
    first = sample_site.get("/backtrail/tools.json?_shape=objects&_sort=tool&_size=1").json()
    assert [row["tool"] for row in first["rows"]] == [min(row["tool"] for row in report.rows)]
    assert first["truncated"]
    assert "capped" in gaps_in(first["not_measured"])


def test_a_lens_follows_the_index_and_its_csv_holds_no_formula(home, site):
    assert "They appear once Claude has used a tool" in site.get("/backtrail/tools").text
    session = Transcript()
    session.call("=cmd()")
    home.ingest(session)
    assert [row["tool"] for row in csv_rows(site.get("/backtrail/tools.csv"))] == ["'=cmd()"]


@pytest.mark.parametrize("query", ["project=nowhere", "since=soon", "_sort=nothing", "_page=x", "top=-1"])
def test_a_mistyped_filter_is_refused(sample_site, query):
    sample_site.get(f"/backtrail/usage?{query}", 400)


@pytest.mark.parametrize(
    ("template", "address"),
    [
        ("/backtrail/t?a={text}", "/backtrail/t?a=x%26y%23z&project=%2Fp&since=2026-03-01"),
        ("/backtrail/t?a={blank}&_day={day}", "/backtrail/t?a__isnull=1&_day=2026-03-02&project=%2Fp"),
        ("/backtrail/t?a=1&_since=", "/backtrail/t?a=1&project=%2Fp"),
        ("/backtrail/t?session_id={session_id}", "/backtrail/t?session_id=s1"),
        ("/-/request/{text}", "/-/request/x%26y%23z?project=%2Fp&since=2026-03-01"),
        ("/-/request/{blank}", None),
        ("{text}", None),
        ("//elsewhere.invalid/{text}", None),
    ],
)
def test_links_are_filled_as_text_and_carry_the_filters(template, address):
    row = {"text": "x&y#z", "blank": None, "day": "2026-03-02", "session_id": "s1"}
    assert fill_link(template, row, Selection("/p", "2026-03-01")) == address


def test_a_diff_stands_below_its_row_as_text_and_own_lenses_are_served_with_their_faults(home):
    t = Transcript()
    t.result(t.call("Edit", {"file_path": "/app/a.html", "old_string": "<b>", "new_string": "<script>"}))
    home.ingest(t)
    home.folder.lenses.write_text("mine: {title: Mine, sql: select tool from tool_calls}\nbad: {title: T}")
    with running_site(home.folder) as site:
        assert "<del>-&lt;b&gt;\n</del><ins>+&lt;script&gt;</ins>" in site.get("/backtrail/file-history").text
        listing = site.get("/-/lenses").text
        assert "/backtrail/mine" in listing and "it needs a title and sql" in listing
        assert site.get("/backtrail/mine.json?_shape=array").json() == [{"tool": "Edit"}]


def test_what_a_lens_is_about_needs_no_scrolling(sample_site):
    usage = sample_site.get("/backtrail/usage").text
    headings = re.findall(r'<th scope="col"[^>]* title="(\w+)', usage)
    assert set(find_lens(sample_site.state.folder, "usage").essential) <= set(headings[:7])
    result = next(row["result"] for row in report_of(sample_site, "agent-tree").rows if row["result"])
    below = re.findall(r'<tr class="below">(.*?)</tr>', sample_site.get("/backtrail/agent-tree").text, re.DOTALL)
    assert " ".join(result.split()) in map(plain, below)
