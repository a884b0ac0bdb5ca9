"""Putting recovered bytes on the disk. For the terminal only."""

import os
import re
from pathlib import Path

from backtrail.errors import BacktrailError
from backtrail.places import is_forbidden_name, write_private


def write_new(target: Path, data: bytes) -> None:
    """The file is for its owner alone, since nothing in it is masked."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        write_private(target, [data])
    except OSError as error:
        if os.path.lexists(target) and isinstance(error, FileExistsError | PermissionError):
            raise BacktrailError(f"{target} exists, and was left as it is.") from error
        raise BacktrailError(f"Cannot write {target}: {error.strerror}.") from error


def place_in(folder: Path, recorded: str) -> Path:
    """Where a path from a record goes below `folder`. A record can hold anything."""
    names = [name for name in re.split(r"[/\\]", re.sub(r"^([A-Za-z]):", r"\1/", recorded)) if name]
    for name in names:
        # Git runs what its own folder tells it to.
        is_special = name in (".", "..") or name.lower() == ".git" or "\0" in name
        if is_special or is_forbidden_name(name):
            raise BacktrailError(f"Its path has the name {name!r}. Recover it alone, with -o FILE.")
    target = folder.joinpath(*names)
    if not names or not Path(os.path.realpath(target.parent)).is_relative_to(os.path.realpath(folder)):
        raise BacktrailError(f"{target} would lie outside {folder}.")
    return target
