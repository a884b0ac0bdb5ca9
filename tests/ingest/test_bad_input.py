import json

import pytest

from backtrail.ingest import file_reader
from support.homes import Transcript, as_lines


def around(home, line):
    """Ingest a line between two good ones. Returns the prompts found and the problems."""
    t = Transcript()
    before, after = t.prompt("before"), t.prompt("after")
    home.write(t.name, as_lines([before]) + line + b"\n" + as_lines([after]))
    home.ingest()
    prompts = [text for (text,) in home.sql("select text from messages order by source_line, uuid")]
    assert (prompts[0], prompts[-1]) == ("before", "after")
    return prompts[1:-1], home.sql("select kind, source_line from problems")


def prompt(content, uuid=b"x"):
    return b'{"parentUuid":null,"type":"user","uuid":"%s","message":{"content":"%s"}}' % (uuid, content)


@pytest.mark.parametrize(
    "line, prompts, kind",
    [
        (prompt(b"a\xffb"), ["a\ufffdb"], "invalid_utf8"),
        (prompt(rb"cut \ud83d"), ["cut \ufffd"], "lone_surrogate"),
        (prompt(rb"a\u0000b"), ["a\ufffdb"], "nul"),
        (prompt(rb"\ud83d\ude00 \\u0000 \\ud83d"), ["😀 \\u0000 \\ud83d"], None),
        (prompt("a\u2028b\u0085c".encode()), ["a\u2028b\u0085c"], None),
        (b"null", [], "damaged_line"),
        (b"[1]", [], "damaged_line"),
        (b"\0" * 50, [], "damaged_line"),
        (prompt(b"torn")[:-9], [], "damaged_line"),
        (prompt(b"torn")[:-5] + prompt(b"whole"), ["whole"], "damaged_line"),
        (prompt(b"one") + prompt(b"two", b"y"), ["one", "two"], "damaged_line"),
        (prompt(b"x").decode().encode("utf-16"), [], "damaged_line"),
        (b'{"a":' * 100_000 + b"1" + b"}" * 100_000, [], "too_deep"),
        (prompt(b"kept")[:-1] + b',"cwd":5,"timestamp":"noon"}', ["kept"], "wrong_type"),
        (prompt(b"kept")[:-1] + b',"unused":' + b"9" * 5000 + b"}", ["kept"], None),
        (b" \t\r", [], None),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_bad_line_is_reported_and_costs_no_neighbour(home, line, prompts, kind):
    assert around(home, line) == (prompts, [(kind, 2)] if kind else [])


@pytest.mark.parametrize("count", [2**63, 10**400, -1, "7", 1.5, True])
def test_an_impossible_count_is_left_out_and_the_call_kept(home, count):
    t = Transcript()
    t.answer(tokens=(count, 20, 0, 0))
    home.ingest(t)
    assert home.sql("select input_tokens, output_tokens from api_calls") == [(0, 20)]
    assert home.sql("select kind, detail from problems") == [("wrong_type", "input_tokens is not a count")]


def test_a_line_past_the_limit_is_archived_and_reported(home, monkeypatch):
    monkeypatch.setattr(file_reader, "LONGEST_LINE", 3 << 20)
    line = prompt(b"x" * (8 << 20))
    assert around(home, line) == ([], [("too_long", 2)])
    assert home.run("show", "s1.jsonl:2", "--raw").stdout_bytes == line + b"\n"


def test_a_line_longer_than_a_chunk_is_read(home):
    assert around(home, prompt(b"x " * (4 << 20))) == (["x " * (4 << 20)], [])


def test_the_last_line_counts_once_it_is_whole_and_only_once(home):
    line = prompt("café".encode())
    for content, count, unfinished in (line[:-4], 0, len(line) - 4), (line, 1, 0), (line + b"\n", 1, 0):
        home.write(Transcript().name, content)
        home.ingest()
        assert home.sql("select count(*) from records") == [(count,)]
        assert home.sql("select unfinished_bytes from sources") == [(unfinished,)]
        assert home.sql("select count(*) from problems") == [(0,)]


@pytest.mark.parametrize(
    "resave",
    [
        lambda content: b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n"),
        lambda content: b"".join(json.dumps(json.loads(line)).encode() + b"\n\n" for line in content.splitlines()),
        lambda content: content.rstrip(),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(home, resave):
    t = Transcript()
    t.prompt("café 日本語")
    t.result(t.call("Read"))
    home.write(t.name, resave(t.bytes))
    home.write("projects/p/memory/a.md", b"\xef\xbb\xbfone\r\ntwo")
    assert home.ingest().problems == 0
    assert home.sql("select title, api_calls, tool_calls from sessions") == [("café 日本語", 1, 1)]
    assert home.sql("select text from memory_files") == [("one\ntwo",)]


def test_a_file_with_cr_line_ends_is_read_and_the_cause_named(home):
    t = Transcript()
    t.prompt("first")
    t.result(t.call("Read"))
    home.write(t.name, t.bytes.replace(b"\n", b"\r"))
    home.ingest()
    assert home.sql("select title, api_calls, tool_calls from sessions") == [("first", 1, 1)]
    [(detail,)] = home.sql("select detail from problems")
    assert "CR alone" in detail


@pytest.mark.parametrize("given, stored", [(1_770_000_000_000, "2026-02-02T02:40:00.000Z"), (1_770_000_000, None)])
def test_seconds_are_not_taken_for_milliseconds(home, given, stored):
    home.write("history.jsonl", as_lines([{"display": "hello", "timestamp": given}]))
    assert home.ingest().problems == (stored is None)
    assert home.sql("select timestamp from prompt_history") == [(stored,)]


def test_wrong_types_in_all_records_of_a_spliced_line_are_one_problem(home):
    t = Transcript()
    first, second = t.prompt("one", promptId=1), t.prompt("two", permissionMode=2)
    home.write(t.name, as_lines([first]).rstrip() + as_lines([second]))
    home.ingest()
    details = home.sql("select detail from problems where kind = 'wrong_type'")
    assert details == [("promptId is not text; permissionMode is not text",)]
