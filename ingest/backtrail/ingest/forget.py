"""Forgetting as the writer does it: a pass before the plan is made, and one after it is carried out."""

from collections.abc import Callable

from backtrail.archive.store import Archive
from backtrail.errors import BacktrailError
from backtrail.index.database import read_index
from backtrail.ingest.one_pass import Progress, Request, ingest_locked, writing
from backtrail.parser.registry import installed_parsers
from backtrail.places import DataFolder
from backtrail.privacy.erase import erase, scrub
from backtrail.privacy.forget_plan import Plan, make_plan
from backtrail.privacy.leftovers import Leftovers, leftovers_of
from backtrail.privacy.selection import Selection

# How long a page or a query that is reading an old state of a store is given to finish.
READER_WAIT_SECONDS = 20


def preview(folder: DataFolder, choose: Callable[[], Selection], progress: Progress) -> tuple[Plan, Leftovers]:
    """Ingest, so that the plan covers what is only on disk so far, and then `choose` what to plan for."""
    with writing(folder, progress) as archive:
        ingest_locked(folder, archive, Request(), progress)
        selection = choose()
        with read_index(folder) as index:
            plan = make_plan(archive, index, installed_parsers(), selection)
            return plan, leftovers_of(plan, archive, installed_parsers())


def forget(folder: DataFolder, agreed: Plan, progress: Progress) -> bool:
    """False if a reader keeps the old pages alive for now; every later ingest tries to clear them."""
    with writing(folder, progress) as archive:
        if agreed:
            erase(archive, _brought_up_to_date(folder, archive, agreed, progress))
            # The tombstone makes the index stale, so this rebuilds it, and so would any later ingest.
            ingest_locked(folder, archive, Request(), progress)
        return scrub(folder, archive, READER_WAIT_SECONDS)


def _brought_up_to_date(folder: DataFolder, archive: Archive, agreed: Plan, progress: Progress) -> Plan:
    """The lock is not held while the user decides, so an ingest may have come between."""
    if archive.fact("revision") == agreed.revision:
        return agreed
    ingest_locked(folder, archive, Request(), progress)
    with read_index(folder) as index:
        plan = make_plan(archive, index, installed_parsers(), agreed.selection)
    if not plan.tombstones.sessions <= agreed.tombstones.sessions:
        raise BacktrailError("More sessions match than were shown. Nothing was forgotten; run this again.")
    return plan
