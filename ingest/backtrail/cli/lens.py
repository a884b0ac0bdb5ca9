from typing import TYPE_CHECKING

import click

from backtrail.cli._output import default_format, say, say_gaps, say_heading, say_json, say_wrapped
from backtrail.errors import BacktrailError
from backtrail.lenses.display import printable

if TYPE_CHECKING:
    from backtrail.lenses.definitions import Lens
    from backtrail.lenses.reports import Report

_TERMINAL_ROWS = 40
# These change how a lens counts, and narrow nothing.
_OPTIONS = ("include_self", "hours")


@click.command("lens")
@click.argument("name", required=False)
@click.option("--format", "form", type=click.Choice(["table", "md", "json", "csv"]), default=default_format)
@click.option("--project", help="A project's path, or the end of it.")
@click.option("--session", metavar="ID", help="A session's id, or the start of it.")
@click.option("--home", metavar="DIR", help="The path of a Claude or Codex home, or the end of it.")
@click.option("--program", metavar="NAME", help="One program's sessions only: claude or codex.")
@click.option("--since", metavar="DAY", help="The first day, such as 2026-03-01.")
@click.option("--until", metavar="DAY", help="The last day.")
@click.option("--days", metavar="N", help="The last N days only.")
@click.option(
    "--by", metavar="WHAT", help="One row for each: usage takes day, week, month, project, model, session, home."
)
@click.option("--top", metavar="N", help="The first N rows only.")
@click.option("-p", "--param", "params", nargs=2, multiple=True, metavar="NAME VALUE", help="A lens's own parameter.")
def command(name: str | None, form: str, params: tuple[tuple[str, str], ...], **filters: str | None) -> None:
    """Answer a question with one lens, or with `all`; without a name, list them.

    Example: backtrail lens usage --project shop --days 7
    """
    from backtrail.index.database import read_index
    from backtrail.lenses.definitions import all_lenses, find_lens, lens_faults
    from backtrail.lenses.reports import run_lens
    from backtrail.places import DataFolder

    folder = DataFolder.default()
    given = {key: value for key, value in [*filters.items(), *params] if value}
    if name is None:
        if given:
            raise click.UsageError("Filters need a lens to work on: name one, or `all`.")
        _list(list(all_lenses(folder).values()), form)
        for fault in lens_faults(folder):
            say(fault, err=True)
        return
    if name == "all" and form == "csv":
        raise click.UsageError("CSV holds one table: name one lens.")
    lenses = list(all_lenses(folder).values()) if name == "all" else [find_lens(folder, name)]
    cap = _TERMINAL_ROWS if form == "table" and "top" not in given else None
    reports, faults = [], list(lens_faults(folder)) if name == "all" else []
    if name == "all":
        lenses, left_out = _taking(lenses, given)
        faults += left_out
    with read_index(folder) as db:
        for lens in lenses:
            taken = {key: value for key, value in given.items() if name != "all" or lens.takes(key)}
            try:
                reports.append(run_lens(db, lens, taken, cap, whole=form != "table"))
            except BacktrailError as error:
                if not (lens.own and name == "all"):
                    raise
                faults.append(str(error))
    _print(reports, form, faults, several=name == "all")


def _taking(lenses: "list[Lens]", given: dict[str, str]) -> "tuple[list[Lens], list[str]]":
    """The lenses that can heed every filter, and a line on the others."""
    lines: list[str] = []
    for key in given:
        if not any(lens.takes(key) for lens in lenses):
            raise BacktrailError(f"No lens takes {' together with '.join(given) if lines else key}.")
        if key not in _OPTIONS and (others := [lens.name for lens in lenses if not lens.takes(key)]):
            lines.append(f"These lenses do not take {key}, and were left out: {', '.join(others)}.")
            lenses = [lens for lens in lenses if lens.takes(key)]
    return lenses, lines


def _list(lenses: "list[Lens]", form: str) -> None:
    if form == "json":
        say_json([{"lens": lens.name, "question": lens.title, "group": lens.group} for lens in lenses])
        return
    width = max(len(lens.name) for lens in lenses)
    for group in dict.fromkeys(lens.group for lens in lenses):
        say_heading(group)
        for lens in lenses:
            if lens.group == group:
                say_wrapped(f"  {lens.name:{width}}  {lens.title}", hanging=width + 4)
        say()


def _print(reports: "list[Report]", form: str, faults: list[str], several: bool) -> None:
    from backtrail.cli._lens_table import say_report
    from backtrail.lenses import exports
    from backtrail.lenses.gaps import Gap

    gaps = [*map(Gap, faults), *exports.merged_gaps(reports)] if several else reports[0].not_measured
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
            say_report(report)
        say_gaps(gaps)
