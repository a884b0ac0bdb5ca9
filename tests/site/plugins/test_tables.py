import json
import os
import time
from datetime import UTC, datetime

import pytest

from backtrail.index.database import read_index, remove_database
from backtrail.lenses.display import short_project_names
from backtrail.parser.claims import CLAUDE_HOME, Root
from backtrail.places import DataFolder
from support.homes import Home, Transcript
from support.pages import csv_rows, gaps_in, links, plain, row_count
from support.sites import running_site

PROMPTS = ["call foo.bar() now", "use --flag", 'say "hi', "café", "東京の天気", "=1+1", "-5", '@x,"y"\n=z']


@pytest.fixture(scope="module")
def busy_site(tmp_path_factory):
    """Over a thousand prompts of one moment, in a data folder whose name a URI would cut short."""
    scratch = tmp_path_factory.mktemp("busy").resolve()
    name = "store #1" if os.name == "nt" else "store #1?"
    home, session = Home(scratch / "claude", DataFolder(scratch / name)), Transcript()
    for text in [*PROMPTS, *(f"prompt {number}" for number in range(1100))]:
        session.prompt(text, timestamp="2026-03-02T10:00:00.000Z")
    home.ingest(session, named=(Root(CLAUDE_HOME, home.path),), discover=False)
    with running_site(home.folder) as site:
        yield site


def test_every_table_and_view_has_a_page(sample_site):
    listed = links(sample_site.get("/backtrail").text, 'class="tile"')
    assert len(listed) > 30
    for address, _ in listed:
        assert "NOT measured" in sample_site.get(f"{address}?_size=2&_nofacet=1&since=2020-01-01").text


def test_a_row_leads_to_its_evidence_its_turn_and_its_request(sample_site):
    with read_index(sample_site.state.folder) as db:
        call = db.execute("select * from api_calls where agent_id is not null and message_id is not null").fetchone()
    page = sample_site.get(f"/backtrail/api_calls?id={call['id']}").text
    addresses = dict(links(page))
    line = f"{call['source_id']}/{call['source_line']}"
    assert addresses[f"/-/evidence/{line}"] == "evidence"
    assert f"/-/turn/{line}" in addresses
    assert f"/-/request/{call['message_id']}" in addresses
    assert f"/-/session/{call['session_id']}?agent={call['agent_id']}" in addresses
    assert 'title="source_offset' not in page
    assert 'title="source_offset' in sample_site.get(f"/backtrail/api_calls?id={call['id']}&_all=1").text
    assert call["call_id"] in sample_site.get(f"/backtrail/api_calls/{call['id']}").text


@pytest.mark.parametrize(
    ("typed", "rows"),
    [("foo.bar()", 1), ("--flag", 1), ('"hi', 1), ("cafe", 1), ("天気", 1), ("*", 0), ('"', 0), ("\0 ", 1108)],
)
def test_search_takes_whatever_is_typed(busy_site, typed, rows):
    assert row_count(busy_site.get("/backtrail/messages", params={"_search": typed, "_size": 1})) == rows


def test_rows_that_tie_are_each_on_one_page(busy_site):
    seen, address = [], "/backtrail/messages.json?_shape=objects&_size=400"
    while address:
        answer = busy_site.get(address).json()
        seen += [row["id"] for row in answer["rows"]]
        address = answer["next_url"]
        assert ("capped" in gaps_in(answer["not_measured"])) == bool(address)
    assert len(seen) == len(set(seen)) == 1108


@pytest.mark.parametrize(
    "address",
    [
        "/backtrail/messages.csv",
        "/backtrail/messages.csv?_labels=on",
        "/backtrail.csv?sql=select+id,text+from+messages",
    ],
)
def test_csv_is_whole_and_holds_no_formula(busy_site, address):
    response = busy_site.get(address)
    rows = csv_rows(response)
    assert len(rows) == len({row["id"] for row in rows}) == 1108
    assert {"'=1+1", "-5", '\'@x,"y"\n=z', "café"} <= {row["text"] for row in rows}
    gaps = gaps_in(json.loads(response.headers["x-not-measured"]))
    assert "billed" in gaps
    assert "capped" not in gaps


def test_a_capped_result_says_so(busy_site):
    assert "capped" in busy_site.get("/backtrail/messages.csv?_size=5").headers["x-not-measured"]
    query = {"sql": "select id from messages"}
    assert "This result is capped" in busy_site.get("/backtrail", params=query).text
    assert "capped" in gaps_in(busy_site.get("/backtrail.json", params=query).json()["not_measured"])
    bare = busy_site.get("/backtrail.json", params={**query, "_shape": "array"})
    assert len(bare.json()) == 1000
    assert "capped" in bare.headers["x-not-measured"]


def test_json_keeps_the_shape_that_was_asked_for(busy_site):
    assert list(busy_site.get("/backtrail/sessions.json?_shape=object").json()) == ["s1"]
    assert json.loads(busy_site.get("/backtrail/sessions.json?_shape=array&_nl=on").text)["id"] == "s1"
    assert busy_site.get("/backtrail/nothing.json?_shape=array", 404).json()["not_measured"]


def test_days_are_the_viewers(home, site, monkeypatch):
    session = Transcript(start=datetime(2026, 3, 2, 14, 59, tzinfo=UTC))
    session.prompt("before midnight in Tokyo")
    session.wait(minutes=2)
    session.prompt("after it")
    home.ingest(session)
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    time.tzset()

    def texts(days):
        return [row["text"] for row in site.get(f"/backtrail/messages.json?_shape=array&{days}").json()]

    assert texts("_day=2026-03-03") == texts("_since=2026-03-03") == texts("since=2026-03-03&until=") == ["after it"]
    assert texts("_until=2026-03-02") == ["before midnight in Tokyo"]
    assert [row_count(site.get(f"/backtrail/sessions?_day=2026-03-0{day}")) for day in (1, 2, 3)] == [0, 1, 1]
    assert "must be a day such as" in site.get("/backtrail/messages?_day=yesterday", 400).text


def test_a_filter_that_cannot_apply_is_named(sample_site):
    page = sample_site.get("/backtrail/injected_texts?project=/home/dev/code/handbook&since=2026-01-01").text
    assert "has no project filter" in page
    assert "has no date filter" in page


def test_numbers_filter_every_view_as_they_do_a_table(sample_site):
    checked = set()
    with read_index(sample_site.state.folder) as db:
        for (view,) in db.execute("select name from sqlite_master where type = 'view'").fetchall():
            untyped = "select name from pragma_table_info(?) where type not in ('INTEGER', 'REAL', 'TEXT')"
            for (column,) in db.execute(untyped, [view]).fetchall():
                values = [value for (value,) in db.execute(f'select "{column}" from {view}') if value is not None]
                if not values or view in checked or isinstance(least := min(values, key=str), str):
                    continue
                checked.add(view)
                for lookup, count in ("exact", values.count(least)), ("gte", sum(value >= least for value in values)):
                    answer = sample_site.get(f"/backtrail/{view}.json?_nofacet=1&_size=1&{column}__{lookup}={least}")
                    assert answer.json()["filtered_table_rows_count"] == count, (view, column, lookup)
        (dear,) = db.execute("select count(*) from spend where list_price_usd > 0.05").fetchone()
    assert "spend" in checked and dear
    page = sample_site.get("/backtrail/spend?list_price_usd__gt=0.05")
    as_sql = sample_site.get(next(address for address, text in links(page.text) if text == "SQL"))
    as_csv = sample_site.get("/backtrail/spend.csv?list_price_usd__gt=0.05")
    assert row_count(page) == row_count(as_sql) == len(csv_rows(as_csv)) == dear


@pytest.mark.parametrize(
    ("query", "said"),
    [("nope=1", "no column called nope"), ("text__has=a", "no comparison called has"), ("chars__gt=1,000", "1500")],
)
def test_a_filter_that_means_nothing_is_refused(busy_site, query, said):
    for ending in "", ".json", ".csv":
        assert said in busy_site.get(f"/backtrail/messages{ending}?{query}", 400).text


def test_the_json_button_says_when_it_is_not_every_row(busy_site):
    for address, label in ("messages", "JSON, first 1,000"), ("sessions", "JSON"):
        assert label in dict(links(busy_site.get(f"/backtrail/{address}").text)).values()


def test_the_sql_page_names_the_filters_that_it_does_not_apply(busy_site):
    def page(sql):
        return plain(busy_site.get("/backtrail", params={"sql": sql, "since": "2026-03-01"}).text)

    assert "Not applied to this SQL: since 2026-03-01." in page("")
    assert "Not applied to this SQL: since 2026-03-01." in page("select 1")
    assert "Not applied" not in page("select :since")


@pytest.mark.parametrize(
    "sql", ["delete from messages", "select 1; select 2", "select * from pragma_optimize", "selec"]
)
def test_a_refused_statement_stays_in_the_editor(busy_site, sql):
    page = busy_site.get("/backtrail", 400, params={"sql": sql}).text
    assert f">{sql}</textarea>" in page
    assert 'class="note bad"' in page


@pytest.mark.posix("to remove a file that is open")
def test_an_index_that_was_made_anew_is_the_one_served(home, site):
    assert row_count(site.get("/backtrail/sessions")) == 0
    remove_database(home.folder.index)
    session = Transcript()
    session.prompt("hello")
    home.ingest(session)
    assert row_count(site.get("/backtrail/sessions")) == 1


def test_a_table_is_filtered_by_the_name_that_a_project_is_shown_by(home, site):
    folders = ["/a/web", "/a/web/.worktrees/1", "/a/web/docs", "/b/web"]
    sessions = [Transcript(f"s{number}", folder) for number, folder in enumerate(folders)]
    for session in sessions:
        session.prompt("hello")
    home.ingest(*sessions)
    counts = {"project=a/web": 3, "project=b/web": 1, "project=/a/": 3, "project__exact=a/web": 2}
    for query, count in (counts | {"project__not=docs": 3, "project__in=docs,b/web": 2}).items():
        assert len(site.get(f"/backtrail/sessions.json?{query}").json()["rows"]) == count, query
        assert len(csv_rows(site.get(f"/backtrail/messages.csv?{query}"))) == count, query
    assert "no project called shop" in site.get("/backtrail/sessions?project=shop", status=400).text


def test_projects_of_one_name_are_told_apart():
    names = short_project_names(["/a/web", "/b/web", "/b/api", "C:\\work\\tool", "/"])
    assert list(names.values()) == ["a/web", "b/web", "api", "tool", "/"]
