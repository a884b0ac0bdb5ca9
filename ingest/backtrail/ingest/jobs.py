"""Reading a list of archived files into parcels of rows."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from backtrail.archive.store import Archive
from backtrail.index.upserts import Layout
from backtrail.ingest.parcels import Bookmark, Packer, Parcel
from backtrail.ingest.reading import Reading
from backtrail.masking.screening import Screen
from backtrail.parser import Source
from backtrail.parser.registry import Parsers

# Writing many rows to one table before the next keeps its indexes in the processor's cache.
PARCEL_BYTES = 8 << 20


class Job(NamedTuple):
    """A file to read on in: columns of `sources`."""

    id: int
    bytes: int
    indexed_bytes: int
    resume_offset: int
    resume_line: int
    home: str | None
    session_id: str | None
    agent_id: str | None
    project: str | None
    copied_until: str | None


class Reader:
    def __init__(self, archive: Archive, parsers: Parsers, layout: Layout, screen: Screen) -> None:
        self._archive = archive
        self._parsers = parsers
        self._packer = Packer(layout)
        self._screen = screen

    def read(self, jobs: Iterable[Job]) -> Iterator[Parcel]:
        for job in jobs:
            for size in self._read_file(job):
                self._packer.parcel.size += size
                if self._packer.parcel.size > PARCEL_BYTES:
                    yield self._packer.seal()
        yield self._packer.seal()

    def _read_file(self, job: Job) -> Iterator[int]:
        """Yields the size of each part once its rows are packed."""
        (file,) = self._archive.files("id = ?", job.id)
        bookmark = Bookmark(file.size, 0, 1, 0, 0, job.session_id, job.agent_id, job.project)
        unread = file.size - job.indexed_bytes
        if claim := self._parsers.claim_of(file):
            owner = job.session_id, job.agent_id, job.project, job.copied_until
            source = Source(claim.kind, file.root, file.name, file.version, *owner)
            parsers = self._parsers.reading(claim)
            reading = Reading(self._archive, self._packer, self._screen, file, claim, parsers, source)
            for size in reading.read(job.resume_offset, job.resume_line):
                self._packer.pack(job.id, job.home, source.project)
                if source.copied_until:
                    self._packer.parcel.copied_until[job.id] = source.copied_until
                yield min(size, unread)
                unread -= min(size, unread)
            place = reading.offset, reading.line, reading.lines, reading.unfinished_bytes
            bookmark = Bookmark(file.size, *place, source.session_id, source.agent_id, source.project)
        self._packer.parcel.bookmarks[job.id] = bookmark
        yield unread
