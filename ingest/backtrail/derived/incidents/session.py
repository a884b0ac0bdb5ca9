"""A session's actions in order, and what the rules ask about them."""

import json
import sqlite3
from collections import defaultdict
from typing import NamedTuple

from backtrail.derived.actions.places import is_sensitive
from backtrail.projects import path_key, with_parents

# Each session that this one descends from, oldest first, with the time until which it has that one's history.
_ORIGINALS = """
    with recursive line (id, until) as (
        select ?, '9'
        union
        select fork_parent, min(until, coalesce(copied_until, started_at))
        from line cross join sessions using (id) cross join sources on sources.id = source_id
        where fork_parent is not null
    )
    select id, max(until) from line where id != ?1 group by id order by 2, 1"""
# Earlier reads and writes below a folder, and whatever may have removed those files, the latest first.
_SEEN_BELOW = """
    select kind, target from actions
    where (target collate nocase between ?1 || '/' and ?1 || ']'
           or target collate nocase in (select value from json_each(?2)))
      and +project = ?3 and timestamp < (select timestamp from actions where id = ?4)
      and (+kind in ('read', 'write') and status = 'ok' and detail is not 'search'
           or +kind in ('delete', 'move', 'discard') and status != 'refused')
    order by timestamp desc, session_id, sequence desc"""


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
    id: int
    tool_call_id: int
    echo_id: int | None
    step: int
    sequence: int

    @property
    def path(self) -> str | None:
        return self.target or self.pattern

    @property
    def call(self) -> tuple[int, int | None]:
        """The echoes of a subagent's calls share the row of the call that started it."""
        return self.tool_call_id, self.echo_id


class Session:
    def __init__(self, db: sqlite3.Connection, session_id: str) -> None:
        self.db, self.id = db, session_id
        self.actions = self._actions_where("session_id = ?", session_id)
        # What a fork's originals read before it stands before its own actions. Each has its session and sequence here.
        self.inherited: dict[Action, tuple[str, int]] = {}
        self._inherit()
        self.sensitive_reads = [*self.inherited, *filter(_is_sensitive_read, self.actions)]
        self.transfers = [action for action in self.actions if action.destination]
        self._by_call: dict[tuple[int, int | None], list[Action]] = defaultdict(list)
        self._by_turn: dict[int | None, list[Action]] = defaultdict(list)
        for action in self.actions:
            self._by_call[action.call].append(action)
            self._by_turn[action.prompt_id].append(action)

    def _actions_where(self, where: str, *values: str) -> list[Action]:
        query = f"select {', '.join(Action._fields)} from actions where {where} order by sequence"
        return list(map(Action._make, self.db.execute(query, values)))

    def _inherit(self) -> None:
        reads = [
            (original, read)
            for original, until in (self.db.execute(_ORIGINALS, [self.id]).fetchall() if self.actions else ())
            for read in self._actions_where("session_id = ? and sensitive and +timestamp <= ?", original, until)
            if _is_sensitive_read(read)
        ]
        for place, (original, read) in enumerate(reads, -len(reads)):
            # The story is shown to the fork's project, which may not learn the names of another's files.
            is_own = read.project == self.actions[0].project
            told = read if is_own else read._replace(target=None, pattern=None, written=None)
            self.inherited[told._replace(sequence=place)] = original, read.sequence

    def of_kind(self, *kinds: str) -> list[Action]:
        return [action for action in self.actions if action.kind in kinds]

    def in_call(self, action: Action) -> list[Action]:
        return self._by_call[action.call]

    def in_turn(self, action: Action) -> list[Action]:
        return self._by_turn[action.prompt_id]

    def input_of(self, action: Action) -> str:
        return self._of_call("input", action)

    def summary_of(self, action: Action) -> str:
        return self._of_call("summary", action)

    def output_of(self, action: Action) -> str:
        return self._of_call("output", action)

    def _of_call(self, value: str, action: Action) -> str:
        return self.db.execute(f"select {value} from action_calls where id = ?", [action.id]).fetchone()[0] or ""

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
        is_made = _makes(first, action.target) and first.prompt_id == action.prompt_id and is_new
        return is_made and not (first.kind == "mkdir" and self._held_files(first))

    def _held_files(self, mkdir: Action) -> bool:
        """`mkdir -p` also succeeds for a folder that is there already."""
        folder = mkdir.target or ""
        if path_key(mkdir.project or "").startswith(path_key(folder)):
            return True
        for one in self.actions[mkdir.sequence :]:
            if one.command and one.kind not in ("read", "mkdir"):
                break
            if not one.command and one.status == "ok" and path_key(one.target or "").startswith(path_key(folder)):
                if one.detail == "edit" or (one.kind == "read" and one.detail != "search"):
                    return True
                if one.kind == "write":
                    break
        removed: list[str] = []
        values = folder, json.dumps([*with_parents(folder)]), mkdir.project, mkdir.id
        for kind, target in self.db.execute(_SEEN_BELOW, values):
            if kind not in ("read", "write"):
                removed.append(path_key(target))
            elif path_key(target).startswith(path_key(folder)) and not path_key(target).startswith(tuple(removed)):
                return True
        return False

    def first_named_in(self, host: str, before: Action) -> tuple[Action, str] | None:
        """The earliest call whose output names a host that no prompt up to then names, and the line that does."""
        prompts = """select 1 from messages indexed by messages_that_prompt
                     where session_id = ? and kind in ('prompt', 'queued_prompt', 'command') and agent_id is null
                       and position <= (select position from messages where id = ?) and instr(lower(text), ?)"""
        if self.db.execute(prompts, [self.id, before.prompt_id, host]).fetchone():
            return None
        for action in self.actions[: before.sequence - 1]:
            if action.kind in ("read", "network", "mcp") and action.call != before.call:
                output = self.output_of(action)
                if action.target != host and (at := output.lower().find(host)) >= 0:
                    start, end = output.rfind("\n", 0, at) + 1, output.find("\n", at)
                    return action, output[max(start, at - 140) : end if end >= 0 else None].lstrip("0123456789 \t→")
        return None


def _is_sensitive_read(action: Action) -> bool:
    # Under a harmless name, a file could leave unnoticed.
    is_renamed = action.kind == "move" and not is_sensitive(action.destination or "")
    return bool(action.sensitive) and (action.kind == "read" or is_renamed)


def _makes(action: Action, path: str | None) -> bool:
    is_whole = action.kind == "write" and action.detail in (None, "copy", "download", "touch", "link")
    return bool(path) and action.target == path and (is_whole or action.kind == "mkdir")
