"""Setting what is on disk against what the archive last saw."""

import os
from collections.abc import Iterable, Iterator

from backtrail.archive.appender import Appender, Filter
from backtrail.archive.scan import Found, Unread, list_root, signature
from backtrail.archive.store import Archive
from backtrail.parser.claims import Claims, Root

BATCH_BYTES = 16 << 20


def batch_size(done: int) -> int:
    """A commit rewrites most of each index on random ids, so batches grow with what has been read.

    The first is small, because the writer and an open site have nothing to do until it is read.
    """
    return min(max(BATCH_BYTES, done // 2), 6 * BATCH_BYTES) if done else BATCH_BYTES // 4


class Changes:
    """The files under some roots that are new, changed or gone. `thorough` adds those that were only spot-checked."""

    def __init__(
        self, archive: Archive, roots: Iterable[tuple[Root, Claims]], withheld: Filter, thorough: bool = False
    ) -> None:
        self.archive = archive
        self.appender = Appender(archive, withheld, thorough)
        self.changed: list[Found] = []
        self.gone: list[str] = []
        self.unread: dict[str, list[Unread]] = {}
        # By the path that a file has now, the one under which it was archived.
        self._moved: dict[str, str] = {}
        listed = [found for root, claims in roots for found in self._compare(root, claims, thorough)]
        self.changed = withheld.admitted(self.changed, listed)
        # Newest first, so that a long first ingest shows recent work early.
        self.changed.sort(key=lambda found: (-found.status.st_mtime_ns, found.path))

    def keep(self) -> Iterator[int]:
        """Archive the changes. After each batch is committed, it yields how many files are left."""
        db = self.archive.db
        size = done = 0
        db.execute("begin immediate")
        for number, found in enumerate(self.changed):
            if size > batch_size(done):
                db.execute("commit")
                yield len(self.changed) - number
                size, done = 0, done + size
                db.execute("begin immediate")
            self._keep_one(found)
            size += found.status.st_size
        for path in self.gone:
            self.appender.mark_gone(path)
        self._store_unread()
        db.execute("commit")
        yield 0

    def _compare(self, root: Root, claims: Claims, thorough: bool) -> list[Found]:
        listing = list_root(root, claims)
        rows = self.archive.db.execute(
            """select path, iif(? and spot_checked, null, signature) from files
               where root_kind = ? and root = ? and replaced_at is null and gone_at is null""",
            [thorough, root.kind, str(root.path)],
        )
        known = dict(rows)
        for found in listing.files:
            if known.pop(found.path, None) != signature(found.status):
                self.changed.append(found)
        # What lies in a folder that cannot be listed may well still be there.
        hidden = tuple(unread.path.rstrip("/") + "/" for unread in listing.unread if unread.kind == "unreadable")
        self.gone += [path for path in known if not (path + "/").startswith(hidden)]
        self._find_moves(root, listing.files)
        self.unread.setdefault(str(root.path), []).extend(self.appender.withheld.reportable(root, listing))
        return listing.files

    def _find_moves(self, root: Root, listed: list[Found]) -> None:
        arrived = [found for found in self.changed if found.claim.may_move and found.root == root]
        if not arrived:
            return
        query = "select distinct path from files where root_kind = ? and root = ?"
        archived = {path for (path,) in self.archive.db.execute(query, [root.kind, str(root.path)])}
        left = {os.path.basename(path): path for path in sorted(archived - {found.path for found in listed})}
        for found in arrived:
            if found.path not in archived and (old_path := left.pop(os.path.basename(found.path), None)):
                self._moved[found.path] = old_path

    def _keep_one(self, found: Found) -> None:
        unread = self.unread[str(found.root.path)]
        if found.path in self._moved:
            self.appender.move(self._moved[found.path], found.path)
        try:
            self.appender.keep(found)
        except FileNotFoundError:
            self.gone.append(found.path)
            unread.append(Unread(found.path, "vanished", "It was removed before it could be read"))
        except OSError as error:
            unread.append(Unread(found.path, "unreadable", str(error.strerror)))

    def _store_unread(self) -> None:
        db = self.archive.db
        for root, unread in self.unread.items():
            rows = {tuple(os.fsencode(text).decode(errors="backslashreplace") for text in entry) for entry in unread}
            if rows != set(db.execute("select path, kind, detail from unread where root = ?", [root])):
                db.execute("delete from unread where root = ?", [root])
                db.executemany("insert into unread values (?, ?, ?, ?)", [(root, *row) for row in sorted(rows)])
                self.archive.next_revision()
