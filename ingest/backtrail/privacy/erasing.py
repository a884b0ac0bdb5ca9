"""Carrying out a plan, so that a run killed at any point leaves all of it done or none."""

import hashlib
from bisect import bisect_right
from collections.abc import Callable

import zstandard

from backtrail.archive.store import Archive, File
from backtrail.errors import BacktrailError
from backtrail.index.database import read_index
from backtrail.ingest.one_pass import Progress, Request, ingest_locked, writing
from backtrail.places import DataFolder
from backtrail.privacy.blanking import blank
from backtrail.privacy.choosing import Selection
from backtrail.privacy.leftovers import Leftovers, leftovers_of
from backtrail.privacy.planning import Plan, make_plan
from backtrail.privacy.scrubbing import scrub

# How long a page or a query that is reading an old state of a store is given to finish.
READER_WAIT_SECONDS = 20


def preview(folder: DataFolder, choose: Callable[[], Selection], progress: Progress) -> tuple[Plan, Leftovers]:
    """Ingest, so that the plan covers what is only on disk so far, and then `choose` what to plan for."""
    with writing(folder, progress) as archive:
        ingest_locked(folder, archive, Request(), progress)
        selection = choose()
        with read_index(folder) as index:
            plan = make_plan(archive, index, selection)
            return plan, leftovers_of(plan, archive, index)


def forget(folder: DataFolder, agreed: Plan, progress: Progress) -> bool:
    """False if a reader keeps the old pages alive for now; every later ingest tries to clear them."""
    with writing(folder, progress) as archive:
        if agreed:
            _erase(archive, _brought_up_to_date(folder, archive, agreed, progress))
            # The tombstone makes the index stale, so this rebuilds it, and so would any later ingest.
            ingest_locked(folder, archive, Request(), progress)
        return scrub(folder, archive, READER_WAIT_SECONDS)


def _brought_up_to_date(folder: DataFolder, archive: Archive, agreed: Plan, progress: Progress) -> Plan:
    """The lock is not held while the user decides, so an ingest may have come between."""
    if archive.fact("revision") == agreed.revision:
        return agreed
    ingest_locked(folder, archive, Request(), progress)
    with read_index(folder) as index:
        plan = make_plan(archive, index, agreed.selection)
    if not plan.tombstones.sessions <= agreed.tombstones.sessions:
        raise BacktrailError("More sessions match than were shown. Nothing was forgotten; run this again.")
    return plan


def _erase(archive: Archive, plan: Plan) -> None:
    db = archive.db
    db.execute("begin immediate")
    plan.tombstones.write(archive)
    for file in plan.files:
        db.execute("delete from chunks where file_id = ?", [file.id])
        db.execute("delete from files where id = ?", [file.id])
    for file, spans in plan.lines.items():
        _blank(archive, file, sorted(spans))
    db.executemany("delete from journal where id = ?", [(note,) for note in plan.notes])
    # The ingest that follows lists again those paths that it still looks at.
    db.execute("delete from unread")
    archive.next_revision()
    db.execute("commit")


def _blank(archive: Archive, file: File, spans: list[tuple[int, int]]) -> None:
    """The disk's digest lets the next ingest resume."""
    for chunk in archive.chunks(file):
        first = bisect_right(spans, chunk.offset, key=lambda span: span[1])
        last = bisect_right(spans, chunk.offset + chunk.length - 1, key=lambda span: span[0])
        if first == last:
            continue
        data = bytearray(archive.content(chunk))
        for start, end in spans[first:last]:
            start, end = max(start - chunk.offset, 0), min(end - chunk.offset, chunk.length)
            data[start:end] = blank(bytes(data[start:end]))
        archive.db.execute(
            "update chunks set zstd = ?, sha256 = ?, disk_sha256 = ? where file_id = ? and offset = ?",
            [zstandard.compress(data), hashlib.sha256(data).digest(), chunk.disk_sha256 or chunk.sha256, *chunk[:2]],
        )
