"""A data folder that cannot be written. Root may write anywhere, so these tests mount it read-only."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from support.homes import Transcript

MOUNTED = 'mount --bind "$0" "$0" && mount -o remount,ro,bind "$0" && exec "$@"'
RELEASED = Path(__file__).parents[1] / "data" / "archives" / "0.1.0.zip"


@pytest.fixture
def read_only(tmp_path):
    mount = ["unshare", "-rm", "sh", "-c", MOUNTED]
    if not shutil.which("unshare") or subprocess.run([*mount, tmp_path, "true"], capture_output=True).returncode:
        pytest.skip("needs a mount namespace")
    (scratch := tmp_path / "scratch").mkdir()

    def run(folder, *arguments, exit_code=0):
        command = [*mount, folder, sys.executable, "-m", "backtrail", *arguments]
        env = {**os.environ, "BACKTRAIL_HOME": str(folder), "TMPDIR": str(scratch)}
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert done.returncode == exit_code and "Traceback" not in done.stderr, done.stderr
        assert not list(scratch.iterdir())
        return done

    return run


def sessions_in(done):
    return json.loads(done.stdout)["totals"]["sessions"]


@pytest.mark.parametrize("files", ["*.db", "*.db-wal", "*.db-*"])
def test_it_is_read_in_place_with_what_its_logs_hold(home, read_only, tmp_path, files):
    transcript, seized = Transcript(), tmp_path / "seized"
    transcript.prompt("hello")
    home.ingest(*[transcript] * (files == "*.db"))
    seized.mkdir()
    with closing(sqlite3.connect(home.folder.archive)) as one, closing(sqlite3.connect(home.folder.index)) as other:
        for reader in one, other:
            reader.execute("select * from sqlite_master").fetchall()
        home.ingest(transcript)
        for path in {*home.folder.path.glob("*.db"), *home.folder.path.glob(files)}:
            shutil.copy(path, seized)
    done = read_only(seized, "summary", "--format", "json")
    assert (sessions_in(done), done.stderr) == (1, "")
    read_only(seized, "restore", tmp_path / "back")
    assert (tmp_path / "back" / transcript.name).read_bytes() == transcript.bytes


def test_a_released_folder_opens_whole_and_takes_in_nothing_of_this_machine(home, read_only, tmp_path):
    with zipfile.ZipFile(RELEASED) as fixture:
        fixture.extractall(tmp_path / "released")
    store, own = tmp_path / "released" / "store", Transcript("the-examiners-own")
    own.prompt("hello")
    home.write(own.name, own.bytes)
    assert sessions_in(read_only(store, "summary", "--format", "json")) == 4
    assert "A drill" in read_only(store, "verify", "--allow-acknowledged").stdout
    assert "temporary copy" in read_only(store, "scope", "show", "--repo", tmp_path).stderr
    assert "temporary copy" not in read_only(store, "scope", "sync", "--repo", tmp_path).stderr
    assert "The copy is sound" in read_only(store, "backup", tmp_path / "copy.db").stdout
    assert "Cannot write" in read_only(store, "forget", "--session", "kept", "--yes", exit_code=1).stderr


def test_status_passes_over_what_was_running_when_the_image_was_taken(home, read_only):
    home.ingest()
    (home.folder.path / "running").mkdir()
    (home.folder.path / "running" / "1.json").write_text("{}")
    assert "stores" in read_only(home.folder.path, "status").stdout
