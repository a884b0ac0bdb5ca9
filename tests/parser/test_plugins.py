"""The example of docs/own-parsers.md, as a package beside Backtrail."""

import re
import sys
import tomllib
from pathlib import Path

import pytest

from backtrail.daemon.scheduler import Scheduler
from backtrail.errors import BacktrailError
from backtrail.ingest import loader
from backtrail.parser.registry import installed_parsers
from support.homes import Transcript
from support.sites import running_site

PAGE = (Path(__file__).parents[2] / "docs" / "own-parsers.md").read_text()
EXAMPLE = dict(re.findall(r"```(\w+)\n(.*?)```", PAGE, re.DOTALL))


@pytest.fixture
def install(tmp_path, monkeypatch, home):
    project = tomllib.loads(EXAMPLE["toml"])["project"]
    ((name, module),) = project["entry-points"]["backtrail"].items()

    def install_code(code):
        (tmp_path / f"{module}.py").write_text(code)
        about = tmp_path / f"{module}-{project['version']}.dist-info"
        about.mkdir()
        (about / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
        (about / "entry_points.txt").write_text(f"[backtrail]\n{name} = {module}\n")
        monkeypatch.syspath_prepend(tmp_path)
        installed_parsers.cache_clear()

    session = Transcript(session="0e7b2a37")
    session.prompt("Deploy it")
    home.write("deploys/log.jsonl", EXAMPLE["json"])
    home.ingest(session)
    yield install_code
    sys.modules.pop(module, None)
    installed_parsers.cache_clear()


def changed(old, new):
    assert old in EXAMPLE["python"]
    return EXAMPLE["python"].replace(old, new)


def test_the_example_gives_rows_that_the_site_shows_and_searches(home, install):
    install(EXAMPLE["python"])
    home.run("ingest")
    assert home.sql("select timestamp, service, succeeded, project, source_line from deploys order by 1") == [
        ("2026-03-02T10:00:00.000Z", "checkout", 1, "/home/dev/app", 1),
        ("2026-03-02T11:30:00.000Z", "storefront", 0, "/home/dev/app", 2),
    ]
    ((source_id,),) = home.sql("select distinct source_id from deploys")
    with running_site(home.folder) as site:
        assert "/backtrail/deploys" in site.get("/backtrail").text
        page = site.get("/backtrail/deploys").text
        assert "New tax rates" in page and f"/-/evidence/{source_id}/2" in page
        assert "storefront" in site.get(f"/-/evidence/{source_id}/2").text
        found = site.get("/backtrail/deploys?_search=tax").text
        assert "New tax rates" in found and "Timed out" not in found


def test_forget_reaches_its_rows(home, install):
    install(EXAMPLE["python"])
    home.run("ingest")
    home.run("forget", "--session", "0e7b2a37", "--yes")
    assert home.sql("select * from deploys") == []


def test_it_may_share_a_built_in_claim(home, install):
    code = changed('Claim("deploy-log", ("deploys/*.jsonl",))', "TRANSCRIPT")
    install("from backtrail.sources.transcripts.claims import TRANSCRIPT\n" + code)
    home.run("ingest")
    assert home.sql("select count(*) from deploys") == home.sql("select count(*) from messages") == [(1,)]


def test_it_may_search_a_number_beside_text_without_spaces(home, install):
    install(changed('search=("note",)', 'search=("note", "succeeded")'))
    home.write("deploys/log.jsonl", EXAMPLE["json"].replace("New tax rates", "新税率"))
    home.run("ingest")
    assert home.sql("select count(*) from deploys_fts_spaced('税 1')") == [(1,)]


def test_it_may_fill_one_dictionary_again_for_each_row(home, install):
    yielding = re.search(r"    yield .*", EXAMPLE["python"]).group()
    install(
        changed(yielding, '    for name in "ab":\n        deploy["identity"] = name\n        yield "deploys", deploy')
    )
    home.run("ingest")
    assert home.sql("select identity from deploys order by 1") == [("a",), ("b",)]


def test_its_files_are_parsed_in_the_process_that_settles_them(home, install, monkeypatch):
    monkeypatch.setattr(loader, "READ_AHEAD_ABOVE", 0)
    install("SEEN = []\n" + changed("    deploy = {", "    SEEN.append(source.name)\n    deploy = {"))
    home.run("ingest")
    assert sys.modules["backtrail_deploys"].SEEN == ["deploys/log.jsonl"] * 2
    assert home.sql("select count(*) from deploys union all select count(*) from messages") == [(2,), (1,)]


def test_after_it_is_uninstalled_its_files_stay_in_the_archive(home, install, tmp_path):
    install(EXAMPLE["python"])
    home.run("ingest")
    sys.path.remove(str(tmp_path))
    installed_parsers.cache_clear()
    home.run("ingest")
    assert home.sql("select name from sqlite_master where name = 'deploys'") == []
    home.run("restore", tmp_path / "restored")
    assert (tmp_path / "restored/deploys/log.jsonl").read_text() == EXAMPLE["json"]


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ("SCHEMA =", "import absent\nSCHEMA =", "No module named 'absent'"),
        ("source):", "source)", "SyntaxError"),
        ("@hookimpl\n", "", "no backtrail_parsers under @hookimpl"),
        ("return [parser]", "return parser", "not iterable"),
        ('name="deploys"', 'name="prompt-history"', "parser called prompt-history already"),
        ('("deploys/*.jsonl",)', '"deploys/*.jsonl"', "must be a tuple"),
        ("deploys/*.jsonl", "history.jsonl", "claimed as history already"),
        ("deploys/*.jsonl", "projects/-home-dev-app/*.jsonl", "claimed as transcript already"),
        ("create table", "create tabel", "syntax error"),
        ("create table deploys", "create table tasks", "tasks already exists"),
        ("    PROVENANCE,\n", "", "no such column"),
        ('key=("identity",)', 'key=("absent",)', "absent"),
        ('search=("note",)', 'search=("absent",)', "absent"),
        ("version=1,", 'version=1, settle=("delete from absent;",),', "no such table: absent"),
        ("version=1,", "version=1, conclude=lambda archive, db: 1 / 0,", "ZeroDivisionError"),
        ("version=1,", "version=1, find_roots=lambda surroundings: 1 / 0,", "ZeroDivisionError"),
    ],
)
def test_a_broken_plugin_is_named_with_the_cause_and_the_index_stays(home, install, old, new, cause):
    install(changed(old, new))
    said = home.run("ingest", exit_code=1).output
    assert "The plugin backtrail-deploys is broken" in said and cause in said
    assert home.totals()["sessions"] == 1


def test_a_site_does_not_start_beside_a_plugin_that_cannot_be_loaded(home, install):
    install("import absent")
    with pytest.raises(BacktrailError, match="backtrail-deploys is broken"), Scheduler(home.folder):
        pass


@pytest.mark.parametrize(
    "old, new",
    [
        ('record.flag("ok")', 'record.raw["absent"]'),
        ('record.flag("ok")', "None"),
        ('"note": r', '"absent": r'),
        ('"identity": f"', '"identity": [], "service": f"'),
    ],
)
def test_a_fault_in_parse_is_a_problem_of_that_line(home, install, old, new):
    install(changed(old, new))
    home.run("ingest")
    assert home.sql("select kind, source_line from problems order by 2") == [("parser_failed", 1), ("parser_failed", 2)]
