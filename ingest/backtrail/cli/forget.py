from datetime import datetime

import click

from backtrail.errors import BacktrailError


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
    """Remove sessions from the archive and the index for good, after showing what will go.

    Example: backtrail forget --project ~/code/shop --before 2026-03-01
    """
    from contextlib import closing

    from backtrail.cli import _forgetting
    from backtrail.cli._output import say
    from backtrail.cli._progress import Bar
    from backtrail.cli._projects import archived_projects, project_path
    from backtrail.places import DataFolder
    from backtrail.privacy.choosing import Selection
    from backtrail.privacy.erasing import forget, preview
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
    if plan:
        _forgetting.say_plan(plan, in_full=dry_run)
        _forgetting.say_leftovers(plan, leftovers)
    else:
        say("The archive holds nothing that matches. Nothing was removed.")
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
        _forgetting.say_done(plan)
