"""Exports of a visitor's own SQL. Datasette would stop at 1,000 rows, and CSV has nowhere to say so."""

import asyncio
import csv
import io
import sqlite3
import tempfile
from typing import IO, Any

from datasette import Request, Response
from datasette.renderer import json_renderer
from datasette.utils import InvalidSql, validate_sql_select
from datasette.utils.asgi import AsgiStream

from backtrail.errors import BacktrailError
from backtrail.lenses.coverage import Gap
from backtrail.lenses.display import shown, size
from backtrail.lenses.exports import spreadsheet_safe
from backtrail.lenses.metadata import DATABASE
from datasette_backtrail.disclosure import OWN_GAPS, csv_headers
from datasette_backtrail.pages import Routes, hookimpl, with_index
from datasette_backtrail.site import site_of

MOST_CSV_BYTES = 2 * 10**9


class _Values(dict[str, str]):
    """As in Datasette, a parameter that was not given is empty."""

    def __missing__(self, name: str) -> str:
        return ""


@hookimpl
def register_routes() -> Routes:
    return [(rf"^/{DATABASE}\.csv$", query_csv)]


@hookimpl
def register_output_renderer() -> dict[str, Any]:
    return {"extension": "json", "render": json_that_says_when_capped}


def json_that_says_when_capped(request: Request, data: dict[str, Any], view_name: str) -> Response:
    if data.get("truncated") and not data.get("table"):
        capped = f"This result is capped at {len(data['rows']):,} rows. The same query as CSV has them all."
        request.scope[OWN_GAPS].append(Gap(capped))
    return json_renderer(request.args, data, view_name)


async def query_csv(datasette: Any, request: Request) -> Response:
    site = site_of(datasette)

    def export(db: sqlite3.Connection) -> tuple[IO[str], list[Gap]]:
        # Written out first, so that a query which fails halfway gives an error and not a short file.
        file = io.TextIOWrapper(tempfile.TemporaryFile(dir=site.folder.path), "utf-8", newline="")  # noqa: SIM115
        try:
            _write_rows(db, request, file)
        except BaseException:
            file.close()
            raise
        return file, site.not_measured(db)

    file, gaps = await with_index(site, export)

    async def stream(response: Any) -> None:
        with file:
            file.seek(0)
            while text := await asyncio.to_thread(file.read, 1 << 18):
                await response.write(text)

    headers, content_type = csv_headers(request, DATABASE, gaps)
    return AsgiStream(stream, headers=headers, content_type=content_type)


def _write_rows(db: sqlite3.Connection, request: Request, file: IO[str]) -> None:
    sql, writer, written = request.args.get("sql", ""), csv.writer(file), 0
    try:
        validate_sql_select(sql)
        cursor = db.execute(sql, _Values({name: request.args[name] for name in request.args}))
        if request.args.get("_header") != "off":
            writer.writerow(_safe(column[0]) for column in cursor.description or ())
        for row in cursor:
            written += writer.writerow(map(_safe, row))
            if written > MOST_CSV_BYTES:
                raise BacktrailError(f"This export would be over {size(MOST_CSV_BYTES)}. Ask for fewer rows.")
    except (InvalidSql, sqlite3.Error) as error:
        raise BacktrailError(f"The query could not be run: {error}.") from error


def _safe(value: object) -> object:
    if isinstance(value, bytes):
        return shown("", value)
    return spreadsheet_safe(value) if isinstance(value, str) else value
