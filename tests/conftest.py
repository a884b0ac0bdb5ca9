import os
import sys
import sysconfig
import time
from pathlib import Path
from unittest import SkipTest
from unittest.mock import Mock

import pytest
from hypothesis import HealthCheck, settings

from support.homes import Home

pytest_plugins = ["support.browsers"]

# The same examples in every run, however slow the machine.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

if os.name == "nt":
    # Wine 8 crashes in this call. Without it, `shutil` copies files by itself.
    vars(sys.modules["_winapi"]).pop("CopyFile2", None)


def move_into(home, patch):
    for name in list(os.environ):
        if name.startswith(("XDG_", "HARNESS_", "CLAUDE", "CODEX_", "BACKTRAIL_UNATTENDED", "WSL_", "ANTHROPIC_")):
            patch.delenv(name)
    # Messages name the command as it must be typed, which depends on whether it is found.
    patch.setenv("PATH", os.pathsep.join([os.environ.get("PATH", os.defpath), sysconfig.get_path("scripts")]))
    patch.setenv("HOME", str(home))
    patch.setenv("USERPROFILE", str(home))
    patch.setenv("CLAUDE_CONFIG_DIR", str(home / ".claude"))
    patch.setenv("CODEX_HOME", str(home / ".codex"))
    patch.setenv("BACKTRAIL_HOME", str(home / "store"))


@pytest.fixture(autouse=True)
def scratch_home(tmp_path_factory, monkeypatch):
    """No test can reach the real Claude home, Codex home or the real data folder."""
    home = tmp_path_factory.mktemp("home").resolve()
    move_into(home, monkeypatch)
    monkeypatch.setenv("TZ", "UTC")
    if os.name == "posix":
        time.tzset()
    return home


@pytest.fixture(autouse=True)
def skip_what_windows_lacks(monkeypatch):
    """Backtrail itself makes none of these calls, so a test that does is about something that Windows does not have."""
    if os.name == "nt":
        for owner, name, reason in [
            (time, "tzset", "Windows cannot change the zone of one process"),
            (os, "mkfifo", "Windows has no FIFOs"),
            (Path, "symlink_to", "on Windows, making a symbolic link takes a privilege"),
        ]:
            # Unlike pytest's own kind of skip, this one is caught where pytest tries to link a temporary folder.
            monkeypatch.setattr(owner, name, Mock(side_effect=SkipTest(reason)), raising=False)


def pytest_configure(config):
    config.addinivalue_line("markers", "posix(needs): skipped on Windows, which lacks what the test needs")


def pytest_runtest_setup(item):
    if os.name == "nt" and (mark := item.get_closest_marker("posix")):
        pytest.skip(f"needs {mark.args[0]}")


@pytest.fixture(scope="session", autouse=True)
def scratch_home_for_wider_fixtures(tmp_path_factory):
    home = tmp_path_factory.mktemp("session-home").resolve()
    with pytest.MonkeyPatch.context() as patch:
        move_into(home, patch)
        yield


@pytest.fixture
def home(scratch_home):
    return Home(scratch_home / ".claude")
