"""Finding the folders that hold books."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from backtrail.parser import Root, Surroundings
from backtrail.projects import path_of_its_system

BOOKS = "books"
"""The kind of root that holds `trace/`, `telemetry/` or both."""

_BOOK_NAMES = ("trace", "telemetry")
_HARNESS_NAMES = ("harness", ".harness")


def find_books(surroundings: Surroundings) -> Iterator[Root]:
    candidates = [surroundings.data_folder.state]
    for named in surroundings.named.get(BOOKS, []):
        candidates += folders_under(named)
    if surroundings.discover:
        candidates += [project / name / "state" for project in surroundings.projects for name in _HARNESS_NAMES]
        for variable, below in ("HARNESS_STATE_DIR", ""), ("HARNESS_DATA_ROOT", "state"):
            if value := os.environ.get(variable):
                candidates.append(Path(os.path.expanduser(value), below))
    for folder in sorted({os.path.realpath(folder) for folder in candidates if holds_books(folder)}):
        yield Root(BOOKS, Path(folder))


def folders_under(named: Path) -> list[Path]:
    """Where books may be, when a user names a project, a folder that holds `state/` or `trace/`, or `trace/` itself."""
    folders = [named, named / "state", *(named / name / "state" for name in _HARNESS_NAMES)]
    if named.name in _BOOK_NAMES and not any(map(holds_books, folders)):
        folders.append(named.parent)
    return folders


def holds_books(folder: Path) -> bool:
    return any(os.path.isdir(f"{folder}/{name}") for name in _BOOK_NAMES)


@cache
def project_of(root: str) -> str | None:
    """The project in which a harness keeps this folder. A project's two books may lie under different roots."""
    folder = path_of_its_system(root)
    return str(folder.parents[1]) if folder.name == "state" and folder.parent.name in _HARNESS_NAMES else None


def owner_of(root: str) -> str:
    """The folder with which a book comes and goes. While it exists, a book that is missing was deleted."""
    folder = path_of_its_system(root)
    return project_of(root) or str(folder.parent if folder.name == "state" else folder)
