"""Telling Claude Code about the MCP server. Only `claude mcp` touches .claude.json, which holds credentials."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from backtrail.daemon.programs import ask, own_command
from backtrail.index.own_calls import SERVER_NAME
from backtrail.places import DataFolder, is_gone

REMOVE = ("mcp", "remove", "--scope", "user", SERVER_NAME)


@dataclass(frozen=True)
class Registration:
    transport: str
    # None if it uses the default one.
    data_folder: str | None
    # Why it cannot work, if that is known.
    fault: str


def find_claude() -> str | None:
    usual = ("claude", Path.home() / ".local/bin/claude", Path.home() / ".claude/local/claude")
    found = (Path(name) for place in usual if (name := shutil.which(place)))
    # On Windows, Python 3.11 always looks in the current folder, which may be anyone's repository.
    return next((str(path.absolute()) for path in found if path.parent != Path()), None)


def add_arguments(folder: DataFolder) -> list[str]:
    # The name comes first, because --env takes every word up to the next option.
    where = f"BACKTRAIL_HOME={folder.path}"
    return ["mcp", "add", "--scope", "user", SERVER_NAME, "--env", where, "--", *own_command("mcp")]


def registration(claude: str) -> Registration | None:
    """What Claude Code prints may hold a token, so little of it is kept."""
    done = ask(claude, "mcp", "get", SERVER_NAME)
    if done.returncode:
        return None
    said = dict(re.findall(r"(?m)^\s*(Status|Type|Command|BACKTRAIL_HOME)[:=] ?(.*)$", done.stdout))
    # It tries to connect only in a folder that the user has trusted.
    fault = "Claude Code cannot connect to it" if "Failed" in said.get("Status", "") else ""
    if os.path.isabs(program := said.get("Command", "")) and is_gone(program):
        fault = f"its program, {program}, is gone"
    return Registration(said.get("Type", "stdio"), said.get("BACKTRAIL_HOME"), fault)
