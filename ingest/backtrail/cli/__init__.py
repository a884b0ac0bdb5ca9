"""The `backtrail` command. Each public module here holds one subcommand, as `command`."""

import importlib
import pkgutil
import re
from typing import Any

import click

from backtrail import __version__
from backtrail.cli._output import noting_the_command
from backtrail.cli._site_options import DEFAULT_PORT, no_open_option, port_option
from backtrail.errors import BacktrailError
from backtrail.lenses.display import printable
from backtrail.places import DataFolder

# For --help: the commands by task, the most used first.
TASKS = {
    "Look through your history": ("search", "sessions", "read", "lens", "summary", "serve", "demo"),
    "Get something back, or hand it over": ("recover", "blame", "export", "restore"),
    "Look closer": ("request", "show", "sql", "states", "tail", "dismiss"),
    "Set it up": ("setup", "status", "ingest", "hooks", "statusline", "service", "mcp", "scope", "completion"),
    "Look after the archive": ("backup", "check", "forget", "exclusions"),
    "Check that the logs were not changed": ("verify", "acknowledge", "anchor", "record"),
}


def _with_whole_summaries(command: click.Command) -> click.Command:
    """The first sentence of its help. Click would cut that off at the end of the line, but wraps one that is set."""
    command.short_help = re.split(r"(?<=\.) ", " ".join((command.help or "").split()))[0]
    for subcommand in getattr(command, "commands", {}).values():
        _with_whole_summaries(subcommand)
    return command


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return _with_whole_summaries(importlib.import_module(f"{__name__}.{cmd_name}").command)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        commands = {name: self.get_command(ctx, name) for name in self.list_commands(ctx)}
        summaries = {name: command.short_help or "" for name, command in commands.items() if command}
        others = sorted(summaries.keys() - {name for names in TASKS.values() for name in names})
        width = max(map(len, summaries))
        for task, names in {**TASKS, "Other": others}.items():
            if names:
                with formatter.section(task):
                    formatter.write_dl([(name.ljust(width), summaries[name]) for name in names])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        rest = super().parse_args(ctx, args)
        # Click does not show a group the arguments of its subcommand.
        ctx.meta["subcommand_arguments"] = list(rest)
        return rest

    def invoke(self, ctx: click.Context) -> Any:
        with noting_the_command():
            try:
                return super().invoke(ctx)
            except BacktrailError as error:
                raise click.ClickException(printable(str(error))) from error


@click.group("backtrail", cls=Commands, invoke_without_command=True, context_settings={"max_content_width": 100})
@click.version_option(__version__)
@port_option
@no_open_option
@click.pass_context
def cli(ctx: click.Context, port: int, no_open: bool) -> None:
    """Local, read-only forensics for Claude Code and Codex.

    Without a command, it reads your history and opens it in the browser. `backtrail COMMAND --help` describes a
    command, with an example.

    Example: backtrail --port 8001
    """
    if (folder := DataFolder.default()).is_read_only:
        from backtrail.cli._read_only import needs_a_copy, working_copy

        if needs_a_copy(folder, ctx.invoked_subcommand, ctx.meta["subcommand_arguments"]):
            ctx.with_resource(working_copy(folder))
    if ctx.invoked_subcommand is None:
        from backtrail.cli._serving import serve_history_or_sample

        serve_history_or_sample(port, open_browser=not no_open)
    elif no_open or port != DEFAULT_PORT:
        raise click.UsageError("Put --port and --no-open after the command.")
