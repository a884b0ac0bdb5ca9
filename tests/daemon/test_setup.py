import json
import os
import plistlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from backtrail.cli import _service
from backtrail.daemon import processes
from backtrail.daemon.managers import Systemd
from backtrail.daemon.processes import DAEMON, MCP, announced
from support.homes import Transcript

pytestmark = pytest.mark.posix("shell scripts that stand in for systemd and launchd")

ANALYZE = shutil.which("systemd-analyze")
CLAUDE = """case $2 in
    add) echo > "$0.added" ;;
    remove) : > "$0.added" ;;
    get) [ -s "$0.added" ] && echo "Status: - Not checked" ;;
esac"""


@pytest.fixture
def daemon(home):
    """What the service manager would have started."""
    with announced(home.folder, DAEMON, 8123):
        yield


def checks(home, exit_code):
    found = json.loads(home.run("status", "--format", "json", exit_code=exit_code).output)["checks"]
    return {check["part"]: check for check in reversed(found)}


def test_setup_lists_asks_installs_and_undoes(home, programs, daemon):
    programs.add("systemctl")
    programs.add("claude", CLAUDE)
    settings = home.write("settings.json", '{\n  "model": "opus"\n}\n')
    before, unit = settings.read_bytes(), Systemd().file

    listed = home.run("setup", input="n\n", exit_code=1).output
    assert all(str(thing) in listed for thing in (settings, unit, "claude mcp add --scope user backtrail"))
    home.run("setup", "--dry-run")
    assert (settings.read_bytes(), unit.exists()) == (before, False)
    assert set(programs.calls) == {"claude mcp get backtrail", "systemctl --user show-environment"}

    for _ in range(2):
        home.run("setup", "--yes")
    (added,) = [call for call in programs.calls if call.startswith("claude mcp add")]
    assert added.endswith(f"--env BACKTRAIL_HOME={home.folder.path} -- {sys.executable} -P -m backtrail mcp")
    assert programs.calls[-2:] == [f"systemctl --user {verb} backtrail.service" for verb in ("enable", "restart")]
    home.ingest()
    assert {check["state"] for check in checks(home, exit_code=0).values()} == {"ok"}

    home.run("setup", "--undo", "--yes")
    assert (settings.read_bytes(), unit.exists(), home.folder.archive.exists()) == (before, False, True)
    assert "systemctl --user disable --now backtrail.service" in programs.calls
    assert "claude mcp remove --scope user backtrail" in programs.calls
    assert "Nothing was changed" in home.run("setup", "--undo").output
    assert not list(Path.home().rglob(".claude.json"))


def test_one_part_that_fails_does_not_stop_the_others(home, programs, daemon):
    programs.add("systemctl")
    programs.add("claude", "echo 'Blocked by policy' >&2; exit 1")
    said = home.run("setup", "--yes", exit_code=1).output
    assert "Blocked by policy" in said
    assert "Not done: mcp." in said
    assert Systemd().file.exists()


def test_without_the_programs_it_prints_what_to_run(home, programs):
    programs.add("systemctl", "exit 1")
    said = home.run("setup", "--yes").output
    assert "Left for you to run, as shown above: mcp, service." in said
    assert "claude mcp add" in said
    assert "backtrail service run --port 8001" in home.run("service", "install", "--port", 8001).output
    assert not Systemd().file.exists()


def test_a_daemon_that_does_not_come_up_is_not_called_installed(home, programs, monkeypatch):
    programs.add("systemctl")
    monkeypatch.setattr(_service, "SECONDS_TO_START", 0)
    assert "journalctl" in home.run("service", "install", exit_code=1).output
    assert "not running" in home.run("service", "status", exit_code=1).output


@pytest.mark.skipif(ANALYZE is None, reason="needs systemd-analyze")
def test_systemd_reads_the_unit_as_it_was_meant(tmp_path):
    python = tmp_path / "my 100% env" / "python"
    python.parent.mkdir()
    python.symlink_to(sys.executable)
    unit = tmp_path / "backtrail.service"
    unit.write_bytes(Systemd().definition([str(python), "-m", "backtrail"], {"BACKTRAIL_HOME": '/a "b"\\ %h $x\né'}))
    environment = {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)}

    def verify(**more):
        return subprocess.run(
            [ANALYZE, "--user", "verify", unit], env=environment | more, capture_output=True, text=True
        )

    done = verify()
    assert (done.returncode, done.stderr) == (0, "")
    assert 'Environment: BACKTRAIL_HOME=/a "b"\\ %h $x\né' in verify(SYSTEMD_LOG_LEVEL="debug").stdout


def test_launchd_gets_an_agent(home, programs, daemon):
    programs.add("launchctl", '[ "$1" != print ]')
    home.run("service", "install", "--port", 8123)
    file = Path.home() / "Library/LaunchAgents/local.backtrail.plist"
    agent = plistlib.loads(file.read_bytes())
    assert agent["ProgramArguments"][-4:] == ["service", "run", "--port", "8123"]
    assert agent["EnvironmentVariables"] == {
        "BACKTRAIL_HOME": str(home.folder.path),
        "CLAUDE_CONFIG_DIR": str(home.path),
        "CODEX_HOME": str(Path.home() / ".codex"),
    }
    assert programs.calls[-1] == f"launchctl bootstrap gui/{os.getuid()} {file}"
    home.run("service", "uninstall")
    assert programs.calls[-2] == f"launchctl bootout gui/{os.getuid()}/local.backtrail"
    assert not file.exists()


def test_status_names_each_fault_and_its_remedy(home, programs, monkeypatch):
    assert "backtrail ingest" in checks(home, exit_code=1)["index"]["text"]
    assert not home.folder.path.exists()
    session = Transcript()
    session.prompt("hello")
    home.ingest(session)
    healthy = checks(home, exit_code=0)
    assert healthy["home"]["text"] == f"{home.path}: 1 session in the index."
    assert [healthy[part]["state"] for part in ("hooks", "mcp", "service")] == ["off"] * 3

    home.run("hooks", "install")
    (home.folder.path / "backtrail-recorder.py").unlink()
    programs.add("claude", "echo '  Command: /gone/python'; echo 'Authorization: Bearer sesame'")
    monkeypatch.setattr(processes, "__version__", "0.0.1")
    with announced(home.folder, MCP):
        faults = {part: check for part, check in checks(home, exit_code=1).items() if check["state"] == "fault"}
        assert "sesame" not in home.run("status", exit_code=1).output
    assert set(faults) == {"hooks", "mcp", "process"}
    assert "/gone/python, is gone" in faults["mcp"]["text"]
    assert "mcp 0.0.1" in faults["process"]["text"]
    assert all(check["remedy"] for check in faults.values())
