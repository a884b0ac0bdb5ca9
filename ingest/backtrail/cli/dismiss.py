from contextlib import closing

import click

from backtrail.cli._output import say


@click.command("dismiss")
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--reason", default="", help="Why it needs no more attention. Shown with the incident.")
@click.option("--undo", is_flag=True, help="Open a dismissed incident again.")
def command(ids: tuple[str, ...], reason: str, undo: bool) -> None:
    """Close an incident, and record why.

    That takes it off the overview. `backtrail lens incidents` gives the ids.

    Example: backtrail dismiss 3f9c1a --reason "I asked for that push"
    """
    from backtrail.cli._progress import Bar
    from backtrail.ingest.dismiss import dismiss
    from backtrail.places import DataFolder

    if undo == bool(reason.strip()):
        raise click.UsageError("Give either a --reason, which is kept with the incident, or --undo.")
    with closing(Bar()) as progress:
        titles = dismiss(DataFolder.default(), ids, reason.strip() or None, progress)
    for id, title in titles.items():
        say(f"{'Opened' if undo else 'Dismissed'} {id}: {title}")
