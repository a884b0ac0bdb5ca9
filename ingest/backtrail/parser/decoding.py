"""From a line's bytes to the records in it, however damaged it is."""

import json
import re
from collections.abc import Callable
from typing import Any

import orjson

LONGEST_LINE = 128 << 20
# Each failed attempt can cost a pass over the line.
SALVAGE_ATTEMPTS = 200

Record = dict[str, Any]
Fault = tuple[str, str]

# An escaped backslash and a surrogate pair are matched only to be stepped over.
_UNSTORABLE_ESCAPE = re.compile(
    r"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(?P<lone_surrogate>\\u[dD][89a-fA-F]\w\w)|(?P<nul>\\u0000)"
)
_OBJECT_START = re.compile(r'\{\s*"')
_REPAIRS = {
    "lone_surrogate": "Half of a surrogate pair was replaced with U+FFFD",
    "nul": "A NUL character was replaced with U+FFFD",
    "invalid_utf8": "Bytes that are not UTF-8 were replaced with U+FFFD",
}
_LENIENT = json.JSONDecoder(parse_int=lambda digits: int(digits) if len(digits) < 19 else float(digits))


def decode_record(raw: bytes) -> tuple[Record | None, list[Fault]]:
    """The one JSON object that the bytes hold, if they do, and what is wrong with them."""
    if b"\\u0000" not in raw and (record := sound_record(raw)) is not None:
        return record, []
    text, faults = _repaired(raw)
    if not text.strip():
        return None, []
    try:
        record = _LENIENT.decode(text)
    except RecursionError:
        return None, [("too_deep", "It is nested too deeply, and was not read")]
    except json.JSONDecodeError as error:
        cause = f"It is not valid JSON: {error.msg.removesuffix(' at')} at character {error.pos + 1}"
        if raw.startswith((b"\xff\xfe", b"\xfe\xff", b'\0{\0"', b'{\0"\0')):
            cause = "The file was saved as UTF-16; save it as UTF-8"
        elif has_cr_line_ends(raw):
            cause = "The file was saved with CR alone as its line ends; save it with LF"
        return None, [("damaged_line", cause)]
    if type(record) is not dict:
        return None, [("damaged_line", "It is JSON, but not an object")]
    return record, faults


def sound_record(raw: bytes) -> Record | None:
    """The record, if the bytes need no repair. The caller knows that they hold no escaped NUL."""
    try:
        record = orjson.loads(raw)
    except orjson.JSONDecodeError:
        return None
    return record if type(record) is dict else None


def has_cr_line_ends(raw: bytes) -> bool:
    return b"}\r{" in raw


def salvage(raw: bytes, is_record: Callable[[Record], bool]) -> list[Record]:
    """The whole records inside a damaged line."""
    text, _ = _repaired(raw)
    records, position, failures = [], 0, 0
    while failures < SALVAGE_ATTEMPTS and (start := _OBJECT_START.search(text, position)):
        try:
            record, position = _LENIENT.raw_decode(text, start.start())
        except (json.JSONDecodeError, RecursionError):
            position, failures = start.start() + 1, failures + 1
            continue
        if is_record(record):
            records.append(record)
    return records


def decode_text(raw: bytes) -> tuple[str, list[Fault]]:
    text, faults = _as_utf8(raw)
    if "\0" in text:
        faults.append(("nul", _REPAIRS["nul"]))
    return text.replace("\0", "\ufffd").replace("\r\n", "\n"), faults


def _as_utf8(raw: bytes) -> tuple[str, list[Fault]]:
    text = raw.decode("utf-8-sig", "replace")
    replaced = text.count("\ufffd") > raw.count("\ufffd".encode())
    return text, [("invalid_utf8", _REPAIRS["invalid_utf8"])] if replaced else []


def _repaired(raw: bytes) -> tuple[str, list[Fault]]:
    """JSON text that holds nothing SQLite or a page would choke on."""
    text, faults = _as_utf8(raw)
    repairs: set[str] = set()

    def repair(escape: re.Match[str]) -> str:
        if not escape.lastgroup:
            return escape.group()
        repairs.add(escape.lastgroup)
        return "\ufffd"

    text = _UNSTORABLE_ESCAPE.sub(repair, text)
    return text, faults + [(kind, _REPAIRS[kind]) for kind in sorted(repairs)]
