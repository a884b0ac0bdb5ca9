"""Every row of a query as CSV. Datasette would stop at 1,000, and CSV has nowhere to say so."""

import asyncio
import csv
import io
import sqlite3
import tempfile
from collections.abc import Mapping
from typing import IO, Any

from datasette import Request
from datasette.utils import escape_fts
from datasette.utils.asgi import AsgiStream

from backtrail.errors import BacktrailError
from backtrail.lenses.coverage import Gap
from backtrail.lenses.display import shown, size
from backtrail.lenses.exports import spreadsheet_safe
from backtrail.lenses.metadata import DATABASE
from datasette_backtrail.pages import with_index
from datasette_backtrail.server.not_measured import OWN_GAPS, csv_headers
from datasette_backtrail.server.site import Site

MOST_CSV_BYTES = 2 * 10**9


async def export_csv(
    site: Site, request: Request, sql: str, values: Mapping[str, object], table: str | None = None
) -> AsgiStream:
    def export(db: sqlite3.Connection) -> tuple[IO[str], list[Gap]]:
        # Written out first, so that a query which fails halfway gives an error and not a short file.
        file = io.TextIOWrapper(tempfile.TemporaryFile(dir=site.folder.path), "utf-8", newline="")  # noqa: SIM115
        db.create_function("escape_fts", 1, escape_fts)
        try:
            _write_rows(db, sql, values, file, with_header=request.args.get("_header") != "off")
        except BaseException:
            file.close()
            raise
        return file, site.not_measured(db, [table] if table else None)

    file, gaps = await with_index(site, export)

    async def stream(response: Any) -> None:
        with file:
            file.seek(0)
            while text := await asyncio.to_thread(file.read, 1 << 18):
                await response.write(text)

    headers, content_type = csv_headers(request, table or DATABASE, [*request.scope[OWN_GAPS], *gaps])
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
