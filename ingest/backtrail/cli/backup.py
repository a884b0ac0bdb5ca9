from pathlib import Path

import click

from backtrail.cli._output import say


@click.command("backup")
@click.argument("target", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path))
def command(target: Path) -> None:
    """Copy the archive to a new file, and check the copy. It is safe while Backtrail runs.

    Example: backtrail backup /media/usb/archive.db
    """
    from backtrail.archive.copies import back_up
    from backtrail.cli.check import say_check
    from backtrail.places import DataFolder

    folder = DataFolder.default()
    result = back_up(folder, target)
    say(f"Copied the archive to {target}. The copy is not masked, and `backtrail forget` does not reach it.")
    if others := [str(path) for path in (folder.state, folder.lenses) if path.exists()]:
        say(f"Keep a copy of {' and '.join(others)} with it.")
    say_check("The copy", result, "Run `backtrail check`, which repairs what it can, and then make a new copy.")
