"""The file, line and SHA-256 behind each passage."""

import sqlite3
from collections import defaultdict
from typing import NamedTuple

from backtrail.conversation.thread import SourceLine
from backtrail.evidence import Evidence
from backtrail.export.session import SessionText
from backtrail.masking.rule import MARKER_START


class Citation(NamedTuple):
    file: str
    version: int
    line: int
    # None for a line with a secret: with its hash, a guess at the secret could be tested.
    sha256: str | None

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" + (f" of version {self.version}" if self.version > 1 else "")
        return f"{place} sha256 {self.sha256}" if self.sha256 else f"{place} (masked, so no hash)"


def citations(db: sqlite3.Connection, evidence: Evidence, text: SessionText) -> dict[SourceLine, Citation]:
    wanted: dict[int, set[int]] = defaultdict(set)
    marked = set()
    for _, turn in text.every_turn():
        for passage in turn.passages:
            for source_id, line in passage.lines:
                wanted[source_id].add(line)
            for name, words in passage.texts.items():
                if MARKER_START in words:
                    marked.add(passage.lines[-1 if name == "result" else 0])
    found = {}
    for source_id, lines in wanted.items():
        path, root, version = db.execute("select path, root, version from sources where id = ?", [source_id]).fetchone()
        name = text.hidden(path.removeprefix(root).replace("\\", "/").lstrip("/"))
        digests = evidence.harmless_digests(source_id, lines)
        for line in lines:
            digest = None if (source_id, line) in marked else digests.get(line)
            found[source_id, line] = Citation(name, version, line, digest)
    return found
