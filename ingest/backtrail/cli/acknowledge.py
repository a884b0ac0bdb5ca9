from contextlib import closing

import click

from backtrail.cli._output import say


@click.command("acknowledge")
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--reason", required=True, help="Why it happened. Kept for good, and shown with the finding.")
def command(ids: tuple[str, ...], reason: str) -> None:
    """Record why a finding of `verify` happened. It stays visible, and the verdict stays as it is.

    Example: backtrail acknowledge 3f9c1a --reason "Restored from Monday's backup"
    """
    from backtrail.books.actions import acknowledge
    from backtrail.cli._progress import Bar
    from backtrail.places import DataFolder

    with closing(Bar()) as progress:
        for id in acknowledge(DataFolder.default(), ids, reason, progress):
            say(f"Acknowledged {id}.")
