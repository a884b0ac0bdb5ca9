import click


@click.command("mcp")
@click.option("--all-projects", is_flag=True, help="Give the text of every project, and offer SQL.")
@click.option("--headers", is_flag=True, help="Print the running site's token for a headersHelper, and exit.")
def command(all_projects: bool, headers: bool) -> None:
    """Answer Claude Code's questions over MCP, on standard input and output.

    Example: claude mcp add --scope user backtrail -- backtrail mcp
    """
    import json
    import os
    from pathlib import Path

    from backtrail.errors import BacktrailError
    from backtrail.places import DataFolder
    from backtrail.service.processes import MCP, announced, running_site

    folder = DataFolder.default()
    if headers:
        from datasette_backtrail.login import load_token

        if running_site(folder) is None:
            # Whoever has taken the port in the meantime must not be sent the token.
            raise BacktrailError("The site is not running. Start it with `backtrail service install`.")
        click.echo(json.dumps({"Authorization": f"Bearer {load_token(folder)}"}))
        return

    from backtrail.upkeep.on_demand import OnDemand
    from datasette_backtrail.mcp_shim.server import create_server

    caller = None if all_projects else str(Path(os.environ.get("CLAUDE_PROJECT_DIR") or ".").resolve())
    with announced(folder, MCP):
        create_server(folder, caller, OnDemand(folder).refresh).run("stdio")
