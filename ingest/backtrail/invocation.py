"""How the user can start Backtrail. After only `make run`, the command is in .venv and not on their PATH."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from functools import lru_cache

NAME = "backtrail"


def command() -> str:
    """What to type in a shell, in any folder."""
    return _command(os.environ.get("PATH", os.defpath))


@lru_cache(maxsize=1)
def _command(search_path: str) -> str:
    if shutil.which(NAME, path=search_path):
        return NAME
    script = shutil.which(NAME, path=sysconfig.get_path("scripts"))
    words = [script] if script else [sys.executable, "-m", NAME]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def path_note() -> str:
    """For whoever was just told to run `backtrail`. Empty if that works as it stands."""
    return "" if command() == NAME else f"`{NAME}` is not on your PATH. In its place, type: {command()}"
