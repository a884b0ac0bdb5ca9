from typing import TYPE_CHECKING

import click

from backtrail.cli._output import default_format, say, say_gaps, say_heading, say_json, say_table
from backtrail.terminal import printable

if TYPE_CHECKING:
    from backtrail.lenses.definitions import Lens
    from backtrail.lenses.running import Report


@click.command("lens")
@click.argument("name", required=False)
@click.option("--format", "form", type=click.Choice(["table", "md", "json", "csv"]), default=default_format)
@click.option("--project", help="A project's path, or the end of it.")
@click.option("--since", metavar="DAY", help="The first day, such as 2026-03-01.")
@click.option("--until", metavar="DAY", help="The last day.")
@click.option("--days", metavar="N", help="The last N days only.")
@click.option("--top", metavar="N", help="The first N rows only.")
@click.option("-p", "--param", "params", nargs=2, multiple=True, metavar="NAME VALUE", help="A lens's own parameter.")
def command(name: str | None, form: str, params: tuple[tuple[str, str], ...], **filters: str | None) -> None:
    """Answer a question with one lens, or with `all`; without a name, list them.

    Example: backtrail lens usage --project shop --days 7
    """
    from backtrail.index.database import read_index
    from backtrail.lenses.definitions import all_lenses, find_lens
    from backtrail.lenses.running import run_lens
    from backtrail.places import DataFolder

    folder = DataFolder.default()
    if name is None:
        _list(list(all_lenses(folder).values()), form)
        return
    if name == "all" and form == "csv":
        raise click.UsageError("CSV holds one table: name one lens.")
    lenses = list(all_lenses(folder).values()) if name == "all" else [find_lens(folder, name)]
    given = {key: value for key, value in filters.items() if value} | dict(params)
    with read_index(folder) as db:
        reports = [run_lens(db, lens, given) for lens in lenses]
    _print(reports, form, several=name == "all")


def _list(lenses: "list[Lens]", form: str) -> None:
    if form == "json":
        say_json([{"lens": lens.name, "question": lens.title, "group": lens.group} for lens in lenses])
        return
    width = max(len(lens.name) for lens in lenses)
    for group in dict.fromkeys(lens.group for lens in lenses):
        say_heading(group)
        say("".join(f"  {lens.name:{width}}  {lens.title}\n" for lens in lenses if lens.group == group))


def _print(reports: "list[Report]", form: str, several: bool) -> None:
    from backtrail.lenses import exports

    gaps = exports.merged_gaps(reports) if several else reports[0].not_measured
    if form == "json":
        answers = [report.as_json() for report in reports]
        say_json({"lenses": answers, "not_measured": [gap.as_json() for gap in gaps]} if several else answers[0])
    elif form == "csv":
        click.echo("\r\n".join(map(printable, exports.as_csv(reports[0]).split("\r\n"))), nl=False)
        # CSV has no room for it, and a saved file must stay one table.
        say(exports.markdown_gaps(gaps), err=True)
    elif form == "md":
        say("\n\n".join([*map(exports.markdown_section, reports), exports.markdown_gaps(gaps)]))
    else:
        for report in reports:
            _print_table(report)
        say_gaps(gaps)


def _print_table(report: "Report") -> None:
    from backtrail.lenses import exports
    from backtrail.lenses.display import heading, shown

    say_heading(f"{report.lens.title} ({report.lens.name})")
    say("\n".join([exports.scope_line(report), *exports.total_lines(report), ""]))
    if not report.rows:
        say(report.lens.empty + "\n")
        return
    figures = [
        i for i, name in enumerate(report.columns) if any(isinstance(row[name], int | float) for row in report.rows)
    ]
    cells = [[shown(column, value) for column, value in row.items()] for row in report.rows]
    say_table(list(map(heading, report.columns)), cells, figures)
    say("\n".join([*exports.grade_lines(report), ""]))
