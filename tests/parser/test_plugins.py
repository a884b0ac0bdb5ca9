"""The examples of docs/own-parsers.md, as packages beside Backtrail."""

import re
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from pathlib import Path

import pytest

from backtrail.daemon.scheduler import Scheduler
from backtrail.errors import BacktrailError
from backtrail.ingest import loader
from backtrail.parser.registry import installed_parsers
from datasette_backtrail.mcp_shim.calls import WITHHELD, Call
from support.homes import START, Transcript, as_lines
from support.leaks import append, archived_with, backdate, stores_with
from support.sites import running_site

PAGE = (Path(__file__).parents[2] / "docs" / "own-parsers.md").read_text()
EXAMPLE, TOY = (
    dict(re.findall(r"```(\w+)\n(.*?)```", part, re.DOTALL)) for part in PAGE.split("## Reading another agent")
)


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


def test_a_claim_with_no_role_may_have_any_kind_and_is_known_by_its_lines(home, install):
    install(changed('"deploy-log"', '"transcript"'))
    append(home.path / "deploys/log.jsonl", as_lines([{"cwd": "/work/secret", "service": "vault", "ok": True}]))
    home.run("ingest", "--exclude", "/work/secret")
    home.run("ingest")
    assert home.sql("select service from deploys order by 1") == [("checkout",), ("storefront",)]


def test_a_claim_with_no_role_in_a_session_s_folder_goes_with_that_session(home, install, tmp_path):
    install(changed('"deploys/*.jsonl"', '"projects/*/*/deploys.jsonl"'))
    name = "projects/-home-dev-app/0e7b2a37/deploys.jsonl"
    home.write(name, as_lines([{"service": "vault", "ok": True}]))
    home.run("ingest")
    home.run("restore", tmp_path / "out", "--session", "0e7b2a37")
    assert (tmp_path / "out" / name).exists()
    home.run("forget", "--session", "0e7b2a37", "--yes")
    assert not archived_with(home, "vault")


def test_a_copy_of_a_built_in_claim_does_not_take_its_role_away(home, install):
    copy = 'Claim("transcript", ("projects/*/*.jsonl", "projects/*/*.jsonl.superseded-*"), precedence=0)'
    code = changed('Claim("deploy-log", ("deploys/*.jsonl",))', copy)
    install(code.replace("version=1,", "version=1, settle_order=-1,"))
    home.run("ingest")
    assert home.sql("select id, project from sessions") == [("0e7b2a37", "/home/dev/app")]


def test_a_role_without_an_owner_is_refused(home, install):
    install(TOY["python"].replace("Role.SUBAGENT, owner=said_in_line", "Role.SUBAGENT"))
    with pytest.raises(BacktrailError, match="toy-helper has the role subagent, so it needs an owner"):
        home.ingest()


def test_another_process_finds_the_index_current(home):
    home.ingest()
    code = "from backtrail.ingest.one_pass import *; raise SystemExit(ingest(DataFolder.default()).rebuilt)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


class TestAnotherAgent:
    """The contract: with a role and an owner for each claim, the product works for an agent that it never heard of."""

    @pytest.fixture(autouse=True)
    def toy(self, install):
        install(TOY["python"])
        self.path = Path.home() / ".toy"
        self.work("c1", "/work/shop", "apricot")
        self.work("c2", "/work/blog", "bramble")

    def write(self, name, content):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        append(self.path / name, content)

    def work(self, chat, project, word):
        at = "2026-03-02T09:00:00Z"

        def turns(thread):
            asked = {"id": f"{thread}-1", "at": at, "speaker": "user", "text": f"Plant the {word}"}
            answer = {"id": f"{thread}-2", "after": asked["id"], "at": at, "speaker": "assistant", "model": "toy-1"}
            return [asked, answer | {"text": f"The {word} is planted by {thread}", "usage": {"in": 100, "out": 7}}]

        number = chat[1:]
        self.write(f"chats/2026-03-02/{number}.jsonl", as_lines([{"chat": chat, "dir": project}, *turns(chat)]))
        opening = {"chat": chat, "dir": "/tmp/elsewhere", "helper": f"h{number}"}
        self.write(f"helpers/{number}.jsonl", as_lines([opening, *turns(f"h{number}")]))
        self.write(f"undo/{chat}/main.py", word.encode())
        self.write("typed.jsonl", as_lines([{"chat": chat, "at": at, "text": word}]))
        self.write("typed.jsonl", f'{{"chat": "{chat}", "text": "{word} and a torn li\n'.encode())

    def test_sessions_and_usage(self, home):
        home.run("ingest")
        rows = home.sql("select id, project, title, api_calls, home from sessions where id like 'c_' order by 1")
        assert rows == [
            ("c1", "/work/shop", "Plant the apricot", 2, str(self.path)),
            ("c2", "/work/blog", "Plant the bramble", 2, str(self.path)),
        ]
        assert home.sql("select session_id, agent_id from agents order by 1") == [("c1", "h1"), ("c2", "h2")]
        usage = home.lens("usage", project="/work/shop").rows
        assert [(row["input_tokens"], row["output_tokens"]) for row in usage] == [(200, 14)]
        assert home.sql("select distinct kind from problems") == [("damaged_line",)]

    def test_reader_and_search(self, home):
        home.run("ingest")
        with running_site(home.folder) as site:
            page = site.get("/-/session/c1").text
            assert "Plant the apricot" in page and "The apricot is planted by c1" in page
            assert "The apricot is planted by h1" in site.get("/-/session/c1?agent=h1").text
            found = site.get("/-/search?q=apricot").text
            assert "is planted by c1" in found and "is planted by c2" not in found

    def test_mcp_keeps_the_name_of_a_chat_from_other_projects(self, home, tmp_path):
        (tmp_path / "backtrail_deploys.py").write_text(TOY["python"].replace('"toy-chat"', '"transcript"'))
        home.run("ingest")
        ((source_id,),) = home.sql("select id from sources where session_id = 'c1' and kind = 'transcript'")
        with ExitStack() as resources:
            assert Call(home.folder, "/work/blog", resources).cited({"source_id": source_id})["file"] == WITHHELD

    def test_exclude(self, home):
        home.run("ingest", "--exclude", "/work/shop")
        assert not archived_with(home, "apricot") and len(archived_with(home, "bramble")) == 4
        home.run("exclusions", "--lift", "/work/shop")
        assert len(archived_with(home, "apricot")) == 4

    def test_a_chat_waits_until_it_names_its_project(self, home):
        self.write("chats/2026-03-03/3.jsonl", as_lines([{"text": "cherry"}]))
        home.run("ingest", "--exclude", "/work/shop")
        assert not archived_with(home, "cherry")
        backdate(self.path / "chats/2026-03-03/3.jsonl", START)
        home.run("ingest")
        assert archived_with(home, "cherry")

    @pytest.mark.parametrize("chosen", [("--session", "c1"), ("--project", "/work/shop")])
    def test_forget(self, home, chosen):
        home.run("forget", *chosen, "--yes")
        (self.path / "chats/2026-03-02/1.jsonl").rename(self.path / "chats/2026-03-02/moved.jsonl")
        self.work("c1", "/work/shop", "apricot")
        home.run("ingest")
        assert not archived_with(home, "apricot") and not stores_with(home, "apricot")
        assert len(archived_with(home, "bramble")) == 4

    def test_forget_without_the_plugin_gives_no_all_clear(self, home, tmp_path):
        assert "Not examined" not in home.run("forget", "--project", "/work/shop", "--dry-run").output
        sys.path.remove(str(tmp_path))
        installed_parsers.cache_clear()
        said = home.run("forget", "--project", "/work/shop", "--yes").output
        assert "Not examined" in said and "1.jsonl" in said and "holds nothing that matches" not in said

    def test_restore(self, home, tmp_path):
        home.run("ingest")
        assert "toy --chat c1" in home.run("restore", tmp_path / "one", "--session", "c1").output
        home.run("restore", tmp_path / "all")

        def files(folder):
            return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}

        assert set(files(tmp_path / "one")) == {
            "toy/chats/2026-03-02/1.jsonl",
            "toy/helpers/1.jsonl",
            "toy/undo/c1/main.py",
        }
        assert files(tmp_path / "all/toy") == files(self.path)
        assert (tmp_path / "all/projects").is_dir()
