from datetime import UTC, datetime

import pytest

from backtrail.ingest.one_pass import Request, ingest
from backtrail.lenses.definitions import built_in_lenses
from backtrail.places import DataFolder
from backtrail.sample import write_sample
from support.homes import Home

LENSES = [
    *("usage", "cache-misses", "limit-hits", "agent-tree", "context", "compaction-loss", "compaction-items"),
    *("upgrades", "upgrade-diff", "refusals", "hook-cost", "file-history", "model-mismatch"),
]


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    claude_home = write_sample(tmp_path_factory.mktemp("sample"), datetime(2026, 3, 20, 17, tzinfo=UTC)).claude_home
    folder = DataFolder(tmp_path_factory.mktemp("store"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLAUDE_CONFIG_DIR", str(claude_home))
        ingest(folder, Request())
    return Home(claude_home, folder)


@pytest.mark.parametrize("name", LENSES)
def test_a_lens_has_rows_that_lead_to_evidence_and_heeds_its_filters(sample, name):
    report = sample.lens(name)
    assert report.rows
    assert set(report.lens.grades) | set(report.lens.essential) <= {*report.columns, *report.totals}
    assert name == "usage" or all(row["source_id"] and row["source_line"] for row in report.rows)
    assert sample.lens(name, since="2026-03-22").rows == sample.lens(name, until="2026-01-01").rows == []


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
