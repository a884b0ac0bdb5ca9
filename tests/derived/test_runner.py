import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime

import pytest

from backtrail.derived import runner
from backtrail.index.schema import tables_of
from backtrail.ingest.one_pass import Request, ingest
from backtrail.parser.registry import installed_parsers
from backtrail.places import DataFolder
from backtrail.sample.store import ingest_sample
from support.homes import Transcript
from support.indexes import content_of

DERIVED = {table for derivation in runner.derivations() for table in derivation.tables}


def touch_everything(db):
    db.executescript("""
        create temp table touched_sources as select id from sources;
        create temp table touched_sessions (id text primary key);
        insert into touched_sessions select session_id from session_extents""")


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return ingest_sample(tmp_path_factory.mktemp("sample").resolve(), datetime(2026, 3, 20, 17, tzinfo=UTC))


@pytest.fixture
def db(sample):
    """A copy of the sample's index, in which every session has just changed."""
    with closing(sqlite3.connect(sample.index)) as original, closing(sqlite3.connect(":memory:")) as copy:
        original.backup(copy)
        touch_everything(copy)
        yield copy


@pytest.mark.parametrize("derivation", [d for d in runner.derivations() if d.tables], ids=lambda d: d.tables[0])
def test_a_table_names_the_derived_tables_that_it_reads_and_writes_no_others(db, derivation):
    used = {sqlite3.SQLITE_READ: set(), sqlite3.SQLITE_INSERT: set(), sqlite3.SQLITE_UPDATE: set()}

    def note(action, table, column, database, view):
        if action in used and database != "temp" and table != "sqlite_master":
            used[action].add(table)
        return sqlite3.SQLITE_OK

    for table in derivation.tables:
        db.execute(f"delete from {table}")
    db.set_authorizer(note)
    derivation.fill(db)
    assert used.pop(sqlite3.SQLITE_READ) & DERIVED - set(derivation.tables) == set(derivation.needs)
    assert set().union(*used.values()) <= set(derivation.tables)


@pytest.mark.parametrize("one_in", [1, 2, 3, 5, 11])
def test_any_null_that_the_schema_allows_is_borne(db, one_in):
    for table in tables_of(installed_parsers()):
        columns = """select cid, name from pragma_table_info(?)
                     where not "notnull" and not pk and name not in ('source_id', 'source_line', 'source_offset')"""
        for number, column in db.execute(columns, [table.name]).fetchall():
            db.execute(f"update {table.name} set {column} = null where rowid * {number} % 101 % {one_in} = 0")
    runner.create_derived(db)
    runner.derive(db)
    assert db.execute("select count(*) from sessions").fetchone()[0] > 0


def test_a_response_without_an_end_lasts_until_its_start(db):
    db.execute("update api_calls set ended_at = timestamp")
    runner.derive(db)
    expected = db.execute("select * from state_times").fetchall()
    db.execute("update api_calls set ended_at = null")
    runner.derive(db)
    assert expected and db.execute("select * from state_times").fetchall() == expected


def test_tables_of_another_recipe_are_derived_again_without_parsing(sample, tmp_path):
    folder = DataFolder(shutil.copytree(sample.path, tmp_path / "copy"))
    ingest(folder, Request(discover=False))
    expected = content_of(folder)
    with closing(sqlite3.connect(folder.index)) as db:
        db.executescript("""
            update prices set input_usd = 0; delete from sessions; alter table agents drop column model;
            create table dropped_since (session_id text);
            update meta set value = json_insert(value, '$[#]', json_array('table', 'dropped_since'))
            where name = 'derived_objects';
            update meta set value = 'earlier' where name = 'derived_recipe'""")
    outcome = ingest(folder, Request(discover=False))
    assert not outcome.rebuilt and outcome.bytes_indexed == 0
    assert content_of(folder) == expected


def with_subagents(count, layout):
    main = Transcript()
    main.prompt("go")
    yield main
    for number in range(count):
        call = main.call("Agent", {"prompt": f"job {number}"})
        agent = Transcript(agent=f"a{number}", start=main.clock)
        agent.prompt(f"job {number}")
        agent.result(agent.call("Read", {"file_path": "/a"}))
        for _ in range(6):
            agent.attach("todo_reminder", "Remember.")
        agent.add("system", subtype="compact_boundary", compactMetadata={"trigger": "auto"})
        agent.answer()
        main.clock = agent.clock
        if layout == "inline":
            main.records += [{**record, "agentId": None} for record in agent.records]
        else:
            yield agent
        named = {"agentId": agent.agent} if layout == "named by the result" else {}
        main.result(call, toolUseResult={**named, "status": "async_launched"})
        # The call returns at once, and the agent works on in the background.
        main.records[-1]["timestamp"] = agent.records[0]["timestamp"]


@pytest.mark.parametrize("layout", ["named by the result", "known by its prompt", "inline"])
def test_the_work_grows_in_step_with_the_subagents(home, layout):
    def instructions(count):
        home.ingest(*list(with_subagents(count, layout)))
        assert home.totals()["subagents"] == count
        hundreds = []
        with closing(sqlite3.connect(home.folder.index)) as db:
            touch_everything(db)
            db.set_progress_handler(lambda: hundreds.append(1), 100)
            runner.derive(db)
        return len(hundreds)

    assert instructions(50) * 4.2 > instructions(200)


def test_a_new_price_list_is_another_recipe(monkeypatch):
    before = runner.derived_recipe()
    monkeypatch.setattr(runner, "version", lambda package: "99")
    assert runner.derived_recipe() != before


def test_an_ingest_with_nothing_to_read_imports_no_table(home):
    session = Transcript()
    session.prompt("hello")
    home.ingest(session)
    program = """if True:
        import sys
        from backtrail.ingest.one_pass import ingest, DataFolder
        ingest(DataFolder.default())
        print(*(name for name in sys.modules if name.startswith("backtrail.derived.")))"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == [runner.__name__]
