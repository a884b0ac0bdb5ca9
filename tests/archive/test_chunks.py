import hashlib
import random

import pytest
import zstandard

from backtrail.archive import appender
from backtrail.archive.chunks import put_chunk, remove_files
from backtrail.archive.store import as_dictionary, read_archive, write_archive
from support.leaks import history_line

NAME = "projects/p/s1/data.bin"


def random_lines(count, width=200):
    dice = random.Random(count)
    return [dice.randbytes(width // 2).hex().encode() + b"\n" for _ in range(count)]


def packed_size(home):
    with read_archive(home.folder) as archive:
        return archive.db.execute("select sum(length(zstd)) from chunks").fetchone()[0]


def archived(home, *versions):
    for lines in versions:
        home.write(NAME, b"".join(lines))
        home.ingest()


def contents(archive):
    return [archive.read(file) for file in archive.files()]


EDITS = {
    "an early line grows": lambda lines, n: [lines[0], b"x" * n + lines[1], *lines[2:]],
    "the last line is replaced": lambda lines, n: [*lines[:-1], b"%d\n" % n],
    "a chunk's worth is removed": lambda lines, n: lines[:10] + lines[10 + 1500 * n :],
    "lines change throughout": lambda lines, n: [b"%d\n" % n if i % 500 == 0 else x for i, x in enumerate(lines)],
    "line ends change": lambda lines, n: [line[:-1] + b"\r\n" for line in lines[n:]],
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_rewrite_takes_little_more_room_than_what_changed(home, edit):
    lines = random_lines(6000, 500)
    archived(home, lines)
    first = packed_size(home)
    later = [EDITS[edit](lines, n) for n in (1, 2, 3)]
    archived(home, *later)
    assert packed_size(home) < 1.1 * first
    with read_archive(home.folder) as archive:
        assert contents(archive) == [b"".join(version) for version in (lines, *later)]


def test_a_rewritten_file_that_goes_on_growing_goes_on_sharing(home):
    lines = random_lines(300)
    archived(home, lines)
    first = packed_size(home)
    archived(home, lines[1:], [*lines[1:], b"more\n"])
    assert packed_size(home) < 1.05 * first


@pytest.fixture
def versions(home, monkeypatch):
    """Only the first holds the word `private`."""
    monkeypatch.setattr(appender, "CHUNK_BYTES", 20_000)
    lines = random_lines(300)
    versions = [[first, *lines] for first in (b"private\n", b"second version\n", b"3\n", b"the fourth\n")]
    archived(home, *versions)
    return [b"".join(version) for version in versions]


def every_stored_byte(archive):
    """Unpacked without the archive's own reader, so also what no file refers to."""
    stored = {row[:2]: row[2] for row in archive.db.execute("select file_id, offset, zstd from chunks")}
    for place, packed in stored.items():
        query = "select base_file_id, base_offset from chunk_bases where (file_id, offset) = (?, ?) order by 1, 2"
        bases = [zstandard.decompress(stored[base]) for base in archive.db.execute(query, place)]
        yield zstandard.ZstdDecompressor(as_dictionary(bases)).decompress(packed)


@pytest.mark.parametrize("going", [{0}, {0, 1}, {0, 3}, {0, 1, 2, 3}])
def test_removing_a_version_takes_its_own_bytes_and_no_others(home, versions, going):
    before = packed_size(home)
    with write_archive(home.folder) as archive:
        remove_files(archive, [file for number, file in enumerate(archive.files()) if number in going])
        assert contents(archive) == [version for number, version in enumerate(versions) if number not in going]
        assert b"private" not in b"".join(every_stored_byte(archive))
    assert (packed_size(home) or 0) < 1.4 * before


def test_blanking_a_line_of_a_base_leaves_the_other_versions_whole(home, versions):
    before = packed_size(home)
    with write_archive(home.folder) as archive:
        chunk = archive.chunks(archive.files()[0])[0]
        data = b" " * 300 + archive.content(chunk)[300:]
        put_chunk(archive, chunk._replace(sha256=hashlib.sha256(data).digest()), data)
        assert contents(archive) == [b" " * 300 + versions[0][300:], *versions[1:]]
        assert b"private" not in b"".join(every_stored_byte(archive))
    assert packed_size(home) < 1.1 * before


def test_forget_takes_a_line_out_of_versions_that_share_it(home):
    kept = [history_line(line.decode().strip(), "/a", "s2") for line in random_lines(200)]
    private = history_line("private", "/a", "s1")
    for cut in range(3):
        home.write("history.jsonl", b"".join([private, *kept[cut:]]))
        home.ingest()
    before = packed_size(home)
    home.run("forget", "--session", "s1", "--yes")
    with read_archive(home.folder) as archive:
        assert [content.lstrip() for content in contents(archive)] == [b"".join(kept[cut:]) for cut in range(3)]
        assert b"private" not in b"".join(every_stored_byte(archive))
    assert packed_size(home) < 1.1 * before
