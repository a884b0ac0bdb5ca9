import pytest

from backtrail.books.records import read_lines


def test_hash_agrees_with_the_harness_to_the_byte():
    first, second = read_lines(
        (
            '{"ts": "2026-03-02T02:00:00+00:00", "actor": "user:dev@example.com", "session": null, '
            '"hook": "session_init", "event": "session_start"}\n'
            '{"ts": "2026-03-02T02:00:05.250000+00:00", "actor": "user:dev@example.com", "session": "s1", '
            '"hook": "gate_stage", "event": "gate_block", "target": "push", "exit": 2, "dur_ms": 100.0, '
            '"note": "thiếu kiểm thử", "payload_hash": "a9bc419b2062"}\n'
        ).encode()
    )
    assert first.hash_after("") == "fbe19fdd2058a904341725a407929d68795b6ac894c99b7e5726c16055f3a258"
    assert second.hash_after(first.hash_after("")) == "c72a6783d86e90e552531515452993665a3ee258c91e084c21f78663453571cd"


def test_numbers_keep_pythons_form_and_keys_sort_at_every_depth():
    (line,) = read_lines(b'{"z": {"b": 1e-07, "a": -0.0}, "a": [1e16, 123456789012345678901234567890]}')
    assert line.content == b'{"a":[1e+16,123456789012345678901234567890],"z":{"a":-0.0,"b":1e-07}}'


def test_lines_are_numbered_by_line_feeds_alone():
    lines = read_lines('\n{"a": "x\u2028y"}\r\n \n{}'.encode())
    assert [(line.number, line.fault) for line in lines] == [(2, None), (4, None)]


@pytest.mark.parametrize(
    ("raw", "fault"),
    [
        (b'{"a": {"b": 1, "b": 1}}', "repeats a key"),
        (b'{"a": 1, "\\u0061": 2}', "repeats a key"),
        (b"[]", "not an object"),
        (b'{"a": "\xe9"}', "not UTF-8"),
        (b'{"chain_hash": null}', "64 lower-case hex"),
        (b'{"chain_hash": "' + b"A" * 64 + b'"}', "64 lower-case hex"),
        (b"[" * 100_000, "levels deep"),
        (b'{"a": ' + b"[" * 200 + b"]" * 200 + b"}", "levels deep"),
        (b'{"a": ' + b"9" * 5000 + b"}", "not valid JSON"),
    ],
    ids=range(9),
)
def test_strict_reading_names_the_fault(raw, fault):
    assert fault in read_lines(raw)[0].fault
