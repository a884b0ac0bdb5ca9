"""How current the index is, for a page and for the script that keeps asking."""

import sqlite3
from typing import NamedTuple

from backtrail.index.database import get_meta
from datasette_backtrail.server.site import Site


class Freshness(NamedTuple):
    # Differs once the index holds something else.
    edition: str = ""
    ingested_at: str | None = None
    files_waiting: int = 0
    # Of the bytes that the ingest set out to read.
    share_read: float = 0
    is_ingesting: bool = False
    error: str | None = None


def freshness(site: Site, db: sqlite3.Connection | None) -> Freshness:
    """`db` is None while the index cannot be read."""
    known = (
        Freshness(is_ingesting=site.scheduler.is_running, error=site.scheduler.error) if site.scheduler else Freshness()
    )
    if db is None:
        return known
    (last_note,) = db.execute("select max(id) from journal").fetchone()
    ingested_at = get_meta(db, "ingested_at")
    return known._replace(
        edition=f"{get_meta(db, 'basis')} {get_meta(db, 'generation')} {last_note} {ingested_at is not None}",
        ingested_at=ingested_at,
        files_waiting=get_meta(db, "files_waiting") or 0,
        share_read=get_meta(db, "share_read") or 0,
    )
