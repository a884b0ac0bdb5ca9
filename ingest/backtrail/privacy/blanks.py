"""Taking lines out of a file without moving the others."""

from collections.abc import Iterable

from backtrail.privacy.tombstones import Span

_SPACES = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


def blank(data: bytes) -> bytes:
    """Spaces keep every other line at its number and offset."""
    return data.translate(_SPACES)


def with_blanks(data: bytes, offset: int, spans: Iterable[Span]) -> bytes:
    """`data` is the part of a file that starts at `offset`."""
    kept = bytearray(data)
    for start, end in spans:
        if start < offset + len(data) and end > offset:
            part = slice(max(start - offset, 0), end - offset)
            kept[part] = blank(data[part])
    return bytes(kept)
