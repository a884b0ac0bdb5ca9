"""From archived files to rows: decode, mask, parse, and stamp each row with its line."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BytesIO

import orjson

from backtrail.archive.store import Archive, DamagedChunk, File
from backtrail.index.upserts import Layout
from backtrail.ingest.rewrites import Rewrites
from backtrail.ingest.row_batches import Bookmark, Placed, Position, RowBatch
from backtrail.masking import Secret, mask_json, mask_text
from backtrail.masking.known import KNOWN_KIND, Clue, Learning, applying
from backtrail.masking.lines import unescaped
from backtrail.masking.text import TOO_DENSE, has_hint
from backtrail.parser import Fields, Parser, Source, identity
from backtrail.parser.claims import SESSION_ROLES, Claim, Unit
from backtrail.parser.comparing import is_compared
from backtrail.parser.decoding import (
    LONGEST_LINE,
    Fault,
    Record,
    decode_record,
    decode_text,
    has_cr_line_ends,
    salvage,
    sound_record,
)
from backtrail.parser.registry import Parsers
from backtrail.privacy.known_secrets import known_secrets

# Writing many rows to one table before the next keeps its indexes in the processor's cache.
ROW_BATCH_BYTES = 8 << 20

_TOO_LONG = ("too_long", f"It is longer than {LONGEST_LINE >> 20} MiB. It is archived, and was not read")
_TOO_DENSE = "A text in it has too many places that may hold a secret to mask them. It is archived, and was not read"


def read_files(archive: Archive, parsers: Parsers, layout: Layout, bookmarks: Iterable[Bookmark]) -> Iterator[RowBatch]:
    """The rows of each file, from its bookmark to its end."""
    secrets = Learning(known_secrets(archive))
    batch = RowBatch()
    rewritten: dict[str, Rewrites] = {}
    for mark in bookmarks:
        (file,) = archive.files("id = ?", mark.id)
        unread = file.size - mark.indexed_bytes
        if claim := parsers.claim_of(file):
            reader = FileReader(archive, file, claim, parsers.reading(claim), mark, secrets)
            rewrites = None
            if file.version > 1 and is_compared(claim):
                rewrites = rewritten.pop(file.path, None) or Rewrites(archive, claim, reader.parsers, layout, secrets)
                rewrites.move_to(file)
                reader.rewrites = rewrites
                if file.replaced_at:
                    rewritten[file.path] = rewrites
            for size in rewrites.applied(reader.read(), reader.rows) if rewrites else reader.read():
                batch.add(layout, reader.rows, mark.id, mark.home, reader.source.project)
                batch.clues |= reader.clues
                reader.clues.clear()
                if reader.source.copied_until:
                    batch.copied_until[mark.id] = reader.source.copied_until
                batch.size += min(size, unread)
                # The rows of removed lines stand for no bytes of this version, and still fill a batch.
                is_full = batch.size > ROW_BATCH_BYTES or (rewrites is not None and size > unread)
                unread -= min(size, unread)
                if is_full:
                    yield batch
                    batch = RowBatch()
            mark = reader.moved(mark)
        batch.bookmarks.append(mark._replace(indexed_bytes=file.size))
        batch.size += unread
        if batch.size > ROW_BATCH_BYTES:
            yield batch
            batch = RowBatch()
    yield batch


def whole_text(archive: Archive, file: File) -> bytes:
    """The bytes of a file that no parser reads, or none if it is not text."""
    with suppress(DamagedChunk):
        if 0 < file.size <= LONGEST_LINE and b"\0" not in (start := next(archive.stream(file))):
            return start if len(start) == file.size else archive.read(file)
    return b""


def problem_row(path: str, position: Position, kind: str, detail: str, raw: bytes = b"", name: str = "") -> Placed:
    # The same fault at the same line of two versions is one problem. So it is in two homes' files of one `name`.
    key = identity(name or path, position[0], kind, zlib.crc32(raw))
    return position, {"kind": kind, "path": path, "detail": detail, "identity": key}


class FileReader:
    """Reads one file, from the line at which the last pass stopped."""

    def __init__(
        self, archive: Archive, file: File, claim: Claim, parsers: list[Parser], mark: Bookmark, secrets: Learning
    ) -> None:
        self.archive = archive
        self._secrets = secrets
        # Of the secrets that this file is the first to name.
        self.clues: set[Clue] = set()
        # Set for a later version of a log.
        self.rewrites: Rewrites | None = None
        self.file = file
        self.claim = claim
        self._name_in_home = f"{file.root_kind}/{file.name}" if mark.home else ""
        self.parsers = parsers
        self._for_any_type = [parser for parser in parsers if not parser.record_types]
        self._for_type = {
            name: [parser for parser in parsers if name in (parser.record_types or (name,))]
            for wanting in parsers
            for name in wanting.record_types
        }
        owner = mark.session_id, mark.agent_id, mark.project, mark.copied_until
        self.source = Source(claim.kind, file.root, file.name, file.version, *owner, orjson.loads(mark.memory or "{}"))
        self._memory = mark.memory
        self._owner = claim.owner if claim.role in SESSION_ROLES else None
        # By table. Their values may not change until they are in a batch.
        self.rows: dict[str, list[Placed]] = defaultdict(list)
        # The first line that has no LF yet. It is read again when the file grows; its rows are then simply repeated.
        self.offset = mark.resume_offset
        self.line = mark.resume_line
        self.lines = 0
        self.unfinished_bytes = 0

    def read(self) -> Iterator[int]:
        """Adds to `rows`, and pauses after each chunk to give its size."""
        if self.claim.unit is Unit.LINES:
            yield from self._read_lines()
        elif self.claim.unit is Unit.BYTES:
            self._search_for_secrets()
        else:
            self._read_whole()
        yield 0

    def moved(self, mark: Bookmark) -> Bookmark:
        return mark._replace(
            resume_offset=self.offset,
            resume_line=self.line,
            lines=self.lines,
            unfinished_bytes=self.unfinished_bytes,
            session_id=self.source.session_id,
            agent_id=self.source.agent_id,
            project=self.source.project,
            memory=self._memory,
        )

    def _report(self, position: Position, kind: str, detail: str, raw: bytes = b"") -> None:
        self.rows["problems"].append(problem_row(self.file.path, position, kind, detail, raw, self._name_in_home))

    def _read_lines(self) -> Iterator[int]:
        begun: list[bytes] = []
        begun_size = 0
        lost_its_start = False
        for chunk in self.archive.chunks(self.file, self.offset):
            try:
                data = self.archive.content(chunk)[max(self.offset - chunk.offset, 0) :]
            except DamagedChunk as error:
                self._report((chunk.lines_before + 1, self.offset, 0), "damaged_archive", str(error))
                self.offset, lost_its_start = chunk.offset + chunk.length, True
                begun, begun_size = [], 0
                continue
            if lost_its_start:
                self.line, lost_its_start = chunk.lines_before + 1, False
            first = data.find(b"\n") + 1 if begun_size else 0
            if first:
                size = begun_size + first - 1
                if size > LONGEST_LINE:
                    self._report((self.line, self.offset, 0), *_TOO_LONG)
                else:
                    whole, begun = b"".join([*begun, data[: first - 1]]), []
                    self._take_line(whole)
                self.line, self.offset, begun, begun_size = self.line + 1, self.offset + size + 1, [], 0
            last = data.rfind(b"\n") + 1
            self._take_lines(data[first:last])
            if rest := data[last:]:
                begun_size += len(rest)
                begun = [*begun, rest] if begun_size <= LONGEST_LINE else []
            yield len(data)
        self.lines = self.line - 1 + (begun_size > 0)
        self._memory = orjson.dumps(self.source.memory).decode() if self.source.memory else None
        self._take_last_line(b"".join(begun), begun_size)

    def _take_lines(self, lines: bytes) -> None:
        raws = BytesIO(lines).readlines()
        # All are searched before any is parsed, which keeps the search's tables in the processor's cache.
        for raw, is_hinted in zip(raws, list(map(has_hint, raws)), strict=True):
            if is_hinted or self._secrets.known.occurs_in(raw) or (record := sound_record(raw)) is None:
                self._take_line(raw[:-1], is_hinted)
            else:
                wrong_fields: list[str] = []
                if (faults := self._parse(record, 0, wrong_fields)) or wrong_fields:
                    self._report_all(faults, wrong_fields, raw[:-1])
            self.line += 1
            self.offset += len(raw)

    def _take_last_line(self, raw: bytes, size: int) -> None:
        """A last line with no LF counts if it is a whole record, and otherwise waits for the rest."""
        record, faults = decode_record(raw)
        if record is not None:
            self._take([record], faults, raw)
        elif has_cr_line_ends(raw):
            self._take_line(raw)
        elif faults or size > LONGEST_LINE:
            self.unfinished_bytes = size

    def _take_line(self, raw: bytes, is_hinted: bool = False) -> None:
        record, faults = decode_record(raw)
        if record is not None:
            self._take([record], faults, raw, is_hinted)
        elif faults:
            kind, detail = faults[0]
            tests = [parser.is_record for parser in self.parsers if parser.is_record]
            records = salvage(raw, tests[0]) if tests and kind == "damaged_line" else []
            if records:
                detail += f". Whole records salvaged from it: {len(records)}"
            self._take(records, [(kind, detail)], raw)
            self._note_secrets_in(unescaped(decode_text(raw)[0]), self.source.session_id)

    def _read_whole(self) -> None:
        if self.file.size > LONGEST_LINE:
            self._report((1, 0, 0), *_TOO_LONG)
            return
        try:
            raw = self.archive.read(self.file)
        except DamagedChunk as error:
            self._report((1, 0, 0), "damaged_archive", str(error))
            return
        self.lines = raw.count(b"\n") + (not raw.endswith(b"\n"))
        if self.claim.unit is Unit.TEXT:
            text, faults = decode_text(raw)
            self._take([{"text": text}], faults, raw)
        else:
            record, faults = decode_record(raw)
            faults = [("damaged_file" if kind == "damaged_line" else kind, detail) for kind, detail in faults]
            self._take([] if record is None else [record], faults, raw)
            if record is None:
                self._note_secrets_in(unescaped(decode_text(raw)[0]), self.source.session_id)

    def _search_for_secrets(self) -> None:
        """Its text stays out of the index, but a secret in it is counted, and masked wherever else it stands."""
        raw = whole_text(self.archive, self.file)
        self.lines = raw.count(b"\n") + (raw[-1:] not in b"\n")
        if self._may_hold_secret(raw):
            owner = self._owner(Fields({}, []), self.source) if self._owner else None
            self._note_secrets_in(decode_text(raw)[0], owner.session if owner else None)

    def _may_hold_secret(self, raw: bytes) -> bool:
        return has_hint(raw) or self._secrets.known.occurs_in(raw)

    def _take(self, records: list[Record], faults: list[Fault], raw: bytes, is_hinted: bool = False) -> None:
        # A repair can join up a secret that the raw bytes do not show. A whole file is always masked.
        suspect = is_hinted or bool(faults) or self.claim.unit is not Unit.LINES or self._may_hold_secret(raw)
        wrong_fields: list[str] = []
        for piece, record in enumerate(records):
            secrets: list[Secret] = []
            # Parsers see masked records only, so none can leak a secret or cut one short.
            with applying(self._secrets.known):
                masked = mask_json(record, secrets) if suspect else record
            faults = faults + self._parse(masked, piece, wrong_fields)
            if secrets:
                self._note_secrets_of(masked, secrets, piece)
        self._report_all(faults, wrong_fields, raw)

    def _parse(self, record: Record, piece: int, wrong_fields: list[str]) -> list[Fault]:
        if self.rewrites:
            # For the removed lines that it parses first. A pass that resumes here has seen no line before.
            self.source.line = self.line - 1
            record = self.rewrites.as_first_archived(self.line, record, self.source)
        fields, position, faults = Fields(record, wrong_fields), (self.line, self.offset, piece), []
        source, record_type = self.source, record.get("type")
        source.line = self.line
        if self._owner and not (source.session_id and source.project):
            try:
                owner = self._owner(fields, source)
                source.session_id, source.project = source.session_id or owner.session, source.project or owner.project
                source.agent_id = source.agent_id or owner.agent
            except Exception as error:
                faults.append(
                    ("parser_failed", f"The owner of {source.kind} raised {type(error.__cause__ or error).__name__}")
                )
        for parser in (type(record_type) is str and self._for_type.get(record_type)) or self._for_any_type:
            try:
                for table, values in parser.parse(fields, source) or ():
                    self.rows[table].append((position, values))
            except Exception as error:
                faults.append(("parser_failed", f"The {parser.name} parser raised {type(error).__name__}"))
        if source.decoded_secrets:
            self._note_secrets_of(record, source.decoded_secrets, piece)
            source.decoded_secrets.clear()
        return faults

    def _report_all(self, faults: list[Fault], wrong_fields: list[str], raw: bytes) -> None:
        if wrong_fields:
            faults = [*faults, ("wrong_type", "; ".join(dict.fromkeys(wrong_fields)))]
        for kind, detail in faults:
            self._report((self.line, self.offset, 0), kind, detail, raw)

    def _note_secrets_of(self, record: Record, secrets: list[Secret], piece: int) -> None:
        fields = Fields(record, [])
        session_id = self.source.session_id or fields.text("sessionId")
        self._note_secrets(secrets, piece, session_id, fields.time("timestamp") or fields.time("ts"))

    def _note_secrets_in(self, text: str, session_id: str | None) -> None:
        secrets: list[Secret] = []
        with applying(self._secrets.known):
            mask_text(text, secrets)
        self._note_secrets(secrets, 0, session_id, None)

    def _note_secrets(self, secrets: list[Secret], piece: int, session_id: str | None, timestamp: str | None) -> None:
        self.clues |= self._secrets.add(secrets)
        # Of the sightings in one field, the last is kept: let that be one that says what the secret is.
        for secret in sorted(secrets, key=lambda secret: (secret.kind != KNOWN_KIND, bool(secret.name))):
            if secret.kind == TOO_DENSE:
                self._report((self.line, self.offset, 0), TOO_DENSE, _TOO_DENSE)
                continue
            sighting = {
                "kind": secret.kind,
                "name": secret.name or None,
                "fingerprint": secret.fingerprint,
                "field": secret.field,
                "timestamp": timestamp,
                "session_id": session_id,
            }
            self.rows["secret_sightings"].append(((self.line, self.offset, piece), sighting))
