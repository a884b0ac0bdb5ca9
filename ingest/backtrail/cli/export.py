import hashlib
import os
from pathlib import Path

import click

from backtrail.cli._output import say
from backtrail.cli._reading import complete_session, current_index
from backtrail.errors import BacktrailError

_FORMS = {".html": "html", ".htm": "html", ".md": "md"}


@click.group("export")
def command() -> None:
    """Write files that others can use without Backtrail.

    Example: backtrail export session 0e7b2a37 -o bug.html
    """


@command.command("session")
@click.argument("given", metavar="ID", shell_complete=complete_session)
@click.option(
    "-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="FILE.html or FILE.md."
)
@click.option("--turns", metavar="FIRST-LAST", help="These turns only, as `backtrail read` numbers them.")
@click.option("--no-tool-output", is_flag=True, help="Leave out what tools and commands printed.")
@click.option("--hide-home", is_flag=True, help="Write ~ for home folders, and for /root if the session ran as root.")
def session(given: str, output: Path, turns: str | None, no_tool_output: bool, hide_home: bool) -> None:
    """Write a session as one HTML or Markdown file, with secrets masked, and print the file's SHA-256.

    Example: backtrail export session 0e7b2a37 -o bug.html --turns 12-40 --hide-home
    """
    from backtrail.conversation.ids import locate
    from backtrail.export.as_text import MARK
    from backtrail.export.files import exported
    from backtrail.export.session import Wishes, parse_turns, session_text
    from backtrail.places import DataFolder

    if (form := _FORMS.get(output.suffix.lower())) is None:
        raise click.UsageError("The file's name must end in .html or .md, which decides its format.")
    wishes = Wishes(*parse_turns(turns or "1-"), tool_output=not no_tool_output, hide_home=hide_home)
    with current_index() as (db, gaps):
        content = exported(db, DataFolder.default(), session_text(db, locate(db, given), wishes), form)
    for gap in gaps:
        say(f"Not in the file: {gap.text}", err=True)
    try:
        if output.is_file():
            with output.open("rb") as existing:
                if existing.read(len(MARK)) not in (MARK.encode(), b""):
                    raise BacktrailError(f"{output} exists, and is not an earlier export. Choose another name.")
        output.write_bytes(content)
    except OSError as error:
        raise BacktrailError(f"Cannot write {output}: {error.strerror}.") from error
    say(f"{hashlib.sha256(content).hexdigest()}  {output}")
    say("The secrets that Backtrail found are masked. Read the file before you pass it on.", err=True)


@command.command("numbers")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--as", "person", required=True, metavar="NAME", help="Your name in the team's reports.")
def numbers(folder: Path, person: str) -> None:
    """Write your calls, costs and counts as Parquet for team reports, with no prompt, command, title or path.

    Example: backtrail export numbers /mnt/team/usage --as alice
    """
    from backtrail.export.numbers import REPORTS, export_numbers

    with current_index() as (db, gaps):
        # The team has to read these, which our usual mask would prevent. The folder decides who gets in.
        private = os.umask(0o002)
        try:
            written = export_numbers(db, folder, person)
        finally:
            os.umask(private)
    for gap in gaps:
        say(f"Not in the files: {gap.text}", err=True)
    for path, rows in written.items():
        say(f"{rows:>11,} rows  {path}")
    say(f"For the reports, run this in that folder: duckdb < {REPORTS}")
