"""The parts of the manual that are made from the source. The pages call this through cog; `make docs` runs them."""

import inspect
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any

import click

from backtrail.cli import cli
from backtrail.derived.runner import create_derived
from backtrail.index.schema import create_schema
from backtrail.lenses.definitions import Lens, built_in_lenses
from backtrail.lenses.metadata import DATABASE, bundled_metadata
from backtrail.lenses.questions import contents
from backtrail.parser.registry import installed_parsers
from datasette_backtrail.mcp_shim.server import TOOLS
from datasette_backtrail.mcp_shim.sql_tool import sql

ROOTS = {
    "claude": "A Claude home",
    "codex": "[A Codex home](codex.md#what-is-read)",
    "books": "[A folder of books](books.md#where-books-are-found)",
    "harness plugins": "[A harness's plugins](rules.md#declaring-chains)",
    "project skill chains": "[A project's chains](rules.md#declaring-chains)",
    "user skill chains": "[Your own chains](rules.md#declaring-chains)",
    "neo": "`~/.neo`, `~/.harnesster`",
    "scope-repo": "[A repo](scope.md#the-repo-file)",
    "worktree": "[A session's folder](projects.md)",
}
PROVENANCE = ("source_id", "source_line", "source_offset")


def commands() -> str:
    contexts = list(command_contexts())
    listing = [[link(c.command_path), help_of(c)[0]] for c in contexts if c.command_path.count(" ") <= 1]
    return page(table(["Command", "Does"], listing), *map(command_section, contexts))


def command_contexts(context: click.Context | None = None) -> Iterator[click.Context]:
    context = context or click.Context(cli, info_name="backtrail")
    yield context
    if isinstance(group := context.command, click.Group):
        for name in group.list_commands(context):
            if command := group.get_command(context, name):
                yield from command_contexts(click.Context(command, context, name))


def help_of(context: click.Context) -> list[str]:
    return [" ".join(part.split()) for part in inspect.cleandoc(context.command.help or "").split("\n\n")]


def command_section(context: click.Context) -> str:
    path, command = context.command_path, context.command
    arguments = [piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]"]
    options = [option.get_help_record(context) for option in command.params if isinstance(option, click.Option)]
    return page(
        f"{'###' if path.count(' ') > 1 else '##'} {path}",
        *(
            f"```sh\n{part.removeprefix('Example: ')}\n```" if part.startswith("Example: ") else prose(part)
            for part in help_of(context)
        ),
        f"Usage: `{path} {' '.join(arguments)}`" if arguments else "",
        table(["Option", "Means"], ([f"`{flags}`", prose(means)] for flags, means in filter(None, options))),
    )


def lenses() -> str:
    groups = contents(built_in_lenses(), waiting=()).groups
    questions = [tabs for listed in groups.values() for tabs in listed]
    listing = [[link(lens.name), lens.title, ", ".join(link(tab.name) for tab in tabs)] for lens, *tabs in questions]
    sections = (page(f"## {name}", *(lens_section(lens) for tabs in groups[name] for lens in tabs)) for name in groups)
    return page(table(["Lens", "Question", "Its other tabs"], listing), *sections)


def lens_section(lens: Lens) -> str:
    figures: dict[str, list[str]] = {}
    for column, grade in lens.grades.items():
        figures.setdefault(grade, []).append(column)
    return page(
        f"### {lens.name}",
        f"**{lens.title}** {prose(lens.description)}",
        f"Parameters: {names(lens.parameters)}." if lens.parameters else "",
        table(["Figures", "Grade"], ([names(columns), prose(grade)] for grade, columns in figures.items())),
        "NOT measured:",
        "\n".join(f"- {prose(line)}" for line in lens.not_measured),
    )


def tables() -> str:
    shown = shown_tables()
    return page(" · ".join(map(link, shown)), *(table_section(name, columns) for name, columns in shown.items()))


def shown_tables() -> dict[str, list[str]]:
    """The columns of each table and view that the site lists."""
    with closing(sqlite3.connect(":memory:")) as db:
        create_schema(db, installed_parsers())
        create_derived(db)
        rows = db.execute("""select name from pragma_table_list
                             where type in ('table', 'view') and name not glob 'sqlite_*' and name not glob '*_fts_text'
                             order by name""").fetchall()
        return {name: columns_in(db, name) for (name,) in rows if not table_metadata(name).get("hidden")}


def columns_in(db: sqlite3.Connection, name: str) -> list[str]:
    return [column[0] for column in db.execute(f"select * from {name}").description]


def table_metadata(name: str) -> dict[str, Any]:
    return dict(bundled_metadata()["databases"][DATABASE]["tables"].get(name, {}))


def table_section(name: str, columns: list[str]) -> str:
    about = table_metadata(name)
    has_provenance = set(PROVENANCE) <= set(columns)
    listed = names(column for column in columns if not (has_provenance and column in PROVENANCE))
    return page(
        f"## {name}",
        prose(about["description"]),
        f"Columns: {listed}{', and provenance' if has_provenance else ''}.",
        table(["Column", "Means"], ([f"`{column}`", prose(text)] for column, text in about.get("columns", {}).items())),
    )


def claimed_files() -> str:
    claims = {claim for parser in installed_parsers().all for claim in parser.claims}
    ordered = sorted(claims, key=lambda claim: (list(ROOTS).index(claim.root), claim.globs))
    rows = ([ROOTS[c.root], names(c.globs), f"`{c.kind}`", c.change.name.lower()] for c in ordered)
    return page(table(["Below", "Files", "Kind in `sources`", "Changes as a"], rows))


def mcp_tools() -> str:
    rows = (
        [
            f"`{tool.__name__}`",
            names(list(inspect.signature(tool).parameters)[1:]),
            prose(inspect.getdoc(tool) or ""),
        ]
        for tool in (*TOOLS, sql)
    )
    return page(table(["Tool", "Parameters", "Gives"], rows))


def never_measured() -> str:
    return page("\n".join(f"- {prose(line)}" for line in bundled_metadata()["plugins"]["backtrail"]["never_measured"]))


def page(*blocks: str) -> str:
    return "\n\n".join(block.strip() for block in blocks if block) + "\n"


def table(headings: list[str], rows: Iterable[list[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (headings, *rows)]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]]) if lines[1:] else ""


def prose(text: str) -> str:
    """Plain text as Markdown. What stands between backticks is code already."""
    return re.sub(r"(`[^`]*`)|([<*$]|__)", lambda found: found[1] or f"\\{found[2]}", " ".join(text.split()))


def names(given: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in given)


def link(heading: str) -> str:
    return f"[`{heading}`](#{heading.replace(' ', '-')})"
