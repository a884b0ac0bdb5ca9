from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING

import click

from backtrail.cli._output import say, say_heading
from backtrail.errors import BacktrailError
from backtrail.invocation import quoted
from backtrail.lenses.display import counted, local_time, size

if TYPE_CHECKING:
    from backtrail.privacy.forget_plan import Plan
    from backtrail.privacy.leftovers import Leftovers
    from backtrail.privacy.selection import Session

_LISTED = 20
_LISTED_LEFTOVERS = 5


@click.command("forget")
@click.option("--session", "sessions", metavar="ID", multiple=True, help="A session. The start of its id is enough.")
@click.option("--project", metavar="PROJECT", help="Every session in this folder or below it, and its memory.")
@click.option(
    "--before",
    metavar="YYYY-MM-DD",
    type=click.DateTime(["%Y-%m-%d"]),
    help="Sessions that ended before this day began, in your time zone.",
)
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
@click.option("--yes", is_flag=True, help="Do not ask.")
def command(sessions: tuple[str, ...], project: str | None, before: datetime | None, dry_run: bool, yes: bool) -> None:
    """Remove sessions from Backtrail for good.

    It shows what will go, then removes it from both the archive and the index.

    Example: backtrail forget --project ~/code/shop --before 2026-03-01
    """
    from contextlib import closing

    from backtrail.cli._progress import Bar
    from backtrail.cli._projects import archived_projects, project_path
    from backtrail.ingest.forget import forget, preview
    from backtrail.places import DataFolder
    from backtrail.privacy.selection import Selection
    from backtrail.times import stored_time

    if not sessions and project is None and before is None:
        raise click.UsageError("Say what to forget: --session, --project or --before.")
    if "" in sessions:
        raise click.UsageError("--session cannot be empty.")
    if before and not 1970 < before.year < 9999:
        raise click.UsageError("--before must be a day such as 2026-03-01.")
    folder = DataFolder.default()
    if not folder.archive.exists():
        raise BacktrailError(f"There is no archive in {folder.path}, so there is nothing to forget.")

    def choose() -> Selection:
        path = None if project is None else project_path(project, archived_projects(folder))
        return Selection(sessions, path, stored_time(before.astimezone()) if before else None)

    with closing(Bar()) as bar:
        plan, leftovers = preview(folder, choose, bar)
    _say_left("Not examined, and left: files of a plugin that must be installed again first", leftovers.unclaimed)
    if plan:
        _say_plan(plan, in_full=dry_run)
        _say_leftovers(plan, leftovers)
    else:
        say(f"The archive holds nothing {'else ' * bool(leftovers.unclaimed)}that matches. Nothing was removed.")
    if dry_run:
        return
    if plan and not yes:
        click.confirm("Forget this? It cannot be undone.", abort=True)
    with closing(Bar()) as bar:
        scrubbed = forget(folder, plan, bar)
    if not scrubbed:
        raise BacktrailError(
            "No query can find it any more, but a program that has a store open keeps its old pages on disk. "
            "Close that program and run `backtrail ingest`."
        )
    if plan:
        _say_done(plan)


def _say_plan(plan: "Plan", in_full: bool) -> None:
    say_heading("This will go from the archive and the index")
    if plan.sessions:
        say(f"- {counted(len(plan.sessions), 'session')}:")
        with_transcripts_first = sorted(plan.sessions, key=lambda session: session.title is None)
        _say_list(map(_described, with_transcripts_first), len(plan.sessions) if in_full else _LISTED)
        if len(plan.sessions) > _LISTED and not in_full:
            say("    (--dry-run lists them all)")
    if plan.files:
        kinds = Counter({file.path: kind for file, kind in plan.files.items()}.values())
        by_kind = ", ".join(f"{kind} {count:,}" for kind, count in kinds.most_common())
        say(f"- {counted(kinds.total(), 'file')}, {size(sum(file.size for file in plan.files))}: {by_kind}.")
    if only_copies := len({file.path for file in plan.files if file.gone_at}):
        say(f"  No longer on disk, so this is the only copy: {counted(only_copies, 'file')}.")
    if plan.lines:
        say("- Lines of files that stay:")
        lines: Counter[str] = Counter()
        for file, spans in plan.lines.items():
            lines[file.path] = max(lines[file.path], len(spans))
        _say_list((f"{counted(count, 'line')} of {path}" for path, count in lines.most_common()), _LISTED)
    if plan.recorded:
        say(f"- {counted(len(plan.recorded), 'line')} of the recorder's telemetry in the data folder.")
    if plan.backups:
        say(f"- {counted(len(plan.backups), 'backup')} of the project's settings, made by `backtrail scope sync`.")
    if plan.notes:
        say("- The names of the project's own skills and agents, as noted for the scope lens.")
    say()


def _say_leftovers(plan: "Plan", left: "Leftovers") -> None:
    say_heading("This will be left")
    if left.on_disk:
        _say_left("The sources on disk, which Backtrail never changes and will not read back", left.on_disk)
    say("- Whatever the agent keeps that is not archived (such as debug logs), and your backups and exports.")
    if left.trace_records:
        say(f"- {counted(left.trace_records, 'chained trace record')}: removing one would break the chain.")
    if left.twins:
        _say_left("Sessions with the same records, where nothing says which is the copy", map(_described, left.twins))
        say("  To forget them too: backtrail forget " + " ".join(f"--session {quoted(s.id)}" for s in left.twins))
    if plan.unmatched_prompts:
        lines = counted(plan.unmatched_prompts, "line")
        say(f"- {lines} of prompt history from the same time and folder, with no session and no matching prompt.")
    _say_left("Backups made by `backtrail scope sync` that do not name their repository", left.backups)
    _say_left("Sessions that began before that day and went on after it", map(_described, left.straddling))
    _say_left("Files that other sessions or projects use too", sorted(plan.shared))
    _say_left("Memory, which belongs to its project and goes with --project", left.memory)
    _say_left("Other files archived from the project's folder", left.project_files)
    _say_left("Whatever lies past a damaged part of these archived files", sorted(plan.unreadable))
    say()


def _say_done(plan: "Plan") -> None:
    say("Forgotten. No later ingest will bring it back, even if a session is resumed or forked.")
    if plan.tombstones.sessions:
        later = "will be archived" if plan.selection.before else "will stay out too. To keep it, fork the session"
        say(f"If you resume a forgotten session, the new work {later}.")
    if (project := plan.selection.project) and not plan.selection.before and not plan.selection.sessions:
        say(f"To keep its future sessions out as well: backtrail ingest --exclude {quoted(project)}")


def _described(session: "Session") -> str:
    day = local_time(session.last_time).replace("T", " ").split()[0] if session.last_time else None
    title = " ".join((session.title or "(no transcript)").split())
    return "  ".join(filter(None, [session.id, day, session.project, title[:60] + "…" * (len(title) > 60)]))


def _say_left(what: str, items: Iterable[str]) -> None:
    if listed := list(items):
        say(f"- {what}:")
        _say_list(listed, _LISTED_LEFTOVERS)


def _say_list(items: Iterable[str], limit: int) -> None:
    listed = list(items)
    for item in listed[:limit]:
        say(f"    {item}")
    if len(listed) > limit:
        say(f"    and {len(listed) - limit:,} more")
