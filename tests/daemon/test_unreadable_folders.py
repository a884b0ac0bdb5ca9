"""A folder that we may not read is not gone."""

import errno
import json
import os

import pytest

from backtrail.archive.store import read_archive
from backtrail.daemon.health import check_health
from support.books import harness_book, lay
from support.homes import Transcript

pytestmark = pytest.mark.posix("permission bits")


@pytest.fixture
def close(monkeypatch):
    """As mode 000 does, which root would not notice."""

    def close_folder(folder):
        def guarded(real, what_is_refused):
            def call(path, *arguments, **options):
                if what_is_refused(str(path)):
                    raise PermissionError(errno.EACCES, "Permission denied", str(path))
                return real(path, *arguments, **options)

            return call

        monkeypatch.setattr(os, "stat", guarded(os.stat, lambda path: path.startswith(f"{folder}/")))
        monkeypatch.setattr(os, "scandir", guarded(os.scandir, lambda path: f"{path}/".startswith(f"{folder}/")))

    return close_folder


@pytest.mark.parametrize("closed", ["mount", "mount/claude", "mount/claude/projects"])
def test_status_says_that_a_home_cannot_be_read(home, tmp_path, monkeypatch, close, closed):
    home.path = tmp_path.resolve() / "mount/claude"
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home.path))
    session = Transcript()
    session.prompt("hello")
    home.ingest(session)
    close(tmp_path.resolve() / closed)
    home.ingest()
    (check,) = (check for check in check_health(home.folder) if check.part == "home")
    assert check.state == "fault" and "Permission denied" in check.text and "gone" not in check.text
    with read_archive(home.folder) as archive:
        assert [file.gone_at for file in archive.files()] == [None]


def test_a_book_that_cannot_be_read_is_not_verified_from_the_archive(home, tmp_path, close):
    home.run("verify", lay(tmp_path / "mount/shop/state", harness_book("intact")))
    close(tmp_path.resolve() / "mount")
    report = json.loads(home.run("verify", "--format", "json", exit_code=1).stdout)
    assert [finding["kind"] for finding in report["findings"]] == ["not_read"]
    assert not report["books"][0]["from_archive"]
