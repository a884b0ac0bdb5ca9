"""The latest verdicts, as the index has them, and a changed record as it was beside the record as it is."""

import json
import re
import sqlite3
from collections.abc import Collection, Mapping
from difflib import SequenceMatcher
from typing import Any

from backtrail.books import journal
from backtrail.books.findings import KINDS, MEANINGS, WORST_FIRST, worst
from backtrail.books.records import Unreadable, read_object
from backtrail.index.rows import rows
from backtrail.lenses.gaps import Gap, gaps_from
from backtrail.lenses.metadata import bundled_metadata

Pieces = list[tuple[str, bool]]
"""A text in pieces, each with whether it differs from the other text."""

_AMONG = "?1 is null or {} in (select value from json_each(?1))"
_NO_BOOKS = Gap("No trace book was found, so nothing was verified.")
_TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)


def latest_verdicts(db: sqlite3.Connection, paths: Collection[str] | None = None) -> dict[str, Any]:
    """What `backtrail verify --format json` prints, for these books or all. It reads the index alone."""
    wanted = None if paths is None else json.dumps(list(paths))
    books = rows(db, f"select * from books where {_AMONG.format('path')} order by path", wanted)
    books.sort(key=lambda book: (WORST_FIRST.index(book["verdict"]), not book["unacknowledged"]))
    for book in books:
        book["from_archive"] = bool(book["from_archive"])

    findings = rows(db, f"select * from findings where {_AMONG.format('book')} order by book, id", wanted)
    for finding in findings:
        finding |= json.loads(finding.pop("excerpts")) | {
            flag: bool(finding[flag]) for flag in ("undone", "changed_again")
        }
    findings.sort(
        key=lambda finding: (
            finding["book"],
            _by_day(finding["file"]),
            finding["line"],
            list(KINDS).index(finding["kind"]),
            finding["was_source_id"] or 0,
        )
    )

    archive = _archive_check(db)
    verdict = "broken" if archive["damaged"] else worst(book["verdict"] for book in books)
    gaps = _limits(db, wanted) if books else [_NO_BOOKS, *_limits(db, wanted)]
    return {
        "verdict": verdict,
        "meaning": "The archive itself is damaged." if archive["damaged"] else MEANINGS[verdict],
        "books": books,
        "findings": findings,
        "archive": archive,
        "not_measured": [gap.as_json() for gap in gaps],
    }


def _limits(db: sqlite3.Connection, wanted: str | None) -> list[Gap]:
    """The NOT measured lines about books, worked out from the wanted ones alone."""
    rowids = db.execute(f"select rowid from books where {_AMONG.format('path')}", [wanted])
    only = f"with books as (select * from main.books where rowid in ({', '.join(str(row[0]) for row in rowids)})) "
    checks = bundled_metadata()["plugins"]["backtrail"]["gaps"]
    chosen = [check for check in checks.values() if "book_files" in check.get("about", ())]
    if wanted is None:
        chosen.append(checks["excluded_projects"])
    return gaps_from(db, [check | {"sql": only + check["sql"]} for check in chosen])


def _by_day(name: str) -> tuple[str, bool, str]:
    return name.replace("checkpoint-", "")[: len("trace-YYYYMMDD")], "checkpoint-" in name, name


def _archive_check(db: sqlite3.Connection) -> dict[str, Any]:
    row = db.execute("select at, body from journal where kind = ? order by id desc", [journal.VERIFIED]).fetchone()
    return {"checked_at": row and row[0], "damaged": json.loads(row[1])["damaged"] if row else []}


def changed_fields(finding: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    """Name, old value and new value of each field that differs, where one record took the place of one."""
    was, now = finding["was"], finding["now"]
    if finding["kind"] != "changed" or len(was) != 1 or len(now) != 1:
        return []
    try:
        old, new = (read_object(lines[0]["text"].encode()) for lines in (was, now))
    except Unreadable:
        return []
    names = [name for name in old | new if name != "chain_hash"]
    values = [(" ".join(name.split()), _spelled(old, name), _spelled(new, name)) for name in names]
    return [(name, before, after) for name, before, after in values if before != after]


def marked(was: str, now: str) -> tuple[Pieces, Pieces]:
    old, new = _TOKEN.findall(was), _TOKEN.findall(now)
    steps = SequenceMatcher(None, old, new, autojunk=len(new) > 1000).get_opcodes()
    return (
        [("".join(old[start:stop]), tag != "equal") for tag, start, stop, _, _ in steps if start < stop],
        [("".join(new[start:stop]), tag != "equal") for tag, _, _, start, stop in steps if start < stop],
    )


def _spelled(fields: dict[str, Any], name: str) -> str:
    return json.dumps(fields[name], ensure_ascii=False, sort_keys=True) if name in fields else "(absent)"
