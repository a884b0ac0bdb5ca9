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
# For each limit: how long its window is, and how full the busiest one gets.
_LIMITS = {"five_hour": (timedelta(hours=5), 86), "seven_day": (timedelta(days=7), 58)}


def write_books(folder: Path, home: Home, sessions: list[Transcript]) -> list[Path]:
    told = home.harness["books"]
    own, harness = folder / "store" / "state", folder / "code" / told["project"] / "harness"
    own.parent.mkdir(mode=0o700)  # the data folder, if the sample is ingested
    (harness / "data").mkdir(parents=True)
    (harness / "data" / "skill-chains.yaml").write_bytes(yaml.safe_dump({"chains": told["chains"]}).encode())
    events = harness_events(told, [one for one in sessions if one.script.project.name == told["project"]])
    # The user's kill switch is about their own sessions, not about made-up ones.
    with mock.patch.dict(os.environ, HARNESS_TELEMETRY_DISABLED=""):
        for moment, payload in sorted(home.hook_events, key=lambda event: event[0]):
            actor = f"{ACTOR}/agent:{payload['agent_type']}" if "agent_type" in payload else ACTOR
            recorder.record_hook(own, orjson.dumps(payload), moment, actor)
        for moment, payload, limits in limit_readings(sessions):
            recorder.record_limits(own, payload, limits, moment, ACTOR)
        for moment, event in events:
            if "sink" not in event:
                recorder.record_trace(harness / "state", now=moment, actor=ACTOR, **event)
    write_telemetry(harness / "state" / "telemetry", events)
    tamper(home, harness / "state" / "trace", **told["tampering"])
    return [own, harness / "state"]


def limit_readings(sessions: list[Transcript]) -> list[tuple[datetime, Json, dict[str, tuple[float, float]]]]:
    """What the status line was handed after each answer. It was installed after the day on which a limit was hit."""
    records = [
        (datetime.fromisoformat(r["timestamp"]), r) for one in sessions for r in one.records if r["type"] == "assistant"
    ]
    hit = max(moment for moment, record in records if record.get("error") == "rate_limit")
    answers = {
        record["message"]["id"]: (moment, record)
        for moment, record in sorted(records, key=lambda pair: pair[0])
        if moment > hit + timedelta(hours=12)
    }.values()
    readings: list[tuple[datetime, Json, dict[str, tuple[float, float]]]] = [
        (moment, {"session_id": record["sessionId"], "cwd": record["cwd"]}, {}) for moment, record in answers
    ]
    for name, (length, fullest) in _LIMITS.items():
        resets, used, course = hit, 0, []
        for moment, record in answers:
            if moment >= resets:
                resets, used = moment.replace(minute=0, second=0, microsecond=0) + length, 0
            usage = record["message"]["usage"]
            used += usage["cache_creation_input_tokens"] + 4 * usage["output_tokens"]
            course.append((used, resets.timestamp()))
        for (_, _, limits), (used, second) in zip(readings, course, strict=True):
            limits[name] = fullest * used // max(course)[0], second
    return readings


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
