"""Commands for the user to type. After only `make run`, ours is in .venv and not on their PATH."""

import os
import re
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


def quoted(word: str) -> str:
    """One argument of a command that is offered for copying."""
    return quoted_for_windows(word) if os.name == "nt" else shlex.quote(word)


def quoted_for_windows(word: str) -> str:
    """cmd, PowerShell and Git Bash share only double quotes. What one of them would act on there becomes a `?`."""
    if re.fullmatch(r"[\w./:=+-]+", word):
        return word
    harmless = re.sub('["\u201c-\u201e$`%!\r\n]', "?", word)
    # A last backslash would undo the closing quote.
    return '"' + re.sub(r"\\$", "/", harmless) + '"'


def path_note() -> str:
    """For whoever was just told to run `backtrail`. Empty if that works as it stands."""
    return "" if command() == NAME else f"`{NAME}` is not on your PATH. In its place, type: {command()}"
