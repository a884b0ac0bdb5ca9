"""A session from end to end, with its subagents: what `read` prints and `export session` writes."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from backtrail.conversation import Conversation, Location, Turn
from backtrail.conversation.changes import change_counts
from backtrail.conversation.pages import UnknownConversation
from backtrail.conversation.passages import Passage, passage_of
from backtrail.conversation.sessions import (
    NO_SYSTEM_PROMPT,
    TEXT_TABLES,
    list_price,
    records_left_out,
    spent_by,
)
from backtrail.conversation.what_it_did import what_it_did
from backtrail.errors import BacktrailError
from backtrail.export.home_paths import home_hider
from backtrail.index.rows import rows
from backtrail.lenses.display import counted, local_time, shown
from backtrail.lenses.gaps import OF_THE_METHOD, Gap, not_measured

_SPEAKERS = {"agent_prompt": "Task", "queued_prompt": "User, while the model was working"}
_ROLES = {"user": "User", "assistant": "Assistant", "harness": "Injected", "event": "Event"}
_NOT_QUOTED = Gap("Images are left out. Of output that was saved to a file, this has the preview that the model got.")
_INFERRED = Gap("What a shell command did is inferred from its command line, and not observed.")
_OUTPUTS = ("stray_result", "command_output", "shell_output", "hook")


class Wishes(NamedTuple):
    """Turns are counted from 1, in the conversation that is opened."""

    first_turn: int = 1
    last_turn: int | None = None
    tool_output: bool = True
    hide_home: bool = False
    # False names each subagent, and leaves its turns out.
    subagents: bool = True
    # True is for this machine's user: local times, and prices, which `prices.yml` can change.
    local: bool = False

    @property
    def is_cut(self) -> bool:
        return self.first_turn > 1 or self.last_turn is not None


@dataclass
class Subagent:
    id: str
    heading: str
    turns: list["NumberedTurn"]


@dataclass
class NumberedTurn:
    number: int
    role: str
    speaker: str
    time: str
    passages: list[Passage]
    subagents: list[Subagent]


@dataclass
class SessionText:
    session_id: str
    agent_id: str | None
    title: str
    facts: dict[str, str]
    warnings: list[str]
    turns: list[NumberedTurn]
    # Those that no call in the transcript spawned.
    other_subagents: list[Subagent]
    not_measured: list[Gap]
    # What was done to each text here, for whatever else is shown with them.
    hidden: Callable[[str], str]
    what_it_did: list[str]

    def every_turn(self) -> Iterator[tuple[str | None, NumberedTurn]]:
        """In order, each with the id of its subagent."""

        def within(agent_id: str | None, turns: list[NumberedTurn]) -> Iterator[tuple[str | None, NumberedTurn]]:
            for turn in turns:
                yield agent_id, turn
                for agent in turn.subagents:
                    yield from within(agent.id, agent.turns)

        yield from within(self.agent_id, self.turns)
        for agent in self.other_subagents:
            yield from within(agent.id, agent.turns)


def parse_turns(typed: str) -> tuple[int, int | None]:
    first, dash, last = typed.partition("-")
    last = last if dash else first
    if not (first or last) or not all(end.isdecimal() and len(end) < 10 and int(end) for end in (first, last) if end):
        raise BacktrailError(f"Give turns as 12, 12-40, 12- or -40, counted from 1, and not as {typed}.")
    if first and last and int(first) > int(last):
        raise BacktrailError(f"The first turn, {first}, is after the last, {last}.")
    return int(first or 1), int(last) if last else None


def session_text(db: sqlite3.Connection, location: Location, wishes: Wishes) -> SessionText:
    """With a line in `location`, it starts at the turn that shows that line."""
    conversation = Conversation(db, location.session_id, location.agent_id)
    turns = _all_turns(conversation)
    if location.line and turns and not wishes.is_cut:
        target = conversation.page_at(*location.line).target
        holding = (number for number, turn in enumerate(turns, 1) if target in (turn.first, *turn.parts))
        wishes = wishes._replace(first_turn=next(holding, 1))
    if wishes.first_turn > max(len(turns), 1):
        raise BacktrailError(f"There is no turn {wishes.first_turn}: this conversation has {len(turns):,}.")
    return _Writer(conversation, wishes).text(turns)


def _all_turns(conversation: Conversation) -> list[Turn]:
    return [turn for number in range(1, conversation.pages + 1) for turn in conversation.page(number).turns]


class _Writer:
    def __init__(self, conversation: Conversation, wishes: Wishes) -> None:
        self.conversation, self.db, self.wishes = conversation, conversation.db, wishes
        self.hidden: Callable[[str], str] = home_hider(self.db, conversation.session_id) if wishes.hide_home else str
        self.spawned = defaultdict(list)
        for agent in conversation.agents:
            self.spawned[agent["parent_call_id"]].append(agent)
        self.placed = {conversation.agent_id}
        self.calls: list[int] = []

    def text(self, turns: list[Turn]) -> SessionText:
        session_id, agent_id, wishes = self.conversation.session_id, self.conversation.agent_id, self.wishes
        numbered = self._numbered(turns[wishes.first_turn - 1 : wishes.last_turn], wishes.first_turn)
        others = [] if agent_id or wishes.is_cut else list(self._subagents(self._unplaced_first()))
        own = [agent for agent in self.conversation.agents if agent["agent_id"] == agent_id]
        totals = next(iter(own if agent_id else rows(self.db, "select * from sessions where id = ?", session_id)), {})
        # A title can quote or sum up any turn, which a file with only some of them must not give away.
        named = (totals.get("title") or totals.get("description")) if wishes.local or not wishes.is_cut else None
        title = named or (f"Subagent {agent_id}" if agent_id else f"Session {session_id}")
        return SessionText(
            session_id,
            agent_id,
            self.hidden(title),
            {name: self.hidden(fact) for name, fact in self._facts(totals, len(turns)).items() if fact},
            list(self._warnings()),
            numbered,
            others,
            [gap._replace(text=self.hidden(gap.text), rows=None) for gap in self._gaps(len(turns))],
            self.hidden,
            [] if wishes.local and wishes.is_cut else list(map(self.hidden, self._what_it_did())),
        )

    def _unplaced_first(self) -> list[dict[str, Any]]:
        return sorted(self.conversation.agents, key=lambda agent: agent["parent_call_id"] is not None)

    def _numbered(self, turns: list[Turn], first: int = 1) -> list[NumberedTurn]:
        numbered = []
        for number, turn in enumerate(turns, first):
            speaker = _SPEAKERS.get(turn.first.kind) or (turn.call and turn.call["model"]) or _ROLES[turn.role]
            calls = [part.row["id"] for part in turn.parts if part.kind == "tool_call"]
            self.calls += calls
            numbered.append(
                NumberedTurn(
                    number,
                    turn.role,
                    speaker + (" (copied)" if turn.copied_from else ""),
                    self._time(turn.timestamp),
                    [self._trimmed(passage_of(part)) for part in turn.parts] or [_without_text(turn)],
                    list(self._subagents([agent for call in calls for agent in self.spawned[call]])),
                )
            )
        return numbered

    def _subagents(self, agents: list[dict[str, Any]]) -> Iterator[Subagent]:
        for agent in agents:
            if agent["agent_id"] in self.placed:
                continue
            self.placed.add(agent["agent_id"])
            about = [agent["agent_type"], agent["description"], counted(agent["tool_calls"], "tool call")]
            about += ["placed here by its prompt (inferred)"] if agent["link_basis"] == "same prompt" else []
            turns = []
            try:
                if self.wishes.subagents:
                    turns = self._numbered(_all_turns(Conversation(self.db, agent["session_id"], agent["agent_id"])))
            except UnknownConversation:
                about.append("its transcript is not in the archive")
            heading = " · ".join(filter(None, [f"Subagent {agent['agent_id']}", *about]))
            yield Subagent(agent["agent_id"], self.hidden(heading), turns)

    def _trimmed(self, passage: Passage) -> Passage:
        texts, heading, lines = passage.texts, passage.heading, passage.lines
        if not self.wishes.tool_output:
            is_in_a_result = passage.kind == "injection" and "tool_use_id" in passage.facts
            may_quote_output = passage.kind == "line_change" and passage.facts.get("type") != "assistant"
            if passage.kind == "tool_call":
                texts, lines = {"input": texts["input"]}, lines[:1]
            elif passage.kind in _OUTPUTS or is_in_a_result or may_quote_output:
                texts, heading = {}, f"{heading} · left out"
        texts = {name: self.hidden(text) for name, text in texts.items()}
        return passage._replace(heading=self.hidden(heading), texts=texts, lines=lines)

    def _time(self, stored: str | None) -> str:
        if not stored:
            return ""
        return local_time(stored) if self.wishes.local else f"{stored[:19].replace('T', ' ')} UTC"

    def _facts(self, totals: dict[str, Any], turn_count: int) -> dict[str, str | None]:
        session_id, agent_id = self.conversation.session_id, self.conversation.agent_id
        facts = {"Session": session_id, "Subagent": agent_id, "Project": totals.get("project")}
        facts |= {"Branch": totals.get("branch"), "Model": totals.get("model"), "Turns": f"{turn_count:,}"}
        if not totals:
            return facts
        facts["Time"] = " to ".join(filter(None, map(self._time, [totals["started_at"], totals["ended_at"]])))
        if totals["api_calls"] is None:
            return facts | {"Calls": counted(totals["tool_calls"], "tool call"), "Tokens": "not recorded"}
        read = totals["input_tokens"] + totals["cache_read_tokens"] + totals["cache_creation_tokens"]
        written = f"{'at least ' if totals['lower_bound_calls'] else ''}{totals['output_tokens']:,}"
        facts |= {
            "Calls": f"{counted(totals['api_calls'], 'API call')}, {counted(totals['tool_calls'], 'tool call')}",
            "Tokens": f"{read:,} in, counting the cache; {written} out (measured)",
        }
        if self.wishes.local:
            spent = spent_by(self.db, totals.get("session_id", session_id), agent_id)
            facts["List price"] = f"{list_price(totals | spent)} (estimated)"
            if spent["estimated_price_usd"] and spent["estimated_output_tokens"] > totals["output_tokens"]:
                likely = shown("price_usd", spent["estimated_price_usd"])
                facts["List price"] = f"{facts['List price']}; about {likely} with output that was not counted"
        return facts

    def _what_it_did(self) -> Iterator[str]:
        conversation, wishes = self.conversation, self.wishes
        done = what_it_did(
            self.db, conversation.session_id, conversation.agent_id, self.calls if wishes.is_cut else None
        )
        if not done.deeds and not done.incidents:
            yield "No change to a file, commit or host was found in these turns' tool calls."
        yield from done.lines(most=10**9) if wishes.subagents else done.lines()
        if conversation.fork_point:
            yield "What was done in the copied turns is listed with the session that they were copied from."

    def _warnings(self) -> Iterator[str]:
        if counts := change_counts(self.db, self.conversation.session_id):
            changes = ", ".join(f"{counted(count, 'line')} {change}" for change, count in counts.items())
            yield (
                f"This session's files were changed after they were archived: {changes}. "
                "A record is given as it was first archived, and each change is marked where it stands."
            )
        if self.conversation.thread.known_from_copies:
            yield "This session's own transcript is not in the archive. What follows is the part that a fork copied."
        elif not self.conversation.thread.entries:
            yield "The main transcript is not in the archive."

    def _gaps(self, turn_count: int) -> Iterator[Gap]:
        wishes, session_id = self.wishes, self.conversation.session_id
        if wishes.is_cut:
            last = min(wishes.last_turn or turn_count, turn_count)
            yield Gap(
                f"Only turns {wishes.first_turn:,} to {last:,} of {turn_count:,} are here. "
                "The figures at the top are of all turns."
            )
        if not wishes.tool_output:
            yield Gap("Tool output was left out on request. An answer or an injection may still quote some.")
        if wishes.hide_home:
            yield Gap("Paths of home folders were shortened to ~ on request. A user's name elsewhere stays.")
        yield from records_left_out(self.db, session_id)
        yield from (gap._replace(weight=OF_THE_METHOD) for gap in (_NOT_QUOTED, _INFERRED, NO_SYSTEM_PROMPT))
        about = (*TEXT_TABLES, "usage_rollup") if wishes.local else TEXT_TABLES
        yield from not_measured(self.db, about, {"session": session_id})


def _without_text(turn: Turn) -> Passage:
    return Passage("call", "This response has no stored text", {}, {}, [turn.first.line])
