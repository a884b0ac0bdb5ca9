from datetime import datetime
from pathlib import Path

import click

from backtrail.cli._site_options import DEFAULT_PORT, PORT, no_open_option
from backtrail.errors import BacktrailError


@click.command("demo")
@click.option("--port", type=PORT, metavar="N", help=f"The site's port: {DEFAULT_PORT} if it is free, or else any.")
@no_open_option
@click.option(
    "--into",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write the sample into this new folder instead, to try other commands on it.",
)
def command(port: int | None, no_open: bool, into: Path | None) -> None:
    """Open the site on a made-up history, without reading or keeping yours.

    Example: backtrail demo
    """
    if into:
        if port is not None:
            raise click.UsageError("--into opens no site, so it takes no --port.")
        _keep_sample(into.resolve())
        return
    from backtrail.cli._serving import listen_or_explain, serve_sample
    from datasette_backtrail.server.app import PortTaken, listen

    try:
        listener = listen(DEFAULT_PORT) if port is None else listen_or_explain(port)
    except PortTaken:
        if port is not None:
            raise
        listener = listen(0)
    serve_sample(listener, open_browser=not no_open)


def _keep_sample(scratch: Path) -> None:
    from backtrail.cli._output import say
    from backtrail.sample.store import ingest_sample

    try:
        scratch.mkdir(parents=True, exist_ok=True)
        if any(scratch.iterdir()):
            raise BacktrailError(f"{scratch} is not empty. Name a new folder for the sample.")
        folder = ingest_sample(scratch, datetime.now().astimezone())
    except OSError as error:
        raise BacktrailError(f"Cannot write the sample to {scratch}: {error.strerror}.") from error
    folder.working_copy_mark.touch()
    say(f"To run commands on the sample, set BACKTRAIL_HOME to {folder.path}")
    say("Nothing of your own history is added there. Unset it to go back to your own.")
