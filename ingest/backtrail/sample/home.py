"""The sample's Claude home: where each kind of file goes, and what all its sessions share."""

import base64
import hashlib
import os
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import orjson

from backtrail.sample.api import PromptCache
from backtrail.sample.story import Json
from backtrail.sample.transcript import Transcript


def json_lines(records: list[Json]) -> bytes:
    return b"".join(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE) for record in records)


class Version(NamedTuple):
    content: bytes
    modified: float

    @classmethod
    def of(cls, path: Path) -> "Version":
        return cls(path.read_bytes(), path.stat().st_mtime)

    def put(self, path: Path) -> None:
        path.write_bytes(self.content)
        os.utime(path, (self.modified, self.modified))


class Home:
    def __init__(self, folder: Path, harness: Json) -> None:
        self.folder = folder
        self.harness = harness
        self.cache = PromptCache()
        self.earlier: dict[Path, Version] = {}
        self.history: list[Json] = []
        self.hook_events: list[tuple[datetime, Json]] = []
        self.tasks: defaultdict[str, dict[str, Json]] = defaultdict(dict)  # these three are by session
        self.telemetry: defaultdict[str, list[Json]] = defaultdict(list)
        self.side_calls: dict[str, Transcript] = {}

    def write(self, name: str, content: str | bytes, modified: datetime | None = None) -> None:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists():
            self.remember(path)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if modified:
            os.utime(path, (modified.timestamp(), modified.timestamp()))

    def remember(self, path: Path) -> Path:
        """Keep a file as it is now, before it is first changed."""
        self.earlier.setdefault(path, Version.of(path))
        return path

    def save_session(self, transcript: Transcript) -> None:
        session_id, options = transcript.session_id, transcript.script.options
        stem = f"projects/{transcript.script.project.slug}/{session_id}"
        content = json_lines(transcript.records)
        if options.get("torn_line"):  # the machine lost power while the last record was being written
            content = content[:-60] + b"\n"
        self.write(f"{stem}.jsonl", content, transcript.clock)
        if options.get("cleaned_up"):
            self.remember(self.folder / f"{stem}.jsonl").unlink()
        if side_calls := self.side_calls.get(session_id):
            name = f"{stem}/subagents/model-calls/calls.jsonl.record"
            self.write(name, json_lines(side_calls.records), side_calls.clock)
        if events := self.telemetry.get(session_id):
            name = f"telemetry/1p_failed_events.{session_id}.{transcript.uuid()}.json"
            self.write(name, json_lines(events), transcript.clock)

    def save_subagent(self, transcript: Transcript, meta: Json) -> None:
        stem = (
            f"projects/{transcript.script.project.slug}/{transcript.session_id}/subagents/agent-{transcript.agent_id}"
        )
        self.write(f"{stem}.jsonl", json_lines(transcript.records), transcript.clock)
        self.write(f"{stem}.meta.json", orjson.dumps(meta), transcript.clock)

    def save_task(self, transcript: Transcript, fields: Json) -> Json:
        tasks = self.tasks[transcript.session_id]
        number = fields.get("id", str(len(tasks) + 1))
        task = tasks[number] = (
            tasks.get(number, {"id": number, "status": "pending", "blocks": [], "blockedBy": []}) | fields
        )
        content = orjson.dumps(task, option=orjson.OPT_INDENT_2)
        self.write(f"tasks/{transcript.session_id}/{number}.json", content, transcript.clock)
        return task

    def add_history(self, transcript: Transcript, text: str, paste: str) -> None:
        pasted = {}
        if paste:
            content_hash = hashlib.sha256(paste.encode()).hexdigest()[:16]
            self.write(f"paste-cache/{content_hash}.txt", paste, transcript.clock)
            pasted = {"1": {"id": 1, "type": "text", "contentHash": content_hash}}
            text = f"[Pasted text #1 +{len(paste.splitlines())} lines] {text}"
        entry = {"display": text, "pastedContents": pasted, "timestamp": transcript.epoch_ms}
        self.history.append(entry | {"project": transcript.script.project.cwd, "sessionId": transcript.session_id})

    def add_telemetry(self, transcript: Transcript, name: str, model: str, metadata: Json) -> None:
        event = {
            "event_name": name,
            "client_timestamp": transcript.timestamp,
            "session_id": transcript.session_id,
            "model": model,
            "env": {"platform": "linux", "version": transcript.script.release["version"]},
            "entrypoint": "cli",
            "event_id": transcript.uuid(),
            "additional_metadata": base64.b64encode(orjson.dumps(metadata)).decode(),
        }
        self.telemetry[transcript.session_id].append({"event_type": "ClaudeCodeInternalEvent", "event_data": event})

    def save(self) -> None:
        """Write the files that belong to no one session."""
        self.write("history.jsonl", json_lines(sorted(self.history, key=lambda entry: entry["timestamp"])))
        self.write("CLAUDE.md", self.harness["instructions"])
        for name, skill in self.harness["skills"].items():
            self.write(f"skills/{name}/SKILL.md", with_front_matter(name, skill["description"], skill["body"]))
        for name, agent in self.harness["agents"].items():
            if not agent.get("built_in"):
                self.write(f"agents/{name}.md", with_front_matter(name, agent["description"], agent["prompt"]))
        for name, profile in self.harness["profiles"].items():
            self.write(f"harness-scope/profiles/{name}.json", orjson.dumps(profile, option=orjson.OPT_INDENT_2))


def with_front_matter(name: str, description: str, body: str) -> str:
    return f"---\nname: {name}\ndescription: {description}\n---\n\n{body}"
