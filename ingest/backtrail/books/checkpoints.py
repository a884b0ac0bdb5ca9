"""Compare a finished day with the checkpoint that closed it."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from backtrail.books import writer_faults
from backtrail.books.findings import Finding, fingerprint
from backtrail.books.records import TraceLine, Unreadable, is_hash, parse_time, read_object
from backtrail.lenses.display import counted


@dataclass(frozen=True)
class Checkpoint:
    final_hash: str
    record_count: int


def checkpoint_name(day: str) -> str:
    return f"trace-checkpoint-{day}.json"


def daily_name(day: str) -> str:
    return f"trace-{day}.jsonl"


def read_checkpoint(day: str, data: bytes) -> Checkpoint:
    fields = read_object(data.removeprefix(codecs.BOM_UTF8))
    final_hash, count = fields.get("final_hash"), fields.get("record_count")
    if fields.get("date") != day:
        raise Unreadable("names another day than its file name does")
    if not (final_hash == "" or is_hash(final_hash)):
        raise Unreadable("has no valid final_hash")
    if type(count) is not int or not 0 <= count < 2**63:
        raise Unreadable("has no valid record_count")
    return Checkpoint(str(final_hash), count)


def compare(day: str, lines: Sequence[TraceLine], checkpoint: Checkpoint, harness: bool) -> Finding | None:
    count, final_hash = checkpoint.record_count, checkpoint.final_hash
    count_agrees = count == len(lines) or (harness and count == writer_faults.lines_as_writer_counts(lines))
    if count_agrees and _ends_in(lines, final_hash, harness):
        return None

    kind, start, stop = "checkpoint_mismatch", max(len(lines) - 1, 0), len(lines)
    sizes = f"The day was closed with {counted(count, 'record')}, and the file has {len(lines):,}."
    if count < len(lines) and _ends_in(lines[:count], final_hash, harness):
        start, detail = count, f"{sizes} The rest were added afterwards."
        if harness and all(_at_midnight(line, day) for line in lines[count:]):
            kind = "late_write"
            detail += " Likely cause: one writer was still writing when another began the next day."
    elif not count_agrees and _ends_in(lines, final_hash, harness):
        detail = f"{sizes} The last hash agrees, so the difference lies earlier in the file, or in the checkpoint."
    elif count > len(lines):
        start, detail = len(lines), f"{sizes} Its end was cut off."
    elif not any(line.stored_hash for line in lines):
        start, detail = 0, "The checkpoint holds a final hash, but no record of this day has one: they were removed."
    else:
        detail = "The day does not end in its checkpoint's hash: the day was hashed anew, or the checkpoint was edited."

    return Finding(
        kind,
        daily_name(day),
        line_at(lines, start),
        detail,
        key=f"{kind}:{count}:{final_hash}:{fingerprint(lines)}",
        expected_hash=final_hash or None,
        stored_hash=lines[-1].stored_hash if lines else None,
    ).show(lines, start, stop)


def line_at(lines: Sequence[TraceLine], position: int) -> int:
    """The number of the line at a position, or of the line that would come next."""
    if position < len(lines):
        return lines[position].number
    return lines[-1].number + 1 if lines else 1


def _ends_in(lines: Sequence[TraceLine], final_hash: str, harness: bool) -> bool:
    if not lines:
        return not final_hash
    last = lines[-1]
    if last.fault:
        # That line has its own finding. A writer closes such a day with no hash, or the last that it can read.
        readable = [line.stored_hash for line in lines if line.stored_hash]
        return not readable or final_hash in ("", readable[-1], writer_faults.hash_at_end(last))
    if not final_hash and harness and writer_faults.restart_cause(last):
        return True
    return final_hash == (last.stored_hash or "")


def _at_midnight(line: TraceLine, day: str) -> bool:
    start, time = parse_time(day), line.time
    return start is not None and time is not None and abs(time - start - timedelta(days=1)) <= writer_faults.RACE_TIME
