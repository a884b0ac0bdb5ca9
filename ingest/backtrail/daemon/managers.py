"""Having systemd or launchd keep the daemon running for this user."""

import json
import os
import plistlib
import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from backtrail.daemon.programs import ask, own_command, own_environment, tell
from backtrail.errors import BacktrailError
from backtrail.hooks.settings_file import replace_file
from backtrail.places import DataFolder

_UNIT = """\
[Unit]
Description=Backtrail, local forensics for Claude Code

[Service]
ExecStart={command}
Environment={environment}
Restart=on-failure
RestartSec=10
UMask=0077
NoNewPrivileges=yes

[Install]
WantedBy=default.target
"""


def daemon_command(port: int) -> list[str]:
    return own_command("service", "run", "--port", str(port))


class Manager(ABC):
    name: str
    file: Path
    # Where the daemon's messages are.
    log: str

    def install(self, folder: DataFolder, port: int) -> None:
        """Also restarts a daemon that is running, which may be of an older release."""
        try:
            folder.create()
            replace_file(self.file, self.definition(daemon_command(port), own_environment(folder)))
        except OSError as error:
            raise BacktrailError(f"Cannot write {error.filename}: {error.strerror}.") from error
        self.start()

    @abstractmethod
    def definition(self, command: Sequence[str], environment: Mapping[str, str]) -> bytes: ...

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def uninstall(self) -> None: ...


class Systemd(Manager):
    name = "systemd"
    log = "`journalctl --user -u backtrail`"

    def __init__(self) -> None:
        config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        self.file = config / "systemd" / "user" / "backtrail.service"

    def definition(self, command: Sequence[str], environment: Mapping[str, str]) -> bytes:
        settings = [f"{name}={value}" for name, value in environment.items()]
        return os.fsencode(_UNIT.format(command=_unit_words(command), environment=_unit_words(settings)))

    def start(self) -> None:
        tell("systemctl", "--user", "daemon-reload")
        tell("systemctl", "--user", "enable", self.file.name)
        tell("systemctl", "--user", "restart", self.file.name)

    def uninstall(self) -> None:
        tell("systemctl", "--user", "disable", "--now", self.file.name)
        self.file.unlink(missing_ok=True)
        tell("systemctl", "--user", "daemon-reload")


class Launchd(Manager):
    name = "launchd"
    _LABEL = "local.backtrail"

    def __init__(self) -> None:
        self.file = Path.home() / "Library" / "LaunchAgents" / f"{self._LABEL}.plist"
        self.log = str(Path.home() / "Library" / "Logs" / "backtrail.log")

    @property
    def _domain(self) -> str:
        return f"gui/{os.getuid()}"

    def definition(self, command: Sequence[str], environment: Mapping[str, str]) -> bytes:
        return plistlib.dumps(
            {
                "Label": self._LABEL,
                "ProgramArguments": list(command),
                "EnvironmentVariables": dict(environment),
                "RunAtLoad": True,
                "KeepAlive": {"SuccessfulExit": False},
                "Umask": 0o077,
                "StandardOutPath": self.log,
                "StandardErrorPath": self.log,
            }
        )

    def start(self) -> None:
        self._stop()
        tell("launchctl", "bootstrap", self._domain, str(self.file))

    def uninstall(self) -> None:
        self._stop()
        self.file.unlink(missing_ok=True)

    def _stop(self) -> None:
        """`bootout` may return before the job is gone, and `bootstrap` fails until it is."""
        target = f"{self._domain}/{self._LABEL}"
        ask("launchctl", "bootout", target)
        deadline = time.monotonic() + 10
        while ask("launchctl", "print", target).returncode == 0:
            if time.monotonic() > deadline:
                raise BacktrailError(f"launchd did not stop {self._LABEL}.")
            time.sleep(0.2)


def find_manager() -> Manager | None:
    """A container or WSL may have `systemctl` and no systemd to answer it."""
    if shutil.which("launchctl"):
        return Launchd()
    if shutil.which("systemctl") and ask("systemctl", "--user", "show-environment").returncode == 0:
        return Systemd()
    return None


def installed_manager() -> Manager | None:
    return next((manager for manager in (Systemd(), Launchd()) if manager.file.exists()), None)


def _unit_words(words: Sequence[str]) -> str:
    """systemd reads the escapes of JSON, and takes % to start a specifier."""
    return " ".join(json.dumps(word, ensure_ascii=False).replace("%", "%%") for word in words)
