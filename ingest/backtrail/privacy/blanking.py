"""What is kept out or forgotten as a whole in a file that sessions share, and what stands in its place."""

import re
from collections.abc import Iterable, Iterator

_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?([ \t]*)\{\s*")
_SPACES = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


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


def blank(data: bytes) -> bytes:
    """Spaces keep every other line at its number and offset."""
    return data.translate(_SPACES)
