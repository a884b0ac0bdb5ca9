"""The evidence page: an archived line, and how it stands to the disk and to other versions of its file."""

import hashlib
import sqlite3
from functools import partial
from typing import Any

from datasette import NotFound, Response

from backtrail.conversation import location_of
from backtrail.conversation.changes import read_change
from backtrail.evidence import Evidence, File, MaskedLine, open_evidence
from backtrail.index.rows import rows
from backtrail.lenses.display import printable
from backtrail.lenses.gaps import Gap
from backtrail.parser.claims import Unit
from backtrail.parser.comparing import is_compared, record_digest
from backtrail.parser.decoding import decode_record
from backtrail.parser.registry import installed_parsers
from backtrail.search.query import parse_query
from backtrail.search.snippets import with_matches
from datasette_backtrail.pages import Context, Routes, Visit, hookimpl, page
from datasette_backtrail.reader import diffs
from datasette_backtrail.reader.commands import digest_command
from datasette_backtrail.reader.records import LONGEST_RECORD, Image, RecordLayout, as_image, describe, images_in

NEIGHBOURS = 3
# Of a file that is read whole, such as a memory file.
LINES_AROUND = 300
_GAPS = [
    Gap("The archive shows what was on disk when Backtrail read it. A change made before then cannot be seen."),
    Gap("The SHA-256 is of the exact bytes, so it is not that of the text shown where secrets are masked."),
]
_MOST_DIFF_ROWS = 300


@page("evidence.html")
def archived_line(visit: Visit) -> Context:
    number = int(visit.part("line"))
    with open_evidence(visit.folder) as evidence:
        file = _file(evidence, visit.part("source"))
        is_log = evidence.unit(file) is Unit.LINES
        reach = NEIGHBOURS if is_log else LINES_AROUND
        first = max(number - reach, 1)
        around = evidence.lines(file, first, number - first + reach + 1)
        line = next((line for line in around if line.number == number), None)
        if line is None and (number != 1 or file.size):
            raise NotFound(f"Version {file.version} of {file.path} has no line {number}.")
        versions = evidence.versions(file)
        location = location_of(visit.db, file.id, number)
        return {
            "file": file,
            "number": number,
            "line": line,
            "around": around,
            "is_log": is_log,
            "source": next(iter(rows(visit.db, "select * from sources where id = ?", file.id)), None),
            "file_on_disk": evidence.file_on_disk(file),
            "line_on_disk": line and evidence.on_disk(file, line),
            "digest_command": digest_command(file.path, number if is_log else None),
            "versions": versions,
            **_line_history(visit.db, evidence, file, versions, number if is_log else 1),
            "location": location,
            "session": location
            and next(iter(rows(visit.db, "select * from sessions where id = ?", location.session_id)), None),
            "with_matches": partial(with_matches, query=parse_query(visit.argument("q")).loosened()),
            "tables": _tables_citing(visit, file.id, number),
            "describe": describe,
            "printable": printable,
            "longest_shown": LONGEST_RECORD,
            "about": ("sources",),
            "gaps": _GAPS,
            **(_record(line) if is_log else _whole_file(evidence, file)),
            **_comparison(evidence, file, versions, visit.argument("against")),
        }


@page("error.html")
def image(visit: Visit) -> Response:
    with open_evidence(visit.folder) as evidence:
        file = _file(evidence, visit.part("source"))
        found: list[Image | None]
        if evidence.unit(file) is Unit.LINES:
            _, _, raw = next(evidence.exact_lines(file, int(visit.part("line"))), (0, 0, b""))
            found = images_in(decode_record(raw)[0] or {}, visit.argument("result"))
        else:
            found = [as_image(evidence.exact_bytes(file))]
    number = int(visit.part("number"))
    if number >= len(found):
        raise NotFound("That line holds no such image.")
    if (shown := found[number]) is None:
        # The reader knows only that there is an image block. It takes this answer as one that cannot be shown.
        return Response("", status=204)
    return Response(shown.data, content_type=shown.media_type)


def _file(evidence: Evidence, source_id: str) -> File:
    file = evidence.file(int(source_id))
    if file is None:
        raise NotFound(f"The archive has no source {source_id}. It may have been forgotten.")
    return file


def _record(line: MaskedLine | None) -> Context:
    if line is None or line.record is None:
        return {"layout": None, "images": []}
    return {
        "layout": RecordLayout(line.record),
        "images": [n for n, found in enumerate(images_in(line.record)) if found],
    }


def _whole_file(evidence: Evidence, file: File) -> Context:
    data = evidence.exact_bytes(file)
    is_image = as_image(data) is not None
    return {
        "file_sha256": hashlib.sha256(data).hexdigest(),
        "images": [0] if is_image else [],
        "is_binary": is_image or (evidence.unit(file) is Unit.BYTES and b"\0" in data),
    }


def _tables_citing(visit: Visit, source_id: int, line: int) -> list[str]:
    tables = visit.cached("tables with provenance", lambda: _tables_with_provenance(visit.db))
    query = 'select 1 from "{}" where source_id = ? and source_line = ?'
    return [table for table in tables if visit.db.execute(query.format(table), [source_id, line]).fetchone()]


def _tables_with_provenance(db: sqlite3.Connection) -> list[str]:
    query = """select it.name from sqlite_master as it, pragma_table_info(it.name) as part
               where it.type = 'table' and part.name = 'source_line' order by 1"""
    return [name for (name,) in db.execute(query)]


@hookimpl
def register_routes() -> Routes:
    line = "(?P<source>[0-9]{1,15})/(?P<line>[0-9]{1,15})"
    return [(f"^/-/evidence/{line}$", archived_line), (f"^/-/image/{line}/(?P<number>[0-9]{{1,6}})$", image)]


def _line_history(db: sqlite3.Connection, evidence: Evidence, file: File, versions: list[File], number: int) -> Context:
    """`changes` are those made to this line. `differs_from` is an earlier version that does not have it so."""
    if len(versions) == 1:
        return {"changes": [], "differs_from": None}
    earlier = [version for version in versions if version.version < file.version]
    query = "select id from line_changes where later_source_id = ? and earlier_source_id = ? and earlier_line = ?"
    since = [id for version in versions for (id,) in db.execute(query, [version.id, file.id, number])]
    claim = installed_parsers().claim_of(file)
    is_indexed = db.execute("select 1 from sources where id = ? and indexed_bytes = ?", [file.id, file.size]).fetchone()
    made: list[int] = []
    if evidence.unit(file) is not Unit.LINES:
        own = _file_digest(evidence, file)
        other = next((version for version in reversed(earlier) if _file_digest(evidence, version) != own), None)
        made = [id for (id,) in db.execute("select id from line_changes where later_source_id = ?", [file.id])]
    else:
        own = next((record_digest(raw) for _, _, raw in evidence.exact_lines(file, number)), b"")
        if claim and is_compared(claim) and is_indexed:
            made = [id for version in (*earlier[1:], file) for id in _changes_giving(db, evidence, version, own)]
            other = None
        else:
            other = _version_without(evidence, file, earlier, own)
    changes: list[dict[str, Any]] = [read_change(db, id).row for id in (*made, *since)]
    if made:
        other = next((version for version in reversed(earlier) if version.version < changes[0]["version"]), other)
    return {"changes": changes, "differs_from": other}


def _file_digest(evidence: Evidence, file: File) -> bytes:
    return record_digest(evidence.exact_bytes(file).replace(b"\r\n", b"\n"))


def _changes_giving(db: sqlite3.Connection, evidence: Evidence, version: File, digest: bytes) -> list[int]:
    """A line stays a changed one in every later version that carries it along."""
    query = "select later_line, id from line_changes where later_source_id = ? and later_line is not null"
    changed = dict(map(tuple, db.execute(query, [version.id])))
    lines = evidence.exact_lines(version, min(changed)) if changed else ()
    return [changed[number] for number, _, raw in lines if number in changed and record_digest(raw) == digest]


def _version_without(evidence: Evidence, file: File, earlier: list[File], digest: bytes) -> File | None:
    """For a log that has no rows in `line_changes`. One that shares no line with this was rotated, not rewritten."""
    own = {record_digest(raw) for _, _, raw in evidence.exact_lines(file)}
    for version in reversed(earlier):
        theirs = {record_digest(raw) for _, _, raw in evidence.exact_lines(version)}
        if digest not in theirs and own & theirs:
            return version
    return None


def _comparison(evidence: Evidence, file: File, versions: list[File], against: str) -> Context:
    """With the version asked for, or else the one before, or else the one after."""
    others = [version for version in versions if version.id != file.id]
    if not others:
        return {"diff": None}
    usual = next((version for version in reversed(others) if version.version < file.version), others[0])
    other = next((version for version in others if str(version.version) == against), usual)
    old, new = sorted((file, other), key=lambda version: version.version)
    if evidence.unit(file) is not Unit.LINES:
        return {"old": old, "new": new, "diff": diffs.diff_texts(evidence.text(old), evidence.text(new))}

    def digests(version: File) -> list[bytes]:
        return [record_digest(raw) for _, _, raw in evidence.exact_lines(version)]

    def masked(version: File, index: int) -> str:
        return evidence.lines(version, index + 1)[0].text

    steps = list(diffs.steps(digests(old), digests(new)))
    return {
        "old": old,
        "new": new,
        "diff": diffs.diff(steps, partial(masked, old), partial(masked, new), _MOST_DIFF_ROWS),
    }
