"""One transcript file: its records, its clock and its ids."""

import string
import uuid
from datetime import UTC, datetime, timedelta
from random import Random
from typing import Any

from backtrail.sample.story import Json, Script


class Transcript:
    def __init__(self, script: Script, start: datetime, session_id: str = "", agent_id: str = "") -> None:
        # Seeded by name, so that ids survive both a change of date and an edit elsewhere in the story.
        self.random = Random(f"{script.key}/{agent_id}")
        self.script = script
        self.clock = start
        self.session_id = session_id or self.uuid()
        self.agent_id = agent_id
        self.records: list[Json] = []
        self.last_uuid: str | None = None

    @property
    def timestamp(self) -> str:
        return self.clock.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")

    @property
    def epoch_ms(self) -> int:
        return int(self.clock.timestamp() * 1000)

    def uuid(self) -> str:
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def new_id(self, prefix: str, length: int = 22) -> str:
        return prefix + "".join(self.random.choices(string.ascii_letters + string.digits, k=length))

    def wait(self, seconds: float) -> int:
        """Let about this much time pass, and return how many milliseconds it was."""
        milliseconds = round(seconds * self.random.uniform(850, 1150))
        self.clock += timedelta(milliseconds=milliseconds)
        return milliseconds

    def note(self, kind: str, **fields: Any) -> None:
        """Add a record that stands outside the conversation's chain."""
        self.records.append({"type": kind, **self.owner(), **fields})

    def add(self, kind: str, **fields: Any) -> str:
        """Add a conversation record and return its uuid."""
        self.wait(0.004)
        record_id = self.uuid()
        self.records.append(
            {
                "parentUuid": self.last_uuid,
                "isSidechain": bool(self.agent_id),
                "type": kind,
                **fields,
                "uuid": record_id,
                "timestamp": self.timestamp,
                "userType": "external",
                "entrypoint": "sdk-cli" if self.script.options.get("headless") else "cli",
                "cwd": self.script.project.cwd,
                **self.owner(),
                "version": self.script.release["version"],
                "gitBranch": self.script.options.get("branch", "main"),
            }
        )
        self.last_uuid = record_id
        return record_id

    def owner(self) -> Json:
        return {"sessionId": self.session_id} | ({"agentId": self.agent_id} if self.agent_id else {})
