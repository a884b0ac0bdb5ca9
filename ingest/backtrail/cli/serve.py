import click

from backtrail.cli._site_options import no_open_option, port_option


@click.command("serve")
@port_option
@no_open_option
def command(port: int, no_open: bool) -> None:
    """Open the site on this machine, and keep it up to date.

    Example: backtrail serve --port 8001 --no-open
    """
    from backtrail.cli._serving import serve_history

    serve_history(port, open_browser=not no_open)
