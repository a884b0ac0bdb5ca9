"""Private key blocks, also with line numbers in front of each line, or with either end cut off."""

import re
from collections.abc import Iterator

from backtrail.masking.rule import Rule, Span, matches

KIND = "private-key"

_ARMOUR = "-----(BEGIN|END) [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
# The first alternative skips the letter of an escaped line break, which would pass for base64.
_KEY_LINE = rb"\\{1,8}[nrt]|((?:[A-Za-z0-9+/=]|\\{1,8}/){40,})"
_SHORT_LINE = rb"(?:\s|\\{1,8}[nrt]|[0-9]+(?:\t|\xe2\x86\x92))+[+-]?([A-Za-z0-9+/=]+)"
_LONGEST_BLOCK = 16_384
# Room between two lines of a key for a line number, a file name from grep, or the headers of an encrypted key.
_LONGEST_GAP = 200


def _key_lines(text: bytes, start: int, end: int) -> list[tuple[int, int]]:
    lines = (match for match in re.compile(_KEY_LINE).finditer(text, start, end) if match[1])
    return [line.span() for line in lines if line[1] != line[1].lower()]


def _body_after(text: bytes, start: int, limit: int) -> list[tuple[int, int]]:
    body: list[tuple[int, int]] = []
    position = start
    for line in _key_lines(text, start, min(limit, start + _LONGEST_BLOCK)):
        if line[0] - position > _LONGEST_GAP:
            break
        body.append(line)
        position = line[1]
    last = re.compile(_SHORT_LINE).match(text, position, min(limit, position + _LONGEST_GAP))
    if last and (not re.fullmatch(rb"[A-Z]?[a-z]+|[0-9]+", last[1]) if body else last[1].startswith((b"MI", b"b3Bl"))):
        body.append(last.span(1))
    return body


def _body_before(text: bytes, limit: int, end: int) -> list[tuple[int, int]]:
    body: list[tuple[int, int]] = []
    position = end
    for line in reversed(_key_lines(text, max(limit, end - _LONGEST_BLOCK), end)):
        if position - line[1] > _LONGEST_GAP:
            break
        body.append(line)
        position = line[0]
    return body[::-1]


def _material(text: bytes, body: list[tuple[int, int]]) -> bytes:
    return b"\n".join(text[start:end] for start, end in body)


def identity(material: str) -> str:
    """The same for a key however it was shown: its full lines, less escapes and the plus signs of a diff."""
    lines = material.split("\n")
    return re.sub(r"[+\\]", "", "".join([line for line in lines if len(line) >= 40] or lines))


def find(text: bytes) -> Iterator[Span]:
    armours = list(matches(_ARMOUR, text))
    covered = 0
    for armour, following in zip(armours, [*armours[1:], None], strict=False):
        if armour.start() < covered:
            continue
        if armour[1] == b"END":
            if body := _body_before(text, covered, armour.start()):
                yield Span(body[0][0], armour.end(), KIND, _material(text, body))
        elif body := _body_after(text, armour.end(), following.start() if following else len(text)):
            end = body[-1][1]
            if following and following[1] == b"END" and following.start() - end <= _LONGEST_GAP:
                end = following.end()
            yield Span(armour.start(), end, KIND, _material(text, body))
            covered = end
        covered = max(covered, armour.end())


RULES = [Rule(_ARMOUR, find)]
