"""A conversation, cut into pages."""

import bisect
import sqlite3
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from backtrail.conversation.branches import fork_point, forks_taken, rewinds
from backtrail.conversation.changes import change_places, read_change
from backtrail.conversation.parts import Part, as_json, parts_between
from backtrail.conversation.thread import SourceLine, Thread, is_known
from backtrail.conversation.turns import Turn, group_turns
from backtrail.errors import BacktrailError
from backtrail.ids import whole_id
from backtrail.index.rows import rows

PAGE_RECORDS = 400


class UnknownConversation(BacktrailError):
    pass


class Landmark(NamedTuple):
    """A prompt, an API call or a compaction, wherever in the conversation it is."""

    position: int
    line: SourceLine
    timestamp: str | None
    kind: str
    # The start of a prompt; a call's context in tokens.
    value: Any


@dataclass(frozen=True)
class Page:
    number: int
    turns: list[Turn]
    # Positions among the conversation's records.
    start: int
    end: int
    # The part that stands for the line asked for, or the bare call of a turn that has no other.
    target: Part | None = None


class Conversation:
    """A session, by its id or the start of it, or one of its subagents."""

    def __init__(
        self, db: sqlite3.Connection, session_id: str, agent_id: str | None = None, page_records: int = PAGE_RECORDS
    ) -> None:
        self.db = db
        self.session_id = _whole_id(db, session_id)
        self.agent_id = agent_id
        self.thread = Thread(db, self.session_id, agent_id)
        self._page_records = max(page_records, 1)
        if agent_id and not self.thread.entries:
            raise UnknownConversation(f"The index has no transcript of subagent {agent_id} in session {session_id}.")

    @cached_property
    def prompts(self) -> list[Landmark]:
        kinds = "'prompt', 'agent_prompt', 'queued_prompt', 'command', 'shell_input'"
        return self._landmarks("messages", "kind, substr(text, 1, 200)", f"+kind in ({kinds})")

    @cached_property
    def calls(self) -> list[Landmark]:
        return self._landmarks(
            "api_calls", "purpose, context_tokens", "purpose = 'turn' and +usage_recorded and not echoed"
        )

    @cached_property
    def compactions(self) -> list[Landmark]:
        return self._landmarks("compactions", "'compaction', tokens_before", "true")

    @cached_property
    def fork_point(self) -> Part | None:
        return fork_point(self.thread)

    @cached_property
    def changes(self) -> dict[int, int]:
        """The position of each row of `line_changes` that is shown here, by its id."""
        return change_places(self.thread)

    @cached_property
    def agents(self) -> list[dict[str, Any]]:
        """The session's rows of `agents`, and those spawned in the history that it copied."""
        query = """select agents.*, call.source_id as call_source_id, call.source_line as call_line
                   from agents left join tool_calls as call on call.id = parent_call_id
                   where agents.session_id in (select value from json_each(?)) order by started_at, agents.agent_id"""
        return [
            agent
            for agent in rows(self.db, query, as_json(self.thread.owners))
            if agent["session_id"] == self.session_id
            or self.thread.position_of(agent["call_source_id"], agent["call_line"]) is not None
        ]

    @cached_property
    def page_starts(self) -> list[int]:
        """A page ends before a prompt if one is near, or else before a response. Appending moves no earlier break."""
        entries, size = self.thread.entries, self._page_records
        prompts = {prompt.position for prompt in self.prompts}
        starts = [0]
        while starts[-1] + size + size // 4 < len(entries):
            near = range(starts[-1] + size, starts[-1] + size + size // 4 + 1)
            responses = (at for at in near if entries[at].type == "assistant" and entries[at - 1].type != "assistant")
            starts.append(next((at for at in near if at in prompts), None) or next(responses, near[0]))
        return starts

    @property
    def pages(self) -> int:
        return len(self.page_starts)

    def page_number(self, position: int) -> int:
        return bisect.bisect_right(self.page_starts, position)

    def page(self, number: int = 1) -> Page:
        if not 1 <= number <= self.pages:
            raise UnknownConversation(f"There is no page {number}: this conversation has {self.pages}.")
        start, end = [*self.page_starts, len(self.thread.entries)][number - 1 : number + 1]
        typed = [prompt.position for prompt in self.prompts if prompt.kind == "prompt"]
        forks = [fork for fork in (self.fork_point, *forks_taken(self.thread)) if fork and start <= fork.position < end]
        parts = [*rewinds(self.thread, typed, start, end), *parts_between(self.thread, start, end), *forks]
        parts += [read_change(self.db, id, at) for id, at in self.changes.items() if start <= at < max(end, 1)]
        turns = group_turns(self.db, sorted(parts, key=lambda part: part.position))
        for turn in turns:
            turn.duration_ms = self._duration(turn)
            turn.copied_from = self._original(turn)
        return Page(number, turns, start, end)

    def page_at(self, source_id: int, line: int, item: str = "") -> Page:
        """The page that shows this line of a transcript. A tool's result is shown with its call.

        `item` picks among what the line holds: see `Part.items`.
        """
        exact, position = (source_id, line), self.thread.position_of(source_id, line)
        if not item.startswith("injections-"):
            exact, position = self._shown_at(exact)
        if position is None:
            raise UnknownConversation(f"Line {line} of source {source_id} is not part of this conversation.")
        page = self.page(self.page_number(position))
        # A mark, such as that of a fork, is no row and borrows the line of a record.
        parts = [part for turn in page.turns for part in turn.parts or [turn.first] if "id" in part.row]
        target = min(
            parts,
            key=lambda part: (item not in part.items, part.line != exact, abs(part.position - position)),
            default=None,
        )
        return Page(page.number, page.turns, page.start, page.end, target)

    def _shown_at(self, line: SourceLine) -> tuple[SourceLine, int | None]:
        call = self.db.execute(
            """select call.source_id, call.source_line
               from tool_results as result cross join tool_calls as call using (tool_use_id, occurrence)
               where result.source_id = ? and result.source_line = ?""",
            line,
        ).fetchone()
        if call and (position := self.thread.position_of(*call)) is not None:
            return (call[0], call[1]), position
        return line, self.thread.position_of(*line)

    def _landmarks(self, table: str, columns: str, condition: str) -> list[Landmark]:
        found = {}
        for source_id, line, *facts in self.db.execute(
            f"""select source_id, source_line, timestamp, {columns} from {table}
                where session_id in (select value from json_each(?)) and agent_id is ? and {condition}
                order by superseded desc""",
            [as_json(self.thread.owners), self.agent_id],
        ):
            if (position := self.thread.position_of(source_id, line)) is not None:
                found[position] = Landmark(position, self.thread.entries[position][:2], *facts)
        return sorted(found.values())

    def _original(self, turn: Turn) -> str | None:
        """`--fork-session` marks only the responses that it copies, so all before the fork point counts as copied."""
        if self.fork_point is None or turn.first.position > self.fork_point.position:
            return None
        credited = (turn.call or turn.first.row).get("session_id")
        if credited is None:
            return None
        return str(self.fork_point.row["other_session"] if credited == self.session_id else credited)

    def _duration(self, turn: Turn) -> int | None:
        if not turn.call or not turn.call["ended_at"] or not turn.first.position:
            return None
        before = self.thread.entries[turn.first.position - 1]
        query = (
            "select timestamp from records where source_id = ? and source_line = ? and type in ('user', 'attachment')"
        )
        (asked_at,) = self.db.execute(query, before[:2]).fetchone() or (None,)
        if not asked_at or asked_at > turn.call["ended_at"]:
            return None
        elapsed = datetime.fromisoformat(turn.call["ended_at"]) - datetime.fromisoformat(asked_at)
        return round(elapsed.total_seconds() * 1000)


def _whole_id(db: sqlite3.Connection, given: str) -> str:
    if is_known(db, given):
        return given
    try:
        return whole_id(given, (id for (id,) in db.execute("select session_id from session_extents")))
    except BacktrailError as error:
        raise UnknownConversation(str(error)) from None
