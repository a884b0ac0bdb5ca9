"""What verification can find, and the verdict that follows from it."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from backtrail.books.records import TraceLine
from backtrail.parser.decoding import LONGEST_LINE

Verdict = Literal["broken", "discontinuous", "unchained", "intact", "empty"]
WORST_FIRST: tuple[Verdict, ...] = ("broken", "discontinuous", "unchained", "intact", "empty")
MEANINGS: dict[Verdict, str] = {
    "broken": "Records were changed, added, removed or damaged, or can no longer be read.",
    "discontinuous": "The chain has a gap of a kind that the writer itself causes. A forger could imitate it.",
    "unchained": "The records carry no hashes, so there is no chain to check.",
    "intact": "Every hash follows from the one before, and nothing that was archived has changed.",
    "empty": "There are no trace records to check.",
}
SHOWN_LINES = 6


class Kind(NamedTuple):
    verdict: Verdict
    basis: Literal["chain", "checkpoint", "witness", "telemetry", "anchor", "archive"]
    title: str


KINDS = {
    "hash_mismatch": Kind("broken", "chain", "Hash does not follow"),
    "hash_missing": Kind("broken", "chain", "Record without a hash"),
    "unreadable": Kind("broken", "chain", "Unreadable line"),
    "fork": Kind("broken", "chain", "Chain forks"),
    "restart": Kind("broken", "chain", "Chain starts over"),
    "misdated": Kind("broken", "chain", "Record in another day's file"),
    "torn_line": Kind("discontinuous", "chain", "Torn line"),
    "writer_restart": Kind("discontinuous", "chain", "Writer started over"),
    "writer_race": Kind("discontinuous", "chain", "Writers raced"),
    "late_write": Kind("discontinuous", "checkpoint", "Written as the day closed"),
    "checkpoint_empty": Kind("discontinuous", "checkpoint", "Empty checkpoint"),
    "checkpoint_mismatch": Kind("broken", "checkpoint", "File disagrees with its checkpoint"),
    "checkpoint_unreadable": Kind("broken", "checkpoint", "Unreadable checkpoint"),
    "file_missing": Kind("broken", "checkpoint", "File missing"),
    "session_file_missing": Kind("broken", "telemetry", "Session's file missing"),
    "session_untraced": Kind("discontinuous", "telemetry", "Session without a trace"),
    "changed": Kind("broken", "witness", "Changed since archived"),
    "removed": Kind("broken", "witness", "Records removed"),
    "inserted": Kind("broken", "witness", "Records inserted"),
    "reordered": Kind("broken", "witness", "Records reordered"),
    "rehashed": Kind("broken", "witness", "Hashes rewritten"),
    "file_deleted": Kind("broken", "witness", "File deleted"),
    "backdated": Kind("broken", "archive", "Records added before the chain"),
    "not_read": Kind("broken", "archive", "Could not be read"),
    "archive_damaged": Kind("broken", "archive", "Archive damaged"),
    "anchor_mismatch": Kind("broken", "anchor", "Anchor does not match"),
}

Excerpt = list[tuple[int, int, str]]
"""The number, offset and text of some lines."""


@dataclass
class Finding:
    """`key` tells it from others in its file, and stays the same while the book grows.

    `version` and `was_version` count the file's archived versions from 1. `was` is the archive's earlier text,
    `now` the text at fault, `before` and `after` its neighbours. `undone` marks a change that was later taken back,
    and `changed_again` one whose `now` is no longer on disk for another reason. One that only `restores` what was first
    archived is not reported.
    """

    kind: str
    file: str
    line: int
    detail: str
    key: str
    records: int = 1
    expected_hash: str | None = None
    stored_hash: str | None = None
    version: int | None = None
    was_version: int | None = None
    undone: bool = False
    changed_again: bool = False
    restores: bool = False
    was: Excerpt = field(default_factory=list)
    now: Excerpt = field(default_factory=list)
    before: Excerpt = field(default_factory=list)
    after: Excerpt = field(default_factory=list)

    def show(self, lines: Sequence[TraceLine], start: int, stop: int) -> "Finding":
        self.before = excerpt(lines[max(start - 2, 0) : start])
        self.now = excerpt(lines[start : min(stop, start + SHOWN_LINES)])
        self.after = excerpt(lines[stop : stop + 2])
        return self


def excerpt(lines: Sequence[TraceLine]) -> Excerpt:
    return [(line.number, line.offset, as_text(line.raw)) for line in lines[:SHOWN_LINES]]


def as_text(raw: bytes) -> str:
    return raw.decode(errors="backslashreplace") if len(raw) <= LONGEST_LINE else "(Too long to show.)"


def fingerprint(lines: Iterable[TraceLine]) -> str:
    return hashlib.sha256(b"\n".join(line.identity for line in lines)).hexdigest()[:16]


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=WORST_FIRST.index, default="empty")


def verdict_of(findings: Iterable[Finding], records: int, hashless: int) -> Verdict:
    clean: Verdict = "empty" if not records else "unchained" if hashless == records else "intact"
    return worst([clean, *(KINDS[finding.kind].verdict for finding in findings)])
