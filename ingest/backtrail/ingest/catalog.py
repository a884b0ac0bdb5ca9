"""Mirroring the archive's list of files, and its journal, into the index."""

import json
import os
import sqlite3
from pathlib import Path

from backtrail.archive.appender import ROTATED
from backtrail.archive.store import Archive, File
from backtrail.errors import BacktrailError
from backtrail.index.database import get_meta, set_meta
from backtrail.masking import mask_json, mask_text
from backtrail.parser.claims import Change, Claim
from backtrail.parser.comparing import is_compared
from backtrail.parser.registry import Parsers
from backtrail.privacy.tombstones import FORGOTTEN_PARTS


def _rank_of(file: File, claim: Claim | None, copied_until: str | None) -> str:
    """Of the files that hold a record, the one whose rank sorts first owns it."""
    precedence = claim.precedence if claim else 9
    base_name = file.path.rpartition("/")[2]
    return f"{precedence} {copied_until or '0'} {base_name} {file.path} {10**9 - file.version}"


def is_behind(db: sqlite3.Connection, archive: Archive) -> bool:
    return bool(
        get_meta(db, "revision") != archive.fact("revision")
        or archive.journal(after=_last_journal_id(db))
        or db.execute("select 1 from sources where indexed_bytes < bytes").fetchone()
    )


def mirror(db: sqlite3.Connection, archive: Archive, parsers: Parsers) -> None:
    for file in archive.files("revision > ?", get_meta(db, "revision")):
        claim = parsers.claim_of(file)
        home = file.root if file.root_kind in parsers.homes else None
        _mirror_file(db, file, claim, home)
        _report_replacement(db, file, claim, home)
        if not file.size and file.version > 1 and claim and is_compared(claim):
            # An emptied file has no bytes to wait for, and must still be compared with the version before it.
            db.execute("update sources set indexed_bytes = -1 where id = ?", [file.id])
    db.execute("delete from problems where source_id is null")
    db.executemany(
        "insert into problems (path, kind, detail, home) values (?, ?, ?, (select home from sources where root = ?))",
        archive.db.execute("select path, kind, detail, root from unread order by path"),
    )
    mirror_journal(db, archive)
    set_meta(db, revision=archive.fact("revision"))


def demote(db: sqlite3.Connection, archive: Archive, parsers: Parsers, source_id: int, copied_until: str) -> set[int]:
    """Lower the rank of a file that turns out to hold copies. Returns the files that now own some of its rows."""
    path, known = db.execute("select path, copied_until from sources where id = ?", [source_id]).fetchone()
    if copied_until <= (known or ""):
        return set()
    overtaken: set[int] = set()
    for version in archive.files("path = ?", path):
        rank = _rank_of(version, parsers.claim_of(version), copied_until)
        rows = db.execute(
            """select distinct other.id
               from sources own
               cross join records mine on mine.source_id = own.id
               cross join records theirs on theirs.uuid = mine.uuid
               cross join sources other on other.id = theirs.source_id
               where own.id = ?1 and other.path != own.path and other.rank between own.rank and ?2""",
            [version.id, rank],
        )
        overtaken.update(other for (other,) in rows)
        db.execute("update sources set copied_until = ?, rank = ? where id = ?", [copied_until, rank, version.id])
    return overtaken


def mirror_journal(db: sqlite3.Connection, archive: Archive) -> None:
    for entry in archive.journal(after=_last_journal_id(db)):
        # A digest for every forgotten record would be of no use to a reader, and large.
        body = "{}" if entry.kind == FORGOTTEN_PARTS else json.dumps(mask_json(entry.body))
        db.execute("insert into journal values (?, ?, ?, ?)", [entry.id, entry.at, entry.kind, body])


def report_refused_yaml(db: sqlite3.Connection, path: Path) -> None:
    """For a file of the user's that is not archived."""
    db.execute("delete from problems where source_id is null and path = ?", [str(path)])
    if not os.path.exists(path):
        return
    # PyYAML takes a while to import, and few have such a file.
    from backtrail.parser.user_yaml import LARGEST, read_yaml

    try:
        with path.open("rb") as file:
            read_yaml(file.read(LARGEST + 1))
    except (BacktrailError, OSError) as error:
        detail = mask_text(f"It was not loaded: {getattr(error, 'strerror', error)}")
        db.execute("insert into problems (path, kind, detail) values (?, 'not_loaded', ?)", [str(path), detail])


def _last_journal_id(db: sqlite3.Connection) -> int:
    return int(db.execute("select coalesce(max(id), 0) from journal").fetchone()[0])


def _mirror_file(db: sqlite3.Connection, file: File, claim: Claim | None, home: str | None) -> None:
    copied_until = db.execute("select max(copied_until) from sources where path = ?", [file.path]).fetchone()[0]
    db.execute(
        """insert into sources (id, path, version, kind, role, state, bytes, modified_at, first_seen, home, root,
                                root_kind, copied_until, rank)
           values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
           on conflict (id) do update set path = excluded.path, version = excluded.version, state = excluded.state,
               bytes = excluded.bytes, modified_at = excluded.modified_at, rank = excluded.rank""",
        [
            file.id,
            file.path,
            file.version,
            claim and claim.kind,
            claim and claim.role,
            "replaced" if file.replaced_at else "gone" if file.gone_at else "on disk",
            file.size,
            file.modified_at,
            file.first_seen,
            home,
            file.root,
            file.root_kind,
            copied_until,
            _rank_of(file, claim, copied_until),
        ],
    )
    db.execute("update problems set path = ?1 where source_id = ?2 and path != ?1", [file.path, file.id])
    db.execute("insert or ignore into touched_sources values (?)", [file.id])


def _report_replacement(db: sqlite3.Connection, file: File, claim: Claim | None, home: str | None) -> None:
    db.execute("delete from problems where source_id = ? and source_line is null", [file.id])
    if not file.replaced_at or not claim:
        return
    if claim.change is Change.LOG:
        kind = "rewritten"
        detail = f"Bytes of version {file.version} were changed or removed on disk. Both versions are archived"
    elif claim.change is Change.ROTATING and not file.path.endswith(ROTATED):
        kind = "generation_lost"
        detail = "It was rotated away or rewritten between two ingests, so lines written in that time may be missing"
    else:
        return
    db.execute(
        "insert into problems (kind, path, detail, home, source_id) values (?, ?, ?, ?, ?)",
        [kind, file.path, detail, home, file.id],
    )
