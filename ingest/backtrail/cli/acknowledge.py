from contextlib import closing
from pathlib import Path

import click

from backtrail.cli._output import say


@click.command("acknowledge")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "all_in", metavar="DIR", type=click.Path(path_type=Path), help="Every open finding in DIR.")
@click.option("--reason", required=True, help="Why it happened. Kept for good, and shown with the finding.")
def command(ids: tuple[str, ...], all_in: Path | None, reason: str) -> None:
    """Record the reason for a break or gap that `verify` found.

    Give the finding's id. It stays visible, and the verdict stays as it is.

    Example: backtrail acknowledge 3f9c1a --reason "Restored from Monday's backup"
    """
    from backtrail.books.commands import acknowledge
    from backtrail.cli._progress import Bar
    from backtrail.places import DataFolder

    if not ids and not all_in:
        raise click.UsageError("Name a finding by its id, or a folder with --all.")
    with closing(Bar()) as progress:
        for id in acknowledge(DataFolder.default(), ids, all_in, reason, progress):
            say(f"Acknowledged {id}.")
