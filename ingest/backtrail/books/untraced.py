"""Sessions that the telemetry's `sessions` sink knows, and the trace does not."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from backtrail.books.findings import Finding
from backtrail.books.records import digest, parse_time
from backtrail.books.verifier import FileCheck, History
from backtrail.parser.decoding import decode_record

SESSIONS_SINK = re.compile(r"sessions(?:-(?P<tag>.+))?\.jsonl(?:\.bak)?")


def untraced_sessions(sinks: Mapping[str, History], checks: Sequence[FileCheck]) -> Iterator[tuple[datetime, Finding]]:
    """Each with the time at which its session began. One that began before the trace did is no finding.

    `checks` are those of every trace of the project.
    """
    began = min((time for check in checks if (time := parse_time(check.first_time))), default=None)
    if not began or all(check.hashless == check.records for check in checks):
        return
    known = {session for check in checks for session in check.sessions}
    # A file that was damaged or emptied has findings of its own.
    known.update(digest(check.tag) for check in checks if check.tag and check.findings)
    for name in sorted(sinks, key=lambda name: (not name.endswith(".bak"), name)):
        sink = SESSIONS_SINK.fullmatch(name)
        if not sink or (sink["tag"] and digest(sink["tag"]) in known):
            continue
        for number, session, time, seconds in _rows(sinks[name]):
            if digest(session) in known:
                continue
            known.add(digest(session))
            if (time - began).total_seconds() >= seconds:
                yield time - timedelta(seconds=max(seconds, 0)), _finding(name, number, session, time, sink["tag"])


def _rows(sink: History) -> Iterator[tuple[int, str, datetime, float]]:
    for number, raw in enumerate(sink.read()[-1].split(b"\n"), start=1):
        row = decode_record(raw)[0] or {}
        session, seconds, time = row.get("session"), row.get("duration_s"), parse_time(row.get("ts"))
        if session and isinstance(session, str) and time:
            yield number, session, time, seconds if isinstance(seconds, int | float) else 0


def _finding(sink: str, number: int, session: str, time: datetime, tag: str | None) -> Finding:
    seen = f"The telemetry has session {session!r} ({sink}, line {number}), but the trace has no record of it."
    day = time.strftime("%Y%m%d")
    if tag:
        detail = f"{seen} Its file, of this day or an earlier one, was removed or never written."
        return Finding("session_file_missing", f"trace-{day}-{tag}.jsonl", 1, detail, key=digest(session))
    detail = f"{seen} Likely cause: its session_start hook did not run, or the write failed, which the writer hides."
    return Finding("session_untraced", f"trace-{day}.jsonl", 1, detail, key=digest(session))
