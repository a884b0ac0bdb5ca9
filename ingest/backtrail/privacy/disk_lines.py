"""The lines of a file that is not archived yet, read from the disk to judge whether they may go in."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from backtrail.archive.disk import read_at
from backtrail.archive.scan import Found, open_source

READ_BYTES = 1 << 20
_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?([ \t]*)\{\s*")


def entries_in(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Each line, given without its LF; but the lines of a pretty-printed record as one, since few say whose it is."""
    entry: list[bytes] = []
    indent = b""
    for line in lines:
        if entry:
            if line.startswith((indent + b" ", indent + b"\t")):
                entry.append(line)
                continue
            closes = line.startswith(indent + b"}")
            yield b"\n".join([*entry, line] if closes else entry)
            entry = []
            if closes:
                continue
        if opening := _OPENING.fullmatch(line):
            entry, indent = [line], opening[1]
        else:
            yield line
    if entry:
        yield b"\n".join(entry)


def entries_of(found: Found) -> Iterator[bytes]:
    return entries_in(line.removesuffix(b"\n") for line in lines_of(found))


def lines_of(found: Found) -> Iterator[bytes]:
    """A file that cannot be read has no lines here; archiving it reports why."""
    with suppress(OSError, ValueError), open_source(found.path, found.claim) as disk:
        yield from disk


def placed_lines(descriptor: int) -> Iterator[tuple[int, bytes]]:
    """Each line of an open file, without its LF, after its offset."""
    offset = 0
    while data := read_at(descriptor, READ_BYTES, offset):
        for line in (data + line_after(descriptor, offset + len(data))).split(b"\n"):
            yield offset, line
            offset += len(line) + 1


def line_before(descriptor: int, offset: int) -> bytes:
    parts: list[bytes] = []
    while offset:
        start = max(offset - READ_BYTES, 0)
        _, newline, part = read_at(descriptor, offset - start, start).rpartition(b"\n")
        parts.append(part)
        offset = 0 if newline else start
    return b"".join(reversed(parts))


def line_after(descriptor: int, offset: int) -> bytes:
    parts: list[bytes] = []
    while data := read_at(descriptor, READ_BYTES, offset):
        part, newline, _ = data.partition(b"\n")
        parts.append(part)
        if newline:
            break
        offset += len(data)
    return b"".join(parts)
