"""Keeping each book's verdict current at the end of an ingest."""

import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from backtrail.archive.store import Archive
from backtrail.books import journal, tables
from backtrail.books.archived import ArchivedBook, archived_books
from backtrail.books.findings import KINDS, Finding
from backtrail.books.folders import owner_of
from backtrail.books.journal import Past, finding_id
from backtrail.books.records import digest, parse_time
from backtrail.books.verifier import FileCheck, History, backdated, findings_of
from backtrail.index.database import get_meta, is_outdated, set_meta
from backtrail.parser.decoding import LONGEST_LINE, decode_record
from backtrail.places import is_gone, would_prompt
from backtrail.times import now

# A session this young may have begun between the reading of the trace and the reading of the telemetry.
YOUNG_SESSION = timedelta(seconds=60)
SESSIONS_SINK = re.compile(r"sessions(?:-(?P<tag>.+))?\.jsonl(?:\.bak)?")


def update_verdicts(archive: Archive, db: sqlite3.Connection) -> None:
    """Within the index's transaction. A project whose books and journal entries are as before is skipped."""
    pasts = journal.read_past(archive)
    projects: dict[str, list[ArchivedBook]] = defaultdict(list)
    for book in archived_books(archive).values():
        projects[owner_of(book.path)].append(book)
    known = json.loads(get_meta(db, "book_inputs") or "{}")
    if is_outdated(db):
        known = {}
        db.execute("delete from book_checks")
    inputs = {}
    listed: set[str] = set()
    for owner, books in projects.items():
        # A folder of telemetry alone belongs with the project's trace, if there is one.
        traces = [book for book in books if book.trace or book.unread] or books[:1]
        listed.update(book.path for book in traces)
        for book in traces:
            if not (pasts[book.path].state and would_prompt(Path(owner))):
                _note_state(archive, book, pasts[book.path], gone=is_gone(owner))
        if known.get(digest(owner)) == _inputs(books, pasts) or _verify_project(archive, db, books, traces, pasts):
            inputs[digest(owner)] = _inputs(books, pasts)
    for (path,) in db.execute("select path from books").fetchall():
        if path not in listed:
            tables.remove_book(db, path)
    set_meta(db, book_inputs=json.dumps(inputs))
    db.execute("update books set verified_at = ?", [now()])


def _note_state(archive: Archive, book: ArchivedBook, past: Past, gone: bool) -> None:
    """These two facts come from the disk, so the journal must hold them for the index to be derived."""
    own = past.own or Path(book.path) == archive.folder.state.resolve()
    state = {"book": book.path, "own": own, "gone": gone}
    if not past.state or past.state.body != state:
        journal.note(archive, past, journal.BOOK, state)


def _inputs(books: list[ArchivedBook], pasts: dict[str, Past]) -> str:
    return digest(
        repr([([file.revision for file in book.versions], book.unread, pasts[book.path].last_id) for book in books])
    )


def _verify_project(
    archive: Archive,
    db: sqlite3.Connection,
    books: list[ArchivedBook],
    traces: list[ArchivedBook],
    pasts: dict[str, Past],
) -> bool:
    """Returns False if a session was too young to judge, so that the next ingest must look again."""
    checks, found, settled = {}, {}, True
    for book in traces:
        past = pasts[book.path]
        checks[book.path] = book.check(archive, own=past.own, gone=past.gone, earlier=tables.checks(db, book.path))
        found[book.path] = _findings(archive, book, past, checks[book.path])
    every_check = [check for of_book in checks.values() for check in of_book]
    if not any(book.damaged for book in traces):
        for book in books:
            holder = book if book in traces else traces[0]
            for began, finding in untraced_sessions(book.sink_histories(archive), every_check):
                if abs(datetime.now(UTC) - began) < YOUNG_SESSION:
                    settled = False
                else:
                    found[holder.path].append(finding)
            holder.damaged |= book.damaged

    for book in traces:
        past = pasts[book.path]
        current = _as_first_seen(book.path, past, [*found[book.path], *book.out_of_reach()])
        for id, finding in current.items():
            if id not in past.findings:
                journal.note(
                    archive, past, journal.FINDING, {"book": book.path, "id": id, "finding": journal.as_body(finding)}
                )
        current |= dict(_remembered(book, past, current, checks[book.path]))
        tables.write_book(db, book, past, checks[book.path], current)
    return settled


def _findings(archive: Archive, book: ArchivedBook, past: Past, checks: list[FileCheck]) -> list[Finding]:
    if past.prefix is None and any(check.hashless < check.records for check in checks):
        prefix = {check.name: check.prefix for check in checks if check.prefix}
        journal.note(archive, past, journal.CHAINED, {"book": book.path, "prefix": prefix})
    found = findings_of(checks, harness=not past.own)
    if past.prefix is not None:
        found += backdated(checks, past.prefix)
    if past.anchor and past.anchor.body["finding"]:
        found.append(Finding(**past.anchor.body["finding"]))
    return [finding for finding in found if finding.file not in book.damaged]


def _as_first_seen(book: str, past: Past, findings: list[Finding]) -> dict[str, Finding]:
    """By id. What happens elsewhere in a file does not make a finding a new one, nor one of another kind."""

    def without_position(file: str, key: str) -> tuple[str, str, str]:
        return file, key.partition(":")[0], key.rpartition(":")[2]

    ids = [finding_id(book, finding) for finding in findings]
    earlier = {id: Finding(**entry.body["finding"]) for id, entry in past.findings.items()}
    # The key of a fault in the chain holds its position, which a line added or removed above it changes.
    vacated = {
        without_position(finding.file, finding.key): id
        for id, finding in earlier.items()
        if KINDS[finding.kind].basis == "chain" and id not in ids
    }
    current = {}
    for id, finding in zip(ids, findings, strict=True):
        if id not in earlier:
            id = vacated.pop(without_position(finding.file, finding.key), id)
        elif (earlier[id].kind, finding.kind) == ("removed", "changed"):
            # The file was seen with its end cut off, so what stands there now came later, whatever its dates say.
            finding = replace(finding, kind="removed", detail=earlier[id].detail, now=[], after=finding.now[:2])
            finding.expected_hash = finding.stored_hash = None
        current[id] = finding
    return current


def _remembered(
    book: ArchivedBook, past: Past, current: dict[str, Finding], checks: list[FileCheck]
) -> Iterator[tuple[str, Finding]]:
    """A deleted file or a cut tail that was put back leaves no mark in the archive's files, and still counts."""
    standing = {(finding.file, finding.was_version) for finding in current.values() if not finding.undone}
    # The journal of version 0.1.0 has these as findings.
    restoring = {finding_id(book.path, finding) for check in checks for finding in check.findings if finding.restores}
    for id, entry in past.findings.items():
        if id not in current and id not in restoring and KINDS[entry.body["finding"]["kind"]].basis == "witness":
            finding = Finding(**entry.body["finding"])
            versions = book.trace.get(finding.file)
            on_disk = bool(versions and not versions[-1].gone_at) and finding.file not in book.damaged
            finding.undone = on_disk and (finding.file, finding.was_version) not in standing
            # The version that was cut has grown back, so it has nothing to show.
            finding.version = None
            yield id, finding


def untraced_sessions(sinks: Mapping[str, History], checks: Sequence[FileCheck]) -> Iterator[tuple[datetime, Finding]]:
    """Sessions that the telemetry's `sessions` sink knows and the trace does not, each with the time it began.

    One that began before the trace did is no finding. `checks` are those of every trace of the project.
    """
    began = min((time for check in checks if (time := parse_time(check.first_time))), default=None)
    if not began or all(check.hashless == check.records for check in checks):
        return
    known = {session for check in checks for session in check.sessions}
    # A file that was damaged or emptied has findings of its own.
    known.update(digest(check.tag) for check in checks if check.tag and check.findings)
    for name in sorted(sinks, key=lambda name: (not name.endswith(".bak"), name)):
        sink = SESSIONS_SINK.fullmatch(name)
        if not sink or (sink["tag"] and digest(sink["tag"]) in known):
            continue
        for number, session, time, seconds in _sink_rows(sinks[name]):
            if digest(session) in known:
                continue
            known.add(digest(session))
            if (time - began).total_seconds() >= seconds:
                yield time - timedelta(seconds=max(seconds, 0)), _untraced(name, number, session, time, sink["tag"])


def _sink_rows(sink: History) -> Iterator[tuple[int, str, datetime, float]]:
    for number, raw in enumerate(sink.read()[-1].split(b"\n"), start=1):
        row = (decode_record(raw)[0] if len(raw) <= LONGEST_LINE else None) or {}
        session, seconds, time = row.get("session"), row.get("duration_s"), parse_time(row.get("ts"))
        if session and isinstance(session, str) and time:
            yield number, session, time, seconds if isinstance(seconds, int | float) else 0


def _untraced(sink: str, number: int, session: str, time: datetime, tag: str | None) -> Finding:
    seen = f"The telemetry has session {session!r} ({sink}, line {number}), but the trace has no record of it."
    day = time.strftime("%Y%m%d")
    if tag:
        detail = f"{seen} Its file, of this day or an earlier one, was removed or never written."
        return Finding("session_file_missing", f"trace-{day}-{tag}.jsonl", 1, detail, key=digest(session))
    detail = f"{seen} Likely cause: its session_start hook did not run, or the write failed, which the writer hides."
    return Finding("session_untraced", f"trace-{day}.jsonl", 1, detail, key=digest(session))
