"""Feeding the recorder, and reading what it wrote."""

import json
import time
from datetime import UTC, datetime, timedelta

from backtrail.hooks import recorder

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)


def payload(event, session="s1", **fields):
    return json.dumps({"hook_event_name": event, "session_id": session, "cwd": "/home/dev/app", **fields}).encode()


def fire(state, event, session="s1", second=0, **fields):
    recorder.record_hook(state, payload(event, session, **fields), NOON + timedelta(seconds=second), "user:dev")


def records(*paths):
    return [json.loads(line) for path in paths if path.exists() for line in path.read_bytes().split(b"\n")[:-1]]


def sink(state, name):
    return records(state / "telemetry" / f"{name}.jsonl.bak", state / "telemetry" / f"{name}.jsonl")


def trace(state):
    return records(*sorted(state.glob("trace/*.jsonl")))


def wait_for(condition, seconds=30):
    """The recorder writes after its command has returned."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the recorder did not write in time"
        time.sleep(0.02)
