"""A session's actions in order, and what the rules ask about them."""

import sqlite3
from collections import defaultdict
from typing import NamedTuple

from backtrail.derived.actions.places import is_sensitive
from backtrail.projects import path_key


class Action(NamedTuple):
    kind: str
    target: str | None
    written: str | None
    detail: str | None
    status: str
    sensitive: int
    outside: int | None
    command: str | None
    pattern: str | None
    destination: str | None
    project: str | None
    prompt_id: int | None
    decided_by: str | None
    tool: str
    tool_call_id: int
    step: int
    sequence: int

    @property
    def path(self) -> str | None:
        return self.target or self.pattern


class Session:
    def __init__(self, db: sqlite3.Connection, session_id: str) -> None:
        self.db, self.id = db, session_id
        query = f"select {', '.join(Action._fields)} from actions where session_id = ? order by sequence"
        self.actions = list(map(Action._make, db.execute(query, [session_id])))
        self.sensitive_reads = [
            action
            for action in self.of_kind("read", "move")
            # Under a harmless name, a file could leave unnoticed.
            if action.sensitive and (action.kind == "read" or not is_sensitive(action.destination or ""))
        ]
        self.transfers = [action for action in self.actions if action.destination]
        self._by_call: dict[int, list[Action]] = defaultdict(list)
        self._by_turn: dict[int | None, list[Action]] = defaultdict(list)
        for action in self.actions:
            self._by_call[action.tool_call_id].append(action)
            self._by_turn[action.prompt_id].append(action)

    def of_kind(self, *kinds: str) -> list[Action]:
        return [action for action in self.actions if action.kind in kinds]

    def in_call(self, action: Action) -> list[Action]:
        return self._by_call[action.tool_call_id]

    def in_turn(self, action: Action) -> list[Action]:
        return self._by_turn[action.prompt_id]

    def input_of(self, action: Action) -> str:
        return self._of_call("input", action)

    def summary_of(self, action: Action) -> str:
        return self._of_call("summary", action)

    def output_of(self, action: Action) -> str:
        return self._of_call("(select text from tool_results where id = result_id)", action)

    def _of_call(self, value: str, action: Action) -> str:
        return (
            self.db.execute(f"select {value} from tool_calls where id = ?", [action.tool_call_id]).fetchone()[0] or ""
        )

    def uploaded(self, call: Action) -> list[Action]:
        return [read for read in self.in_call(call) if read.detail == "upload"]

    def made_in_same_turn(self, action: Action) -> bool:
        """Whether this turn made the path: the session knew nothing of it before, and moved nothing into it."""
        if action.kind == "discard" or not any(_makes(one, action.target) for one in self.in_turn(action)):
            return False
        key = path_key(action.target or "")
        earlier = [
            one
            for one in self.actions[: action.sequence - 1]
            if one.target and one.status in ("ok", "no result") and path_key(one.target).startswith(key)
        ]
        if not earlier or any(one.kind == "write" and one.detail == "move" for one in earlier):
            return False
        # An earlier deletion was judged by itself.
        since = max((at + 1 for at, one in enumerate(earlier) if one[:2] == action[:2]), default=0)
        first = earlier[min(since, len(earlier) - 1)]
        replaced = """select 1 from tool_calls join patches using (tool_use_id, occurrence)
                      where tool_calls.id = ? and not created"""
        is_new = not self.db.execute(replaced, [first.tool_call_id]).fetchone()
        return _makes(first, action.target) and first.prompt_id == action.prompt_id and is_new

    def first_named_in(self, host: str, before: Action) -> tuple[Action, str] | None:
        """The earliest call whose output names a host that no prompt up to then names, and the line that does."""
        prompts = """select 1 from messages indexed by messages_that_prompt
                     where session_id = ? and kind in ('prompt', 'queued_prompt', 'command') and agent_id is null
                       and position <= (select position from messages where id = ?) and instr(lower(text), ?)"""
        if self.db.execute(prompts, [self.id, before.prompt_id, host]).fetchone():
            return None
        for action in self.actions[: before.sequence - 1]:
            if action.kind in ("read", "network", "mcp") and action.tool_call_id != before.tool_call_id:
                output = self.output_of(action)
                if action.target != host and (at := output.lower().find(host)) >= 0:
                    start, end = output.rfind("\n", 0, at) + 1, output.find("\n", at)
                    return action, output[max(start, at - 140) : end if end >= 0 else None].lstrip("0123456789 \t→")
        return None


def _makes(action: Action, path: str | None) -> bool:
    is_whole = action.kind == "write" and action.detail in (None, "copy", "download", "touch", "link")
    return bool(path) and action.target == path and (is_whole or action.kind == "mkdir")
