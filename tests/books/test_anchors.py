import json

import pytest

from backtrail.books.anchors import check_anchor, make_anchor, read_anchors
from backtrail.errors import BacktrailError
from support.books import CASES, chained, events, harness_book, histories, jsonl

TAMPERED = [name for name, case in CASES.items() if case["truth"] == "tampered"]


def files(case):
    return histories(harness_book(case))


def test_the_anchor_of_a_known_book_never_changes():
    assert make_anchor(files("sharded-intact")) == "bt1:20260409:3.4.4:60f07cad58362f64f191f3ec4f879bd0"


@pytest.mark.parametrize("case", TAMPERED)
def test_an_anchor_exposes_tampering_with_no_archive(case):
    assert check_anchor(make_anchor(files(CASES[case]["derived_from"])), files(case))


def test_an_anchor_holds_after_a_resave():
    assert check_anchor(make_anchor(files("intact")), files("crlf")) is None


def test_an_anchor_holds_while_files_grow_and_sessions_begin():
    book = harness_book("sharded-intact")
    early = {name: data[:700] if "20260409" in name else data for name, data in book.items()}
    late = [record | {"ts": "2026-04-09T23:00:00+00:00"} for record in events("20260409", 1)]
    book["trace/trace-20260409-000.jsonl"] = book["trace/trace-20260410-000.jsonl"] = jsonl(chained(late))
    assert check_anchor(make_anchor(histories(early)), histories(book)) is None


@pytest.mark.parametrize(
    "text",
    [json.dumps(CASES["intact"]["anchor"]), "\r\n".join(f"{k}={v}" for k, v in CASES["intact"]["anchor"].items())],
)
def test_the_harnesss_own_anchor(text):
    ((anchor, _),) = read_anchors(text)
    assert check_anchor(anchor, files("intact")) is None
    assert check_anchor(anchor, files("truncated-tail")).line == 8
    assert check_anchor(anchor, files("full-rehash")).line == 10
    assert check_anchor(anchor, files("deleted-last-day")).line == 1


def test_anchors_are_read_with_their_folders():
    anchor = make_anchor(files("intact"))
    assert read_anchors(f"kept:\r\n{anchor}  /a b/state\r\n{anchor}") == [(anchor, "/a b/state"), (anchor, "")]
    with pytest.raises(BacktrailError, match="neither an anchor"):
        read_anchors(anchor[:-1])


def test_an_empty_book_has_no_anchor():
    assert make_anchor(histories({"trace/trace-20260302.jsonl": b""})) is None
