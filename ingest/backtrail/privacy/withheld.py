"""What the user has asked to keep out of the archive, and the blanking of such lines in files that do go in."""

import os

from backtrail.archive.scan import Found
from backtrail.archive.store import Archive
from backtrail.privacy import belonging
from backtrail.privacy.blanking import blank, entries_in
from backtrail.privacy.exclusions import LIFTED, Exclusions
from backtrail.privacy.tombstones import TOMBSTONE, Tombstones

# A journal entry of these kinds changes bytes already archived, so every index built before it is stale.
REWRITES = (TOMBSTONE, LIFTED)
_READ_BYTES = 1 << 20


class Withheld:
    def __init__(self, archive: Archive) -> None:
        self.exclusions = Exclusions(archive)
        self.tombstones = Tombstones.read(archive)

    def __bool__(self) -> bool:
        return bool(self.exclusions or self.tombstones)

    def has_session(self, session: str | None) -> bool:
        return session in self.tombstones.sessions or self.exclusions.have_session(session)

    def has_line(self, line: bytes) -> bool:
        """Whether a line of a file that mixes sessions stays out."""
        owner = belonging.owner_of(line)
        if any(map(self.has_session, owner.sessions)) or any(map(self.exclusions.cover, owner.projects)):
            return True
        return self.tombstones.of_line(line) in self.tombstones.digests

    def blanked(self, found: Found, descriptor: int, offset: int, chunk: bytes) -> bytes:
        """A chunk of the open file, with spaces in place of the lines that stay out."""
        if self and belonging.mixes_sessions(found.name, found.path, found.claim):
            stays_out = self.has_line
        elif self.tombstones.digests and belonging.is_transcript(found.name) and b'"summary"' in chunk:
            stays_out = self._has_title
        else:
            return chunk
        # An entry that spans chunks is judged whole.
        start, end = max(offset - _READ_BYTES, 0), offset + len(chunk)
        before = _line_before(descriptor, start) + os.pread(descriptor, offset - start, start)
        after = os.pread(descriptor, _READ_BYTES, end)
        after += _line_after(descriptor, end + len(after))
        kept, position = [], -len(before)
        for entry in entries_in((before + chunk + after).split(b"\n")):
            is_in_chunk = bool(entry) and -len(entry) < position < len(chunk)
            kept.append(blank(entry) if is_in_chunk and stays_out(entry) else entry)
            position += len(entry) + 1
        return b"\n".join(kept)[len(before) :][: len(chunk)]

    def _has_title(self, line: bytes) -> bool:
        return b'"summary"' in line and self.tombstones.of_line(line) in self.tombstones.digests


def _line_before(descriptor: int, offset: int) -> bytes:
    parts: list[bytes] = []
    while offset:
        start = max(offset - _READ_BYTES, 0)
        _, newline, part = os.pread(descriptor, offset - start, start).rpartition(b"\n")
        parts.append(part)
        offset = 0 if newline else start
    return b"".join(reversed(parts))


def _line_after(descriptor: int, offset: int) -> bytes:
    parts: list[bytes] = []
    while data := os.pread(descriptor, _READ_BYTES, offset):
        part, newline, _ = data.partition(b"\n")
        parts.append(part)
        if newline:
            break
        offset += len(data)
    return b"".join(parts)
