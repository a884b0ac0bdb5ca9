import click

from backtrail.cli._output import say
from backtrail.errors import BacktrailError


@click.command("show")
@click.argument("location", metavar="FILE:LINE")
@click.option("--version", type=click.IntRange(min=1), help="An earlier version of the file.")
@click.option("--raw", is_flag=True, help="The exact bytes, with secrets and control characters as they are.")
def command(location: str, version: int | None, raw: bool) -> None:
    """Print an archived line. FILE is a path, the end of one, or a source id.

    Example: backtrail show 0e7b2a37-0015-4549-a6fe-ba972ef8d6cd.jsonl:42
    """
    from backtrail.evidence import TOO_LONG, open_evidence
    from backtrail.places import DataFolder

    name, _, number = location.rpartition(":")
    if not name or not number.isdecimal() or not 0 < float(number) < 1e15:
        raise click.UsageError("Give FILE:LINE, with lines counted from 1.")
    with open_evidence(DataFolder.default()) as evidence:
        file = evidence.find(name, version)
        if raw and (exact := next(evidence.exact_lines(file, int(number)), None)):
            click.echo(exact[2], nl=False)
            click.echo(b"")
        elif raw or not (lines := evidence.lines(file, int(number))):
            raise BacktrailError(f"Version {file.version} of {file.path} has no line {number}.")
        elif lines[0].text is TOO_LONG:
            raise BacktrailError(TOO_LONG)
        else:
            say(lines[0].text)
