"""The site as one application: Datasette with our plugins, /mcp and the guard, listening on loopback."""

import asyncio
import copy
import errno
import importlib
import mimetypes
import pkgutil
import socket
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import uvicorn
from datasette import Request, Response
from datasette.app import Datasette

from backtrail.errors import BacktrailError
from backtrail.lenses.metadata import DATABASE, bundled_metadata
from datasette_backtrail.server.asgi import App, Receive, Scope, Send, headers_of
from datasette_backtrail.server.datasette_internals import IndexDatabase, register_plugin
from datasette_backtrail.server.exports import Disclosure
from datasette_backtrail.server.guard import BEARER_ONLY_PATHS, Guard
from datasette_backtrail.server.login import HOST, PROJECT_HEADER
from datasette_backtrail.server.site import Site

HERE = Path(__file__).parents[1]
_WITHOUT_FIGURES = ("/-/freshness", "/-/assets/", "/-/static", "/favicon.ico")
# What a site calls itself when it asks for a login.
REALM, SAMPLE_REALM = "Backtrail", "Backtrail sample"
SETTINGS = {
    "allow_download": False,
    "suggest_facets": False,
    "sql_time_limit_ms": 10_000,
    "facet_time_limit_ms": 2000,
    "default_page_size": 50,
    "default_facet_size": 12,
    "max_csv_mb": 0,
}


def create_app(site: Site, token: str, port: int) -> App:
    app = CatchingUp(McpEndpoint(Disclosure(create_datasette(site).app(), site), site), site)
    return Guard(app, token, port, SAMPLE_REALM if site.is_sample else REALM)


def create_datasette(site: Site) -> Datasette:
    # Python asks the registry of Windows, which may call these plain text. A browser would then not use them.
    for kind, suffix in ("text/javascript", ".js"), ("text/css", ".css"), ("image/svg+xml", ".svg"):
        mimetypes.add_type(kind, suffix)
    for module in pkgutil.iter_modules([str(HERE / "plugins")], "datasette_backtrail.plugins."):
        register_plugin(importlib.import_module(module.name))
    datasette = Datasette(
        metadata=copy.deepcopy(bundled_metadata()),
        settings=SETTINGS,
        template_dir=str(HERE / "html"),
        static_mounts=[("-/assets", str(HERE / "assets"))],
    )
    datasette.remove_database("_memory")
    datasette.add_database(IndexDatabase(datasette, site.folder), DATABASE)
    datasette.backtrail = site
    return datasette


class CatchingUp:
    """A request waits for the figures that the latest ingests put off."""

    def __init__(self, app: App, site: Site) -> None:
        self._app = app
        self._site = site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._site.scheduler and scope["type"] == "http" and not scope["path"].startswith(_WITHOUT_FIGURES):
            await asyncio.to_thread(self._site.scheduler.catch_up)
        await self._app(scope, receive, send)


class McpEndpoint:
    """/mcp on the site. The guard lets only the bearer token this far."""

    def __init__(self, app: App, site: Site) -> None:
        self._app = app
        self._site = site
        # By the calling project. None is for a caller that may read all.
        self._servers: dict[str | None, Any] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The path as the guard reads it, so that no spelling of it gets here on a cookie.
        if scope["type"] != "http" or Request(scope, receive).path.rstrip("/") not in BEARER_ONLY_PATHS:
            await self._app(scope, receive, send)
        elif scope["method"] != "POST":
            await Response.text("MCP requests are sent with POST.", 405, {"allow": "POST"}).asgi_send(send)
        else:
            shim = await asyncio.to_thread(importlib.import_module, "datasette_backtrail.mcp_shim.server")
            named = headers_of(scope).get(PROJECT_HEADER.lower())
            caller = None if named is None else unquote(named)
            if caller not in self._servers:
                self._servers[caller] = shim.create_server(self._site.folder, caller, self._why_stale)
            await shim.answer_request(self._servers[caller], scope, receive, send)

    def _why_stale(self) -> str | None:
        error = self._site.scheduler and self._site.scheduler.error
        return f"Whatever happened since the last ingest: the latest one failed. {error}" if error else None


class PortTaken(BacktrailError):
    pass


def listen(port: int) -> socket.socket:
    """Port 0 takes any free one."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise PortTaken(f"Port {port} is taken.") from error
        raise BacktrailError(f"Port {port} cannot be used: {error.strerror}. Choose another with --port.") from error
    # Connections inherit this. Without it, a small answer's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def realm_at(port: int) -> str | None:
    """What the site on this port calls itself, if it is one of ours. It is told nothing."""
    with suppress(OSError, HTTPException), closing(HTTPConnection(HOST, port, timeout=3)) as connection:
        connection.request("HEAD", "/")
        said = connection.getresponse().getheader("www-authenticate")
        return next((realm for realm in (REALM, SAMPLE_REALM) if said == f'Bearer realm="{realm}"'), None)
    return None


def create_server(app: App) -> uvicorn.Server:
    # An access log would hold login tickets and whatever was searched for.
    config = uvicorn.Config(
        app,
        interface="asgi3",
        ws="none",
        access_log=False,
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=2,
    )
    return uvicorn.Server(config)
