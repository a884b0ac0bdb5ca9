"""What Backtrail writes about sessions and projects outside its stores: the recorder's telemetry, and backups."""

import hashlib
from contextlib import suppress
from pathlib import Path

from backtrail.places import DataFolder

# In each folder of backups, the file that holds the path of the repository.
_LABEL = "repository.txt"


def own_logs(folder: DataFolder) -> list[Path]:
    """The recorder's telemetry. Its trace is a hash chain, and stays."""
    return sorted(path for path in (folder.state.resolve() / "telemetry").glob("*.jsonl*") if path.is_file())


def backup_folder(folder: DataFolder, repo: Path) -> Path:
    """Where copies of a repository's settings go, so that `forget` can tell whose they are."""
    path = folder.path / "backups" / hashlib.sha256(bytes(repo)).hexdigest()[:12]
    path.mkdir(parents=True, exist_ok=True)
    (path / _LABEL).write_bytes(bytes(repo))
    return path


def settings_backups(folder: DataFolder) -> dict[Path, str | None]:
    """Each with its repository, if that was noted."""
    labels = {path: path.with_name(_LABEL) for path in sorted((folder.path / "backups").rglob("*.bak"))}
    return {
        path: label.read_bytes().decode(errors="replace") if label.exists() else None for path, label in labels.items()
    }


def remove_backups(backups: list[Path]) -> None:
    for path in backups:
        path.unlink(missing_ok=True)
    for folder in {path.parent for path in backups}:
        (folder / _LABEL).unlink(missing_ok=True)
        with suppress(OSError):
            folder.rmdir()
