"""How another program starts Backtrail, and how Backtrail asks another program."""

import os
import subprocess
import sys
from pathlib import Path

from backtrail.errors import BacktrailError
from backtrail.places import DataFolder

_SECONDS = 60


def own_command(*arguments: str) -> list[str]:
    """It needs no PATH. -P keeps the working directory, which may be anyone's repository, off the import path."""
    return [sys.executable, "-P", "-m", "backtrail", *arguments]


def start_ingest(
    folder: DataFolder, *options: str, stdout: int | None = subprocess.DEVNULL, stderr: int | None = subprocess.DEVNULL
) -> "subprocess.Popen[str]":
    """In a child process, so that readers never wait on it."""
    return subprocess.Popen(
        own_command("ingest", "--stepwise", *options),
        env={**os.environ, "BACKTRAIL_HOME": str(folder.path)},
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        stderr=stderr,
        encoding="utf-8",
        errors="replace",
    )


def own_environment(folder: DataFolder) -> dict[str, str]:
    """What makes that command find the folders that this one does."""
    named = {name: os.environ.get(name) for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "HARNESS_STATE_DIR")}
    found = {name: str(Path(path).expanduser().absolute()) for name, path in named.items() if path}
    return {"BACKTRAIL_HOME": str(folder.path), **found}


def ask(*command: str) -> "subprocess.CompletedProcess[str]":
    try:
        # From the root, so that no project's settings have a say.
        return subprocess.run(
            command,
            cwd="/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise BacktrailError(f"{command[0]} did not answer within {_SECONDS} seconds.") from None
    except OSError as error:
        raise BacktrailError(f"{command[0]} could not be run: {error.strerror}.") from error


def tell(*command: str) -> None:
    done = ask(*command)
    if done.returncode:
        said = (done.stderr or done.stdout).strip() or f"status {done.returncode}"
        raise BacktrailError(f"`{' '.join(command[:3])}` failed: {said}")
