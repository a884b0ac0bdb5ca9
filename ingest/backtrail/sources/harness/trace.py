"""The trace book: gate, approval and decision events, chained by hashes."""

import sqlite3
from collections.abc import Iterator

from backtrail.archive.store import Archive
from backtrail.books.folders import BOOKS, find_books, project_of
from backtrail.books.records import TRACE_NAME, clock_time
from backtrail.parser import Change, Claim, Fields, Parser, Role, Row, Source, Table, Unit, identity, sql_beside

TRACE = Claim("trace", ("trace/trace-*.jsonl",), root=BOOKS, role=Role.CHAINED_LOG)
CHECKPOINT = Claim(
    "trace_checkpoint",
    ("trace/trace-checkpoint-*.json",),
    Change.SNAPSHOT,
    Unit.BYTES,
    root=BOOKS,
    role=Role.CHAINED_LOG,
)

_TEXTS = ("actor", "hook", "event", "tool", "target", "status", "note", "payload_hash", "chain_hash")


def parse(record: Fields, source: Source) -> Iterator[Row]:
    # No verdict covers a file such as "trace-20260302 copy.jsonl", so its records must not count as events.
    if not TRACE_NAME.fullmatch(source.name.removeprefix("trace/")):
        return
    source.project = project_of(source.root)
    # The writer enforces no types, so a value of another type is no fault. It is kept among the unknown fields.
    lenient = Fields(record.raw, [])
    values = {name: lenient.text(name) for name in _TEXTS} | {
        "ts": record.time("ts"),
        "session": lenient.text("session"),
        "exit": lenient.whole("exit"),
        "dur_ms": lenient.number("dur_ms"),
    }
    other = {name: value for name, value in record.raw.items() if value is not None and values.get(name) is None}
    if "clock" in other and clock_time(record.raw) == other["clock"]:
        values["ts"], other["ts"] = record.time("clock"), record.raw["ts"]
    values["timestamp"], values["session_id"] = values.pop("ts"), values.pop("session") or None
    values |= {"book": source.root, "other_fields": Fields(other, record.faults).json() if other else None}
    yield "trace_events", values | {"identity": identity(source.root, source.name, sorted(values.items()))}


def conclude(archive: Archive, db: sqlite3.Connection) -> None:
    if archive.db.execute("select 1 from files where root_kind = ?", [BOOKS]).fetchone():
        # Imported here so that an ingest with no books does not pay for it.
        from backtrail.books.verdicts import update_verdicts

        update_verdicts(archive, db)


PARSER = Parser(
    "trace",
    version=1,
    claims=(TRACE, CHECKPOINT),
    parse=parse,
    schema=sql_beside(__file__, "trace.sql"),
    tables=(Table("trace_events", key=("identity",)),),
    find_roots=find_books,
    conclude=conclude,
)
