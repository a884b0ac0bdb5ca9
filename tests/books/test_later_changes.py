"""What becomes of a finding when its file changes again."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.books import chained, checkpoint, events, jsonl, judge, lay, written_book
from support.pages import plain

FILE = "trace/trace-20260302.jsonl"
RECORDS = chained(events("20260302", 9))
WHOLE = {FILE: jsonl(RECORDS)}


def edited(rehash=False, without=(), **notes):
    """`n3="x"` edits the record at line 4, whose note is n3."""
    records = [record | {"note": notes.get(record["note"], record["note"])} for record in RECORDS]
    records = [record for record in records if record["note"] not in without]
    return {FILE: jsonl(chained(records) if rehash else records)}


def story(*states):
    return [
        (finding.kind, finding.line, "undone" if finding.undone else "again" if finding.changed_again else "stands")
        for finding in judge(*states)[1]
    ]


@pytest.mark.parametrize(
    ("states", "expected"),
    [
        ([edited(n3="a"), edited(n3="b")], [("changed", 4, "again"), ("changed", 4, "stands")]),
        ([edited(n3="a"), edited(n3="b"), WHOLE], [("changed", 4, "undone")] * 2),
        ([edited(n3="a"), WHOLE, edited(n3="a")], [("changed", 4, "undone"), ("changed", 4, "stands")]),
        ([edited(n3="a"), edited(n3="a", n7="b")], [("changed", 4, "stands"), ("changed", 8, "stands")]),
        ([edited(n3="a", n7="b"), edited(n7="b")], [("changed", 4, "undone"), ("changed", 8, "stands")]),
        ([edited(n3="a", n4="b"), edited(n4="b")], [("changed", 4, "again"), ("hash_mismatch", 5, "stands")]),
        ([edited(n5="a"), edited(n5="a", without=["n1"])], [("removed", 2, "stands"), ("changed", 5, "stands")]),
        (
            [edited(n3="a"), edited(n3="a", n4="b"), edited(n3="a", n4="b", n5="c")],
            [("changed", line, "stands") for line in (4, 5, 6)],
        ),
        ([edited(without=["n3"]), WHOLE], [("removed", 4, "undone")]),
        ([{FILE: jsonl([*RECORDS[:3], RECORDS[0], *RECORDS[3:]])}, WHOLE], [("inserted", 4, "undone")]),
        ([edited(True, n3="a"), WHOLE], [("changed", 4, "undone"), ("rehashed", 5, "undone")]),
        ([edited(n3="a"), {}], [("file_deleted", 1, "stands"), ("changed", 4, "again")]),
    ],
)
def test_a_finding_follows_its_lines(states, expected):
    assert story(WHOLE, *states) == expected


def test_putting_a_backup_back_is_an_alarm_for_the_records_that_it_lacks():
    backup = {FILE: jsonl(RECORDS[:7])}
    assert story(backup, edited(n6="a"), backup)[-1] == ("changed", 7, "stands")
    assert story(backup, edited(n1="a"), backup) == [("changed", 2, "undone"), ("removed", 8, "stands")]


def test_a_checkpoint_that_is_edited_twice_and_put_back():
    book = written_book({"20260302": events("20260302", 3), "20260303": events("20260303", 1)})
    name = "trace/trace-checkpoint-20260302.json"
    final_hash = json.loads(book[name])["final_hash"]
    once, twice = (book | {name: checkpoint("20260302", digit * 64, 3)} for digit in "01")
    assert story(book, once, twice)[-2:] == [("changed", 1, "again"), ("changed", 1, "stands")]
    assert (
        story(book, once, twice, book | {name: checkpoint("20260302", final_hash, 3)}) == [("changed", 1, "undone")] * 2
    )


@settings(max_examples=300)
@given(st.booleans(), st.data())
def test_every_later_change_is_a_new_finding_unless_it_restores_and_no_finding_shows_a_stale_line(hashed, data):
    original = RECORDS if hashed else events("20260302", 9)
    records, states = list(original), [{FILE: jsonl(original)}]
    for _ in range(4):
        before, at = list(records), data.draw(st.integers(0, len(records) - 1))
        other = data.draw(st.sampled_from([*original, *(record | {"note": "x"} for record in original)]))
        start, stop, put = data.draw(st.sampled_from([(at, at + 1, [other]), (at, at + 1, []), (at, at, [other])]))
        records[start:stop] = put
        if records[: len(before)] == before:
            return
        known = {finding.key for finding in judge(*states)[1]}
        states.append({FILE: jsonl(records)})
        findings = [finding for finding in judge(*states)[1] if finding.was_version]
        if all(finding.key in known for finding in findings):
            assert all(record in original for record in put)
            assert all(record in records or record not in original for record in before)
        lines = states[-1][FILE].decode().split("\n")
        shown = [line for finding in findings if not (finding.undone or finding.changed_again) for line in finding.now]
        assert all(lines[number - 1] == text for number, _, text in shown)


@pytest.fixture
def findings_after(home, tmp_path):
    def verify(book):
        result = home.run("verify", lay(tmp_path / "state", book), "--format", "json", exit_code=int(book != WHOLE))
        return json.loads(result.stdout)["findings"]

    return verify


@pytest.mark.parametrize("was_witnessed", [True, False])
def test_an_acknowledged_edit_stays_so_when_another_line_changes(home, findings_after, was_witnessed):
    if was_witnessed:
        findings_after(WHOLE)
    (first,) = findings_after(edited(n5="a"))
    home.run("acknowledge", first["id"], "--reason", "A typo")
    later = findings_after(edited(n5="a", without=["n1"]))
    assert [(finding["line"], finding["reason"]) for finding in later] == [(2, None), (5, "A typo")]
    assert later[1]["id"] == first["id"]


@pytest.mark.parametrize(("day", "is_seen_cut"), [("20260302", False), ("20260302", True), ("20260301", True)])
def test_a_cut_tail_stays_one_when_records_are_appended(findings_after, day, is_seen_cut):
    findings_after(WHOLE)
    if is_seen_cut:
        findings_after({FILE: jsonl(RECORDS[:7])})
    (finding,) = findings_after({FILE: jsonl(chained(RECORDS[:7] + events(day, 11)[9:]))})
    assert (finding["kind"], finding["line"], finding["records"], finding["now"]) == ("removed", 8, 2, [])
    assert "from the end of the file" in finding["detail"]


def test_only_the_line_on_disk_is_shown_as_it_is(home, site, findings_after):
    for book in WHOLE, edited(n3="first edit"), edited(n3="second edit"):
        findings_after(book)
    earlier, later = map(plain, site.get("/-/chain").text.split('<details class="finding"')[1:])
    assert "since changed again" in earlier and "As it became" in earlier and "As it is" not in earlier
    assert "As it is" in later and "second edit" in later
    assert "It has since changed again." in home.run("verify", exit_code=1).output
