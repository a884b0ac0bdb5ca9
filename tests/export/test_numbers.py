import copy
import json
import shutil
from datetime import UTC, datetime

import pytest
from pytest import approx

from backtrail.sample.store import ingest_sample
from support.engines import ENGINES, engine, statements
from support.homes import Home, Transcript
from support.lenses import usage
from support.rollouts import LEGACY, Rollout

parquet = pytest.importorskip("pyarrow.parquet")
TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_creation_tokens")


def reports(name, folder):
    with engine(name, folder) as run:
        return {title: run(sql) for title, sql in statements(folder)}


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("sample").resolve()
    return Home(scratch / "claude", ingest_sample(scratch, datetime(2026, 3, 20, 17, tzinfo=UTC)))


@pytest.mark.parametrize("name", ENGINES)
def test_the_totals_are_those_of_summary_however_often_they_are_exported(name, sample, tmp_path, monkeypatch):
    monkeypatch.setenv("BACKTRAIL_HOME", str(sample.folder.path))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(sample.path))
    for person in "alice", "alice", "Zoë O'Neil/2":
        sample.run("export", "numbers", tmp_path / "team", "--as", person)
    assert len(list(tmp_path.glob("team/calls/*"))) == 2
    summary, found = json.loads(sample.run("summary", "--format", "json").stdout), reports(name, tmp_path / "team")

    def total(title, column):
        return sum(float(row[column] or 0) for row in found[title])

    for by in "person", "project", "model", "week":
        assert total(f"Spend by {by}", "api_calls") == summary["totals"]["api_calls"]
        assert total(f"Spend by {by}", "tokens") == sum(summary["totals"][kind] for kind in TOKENS)
        assert total(f"Spend by {by}", "list_usd") == approx(summary["estimated"]["list_price_usd"], abs=0.03)
        assert total(f"Spend by {by}", "estimated_usd") == approx(summary["estimated"]["estimated_price_usd"], abs=0.03)
    assert total("Sessions by person", "sessions") == summary["totals"]["sessions"]
    assert total("Tools", "tool_calls") == summary["totals"]["tool_calls"]
    assert [(total(list(found)[-1], "actions"),)] == sample.sql("select count(*) from actions")


@pytest.mark.parametrize("name", ENGINES)
def test_a_fork_on_another_machine_counts_its_copied_calls_once_and_no_text_leaves(name, home, tmp_path):
    original = Transcript("s1", "/home/dev/private/app")
    original.prompt("zebrafinch")
    original.call("Bash", {"command": "rm zebrafinch"}, **usage(output=1000))
    home.ingest(original)
    home.run("export", "numbers", tmp_path / "team", "--as", "alice")

    (home.path / original.name).unlink()
    shutil.rmtree(home.folder.path)
    fork = Transcript("s2", original.cwd, start=original.clock)
    fork.records = [copy.deepcopy(record) | {"sessionId": "s2"} for record in original.records]
    fork.answer(**usage(output=500, model="not-priced"))
    home.ingest(fork)
    home.run("export", "numbers", tmp_path / "team", "--as", "bob")

    found = reports(name, tmp_path / "team")
    spend = [(row["person"], int(row["tokens"]), row["list_usd"] is None) for row in found["Spend by person"]]
    assert spend == [("alice", 1000, False), ("bob", 500, True)]
    assert [(row["project"], int(row["api_calls"])) for row in found["Spend by project"]] == [("app", 2)]
    assert [str(row["week"]) for row in found["Spend by week"]] == ["2026-03-02"]
    assert [(row["tool"], int(row["tool_calls"])) for row in found["Tools"]] == [("Bash", 1)]
    written = str([parquet.read_table(path).to_pylist() for path in tmp_path.glob("team/*/*")])
    assert "delete" in written and "zebrafinch" not in written and "private" not in written


@pytest.mark.parametrize("name", ENGINES)
def test_a_fork_that_replays_its_original_under_new_times_counts_it_once(name, home, tmp_path):
    original = Rollout(LEGACY).prompt("One")
    original.call("exec_command", {"cmd": "rm a"}, id="call_0")
    fork = original.fork().prompt("Two")
    fork.call("exec_command", {"cmd": "rm a"}, id="call_0")
    for person, rollout in ("alice", original), ("bob", fork):
        rollout.save()
        home.ingest()
        home.run("export", "numbers", tmp_path / "team", "--as", person)
        rollout.path.unlink()
        shutil.rmtree(home.folder.path)
    found = reports(name, tmp_path / "team")
    assert [(row["person"], int(row["api_calls"])) for row in found["Spend by person"]] == [("alice", 1), ("bob", 1)]
    assert [int(row["tool_calls"]) for row in found["Tools"]] == [2]
    assert [int(row["actions"]) for row in found[list(found)[-1]]] == [2]
