from contextlib import suppress
from typing import TYPE_CHECKING

import click

from backtrail.cli._output import say, say_gaps, say_heading, say_json, say_wrapped
from backtrail.cli._reading import filter_options, format_option, say_csv
from backtrail.errors import BacktrailError
from backtrail.lenses.display import printable

if TYPE_CHECKING:
    from backtrail.lenses.definitions import Lens
    from backtrail.lenses.reports import Report

_TERMINAL_ROWS = 40
# These change how a lens counts, and narrow nothing.
_OPTIONS = ("include_self", "hours")
_PARAMETERS = {
    "include_self": "With 1, count calls to Backtrail's own MCP tools too.",
    "hours": "Look back this many hours from each time that a limit was reached.",
    "path": "Only files whose path contains this.",
    "fingerprint": "Only the secret with this fingerprint.",
    "incident": "Only the incident with this id.",
    "compaction": "The compaction with this id.",
    "version": "Only this version.",
}


class _LensCommand(click.Command):
    """With a lens's name, --help describes that lens."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Click shows the help before it has looked at any argument.
        ctx.meta["lens"] = self.make_parser(ctx).parse_args(list(args))[0].get("name")
        return super().parse_args(ctx, args)

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from backtrail.lenses.catalog import all_lenses, find_lens
        from backtrail.lenses.questions import HOW_TO_GET, tabs_of
        from backtrail.places import DataFolder

        if not isinstance(name := ctx.meta.get("lens"), str) or name == "all":
            super().format_help(ctx, formatter)
            return
        lens = find_lens(DataFolder.default(), name)
        formatter.write_usage(f"{ctx.command_path} {lens.name}", "[OPTIONS]")
        example = f"Example: backtrail lens {lens.name}" + " --days 7" * lens.takes("days")
        with formatter.indentation():
            for paragraph in filter(None, [lens.title, lens.description, HOW_TO_GET.get(lens.needs), example]):
                formatter.write_paragraph()
                formatter.write_text(printable(paragraph))
        options = {option.name: record for option in self.params if (record := option.get_help_record(ctx))}
        options["by"] = ("--by WHAT", f"The view: {', '.join(lens.by)}.")
        own = [(f"-p {name} VALUE", _PARAMETERS.get(name, "")) for name in lens.parameters if name not in options]
        with formatter.section("Options"):
            formatter.write_dl([*(options[name] for name in options if name == "form" or lens.takes(name or "")), *own])
        if tabs := [tab for tab in tabs_of(lens, all_lenses(DataFolder.default())) if tab.name != lens.name]:
            with formatter.section("More on this question"):
                formatter.write_dl([(tab.name, tab.title) for tab in tabs])


@click.command("lens", cls=_LensCommand)
@click.argument("name", required=False)
@format_option
@filter_options
@click.option(
    "--by", metavar="WHAT", help="One row for each: usage takes day, week, month, project, model, session, home."
)
@click.option("--top", metavar="N", help="The first N rows only.")
@click.option("-p", "--param", "params", nargs=2, multiple=True, metavar="NAME VALUE", help="A lens's own parameter.")
def command(name: str | None, form: str, params: tuple[tuple[str, str], ...], **filters: str | None) -> None:
    """Answer a question: what the agent did, cost, limits, secrets and more.

    A lens is one ready-made question. Without a NAME this lists them, and `all` runs every one.
    `backtrail lens NAME --help` describes one.

    Example: backtrail lens usage --project shop --days 7
    """
    from backtrail.index.database import read_index
    from backtrail.lenses.catalog import all_lenses, find_lens, lens_faults
    from backtrail.lenses.questions import tabs_of, without_data
    from backtrail.lenses.reports import run_lens
    from backtrail.places import DataFolder

    folder = DataFolder.default()
    known = all_lenses(folder)
    given = {key: value for key, value in [*filters.items(), *params] if value}
    if name is None:
        if given:
            raise click.UsageError("Filters need a lens to work on: name one, or `all`.")
        waiting = {lens.name for lens in known.values() if lens.needs}
        # The list is also for someone who has no index yet.
        with suppress(BacktrailError), read_index(folder) as db:
            waiting = without_data(db, known.values())
        _list(known, waiting, form)
        for fault in lens_faults(folder):
            say(fault, err=True)
        return
    if name == "all" and form == "csv":
        raise click.UsageError("CSV holds one table: name one lens.")
    lenses = list(known.values()) if name == "all" else [find_lens(folder, name)]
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
        tabs = [] if name == "all" else tabs_of(lenses[0], known, without_data(db, tabs_of(lenses[0], known)))
    _print(reports, form, faults, tabs, several=name == "all")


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


def _list(lenses: "dict[str, Lens]", waiting: set[str], form: str) -> None:
    from backtrail.lenses.questions import contents

    if form == "json":
        say_json(
            [
                {"lens": name, "question": lens.title, "group": lens.group, "tab_of": lens.tab_of}
                for name, lens in lenses.items()
            ]
        )
        return
    listed = contents(lenses, waiting)
    width = max(len(tabs[0].name) for questions in listed.groups.values() for tabs in questions)
    for group, questions in listed.groups.items():
        say_heading(group)
        for lens, *tabs in questions:
            say_wrapped(f"  {lens.name:{width}}  {lens.title}", hanging=width + 4)
            if tabs:
                say_wrapped(f"  {'':{width}}  also {', '.join(tab.name for tab in tabs)}", dim=True, hanging=width + 9)
        say()
    if listed.waiting:
        say_heading("No data yet")
        for how, needy in listed.waiting.items():
            say_wrapped(f"  {', '.join(lens.name for lens in needy)}", hanging=2)
            say_wrapped(f"    {how}", dim=True, hanging=4)
        say()
    say_wrapped("`backtrail lens NAME` gives the answer, and `backtrail lens NAME --help` describes the lens.")


def _print(reports: "list[Report]", form: str, faults: list[str], tabs: "list[Lens]", several: bool) -> None:
    from backtrail.cli._lens_table import say_report
    from backtrail.lenses import exports
    from backtrail.lenses.gaps import Gap

    gaps = [*map(Gap, faults), *exports.merged_gaps(reports)] if several else reports[0].not_measured
    if form == "json":
        answers = [report.as_json() for report in reports]
        say_json({"lenses": answers, "not_measured": [gap.as_json() for gap in gaps]} if several else answers[0])
    elif form == "csv":
        say_csv(exports.as_csv(reports[0]), gaps)
    elif form == "md":
        say("\n\n".join([*map(exports.markdown_section, reports), exports.markdown_gaps(gaps)]))
    else:
        for report in reports:
            say_report(report, tabs)
        say_gaps(gaps)
