"""What the archive's journal holds about books: all that their files cannot tell. These entries last for good."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from backtrail.archive.store import Archive, Entry
from backtrail.books.findings import Finding
from backtrail.books.records import digest

# {book, own, gone}: written when a book is first seen, and when its project goes or comes back.
BOOK = "book"
# {book, prefix}: how many records each file had before the chain, when the chain was first seen.
CHAINED = "book_chained"
# {book, id, finding}: a finding as first seen.
FINDING = "book_finding"
# {book, id, by, reason}
ACKNOWLEDGED = "book_acknowledged"
# {book, anchor, finding}: the result of `verify --anchor`. The finding is null if the anchor held.
ANCHOR = "book_anchor"
# {books, damaged}: a run of `verify`, and the paths whose archived copy failed its hashes.
VERIFIED = "books_verified"

_KEPT = ("kind", "file", "line", "detail", "key", "records", "expected_hash", "stored_hash", "version", "was_version")


@dataclass
class Past:
    """The journal's entries about one book."""

    last_id: int = 0
    state: Entry | None = None
    prefix: dict[str, int] | None = None
    findings: dict[str, Entry] = field(default_factory=dict)
    acknowledged: dict[str, Entry] = field(default_factory=dict)
    anchor: Entry | None = None
    verified: Entry | None = None

    @property
    def own(self) -> bool:
        return bool(self.state and self.state.body["own"])

    @property
    def gone(self) -> bool:
        return bool(self.state and self.state.body["gone"])


def read_past(archive: Archive) -> dict[str, Past]:
    books: dict[str, Past] = defaultdict(Past)
    for entry in archive.journal(BOOK, CHAINED, FINDING, ACKNOWLEDGED, ANCHOR, VERIFIED):
        for book in entry.body["books"] if entry.kind == VERIFIED else [entry.body["book"]]:
            remember(books[book], entry)
    return books


def note(archive: Archive, past: Past, kind: str, body: dict[str, Any]) -> None:
    (last_id,) = archive.db.execute("select coalesce(max(id), 0) from journal").fetchone()
    archive.note(kind, body)
    remember(past, archive.journal(after=last_id)[0])


def remember(past: Past, entry: Entry) -> None:
    past.last_id = entry.id
    if entry.kind == BOOK:
        past.state = entry
    elif entry.kind == CHAINED:
        past.prefix = entry.body["prefix"]
    elif entry.kind == FINDING:
        past.findings[entry.body["id"]] = entry
    elif entry.kind == ACKNOWLEDGED:
        past.acknowledged[entry.body["id"]] = entry
    elif entry.kind == ANCHOR:
        past.anchor = entry
    else:
        past.verified = entry


def finding_id(book: str, finding: Finding) -> str:
    return digest(f"{book}\0{finding.file}\0{finding.key}")


def as_body(finding: Finding) -> dict[str, Any]:
    """Without the text of the lines, which the archive has."""
    return {name: value for name in _KEPT if (value := getattr(finding, name)) is not None}
