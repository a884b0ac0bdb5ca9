"""Strict reading of a trace file, and the hash that chains its records."""

import codecs
import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from backtrail.parser.decoding import LONGEST_LINE, has_cr_line_ends

HASH = re.compile(r"[0-9a-f]{64}")
TRACE_NAME = re.compile(r"trace-(?P<day>[0-9]{8})(?:-(?P<tag>.+))?\.jsonl")
CHECKPOINT_NAME = re.compile(r"trace-checkpoint-(?P<day>[0-9]{8})\.json")
# A fixed limit, because the one that Python's stack sets depends on who is calling.
DEEPEST = 200
_TOO_DEEP = f"is nested more than {DEEPEST} levels deep"


class Unreadable(ValueError):
    """Says what is wrong with a line, as the end of a sentence that begins "This line"."""


@dataclass(frozen=True, slots=True)
class TraceLine:
    """A non-blank line. An unreadable one has a `fault`, no fields, and its own bytes as `content`."""

    number: int
    offset: int
    raw: bytes
    fields: dict[str, Any]
    content: bytes
    stored_hash: str | None = None
    fault: str | None = None

    @property
    def identity(self) -> bytes:
        """Equal for two spellings of one record: spacing, key order, escapes and line ends do not count."""
        return self.content + (self.stored_hash or "").encode()

    @property
    def time(self) -> datetime | None:
        return parse_time(self.fields.get("ts"))

    @property
    def written_at(self) -> datetime | None:
        return parse_time(clock_time(self.fields))

    def hash_after(self, previous: str) -> str:
        return hashlib.sha256(previous.encode() + self.content).hexdigest()

    def follows(self, previous: str) -> bool:
        return self.hash_after(previous) == self.stored_hash


def read_lines(data: bytes) -> list[TraceLine]:
    lines, offset = [], 0
    for number, raw in enumerate(data.split(b"\n"), start=1):
        if text := (raw if offset else raw.removeprefix(codecs.BOM_UTF8)).strip():
            lines.append(read_line(number, offset, text))
        offset += len(raw) + 1
    return lines


def read_line(number: int, offset: int, raw: bytes) -> TraceLine:
    try:
        fields = read_object(raw)
        stored_hash = fields.get("chain_hash")
        if "chain_hash" in fields and not is_hash(fields.pop("chain_hash")):
            raise Unreadable("has a chain_hash that is not 64 lower-case hex digits")
        return TraceLine(number, offset, raw, fields, canonical(fields), stored_hash)
    except Unreadable as fault:
        return TraceLine(number, offset, raw, {}, raw, fault=str(fault))


def read_object(raw: bytes) -> dict[str, Any]:
    if len(raw) > LONGEST_LINE:
        raise Unreadable(f"is longer than {LONGEST_LINE >> 20} MiB")
    try:
        value = _DECODER.decode(raw.decode())
    except Unreadable:
        raise
    except UnicodeDecodeError:
        raise Unreadable("is not UTF-8: it is damaged, or the file was saved in another encoding") from None
    except RecursionError:
        raise Unreadable(_TOO_DEEP) from None
    except ValueError:
        cause = ": the file was saved with CR alone for line ends" if has_cr_line_ends(raw) else ""
        raise Unreadable(f"is not valid JSON{cause}") from None
    if not isinstance(value, dict):
        raise Unreadable("is JSON, but not an object")
    if raw.count(b"[") + raw.count(b"{") > DEEPEST and _depth(value) > DEEPEST:
        raise Unreadable(_TOO_DEEP)
    return value


def canonical(fields: dict[str, Any]) -> bytes:
    """The bytes that are hashed. They are defined by Python's own json module, so no faster library will do."""
    return _ENCODER.encode(fields).encode(errors="surrogatepass")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:12]


def session_tag(session: str) -> str:
    """The part of a session's id that names its files."""
    return re.sub(r"[^\w-]", "_", session)[:12]


def is_hash(value: object) -> bool:
    return isinstance(value, str) and HASH.fullmatch(value) is not None


def parse_time(value: object) -> datetime | None:
    """A time without an offset is UTC."""
    if not isinstance(value, str):
        return None
    try:
        time = datetime.fromisoformat(value)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def clock_time(fields: Mapping[str, Any]) -> object:
    """When a record says it was written. After an event dated on a later day, the recorder puts that in `clock`."""
    ts, clock = parse_time(fields.get("ts")), parse_time(fields.get("clock"))
    return fields["clock"] if ts and clock and clock < ts and ts.time() == datetime.min.time() else fields.get("ts")


def _depth(fields: dict[str, Any]) -> int:
    depth = 0
    level: list[Any] = [fields]
    while level:
        members = [member for each in level for member in (each.values() if isinstance(each, dict) else each)]
        depth, level = depth + 1, [member for member in members if isinstance(member, dict | list)]
    return depth


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise Unreadable("repeats a key, so two programs can read it differently")
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)
_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"), ensure_ascii=False)
