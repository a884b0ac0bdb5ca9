"""What the user is told about exclusions."""

import os
import shlex

from backtrail.archive.store import read_archive
from backtrail.cli._output import say
from backtrail.index.database import read_index
from backtrail.lenses.display import counted
from backtrail.places import DataFolder
from backtrail.privacy.belonging import is_within
from backtrail.privacy.exclusions import Exclusion, Exclusions


def exclusions_of(folder: DataFolder) -> list[Exclusion]:
    if not folder.archive.exists():
        return []
    with read_archive(folder) as archive:
        return Exclusions(archive).all()


def say_exclusion(folder: DataFolder, exclusion: Exclusion) -> None:
    project = exclusion.project
    kept_out = f" ({counted(len(exclusion.sessions), 'session')} so far)" if exclusion.sessions else ""
    say(f"Excluded, with all folders below it: {project}{kept_out}")
    if archived := _already_archived(folder, project):
        say(f"  What was archived before stays ({archived}). To remove it:")
        say(f"  backtrail forget --project {shlex.quote(project)}")
    elif not exclusion.sessions and not os.path.isdir(project):
        say("  No such folder is on this machine, and no session is known to have run in it. Check the path.")


def _already_archived(folder: DataFolder, project: str) -> str:
    tables = {"sessions": "session", "prompt_history": "typed prompt", "memory_files": "memory file"}
    counts = []
    with read_index(folder) as db:
        for table, noun in tables.items():
            rows = db.execute(f"select project, count(*) from {table} group by project")
            if count := sum(count for path, count in rows if is_within(path, project)):
                counts.append(counted(count, noun))
    return ", ".join(counts)
