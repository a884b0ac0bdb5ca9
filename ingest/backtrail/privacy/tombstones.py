"""What was forgotten, in a form that recognises it again and gives none of it away."""

import hmac
from dataclasses import dataclass, field

from backtrail.archive.store import Archive

TOMBSTONE = "tombstone"


@dataclass
class Tombstones:
    """Session ids, and keyed digests of the files and lines that no session id would identify."""

    key: bytes
    sessions: set[str] = field(default_factory=set)
    digests: set[str] = field(default_factory=set)

    @classmethod
    def blank(cls, archive: Archive) -> "Tombstones":
        return cls(archive.fact("fingerprint_key"))

    @classmethod
    def read(cls, archive: Archive) -> "Tombstones":
        tombstones = cls.blank(archive)
        for entry in archive.journal(TOMBSTONE):
            tombstones.sessions.update(entry.body["sessions"])
            tombstones.digests.update(entry.body["digests"])
        return tombstones

    def write(self, archive: Archive) -> None:
        archive.note(TOMBSTONE, {"sessions": sorted(self.sessions), "digests": sorted(self.digests)})

    def __bool__(self) -> bool:
        return bool(self.sessions or self.digests)

    def of_name(self, name: str) -> str:
        return self._digest(b"name", name.encode())

    def of_content(self, name: str, content: bytes) -> str:
        """For a file that lives on under its name: what is written to it later is new history."""
        return self._digest(b"content", name.encode(), content)

    def of_line(self, line: bytes) -> str:
        return self._digest(b"line", line.removeprefix(b"\xef\xbb\xbf").strip())

    def have_line(self, line: bytes) -> bool:
        return self.of_line(line) in self.digests

    def _digest(self, *parts: bytes) -> str:
        return hmac.digest(self.key, b"\0".join(parts), "sha256").hex()[:16]
