"""NOT measured on every export, and CSV that a spreadsheet cannot run."""

import json
import re
import sqlite3
from collections.abc import Iterable
from urllib.parse import quote

from datasette import Request, Response
from datasette.utils import tilde_decode

from backtrail.errors import BacktrailError
from backtrail.lenses.coverage import Gap, fixed_gaps
from backtrail.lenses.exports import spreadsheet_safe
from backtrail.lenses.metadata import DATABASE
from datasette_backtrail.pages import with_index
from datasette_backtrail.server.asgi import App, Message, Receive, Scope, Send, headers_of, with_headers
from datasette_backtrail.server.site import Site

# A response that has this header has seen to its own NOT measured and its own CSV.
HEADER = "x-not-measured"
# A view adds the lines that only it knows to the list under this key of the scope.
OWN_GAPS = "backtrail.gaps"
# Shapes of JSON whose keys are the rows' own, or that have none.
_BARE_SHAPES = ("array", "arrayfirst", "object")
_CSV_FIELD = re.compile(r'"[^"]*(?:""[^"]*)*"|[^,\r\n]+')
_TABLE = re.compile(rf"/{DATABASE}/([^/.]+)")


def as_header(gaps: Iterable[Gap]) -> str:
    return json.dumps([gap.as_json() for gap in gaps], separators=(",", ":"))


def csv_headers(request: Request, name: str, gaps: Iterable[Gap]) -> tuple[dict[str, str], str]:
    """Headers and content type for CSV of our own. As in Datasette, `_dl` asks for a download."""
    headers = {HEADER: as_header(gaps)}
    if not request.args.get("_dl"):
        return headers, "text/plain; charset=utf-8"
    return {**headers, "content-disposition": f'attachment; filename="{quote(name)}.csv"'}, "text/csv; charset=utf-8"


def defused(csv_rows: str) -> str:
    def defuse(found: re.Match[str]) -> str:
        opening = '"' if found[0].startswith('"') else ""
        return opening + spreadsheet_safe(found[0].removeprefix(opening))

    return _CSV_FIELD.sub(defuse, csv_rows)


class Disclosure:
    def __init__(self, app: App, site: Site) -> None:
        self._app = app
        self._site = site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request({**scope, OWN_GAPS: []}, receive)
        if scope["path"] == "/-/patterns" or "_trace" in request.args:
            # Datasette's two debugging pages stand outside the frame, and so would have no NOT measured block.
            await Response.text("This site has no such page.", 404).asgi_send(send)
            return None
        if scope["path"].endswith((".json", ".csv")):
            send = _Export(self._site, request, send).send
        return await self._app(request.scope, receive, send)


class _Export:
    def __init__(self, site: Site, request: Request, send: Send) -> None:
        self._site, self._request, self._send = site, request, send
        self._start: Message = {}
        self._body = b""

    async def send(self, message: Message) -> None:
        self._start = self._start or message
        if HEADER in headers_of(self._start):
            await self._send(message)
        elif self._request.scope["path"].endswith(".csv"):
            await self._send_csv(message)
        elif message is not self._start:
            self._body += message.get("body", b"")
            if not message.get("more_body"):
                await self._send_json()

    async def _send_csv(self, message: Message) -> None:
        if message is self._start:
            message = with_headers(message, {HEADER: as_header(await self._gaps()), "content-length": None})
        elif self._start["status"] == 200:
            # Datasette sends whole rows.
            message = {**message, "body": defused(message.get("body", b"").decode()).encode()}
        await self._send(message)

    async def _send_json(self) -> None:
        gaps, body = await self._gaps(), self._body
        is_bare = self._request.args.get("_shape") in _BARE_SHAPES and self._start["status"] == 200
        if "next" in headers_of(self._start).get("link", "").rpartition(";")[2]:
            gaps.insert(0, Gap("This result is capped: it is one page of rows. The Link header leads to the next."))
        if not is_bare and body.startswith(b"{") and isinstance(envelope := json.loads(body), dict):
            envelope.setdefault("not_measured", [gap.as_json() for gap in gaps])
            body = json.dumps(envelope).encode()
        await self._send(with_headers(self._start, {HEADER: as_header(gaps), "content-length": None}))
        await self._send({"type": "http.response.body", "body": body})

    async def _gaps(self) -> list[Gap]:
        table = _TABLE.match(self._request.path)
        about = [tilde_decode(table[1])] if table else None
        try:
            known = await with_index(self._site, lambda db: self._site.not_measured(db, about))
        except (BacktrailError, sqlite3.Error):
            known = fixed_gaps()
        return [*self._request.scope[OWN_GAPS], *known]
