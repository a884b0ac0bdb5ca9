from pathlib import Path

import click

from backtrail.cli._output import say


@click.command("restore")
@click.argument("destination", metavar="DEST", type=click.Path(file_okay=False, path_type=Path))
@click.option("--session", metavar="ID", help="One session's files only. The start of its id is enough.")
@click.option("--version", type=click.IntRange(min=1), help="Of a rewritten file, this version, even if cut.")
@click.option("--home", type=click.Path(path_type=Path), help="Files from this home only.")
def command(destination: Path, session: str | None, version: int | None, home: Path | None) -> None:
    """Bring back transcripts and other archived files.

    They are written byte for byte and laid out like ~/.claude, with Codex's under codex/. It never overwrites. For a
    file of your own project, use `recover`.

    Example: backtrail restore ~/.claude --session 0e7b2a37
    """
    from backtrail.archive.restore import restore
    from backtrail.archive.store import read_archive
    from backtrail.lenses.display import counted
    from backtrail.parser.registry import installed_parsers
    from backtrail.places import DataFolder

    with read_archive(DataFolder.default()) as archive:
        restored = restore(archive, installed_parsers(), destination, session, version, home)
    already = f"; {len(restored.already_there):,} already there" if restored.already_there else ""
    say(f"Restored {counted(len(restored.written), 'file')} to {destination}{already}.")
    if restored.written:
        say("They are exact copies, so secrets in them are not masked.")
    for note in restored.other_versions:
        say(note)
    for advice in sorted(restored.how_to_resume):
        say(advice)
    for shortfall in restored.shortfalls:
        say(shortfall, err=True)
    if restored.shortfalls:
        raise SystemExit(1)
