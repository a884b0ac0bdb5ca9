"""Dismissing incidents. The reason cannot be derived, so it goes in the archive's journal."""

from collections.abc import Sequence

from backtrail.ids import whole_id
from backtrail.index.database import read_index
from backtrail.index.dismissals import DISMISSED
from backtrail.ingest.one_pass import Progress, Request, ingest_locked, writing
from backtrail.places import DataFolder


def dismiss(folder: DataFolder, ids: Sequence[str], reason: str | None, progress: Progress) -> dict[str, str]:
    """With no reason, open them again. An id may be cut short. Returns the titles by whole id.

    Nothing is ingested first, so that this covers no step taken since the user last looked.
    """
    with writing(folder, progress) as archive:
        with read_index(folder) as db:
            known = {row["id"]: row for row in db.execute("select id, session_id, steps, title from raised_incidents")}
        hint = "`backtrail lens incidents` lists each with its id."
        chosen = [known[whole_id(start, known, "incident", hint)] for start in ids]
        for row in chosen:
            archive.note(DISMISSED, {name: row[name] for name in ("id", "session_id", "steps")} | {"reason": reason})
        ingest_locked(folder, archive, Request(), progress)
        return {row["id"]: row["title"] for row in chosen}
