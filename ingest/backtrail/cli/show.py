import click

from backtrail.cli._output import say
from backtrail.errors import BacktrailError
from backtrail.places import DataFolder


@click.command("show")
@click.argument("location", metavar="FILE:LINE|ID")
@click.option("--version", type=click.IntRange(min=1), help="An earlier version of the file.")
@click.option("--raw", is_flag=True, help="The exact bytes, with secrets and control characters as they are.")
def command(location: str, version: int | None, raw: bool) -> None:
    """Print the archived line that a row gives as its evidence.

    FILE is a path, the end of one, a source id or the start of a session's id.

    ID is that of a tool call, a response, an incident, a record, a subagent or a session, or the start of it.

    Example: backtrail show 0e7b2a37:42
    """
    from backtrail.evidence import TOO_LONG, UnknownFile, open_evidence

    folder = DataFolder.default()
    name, colon, number = location.rpartition(":")
    if colon and not (name and number.isdecimal() and 0 < float(number) < 1e15):
        raise click.UsageError("Give FILE:LINE, with lines counted from 1.")
    with open_evidence(folder) as evidence:
        if not colon:
            name, number = _line_of(folder, location)
        try:
            file = evidence.find(name, version)
        except UnknownFile as unknown:
            try:
                path = evidence.find(_line_of(folder, name)[0]).path
            except BacktrailError:
                raise unknown from None
            file = evidence.find(path, version)
        if raw and (exact := next(evidence.exact_lines(file, int(number)), None)):
            click.echo(exact[2], nl=False)
            click.echo(b"")
        elif raw or not (lines := evidence.lines(file, int(number))):
            raise BacktrailError(f"Version {file.version} of {file.path} has no line {number}.")
        elif lines[0].text is TOO_LONG:
            raise BacktrailError(TOO_LONG)
        else:
            say(lines[0].text)


def _line_of(folder: DataFolder, given: str) -> tuple[str, str]:
    from backtrail.conversation.ids import line_of
    from backtrail.index.database import read_index

    with read_index(folder) as db:
        source_id, line = line_of(db, given)
    return str(source_id), str(line)
