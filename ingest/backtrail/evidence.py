"""The one way from a page, a report or MCP to the archive's bytes. It only reads; it hashes first and masks after."""

import hashlib
import itertools
import os
import stat
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import BinaryIO, NamedTuple

from backtrail.archive.scan import open_source
from backtrail.archive.store import Archive, DamagedChunk, File, read_archive
from backtrail.errors import BacktrailError
from backtrail.masking import Secret, mask_text
from backtrail.masking.known import applying
from backtrail.masking.lines import mask_line
from backtrail.parser.claims import Unit
from backtrail.parser.decoding import LONGEST_LINE, Record, decode_text
from backtrail.parser.registry import installed_parsers
from backtrail.places import DataFolder
from backtrail.privacy.known_secrets import known_secrets

__all__ = ["TOO_LONG", "DamagedChunk", "Evidence", "File", "MaskedLine", "UnknownFile", "open_evidence"]

# Stands in for text that an ingest does not read either.
TOO_LONG = (
    f"Not shown: a line or whole file of more than {LONGEST_LINE >> 20} MiB is too long to mask its secrets. "
    "`backtrail show --raw FILE:LINE` prints the exact bytes."
)


class UnknownFile(BacktrailError):
    pass


class MaskedLine(NamedTuple):
    number: int
    offset: int
    size: int
    sha256: str
    # Both are masked. `record` is None if the line is not one JSON object.
    text: str
    record: Record | None
    masked: bool


class Evidence:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._content = lru_cache(maxsize=64)(archive.content)

    def file(self, source_id: int) -> File | None:
        return self._archive.file(source_id)

    def versions(self, file: File) -> list[File]:
        return self._archive.files("path = ?", file.path)

    def _at(self, path: str) -> list[File]:
        return self._archive.files("replace(path, '/', ?) = ?", os.sep, path)

    def find(self, name: str, version: int | None = None) -> File:
        """The archived file with this path, this end of a path, or this id."""
        files = (
            self._archive.files("path = ?", name)
            or self._at(os.path.realpath(os.path.expanduser(name)))
            # Below a link that is followed, a file has the link's path.
            or self._at(os.path.abspath(os.path.expanduser(name)))
            or self._archive.files("substr(path, -length(?1)) = ?1", "/" + name.replace(os.sep, "/"))
            or self._archive.files("cast(id as text) = ?", name)
        )
        paths = sorted({file.path for file in files})
        if len(paths) > 1:
            raise BacktrailError(f"{name} could be any of {len(paths)} files, such as:\n" + "\n".join(paths[:5]))
        if not paths:
            raise UnknownFile(f"The archive holds no file called {name}.")
        chosen = [file for file in files if version in (None, file.version)]
        if not chosen:
            raise BacktrailError(f"{paths[0]} has no version {version}; its latest is {files[-1].version}.")
        return chosen[-1]

    def unit(self, file: File) -> Unit:
        claim = installed_parsers().claim_of(file)
        return claim.unit if claim else Unit.BYTES

    def lines(self, file: File, first: int, count: int = 1) -> list[MaskedLine]:
        # In a file that is not JSON lines, a secret can span lines.
        spanning: list[Secret] | None = None
        if self.unit(file) is Unit.LINES:
            spanning = []
        elif file.size <= LONGEST_LINE:
            self.text(file, spanning := [])
        found = itertools.islice(self._archive.lines(file, first), count)
        return [_masked_line(number, offset, raw, spanning) for number, offset, raw in found]

    def harmless_digests(self, source_id: int, numbers: Collection[int]) -> dict[int, str]:
        """The SHA-256 of each of these lines that holds no secret. That of another could test a guess at the secret."""
        file, first = self.file(source_id), min(numbers)
        if file is None:
            return {}
        if self.unit(file) is Unit.LINES:
            stretch = itertools.islice(self._archive.lines(file, first), max(numbers) - first + 1)
            lines = (_masked_line(*line, []) for line in stretch if line[0] in numbers)
        else:
            lines = (line for number in numbers for line in self.lines(file, number))
        return {line.number: line.sha256 for line in lines if not line.masked and line.text is not TOO_LONG}

    def text(self, file: File, found: list[Secret] | None = None) -> str:
        """A whole file, masked."""
        if self.unit(file) is Unit.LINES:
            return "\n".join(_masked_line(*line, []).text for line in self._archive.lines(file))
        if file.size > LONGEST_LINE:
            return TOO_LONG
        return mask_text(decode_text(self._archive.read(file))[0], found)

    def exact_lines(self, file: File, first: int = 1) -> Iterator[tuple[int, int, bytes]]:
        """Number, offset and unmasked bytes. The caller must mask whatever it shows of them."""
        return self._archive.lines(file, first)

    def exact_line_at(self, file: File, offset: int) -> bytes:
        """Unmasked. For many single lines, since a chunk is unpacked once for all that lie in it."""
        pieces = []
        for chunk in self._archive.chunks(file, offset):
            data, start = self._content(chunk), max(offset - chunk.offset, 0)
            end = data.find(b"\n", start)
            pieces.append(data[start : end if end >= 0 else None])
            if end >= 0:
                break
        return b"".join(pieces)

    def exact_bytes(self, file: File) -> bytes:
        """Unmasked. The caller must mask whatever text it shows of them."""
        return self._archive.read(file)

    def on_disk(self, file: File, line: MaskedLine) -> str:
        """Whether the disk still has this line: `matches`, `changed`, `gone` or `unreadable`."""

        def compare(disk: BinaryIO) -> str:
            disk.seek(line.offset)
            raw = disk.read(line.size + 1).removesuffix(b"\n")
            return "matches" if hashlib.sha256(raw).hexdigest() == line.sha256 else "changed"

        return _compared(file, compare)

    def file_on_disk(self, file: File) -> str:
        """The same for the whole version, or `grown` if more follows it."""

        def compare(disk: BinaryIO) -> str:
            for chunk in self._archive.chunks(file):
                if hashlib.sha256(disk.read(chunk.length)).digest() != (chunk.disk_sha256 or chunk.sha256):
                    return "changed"
            return "grown" if disk.read(1) else "matches"

        return _compared(file, compare)


@contextmanager
def open_evidence(folder: DataFolder) -> Iterator[Evidence]:
    """Whatever is masked within the block loses every known secret too."""
    with read_archive(folder) as archive, applying(known_secrets(archive)):
        yield Evidence(archive)


def _compared(file: File, compare: Callable[[BinaryIO], str]) -> str:
    try:
        with open_source(file.path, installed_parsers().claim_of(file)) as disk:
            return compare(disk) if stat.S_ISREG(os.fstat(disk.fileno()).st_mode) else "unreadable"
    except (FileNotFoundError, NotADirectoryError):
        return "gone"
    except OSError:
        return "unreadable"


def _masked_line(number: int, offset: int, raw: bytes, spanning: list[Secret] | None) -> MaskedLine:
    """`spanning` is None if the file was too long to look for secrets that span its lines."""
    shown = (TOO_LONG, None, False) if spanning is None or len(raw) > LONGEST_LINE else mask_line(raw, spanning)
    return MaskedLine(number, offset, len(raw), hashlib.sha256(raw).hexdigest(), *shown)
