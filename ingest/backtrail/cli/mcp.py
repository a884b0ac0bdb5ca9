import json
import os
from pathlib import Path
from urllib.parse import quote

import click

from backtrail.errors import BacktrailError
from backtrail.places import DataFolder


@click.command("mcp")
@click.option("--all-projects", is_flag=True, help="Give the text of every project, and offer SQL.")
@click.option("--headers", is_flag=True, help="Print the headers for the running site's /mcp, and exit.")
def command(all_projects: bool, headers: bool) -> None:
    """Let Claude Code ask about your history, over MCP.

    This is the server, on standard input and output. Claude Code starts it once you have added it.

    Example: claude mcp add --scope user backtrail -- backtrail mcp
    """
    folder = DataFolder.default()
    caller = None if all_projects else str(Path(os.environ.get("CLAUDE_PROJECT_DIR") or ".").resolve())
    if headers:
        click.echo(json.dumps(_headers(folder, caller)))
        return

    from backtrail.daemon.on_demand import OnDemand
    from backtrail.daemon.processes import MCP, announced
    from datasette_backtrail.mcp_shim.server import create_server

    with announced(folder, MCP):
        create_server(folder, caller, OnDemand(folder).refresh).run("stdio")


def _headers(folder: DataFolder, caller: str | None) -> dict[str, str]:
    """Another program that has the port must not be sent the token."""
    from backtrail.daemon.processes import running
    from datasette_backtrail.server.login import HOST, PROJECT_HEADER, load_token

    ours = [f"http://{HOST}:{process.port}/mcp" for process in running(folder) if process.port]
    if not ours:
        raise BacktrailError("The site is not running. Start it with `backtrail service install`.")
    # Claude Code tells its helper where the headers will go.
    if (asked := os.environ.get("CLAUDE_CODE_MCP_SERVER_URL", ours[0])) not in ours:
        raise BacktrailError(f"The site answers at {ours[0]}, so {asked} gets no token. Register that address.")
    limit = {PROJECT_HEADER: quote(os.fsencode(caller))} if caller else {}
    return {"Authorization": f"Bearer {load_token(folder)}", **limit}
