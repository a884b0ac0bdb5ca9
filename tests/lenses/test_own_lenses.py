import json
import re
from pathlib import Path

import pytest

from backtrail.lenses import reports
from backtrail.lenses.definitions import all_lenses, lens_faults
from support.homes import Transcript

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
