"""The order of a conversation is that of its lines, whatever the clock says and however many files hold it."""

import itertools
from datetime import timedelta

import pytest

from backtrail.conversation import Conversation
from backtrail.index.database import read_index
from backtrail.times import stored_time
from support.homes import START, Transcript, as_lines
from support.indexes import content_of


def talk(session, *words):
    for word in words:
        session.prompt(word)
        session.answer(word.upper())
    return session


def with_clock(session, step):
    for number, record in enumerate(session.records):
        record["timestamp"] = stored_time(START + timedelta(seconds=step * number))
    return session


def assert_order(home, expected):
    assert "".join(text for (text,) in home.sql("select text from messages order by position")) == expected
    with read_index(home.folder) as db:
        assert "".join(part.text for turn in Conversation(db, "s1").page().turns for part in turn.parts) == expected
    incremental = content_of(home.folder)
    home.ingest(rebuild=True)
    assert content_of(home.folder) == incremental


@pytest.mark.parametrize("folders", list(itertools.permutations("xyz")))
def test_a_session_split_over_folders_follows_its_parents(home, folders):
    records = with_clock(talk(Transcript(), *"abc"), -1).records
    for start, folder in zip((0, 2, 4), folders, strict=True):
        home.write(f"projects/{folder}/s1.jsonl", as_lines([{"type": "mode"}, *records[start : start + 2]]))
        home.ingest()
    assert_order(home, "aAbBcC")


@pytest.mark.parametrize("folders", ["xy", "yx"])
def test_a_session_that_returns_to_its_first_folder(home, folders):
    records = with_clock(talk(Transcript(), *"abc"), 0).records
    home.write(f"projects/{folders[0]}/s1.jsonl", as_lines(records[:2] + records[4:]))
    home.write(f"projects/{folders[1]}/s1.jsonl", as_lines(records[2:4]))
    home.ingest()
    assert_order(home, "aAbBcC")


@pytest.mark.parametrize("folders", ["xy", "yx"])
def test_files_that_nothing_ties_together_go_by_the_clock(home, folders):
    records = talk(Transcript(), *"ab").records
    records[2]["parentUuid"] = None
    home.write(f"projects/{folders[0]}/s1.jsonl", as_lines(records[:2]))
    home.write(f"projects/{folders[1]}/s1.jsonl", as_lines(records[2:]))
    home.ingest()
    assert_order(home, "aAbB")


@pytest.mark.parametrize("cut", [slice(0, 2), slice(2, 4), slice(4, 6)])
def test_lines_cut_from_a_file_keep_their_place(home, cut):
    session = with_clock(talk(Transcript(), *"abc"), 0)
    home.ingest(session)
    talk(session, "d")
    del session.records[cut]
    home.ingest(session)
    assert_order(home, "aAbBcCdD")


@pytest.mark.parametrize("step", [1, 0, -1])
def test_what_is_derived_from_the_order_does_not_depend_on_the_clock(home, step):
    session = Transcript()
    session.prompt("first", permissionMode="default")
    session.result(session.call("Read", {"file_path": "/a"}, tokens=(0, 1, 0, 10000)))
    session.prompt("second", permissionMode="bypassPermissions")
    session.result(session.call("Bash", tokens=(0, 1, 10000, 5000)))
    session.add("system", subtype="compact_boundary", compactMetadata={"trigger": "auto"})
    session.prompt("third", permissionMode="default")
    session.result(session.call("Read", {"file_path": "/b"}, tokens=(0, 1, 0, 3000)))
    session.add("system", subtype="model_fallback", originalModel="claude-sonnet-4-5", fallbackModel="claude-haiku-4-5")
    session.answer(tokens=(0, 1, 3000, 500), message={"model": "claude-haiku-4-5"})
    home.ingest(with_clock(session, step))
    assert home.lens("context").totals["growth_tokens"] == 18500
    assert home.sql("select reason from cache_miss_calls") == [("compaction",)]
    assert home.sql("select tool from bypassed_calls") == [("Bash",)]
    assert home.sql("select next_call_tokens from compaction_outcomes") == [(3000,)]
    assert home.sql("select item from compacted_items order by 1") == [("/a",), ("first",), ("second",)]
    assert home.sql("select calls from model_fallbacks") == [(1,)]
    prompts = "select text, count(*) from call_costs as cost join messages on id = cost.prompt_id group by 1 order by 1"
    assert home.sql(prompts) == [("first", 1), ("second", 1), ("third", 2)]
    assert home.sql("select title from sessions") == [("first",)]


def test_a_call_stands_at_its_first_line_though_a_later_one_gives_its_usage(home):
    session = Transcript()
    session.prompt("go")
    session.result(session.call("Read", message={"id": "m", "stop_reason": None}, tokens=(10, 1, 0, 0)))
    session.call("Bash", message={"id": "m"})
    home.ingest(session)
    assert home.sql("select position, source_line from api_calls") == [(2, 4)]
