"""Writing a book's verdict, files and findings into the index."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from backtrail.archive.store import File
from backtrail.books.archived import ArchivedBook
from backtrail.books.chain import Link
from backtrail.books.checkpoints import daily_name
from backtrail.books.findings import KINDS, Excerpt, Finding, verdict_of
from backtrail.books.folders import project_of
from backtrail.books.journal import Past
from backtrail.books.records import CHECKPOINT_NAME, TRACE_NAME
from backtrail.books.verifier import FileCheck
from backtrail.index.rows import insert_rows
from backtrail.masking import mask_text
from backtrail.masking.lines import mask_line
from backtrail.projects import repository
from backtrail.times import now

LONGEST_EXCERPT = 6000
_EXCERPTS = ("before", "was", "now", "after")


def checks(db: sqlite3.Connection, book: str) -> dict[str, FileCheck]:
    found = {}
    for name, result in db.execute("select name, result from book_checks where book = ?", [book]):
        fields = json.loads(result)
        fields |= {"end": Link(**fields["end"]), "findings": [Finding(**each) for each in fields["findings"]]}
        found[name] = FileCheck(**fields)
    return found


def remove_book(db: sqlite3.Connection, book: str) -> None:
    db.execute("delete from books where path = ?", [book])
    for table in "book_files", "book_checks", "findings":
        db.execute(f"delete from {table} where book = ?", [book])


def write_book(
    db: sqlite3.Connection, book: ArchivedBook, past: Past, checks: Sequence[FileCheck], findings: Mapping[str, Finding]
) -> None:
    remove_book(db, book.path)
    records, hashless = sum(check.records for check in checks), sum(check.hashless for check in checks)
    row = {
        "path": book.path,
        "verdict": verdict_of(findings.values(), records, hashless),
        "verified_at": now(),
        "findings": len(findings),
        "unacknowledged": len(findings.keys() - past.acknowledged.keys()),
        "records": records,
        "hashless_records": hashless,
        "files": sum(check.present for check in checks),
        "first_seen": min((file.first_seen for file in book.versions), default=past.state and past.state.at),
        "writer": "backtrail" if past.own else "harness",
        "from_archive": past.gone,
        "reread_at": past.verified and past.verified.at,
        "anchor": past.anchor and past.anchor.body["anchor"],
        "anchor_checked_at": past.anchor and past.anchor.at,
        "project": (folder := project_of(book.path)) and repository(folder),
    }
    insert_rows(db, "books", [row])
    insert_rows(db, "book_files", _file_rows(book, checks, list(findings.values())))
    insert_rows(db, "findings", [_finding_row(book, past, id, _masked(finding)) for id, finding in findings.items()])
    insert_rows(
        db, "book_checks", [{"book": book.path, "name": check.name, "result": _stored(check)} for check in checks]
    )


def trace_file_of(name: str) -> str:
    """A checkpoint counts as part of its day's file."""
    checkpoint = CHECKPOINT_NAME.fullmatch(name)
    return daily_name(checkpoint["day"]) if checkpoint else name


def _stored(check: FileCheck) -> str:
    findings = [asdict(_masked(finding)) for finding in check.findings]
    return json.dumps(vars(check) | {"end": vars(check.end), "findings": findings})


def _file_rows(book: ArchivedBook, checks: Sequence[FileCheck], findings: list[Finding]) -> list[dict[str, Any]]:
    by_file = defaultdict(list)
    for finding in findings:
        by_file[trace_file_of(finding.file)].append(finding)
    # A file that is known only by its absence has a row too.
    missing = [
        FileCheck(name, found["day"], found["tag"], "") for name in by_file if (found := TRACE_NAME.fullmatch(name))
    ]
    return [
        {
            "book": book.path,
            "name": name,
            "day": f"{check.day[:4]}-{check.day[4:6]}-{check.day[6:]}",
            "session_tag": check.tag,
            "verdict": verdict_of(by_file[name], check.records, check.hashless),
            "records": check.records,
            "on_disk": name in book.trace and not book.trace[name][-1].gone_at,
            "checkpoint": check.closed,
            "source_id": book.trace[name][-1].id if name in book.trace else None,
        }
        for name, check in {check.name: check for check in (*missing, *checks)}.items()
    ]


def _finding_row(book: ArchivedBook, past: Past, id: str, finding: Finding) -> dict[str, Any]:
    kind, acknowledged = KINDS[finding.kind], past.acknowledged.get(id)
    versions = book.trace.get(finding.file, [])
    now_id, was_id = _source_id(versions, finding.version), _source_id(versions, finding.was_version)
    candidates = (now_id, finding.now), (was_id, finding.was), (now_id, finding.before[-1:])
    source = next(((source_id, *lines[0][:2]) for source_id, lines in candidates if source_id and lines), (None,) * 3)
    excerpts = {part: [{"line": line, "text": text} for line, _, text in getattr(finding, part)] for part in _EXCERPTS}
    return {
        "id": id,
        "verdict": kind.verdict,
        "kind": finding.kind,
        "title": kind.title,
        "file": finding.file,
        "line": finding.line,
        "detail": finding.detail,
        "records": finding.records,
        "basis": kind.basis,
        "first_seen": past.findings[id].at,
        "undone": finding.undone,
        "changed_again": finding.changed_again and not finding.undone,
        "acknowledged_at": acknowledged and acknowledged.at,
        "acknowledged_by": acknowledged and _safe(acknowledged.body["by"]),
        "reason": acknowledged and _safe(acknowledged.body["reason"]),
        "expected_hash": finding.expected_hash,
        "stored_hash": finding.stored_hash,
        "excerpts": json.dumps(excerpts, ensure_ascii=False),
        "book": book.path,
        "was_source_id": was_id,
        "now_source_id": now_id,
        **dict(zip(("source_id", "source_line", "source_offset"), source, strict=True)),
    }


def _source_id(versions: list[File], version: int | None) -> int | None:
    return versions[version - 1].id if version and version <= len(versions) else None


def _masked(finding: Finding) -> Finding:
    masked = replace(finding, detail=_safe(finding.detail))
    for part in _EXCERPTS:
        setattr(masked, part, _masked_lines(getattr(finding, part)))
    return masked


def _masked_lines(lines: Excerpt) -> Excerpt:
    shown = []
    for number, offset, text in lines:
        # The NULs of UTF-16 would hide a secret's shape.
        text = mask_line(text.replace("\0", "").encode(), [])[0]
        shown.append((number, offset, text if len(text) <= LONGEST_EXCERPT else text[: LONGEST_EXCERPT - 1] + "…"))
    return shown


def _safe(text: str) -> str:
    return mask_text(text.encode(errors="backslashreplace").decode())
