import json
import os
import subprocess
import sys
import time

import pytest

from backtrail.hooks import recorder, status_line
from support.recorded import NOON, sink, wait_for

SOON = int(time.time()) + 3600


def handed(five_hour=42, session="s1", resets=SOON, **fields):
    limits = {"five_hour": (five_hour, resets), "seven_day": (17, resets + 3 * 86400)}
    return json.dumps(
        {
            "session_id": session,
            "cwd": "/home/dev/app",
            "model": {"display_name": "Sonnet 5.6"},
            "context_window": {"used_percentage": 7},
            "cost": {"total_cost_usd": 1.234},
            "rate_limits": {name: {"used_percentage": used, "resets_at": at} for name, (used, at) in limits.items()},
            **fields,
        }
    ).encode()


def run_installed(home, given, **variables):
    command = json.loads((home.path / "settings.json").read_bytes())["statusLine"]["command"]
    return subprocess.run(["sh", "-c", command], input=given, capture_output=True, env=os.environ | variables)


def recorded(home):
    return [(seen["session"], seen["limit"], seen["used_pct"]) for seen in sink(home.folder.state, "limit-readings")]


def test_the_line_names_each_limit_and_when_it_resets():
    five, week = (
        time.strftime(form, time.localtime(at)) for form, at in (("%H:%M", SOON), ("%a %H:%M", SOON + 259200))
    )
    payload = status_line.parse(handed(99.7))
    expected = f"Sonnet 5.6 · context 7% · 5h 99% until {five} · week 17% until {week} · $1.23"
    assert status_line.line(payload, SOON - 60) == expected
    assert "5h" not in status_line.line(payload, SOON + 60)


@pytest.mark.parametrize(
    "given, expected",
    [
        (b"", b"\n"),
        (b'{"model": {"displ', b"\n"),
        (b"[1]", b"\n"),
        (b'\xef\xbb\xbf {"model": {"display_name": "a\\u001b[2J\\n\\ud800b"}, "rate_limits": 3}\r\n', b"a[2Jb\n"),
        (b'{"rate_limits": {"five_hour": {"used_percentage": NaN, "resets_at": 1e99}, "seven_day": null}}', b"\n"),
    ],
)
@pytest.mark.posix("a POSIX shell, without which `statusline install` refuses")
def test_odd_input_gives_a_harmless_line_and_no_reading(home, given, expected):
    home.run("statusline", "install")
    done = run_installed(home, given)
    assert (done.returncode, done.stdout, done.stderr) == (0, expected, b"")
    assert status_line.readings(status_line.parse(given)) == {}


@pytest.mark.posix("a POSIX shell, without which `statusline install` refuses")
def test_the_installed_line_and_the_command_both_print_and_record(home):
    home.run("statusline", "install")
    assert b"5h 42%" in run_installed(home, handed()).stdout
    wait_for(lambda: len(recorded(home)) == 2)
    command = [sys.executable, "-m", "backtrail", "statusline"]
    assert b"5h 43%" in subprocess.run(command, input=handed(43), capture_output=True, check=True).stdout
    wait_for(lambda: len(recorded(home)) == 3)
    assert recorded(home) == [("s1", "five_hour", 42), ("s1", "seven_day", 17), ("s1", "five_hour", 43)]


def test_an_idle_session_does_not_pass_its_old_figures_for_new_ones(home):
    for used, session in (42, "s1"), (60, "s2"), (42, "s1"):
        home.run("statusline", input=handed(used, session))
    assert [used for _, name, used in recorded(home) if name == "five_hour"] == [42, 60]
    recorder.record_limits(home.folder.state, {}, {"five_hour": (99, NOON.timestamp())})
    assert len(recorded(home)) == 4


@pytest.mark.posix("a POSIX shell, without which `statusline install` refuses")
def test_the_kill_switch_stops_the_recording_and_not_the_line(home, monkeypatch):
    monkeypatch.setenv("HARNESS_TELEMETRY_DISABLED", "1")
    assert "5h 42%" in home.run("statusline", input=handed()).stdout
    assert not home.folder.path.exists()
    home.run("statusline", "install")
    assert b"5h 42%" in run_installed(home, handed()).stdout
    run_installed(home, handed(session="s2"), HARNESS_TELEMETRY_DISABLED="")
    wait_for(lambda: len(recorded(home)) >= 2)
    assert {session for session, _, _ in recorded(home)} == {"s2"}


@pytest.mark.posix("a POSIX shell, without which `statusline install` refuses")
def test_the_users_own_line_is_kept_and_comes_back_byte_for_byte(home):
    own = "printf '%s' \"it's é $(wc -c | tr -d ' ')\"; exit 3 # mine"
    before = json.dumps({"statusLine": {"type": "command", "command": own, "padding": 0}, "model": "opus"}).encode()
    settings = home.write("settings.json", before)
    home.run("statusline", "install")
    assert "already" in home.run("statusline", "install").stdout
    given = handed() + b"\n"
    expected = (3, f"it's é {len(given)}".encode())
    assert ((done := run_installed(home, given)).returncode, done.stdout) == expected
    wait_for(lambda: len(recorded(home)) == 2)
    (home.folder.path / "backtrail-statusline.py").unlink()
    assert ((done := run_installed(home, given)).returncode, done.stdout) == expected
    home.run("statusline", "uninstall")
    assert settings.read_bytes() == before
    assert "not installed" in home.run("statusline", "uninstall").stdout


@pytest.mark.posix("a POSIX shell, without which `statusline install` refuses")
def test_undoing_keeps_what_changed_meanwhile(home):
    settings = home.write("settings.json", {"model": "opus"})
    home.run("statusline", "install")
    home.write("settings.json", json.loads(settings.read_bytes()) | {"model": "haiku"})
    home.run("statusline", "uninstall")
    assert json.loads(settings.read_bytes()) == {"model": "haiku"}


@pytest.mark.parametrize("setting", ["text", {"type": "command", "command": "x backtrail-statusline.py | rev"}])
@pytest.mark.posix("a POSIX shell, without which `statusline install` refuses")
def test_a_setting_that_is_not_understood_is_left_alone(home, setting):
    settings = home.write("settings.json", {"statusLine": setting})
    assert "left as it is" in home.run("statusline", "install", exit_code=1).output
    assert json.loads(settings.read_bytes()) == {"statusLine": setting}
