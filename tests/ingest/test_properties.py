"""Seeded properties of the whole ingest, on the sample and the known faults together."""

import copy
import itertools
import json
import os
import random
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from backtrail.archive import appender, changes
from backtrail.ingest import file_reader, loader
from backtrail.sample import write_sample
from support.homes import Transcript
from support.indexes import content_of

CASES = Path(__file__).parents[1] / "data" / "cases"
ODD_VALUES = [None, True, -1, 2**70, 1.5, "", "text", "\ud83d\0", [], [None, 1, "x", []], [{}], {}, {"type": 1}]


def tree(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()
    }


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = write_sample(tmp_path_factory.mktemp("sample"), datetime(2026, 3, 20, 17, tzinfo=UTC)).claude_home
    for case in "inline-sidechain", "spliced-records", "unfinished-last-line", "subagent-layouts":
        for name, content in tree(CASES / case / "projects").items():
            path = folder / "projects" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            # The cases reuse ids, which would make them copies of each other.
            path.write_bytes(
                content.replace(b'"msg_', b'"%s' % case.encode()).replace(b'"toolu_', b'"%s' % case.encode())
            )
    return {
        name: content for name, content in tree(folder).items() if name.startswith(("projects", "tasks", "history"))
    }


def lay(home, files):
    for name, content in files.items():
        os.utime(home.write(name, content), (1_770_000_000, 1_770_000_000))


def forget_index(home):
    for path in home.folder.path.glob("backtrail.db*"):
        path.unlink()


def assert_same(content, expected):
    assert content.keys() == expected.keys()
    for table, rows in expected.items():
        assert set(content[table]) ^ set(rows) == set(), table
        assert len(content[table]) == len(rows), table


@pytest.mark.parametrize("seed", range(3))
def test_any_split_and_order_of_arrival_gives_the_index_of_one_pass(home, files, seed, monkeypatch, tmp_path):
    dice = random.Random(seed)
    with monkeypatch.context() as small:
        small.setattr(appender, "CHUNK_BYTES", 9000)
        small.setattr(appender, "SMALL_CHUNK", 2000)
        small.setattr(changes, "BATCH_BYTES", 400_000)
        small.setattr(loader, "batch_size", lambda done: 200_000)
        small.setattr(file_reader, "ROW_BATCH_BYTES", 30_000)
        small.setattr(loader, "READ_AHEAD_ABOVE", 0 if seed else 1 << 30)
        sizes = dict.fromkeys(files, 0)
        for _ in range(4):
            for name in dice.sample(sorted(files), len(files) // 2):
                sizes[name] = dice.randint(sizes[name], len(files[name])) if ".jsonl" in name else len(files[name])
                lay(home, {name: files[name][: sizes[name]]})
            home.ingest()
        lay(home, files)
        home.ingest()
    in_pieces = content_of(home.folder)

    home.run("restore", tmp_path / "back")
    assert tree(tmp_path / "back") == {name: files[name] for (name,) in archived_names(home)}
    assert {name for name in files if ".jsonl" in name} <= set(tree(tmp_path / "back"))

    home.ingest(rebuild=True)
    assert_same(content_of(home.folder), in_pieces)

    # Emptied rather than removed, so that secrets keep their fingerprints.
    with closing(sqlite3.connect(home.folder.archive)) as db:
        db.executescript("delete from chunks; delete from files;")
    forget_index(home)
    home.ingest()
    assert_same(content_of(home.folder), in_pieces)


def archived_names(home):
    return home.sql("select substr(path, length(home) + 2) from sources where home is not null")


def test_a_rebuild_equals_the_index_that_saw_files_rewritten_and_removed(home, files):
    dice = random.Random(1)
    lay(home, files)
    home.ingest()
    for _ in range(2):
        for name in dice.sample([name for name in sorted(files) if name.endswith(".jsonl")], 14):
            lines = files[name].splitlines(keepends=True)
            lay(home, {name: b"".join(line.replace(b" the ", b" a ") for line in lines if dice.random() < 0.8)})
        shutil.rmtree(dice.choice(sorted(home.path.glob("projects/*"))))
        home.ingest()
    incremental = content_of(home.folder)
    home.ingest(rebuild=True)
    assert_same(content_of(home.folder), incremental)


def test_a_pass_that_resumes_just_after_a_removed_line_gives_what_a_rebuild_gives(home):
    session = Transcript()
    session.answer("first")
    removed = session.prompt("second")
    session.answer("third")
    home.ingest(session)
    session.records.remove(removed)
    home.write(session.name, session.bytes[:-1])
    home.ingest()
    home.ingest(session)
    incremental = content_of(home.folder)
    home.ingest(rebuild=True)
    assert_same(content_of(home.folder), incremental)


@pytest.mark.parametrize("order", list(itertools.permutations("abc")))
def test_unmarked_copies_give_one_index_in_any_order_of_arrival(home, order):
    original = Transcript("a")
    original.prompt("hi")
    original.answer(tokens=(1, 5, 0, 0))
    for name in order:
        twin = Transcript(name)
        twin.records = [{**copy.deepcopy(record), "sessionId": name} for record in original.records]
        twin.records[-1]["message"]["usage"]["output_tokens"] += 10 * (name == "c")
        home.ingest(twin)
    assert home.sql("select id, fork_parent, output_tokens from sessions order by id") == [
        ("a", None, 15),
        ("b", "a", 0),
        ("c", "a", 0),
    ]
    incremental = content_of(home.folder)
    home.ingest(rebuild=True)
    assert_same(content_of(home.folder), incremental)


def test_a_forks_agent_learns_of_a_result_that_reaches_the_original_later(home):
    original, agent = Transcript("a"), Transcript("b", agent="x")
    call = original.call("Agent", {"prompt": "look"})
    agent.prompt("look")
    home.write(agent.name.replace(".jsonl", ".meta.json"), {"toolUseId": call})
    home.ingest(original, agent)
    original.result(call, "no luck", is_error=True)
    home.ingest(original)
    assert home.sql("select outcome from agent_branches where agent_id = 'x'") == [("failed",)]


def paths_in(value, path=()):
    items = value.items() if isinstance(value, dict) else enumerate(value[:1]) if isinstance(value, list) else ()
    for key, item in items:
        yield (*path, key)
        if len(path) < 4:
            yield from paths_in(item, (*path, key))


def shortened(value):
    if isinstance(value, dict):
        return {key: shortened(item) for key, item in value.items()}
    return (
        [shortened(item) for item in value[:2]]
        if isinstance(value, list)
        else value[:200]
        if isinstance(value, str)
        else value
    )


def test_no_json_value_in_any_field_makes_a_parser_fail(home, files):
    tried, mutants = set(), {}
    for name, content in files.items():
        for line in content.splitlines() if ".jsonl" in name else ():
            try:
                record = shortened(json.loads(line))
            except ValueError:
                continue
            kind = record.get("type"), record.get("subtype"), "hook" in str(record.get("attachment", {}).get("type"))
            for path in paths_in(record):
                if (kind, path) not in tried:
                    tried.add((kind, path))
                    mutants.setdefault(name, []).extend(mutated(record, path, value) for value in ODD_VALUES)
    for name, records in mutants.items():
        home.write(name, "".join(json.dumps(record) + "\n" for record in records))
    for number, value in enumerate(ODD_VALUES):
        for name in "tasks/s/{}.json", "projects/p/s/subagents/agent-{}.meta.json", "projects/p/s{}/custom-title.json":
            fields = "subject status blocks description agentType model toolUseId finished customTitle".split()  # noqa: SIM905
            home.write(name.format(number), dict.fromkeys(fields, value))
        event = dict.fromkeys(["event_name", "env", "additional_metadata", "client_timestamp"], value)
        home.write(f"telemetry/{number}.json", json.dumps({"event_data": event}))
    home.ingest()
    assert len(tried) > 400
    assert home.sql("select distinct detail from problems where kind = 'parser_failed'") == []
    assert home.sql("select count(*) from problems where kind = 'wrong_type'")[0][0] > 1000
    home.run("lens", "all")


def mutated(record, path, value):
    record = holder = copy.deepcopy(record)
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    return record
