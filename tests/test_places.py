import os

import pytest

from backtrail import places
from backtrail.daemon.watcher import find_places, find_targets
from backtrail.hooks.recorder import record_trace
from support.homes import Transcript

LINUX = r"""/dev/sda1 / ext4 rw,relatime 0 0
nas:/home /home nfs4 rw,vers=4.2 0 0
/dev/sdb1 /home/ann/local xfs rw 0 0
//nas/a /srv/my\040share cifs rw 0 0
C:\134 /mnt/c 9p rw,noatime,aname=drvfs;path=C:\;uid=1000 0 0
none /sandbox 9p rw,trans=fd 0 0
"""
MACOS = """/dev/disk3s1s1 on / (apfs, sealed, local, read-only, journaled)
//ann@nas/Team on /Volumes/Team (old) (smbfs, nodev, nosuid, mounted by ann)
"""


@pytest.mark.parametrize(
    ("path", "mounts", "said"),
    [
        ("/home/ann/data", LINUX, "nfs4"),
        ("/home/ann/local/data", LINUX, None),
        ("/homeless/data", LINUX, None),
        ("/srv/my share", LINUX, "cifs"),
        ("/mnt/c/data", LINUX, "drvfs"),
        ("/sandbox/data", LINUX, None),
        ("/Volumes/Team (old)/data", MACOS, "smbfs"),
        ("/Users/ann/data", MACOS, None),
        (r"\\nas\ann\data", "", "share"),
        (r"C:\Users\ann", "", None),
        (r"\\?\C:\Users\ann", "", None),
    ],
)
def test_a_remote_file_system_is_told_from_a_local_one(path, mounts, said):
    kind = places.remote_kind(path, mounts)
    assert said in kind if said else kind is None


@pytest.mark.posix("a table of mounts")
def test_no_archive_is_made_on_a_remote_file_system(home, monkeypatch):
    monkeypatch.setattr(places, "_mounts", lambda: f"nas:/a {home.folder.path} nfs rw 0 0")
    assert "BACKTRAIL_HOME" in home.run("ingest", exit_code=1).output
    assert not home.folder.archive.exists()


def put_session(claude_home, name):
    transcript = Transcript(name)
    transcript.prompt("Hello")
    (claude_home / transcript.name).parent.mkdir(parents=True)
    (claude_home / transcript.name).write_bytes(transcript.bytes)


@pytest.mark.parametrize("app", ["Library/Application Support/Claude", "AppData/Roaming/Claude"])
def test_each_task_of_cowork_is_found_and_watched(home, scratch_home, app):
    homes = [scratch_home / app / f"local-agent-mode-sessions/org/ann/local_{task}/.claude" for task in "ab"]
    put_session(homes[0], "first")
    home.ingest()
    put_session(homes[1], "second")
    assert set(homes) <= {target.root.path for target in find_targets(find_places(home.folder))}
    home.ingest()
    assert home.sql("select id, home from sessions order by 1") == [("first", str(homes[0])), ("second", str(homes[1]))]


def test_under_wsl_the_home_of_windows_is_offered_and_not_read(home, tmp_path, monkeypatch):
    windows = tmp_path.resolve() / "c/Users/Ann/.claude"
    put_session(windows, "windows")
    monkeypatch.setattr(places.windows_homes_from_wsl, "__defaults__", (tmp_path,))
    assert places.windows_homes_from_wsl() == []
    monkeypatch.setenv("WSL_DISTRO_NAME", "Ubuntu")
    assert str(windows) in home.run("ingest").output
    assert home.sql("select id from sessions") == []


@pytest.mark.posix("paths like those of macOS")
def test_on_macos_the_service_keeps_out_of_guarded_folders_and_says_so(home, scratch_home, monkeypatch):
    guarded, plain = scratch_home / "Documents/shop", scratch_home / "code/shop"

    def record():
        for project in guarded, plain:
            (project / "harness").mkdir(parents=True, exist_ok=True)
            record_trace(project / "harness/state", "gate", "gate_pass", actor="ann")

    def events():
        return [count for (count,) in home.sql("select count(*) from trace_events group by book order by book")]

    sessions = [Transcript(project.parent.name, cwd=str(project)) for project in (guarded, plain)]
    for session in sessions:
        session.prompt("Hello")
    record()
    home.ingest(*sessions)
    record()
    with monkeypatch.context() as patch:
        patch.setattr(places, "sys", type("macOS", (), {"platform": "darwin"}))
        patch.setenv(places.UNATTENDED, "1")
        touched = []
        for name in "stat", "lstat", "scandir":
            real = getattr(os, name)
            patch.setattr(os, name, lambda path, *a, real=real, **k: touched.append(str(path)) or real(path, *a, **k))
        home.ingest()
        find_targets(find_places(home.folder))
    assert any(str(plain) in path for path in touched)
    assert not [path for path in touched if str(guarded) in path]
    assert events() == [1, 2]
    assert home.sql("select kind, path from problems") == [("not_opened", str(guarded / "harness/state"))]
    home.ingest()
    assert (events(), home.sql("select kind from problems")) == ([2, 2], [])
    home.run("verify")
