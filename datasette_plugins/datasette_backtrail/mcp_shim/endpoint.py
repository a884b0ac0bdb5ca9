"""/mcp on the site. The guard lets only the bearer token this far."""

import asyncio
import importlib
from typing import Any

from datasette import Request, Response

from datasette_backtrail.server.asgi import App, Receive, Scope, Send
from datasette_backtrail.server.guard import BEARER_ONLY_PATHS
from datasette_backtrail.server.site import Site


class McpEndpoint:
    def __init__(self, app: App, site: Site) -> None:
        self._app = app
        self._site = site
        self._server: Any = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The path as the guard reads it, so that no spelling of it gets here on a cookie.
        if scope["type"] != "http" or Request(scope, receive).path.rstrip("/") not in BEARER_ONLY_PATHS:
            await self._app(scope, receive, send)
        elif scope["method"] != "POST":
            await Response.text("MCP requests are sent with POST.", 405, {"allow": "POST"}).asgi_send(send)
        else:
            shim = await asyncio.to_thread(importlib.import_module, "datasette_backtrail.mcp_shim.server")
            self._server = self._server or shim.create_server(self._site.folder, None, self._why_stale)
            await shim.answer_request(self._server, scope, receive, send)

    def _why_stale(self) -> str | None:
        error = self._site.scheduler and self._site.scheduler.error
        return f"Whatever happened since the last ingest: the latest one failed. {error}" if error else None
