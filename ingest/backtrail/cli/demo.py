import click

from backtrail.cli._site_options import DEFAULT_PORT, PORT, no_open_option


@click.command("demo")
@click.option("--port", type=PORT, metavar="N", help=f"The site's port: {DEFAULT_PORT} if it is free, or else any.")
@no_open_option
def command(port: int | None, no_open: bool) -> None:
    """Open the site on a made-up history, without reading or keeping yours.

    Example: backtrail demo
    """
    from backtrail.cli._serving import listen_or_explain, serve_sample
    from datasette_backtrail.server.app import PortTaken, listen

    try:
        listener = listen(DEFAULT_PORT) if port is None else listen_or_explain(port)
    except PortTaken:
        if port is not None:
            raise
        listener = listen(0)
    serve_sample(listener, open_browser=not no_open)
