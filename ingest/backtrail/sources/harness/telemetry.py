"""The telemetry book, the harness's or our recorder's. An unknown sink's record, or field, is kept as JSON."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from backtrail.books.folders import BOOKS, project_of
from backtrail.books.records import session_tag
from backtrail.parser import Change, Claim, Fields, Parser, Role, Row, Source, Table, identity, sql_beside
from backtrail.times import from_milliseconds

SINK = Claim(
    "telemetry_sink", ("telemetry/*.jsonl", "telemetry/*.jsonl.bak"), Change.ROTATING, root=BOOKS, role=Role.SHARED_LOG
)
HOOK_EVENTS = "hook-events"
LIMIT_READINGS = "limit-readings"
_WINDOW_MINUTES = {"five_hour": 5 * 60, "seven_day": 7 * 24 * 60}

_GENERATIONS = """
select id, path, lines - (unfinished_bytes > 0), coalesce(
    (select seq - source_line + 1 from hook_events where source_id = sources.id order by source_line),
    (select seq - source_line + 1 from telemetry_records where source_id = sources.id order by source_line)
) as first
from sources where kind = ? order by first nulls first, id
"""


def hook_event(seen: Fields) -> dict[str, Any]:
    """The columns for what the recorder says about a hook payload."""
    texts = "tool", "target", "detail", "cwd", "prompt_id", "tool_use_id", "agent_id", "agent_type", "permission_mode"
    return {
        "event": seen.text("event") or "Unreadable",
        **{name: seen.text(name) for name in (*texts, "model", "payload_hash")},
        "duration_ms": seen.whole("ms"),
    }


def _invocation(record: Fields) -> dict[str, Any]:
    skill = (record.text("skill") or "").removeprefix("/")
    return {"skill": skill or None, "via": record.text("via"), "disabled": record.flag("proxy_invoked")}


def _session(record: Fields) -> dict[str, Any]:
    tools = record.object("tools")
    clean = {"skills": record.texts("skills"), "tools": {name: tools.count(name) or 0 for name in tools.raw}}
    seconds = record.number("duration_s")
    return {
        **{name: Fields(clean, []).json(name) if name in record.raw else None for name in clean},
        "files_modified": record.count("files_modified"),
        "subagents": record.count("subagents"),
        "duration_ms": None if seconds is None else round(seconds * 1000),
    }


def _run(record: Fields) -> dict[str, Any]:
    texts = {name: record.text(name) or None for name in ("script", "tool", "event", "target")}
    return {**texts, "exit": record.whole("exit"), "duration_ms": record.number("ms")}


def _subagent(record: Fields) -> dict[str, Any]:
    return {name: record.text(name) or None for name in ("agent_type", "agent_id", "outcome")}


def _observation(record: Fields) -> dict[str, Any]:
    return {name: record.text(name) or None for name in ("skill", "signal")}


def _limit_reading(record: Fields) -> dict[str, Any] | None:
    name, used, resets = record.text("limit"), record.number("used_pct"), record.number("resets_at")
    if not name or used is None:
        return None
    minutes = next((length for kind, length in _WINDOW_MINUTES.items() if name.startswith(kind)), None)
    resets_at = from_milliseconds(resets * 1000) if resets and 0 < resets < 2**36 else None
    return {"limit_type": name, "used_pct": used, "resets_at": resets_at, "window_minutes": minutes}


_COLUMNS_BY_SINK: dict[str, Callable[[Fields], dict[str, Any]]] = {
    "invocations": _invocation,
    "sessions": _session,
    "hook-telemetry": _run,
    "subagent-outcomes": _subagent,
    "observations": _observation,
}


def sink_of(name: str, session: str | None) -> str:
    """A sink's name, less `.bak` and the tag of a per-session file. Names and tags both hold hyphens."""
    stem = name.removeprefix("telemetry/").removesuffix(".bak").removesuffix(".jsonl")
    if session:
        return stem.removesuffix(f"-{session_tag(session)}")
    return next((known for known in _COLUMNS_BY_SINK if stem.startswith(f"{known}-")), stem)


def sink_rows(record: Fields, source: Source) -> Iterator[Row]:
    source.project = project_of(source.root)
    session, whole = record.text("session") or None, record.json()
    sink = sink_of(source.name, session)
    # The recorder's time and number say which record it is, whatever an edit did to the rest.
    which = f"{record.count('seq')} {record.text('ts')}" if record.count("seq") and record.text("ts") else whole
    row = {
        "timestamp": record.time("ts"),
        "session_id": session,
        "actor": record.text("actor"),
        "identity": identity(source.root, sink, which),
    }
    if sink == HOOK_EVENTS and "seq" in record.raw:
        recorded = {"origin": "recorder", "seq": record.count("seq"), "payload_bytes": record.count("bytes")}
        # Its time and number make it unique, so it is one event also after the data folder has moved.
        yield "hook_events", {**row, **hook_event(record), **recorded, "identity": identity(sink, which)}
        return
    if sink == LIMIT_READINGS and (reading := _limit_reading(record)):
        reading |= {"timestamp": row["timestamp"], "session_id": session, "identity": identity(sink, whole)}
        yield "limit_readings", reading
        row["seq"] = record.count("seq")
    if sink in _COLUMNS_BY_SINK:
        row |= {"seq": record.count("seq"), "tool_use_id": record.text("tool_use_id"), **_COLUMNS_BY_SINK[sink](record)}
    yield "telemetry_records", {**row, "sink": sink, "book": source.root, "record": whole}


def report_lost_records(db: sqlite3.Connection) -> None:
    """Our recorder numbers its records, so a gap between two generations is what rotated away unseen."""
    if not db.execute("select 1 from sources where id in touched_sources and kind = ?", [SINK.kind]).fetchone():
        return
    db.execute("delete from problems where kind = 'records_lost'")
    expected: dict[str, int] = {}
    # Lines of a generation that was seen, but has no record left to number it by, as after `forget`.
    unnumbered: Counter[str] = Counter()
    for source_id, path, lines, first in db.execute(_GENERATIONS, [SINK.kind]).fetchall():
        sink = path.removesuffix(".bak")
        if first is None:
            unnumbered[sink] += lines
            continue
        next_due = expected.get(sink, 1)
        expected[sink] = max(next_due, first + lines)
        if first - next_due > unnumbered[sink]:
            lost = f"{first - next_due:,} records (numbers {next_due:,} to {first - 1:,})"
            db.execute(
                """insert into problems (kind, path, detail, source_id, source_line, source_offset, identity)
                   values ('records_lost', ?, ?, ?, 1, 0, ?)""",
                [path, f"{lost} rotated away before an ingest saw them", source_id, identity(sink, first, "lost")],
            )


PARSER = Parser(
    name="telemetry",
    version=2,
    claims=(SINK,),
    parse=sink_rows,
    schema=sql_beside(__file__, "telemetry.sql") + sql_beside(__file__, "telemetry_views.sql"),
    tables=(Table("telemetry_records"), Table("hook_events", ("identity",), ("source_id", "source_line"))),
    link=(sql_beside(__file__, "telemetry_links.sql"), report_lost_records),
    is_record=lambda record: "ts" in record,
)
