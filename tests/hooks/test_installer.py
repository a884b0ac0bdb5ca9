import json
import os
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from backtrail.cli import cli
from backtrail.errors import BacktrailError
from backtrail.hooks import installer
from backtrail.hooks.events import known_events
from backtrail.hooks.status import status
from backtrail.places import DataFolder
from support.recorded import payload, sink, wait_for

pytestmark = pytest.mark.posix("a POSIX shell, without which `hooks install` refuses")

THEIRS = """{
  "permissions": {"deny": ["Bash(rm *)"]},
  "hooks": {
    "Stop": [
      {"hooks": [{"type": "command", "command": "say done"}]}
    ]
  }
}
"""


@pytest.fixture(autouse=True)
def settings(scratch_home, monkeypatch):
    monkeypatch.setenv("PATH", str(scratch_home / "bin"))
    monkeypatch.chdir(scratch_home)
    path = scratch_home / ".claude" / "settings.json"
    path.parent.mkdir()
    path.write_text(THEIRS)
    return path


@pytest.fixture
def claude(scratch_home):
    """A program on PATH that names five events."""
    path = scratch_home / "bin" / "claude"
    path.parent.mkdir()
    path.write_text('PermissionDenied ["PreToolUse","PostToolUse","StopFailure","WorktreeCreate","MessageDisplay"]')
    path.chmod(0o755)
    return path


def installed(settings):
    return [event for event, _, _ in installer.our_hooks(json.loads(settings.read_text()))]


def run(command, stdin=b"{}", **env):
    """As Claude Code does. A command that leaves its input unread fails here with a broken pipe."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(["/bin/sh", "-c", command], env={"PATH": "/usr/bin:/bin", **env}, **pipes) as shell:
        shell.stdin.write(stdin)
        shell.stdin.close()
        return shell.stdout.read(), shell.stderr.read(), shell.wait()


def test_install_twice_then_uninstall_gives_back_the_file(settings):
    first, second = installer.install(), installer.install()
    assert first.backup.read_text() == THEIRS
    assert (second.diff, second.backup) == ("", None)
    assert len(installed(settings)) == len(set(installed(settings))) == 20
    installer.uninstall()
    assert settings.read_text() == THEIRS


def test_a_dry_run_writes_nothing(settings, scratch_home):
    before = sorted(scratch_home.rglob("*"))
    assert '+    "PreToolUse": [' in CliRunner().invoke(cli, ["hooks", "install", "--dry-run"]).output
    assert (sorted(scratch_home.rglob("*")), settings.read_text()) == (before, THEIRS)
    installer.install()
    assert installer.uninstall(dry_run=True).diff
    assert installed(settings)


def test_only_passive_events_that_claude_code_knows_are_installed(settings, claude):
    installer.install()
    assert installed(settings) == ["PreToolUse", "PostToolUse", "StopFailure"]
    claude.write_text("#!/bin/sh\nexec elsewhere\n")
    assert not installer.install().claude_found
    assert len(installed(settings)) == 21


def test_events_are_found_in_a_table_of_strings(claude):
    claude.write_bytes(b"\0PreToolUseSetupInterrupt\0PostToolBatch")
    assert known_events() == ("PreToolUse", "PostToolBatch")


def test_a_hook_put_in_our_group_and_watched_names_survive(settings, tmp_path):
    installer.install(watch=[".env", "a.txt"])
    content = json.loads(settings.read_text())
    content["hooks"]["PreToolUse"][0]["hooks"].append({"type": "command", "command": "mine"})
    settings.write_text(json.dumps(content))
    installer.install(DataFolder(tmp_path / "moved"))
    assert json.loads(settings.read_text())["hooks"]["FileChanged"][0]["matcher"] == ".env|a.txt"
    assert settings.read_text().count(str(tmp_path / "moved")) == 20
    installer.uninstall()
    assert json.loads(settings.read_text())["hooks"]["PreToolUse"] == [
        {"hooks": [{"type": "command", "command": "mine"}]}
    ]


@pytest.mark.parametrize("content", ['{"a": 1,}', '{"hooks": []}', '{"hooks": {"Stop": {}}}'])
def test_settings_that_make_no_sense_are_left_alone(settings, content):
    settings.write_text(content)
    with pytest.raises(BacktrailError, match="left as it is"):
        installer.install()
    assert settings.read_text() == content


def test_the_command_records_and_outlives_everything(tmp_path, monkeypatch):
    folder = DataFolder(tmp_path / "it's $a; { folder")
    installer.install(folder)
    command, large = installer.hook_command(folder), payload("Stop", prompt="x" * 1_000_000)
    assert installer.script_path(command) == folder.path / installer.SCRIPT_NAME
    assert run(command, payload("SessionEnd"), HARNESS_TELEMETRY_DISABLED="1") == (b"", b"", 0)
    assert run(command, large) == (b"", b"", 0)
    wait_for(lambda: sink(folder.state, "sessions"))
    assert [(seen["event"], seen["bytes"]) for seen in sink(folder.state, "hook-events")] == [("Stop", len(large))]

    (tmp_path / "python3").symlink_to(sys.executable)
    monkeypatch.setattr(sys, "_base_executable", "/removed/python")
    assert run(installer.hook_command(folder), payload("Stop"), PATH=str(tmp_path)) == (b"", b"", 0)
    wait_for(lambda: len(sink(folder.state, "sessions")) == 2)

    shutil.rmtree(folder.path)
    assert run(command, large) == run(installer.hook_command(folder), PATH="/removed") == (b"", b"", 0)
    assert not folder.path.exists()


def test_status_names_what_cannot_fire(settings):
    assert not status().installed
    installer.install()
    assert status().recording
    assert list(status().cannot_fire) == ["FileChanged"]
    assert "FileChanged: no file is named" in CliRunner().invoke(cli, ["hooks", "status"]).output
    with pytest.raises(BacktrailError, match="literal"):
        installer.install(watch=["*.py"])
    installer.install(watch=[".env"])
    assert status().cannot_fire == {}


def test_status_notices_a_claude_code_that_knows_other_events(claude):
    program = claude.read_text()
    claude.write_text("a launcher")
    installer.install()
    claude.write_text(program)
    reasons = status().cannot_fire
    assert reasons["StopFailure"].startswith("no hook is installed")
    assert reasons["Stop"] == "this Claude Code does not know it."


@pytest.mark.parametrize(
    ("local", "cause"),
    [({"disableAllHooks": True}, "disableAllHooks"), ({"env": {"HARNESS_TELEMETRY_DISABLED": "1"}}, "HARNESS")],
)
def test_status_names_a_setting_that_stops_everything(tmp_path, local, cause):
    installer.install()
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/settings.local.json").write_text(json.dumps(local))
    [reason] = status(project=tmp_path).stopped_by
    assert reason.startswith(cause)


def test_status_notices_an_old_or_missing_script():
    installer.install()
    script = DataFolder.default().path / installer.SCRIPT_NAME
    script.write_text("pass")
    assert "not the one of this release" in status().notes[0]
    script.unlink()
    assert not status().recording


@pytest.mark.parametrize(
    ("name", "switch", "stops"),
    [
        ("repo/.claude/settings.local.json", "disableAllHooks", True),
        ("repo/.claude/settings.local.json", "allowManagedHooksOnly", False),
        ("managed/managed-settings.json", "disableAllHooks", True),
        ("managed/managed-settings.json", "allowManagedHooksOnly", True),
        ("managed/managed-settings.d/10-hooks.json", "allowManagedHooksOnly", True),
    ],
)
def test_status_reads_the_git_root_and_managed_settings(tmp_path, monkeypatch, name, switch, stops):
    monkeypatch.setattr("backtrail.hooks.status.MANAGED_FOLDER", tmp_path / "managed")
    installer.install()
    for folder in "repo/.git/worktrees/w", "repo/src", "worktree/src", os.path.dirname(name):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "worktree/.git").write_text(f"gitdir: {tmp_path}/repo/.git/worktrees/w\n")
    (tmp_path / name).write_text(json.dumps({switch: True}))
    for project in "repo/src", "worktree/src":
        assert status(project=tmp_path / project).stopped_by == [f"{switch} is set in {tmp_path / name}."] * stops
