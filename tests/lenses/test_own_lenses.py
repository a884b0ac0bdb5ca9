import json
import re
from pathlib import Path

import pytest

from backtrail.lenses import reports
from backtrail.lenses.catalog import all_lenses, lens_faults
from support.homes import Transcript
from support.sites import running_site

GOOD = """
good:
  title: Which tools ran?
  sql: select tool from tool_calls where :project in ('', project);
"""


@pytest.fixture
def mine(home):
    t = Transcript()
    t.result(t.call("Bash", {"command": "git status"}))
    home.ingest(t)

    def write(content):
        home.folder.lenses.write_bytes(content.encode() if isinstance(content, str) else content)
        return home

    return write


@pytest.mark.parametrize(
    "content",
    [
        GOOD,
        GOOD.replace("\n", "\r\n").encode("utf-8-sig"),
        GOOD.encode("utf-16"),
        "databases:\n  backtrail:\n    queries:" + GOOD.replace("\n", "\n      "),
    ],
)
def test_an_own_lens_is_listed_and_runs_however_the_file_was_saved(mine, content):
    home = mine(content)
    assert re.search(r"Your own\n +good +Which tools ran\?", home.run("lens").stdout)
    report = home.lens("good", project="app")
    assert report.rows == [{"tool": "Bash"}]
    assert any("grades none" in gap.text for gap in report.not_measured)


@pytest.mark.parametrize("end", [" -- why", "; -- why; not", ";\n/* why */\n-- and why", " /* open"])
def test_a_query_may_end_in_a_comment(mine, end):
    look = {"level": "note", "text": "{n}", "sql": "select count(*) as n from lens" + end}
    lens = {"title": "T", "sql": "select '--;' as a" + end, "totals": "select a from lens" + end, "worth_a_look": look}
    assert mine(json.dumps({"own": lens})).lens("own").totals == {"a": "--;"}


def test_a_small_figure_does_not_read_as_zero(mine):
    home = mine("own: {title: T, sql: 'select 0.0004 as a, 0.00002 as b_usd, 0.03 as c_pct, 0.0 as d, -0.0012 as e'}")
    assert "| 0.0004 | $0.00002 | 0.03% | 0.00 | -0.0012 |" in home.run("lens", "own", "--format", "md").stdout


def test_the_site_carries_to_a_lens_only_the_filters_that_it_takes(mine):
    home = mine(GOOD + "  worth_a_look: {level: note, text: look}")
    with running_site(home.folder) as site:
        for path in "/", "/-/lenses":
            page = site.get(f"{path}?project=/home/dev/app&since=2026-01-01").text
            assert set(re.findall(r'href="(/backtrail/good[^"]*)"', page)) == {
                "/backtrail/good?project=%2Fhome%2Fdev%2Fapp"
            }
        assert "does not take since" in site.get("/backtrail/good?since=2026-01-01", 400).text


def test_the_example_in_the_manual_works(mine):
    manual = Path(__file__).parents[2] / "docs" / "own-lenses.md"
    home = mine(re.search(r"```yaml\n(.*?)```", manual.read_text(), re.DOTALL)[1])
    assert lens_faults(home.folder) == []
    assert home.lens("git-commands").totals == {"runs": 1}


@pytest.mark.parametrize(
    "bad, cause",
    [
        ("bad: {title: T}", "needs a title and sql"),
        ("bad: {title: T, sql: select 1, write: true}", "write is not a key"),
        ("bad: {title: T, sql: select 1, not_measured: all}", "not_measured must be a list"),
        ("bad: {title: T, sql: select 1, grades: {n: guessed}}", "grade of n must start with"),
        ("bad: {title: T, sql: select 1, links: {n: 'javascript:go()'}}", "within the site"),
        ("bad: {title: T, sql: select 1, chart: {data: {url: /x}}}", "no url"),
        ("bad: {title: T, sql: select nope from sessions}", "no such column: nope"),
        ("bad: {title: T, sql: select 1, totals: select nope from lens}", "totals cannot be run"),
        ("bad: {title: T, sql: delete from sessions}", "must be one SELECT"),
        ("bad: {title: T, sql: vacuum into 'copy.db'}", "must be one SELECT"),
        ("bad: {title: T, sql: attach 'archive.db' as a}", "must be one SELECT"),
        ("bad: {title: T, sql: select 1; select 2}", "one statement at a time"),
        ("bad: {title: T, sql: select 1, totals: delete from sessions}", "must be one SELECT"),
        ("bad: {title: T, sql: select 1, worth_a_look: {level: loud, text: x}}", "must be one of alarm"),
        ("bad: {title: T, sql: select 1, worth_a_look: {level: note}}", "needs a text"),
        ("bad: {title: T, sql: select 1, worth_a_look: {level: note, txt: x}}", "txt is not a key"),
        ("bad: {title: T, sql: select 1, worth_a_look: {level: note, text: x, sql: select 1}}", "a column called n"),
        ("bad: {title: T, sql: select 1, worth_a_look: {level: note, text: '{m}'}}", "names {m}"),
        ("bad: {title: T, sql: select 1, worth_a_look: {level: note, text: '{n'}}", "cannot be filled in"),
        ("bad: {title: T, sql: select 1, looks_at: nope}", "no such table: nope"),
        ("sessions: {title: T, sql: select 1}", "a table has that name"),
        ("tool-calls: {title: T, sql: select 1}", "a table has that name"),
        ("usage: {title: T, sql: select 1}", "a built-in lens has that name"),
        ("My Lens: {title: T, sql: select 1}", "a name takes small letters"),
    ],
)
def test_a_bad_lens_is_left_out_with_its_cause(home, bad, cause):
    home.folder.create()
    home.folder.lenses.write_text(GOOD + bad)
    (fault,) = lens_faults(home.folder)
    assert cause in fault and "lenses.yml" in fault
    assert [name for name, lens in all_lenses(home.folder).items() if lens.own] == ["good"]


@pytest.mark.parametrize(
    "content, cause",
    [
        ("good:\n\ttitle: T", "line 2 is not valid YAML"),
        ("- title: T", "must give each lens a name"),
        ("title: T\nsql: select 1", "must give each lens a name"),
        (GOOD + GOOD, "two lenses called good"),
        (GOOD.replace("ran", "rän").encode("latin-1"), "not text in UTF-8"),
        ("#" * 1_000_001, "larger than 1 MB"),
    ],
    ids=range(6),
)
def test_a_bad_file_names_its_cause_and_leaves_the_built_in_lenses(mine, content, cause):
    home = mine(content)
    assert cause in home.run("lens").stderr
    assert cause in home.run("lens", "good", exit_code=1).output
    assert home.lens("tools").rows[0]["tool"] == "Bash"


def test_a_lens_that_fails_or_never_ends_does_not_stop_the_others(mine, monkeypatch):
    monkeypatch.setattr(reports, "OWN_LENS_SECONDS", 0.2)
    home = mine("""
endless: {title: T, sql: "with recursive n(i) as (select 1 union all select i + 1 from n) select max(i) from n"}
failing: {title: T, sql: "select json_extract(summary, '$.a') from tool_calls"}
twice: {title: T, sql: "select tool, tool from tool_calls"}
last: {title: T, sql: select 1}
""")
    answer = json.loads(home.run("lens", "all", "--format", "json").stdout)
    assert {"usage", "last"} <= {report["lens"] for report in answer["lenses"]}
    assert [gap["text"] for gap in answer["not_measured"][:3]] == [
        "The lens endless was stopped after 0.2 seconds.",
        "The lens failing could not be run: malformed JSON.",
        "The lens twice has two columns called tool. Rename one with AS.",
    ]
