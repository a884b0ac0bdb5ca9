"""The marks that the harness's own writer leaves in a book that nobody edited."""

import json
import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from backtrail.books.records import TraceLine, read_line
from backtrail.parser.decoding import LONGEST_LINE

READ_BACK_BYTES = 4096
RACE_RECORDS = 32
RACE_TIME = timedelta(seconds=60)

_SEPARATOR = re.compile("[\u2028\u2029\x85]")
_RECORD_END = re.compile(rb'"chain_hash"\s*:\s*"([0-9a-f]{64})"\s*}$')
_RECORD_START = b'{"ts"'


def restart_cause(line: TraceLine) -> str | None:
    """Why the writer, looking for the last hash in this line, would find none and start over."""
    if line.fault:
        return "the line before it is torn or unreadable, and the writer found no hash there"
    written = _as_written(line)
    if len(written.encode(errors="surrogatepass")) + len(b"\r\n") > READ_BACK_BYTES:
        return f"the record before it is longer than the {READ_BACK_BYTES} bytes that the writer reads back"
    if separator := _SEPARATOR.search(written):
        return f"the record before it holds U+{ord(separator.group()):04X}, which the writer takes for a line end"
    return None


def lines_as_writer_counts(lines: Sequence[TraceLine]) -> int:
    return sum(1 for line in lines for part in _SEPARATOR.split(_as_written(line)) if part.strip())


def is_fragment(line: TraceLine) -> bool:
    """The start of a record without its end. A crash can also leave zero bytes where the data should be."""
    if not line.fault or len(line.raw) > LONGEST_LINE or hash_at_end(line) or not line.raw.startswith((b"{", b"\0")):
        return False
    text = line.raw.decode(errors="replace")
    try:
        json.JSONDecoder().raw_decode(text)
    except json.JSONDecodeError as error:
        # A line that closes its brace is a botched edit, unless that brace lies in a string or closes an inner object.
        return not text.endswith("}") or error.pos == len(text) or error.msg.startswith("Unterminated")
    except (ValueError, RecursionError):
        pass
    return False


def appended_record(line: TraceLine) -> TraceLine | None:
    """The whole record that the writer put straight after a fragment, on the same line."""
    start = line.raw.rfind(_RECORD_START)
    if start <= 0 or not line.raw.startswith((b"{", b"\0")):
        return None
    record = read_line(line.number, line.offset, line.raw[start:])
    return None if record.fault else record


def hash_at_end(line: TraceLine) -> str | None:
    found = _RECORD_END.search(line.raw)
    return found.group(1).decode() if found else None


def openers(lines: Sequence[TraceLine]) -> list[TraceLine]:
    """The first records of a file, written so close together that each writer may have thought the file new."""
    opened = lines[0].time if lines else None
    return [line for line in lines[:RACE_RECORDS] if close_together(line.time, opened)]


def close_together(one: datetime | None, other: datetime | None) -> bool:
    return one is not None and other is not None and abs(one - other) <= RACE_TIME


def _as_written(line: TraceLine) -> str:
    """In the writer's own spelling, so that padding a line earns no excuse and re-saving it loses none."""
    if line.fault:
        return line.raw.decode(errors="replace")
    stored = {"chain_hash": line.stored_hash} if line.stored_hash else {}
    return json.dumps(line.fields | stored, ensure_ascii=False)
