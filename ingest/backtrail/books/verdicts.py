"""Keeping each book's verdict current at the end of an ingest."""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from backtrail.archive.store import Archive
from backtrail.books import journal, tables
from backtrail.books.archived import ArchivedBook, archived_books
from backtrail.books.findings import KINDS, Finding
from backtrail.books.folders import owner_of
from backtrail.books.journal import Past, finding_id
from backtrail.books.records import digest
from backtrail.books.untraced import untraced_sessions
from backtrail.books.verifier import FileCheck, backdated, findings_of
from backtrail.times import now

# A session this young may have begun between the reading of the trace and the reading of the telemetry.
YOUNG_SESSION = timedelta(seconds=60)


def update_verdicts(archive: Archive, db: sqlite3.Connection) -> None:
    """Within the index's transaction. A project whose books and journal entries are as before is skipped."""
    pasts = journal.read_past(archive)
    projects: dict[str, list[ArchivedBook]] = defaultdict(list)
    for book in archived_books(archive).values():
        projects[owner_of(book.path)].append(book)
    known = json.loads(
        db.execute("select coalesce(max(value), '{}') from meta where name = 'book_inputs'").fetchone()[0]
    )
    inputs = {}
    listed: set[str] = set()
    for owner, books in projects.items():
        # A folder of telemetry alone belongs with the project's trace, if there is one.
        traces = [book for book in books if book.trace or book.unread] or books[:1]
        listed.update(book.path for book in traces)
        for book in traces:
            _note_state(archive, book, pasts[book.path], gone=not os.path.exists(owner))
        if known.get(digest(owner)) == _inputs(books, pasts) or _verify_project(archive, db, books, traces, pasts):
            inputs[digest(owner)] = _inputs(books, pasts)
    for (path,) in db.execute("select path from books").fetchall():
        if path not in listed:
            tables.remove_book(db, path)
    db.execute("insert or replace into meta values ('book_inputs', ?)", [json.dumps(inputs)])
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
        current = {finding_id(book.path, finding): finding for finding in (*found[book.path], *book.out_of_reach())}
        for id, finding in current.items():
            if id not in past.findings:
                journal.note(
                    archive, past, journal.FINDING, {"book": book.path, "id": id, "finding": journal.as_body(finding)}
                )
        current |= dict(_remembered(book, past, current))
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


def _remembered(book: ArchivedBook, past: Past, current: dict[str, Finding]) -> Iterator[tuple[str, Finding]]:
    """A deleted file or a cut tail that was put back leaves no mark in the archive's files, and still counts."""
    standing = {(finding.file, finding.was_version) for finding in current.values() if not finding.undone}
    for id, entry in past.findings.items():
        if id not in current and KINDS[entry.body["finding"]["kind"]].basis == "witness":
            finding = Finding(**entry.body["finding"])
            versions = book.trace.get(finding.file)
            on_disk = bool(versions and not versions[-1].gone_at) and finding.file not in book.damaged
            finding.undone = on_disk and (finding.file, finding.was_version) not in standing
            # The version that was cut has grown back, so it has nothing to show.
            finding.version = None
            yield id, finding
