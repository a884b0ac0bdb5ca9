"""Reading one archived file into rows: decode, mask, parse, and stamp each row with its line."""

import hmac
import zlib
from collections.abc import Callable
from typing import Any

from backtrail.archive.store import Archive, DamagedChunk, File
from backtrail.claims import Claim, Unit
from backtrail.decoding import LONGEST_LINE, Fault, Record, decode_record, decode_text, has_cr_line_ends, salvage
from backtrail.index.writer import Position, Writer
from backtrail.masking import Secret, mask_json, may_hold_secret
from backtrail.parser import Fields, Parser, Source, identity

_TOO_LONG = ("too_long", f"It is longer than {LONGEST_LINE >> 20} MiB. It is archived, and was not read")


class Reading:
    """One pass over a file, from the line at which the last one stopped."""

    def __init__(
        self, archive: Archive, writer: Writer, file: File, claim: Claim, parsers: list[Parser], source: Source
    ) -> None:
        self.archive = archive
        self.writer = writer
        self.file = file
        self.claim = claim
        self.parsers = parsers
        self.source = source
        # The first line that has no LF yet. It is read again when the file grows; its rows are then simply repeated.
        self.offset = 0
        self.line = 1
        self.lines = 0
        self.unfinished_bytes = 0

    def read(self, offset: int, line: int, flush: Callable[[], None]) -> None:
        self.offset, self.line = offset, line
        if self.claim.unit is Unit.LINES:
            self._read_lines(flush)
        elif self.claim.unit is not Unit.BYTES:
            self._read_whole()
        flush()

    def report(self, position: Position, kind: str, detail: str, raw: bytes = b"") -> None:
        # The same fault at the same line of two versions is one problem.
        key = identity(self.file.path, position[0], kind, zlib.crc32(raw))
        self.writer.add("problems", {"kind": kind, "path": self.file.path, "detail": detail, "identity": key}, position)

    def _read_lines(self, flush: Callable[[], None]) -> None:
        begun: list[bytes] = []
        begun_size = 0
        lost_its_start = False
        for chunk in self.archive.chunks(self.file, self.offset):
            try:
                data = self.archive.content(chunk)[max(self.offset - chunk.offset, 0) :]
            except DamagedChunk as error:
                self.report((chunk.lines_before + 1, self.offset, 0), "damaged_archive", str(error))
                self.offset, lost_its_start = chunk.offset + chunk.length, True
                begun, begun_size = [], 0
                continue
            if lost_its_start:
                self.line, lost_its_start = chunk.lines_before + 1, False
            *ends, rest = data.split(b"\n")
            # In one go, which keeps the matcher's tables in the processor's cache.
            hinted = list(map(may_hold_secret, ends))
            for raw, has_hint in zip(ends, hinted, strict=True):
                size = begun_size + len(raw)
                if size > LONGEST_LINE:
                    self.report((self.line, self.offset, 0), *_TOO_LONG)
                elif begun:
                    whole, begun = b"".join([*begun, raw]), []
                    self._take_line(whole, may_hold_secret(whole))
                else:
                    self._take_line(raw, has_hint)
                self.line, self.offset, begun, begun_size = self.line + 1, self.offset + size + 1, [], 0
            if rest:
                begun_size += len(rest)
                begun = [*begun, rest] if begun_size <= LONGEST_LINE else []
            flush()
        self.lines = self.line - 1 + (begun_size > 0)
        self._take_last_line(b"".join(begun), begun_size)

    def _take_last_line(self, raw: bytes, size: int) -> None:
        """A last line with no LF counts if it is a whole record, and otherwise waits for the rest."""
        record, faults = decode_record(raw)
        if record is not None:
            self._take([record], faults, raw, may_hold_secret(raw))
        elif has_cr_line_ends(raw):
            self._take_line(raw, may_hold_secret(raw))
        elif faults or size > LONGEST_LINE:
            self.unfinished_bytes = size

    def _take_line(self, raw: bytes, has_hint: bool) -> None:
        record, faults = decode_record(raw)
        if record is not None:
            self._take([record], faults, raw, has_hint)
        elif faults:
            kind, detail = faults[0]
            tests = [parser.is_record for parser in self.parsers if parser.is_record]
            records = salvage(raw, tests[0]) if tests and kind == "damaged_line" else []
            if records:
                detail += f". Whole records salvaged from it: {len(records)}"
            self._take(records, [(kind, detail)], raw)

    def _read_whole(self) -> None:
        if self.file.size > LONGEST_LINE:
            self.report((1, 0, 0), *_TOO_LONG)
            return
        try:
            raw = self.archive.read(self.file)
        except DamagedChunk as error:
            self.report((1, 0, 0), "damaged_archive", str(error))
            return
        self.lines = raw.count(b"\n") + (not raw.endswith(b"\n"))
        if self.claim.unit is Unit.TEXT:
            text, faults = decode_text(raw)
            self._take([{"text": text}], faults, raw)
        else:
            record, faults = decode_record(raw)
            faults = [("damaged_file" if kind == "damaged_line" else kind, detail) for kind, detail in faults]
            self._take([] if record is None else [record], faults, raw)

    def _take(self, records: list[Record], faults: list[Fault], raw: bytes, has_hint: bool = True) -> None:
        """`has_hint` may be false only if `may_hold_secret` is."""
        # A repair can join up a secret that the raw bytes do not show.
        suspect = has_hint or bool(faults)
        add = self.writer.add
        wrong_fields: list[str] = []
        for piece, record in enumerate(records):
            position = (self.line, self.offset, piece)
            secrets: list[Secret] = []
            # Parsers see masked records only, so none can leak a secret or cut one short.
            fields = Fields(mask_json(record, secrets) if suspect else record, wrong_fields)
            for parser in self.parsers:
                try:
                    for table, values in parser.parse(fields, self.source):
                        add(table, values, position)
                except Exception as error:
                    faults = [*faults, ("parser_failed", f"The {parser.name} parser raised {type(error).__name__}")]
            if secrets:
                self._note_secrets(secrets, fields.raw, position)
        if wrong_fields:
            faults = [*faults, ("wrong_type", "; ".join(dict.fromkeys(wrong_fields)))]
        for kind, detail in faults:
            self.report((self.line, self.offset, 0), kind, detail, raw)

    def _note_secrets(self, secrets: list[Secret], record: dict[str, Any], position: Position) -> None:
        key = self.archive.fact("fingerprint_key")
        fields = Fields(record, [])
        for secret in secrets:
            sighting = {
                "kind": secret.kind,
                "fingerprint": hmac.digest(key, secret.identity.encode(), "sha256").hex()[:12],
                "field": secret.field,
                "timestamp": fields.time("timestamp") or fields.time("ts"),
                "session_id": self.source.session_id or fields.text("sessionId"),
            }
            self.writer.add("secret_sightings", sighting, position)
