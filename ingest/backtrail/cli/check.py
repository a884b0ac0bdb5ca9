from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from backtrail.cli._output import say
from backtrail.lenses.display import counted, size

if TYPE_CHECKING:
    from backtrail.archive.copies import Check


@click.command("check")
@click.argument("copy", metavar="[FILE]", type=click.Path(exists=True, dir_okay=False, path_type=Path), required=False)
def command(copy: Path | None) -> None:
    """Check the archive, or a backup of it, for damage.

    It reads every byte, and in the archive it repairs what it can. It exits 0 only if the file is sound.

    Example: backtrail check /media/usb/archive.db
    """
    from backtrail.archive.copies import check
    from backtrail.cli._progress import Bar, say_repairs
    from backtrail.ingest.one_pass import repair_archive
    from backtrail.places import DataFolder

    folder = DataFolder.default()
    if not copy and folder.archive.exists() and not folder.is_read_only:
        with closing(Bar()) as progress:
            say_repairs(repair_archive(folder, progress))
    say_check(str(copy or folder.archive), check(folder, copy), "`backtrail restore` gives back whatever is sound.")


def say_check(subject: str, result: "Check", advice: str) -> None:
    for fault in result.faults:
        say(fault, err=True)
    if result.faults:
        say(f"{subject} is damaged. {advice}", err=True)
        raise SystemExit(1)
    say(f"{subject} is sound: all hashes hold, for {counted(result.versions, 'file version')} ({size(result.size)}).")
