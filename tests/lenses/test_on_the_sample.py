from datetime import UTC, datetime

import pytest

from backtrail.lenses.definitions import built_in_lenses
from backtrail.lenses.in_view import FILTERS
from backtrail.sample.store import ingest_sample
from support.homes import Home

LENSES = built_in_lenses()


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("sample").resolve()
    return Home(scratch / "claude", ingest_sample(scratch, datetime(2026, 3, 20, 17, tzinfo=UTC)))


def taking(*parameters):
    return [name for name, lens in LENSES.items() if set(parameters) <= set(lens.parameters)]


def happenings(report):
    """A chain that was declared and never ran belongs to no day, and a problem in a book to no session."""
    return [row for row in report.rows if row.get("sessions") != 0 and row.get("kind") != "rewritten"]


@pytest.mark.parametrize("name", LENSES)
def test_every_row_leads_to_its_line_or_to_the_rows_that_it_sums(sample, name):
    report = sample.lens(name)
    lines = dict(sample.sql("select id, lines from sources"))
    assert report.rows
    for row in report.rows:
        if "source_id" not in row:
            assert any(row[column] is not None for column in report.lens.links)
        elif row.get("kind") != "rewritten":
            assert 1 <= row["source_line"] <= lines[row["source_id"]]


@pytest.mark.parametrize("name", LENSES)
def test_a_lens_takes_every_filter(name):
    assert set(FILTERS) <= set(LENSES[name].parameters)


@pytest.mark.parametrize("name", taking("since", "until"))
def test_a_lens_heeds_its_dates(sample, name):
    assert happenings(sample.lens(name, since="2026-03-22")) == happenings(sample.lens(name, until="2026-01-01")) == []
    assert sample.lens(name, since="2026-01-01", until="2026-03-22").rows == sample.lens(name).rows


@pytest.mark.parametrize("name", taking("project"))
def test_a_lens_heeds_its_project(sample, name):
    projects = dict(sample.sql("select id, project from sessions"))
    reports = {project: sample.lens(name, project=project) for project in set(projects.values())}
    # The filter picks the refusals there, and sessions of every project use up the limit.
    for project, report in reports.items() if name != "limit-hits" else ():
        assert {row["project"] for row in report.rows if "project" in row} <= {project}
        assert {projects.get(row.get("session_id"), project) for row in report.rows} <= {project}
    assert any(report.rows for report in reports.values())
    # Every project of the sample went through the same upgrade.
    assert name == "upgrade-diff" or any(report.rows != sample.lens(name).rows for report in reports.values())


def test_the_parts_of_the_context_add_up_to_its_measured_growth(sample):
    compactions = sample.sql("select session_id, timestamp from compactions")
    growth, last = 0, {}
    for session, time, tokens in sample.sql(
        """select session_id, timestamp, context_tokens from api_calls
           where agent_id is null and purpose = 'turn' order by timestamp"""
    ):
        time_before, tokens_before = last.get(session, ("", 0))
        emptied = any(session == where and time_before < when < time for where, when in compactions)
        growth += max(tokens - (0 if emptied else tokens_before), 0)
        last[session] = time, tokens
    report = sample.lens("context")
    assert report.totals["growth_tokens"] == growth
    assert sum(row["tokens"] for row in report.rows) == pytest.approx(growth, abs=len(report.rows) / 2)


@pytest.mark.parametrize("name", ["file-history", "state-timeline"])
@pytest.mark.parametrize("filters", [{}, {"project": "storefront"}, {"since": "2026-03-03", "until": "2026-03-12"}])
def test_a_lens_that_limits_itself_counts_the_rows_that_it_leaves_out(sample, name, filters):
    whole = sample.lens(name, top="100000", **filters)
    assert sample.lens(name, top="1", **filters).row_count == len(whole.rows) > 1


@pytest.mark.parametrize("name", LENSES)
def test_every_figure_has_a_grade(sample, name):
    report = sample.lens(name)
    figures = {
        key for row in (report.totals, *report.rows) for key, value in row.items() if type(value) in (int, float)
    }
    assert figures - {"source_id", "source_line", "compaction_id"} <= report.lens.grades.keys()
    assert set(report.lens.grades) | set(report.lens.essential) <= {*report.columns, *report.totals}


@pytest.mark.parametrize("width", [80, 160])
def test_a_table_fits_the_terminal_and_names_the_columns_that_did_not(sample, monkeypatch, width):
    monkeypatch.setenv("BACKTRAIL_HOME", str(sample.folder.path))
    monkeypatch.setenv("COLUMNS", str(width))
    printed = sample.run("lens", "cache-misses", "--format", "table").stdout
    rows = [line for line in printed.splitlines() if line.startswith("2026-")]
    assert len(rows) == len(sample.lens("cache-misses").rows)
    assert max(map(len, rows)) <= width
    assert ("No room for detail" in printed) == (width == 80)


def test_no_lens_shares_the_name_of_a_table(sample):
    tables = {name.replace("_", "-") for (name,) in sample.sql("select name from sqlite_master where type != 'index'")}
    assert tables & built_in_lenses().keys() == set()
