"""Telling Claude Code about the MCP server. Only `claude mcp` touches .claude.json, which holds credentials."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from backtrail.own_calls import SERVER_NAME
from backtrail.places import DataFolder
from backtrail.service.programs import ask, own_command

REMOVE = ("mcp", "remove", "--scope", "user", SERVER_NAME)


@dataclass(frozen=True)
class Registration:
    transport: str
    connects: bool


def find_claude() -> str | None:
    usual = ("claude", Path.home() / ".local/bin/claude", Path.home() / ".claude/local/claude")
    return next((str(Path(found).absolute()) for place in usual if (found := shutil.which(place))), None)


def add_arguments(folder: DataFolder) -> list[str]:
    # The name comes first, because --env takes every word up to the next option.
    where = f"BACKTRAIL_HOME={folder.path}"
    return ["mcp", "add", "--scope", "user", SERVER_NAME, "--env", where, "--", *own_command("mcp")]


def registration(claude: str) -> Registration | None:
    """Claude Code starts the server to find out. What it prints may hold a token, so none of it is passed on."""
    done = ask(claude, "mcp", "get", SERVER_NAME)
    if done.returncode:
        return None
    transport = re.search(r"Type: (\w+)", done.stdout)
    return Registration(transport[1] if transport else "stdio", bool(re.search(r"Status:\W*Connected", done.stdout)))
