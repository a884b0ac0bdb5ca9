"""Running the site from a terminal: for `backtrail`, `serve`, `demo` and `service run`."""

import os
import signal
import socket
import sqlite3
import sys
import tempfile
import threading
import time
import webbrowser
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from backtrail.archive.scan import Found, list_root
from backtrail.archive.store import read_archive
from backtrail.cli._output import say
from backtrail.cli._progress import offer_windows_homes, where_we_looked
from backtrail.cli._site_options import DEFAULT_PORT
from backtrail.daemon.processes import DAEMON, SITE, announced, running, running_site
from backtrail.daemon.scheduler import Scheduler
from backtrail.errors import BacktrailError
from backtrail.index.database import get_meta, read_index
from backtrail.invocation import path_note
from backtrail.parser import Surroundings
from backtrail.parser.claims import CLAUDE_HOME, Root
from backtrail.parser.registry import installed_parsers
from backtrail.places import UNATTENDED, DataFolder, cowork_homes, own_claude_homes
from backtrail.sample.store import ingest_sample
from datasette_backtrail.server.app import REALM, SAMPLE_REALM, PortTaken, create_app, create_server, listen, realm_at
from datasette_backtrail.server.login import HOST, load_token, login_address
from datasette_backtrail.server.site import Site

# A first pass that takes longer goes on behind the open site.
_SECONDS_FOR_FIRST_PASS = 3
# A pass whose first batch is less than this share of its work is sure to take longer.
_SHARE_OF_A_LONG_PASS = 0.05
_SECONDS_BETWEEN_TRIES = 2


def serve_history_or_sample(port: int, open_browser: bool) -> None:
    folder = DataFolder.default()
    if (up := running_site(folder)) and up.port and port in (DEFAULT_PORT, up.port):
        address = login_address(load_token(folder), up.port)
        say(f"Backtrail is already running, at {address}")
        if open_browser:
            webbrowser.open(address)
        return
    if _has_archived_something(folder) or _has_something_to_read(folder):
        serve_history(port, open_browser)
        return
    homes = " or ".join(map(str, own_claude_homes()))
    why = f"There is no history yet in {homes}." if homes else where_we_looked()
    say(f"{why} Name a Claude home with `backtrail ingest --claude-home DIR`. Here is the sample instead.")
    offer_windows_homes([])
    serve_sample(listen_or_explain(port), open_browser)


def _has_something_to_read(folder: DataFolder) -> bool:
    """A folder that cannot be read counts, so that the user hears of it."""
    parsers, homes = installed_parsers(), own_claude_homes()
    roots = [Root(CLAUDE_HOME, home) for home in homes + cowork_homes()]
    for parser in parsers.all:
        if parser.find_roots:
            with parsers.blaming(parser):
                roots += parser.find_roots(Surroundings(folder, homes, [], {}, discover=True))
    listings = (list_root(root, parsers.claims(root.kind)) for root in roots)
    return any(listing.unread or any(map(_is_history, listing.files)) for listing in listings)


def _is_history(found: Found) -> bool:
    return found.status.st_size > 0 and (found.root.kind != CLAUDE_HOME or found.claim.role is not None)


def listen_or_explain(port: int) -> socket.socket:
    """The sample's banner says to run `backtrail`, so the sample on the usual port must not be in the way."""
    with suppress(PortTaken):
        return listen(port)
    realm = realm_at(port)
    if realm == SAMPLE_REALM and port == DEFAULT_PORT:
        say(f"Backtrail's sample is running on port {port}, so this site takes another.")
        with suppress(PortTaken):
            return listen(port + 1)
        return listen(0)
    holders = {SAMPLE_REALM: "Backtrail's sample", REALM: "a Backtrail with another data folder"}
    holder = holders[realm] if realm else "another program"
    raise PortTaken(f"Port {port} is taken by {holder}. Stop that, or choose a free port with --port.")


def serve_history(port: int, open_browser: bool) -> None:
    folder = DataFolder.default()
    if any(process.port == port for process in running(folder)):
        raise BacktrailError(f"Backtrail is already running on port {port}. Run `backtrail` to open it.")
    _exit_cleanly_on_signals()
    with listen_or_explain(port) as listener, announced(folder, SITE, listener.getsockname()[1]):
        token = load_token(folder)
        _announce(listener, token)
        with Scheduler(folder) as scheduler:
            _wait_for_index(folder, scheduler)
            _run(Site(folder, scheduler=scheduler), listener, token, open_browser)


def serve_as_daemon(port: int) -> None:
    """What it prints goes to a log, so it prints no login address."""
    os.environ[UNATTENDED] = "1"
    folder = DataFolder.default()
    _exit_cleanly_on_signals()
    with Scheduler(folder) as scheduler, _listen_when_free(folder, port) as listener:
        token, port = load_token(folder), listener.getsockname()[1]
        with announced(folder, DAEMON, port):
            say(f"Backtrail is at http://{HOST}:{port}/. Run `backtrail` to log in.")
            _wait_for_index(folder, scheduler)
            _run(Site(folder, scheduler=scheduler), listener, token, open_browser=False)


def _listen_when_free(folder: DataFolder, port: int) -> socket.socket:
    """A site that was started by hand may have the port for a while. Ingests go on meanwhile."""
    with suppress(PortTaken):
        return listen(port)
    say(f"Port {port} is taken. The site will start when it is free.")
    with announced(folder, DAEMON):
        while True:
            time.sleep(_SECONDS_BETWEEN_TRIES)
            with suppress(PortTaken):
                return listen(port)


def serve_sample(listener: socket.socket, open_browser: bool) -> None:
    _exit_cleanly_on_signals()
    # Windows does not remove a file that one of the site's threads still has open.
    with listener, tempfile.TemporaryDirectory(prefix="backtrail-sample-", ignore_cleanup_errors=True) as scratch:
        folder = ingest_sample(Path(scratch).resolve(), datetime.now().astimezone())
        token = load_token(folder)
        _announce(listener, token)
        _run(Site(folder, is_sample=True), listener, token, open_browser)


def _has_archived_something(folder: DataFolder) -> bool:
    if not folder.archive.exists():
        return False
    with read_archive(folder) as archive:
        return archive.db.execute("select 1 from files").fetchone() is not None


def _wait_for_index(folder: DataFolder, scheduler: Scheduler) -> None:
    deadline = time.monotonic() + _SECONDS_FOR_FIRST_PASS
    while True:
        is_done = scheduler.first_pass_done.wait(0.1)
        try:
            with read_index(folder, even_if_outdated=True) as db:
                is_long = get_meta(db, "files_waiting") and get_meta(db, "share_read") < _SHARE_OF_A_LONG_PASS
                if is_done or is_long or time.monotonic() > deadline:
                    return
        except (BacktrailError, sqlite3.Error) as error:
            if is_done:
                raise BacktrailError("There is no index to serve.") from error


def _announce(listener: socket.socket, token: str) -> None:
    say(f"Backtrail is at {login_address(token, listener.getsockname()[1])}")
    say("Press Ctrl+C to stop it.")
    if note := path_note():
        say(note)


def _run(site: Site, listener: socket.socket, token: str, open_browser: bool) -> None:
    port = listener.getsockname()[1]
    server = create_server(create_app(site, token, port))
    if open_browser:
        # Some browsers do not return until they are closed.
        threading.Thread(target=webbrowser.open, args=[login_address(token, port)], daemon=True).start()
    server.run([listener])


def _exit_cleanly_on_signals() -> None:
    """So that the child process is stopped and the sample removed."""
    for name in "SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK":
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: sys.exit(0))
