"""Any single edit, deletion, insertion or swap of witnessed records is caught, however well it is covered up."""

import json

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from support.books import chained, event, jsonl, judge, written_book

DAYS = ["20260302", "20260303", "20260305"]
SESSION_FILE = "trace/trace-20260303-abc.jsonl"
notes = st.sampled_from(["same", "é\u2028", "x" * 4200]) | st.text(st.characters(codec="utf-8"), max_size=5)
quick = settings(max_examples=300)


def records_of(day, least=1):
    # Few times and few notes, so that equal records and the writer's excuses come up often.
    times = st.sampled_from([f"{day[:4]}-{day[4:6]}-{day[6:]}T{time}+00:00" for time in ("00:00:00", "23:59:59")])
    return st.lists(st.builds(event, times, note=notes), min_size=least, max_size=5)


books = st.fixed_dictionaries({day: records_of(day) for day in DAYS} | {"session": records_of("20260303")})


def files_of(book):
    return written_book({day: book[day] for day in DAYS}) | {SESSION_FILE: jsonl(chained(book["session"]))}


def tampered(records, draw):
    records, at = list(records), draw(st.integers(0, len(records) - 1))
    match draw(st.sampled_from(["edit", "delete", "insert", "swap"])):
        case "edit":
            records[at] = records[at] | {draw(st.sampled_from(["event", "ts", "note", "new"])): draw(notes)}
        case "delete":
            del records[at]
        case "insert":
            records.insert(at, draw(st.sampled_from(records)) | draw(st.sampled_from([{}, {"event": "approval"}])))
        case "swap":
            other = draw(st.integers(0, len(records) - 1))
            records[at], records[other] = records[other], records[at]
    return records


@quick
@given(books, st.sampled_from([*DAYS, "session"]), st.booleans(), st.data())
def test_any_single_change_is_caught_at_its_line(book, part, rehash, data):
    before = files_of(book)
    name = SESSION_FILE if part == "session" else f"trace/trace-{part}.jsonl"
    if rehash:
        after = files_of(book | {part: tampered(book[part], data.draw)})
    else:
        records = [json.loads(line) for line in before[name].split(b"\n")[:-1]]
        after = before | {name: jsonl(tampered(records, data.draw))}
    # A change that leaves every witnessed record in its place is an append.
    assume(not after[name].startswith(before[name]))
    pairs = zip(before[name].split(b"\n"), after[name].split(b"\n"), strict=False)
    line = next(number for number, (was, now) in enumerate(pairs, start=1) if was != now)

    verdict, findings = judge(before, after)

    assert verdict == "broken"
    assert min(f.line for f in findings if f.was_version and name.endswith(f.file)) == line


@quick
@given(books, st.data())
def test_a_book_that_only_grew_is_intact_wherever_it_was_seen(book, data):
    whole = files_of(book)
    part = {name: content[: data.draw(st.integers(0, len(content)))] for name, content in whole.items()}
    crlf = {name: content.replace(b"\n", b"\r\n") for name, content in whole.items()}
    assert judge(part, crlf) == ("intact", [])
