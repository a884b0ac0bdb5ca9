"""Whose a record is: its session, its agent and its project."""

import re
from functools import cache
from typing import Any

from backtrail.parser import Fields, Source, identity
from backtrail.sources.transcripts.claims import TRANSCRIPT
from backtrail.sources.transcripts.lineage import original_session

# Stands in for a subagent inside a main transcript, until its chain of parents has been followed.
INLINE_AGENT = "inline"


class Context:
    """A record, with the session, agent and time that all its rows share."""

    __slots__ = ("agent_id", "call_suffix", "copied_from", "record", "session_id", "source", "timestamp", "uuid")

    def __init__(self, record: Fields, source: Source) -> None:
        self.record = record
        self.source = source
        self.uuid = record.text("uuid")
        self.timestamp = record.time("timestamp")
        self.agent_id = source.agent_id
        self.copied_from = None
        # For a line of a response: what tells it from others with its message id.
        self.call_suffix = ""
        if source.kind == TRANSCRIPT.kind and self.uuid:
            self.copied_from = original_session(record, source.session_id)
            if record.flag("isSidechain"):
                self.agent_id = record.text("agentId") or INLINE_AGENT
        if self.copied_from and self.timestamp:
            source.copied_until = max(source.copied_until or "", self.timestamp)
        self.session_id = self.copied_from or source.session_id

    @property
    def columns(self) -> dict[str, Any]:
        """The commonest rows spell these out, since Python builds such a dictionary twice as fast."""
        return {"timestamp": self.timestamp, "session_id": self.session_id, "agent_id": self.agent_id}

    def identity(self, *parts: object) -> int:
        """The same for every copy of this record."""
        return identity(self.uuid or (self.source.session_id, self.record.json()), *parts)

    @property
    def version(self) -> tuple[int, ...]:
        """Claude Code's version; empty if the record names none."""
        return _version_numbers(self.record.text("version") or "")


@cache
def _version_numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"[0-9]{1,9}", version)[:3]))
