"""Reading a later version of a log: the rows of `line_changes`, and which of its other rows must not count.

It needs nothing of a parser but its rows, and does no work for a file that has one version.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from backtrail.archive.store import Archive, DamagedChunk, File
from backtrail.index.upserts import Layout
from backtrail.ingest.line_history import ArchivedLine, Facts, LineChange, LineHistory
from backtrail.ingest.row_batches import Placed
from backtrail.masking import mask_json
from backtrail.masking.known import Learning, applying
from backtrail.masking.lines import mask_line
from backtrail.parser import Fields, Parser, Row, Source
from backtrail.parser.claims import SESSION_ROLES, Claim, Owner, Role, Unit
from backtrail.parser.comparing import record_digest
from backtrail.parser.decoding import LONGEST_LINE, Record, decode_record, decode_text
from backtrail.parser.fields import one_line

# They say what is on a line, not what happened in a session, so an edited line has rows in them too.
_ABOUT_THE_LINE = ("records", "problems", "secret_sightings")
_SUBJECT_COLUMNS = ("summary", "title", "preview", "command", "text")
_ENCODED_DATA = re.compile(r"[A-Za-z0-9+/=]{2000,}")
_TEXT_AT_ONCE = 1 << 20

Path = tuple[str | int, ...]


class Rewrites:
    """The versions of one file. Asked for them in order, it compares each only once."""

    def __init__(
        self, archive: Archive, claim: Claim, parsers: list[Parser], layout: Layout, secrets: Learning
    ) -> None:
        self._archive = archive
        self._claim = claim
        self._parsers = parsers
        self._layout = layout
        self._secrets = secrets
        self._history = LineHistory(self._facts, self._raw)
        self._versions: list[File] = []
        self._changes: list[LineChange] = []
        self._suspect: dict[int, ArchivedLine] = {}
        self._keys_before: dict[int, set[tuple[Any, ...]]] = {}
        # By file: the number and bytes of the line read last, and the lines that follow it.
        self._cursors: dict[int, tuple[int, bytes, Iterator[tuple[int, int, bytes]]]] = {}

    def move_to(self, file: File) -> None:
        self._versions = [*self._archive.files("path = ? and version < ?", file.path, file.version), file]
        if self._history.version >= file.version:
            self._history = LineHistory(self._facts, self._raw)
        for version in self._versions:
            if version.version > self._history.version:
                self._changes = []
                self._cursors.clear()
                # Reading that version reports the damage. The next is compared with the last sound one.
                with suppress(DamagedChunk):
                    self._changes = self._history.advance(version.version, list(self._lines(version)))
        # The chain view judges a chained log, and a whole file has a row for each of its versions.
        holds_back = self._claim.unit is Unit.LINES and self._claim.role is not Role.CHAINED_LOG
        lines = self._history.lines if holds_back and self._history.version == file.version else []
        self._suspect = {line.number: line for line in lines if line.inserted_in or line.is_edited or line.follows}

    def applied(self, reading: Iterator[int], rows: dict[str, list[Placed]]) -> Iterator[int]:
        """`reading` adds to `rows` and pauses with a size. So does this, and then adds the changes."""
        for size in reading:
            self._hold_back(rows)
            yield size
        size = 0
        for position, values in self._change_rows():
            rows["line_changes"].append((position, values))
            size += len(values["old_text"]) + len(values["new_text"])
            if size > _TEXT_AT_ONCE:
                yield size
                size = 0
        yield size

    def as_first_archived(self, number: int, record: Record, source: Source) -> Record:
        """The record to parse for this line. A parser may remember earlier lines, so it also gets those removed here.

        Otherwise a change to one line could give the unchanged lines after it other keys, and they would count twice.
        """
        if (line := self._suspect.get(number)) is None:
            return record
        for removed in line.follows:
            self._parsed(removed.first or removed, source)
        return self._masked(self._record(line.first) or {}) if line.first and line.is_edited else record

    def _hold_back(self, rows: dict[str, list[Placed]]) -> None:
        """A record counts as first archived. An inserted line may add rows, but not take over those of older lines."""
        for table in [table for table in rows if self._suspect and table not in _ABOUT_THE_LINE]:
            rows[table] = [(at, values) for at, values in rows[table] if self._counts(at[0], (table, values))]
            if not rows[table]:
                del rows[table]

    def _change_rows(self) -> Iterator[Placed]:
        file = self._versions[-1]
        for kind, earlier, later in self._changes:
            line, first = later or earlier, earlier or later
            assert line
            assert first
            facts = self._facts(first)
            wordings = _wordings(*(self._fields(it) if it else {} for it in (earlier, later)))
            values = {
                "change": kind,
                "type": facts.type,
                "subject": facts.subject,
                "timestamp": facts.timestamp,
                "session_id": facts.session_id,
                "agent_id": facts.agent_id,
                "project": facts.project,
                "source_id": line.file.id,
                "earlier_source_id": earlier and earlier.file.id,
                "earlier_line": earlier and earlier.number,
                "later_source_id": file.id,
                "later_line": later and later.number,
                "compared_bytes": file.size,
                **wordings,
                "partly_hidden": kind == "edited" and (wordings["partly_hidden"] or not wordings["fields"]),
                "fields": wordings["fields"] if kind == "edited" else None,
            }
            yield (line.number, line.offset, 0), values

    def _counts(self, number: int, row: Row) -> bool:
        if (line := self._suspect.get(number)) is None:
            return True
        if line.is_edited or not line.inserted_in:
            return not line.is_edited
        if line.inserted_in not in self._keys_before:
            self._keys_before[line.inserted_in] = self._keys_in(line.inserted_in)
        return self._key(row) not in self._keys_before[line.inserted_in]

    def _keys_in(self, before_version: int) -> set[tuple[Any, ...]]:
        keys: set[tuple[Any, ...] | None] = set()
        for version in self._versions:
            # A parser may remember something from one line to the next.
            source = self._source(version)
            with suppress(DamagedChunk):
                for line in self._lines(version) if version.version < before_version else ():
                    keys.update(map(self._key, self._parsed(line, source)[2]))
        return {key for key in keys if key}

    def _key(self, row: Row) -> tuple[Any, ...] | None:
        """None for a row that is known by its place in a file."""
        name, values = row
        table = self._layout.tables.get(name)
        if table is None or not values.keys() >= set(table.key):
            return None
        return name, *(repr(values[column]) for column in table.key)

    def _lines(self, file: File) -> Iterator[ArchivedLine]:
        if self._claim.unit is Unit.TEXT:
            digest = record_digest(self._archive.read(file).replace(b"\r\n", b"\n"))
            yield ArchivedLine(file, 1, 0, file.size, digest)
            return
        blanked = [chunk for chunk in self._archive.chunks(file) if chunk.disk_sha256]
        for number, offset, raw in self._archive.lines(file):
            if raw.removeprefix(b"\xef\xbb\xbf").strip():
                digest = record_digest(raw)
                yield ArchivedLine(file, number, offset, len(raw), digest)
            # Spaces that were on the disk are not a forgotten line, and excuse nothing.
            elif len(raw) > 1 and any(0 <= offset - chunk.offset < chunk.length for chunk in blanked):
                yield ArchivedLine(file, number, offset, len(raw), None)

    def _raw(self, line: ArchivedLine) -> bytes:
        if self._claim.unit is Unit.TEXT:
            return self._archive.read(line.file)
        cursor = self._cursors.get(line.file.id)
        if cursor is None or cursor[0] > line.number:
            cursor = 0, b"", self._archive.lines(line.file, line.number)
        number, raw, following = cursor
        while number < line.number:
            number, _, raw = next(following)
        self._cursors[line.file.id] = number, raw, following
        return raw

    def _record(self, line: ArchivedLine) -> Record | None:
        if line.size > LONGEST_LINE:
            return None
        raw = self._raw(line)
        return {"text": decode_text(raw)[0]} if self._claim.unit is Unit.TEXT else decode_record(raw)[0]

    def _masked(self, record: Record) -> Record:
        with applying(self._secrets.known):
            masked: Record = mask_json(record)
        return masked

    def _source(self, file: File) -> Source:
        return Source(self._claim.kind, file.root, file.name, file.version)

    def _parsed(self, line: ArchivedLine, source: Source) -> tuple[Record | None, Owner, list[Row]]:
        record = self._record(line)
        fields = Fields(self._masked(record or {}), [])
        owner, rows, record_type = Owner(), list[Row](), fields.raw.get("type")
        # A parser's failure is reported where the line itself is read.
        with suppress(Exception):
            owner = self._claim.owner(fields, source) if self._claim.owner else owner
        if self._claim.role in SESSION_ROLES:
            owner = owner._replace(session=owner.session or self._session)
            source.session_id, source.agent_id = source.session_id or owner.session, source.agent_id or owner.agent
            source.project = source.project or owner.project
        for parser in self._parsers if record is not None else ():
            if not parser.record_types or record_type in parser.record_types:
                with suppress(Exception):
                    rows += parser.parse(fields, source) or ()
        return record, owner, rows

    @cached_property
    def _session(self) -> str | None:
        """For a file that names its session on some of its lines only."""
        source = self._source(self._versions[0])
        for _, _, raw in self._archive.lines(self._versions[0]) if self._claim.owner else ():
            with suppress(Exception):
                assert self._claim.owner
                if session := self._claim.owner(Fields(self._masked(decode_record(raw)[0] or {}), []), source).session:
                    return session
        return None

    def _facts(self, line: ArchivedLine) -> Facts:
        if line.facts is None:
            record, owner, rows = self._parsed(line, self._source(line.file))

            def first(*columns: str, table: str | None = None) -> str | None:
                given = (values.get(column) for name, values in rows if table in (None, name) for column in columns)
                return next((value for value in given if value and type(value) is str), None)

            is_chained = self._claim.role is Role.CHAINED_LOG
            line.facts = Facts(
                record is not None,
                first("type", table="records") or (self._claim.kind if record is not None else None),
                first("uuid", table="records"),
                first("timestamp"),
                None if is_chained else owner.session or first("session_id"),
                first("agent_id", table="records") or owner.agent,
                owner.project or first("project"),
                one_line(first(*_SUBJECT_COLUMNS) or "", 200),
                frozenset(hash((name, Fields(record or {}, []).json(name))) for name in record or ()),
            )
        return line.facts

    def _fields(self, line: ArchivedLine) -> dict[Path, tuple[str, str, Any]]:
        """By its path, each value as it is, then its name and itself as they may be shown."""
        if (record := self._record(line)) is None:
            with applying(self._secrets.known):
                text = mask_line(self._raw(line), [])[0] if line.size <= LONGEST_LINE else "(too long to show)"
            return {(): (repr(line.digest), "line", text)}
        both = zip(_leaves(record), _leaves(self._masked(record)), strict=False)
        fields = {path: (repr(value), ".".join(map(str, name)), shown) for (path, value), (name, shown) in both}
        # What was said is nested, and goes before the ids and times around it.
        return dict(sorted(fields.items(), key=lambda field: len(field[0]) == 1))


def _leaves(record: Record) -> Iterator[tuple[Path, Any]]:
    waiting: list[tuple[Path, Any]] = [((), record)]
    while waiting:
        path, value = waiting.pop()
        if value and isinstance(value, dict | list):
            members = list(value.items() if isinstance(value, dict) else enumerate(value))
            waiting += [((*path, key), member) for key, member in reversed(members)]
        else:
            yield path, value


def _wordings(old: dict[Path, tuple[str, str, Any]], new: dict[Path, tuple[str, str, Any]]) -> dict[str, Any]:
    """The fields that differ, one `name: value` after another."""
    names, partly_hidden = [], False
    before: list[str] = []
    after: list[str] = []
    for path in {**old, **new}:
        sides = [(side[path], lines) for side, lines in ((old, before), (new, after)) if path in side]
        if len(sides) == 2 and old[path][0] == new[path][0]:
            continue
        # Without quotes, 1 and "1" would read the same.
        quoted = len({type(value) for (_, _, value), _ in sides}) > 1
        for (_, name, value), lines in sides:
            text = value if type(value) is str and not quoted else Fields({"it": value}, []).json("it") or "null"
            lines.append(f"{name}: {_ENCODED_DATA.sub(lambda data: f'({len(data[0]):,} characters of data)', text)}")
        names.append(name)
        partly_hidden = partly_hidden or (len(sides) == 2 and before[-1] == after[-1])
    texts = {"fields": ", ".join(names), "old_text": "\n".join(before), "new_text": "\n".join(after)}
    return {**texts, "partly_hidden": partly_hidden}
