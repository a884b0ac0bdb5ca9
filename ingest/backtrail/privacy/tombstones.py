"""What was forgotten, in a form that recognises it again and gives none of it away."""

import hmac
import re
from collections.abc import Iterator
from functools import cached_property

from backtrail.archive.store import Archive

TOMBSTONE = "tombstone"
# The digests of single records and lines. They are many, so they are read only when a file must be searched for them.
FORGOTTEN_PARTS = "forgotten_parts"
# Journal entries about one `project`, which go with it. Their `folders` are the roots whose settings it uses.
PROJECT_NOTE = "scope-repo"

Span = tuple[int, int]
"""Where some bytes of a file start and end."""

_DIGEST_LENGTH = 16
# A new line may well begin with fewer bytes than this of a forgotten one.
_SHORTEST_START = 10
_WORDED = re.compile(rb"[0-9A-Za-z\x80-\xff]")


class Tombstones:
    """Session ids, and keyed digests of the files, records and lines that no session id would identify."""

    def __init__(self, archive: Archive) -> None:
        """None so far."""
        self.key: bytes = archive.fact("fingerprint_key")
        self.sessions: set[str] = set()
        # Of those sessions, the ones that went for their age, with the time of their last record. They may go on.
        self.until: dict[str, str] = {}
        self.digests: set[str] = set()
        self._stored_in: Archive | None = None

    @classmethod
    def read(cls, archive: Archive) -> "Tombstones":
        tombstones = cls(archive)
        tombstones._stored_in = archive
        for entry in archive.journal(TOMBSTONE):
            until = entry.body.get("until", {})
            for session in entry.body["sessions"]:
                tombstones.add_session(session, until.get(session))
            tombstones.digests.update(entry.body["digests"])
        return tombstones

    @cached_property
    def parts(self) -> set[str]:
        entries = self._stored_in.journal(FORGOTTEN_PARTS) if self._stored_in else []
        return {digest for entry in entries for digest in entry.body["digests"].split()}

    def write(self, archive: Archive) -> None:
        if self.parts:
            archive.note(FORGOTTEN_PARTS, {"digests": " ".join(sorted(self.parts))})
        archive.note(
            TOMBSTONE, {"sessions": sorted(self.sessions), "until": self.until, "digests": sorted(self.digests)}
        )

    def __bool__(self) -> bool:
        return bool(self.sessions or self.digests)

    def add_session(self, session: str, until: str | None = None) -> None:
        if until and not self.have_session(session):
            self.until[session] = max(until, self.until.get(session, ""))
        else:
            self.until.pop(session, None)
        self.sessions.add(session)

    def have_session(self, session: str | None) -> bool:
        """Whether all of it stays out, whatever it does later."""
        return session in self.sessions and session not in self.until

    def have_work(self, session: str | None, time: str | None) -> bool:
        """Whether what the session wrote at that time is forgotten."""
        return session in self.sessions and (session not in self.until or time is None or time <= self.until[session])

    def of_name(self, name: str) -> str:
        return self._digest(b"name", name.encode())

    def of_content(self, name: str, content: bytes) -> str:
        """For a file that lives on under its name: what is written to it later is new history."""
        return self._digest(b"content", name.encode(), content)

    def of_size(self, name: str, size: int) -> str:
        """The same for a file that only grows, which then need not be read."""
        return self._digest(b"size", name.encode(), b"%d" % size)

    def of_line(self, line: bytes) -> str:
        return self._digest(b"line", _bare(line))

    def have_line(self, line: bytes) -> bool:
        return self.of_line(line) in self.digests

    def of_part(self, kind: str, value: str) -> str:
        return self._digest(kind.encode(), value.encode(errors="replace"))

    def have_part(self, kind: str, value: str | None) -> bool:
        return value is not None and self.of_part(kind, value) in self.parts

    def add_text(self, name: str, content: bytes) -> None:
        """For a file that is edited in place, such as memory: its lines stay out of its later versions."""
        self.parts.add(self.of_part("text file", name))
        lines = filter(_WORDED.search, content.split(b"\n"))
        self.parts.update(self._digest(b"text", name.encode(), _bare(line)) for line in lines)

    def spans_in_text(self, name: str, content: bytes) -> Iterator[Span]:
        """Its forgotten lines, also where one was added to. And its start, if that is a whole forgotten version."""
        lines = content.splitlines(keepends=True)
        pieces = [piece for line in lines for piece in (line.rstrip(b"\r\n"), line[len(line.rstrip(b"\r\n")) :])]
        yield 0, self._longest_start(b"content", name, pieces, self.digests)
        start = 0
        for line in lines if self.have_part("text file", name) else ():
            bare = _bare(line)
            letters = [bare[:_SHORTEST_START], *(bytes([byte]) for byte in bare[_SHORTEST_START:])]
            if length := self._longest_start(b"text", name, letters, self.parts):
                yield start, start + line.index(bare) + length
            start += len(line)

    def _longest_start(self, kind: bytes, name: str, pieces: list[bytes], among: set[str]) -> int:
        """In bytes, the longest run of the first pieces whose digest is known."""
        so_far, length, longest = hmac.new(self.key, b"\0".join([kind, name.encode(), b""]), "sha256"), 0, 0
        for piece in pieces:
            so_far.update(piece)
            length += len(piece)
            if so_far.hexdigest()[:_DIGEST_LENGTH] in among:
                longest = length
        return longest

    def _digest(self, *parts: bytes) -> str:
        return hmac.digest(self.key, b"\0".join(parts), "sha256").hex()[:_DIGEST_LENGTH]


def _bare(line: bytes) -> bytes:
    return line.removeprefix(b"\xef\xbb\xbf").strip()
