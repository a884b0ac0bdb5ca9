"""Lines that were indexed before a secret in them was known: finding them, and clearing what they left behind.

The archive is searched for the new values, which takes a small part of the time that parsing it would. Only the files
that hold one in clear are parsed again, and only the rows of those lines are written.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from backtrail.archive.store import Archive, DamagedChunk, File
from backtrail.index.database import get_meta, set_meta
from backtrail.index.schema import tables_of
from backtrail.index.upserts import Layout
from backtrail.ingest.file_reader import whole_text
from backtrail.ingest.row_batches import RowBatch
from backtrail.masking import Secret, mask_json
from backtrail.masking.known import Known
from backtrail.masking.rule import compiled
from backtrail.parser.claims import Unit
from backtrail.parser.decoding import LONGEST_LINE, decode_record, decode_text
from backtrail.parser.registry import Parsers

# A letter or digit that JSON spells as an escape, behind which a value could hide from the search.
_ESCAPED_LETTER = r"\\u00(?:3[0-9]|[46][1-9a-fA-F]|[57][0-9aA])"
# Values of the index's `traces`: what is left to clear of text that has since been masked.
_IN_FREE_SPACE, _IN_THE_LOG = "free space", "log"


def lines_in_clear(db: sqlite3.Connection, archive: Archive, parsers: Parsers, new: Known) -> dict[int, set[int]]:
    """By source id, the lines in which masking now finds a secret that the index has no sighting of."""
    found: dict[int, set[int]] = defaultdict(set)
    for file in archive.files():
        if not (claim := parsers.claim_of(file)):
            continue
        # What is kept of the difference between two versions is masked apart from the lines themselves.
        has_versions = claim.unit is not Unit.BYTES and (file.version > 1 or file.replaced_at)
        for number, raw, suspected in _suspect_lines(archive, file, claim.unit, new):
            query = "select fingerprint from secret_sightings where source_id = ? and source_line = ?"
            sighted = {fingerprint for (fingerprint,) in db.execute(query, [file.id, number])}
            if has_versions:
                sighted -= suspected
            if not suspected <= sighted and _holds_another(raw, claim.unit, sighted):
                found[file.id].add(number)
    for table in tables_of(parsers):
        for column in table.decoded:
            for source_id, number, text in db.execute(f"select source_id, source_line, {column} from {table.name}"):
                if text and new.occurs_in(text.encode()):
                    found[source_id].add(number)
    return found


def _suspect_lines(archive: Archive, file: File, unit: Unit, new: Known) -> Iterator[tuple[int, bytes, set[str]]]:
    """Number, bytes, and the fingerprints of what may be there. An empty one stands for any."""
    for number, lines in _whole_lines(archive, file) if unit is Unit.LINES else _whole_file(archive, file, unit):
        suspects = list(new.suspects(lines))
        if unit in (Unit.LINES, Unit.JSON):
            suspects += [(escape.start(), {""}) for escape in compiled(_ESCAPED_LETTER).finditer(lines)]
        if unit is not Unit.LINES:
            if suspects:
                yield 1, lines, set().union(*(fingerprints for _, fingerprints in suspects))
            continue
        by_line: dict[tuple[int, int], set[str]] = defaultdict(set)
        start = end = 0
        for offset, fingerprints in sorted(suspects, key=lambda suspect: suspect[0]):
            if offset >= end:
                start, end = lines.rfind(b"\n", 0, offset) + 1, lines.find(b"\n", offset) + 1 or len(lines)
            by_line[start, end] |= fingerprints
        counted = 0
        for (start, end), fingerprints in by_line.items():
            number, counted = number + lines.count(b"\n", counted, start), start
            yield number, lines[start:end], fingerprints


def _whole_file(archive: Archive, file: File, unit: Unit) -> Iterator[tuple[int, bytes]]:
    with suppress(DamagedChunk):
        if file.size <= LONGEST_LINE:
            yield 1, whole_text(archive, file) if unit is Unit.BYTES else archive.read(file)


def _whole_lines(archive: Archive, file: File) -> Iterator[tuple[int, bytes]]:
    """The file in pieces that end where a line does, each with the number of its first line."""
    begun: list[bytes] = []
    number = 1
    for chunk in archive.chunks(file):
        try:
            data = archive.content(chunk)
        except DamagedChunk:
            begun = []
            continue
        number = chunk.lines_before + 1
        if end := data.rfind(b"\n") + 1:
            yield number, b"".join([*begun, data[:end]])
            begun = []
        if sum(map(len, begun)) <= LONGEST_LINE:
            begun.append(data[end:])
        if chunk.offset + chunk.length == file.size and any(begun):
            yield number + data.count(b"\n"), b"".join(begun)


def _holds_another(raw: bytes, unit: Unit, sighted: set[str]) -> bool:
    record = decode_record(raw)[0] if unit in (Unit.LINES, Unit.JSON) else decode_text(raw)[0]
    secrets: list[Secret] = []
    mask_json(record, secrets)
    # Records may have been salvaged from a damaged line.
    return record is None or any(secret.fingerprint not in sighted for secret in secrets)


def keep_only(batch: RowBatch, layout: Layout, lines: set[int]) -> None:
    for form, values in batch.values.items():
        columns = layout.inserts(form).columns
        if "source_line" not in columns:
            continue
        width, line_at = len(columns), columns.index("source_line")
        starts = [start for start in range(0, len(values), width) if values[start + line_at] in lines]
        batch.values[form] = [value for start in starts for value in values[start : start + width]]


def clear_snapshot_texts(db: sqlite3.Connection, batch: RowBatch, layout: Layout) -> None:
    """Empty the texts that the batch gives again. Of two snapshots the greater stays, which may be the one in clear."""
    for form, values in batch.values.items():
        table, columns = layout.tables[form[0]], layout.inserts(form).columns
        if table.snapshot and (last := table.snapshot[-1]) in columns:
            where = " and ".join(f"{column} = ?" for column in table.key)
            keys = zip(*(values[columns.index(column) :: len(columns)] for column in table.key), strict=True)
            db.executemany(f"update {table.name} set {last} = '' where {where} and typeof({last}) = 'text'", keys)


class OutdatedRows:
    """The rows of some lines, less those that the lines give again. A key made from a text changes with that text."""

    def __init__(self, db: sqlite3.Connection, layout: Layout, source_id: int, lines: Iterable[int]) -> None:
        self._db = db
        self._layout = layout
        self._rows: dict[str, dict[int, dict[str, Any]]] = {}
        where = "source_id = ? and source_line in (select value from json_each(?))"
        # A problem is known by the line's bytes, and holds none of them.
        for name in set(layout.having("source_id")) - {"problems"}:
            key = layout.tables[name].key
            rows = db.execute(f"select rowid, {', '.join(key)} from {name} where {where}", [source_id, str([*lines])])
            self._rows[name] = {rowid: dict(zip(key, values, strict=True)) for rowid, *values in rows}

    def spare(self, batch: RowBatch) -> None:
        for form, values in batch.values.items():
            if not (rows := self._rows.get(form[0])):
                continue
            inserts = self._layout.inserts(form)
            key = [column for column in inserts.table.key if column in inserts.columns]
            columns = (map(str, values[inserts.columns.index(column) :: len(inserts.columns)]) for column in key)
            given = set(zip(*columns, strict=True))
            for rowid in [rowid for rowid, row in rows.items() if tuple(str(row[column]) for column in key) in given]:
                del rows[rowid]

    def delete(self) -> None:
        for name, rows in self._rows.items():
            self._db.executemany(f"delete from {name} where rowid = ?", [[rowid] for rowid in rows])


def note_traces(db: sqlite3.Connection) -> None:
    set_meta(db, traces=_IN_FREE_SPACE)


def clear_traces(db: sqlite3.Connection) -> None:
    """Outside a transaction. What a kill or a reader holds up is finished by the next pass."""
    if get_meta(db, "traces") == _IN_FREE_SPACE:
        # Old text also lies in the unused part of pages that are in use, which `secure_delete` does not reach.
        db.executescript("pragma temp_store = file; vacuum; pragma temp_store = memory")
        set_meta(db, traces=_IN_THE_LOG)
    db.execute("pragma busy_timeout = 2000")
    blocked, _, _ = db.execute("pragma wal_checkpoint(truncate)").fetchone()
    db.execute("pragma busy_timeout = 60000")
    if not blocked:
        db.execute("delete from meta where name = 'traces'")
