import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command("completion")
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def command(ctx: click.Context, shell: str) -> None:
    """Print a script for Tab completion in your shell.

    It completes commands, options, sessions and projects.

    Example: backtrail completion zsh > ~/.backtrail-completion.zsh
    """
    click.echo(_SHELLS[shell](ctx.find_root().command, {}, "backtrail", "_BACKTRAIL_COMPLETE").source())
