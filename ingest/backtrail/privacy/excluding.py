"""Starting and lifting exclusions. The caller holds the lock, and ingests afterwards."""

from collections.abc import Callable, Iterable
from pathlib import Path

from backtrail.archive.appender import Appender
from backtrail.archive.scan import list_root
from backtrail.archive.store import Archive
from backtrail.errors import BacktrailError
from backtrail.parser.claims import Claims, Root
from backtrail.privacy.exclusions import EXCLUDED, LIFTED, Exclusions
from backtrail.privacy.withheld import Withheld


def exclude(archive: Archive, projects: Iterable[str]) -> None:
    for project in projects:
        if project not in Exclusions(archive).by_project:
            archive.note(EXCLUDED, {"project": project})


def lift(archive: Archive, project: str, claims_on: Callable[[str], Claims]) -> None:
    """The project's own files come in with the next pass. Its lines in shared files are put back here."""
    if project not in Exclusions(archive).by_project:
        raise BacktrailError(f"{project} is not among the exclusions. `backtrail exclusions` lists them.")
    archive.db.execute("begin immediate")
    archive.note(LIFTED, {"project": project})
    appender = Appender(archive, Withheld(archive))
    blanked = archive.files("replaced_at is null and id in (select file_id from chunks where disk_sha256 is not null)")
    by_path = {file.path: file for file in blanked}
    for root in {Root(file.root_kind, Path(file.root)) for file in blanked}:
        for found in list_root(root, claims_on(root.kind)).files:
            if found.path in by_path:
                appender.fill_blanks(by_path[found.path], found)
    archive.db.execute("commit")
