"""The options of every command that serves the site."""

import click

DEFAULT_PORT = 7777
PORT = click.IntRange(0, 65535)

port_option = click.option(
    "--port", type=PORT, metavar="N", default=DEFAULT_PORT, help=f"The site's port: {DEFAULT_PORT}, or 0 for any."
)
no_open_option = click.option("--no-open", is_flag=True, help="Do not open the browser.")
