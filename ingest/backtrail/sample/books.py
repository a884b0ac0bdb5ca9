"""The sample's books: Backtrail's own, which is intact, and a project harness's, in which someone changed a line."""

import os
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest import mock

import orjson
import yaml

from backtrail.hooks import recorder
from backtrail.sample.home import Home, json_lines
from backtrail.sample.story import Json
from backtrail.sample.transcript import Transcript

ACTOR = "user:dev"


def write_books(folder: Path, home: Home, sessions: list[Transcript]) -> list[Path]:
    told = home.harness["books"]
    own, harness = folder / "store" / "state", folder / "code" / told["project"] / "harness"
    own.parent.mkdir(mode=0o700)  # the data folder, if the sample is ingested
    (harness / "data").mkdir(parents=True)
    (harness / "data" / "skill-chains.yaml").write_text(yaml.safe_dump({"chains": told["chains"]}))
    events = harness_events(told, [one for one in sessions if one.script.project.name == told["project"]])
    # The user's kill switch is about their own sessions, not about made-up ones.
    with mock.patch.dict(os.environ, HARNESS_TELEMETRY_DISABLED=""):
        for moment, payload in sorted(home.hook_events, key=lambda event: event[0]):
            actor = f"{ACTOR}/agent:{payload['agent_type']}" if "agent_type" in payload else ACTOR
            recorder.record_hook(own, orjson.dumps(payload), moment, actor)
        for moment, event in events:
            if "sink" not in event:
                recorder.record_trace(harness / "state", now=moment, actor=ACTOR, **event)
    write_telemetry(harness / "state" / "telemetry", events)
    tamper(home, harness / "state" / "trace", **told["tampering"])
    return [own, harness / "state"]


def harness_events(told: Json, sessions: list[Transcript]) -> list[tuple[datetime, Json]]:
    events = []
    for number, session in enumerate(sessions):
        start, end = session.script.start, session.clock
        happened = told["every_session"] + told["by_session"].get(session.script.key, [])
        for position, event in enumerate(happened):
            # A list is a course of values, from the first session to the last.
            fields = {
                key: item[number * len(item) // len(sessions)] if isinstance(item, list) else item
                for key, item in event.items()
            }
            moment = start + (end - start) * position / len(happened) + timedelta(milliseconds=40)
            events.append((moment, fields | {"session": session.session_id}))
    return sorted(events, key=lambda event: event[0])


def write_telemetry(folder: Path, events: list[tuple[datetime, Json]]) -> None:
    sinks = defaultdict(list)
    for moment, event in events:
        if "sink" in event:
            fields = {key: value for key, value in event.items() if key != "sink"}
            sinks[event["sink"]].append({"ts": moment.astimezone(UTC).isoformat(), "actor": ACTOR, **fields})
    for sink, records in sinks.items():
        (folder / f"{sink}.jsonl").write_bytes(json_lines(records))


def tamper(home: Home, trace: Path, was: str, now: str) -> None:
    day = next(path for path in sorted(trace.glob("*.jsonl")) if was.encode() in path.read_bytes())
    home.remember(day).write_bytes(day.read_bytes().replace(was.encode(), now.encode(), 1))
