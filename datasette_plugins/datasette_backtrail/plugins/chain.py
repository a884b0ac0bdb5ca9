"""The chain view: each book's verdict, a strip of its days and files, and its findings."""

import math
from collections.abc import Mapping, Sequence
from datetime import date
from itertools import groupby, zip_longest
from typing import Any
from urllib.parse import urlencode

from datasette import NotFound

from backtrail.books.findings import MEANINGS, worst
from backtrail.books.folders import owner_of
from backtrail.books.records import Unreadable, clock_time, read_object
from backtrail.books.report import changed_fields, latest_verdicts, marked
from backtrail.books.tables import trace_file_of
from backtrail.lenses.display import printable
from backtrail.lenses.gaps import Gap
from datasette_backtrail.pages import Context, Routes, Visit, hookimpl, page
from datasette_backtrail.rendering.formats import last_name

FINDINGS_A_PAGE = 25
RECENT_DAYS = 10
SHORTEST_FOLD = 3
SESSIONS_A_DAY = 14


@page("chain.html")
def chain(visit: Visit) -> Context:
    chosen = visit.argument("book")
    report = latest_verdicts(visit.db, [chosen] if chosen else None)
    if chosen and not report["books"]:
        raise NotFound("The index has no such book.")
    wanted = visit.argument("page", "1")
    number = int(wanted) if chosen and wanted.isascii() and wanted.isdigit() and len(wanted) < 9 else 1
    return {
        **report,
        "books": [_book(visit, book, report["findings"], number) for book in report["books"]],
        "chosen": chosen,
        "meanings": MEANINGS,
        "not_measured": [Gap(**gap) for gap in report["not_measured"]],
    }


@hookimpl
def register_routes() -> Routes:
    return [(r"^/-/chain$", chain)]


def _book(visit: Visit, book: Mapping[str, Any], of_all: list[dict[str, Any]], number: int) -> Context:
    findings = [finding for finding in of_all if finding["book"] == book["path"]]
    findings.sort(key=lambda finding: (bool(finding["reason"]), finding["verdict"] != "broken"))
    pages = max(math.ceil(len(findings) / FINDINGS_A_PAGE), 1)
    number = min(max(number, 1), pages)

    def address(of_page: int) -> str:
        return "/-/chain?" + urlencode({"book": book["path"], "page": of_page})

    first_in_file: dict[str, Context] = {}
    for position, finding in enumerate(findings):
        on_page = position // FINDINGS_A_PAGE + 1
        link = f"{'' if on_page == number else address(on_page)}#finding-{finding['id']}"
        first_in_file.setdefault(trace_file_of(finding["file"]), {**finding, "link": link})
    files = visit.db.execute("select * from book_files where book = ? order by day, name", [book["path"]])
    shown = findings[(number - 1) * FINDINGS_A_PAGE :][:FINDINGS_A_PAGE]
    return {
        **book,
        "name": "The recorder's book" if book["writer"] == "backtrail" else last_name(owner_of(book["path"])),
        "strip": _strip([{**file, "finding": first_in_file.get(file["name"])} for file in map(dict, files)]),
        "shown": [_finding(finding, unfolded=not position) for position, finding in enumerate(shown)],
        "anchor_failed": any(finding["basis"] == "anchor" for finding in findings),
        "page": number,
        "pages": pages,
        "earlier": address(number - 1) if number > 1 else None,
        "later": address(number + 1) if number < pages else None,
    }


def _finding(finding: Mapping[str, Any], unfolded: bool) -> Context:
    pairs = []
    for was, now in zip_longest(map(_spelled_out, finding["was"]), map(_spelled_out, finding["now"])):
        if was and now and finding["kind"] != "reordered":
            old, new = marked(was["text"], now["text"])
            was, now = {**was, "pieces": old}, {**now, "pieces": new}
        pairs.append((was, now))
    return {
        **finding,
        "unfolded": unfolded and not finding["reason"],
        "fields": [tuple(map(printable, field)) for field in changed_fields(finding)],
        "pairs": pairs,
        "before": list(map(_neighbour, finding["before"])),
        "after": list(map(_neighbour, finding["after"])),
    }


def _spelled_out(line: Mapping[str, Any]) -> Context:
    """Characters that hide or reorder text could make a forged line look like the true one."""
    return {**line, "text": printable(line["text"])}


def _neighbour(line: Mapping[str, Any]) -> Context:
    """A record beside a finding, in one line."""
    try:
        record = read_object(line["text"].encode())
    except Unreadable:
        return _spelled_out(line)
    texts = {name: printable(str(value)) for name, value in (record | {"ts": clock_time(record)}).items() if value}
    words = [texts[name] for name in ("event", "hook", "target", "status", "note") if name in texts]
    return {**line, "ts": texts.get("ts"), "words": words, "hash": texts.get("chain_hash", "")[:12]}


def _strip(files: Sequence[dict[str, Any]]) -> list[Context]:
    """A book's days in a row, with long uneventful stretches folded so that any fault is seen at a glance.

    `files` are rows of `book_files` in order of day, each with its first `finding`.
    """
    days = [_day(day, list(of_day)) for day, of_day in groupby(files, key=lambda file: file["day"])]
    kept = {0, *range(len(days) - RECENT_DAYS, len(days))}
    kept.update(near for at, day in enumerate(days) if day["faulty"] for near in (at - 1, at, at + 1))
    steps: list[Context] = []
    for (is_kept, verdict), run in groupby(enumerate(days), key=lambda pair: (pair[0] in kept, pair[1]["verdict"])):
        stretch = [day for _, day in run]
        if is_kept or len(stretch) < SHORTEST_FOLD:
            steps += stretch
        else:
            records = sum(day["records"] for day in stretch)
            ends = {"first": stretch[0], "last": stretch[-1]}
            steps.append({"folded": len(stretch), "verdict": verdict, "records": records, **ends})
    return steps


def _day(day: str, files: list[dict[str, Any]]) -> Context:
    sessions = sorted((file for file in files if file["session_tag"]), key=lambda file: not file["finding"])
    shown = sessions[: max(SESSIONS_A_DAY, sum(bool(file["finding"]) for file in sessions))]
    return {
        "day": day,
        "label": _label(day),
        "daily": next((file for file in files if not file["session_tag"]), None),
        "sessions": shown,
        "more_sessions": len(sessions) - len(shown),
        "records": sum(file["records"] for file in files),
        "verdict": worst(file["verdict"] for file in files),
        "faulty": any(file["finding"] for file in files),
    }


def _label(day: str) -> str:
    try:
        parsed = date.fromisoformat(day)
    except ValueError:
        return day
    return f"{parsed.day} {parsed:%b}" + ("" if parsed.year == date.today().year else f" {parsed.year}")
