"""One pass: archive what changed on disk, then bring the index up to date."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from backtrail.archive.changes import Changes
from backtrail.archive.repair import REPAIRED, is_check_due, repair
from backtrail.archive.store import Archive, write_archive
from backtrail.derived.runner import create_derived, derived_recipe
from backtrail.errors import BacktrailError, is_corruption
from backtrail.index.database import (
    connect_for_writing,
    get_meta,
    is_outdated,
    mark_up_to_date,
    remove_database,
    set_meta,
)
from backtrail.index.schema import create_schema, recipe
from backtrail.ingest import catalog
from backtrail.ingest.own_prices import copy_own_prices
from backtrail.ingest.roots import other_roots, remember_roots
from backtrail.masking.known import applying
from backtrail.parser.claims import CLAUDE_HOME, Root
from backtrail.parser.registry import Parsers, installed_parsers
from backtrail.places import DataFolder
from backtrail.privacy.erase import scrub
from backtrail.privacy.exclusions import exclude
from backtrail.privacy.filter import REWRITES, PrivacyFilter, lift
from backtrail.privacy.known_secrets import known_secrets, lists_kept
from backtrail.times import now

if TYPE_CHECKING:
    from backtrail.ingest.loader import Loader

# Even sessions that never rest are settled this often.
LONGEST_DEFERRAL_SECONDS = 120
# Refreshing the query planner's statistics pays off only after this much new data.
ANALYZE_AFTER_BYTES = 8 << 20


class Progress:
    """Hears how a pass is going. This one says nothing."""

    def waiting_for_lock(self) -> None: ...

    def expect(self, size: int) -> None: ...

    def advance(self, size: int) -> None: ...


@dataclass
class Outcome:
    homes: list[Path] = field(default_factory=list)
    # Those besides Claude Code's of which this pass archived the first files, each with the name of its program.
    new_homes: dict[Path, str] = field(default_factory=dict)
    repaired: list[str] = field(default_factory=list)
    first_run: bool = False
    rebuilt: bool = False
    files_read: int = 0
    bytes_indexed: int = 0
    sessions: int = 0
    problems: int = 0
    # Why the user's own prices were not used.
    prices_fault: str | None = None


@dataclass(frozen=True)
class Request:
    # Folders that the user names. They are remembered.
    named: tuple[Root, ...] = ()
    rebuild: bool = False
    # Compare the whole of large files that were only spot-checked when they grew.
    thorough: bool = False
    # Show a first index batch by batch, to a site that is open. Making it out of sight is quicker.
    stepwise: bool = False
    # Leave the figures of long sessions that grew for a later pass, so that a new turn is in quickly.
    defer: bool = False
    # False reads the named folders alone, and nothing else of this machine.
    discover: bool = True
    # Paths of projects to keep out of the archive from now on, and to let back in.
    exclude: tuple[str, ...] = ()
    lift: tuple[str, ...] = ()


def ingest(folder: DataFolder, request: Request | None = None, progress: Progress | None = None) -> Outcome:
    progress = progress or Progress()
    with writing(folder, progress) as archive:
        return ingest_locked(folder, archive, request or Request(), progress)


def ingest_locked(folder: DataFolder, archive: Archive, request: Request, progress: Progress) -> Outcome:
    """For a caller that already holds the lock and the archive."""
    work = _Pass(folder, archive, installed_parsers(), request, progress)
    # The site asks for a thorough pass whenever it is idle, which is too often to read the whole archive.
    is_asked_for = (request.thorough or request.rebuild) and not request.stepwise
    is_awaited = request.stepwise and not request.thorough
    if is_asked_for or (not request.defer and is_check_due(archive, is_awaited)):
        work.outcome.repaired = repair(archive, work.parsers, PrivacyFilter(archive, work.parsers), is_asked_for)
    exclude(archive, request.exclude)
    for project in request.lift:
        lift(archive, project, work.parsers)
    try:
        work.run()
    except sqlite3.DatabaseError as error:
        if archive.db.in_transaction:
            archive.db.execute("rollback")
        if not is_corruption(error) or archive.db.execute("pragma quick_check(1)").fetchone()[0] != "ok":
            raise
        remove_database(folder.index)
        work.outcome.rebuilt = True
        work.run()
    scrub(folder, archive)
    return work.outcome


def repair_archive(folder: DataFolder, progress: Progress) -> list[str]:
    """The paths of the files that it repaired. The next pass makes the index anew if there are any."""
    parsers = installed_parsers()
    with writing(folder, progress) as archive:
        return repair(archive, parsers, PrivacyFilter(archive, parsers), also_gone=True)


@contextmanager
def writing(folder: DataFolder, progress: Progress) -> Iterator[Archive]:
    """The archive, for the one writer of both stores."""
    with folder.lock(progress.waiting_for_lock), _storage_errors(folder), write_archive(folder) as archive:
        yield archive


@contextmanager
def _storage_errors(folder: DataFolder) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if is_corruption(error):
            raise BacktrailError(
                f"{folder.archive} is damaged ({error}). Run `backtrail check`, which repairs what it can. "
                "Failing that, put back a backup, or `backtrail restore` what is sound and move the archive aside."
            ) from error
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise BacktrailError(
                f"Cannot write to {folder.path}: {error}. Nothing was lost; free some space and run this again."
            ) from error
        raise


class _Pass:
    def __init__(
        self, folder: DataFolder, archive: Archive, parsers: Parsers, request: Request, progress: Progress
    ) -> None:
        self.folder = folder
        self.aside = folder.index.with_name("rebuilding.db")
        self.archive = archive
        self.parsers = parsers
        self.request = request
        self.progress = progress
        self.is_working_copy = folder.working_copy_mark.exists()
        self.outcome = Outcome(first_run=archive.fact("revision") == 0)

    def run(self) -> None:
        remove_database(self.aside)
        if not self.folder.index.exists() and not self.request.stepwise:
            with self._filled_aside() as fresh:
                # The change of mode is a commit, which syncs the whole file.
                fresh.executescript("pragma synchronous = full; pragma journal_mode = wal")
                fresh.close()
                remove_database(self.folder.index)
                self.aside.rename(self.folder.index)
            return
        with closing(connect_for_writing(self.folder.index)) as live:
            if _is_blank(live) or (not self.request.rebuild and can_carry_forward(live, self.archive, self.parsers)):
                self._fill(live)
                return
            self.outcome.rebuilt = True
            # Copied in rather than renamed, because a running server would go on reading the old file.
            with self._filled_aside() as fresh:
                fresh.backup(live)
            # A reader that holds the old state only puts this off.
            live.execute("pragma busy_timeout = 200")
            live.execute("pragma wal_checkpoint(truncate)")

    @contextmanager
    def _filled_aside(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(connect_for_writing(self.aside, has_readers=False)) as fresh:
                self._fill(fresh)
                yield fresh
        finally:
            remove_database(self.aside)

    def _fill(self, db: sqlite3.Connection) -> None:
        with applying(known_secrets(self.archive)):
            bytes_read = self._read(db)
        with applying(known_secrets(self.archive)):
            self._conclude(db, bytes_read)
        if get_meta(db, "traces"):
            from backtrail.ingest.late_secrets import clear_traces

            clear_traces(db)

    def _read(self, db: sqlite3.Connection) -> int:
        if _is_blank(db):
            begin_index(db, self.archive, self.parsers)
        self.outcome.prices_fault = copy_own_prices(db, self.folder.path / "prices.yml")
        if get_meta(db, "derived_recipe") != derived_recipe():
            self._loader(db).derive_again()
        discover = self.request.discover and not self.is_working_copy
        named, own_homes = remember_roots(self.archive, self.request.named, discover)
        bytes_read = self._keep_and_load(db, [Root(CLAUDE_HOME, home) for home in named[CLAUDE_HOME]])
        others = other_roots(self.archive, db, self.parsers, named, own_homes, discover)
        homes = [root for root in others if root.kind in self.parsers.homes]
        unseen = [root for root in homes if not self._has_files_from(root)]
        bytes_read += self._keep_and_load(db, others)
        self.outcome.homes = named[CLAUDE_HOME] + [root.path for root in homes if self._has_files_from(root)]
        for root in filter(self._has_files_from, unseen):
            self.outcome.new_homes[root.path] = self.parsers.homes[root.kind].called
        return bytes_read

    def _has_files_from(self, root: Root) -> bool:
        query = "select 1 from files where root_kind = ? and root = ?"
        return self.archive.db.execute(query, [root.kind, str(root.path)]).fetchone() is not None

    def _conclude(self, db: sqlite3.Connection, bytes_read: int) -> None:
        db.execute("begin immediate")
        if get_meta(db, "clue_lists") != lists_kept(self.archive):
            self._mask_late_secrets(db)
        if self._must_catch_up(db):
            self._loader(db).catch_up()
        for parser in self.parsers.all:
            if parser.conclude:
                with self.parsers.blaming(parser):
                    parser.conclude(self.archive, db)
        catalog.mirror_journal(db, self.archive)
        catalog.report_refused_yaml(db, self.folder.lenses)
        set_meta(db, ingested_at=self._ingested_at(db), files_waiting=0)
        # Not sooner: `conclude` steps go by it, and work out again what they kept from an earlier release.
        if is_outdated(db):
            mark_up_to_date(db)
        unanalyzed = (get_meta(db, "unanalyzed_bytes") or 0) + bytes_read
        if unanalyzed > ANALYZE_AFTER_BYTES:
            db.execute("analyze")
            unanalyzed = 0
        set_meta(db, unanalyzed_bytes=unanalyzed)
        db.execute("commit")
        self.outcome.bytes_indexed = bytes_read
        self.outcome.sessions = db.execute("select count(*) from sessions").fetchone()[0]
        self.outcome.problems = db.execute("select count(*) from problems").fetchone()[0]

    def _mask_late_secrets(self, db: sqlite3.Connection) -> None:
        """Those that became known since the last pass ended may stand in what was indexed before."""
        from backtrail.ingest.late_secrets import lines_in_clear, note_traces

        new = known_secrets(self.archive, after=get_meta(db, "clue_lists"))
        set_meta(db, clue_lists=lists_kept(self.archive))
        lines = lines_in_clear(db, self.archive, self.parsers, new)
        if lines:
            self._loader(db).mask_again(lines)
        if lines or any(new.occurs_in(body.encode()) for (body,) in db.execute("select body from journal").fetchall()):
            # The journal is mirrored again, and `conclude` steps work out again what they kept, as after an upgrade.
            db.execute("delete from journal")
            set_meta(db, code_digest=None)
            note_traces(db)

    def _ingested_at(self, db: sqlite3.Connection) -> str:
        if not self.is_working_copy:
            return now()
        last_archived = self.archive.db.execute("select max(first_seen) from files").fetchone()[0]
        return str(get_meta(db, "ingested_at") or last_archived or now())

    def _keep_and_load(self, db: sqlite3.Connection, roots: Iterable[Root]) -> int:
        """Returns how many bytes it indexed."""
        if self.is_working_copy:
            # The folders that the archive names may be another machine's. Only one that is named now is read.
            named = [root.path.resolve() for root in self.request.named]
            roots = [root for root in roots if any(map(root.path.is_relative_to, named))]
        claimed = [(root, self.parsers.claims(root.kind)) for root in roots]
        changes = Changes(self.archive, claimed, PrivacyFilter(self.archive, self.parsers), self.request.thorough)
        self.outcome.files_read += len(changes.changed)
        expected_bytes = self._bytes_to_index(db, changes)
        self.progress.expect(expected_bytes)
        batches = changes.keep()
        files_left = next(batches)
        if not files_left and not catalog.is_behind(db, self.archive):
            return 0
        loader = self._loader(db)
        loader.load(batches, expected_bytes, self.progress.advance, self.request.defer)
        return loader.bytes_read

    def _loader(self, db: sqlite3.Connection) -> "Loader":
        # Imported here because most passes have nothing to read.
        from backtrail.ingest.loader import Loader

        return Loader(db, self.archive, self.parsers)

    def _must_catch_up(self, db: sqlite3.Connection) -> bool:
        patience = LONGEST_DEFERRAL_SECONDS if self.request.defer else None
        overdue = "select 1 from stale_sessions where ?1 is null or abs(julianday() - julianday(since)) * 86400 > ?1"
        return db.execute(overdue, [patience]).fetchone() is not None

    def _bytes_to_index(self, db: sqlite3.Connection, changes: Changes) -> int:
        archived = self.archive.db.execute("select total(size) from files").fetchone()[0]
        indexed = db.execute("select total(indexed_bytes) from sources").fetchone()[0]
        growth = 0
        for found in changes.changed:
            before = self.archive.latest(found.path)
            growth += max(found.status.st_size - (before.size if before else 0), 0)
        return int(archived - indexed) + growth


def _is_blank(db: sqlite3.Connection) -> bool:
    return db.execute("select 1 from sqlite_master").fetchone() is None


def can_carry_forward(db: sqlite3.Connection, archive: Archive, parsers: Parsers) -> bool:
    """False if the index must be made anew: it is of another archive or recipe, or holds what was forgotten."""
    return bool(
        db.execute("pragma user_version").fetchone()[0]
        and get_meta(db, "basis") == _basis_of(archive, parsers)
        and get_meta(db, "revision") <= archive.fact("revision")
    )


def begin_index(db: sqlite3.Connection, archive: Archive, parsers: Parsers) -> None:
    db.execute("begin immediate")
    create_schema(db, parsers)
    create_derived(db)
    set_meta(db, basis=_basis_of(archive, parsers), revision=0, generation=0, files_waiting=0)
    set_meta(db, clue_lists=lists_kept(archive))
    mark_up_to_date(db)
    db.execute("commit")


def _basis_of(archive: Archive, parsers: Parsers) -> str:
    last_rewrite = max((entry.id for entry in archive.journal(*REWRITES, REPAIRED)), default=0)
    return f"{archive.fact('archive_id')} {last_rewrite} {recipe(parsers)}"
