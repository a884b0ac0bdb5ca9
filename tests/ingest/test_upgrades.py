"""What a new release does with the index of the one before."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from backtrail.derived import prices, runner
from backtrail.index import database, schema
from backtrail.ingest.one_pass import Request, ingest
from backtrail.sample.store import ingest_sample
from support.homes import Transcript
from support.indexes import content_of
from support.mcp_clients import Asker
from support.sites import running_site

ADVICE = "to bring it up to date"


def alter_index(folder, script):
    with closing(sqlite3.connect(folder.index)) as db:
        db.executescript(script)


@pytest.fixture
def upgraded(home, monkeypatch):
    t = Transcript()
    t.prompt("hello")
    t.answer()
    home.ingest(t)
    monkeypatch.setattr(database, "CODE_DIGEST", "of the next release")
    return home


@pytest.mark.parametrize("command", ["lens accounting", "lens all", "summary", "states", "request x", "status"])
def test_a_command_says_to_ingest(upgraded, command):
    assert ADVICE in " ".join(upgraded.run(*command.split(), exit_code=1).output.split())


def test_mcp_says_to_ingest(upgraded):
    assert ADVICE in Asker(upgraded.folder, None).refusal("summary")


def test_the_site_says_to_ingest(upgraded):
    paths = "/", "/-/session/s1", "/backtrail/accounting", "/backtrail/sessions", "/backtrail/sessions.json"
    with running_site(upgraded.folder) as site:
        for path in *paths, "/backtrail/sessions.csv", "/backtrail?sql=select+1":
            assert ADVICE in site.get(path, 503).text
        upgraded.ingest()
        for path in paths:
            site.get(path)


def test_a_release_alone_parses_nothing(upgraded):
    outcome = upgraded.ingest()
    assert not outcome.rebuilt and outcome.bytes_indexed == 0
    assert upgraded.totals()["api_calls"] == 1


@pytest.mark.parametrize("version", ["MASKING_VERSION", "LOADING_VERSION"])
def test_a_raised_version_parses_everything(upgraded, monkeypatch, version):
    monkeypatch.setattr(schema, version, 1000)
    outcome = upgraded.ingest()
    assert outcome.rebuilt and outcome.bytes_indexed > 0


def test_a_project_can_be_excluded_by_name_before_the_first_ingest(upgraded):
    later = Transcript("later")
    later.prompt("private")
    upgraded.write(later.name, later.bytes)
    upgraded.run("ingest", "--exclude", "app")
    assert upgraded.sql("select id from sessions") == [("s1",)]


def test_a_new_price_list_prices_every_call_again_and_parses_nothing(home, monkeypatch):
    t = Transcript()
    t.answer()
    home.ingest(t)
    costs = "select sum(list_price_usd) from call_costs"
    [(before,)] = home.sql(costs)
    listed = prices._rate_at
    monkeypatch.setattr(prices, "_rate_at", lambda *given: (listed(*given) or 0) * 2)
    monkeypatch.setattr(runner, "version", lambda package: "1000")
    outcome = home.ingest()
    assert not outcome.rebuilt and outcome.bytes_indexed == 0
    assert before > 0 and home.sql(costs) == [(pytest.approx(2 * before),)]


def test_what_an_earlier_release_worked_out_is_not_kept(tmp_path):
    folder = ingest_sample(tmp_path.resolve(), datetime(2026, 3, 20, 17, tzinfo=UTC))
    expected = content_of(folder)
    alter_index(
        folder,
        """update books set verdict = 'wrong'; update book_checks set result = '{}';
           update scope_checks set verdict = 'wrong';
           alter table sessions add column dropped_since text; drop table bypasses; create table retired (session_id);
           update meta set value = json_insert(value, '$[#]', json_array('table', 'retired'))
               where name = 'derived_objects';
           update meta set value = 'earlier' where name in ('code_digest', 'derived_recipe')""",
    )
    outcome = ingest(folder, Request(discover=False))
    assert not outcome.rebuilt and outcome.bytes_indexed == 0
    assert content_of(folder) == expected
