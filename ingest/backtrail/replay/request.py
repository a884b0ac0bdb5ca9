"""One recorded request, rebuilt from the archive: hashed as it was sent, and only then masked."""

import json
import sqlite3
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from backtrail.errors import BacktrailError
from backtrail.evidence import Evidence
from backtrail.index.agent_tables import sent_hashes
from backtrail.parser.fields import Fields
from backtrail.replay.hashes import content_hash, with_cache_mark
from backtrail.replay.origins import Author, Json, Piece, SourceLine, fit_to_show
from backtrail.replay.recovery import Recovery
from backtrail.sources.transcripts.requests import Part, parts_of

MOST_MESSAGES = 100_000  # far more than a context window holds


@dataclass(frozen=True)
class Message:
    number: int
    hash: str | None  # None if the record that listed it is lost
    content: Json | None = None  # None if nothing in the archive has that hash
    masked: bool = False
    line: SourceLine | None = None
    pieces: tuple[Piece, ...] = ()

    @property
    def role(self) -> str:
        return str(self.content.get("role")) if self.content else "missing"

    @property
    def chars(self) -> int:
        return sum(piece.chars for piece in self.pieces)

    @property
    def unseen_chars(self) -> int:
        return sum(piece.chars for piece in self.pieces if piece.author is Author.HARNESS)


class Request:
    def __init__(self, db: sqlite3.Connection, evidence: Evidence, row: sqlite3.Row) -> None:
        if row["messages"] > MOST_MESSAGES:
            raise BacktrailError(f"The record claims {row['messages']:,} messages; the limit is {MOST_MESSAGES:,}.")
        self.db = db
        self.evidence = evidence
        self.row = row
        self.line = SourceLine(row["source_id"], row["source_line"])

    @cached_property
    def hashes(self) -> list[str | None]:
        return sent_hashes(self.db, self.row["id"])

    @cached_property
    def params(self) -> Json:
        (text,) = self.db.execute("select text from request_texts where id = ?", [self.row["params_id"]]).fetchone()
        params: Json = json.loads(text)
        return params

    @cached_property
    def shape(self) -> Json | None:
        found = self.recovery.found.get(self.row["shape_hash"])
        return fit_to_show(found.value) if found else None

    @cached_property
    def parts(self) -> list[Part]:
        return list(parts_of(Fields(self.shape or {}, [])))

    @cached_property
    def messages(self) -> list[Message]:
        messages = []
        for number, message_hash in enumerate(self.hashes, 1):
            if found := self.recovery.found.get(message_hash or ""):
                shown = fit_to_show(found.value)
                pieces = tuple(self.recovery.origins.pieces(shown, found.line))
                messages.append(Message(number, message_hash, shown, shown != found.value, found.line, pieces))
            else:
                messages.append(Message(number, message_hash))
        return messages

    @cached_property
    def sizes(self) -> Counter[str]:
        """Characters of the system prompt, of the tools, and of the messages by who wrote them."""
        sizes: Counter[str] = Counter()
        for part in self.parts:
            sizes["system_prompt" if part.kind == "system" else "tool_schemas"] += part.chars
        for message in self.messages:
            for piece in message.pieces:
                sizes[piece.author] += piece.chars
        return sizes

    @cached_property
    def digest_matches(self) -> bool | None:
        """Whether the whole request has the digest that was recorded for it. None if that cannot be tried."""
        record, found = self.recovery.request, self.recovery.found
        if not record.text("requestDigest") or not found.keys() >= {self.row["shape_hash"], *self.hashes}:
            return None
        body = record.object("params").raw | found[self.row["shape_hash"]].value
        body["messages"] = [found[message_hash or ""].value for message_hash in self.hashes]
        try:
            for mark in record.objects("cacheControl"):
                body = with_cache_mark(body, mark.raw["path"], mark.raw["value"])
        except (LookupError, TypeError, RecursionError):
            return False
        return content_hash(body) == record.text("requestDigest")

    @cached_property
    def recovery(self) -> Recovery:
        """Look in the likely places first, so that the cost follows the size of the request and not of the file."""
        recovery = Recovery(self.evidence, self.row["id"], filter(None, [self.row["shape_hash"], *self.hashes]))
        # Up to the answer, because an attachment can be written after the request that carried it.
        recovery.read(self.line.source_id, self._first_likely_line(), enough=lambda: recovery.answered)
        for wanted in recovery.missing:
            for source_id, source_line in self.db.execute(
                """select source_id, source_line from request_blobs where hash = ?1
                   union all select source_id, source_line from request_shapes where shape_hash = ?1""",
                [wanted],
            ):
                recovery.read(source_id, source_line, enough=lambda: True)
        file = self.evidence.file(self.line.source_id)
        for version in self.evidence.versions(file) if file else ():
            if recovery.missing:
                recovery.read(version.id, 1, enough=lambda: not recovery.missing)
        return recovery

    def _first_likely_line(self) -> int:
        """A compaction keeps some messages from before it, so go back two."""
        boundary = self.db.execute(
            """select source_line from compactions where source_id = ? and source_line < ?
               order by source_line desc limit 1 offset 1""",
            self.line,
        ).fetchone()
        return int(boundary[0]) if boundary else 1
