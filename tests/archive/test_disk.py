import os
import sys

import pytest

from backtrail.archive.disk import any_length, open_unfollowed, read_at, status_of
from backtrail.archive.scan import signature
from backtrail.archive.store import write_archive
from support.homes import Transcript


def test_a_source_is_read_exactly_and_its_writer_can_rename_it_meanwhile(tmp_path):
    path = tmp_path / "größe.jsonl"
    path.write_bytes(b"one\r\n\x1atwo\n")
    with open_unfollowed(str(path)) as disk:
        assert signature(os.fstat(disk.fileno())) == signature(status_of(str(path)))
        path.rename(tmp_path / "renamed")
        assert read_at(disk.fileno(), 4, 3) == b"\r\n\x1at"
        assert disk.read() == b"one\r\n\x1atwo\n"


def test_a_path_of_over_260_characters_is_archived(home):
    transcript = Transcript("s" * 100, cwd="/" + "deep" * 45)
    transcript.prompt("Hello")
    path = any_length(str(home.path / transcript.name))
    os.mkdir(os.path.dirname(path))
    with open(path, "wb") as file:
        file.write(transcript.bytes)
    home.ingest()
    assert home.sql("select id from sessions") == [(transcript.session,)]


@pytest.mark.skipif(sys.platform != "win32", reason="about Windows")
@pytest.mark.parametrize("name", ["a:stream.jsonl", r"..\..\..\out.jsonl", "nul.jsonl"])
def test_a_name_from_another_system_that_windows_forbids_is_not_restored(home, tmp_path, name):
    transcript = Transcript()
    transcript.prompt("Hello")
    home.ingest(transcript)
    with write_archive(home.folder) as archive:
        archive.db.execute("update files set path = replace(path, 's1.jsonl', ?)", [name])
    assert "allows no such name" in home.run("restore", tmp_path / "out", exit_code=1).output
    assert not list(tmp_path.iterdir())
