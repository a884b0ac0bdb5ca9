import codecs
import json
import unicodedata
from dataclasses import replace

import pytest

from backtrail.books.verifier import check_files
from support.books import CASES, chained, checkpoint, event, events, harness_book, histories, jsonl, judge, written_book

TAMPERED = [name for name, case in CASES.items() if case["truth"] == "tampered"]
WRITER_FAULTS = [name for name, case in CASES.items() if "discontinuity" in case]
DAY1, DAY2 = "trace/trace-20260302.jsonl", "trace/trace-20260303.jsonl"
CLOSED1 = "trace/trace-checkpoint-20260302.json"


def places(findings):
    return [(finding.file, finding.line) for finding in findings]


def outcome(*states, **options):
    verdict, findings = judge(*states, **options)
    return verdict, [(finding.kind, finding.line) for finding in findings]


def resaved(book, change):
    return {name: change(data) for name, data in book.items()}


def respelled(**options):
    return lambda data: b"".join(
        json.dumps(json.loads(line), **options).encode() + b"\n" for line in data.split(b"\n") if line
    )


@pytest.mark.parametrize("case", ["intact", "sharded-intact", "crlf", "legacy-prefix"])
def test_honest_books_are_intact(case):
    assert judge(harness_book(case)) == ("intact", [])


@pytest.mark.parametrize("case", [name for name in TAMPERED if CASES[name]["detectable_by"] != "witness"])
def test_tampering_is_broken_at_first_sight(case):
    assert judge(harness_book(case))[0] == "broken"


@pytest.mark.parametrize("case", TAMPERED)
def test_the_witness_names_the_very_line(case):
    verdict, findings = judge(harness_book(CASES[case]["derived_from"]), harness_book(case))
    assert verdict == "broken"
    assert tuple(CASES[case]["first_bad"].values()) in places(findings)


@pytest.mark.parametrize("case", WRITER_FAULTS)
def test_the_writers_own_gaps_are_discontinuous_but_not_in_our_own_book(case):
    verdict, findings = judge(harness_book(case))
    assert (verdict, places(findings)) == ("discontinuous", [tuple(CASES[case]["discontinuity"].values())])
    assert "Likely cause" in findings[0].detail
    assert judge(harness_book(case), harness=False)[0] == "broken"


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("torn-last-line", ("discontinuous", [("torn_line", 10)])),
        ("torn-then-appended", ("discontinuous", [("torn_line", 3), ("writer_restart", 4)])),
        ("invalid-utf8", ("broken", [("unreadable", 4)])),
        ("altered-line", ("broken", [("hash_mismatch", 8)])),
        ("stripped-hashes", ("broken", [("hash_missing", 8)])),
        ("stripped-all-hashes", ("unchained", [])),
        ("sharded-deleted-file", ("broken", [("session_file_missing", 1)])),
    ],
)
def test_one_fault_makes_one_finding(case, expected):
    assert outcome(harness_book(case)) == expected


def test_no_records_is_empty():
    assert judge({}) == judge({DAY1: b"\n", "trace/notes.txt": b"x"}) == ("empty", [])


def test_an_edit_shows_the_line_as_it_was_and_as_it_is_with_both_hashes():
    (finding,) = judge(harness_book("intact"), harness_book("altered-line"))[1]
    assert '"gate_block"' in finding.was[0][2] and '"gate_pass"' in finding.now[0][2]
    assert (finding.expected_hash[:12], finding.stored_hash[:12]) == ("a0baba967a41", "d894b03c877a")
    assert [number for number, _, _ in finding.before + finding.now + finding.after] == [6, 7, 8, 9, 10]


@pytest.mark.parametrize(
    "change",
    [
        lambda data: codecs.BOM_UTF8 + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"  \n\n"),
        lambda data: data.rstrip(b"\n"),
        respelled(separators=(",", ":"), sort_keys=True),
    ],
    ids=["bom", "crlf", "blank lines", "no last newline", "compact, sorted and escaped"],
)
@pytest.mark.parametrize("case", ["intact", "sharded-intact", *WRITER_FAULTS])
def test_a_resaved_book_keeps_its_verdict(case, change):
    book = harness_book(case)
    assert judge(book, resaved(book, change))[0] == judge(book)[0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: unicodedata.normalize("NFD", data.decode()).encode(), "accents were encoded anew"),
        (lambda data: data.replace(b"\n", b"\r"), "CR alone"),
        (lambda data: data.decode().encode("cp1252"), "another encoding"),
        (lambda data: data.decode().encode("utf-16"), "another encoding"),
    ],
)
def test_a_resave_that_changes_the_text_is_broken_and_names_the_cause(change, cause):
    book = written_book({"20260302": events("20260302", 3, target="café")})
    for verdict, findings in judge(resaved(book, change)), judge(book, resaved(book, change)):
        assert verdict == "broken"
        assert any(cause in finding.detail for finding in findings)


def test_padding_a_line_earns_no_excuse():
    first, second = events("20260302", 2)
    padded = jsonl(chained([first])).replace(b"{", b"{" + b" " * 5000)
    assert outcome({DAY1: padded + jsonl(chained([second]))}) == ("broken", [("restart", 2)])


@pytest.mark.parametrize(("note", "count"), [("x" * 5000, 1), ("a\u2028b", 1), ("a\u2028b", 2)], ids=range(3))
def test_a_day_that_ends_in_a_line_the_writer_cannot_read_back(note, count):
    book = {
        DAY1: jsonl(chained([event("2026-03-02T09:00:00+00:00", note=note)])),
        CLOSED1: checkpoint("20260302", "", count),
        DAY2: jsonl(chained(events("20260303", 2))),
    }
    assert outcome(book) == ("discontinuous", [("writer_restart", 1)])
    assert outcome(book, harness=False)[0] == "broken"


@pytest.mark.parametrize(
    ("time", "expected"),
    [("23:59:59", ("discontinuous", [("late_write", 3)])), ("18:00:00", ("broken", [("checkpoint_mismatch", 3)]))],
)
def test_a_record_added_to_a_closed_day(time, expected):
    day = events("20260302", 2)
    book = written_book({"20260302": day, "20260303": events("20260303", 2)})
    book[DAY1] = jsonl(chained([*day, event(f"2026-03-02T{time}+00:00")]))
    assert outcome(book) == expected


def test_a_day_that_starts_over_beside_a_good_checkpoint_is_broken():
    book = written_book({"20260302": events("20260302", 2), "20260303": []})
    book[DAY2] = jsonl(chained(events("20260303", 2)))
    assert outcome(book) == ("broken", [("restart", 1)])


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (None, "file_missing"),
        (b"{}", "checkpoint_unreadable"),
        (checkpoint("20260301", "", 2), "checkpoint_unreadable"),
    ],
)
def test_a_lost_checkpoint_is_broken(content, kind):
    book = written_book({"20260302": events("20260302", 2), "20260303": events("20260303", 2)})
    book = {name: data for name, data in (book | {CLOSED1: content}).items() if data}
    assert outcome(book) == ("broken", [(kind, 1)])


def test_a_hashless_record_must_be_of_its_files_day():
    assert outcome({DAY1: jsonl(events("20260301", 1) + chained(events("20260302", 1)))}) == (
        "broken",
        [("misdated", 1)],
    )


def test_a_line_is_torn_wherever_it_is_cut_and_a_botched_edit_is_not():
    line = jsonl(chained([event("2026-03-02T09:00:00+00:00", note="é}\x01", dur_ms=-1.5e-7, more={"a": [True]})]))
    assert {judge({DAY1: line[:cut]})[0] for cut in range(1, len(line) - 1)} == {"discontinuous"}
    assert outcome({DAY1: line.replace(b'"}\n', b'",}\n')}) == ("broken", [("unreadable", 1)])


def test_no_depth_of_nesting_overflows_the_stack():
    for depth in range(900, 1000):
        assert judge({DAY1: b'{"a": ' + b"[" * depth + b"]" * depth + b"}"})[0] == "broken"


def test_a_line_caught_half_written_is_no_witness():
    book = written_book({"20260302": events("20260302", 3)})
    half = {DAY1: book[DAY1][:-30]}
    assert judge(half, resaved(book, lambda data: data.replace(b"\n", b"\r\n"))) == ("intact", [])


def test_a_finding_keeps_its_key_while_the_book_grows():
    records = events("20260302", 9)
    whole, cut, grown = (
        written_book({"20260302": part}) for part in (records[:5], records[:3], records[:3] + records[5:])
    )
    assert [f.key for f in judge(whole, cut)[1]] == [f.key for f in judge(whole, cut, grown)[1]]


def test_a_change_that_was_taken_back_still_counts():
    verdict, findings = judge(harness_book("intact"), harness_book("altered-line"), harness_book("intact"))
    assert (verdict, [finding.undone for finding in findings]) == ("broken", [True])


def test_a_file_full_of_faults_makes_few_findings_that_count_them_all():
    records = chained(events("20260302", 100))
    edited = [record | {"note": "x"} if n % 2 else record for n, record in enumerate(records)]
    findings = judge({DAY1: jsonl(edited)})[1]
    assert (len(findings), sum(finding.records for finding in findings)) == (21, 50)


@pytest.mark.parametrize(("duration", "verdict"), [(60, "discontinuous"), (7200, "intact")])
def test_a_session_without_a_trace_counts_unless_it_began_before_the_trace(duration, verdict):
    row = {"ts": "2026-03-02T10:00:00+00:00", "session": "unknown", "duration_s": duration}
    book = written_book({"20260302": events("20260302", 2)}) | {"telemetry/sessions.jsonl": jsonl([row])}
    assert judge(book)[0] == verdict


def test_only_files_that_changed_are_read_again():
    days = {"20260302": events("20260302", 2), "20260303": events("20260303", 3)}
    earlier = {check.name: check for check in check_files(histories(written_book(days)))}
    days["20260303"] = events("20260303", 4)
    files = histories(written_book(days))
    unread = {name: replace(file, read=None) if "20260302" in name else file for name, file in files.items()}
    assert check_files(unread, earlier=earlier) == check_files(files)


def test_a_line_that_is_too_long_to_read_is_a_finding_and_is_not_shown(monkeypatch):
    for module in "records", "findings", "writer_faults":
        monkeypatch.setattr(f"backtrail.books.{module}.LONGEST_LINE", 500)
    (finding,) = judge({DAY1: jsonl(chained(events("20260302", 1, target="x" * 500)))})[1]
    assert (finding.kind, finding.now) == ("unreadable", [(1, 0, "(Too long to show.)")])
