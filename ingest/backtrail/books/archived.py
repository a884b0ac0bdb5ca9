"""A book as the archive holds it, and its verification."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from backtrail.archive.store import Archive, DamagedChunk, File
from backtrail.books.findings import Finding
from backtrail.books.folders import BOOKS
from backtrail.books.verifier import FileCheck, History, check_files
from backtrail.privacy.exclusions import Exclusions


@dataclass
class ArchivedBook:
    """`trace` and `sinks` hold each file's versions, oldest first. `unread` says why a file could not be archived."""

    path: str
    trace: dict[str, list[File]] = field(default_factory=dict)
    sinks: dict[str, list[File]] = field(default_factory=dict)
    unread: dict[str, str] = field(default_factory=dict)
    # Files whose archived copy fails its own hashes. They are left out of the check.
    damaged: dict[str, str] = field(default_factory=dict)

    @property
    def versions(self) -> list[File]:
        return [file for files in (*self.trace.values(), *self.sinks.values()) for file in files]

    def histories(self, archive: Archive, *, from_archive: bool = False) -> dict[str, History]:
        """With `from_archive`, a file that is gone counts as it was last seen."""
        return {
            name: History(
                partial(self._read, archive, name, files),
                gone=files[-1].gone_at is not None and not from_archive,
                stamp=" ".join(f"{file.version}:{file.size}" for file in files),
            )
            for name, files in self.trace.items()
            if name not in self.damaged
        }

    def sink_histories(self, archive: Archive) -> dict[str, History]:
        def read(file: File) -> list[bytes]:
            try:
                return [archive.read(file)]
            except DamagedChunk as error:
                self.damaged[file.name] = str(error)
                return [b""]

        return {name: History(partial(read, files[-1])) for name, files in self.sinks.items()}

    def check(self, archive: Archive, *, own: bool, gone: bool, earlier: Mapping[str, FileCheck]) -> list[FileCheck]:
        while True:
            try:
                return check_files(self.histories(archive, from_archive=gone), harness=not own, earlier=earlier)
            except DamagedChunk:
                # That file is now among the damaged, and the next round leaves it out.
                continue

    def out_of_reach(self) -> list[Finding]:
        unread = [
            Finding("not_read", name, 1, f"{why}, so what it holds now was not checked.", "not read")
            for name, why in self.unread.items()
        ]
        return unread + [Finding("archive_damaged", name, 1, why, "damaged") for name, why in self.damaged.items()]

    def _read(self, archive: Archive, name: str, files: list[File]) -> list[bytes]:
        try:
            return [archive.read(file) for file in files]
        except DamagedChunk as error:
            self.damaged[name] = str(error)
            raise


def archived_books(archive: Archive) -> dict[str, ArchivedBook]:
    """Every folder of books that the archive holds files of, but for excluded ones, which no longer follow the disk."""
    books: dict[str, ArchivedBook] = {}
    versions: dict[tuple[str, str], list[File]] = defaultdict(list)
    for file in archive.files("root_kind = ?", BOOKS):
        versions[file.root, file.name].append(file)
    for (root, name), files in versions.items():
        folder, _, name = name.partition("/")
        if folder == "trace":
            books.setdefault(root, ArchivedBook(root)).trace[name] = files
        elif folder == "telemetry":
            book = books.setdefault(root, ArchivedBook(root))
            if name.startswith("sessions"):
                book.sinks[name] = files
    unread = "select root, path, detail from unread where kind not in ('vanished', 'not_opened')"
    for root, path, why in archive.db.execute(unread):
        name = path.removeprefix(root).lstrip("/")
        if root in books and name.partition("/")[0] in ("", "trace"):
            books[root].unread[name.removeprefix("trace/") or "trace"] = why
    exclusions = Exclusions(archive)
    return {path: book for path, book in books.items() if not exclusions.have_root(path)}
