"""What a user does with books: verify them afresh, anchor them, and acknowledge a finding."""

import getpass
import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from backtrail.archive.store import Archive
from backtrail.books import journal
from backtrail.books.anchors import check_anchor, make_anchor
from backtrail.books.archived import ArchivedBook, archived_books
from backtrail.books.folders import BOOKS, folders_under, holds_books, owner_of
from backtrail.books.verdicts import update_verdicts
from backtrail.errors import BacktrailError
from backtrail.ids import whole_id
from backtrail.index.database import connect_for_writing, read_index
from backtrail.ingest.catalog import mirror_journal
from backtrail.ingest.one_pass import Progress, Request, can_carry_forward, ingest_locked, writing
from backtrail.masking.known import applying
from backtrail.parser.claims import Root
from backtrail.parser.registry import installed_parsers
from backtrail.places import DataFolder, is_gone
from backtrail.privacy.exclusions import Exclusions
from backtrail.privacy.known_secrets import known_secrets


def verify(
    folder: DataFolder, named: Path | None, anchors: Sequence[tuple[str, str]], progress: Progress
) -> list[str] | None:
    """Archive the books and check them from their first byte. Returns the books under `named`, or None for all."""
    with writing(folder, progress) as archive:
        books = _archive_books(folder, archive, named, progress)
        damaged = sorted({file.path for file, _ in archive.damage()})
        pasts = journal.read_past(archive)
        results = []
        for anchor, book in _paired(anchors, books, named):
            finding = check_anchor(anchor, book.histories(archive, from_archive=pasts[book.path].gone))
            results.append({"book": book.path, "anchor": anchor, "finding": finding and journal.as_body(finding)})
        # The last result stands for its book, so a failure must not be followed by a success of the same run.
        for result in sorted(results, key=lambda result: result["finding"] is not None):
            archive.note(journal.ANCHOR, result)
        paths = [book.path for book in books]
        archive.note(journal.VERIFIED, {"books": paths, "damaged": damaged})
        _update_index(folder, archive, afresh=paths)
        return paths if named else None


def anchors_of(folder: DataFolder, named: Path | None, progress: Progress) -> dict[str, str]:
    """By book. A book with no records has none."""
    with writing(folder, progress) as archive:
        books = _archive_books(folder, archive, named, progress)
        pasts = journal.read_past(archive)
        made = {book.path: make_anchor(book.histories(archive, from_archive=pasts[book.path].gone)) for book in books}
        return {path: anchor for path, anchor in made.items() if anchor}


def acknowledge(
    folder: DataFolder, ids: Sequence[str], all_in: Path | None, reason: str, progress: Progress
) -> list[str]:
    """An id may be cut short, while it names one finding. `all_in` adds the open findings of a folder's books.

    Nothing is archived first, so that this covers no change made since the user last looked. Returns the whole ids.
    """
    if not reason.strip():
        raise BacktrailError("Give a reason: it is kept with the finding, for whoever reads it later.")
    with writing(folder, progress) as archive:
        with read_index(folder) as db:
            if not can_carry_forward(db, archive, installed_parsers()):
                raise BacktrailError("The index is out of date. Run `backtrail verify` first.")
            rows = db.execute("select id, book, reason from findings order by book, file, line").fetchall()
        books = {row["id"]: row["book"] for row in rows}
        hint = "`backtrail verify` lists each with its id."
        whole = list(dict.fromkeys(whole_id(start, books, "finding", hint) for start in ids))
        if all_in:
            paths = [book.path for book in _under(all_in.resolve(), list(archived_books(archive).values()))]
            whole += [
                row["id"] for row in rows if row["book"] in paths and not row["reason"] and row["id"] not in whole
            ]
        if not whole:
            raise BacktrailError(f"{all_in} has no finding that is not yet acknowledged.")
        for id in whole:
            archive.note(journal.ACKNOWLEDGED, {"book": books[id], "id": id, "by": _user(), "reason": reason.strip()})
        _update_index(folder, archive)
        return whole


def _archive_books(folder: DataFolder, archive: Archive, named: Path | None, progress: Progress) -> list[ArchivedBook]:
    if not named:
        ingest_locked(folder, archive, Request(thorough=True), progress)
        return list(archived_books(archive).values())
    named = Path(os.path.realpath(named))
    # The archive's copy, if there is one, no longer follows the disk, so a verdict on it would mislead.
    if Exclusions(archive).have_root(str(named)):
        raise BacktrailError(
            f"{named} is excluded, so its books are not read. `backtrail exclusions --lift` ends that."
        )
    folders = folders_under(named)
    # A folder without books is not remembered: it may be a slip of the hand.
    roots = (Root(BOOKS, named),) if any(map(holds_books, folders)) else ()
    ingest_locked(folder, archive, Request(roots, thorough=True, discover=False), progress)
    books = _under(named, list(archived_books(archive).values()))
    if not books and not is_gone(named) and not os.path.isfile(named) and not os.access(named, os.X_OK):
        raise BacktrailError(f"Cannot read {named}: permission is denied.")
    if not books and not os.path.isdir(named):
        raise BacktrailError(f"{named} is not a folder, and the archive holds no books from there.")
    return books


def _under(named: Path, books: list[ArchivedBook]) -> list[ArchivedBook]:
    """With the other book of the same project, which may lie under another root."""
    folders = {os.path.realpath(each) for each in folders_under(named)}
    owners = {owner_of(book.path) for book in books if book.path in folders}
    return [book for book in books if owner_of(book.path) in owners]


def _paired(
    anchors: Sequence[tuple[str, str]], books: list[ArchivedBook], named: Path | None
) -> list[tuple[str, ArchivedBook]]:
    traces = {book.path: book for book in books if book.trace}
    candidates = list(traces.values()) or books
    for_these = [(anchor, traces[path]) for anchor, path in anchors if path in traces]
    if named and for_these:
        return for_these
    # An anchor made elsewhere names another path, and then the user's word for the folder counts.
    elsewhere = {path for _, path in anchors if path not in traces}
    if elsewhere and not candidates:
        raise BacktrailError("There is no book to check the anchor against. If there was one, all of it is gone.")
    if elsewhere and (len(candidates) > 1 or len(elsewhere) > 1 or (not named and elsewhere != {""})):
        unknown = f"The archive holds no book at {max(elsewhere)}. " if max(elsewhere) else ""
        raise BacktrailError(f"{unknown}Say which book an anchor belongs to: backtrail verify DIR --anchor ANCHOR")
    return [(anchor, traces.get(path, candidates[0])) for anchor, path in anchors]


def _update_index(folder: DataFolder, archive: Archive, afresh: Sequence[str] = ()) -> None:
    with closing(connect_for_writing(folder.index)) as db, applying(known_secrets(archive)):
        db.execute("begin immediate")
        for book in afresh:
            db.execute("delete from book_checks where book = ?", [book])
        update_verdicts(archive, db)
        mirror_journal(db, archive)
        db.execute("commit")


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return str(os.getuid()) if hasattr(os, "getuid") else "unknown"
