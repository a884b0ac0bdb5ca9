"""What forgetting leaves behind, so that the user can be told."""

import os
from contextlib import suppress
from dataclasses import dataclass

from backtrail.archive.store import Archive, DamagedChunk, File
from backtrail.parser.claims import COMPRESSED, Role, Unit
from backtrail.parser.owners import Ownership
from backtrail.parser.registry import Parsers
from backtrail.privacy.forget_plan import Plan
from backtrail.privacy.own_files import own_logs, settings_backups
from backtrail.privacy.selection import Session


@dataclass
class Leftovers:
    # The files that the archive copied, which Backtrail never changes.
    on_disk: list[str]
    trace_records: int
    # Sessions with the same records, where nothing says which is the copy.
    twins: list[Session]
    # Sessions that began before the date and went on after it.
    straddling: list[Session]
    # Memory that a forgotten session wrote, or that is still in force.
    memory: list[str]
    # Files read from the project's own folder, other than its trace.
    project_files: list[str]
    # Files that no installed parser claims, so that nothing says whose they are.
    unclaimed: list[str]
    # Copies of settings that `scope sync` made without noting of which repository.
    backups: list[str]


def leftovers_of(plan: Plan, archive: Archive, parsers: Parsers) -> Leftovers:
    files = [file for file in archive.files() if file not in plan.files]
    staying = {file: parsers.ownership(file.root_kind, file.root, file.name) for file in files}
    chained = {file: whose for file, whose in staying.items() if whose.role is Role.CHAINED_LOG}
    selection = plan.selection
    in_project = [file for file in staying if selection.has_root_of(file, staying[file]) and file not in chained]
    recorded = set(map(str, own_logs(archive.folder)))
    sources = [file for file in [*plan.files, *plan.lines] if file.path not in recorded]
    return Leftovers(
        on_disk=sorted({_as_on_disk(file.path) for file in sources if not file.replaced_at and not file.gone_at}),
        trace_records=_trace_records(plan, archive, chained),
        twins=[session for session in plan.spared if session.id in plan.twins],
        straddling=[
            session
            for session in plan.spared
            if selection.before and selection.covers(session.project, session.first_time)
        ],
        memory=sorted(
            {file.path for file in staying if _is_memory_left(plan, archive, file, staying[file])} - plan.shared
        ),
        project_files=sorted({file.path for file in in_project} - {file.path for file in plan.lines} - plan.shared),
        unclaimed=sorted({file.path for file, whose in staying.items() if not whose.claim and not whose.role}),
        backups=[
            str(path) for path, repo in settings_backups(archive.folder).items() if selection.project and not repo
        ],
    )


def _trace_records(plan: Plan, archive: Archive, chained: dict[File, Ownership]) -> int:
    records = set()
    for file, whose in chained.items():
        project = plan.selection.project if plan.selection.has_root_of(file, whose) else None
        with suppress(DamagedChunk):
            for _, _, line in archive.lines(file) if whose.claim and whose.claim.unit is Unit.LINES else ():
                owner = whose.of_line(line)
                of_session = not plan.tombstones.sessions.isdisjoint(owner.sessions)
                if line.strip() and (of_session or plan.selection.covers(project, owner.time)):
                    records.add(hash(line.strip()))
    return len(records)


def _is_memory_left(plan: Plan, archive: Archive, file: File, whose: Ownership) -> bool:
    if whose.role is not Role.MEMORY:
        return False
    if plan.selection.before and plan.selection.covers(None, file.modified_at):
        return True
    with suppress(DamagedChunk):
        return whose.session([archive.read(file)]) in plan.tombstones.sessions
    return False


def _as_on_disk(path: str) -> str:
    return path + COMPRESSED if not os.path.exists(path) and os.path.exists(path + COMPRESSED) else path
