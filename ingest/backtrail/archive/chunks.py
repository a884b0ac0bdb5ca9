"""Writing and removing chunks. The caller has begun a transaction.

A rewritten file is mostly what it was. So a chunk of a later version is compressed with chunks of earlier versions,
its bases, as the dictionary, and then takes little more room than what changed. A base has no bases itself. Only this
module writes chunks, because whatever depends on a base must be packed again when the base changes or goes.
"""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from zstandard import ZstdCompressionParameters, ZstdCompressor

from backtrail.archive.store import Archive, Chunk, DamagedChunk, File, as_dictionary

# Where lines have moved, a chunk's bytes lie in two earlier chunks, and in a third if lines between them were removed.
_MOST_BASES = 3
# A chunk that sharing does not shrink this many times stands alone, and is a closer base for the next version.
_LEAST_GAIN = 4
# A window as large as a chunk finds what a result repeats of an earlier line.
_ALONE = ZstdCompressionParameters.from_level(3, window_log=20)
# The window and the tables must reach across all the bases.
_WITH_BASES = ZstdCompressionParameters.from_level(3, window_log=25, hash_log=20, chain_log=20)


class EarlierVersion:
    """Finds the bases for the chunks of the version that replaces this one."""

    def __init__(self, archive: Archive, file: File) -> None:
        self._archive = archive
        self._offered = {chunk: archive.bases(chunk) or [chunk] for chunk in archive.chunks(file)}

    def bases_for(self, chunk: Chunk, data: bytes) -> list[Chunk]:
        shared: Counter[Chunk] = Counter()
        for line in data.split(b"\n"):
            if holder := self._holders.get(hash(line.strip())):
                shared[holder] += len(line)
        if shared.total() > len(data) // 2:
            return [base for base, _ in shared.most_common(_MOST_BASES)]
        # Few lines are as they were, or the file is one long line: try what stood at the same place.
        end = chunk.offset + chunk.length
        nearby = [old for old in self._offered if old.offset < end and chunk.offset < old.offset + old.length]
        return list(dict.fromkeys(base for old in nearby for base in self._offered[old]))[:_MOST_BASES]

    @cached_property
    def _holders(self) -> dict[int, Chunk]:
        """By the hash of a line, the newest chunk that holds it."""
        holders: dict[int, Chunk] = {}
        for base in sorted({base for bases in self._offered.values() for base in bases}):
            with suppress(DamagedChunk):
                holders.update((hash(line.strip()), base) for line in self._archive.content(base).split(b"\n"))
        return holders


def put_chunk(archive: Archive, chunk: Chunk, data: bytes, bases: list[Chunk] | None = None) -> None:
    """Add a chunk, or replace the one at its offset. By default it keeps the bases of the one that it replaces."""
    replaced = archive.chunks_where("file_id = ? and offset = ?", chunk.file_id, chunk.offset)
    former = _with_content(archive, replaced[0]) if replaced and replaced[0].sha256 != chunk.sha256 else {}
    _pack(archive, chunk, data, archive.bases(chunk) if bases is None else bases)
    _repack_dependents(archive, former)


def remove_files(archive: Archive, files: Iterable[File]) -> None:
    """Remove these versions. No byte stays that only they held, and the other versions stay whole."""
    # Newest first, so that nothing is packed again only to be removed.
    for file in sorted(files, reverse=True):
        for chunk in archive.chunks(file):
            former = _with_content(archive, chunk)
            archive.db.execute("delete from chunks where file_id = ? and offset = ?", chunk[:2])
            _repack_dependents(archive, former)
        archive.db.execute("delete from chunk_bases where file_id = ?", [file.id])
        archive.db.execute("delete from files where id = ?", [file.id])


def _dependents(archive: Archive, base: tuple[int, int]) -> list[Chunk]:
    packed_against = "select file_id, offset from chunk_bases where base_file_id = ? and base_offset = ?"
    return archive.chunks_where(f"(file_id, offset) in ({packed_against})", *base)


def _with_content(archive: Archive, chunk: Chunk) -> dict[tuple[int, int], bytes]:
    """The chunk's bytes by its place, if other chunks need them."""
    with suppress(DamagedChunk):
        if _dependents(archive, chunk[:2]):
            return {chunk[:2]: archive.content(chunk)}
    return {}


def _repack_dependents(archive: Archive, former: dict[tuple[int, int], bytes]) -> None:
    """`former` is what a base held until now. The first dependent that comes to stand alone is a base for the rest."""
    for place in former:
        heirs: list[Chunk] = []
        for chunk in _dependents(archive, place):
            with suppress(DamagedChunk):
                data = archive.content(chunk, former)
                candidates = [heir for heir in heirs if heir.file_id < chunk.file_id][-2:] + archive.bases(chunk)
                if not _pack(archive, chunk, data, candidates[: _MOST_BASES + 1]):
                    heirs.append(chunk)


def _pack(archive: Archive, chunk: Chunk, data: bytes, candidates: list[Chunk]) -> list[Chunk]:
    """Returns the bases that it used."""
    packed = ZstdCompressor(compression_params=_ALONE).compress(data)
    bases: dict[Chunk, bytes] = {}
    for base in sorted(candidates):
        with suppress(DamagedChunk):
            bases[base] = archive.content(base)
    if bases:
        shared = ZstdCompressor(compression_params=_WITH_BASES, dict_data=as_dictionary(bases.values()))
        if len(changes := shared.compress(data)) * _LEAST_GAIN < len(packed):
            packed = changes
        else:
            bases = {}
    db = archive.db
    db.execute(
        f"insert or replace into chunks ({', '.join(Chunk._fields)}, zstd) values (?, ?, ?, ?, ?, ?, ?)",
        [*chunk, packed],
    )
    db.execute("delete from chunk_bases where file_id = ? and offset = ?", chunk[:2])
    db.executemany("insert into chunk_bases values (?, ?, ?, ?)", [(*chunk[:2], *base[:2]) for base in bases])
    return list(bases)
