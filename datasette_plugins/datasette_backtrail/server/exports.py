"""JSON and CSV: NOT measured on every export, and CSV that is whole and that a spreadsheet cannot run."""

import asyncio
import csv
import io
import json
import re
import sqlite3
import tempfile
from collections.abc import Iterable, Mapping
from typing import IO, Any
from urllib.parse import quote

from datasette import Request, Response
from datasette.utils import tilde_decode

from backtrail.errors import BacktrailError
from backtrail.lenses.display import shown, size
from backtrail.lenses.exports import spreadsheet_safe
from backtrail.lenses.gaps import Gap, fixed_gaps
from backtrail.lenses.metadata import DATABASE
from datasette_backtrail.server.asgi import App, Message, Receive, Scope, Send, headers_of, with_headers
from datasette_backtrail.server.datasette_internals import AsgiStream, prepare_connection
from datasette_backtrail.server.site import Site, site_of, with_index

# A response that has this header has seen to its own NOT measured and its own CSV.
HEADER = "x-not-measured"
_OWN_GAPS = "backtrail.gaps"
_IN_VIEW = "backtrail.in_view"
# Shapes of JSON whose keys are the rows' own, or that have none.
_BARE_SHAPES = ("array", "arrayfirst", "object")
_CSV_FIELD = re.compile(r'"[^"]*(?:""[^"]*)*"|[^,\r\n]+')
_TABLE = re.compile(rf"/{DATABASE}/([^/.]+)")
MOST_CSV_BYTES = 2 * 10**9


def own_gaps(request: Request) -> list[Gap]:
    """A view adds to this list the NOT measured lines that only it knows."""
    # A plugin's request through `datasette.client` has not passed `Disclosure`.
    gaps: list[Gap] = request.scope.setdefault(_OWN_GAPS, [])
    return gaps


def table_in_view(request: Request) -> dict[str, Any]:
    """The view of a table puts here the `filters` that it applied, and whether they pick `whole_sessions`."""
    in_view: dict[str, Any] = request.scope.setdefault(_IN_VIEW, {})
    return in_view


def gaps_of_table(site: Site, db: sqlite3.Connection, request: Request, table: str | None) -> list[Gap]:
    return site.not_measured(db, [table] if table else None, **table_in_view(request))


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
        request = Request({**scope, _OWN_GAPS: [], _IN_VIEW: {}}, receive)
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
        def read(db: sqlite3.Connection) -> list[Gap]:
            name = tilde_decode(found[1]) if (found := _TABLE.match(self._request.path)) else None
            # A canned query has a table's kind of address, but may read any table.
            is_table = db.execute("select 1 from sqlite_master where name = ?", [name]).fetchone()
            return gaps_of_table(self._site, db, self._request, name if is_table else None)

        try:
            known = await with_index(self._site, read)
        except (BacktrailError, sqlite3.Error):
            known = fixed_gaps()
        return [*own_gaps(self._request), *known]


async def export_csv(
    datasette: Any, request: Request, sql: str, values: Mapping[str, object], table: str | None = None
) -> AsgiStream:
    """Every row of a query. Datasette would stop at 1,000, and CSV has nowhere to say so."""
    site = site_of(datasette)

    def export(db: sqlite3.Connection) -> tuple[IO[str], list[Gap]]:
        gaps = gaps_of_table(site, db, request, table)
        prepare_connection(datasette, db)
        # Written out first, so that a query which fails halfway gives an error and not a short file.
        file = io.TextIOWrapper(tempfile.TemporaryFile(dir=site.folder.path), "utf-8", newline="")  # noqa: SIM115
        try:
            _write_rows(db, sql, values, file, with_header=request.args.get("_header") != "off")
        except BaseException:
            file.close()
            raise
        return file, gaps

    file, gaps = await with_index(site, export)

    async def stream(response: Any) -> None:
        with file:
            file.seek(0)
            while text := await asyncio.to_thread(file.read, 1 << 18):
                await response.write(text)

    name = tilde_decode(request.url_vars.get("table", DATABASE))
    headers, content_type = csv_headers(request, name, [*own_gaps(request), *gaps])
    return AsgiStream(stream, headers=headers, content_type=content_type)


def _write_rows(
    db: sqlite3.Connection, sql: str, values: Mapping[str, object], file: IO[str], with_header: bool
) -> None:
    writer, written = csv.writer(file), 0
    try:
        cursor = db.execute(sql, values)
        if with_header:
            writer.writerow(_safe(column[0]) for column in cursor.description or ())
        for row in cursor:
            written += writer.writerow(map(_safe, row))
            if written > MOST_CSV_BYTES:
                raise BacktrailError(f"This export would be over {size(MOST_CSV_BYTES)}. Ask for fewer rows.")
    except sqlite3.Error as error:
        raise BacktrailError(f"The query could not be run: {error}.") from error


def _safe(value: object) -> object:
    if isinstance(value, bytes):
        return shown("", value)
    return spreadsheet_safe(value) if isinstance(value, str) else value
