"""Anchors: a digest of a book, short enough to keep somewhere that this machine cannot reach."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from backtrail.books import writer_faults
from backtrail.books.checkpoints import daily_name, line_at
from backtrail.books.findings import Finding
from backtrail.books.records import TRACE_NAME, TraceLine, read_lines
from backtrail.books.verifier import History
from backtrail.books.witness import witnessed
from backtrail.errors import BacktrailError
from backtrail.lenses.display import counted

_OURS = re.compile(r"\bbt1:(?P<day>[0-9]{8}):(?P<counts>[0-9]{1,12}(?:\.[0-9]{1,12})*):(?P<digest>[0-9a-f]{32})\b")
_HARNESS_FIELDS = {"date": "[0-9]{8}", "count": "[0-9]{1,12}", "final_hash": "[0-9a-f]{64}"}
_NEVER = datetime.max.replace(tzinfo=UTC)


def make_anchor(files: Mapping[str, History]) -> str | None:
    """`bt1:DAY:COUNTS:DIGEST`. It covers all earlier days whole, and so many records of each file of the newest day."""
    days = sorted(set(_days(files).values()), reverse=True)
    for day in days:
        if newest := _files_of_day(files, day):
            counts = ".".join(str(len(lines)) for _, lines in newest)
            return f"bt1:{day}:{counts}:{_digest(files, day, newest)}"
    return None


def read_anchors(text: str) -> list[tuple[str, str]]:
    """Each anchor in a text, with the folder named after it, if any. The harness's becomes `harness:DAY:COUNT:HASH`."""
    ours = [(found.group(), line[found.end() :].strip()) for line in text.split("\n") if (found := _OURS.search(line))]
    if ours:
        return ours
    fields = [re.search(rf"\b{name}\W{{1,8}}({value})\b", text) for name, value in _HARNESS_FIELDS.items()]
    values = [field.group(1) for field in fields if field]
    if len(values) < len(fields):
        raise BacktrailError(
            "That is neither an anchor nor a file that holds one. An anchor is a whole line from `backtrail anchor`, "
            "or the date, final_hash and count that the harness's `anchor` prints."
        )
    return [(":".join(["harness", *values]), "")]


def check_anchor(anchor: str, files: Mapping[str, History]) -> Finding | None:
    form, day, counts, digest = anchor.split(":")
    if form == "harness":
        return _check_harness_anchor(anchor, files, day, int(counts), digest)
    wanted = [int(count) for count in counts.split(".")]
    newest = _files_of_day(files, day)
    covered = [(name, lines[:count]) for (name, lines), count in zip(newest, wanted, strict=False)]
    found = _digest(files, day, covered)
    if found == digest:
        return None
    if len(newest) < len(wanted):
        detail = f"The anchor covers {counted(len(wanted), 'file')} of this day, and the book has {len(newest)}."
        return Finding("anchor_mismatch", daily_name(day), 1, detail, anchor)
    for (name, lines), count in zip(newest, wanted, strict=False):
        if len(lines) < count:
            return _too_short(anchor, name, lines, count)
    detail = "A record of this day or an earlier one changed since the anchor was made, or it is another book's anchor."
    return Finding("anchor_mismatch", newest[0][0], 1, detail, anchor, expected_hash=digest, stored_hash=found)


def _check_harness_anchor(
    anchor: str, files: Mapping[str, History], day: str, count: int, final: str
) -> Finding | None:
    name = daily_name(day)
    lines = read_lines(files[name].read()[-1]) if name in _days(files) else []
    position = next((position for position, line in enumerate(lines) if line.stored_hash == final), None)
    if position is not None and count in (position + 1, writer_faults.lines_as_writer_counts(lines[: position + 1])):
        return None
    if len(lines) < count or not count:
        return _too_short(anchor, name, lines, count)
    detail = "This record or an earlier one changed since the anchor was made, or it is another book's anchor."
    last = lines[count - 1]
    finding = Finding("anchor_mismatch", name, last.number, detail, anchor, 1, final, last.stored_hash)
    return finding.show(lines, count - 1, count)


def _too_short(anchor: str, name: str, lines: Sequence[TraceLine], count: int) -> Finding:
    detail = f"The anchor covers {counted(count, 'record')} of this file, and it has {len(lines):,}."
    return Finding("anchor_mismatch", name, line_at(lines, len(lines)), detail, anchor).show(
        lines, len(lines), len(lines)
    )


def _days(files: Mapping[str, History]) -> dict[str, str]:
    return {
        name: found["day"] for name in sorted(files) if (found := TRACE_NAME.fullmatch(name)) and not files[name].gone
    }


def _records(file: History) -> list[TraceLine]:
    return list(witnessed(read_lines(file.read()[-1])))


def _files_of_day(files: Mapping[str, History], day: str) -> list[tuple[str, list[TraceLine]]]:
    """In the order in which they began, so that sessions started after an anchor come after those that it counts."""
    found = [(name, lines) for name, of in _days(files).items() if of == day and (lines := _records(files[name]))]
    return sorted(found, key=lambda file: next((line.time for line in file[1] if line.time), _NEVER))


def _digest(files: Mapping[str, History], day: str, newest: Sequence[tuple[str, Sequence[TraceLine]]]) -> str:
    digest = hashlib.sha256()

    def add(name: str, lines: Sequence[TraceLine]) -> None:
        for line in lines:
            digest.update(name.encode(errors="surrogateescape") + b"\0" + line.identity + b"\n")

    for name, of in _days(files).items():
        if of < day:
            add(name, _records(files[name]))
    for name, lines in newest:
        add(name, lines)
    return digest.hexdigest()[:32]
