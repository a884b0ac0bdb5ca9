from contextlib import closing
from pathlib import Path

import click

from backtrail.cli._output import say
from backtrail.errors import BacktrailError


@click.command("anchor")
@click.argument("folder", metavar="[DIR]", type=click.Path(path_type=Path), required=False)
def command(folder: Path | None) -> None:
    """Print a digest of each trace book, to keep on another machine.

    A trace book is a log of hook events, chained by hashes. Later, `verify --anchor` checks the books against the
    digest, which shows a change even if someone also rewrote the archive.

    Example: backtrail anchor > /media/usb/anchors.txt
    """
    from backtrail.books.commands import anchors_of
    from backtrail.books.report import latest_verdicts
    from backtrail.cli._progress import Bar
    from backtrail.index.database import read_index
    from backtrail.places import DataFolder

    data_folder = DataFolder.default()
    with closing(Bar()) as progress:
        anchors = anchors_of(data_folder, folder, progress)
    if not anchors:
        raise BacktrailError(f"There are no trace records to anchor{f' in {folder}' if folder else ''}.")
    for path, anchor in anchors.items():
        say(f"{anchor}  {path}")
    with read_index(data_folder) as db:
        for book in latest_verdicts(db, anchors)["books"]:
            if book["verdict"] == "broken":
                say(f"{book['path']} is already broken. The anchor is of the book as it is now.", err=True)
