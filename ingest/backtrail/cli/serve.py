import click


@click.command("serve")
@click.option("--port", type=click.IntRange(0, 65535), default=7777, show_default=True)
@click.option("--no-open", is_flag=True, help="Do not open the browser.")
def command(port: int, no_open: bool) -> None:
    """Serve the site on this machine, and keep it current.

    Example: backtrail serve --port 8001 --no-open
    """
    import webbrowser

    from backtrail.ingest import ingest
    from backtrail.places import DataFolder
    from datasette_backtrail.app import create_app
    from datasette_backtrail.login import load_token, login_address
    from datasette_backtrail.server import create_server, listen
    from datasette_backtrail.site import Site

    folder = DataFolder.default()
    listener = listen(port)
    port = listener.getsockname()[1]
    ingest(folder)
    token = load_token(folder)
    click.echo(login_address(token, port))
    if not no_open:
        webbrowser.open(login_address(token, port))
    create_server(create_app(Site(folder), token, port)).run([listener])
