"""Whose each line of a rollout is, and the key that it shares with its copies.

A fork or a subagent may open with a replay of its parent: the parent's header, then its lines under new times.
Nothing marks where that ends. Threads and turns have UUIDv7s, which sort by time, so a turn that is older than the
thread is a copy. Versions without turn ids write the replay in one burst, and the first pause ends it.
"""

import re
from datetime import datetime
from typing import Any

from backtrail.parser import Fields, Lineage, Source, identity
from backtrail.sources.codex.claims import Thread, opened, thread_of

_TIME_ID = re.compile(r"(?:msg_)?([0-9a-f]{8}-[0-9a-f]{4})-7[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}")
_PAUSE_SECONDS = 1


def _made_at(id: object) -> str | None:
    found = _TIME_ID.fullmatch(id) if type(id) is str else None
    return found[1] if found else None


class RolloutLine:
    """A record, with the thread that first wrote it. Making one moves `source.memory` on."""

    def __init__(self, record: Fields, source: Source) -> None:
        self.source = source
        self.memory = source.memory
        self.envelope, self.body = opened(record)
        self.is_bare = self.body is record
        self.kind = (self.body.text("type") if self.envelope in ("response_item", "event_msg") else "") or self.envelope
        self.timestamp = record.time("timestamp")
        self.uuid: str | None = None
        self.changes_mode = False
        # The thread that this line was copied from.
        self.original: Thread | None = None
        if self.kind == "session_meta":
            self._take_header()
        else:
            if self.kind in ("task_started", "turn_context"):
                self._take_turn(self.body.text("turn_id"))
            if self.memory.get("replayed"):
                self.original = self._original()
        self.session_id = self.original.session if self.original else source.session_id
        self.agent_id = self.original.agent if self.original else source.agent_id

    @property
    def columns(self) -> dict[str, Any]:
        return {"timestamp": self.timestamp, "session_id": self.session_id, "agent_id": self.agent_id}

    @property
    def thread(self) -> str | None:
        return self.original.id if self.original else self.memory.get("thread") or self.source.session_id

    @property
    def family(self) -> str | None:
        """The oldest thread whose lines this file may repeat."""
        return self.memory.get("family") or self.source.session_id

    def name(self, *content: object, may_repeat: bool = False) -> str:
        """Give the line its uuid. Few have an id, so it is made of what the line says and the turn that says it."""
        own_id = self.body.raw.get("id")
        if own_id and (self.is_bare or (self.kind == "message" and _made_at(own_id))):
            self.uuid = str(own_id)
            return self.uuid
        key = identity(self.memory.get("turn") or self.thread, *content)
        if may_repeat:
            key = identity(key, self.count("said", f"{key & 0xFFFFFFFFFF:x}"))
        self.uuid = f"{key % 2**64:016x}"
        return self.uuid

    def count(self, tally: str, key: str) -> int:
        counts: dict[str, int] = self.memory.setdefault(tally, {})
        counts[key] = counts.get(key, 0) + 1
        return counts[key]

    def _take_header(self) -> None:
        memory, thread = self.memory, thread_of(self.body)
        if not thread or thread.id == memory.get("thread"):
            return
        forked_from = self.body.text("forked_from_id")
        memory["family"] = forked_from or thread.id
        if "thread" not in memory:
            memory["thread"] = thread.id
            memory["inherits"] = bool(forked_from or self.body.object("history_base"))
            return
        self.original = thread
        # Nearest first. The header of the oldest may be missing.
        ancestors = [known for known in memory.get("replayed", ()) if known[0] != thread.id]
        memory["replayed"] = [*ancestors, list(thread), *([[forked_from, forked_from, None]] if forked_from else ())]
        memory["replayed_at"] = self.timestamp

    def _take_turn(self, turn: str | None) -> None:
        if _made_at(turn) and turn != self.memory.get("turn"):
            self.memory["turn"] = turn
            self.memory.pop("said", None)

    def _original(self) -> Thread | None:
        memory = self.memory
        ancestors = [Thread(*known) for known in memory["replayed"]]
        began, turn = _made_at(memory["thread"]), _made_at(memory.get("turn"))
        if began and turn:
            if turn < began:
                # A subagent's first instructions stand inside the turn that started it.
                if (_made_at(self.body.raw.get("id")) or "") >= began:
                    return None
                return next((each for each in ancestors if (_made_at(each.id) or "") <= turn), ancestors[-1])
        elif not self._follows_pause():
            return ancestors[0]
        del memory["replayed"]
        return None

    def _follows_pause(self) -> bool:
        before, self.memory["replayed_at"] = self.memory["replayed_at"], self.timestamp
        if not before or not self.timestamp:
            return False
        pause = datetime.fromisoformat(self.timestamp) - datetime.fromisoformat(before)
        return pause.total_seconds() > _PAUSE_SECONDS


def lineage_of(record: Fields, source: Source) -> Lineage:
    line = RolloutLine(record, source)
    id = line.name(line.body.json())
    basis = None
    if line.original:
        source.memory["last_copy"] = id
    elif line.kind == "compacted":
        # It repeats the earlier prompts, also those from before a fork.
        kept = [item for item in line.body.objects("replacement_history") if item.raw.get("role") == "user"]
        basis = source.memory.get("last_copy") or next(filter(None, (item.text("id") for item in kept)), None)
    return Lineage(id, line.timestamp, copied_from=line.original and line.original.session, depends_on=basis)
