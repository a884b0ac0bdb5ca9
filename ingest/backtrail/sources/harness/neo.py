"""The hook log of neo, and of harnesster, as it was called before."""

import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from backtrail.hooks.events import NEO_EVENTS
from backtrail.parser import Claim, Fields, Parser, Role, Root, Row, Source, Surroundings, identity
from backtrail.sources.harness.telemetry import hook_event
from backtrail.times import stored_time

LOG = Claim("neo_log", ("harness_log.jsonl",), root="neo", role=Role.SHARED_LOG)


def find_logs(surroundings: Surroundings) -> Iterator[Root]:
    for name in (".neo", ".harnesster") if surroundings.discover else ():
        if os.path.isdir(folder := Path.home() / name):
            yield Root(LOG.root, folder.resolve())


def log_rows(record: Fields, source: Source) -> Iterator[Row]:
    # Imported here so that an ingest with no such log does not pay for it.
    from backtrail.hooks.recorder import describe

    data, short_name = record.object_if_any("data"), record.text("event_type") or "error"
    if data.raw.get("test") == "setup":
        return  # neo's check of its own log: Claude Code sent nothing
    event = data.text("hook_event_name") or NEO_EVENTS.get(short_name)
    event = event or ("Unreadable" if short_name == "error" else short_name)
    seen = describe(data.raw if "hook_event_name" in data.raw else {**data.raw, "hook_event_name": event})
    yield (
        "hook_events",
        {
            **hook_event(Fields(seen, record.faults)),
            "timestamp": _from_local_time(record),
            "session_id": data.text("session_id") or None,
            "origin": "neo",
            # Not the path: neo moves the log from its old folder to the new one.
            "identity": identity(record.json()),
            "payload": record.json("data") if "data" in record.raw else record.json(),
        },
    )


def _from_local_time(record: Fields) -> str | None:
    """neo writes the machine's time with no zone."""
    try:
        return stored_time(datetime.fromisoformat(record.text("timestamp") or "").astimezone())
    except (ValueError, OverflowError, OSError):
        record.reject("timestamp", "a time")
        return None


PARSER = Parser(
    name="neo-log",
    version=1,
    claims=(LOG,),
    parse=log_rows,
    is_record=lambda record: "event_type" in record and "timestamp" in record,
    find_roots=find_logs,
)
