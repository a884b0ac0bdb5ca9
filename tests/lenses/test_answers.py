"""Over every lens at once: where it is listed, the answer that it opens with, its help and its table."""

import html
import re
from dataclasses import replace

import pytest

from backtrail.index.database import read_index
from backtrail.lenses.answers import FIRST, figures_named, filled_in
from backtrail.lenses.catalog import lens_faults
from backtrail.lenses.definitions import Lens, built_in_lenses
from backtrail.lenses.gaps import Gap
from backtrail.lenses.questions import contents
from support.homes import Home, Transcript
from support.mcp_clients import Asker
from support.sites import running_site

LENSES = built_in_lenses()
VIEWS = [(name, by) for name, lens in LENSES.items() for by in lens.by or [""]]


@pytest.fixture
def sample(sample_site, monkeypatch):
    folder = sample_site.state.folder
    monkeypatch.setenv("BACKTRAIL_HOME", str(folder.path))
    return Home(folder.path.parent / "claude", folder)


def flat(text):
    return " ".join(text.split())


@pytest.mark.parametrize(
    ("template", "figures", "expected"),
    [
        ("{n:call was/calls were} made.", {"n": 1}, "1 call was made."),
        ("{n:call}, {cost_usd}.", {"n": 1200, "cost_usd": 2}, "1,200 calls, $2.00."),
        ("{n:call}, {cost_usd}.", {"n": None, "cost_usd": None}, "An unknown number of calls, an unknown amount."),
        ("{low:token}.", {"low": 5}, "At least 5 tokens."),
        ("Used {low:token}.", {"low": 0}, "Used an unknown number of tokens."),
        ("Ran[ {n:time}][, {m} failed].", {"n": 1, "m": 0}, "Ran once."),
        ("[{a} a[ and {b} b]|{c} c|none]", {"a": None, "b": 1, "c": 2}, "2 c"),
        ("[See {text}.]", {"text": "[a|b] {n}\n`c`"}, "See [a|b] {n} 'c'."),
    ],
)
def test_figures_are_put_into_words(template, figures, expected):
    assert filled_in(template, figures, {"low"}) == expected


def test_a_dozen_questions_hold_every_lens():
    groups = contents(LENSES, waiting=()).groups
    questions = [tabs for listed in groups.values() for tabs in listed]
    assert len(questions) <= 13 and "Other" not in groups
    assert sorted(lens.name for tabs in questions for lens in tabs) == sorted(LENSES)
    assert [tabs[0].name for tabs in questions if tabs[0].needs] == []


@pytest.mark.parametrize(("name", "by"), VIEWS)
def test_an_answer_names_only_figures_that_its_lens_gives(sample, name, by):
    """A misspelt figure would pass for an unknown one, or silently drop its clause."""
    report = sample.lens(name, by=by)
    lens, given = report.lens, {"rows", *report.totals, *(FIRST + column for column in report.columns)}
    if lens.answer_from:
        with read_index(sample.folder) as db:
            cursor = db.execute(lens.followed_by(lens.answer_from), lens.values({}))
            given |= {column[0] for column in cursor.description}
    assert lens.answer != Lens.answer and figures_named(lens.answer) <= given
    assert re.fullmatch(r"[A-Z\d][^{}\[\]|]+\.", report.answer) and "an unknown" not in report.answer
    assert sample.lens(name, by=by, top="1").answer == report.answer
    waiting = Gap("Files wait.", incomplete=True)
    assert "Not every record" in replace(report, not_measured=[waiting]).answer


def test_headings_belong_to_columns_that_exist(sample):
    for name, lens in LENSES.items():
        reports = [sample.lens(name, by=by) for by in lens.by or [""]] if lens.headings else []
        assert lens.headings.keys() <= {key for report in reports for key in (*report.columns, *report.totals)}, name


@pytest.mark.parametrize("name", LENSES)
def test_a_page_gives_the_answer_then_the_rows_then_the_method(sample, sample_site, name):
    report = sample.lens(name)
    page = flat(html.unescape(re.sub("</?code>", "`", sample_site.get(f"/backtrail/{name}").text)))
    assert page.index(report.answer) < page.index('class="row-count"') < page.index(report.lens.description)
    for column, heading in re.findall(r'<th scope="col" class="\w*" title="(\w+)"[^>]*> <a [^>]*>([^<]*)', page):
        assert heading == report.lens.heading(column)


@pytest.mark.parametrize(("name", "by"), VIEWS)
def test_at_100_columns_the_answer_leads_and_the_key_columns_stay(sample, monkeypatch, name, by):
    monkeypatch.setenv("COLUMNS", "100")
    report = sample.lens(name, by=by)
    printed = sample.run("lens", name, "--by", by, "--format", "table").stdout
    assert printed.splitlines()[1] == report.answer
    left_out = "".join(re.findall(r"No room for (.*)\. A wider", printed)).split("; ")
    assert {*map(report.lens.heading, [*report.lens.essential, "session_id"])} & set(left_out) == set()
    if session := next(filter(None, (row.get("session_id") for row in report.rows[:40])), None):
        assert session[:8] in printed
    # Incidents and diffs are prose, which is given a few lines for each row.
    assert ("───" in printed) == bool(report.lens.essential)


def test_mcp_gives_each_answer_and_no_text_of_another_project_in_it(sample):
    for name in "usage", "incidents":
        assert Asker(sample.folder, None)("run_lens", name=name)["data"]["answer"] == sample.lens(name).answer
    stranger = Asker(sample.folder, "/home/dev/elsewhere")
    for name, figure in (
        ("incidents", "first_title"),
        ("file-history", "first_file_path"),
        ("limit-hits", "first_what"),
    ):
        assert sample.lens(name).figures[figure] not in stranger("run_lens", name=name)["data"]["answer"]


@pytest.mark.parametrize("name", LENSES)
def test_help_describes_the_lens_and_the_options_that_it_takes(home, name):
    lens, printed = LENSES[name], home.run("lens", "--days", "7", name, "--help").stdout
    assert "".join(f"{lens.title}{lens.description}".split()) in "".join(printed.split())
    for parameter in lens.parameters:
        assert re.search(rf"(?m)^  (--|-p ){parameter} \w+ +\S", printed), parameter
    assert ("--by" in printed) == bool(lens.by)


def test_answers_own_up_to_what_is_uncounted_unpriced_unread_or_filtered_out(home):
    t = Transcript("one")
    t.prompt("Go.")
    t.answer(message={"model": "no-such-model", "stop_reason": None})
    home.ingest(t)
    assert re.match(r"You used at least .* is an unknown amount\. 1 call has no known", home.lens("usage").answer)
    assert home.lens("secrets", session="one").answer.startswith("Nothing found within these filters.")
    assert "Not every record" not in home.lens("secrets").answer
    with next(home.path.rglob("one.jsonl")).open("ab") as transcript:
        transcript.write(b"{damaged\n")
    home.ingest()
    assert "Not every record" in home.lens("secrets").answer


def test_lenses_wait_in_one_fold_until_they_have_data(home, sample_site):
    t = Transcript()
    t.answer()
    home.ingest(t)
    needy = [name for name, lens in LENSES.items() if lens.needs]
    listed, _, waiting = home.run("lens").stdout.partition("No data yet")
    assert [name for name in needy if name in listed or name not in waiting] == []
    with running_site(home.folder) as site:
        for path in "/", "/-/lenses":
            shown, _, fold = site.get(path).text.partition('<details class="waiting-lenses">')
            assert all(f'/{name}"' in fold for name in needy) and "hooks install" in fold
            assert "/backtrail/gates" not in shown
            assert "waiting-lenses" not in sample_site.get(path).text
        assert "/backtrail/gates" not in site.get("/backtrail/hook-cost").text
    assert "/backtrail/gates?project=" in sample_site.get("/backtrail/hook-cost?project=storefront").text


def test_an_own_lens_is_listed_and_can_have_an_answer_and_headings(home):
    t = Transcript()
    t.prompt("Hello.")
    home.ingest(t)
    home.folder.lenses.write_text("""
plain: {title: "Any?", sql: select 1 as n}
said:
  title: What was said?
  group: Spend
  sql: select text, chars as n from messages
  totals: select sum(n) as n from lens
  answer: "{n:character}, starting with {first_text}"
  headings: {n: length}
misspelt: {title: "Any?", sql: select 1 as n, answer: "{m}"}
""")
    assert re.search(r"(?s)Spend.*said .*Context.*Your own\n  plain", home.run("lens").stdout)
    assert "This lens found 1 row." in home.run("lens", "plain").stdout
    assert re.search(r"(?s)6 characters, starting with Hello\..*\| length \|", home.run("lens", "said").stdout)
    assert "its answer names {m}, which is not one of first_n, rows" in lens_faults(home.folder)[0]


def test_shortening_does_not_join_two_paths():
    assert filled_in("{title}", {"title": f"{'a' * 70} and {'b' * 70}"}) == f"{'a' * 60} … {'b' * 60}"
    assert filled_in("{title}", {"title": "a" * 140}) == f"{'a' * 60}…{'a' * 60}"


def test_a_grouping_is_not_told_as_a_filter(sample):
    assert "Covers all time, all projects." in sample.run("lens", "usage", "--by", "model").output
