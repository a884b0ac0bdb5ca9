"""Grouping parts into turns."""

import sqlite3
from dataclasses import dataclass, field
from typing import Any

from backtrail.conversation.parts import Part, as_json
from backtrail.index.rows import rows

_ROLES = {
    **dict.fromkeys(("prompt", "queued_prompt", "agent_prompt", "command", "shell_input"), "user"),
    **dict.fromkeys(("call", "answer", "thinking", "tool_call"), "assistant"),
    "injection": "harness",
}


@dataclass
class Turn:
    """Something the user said, one response of the model, a run of injections, or an event.

    `role` is `user`, `assistant`, `harness` or `event`. `call` is the response's row of `api_calls`.
    """

    role: str
    parts: list[Part]
    # The part that the turn opens with. Unlike the others it may be the bare API call.
    first: Part
    # Of its records, among the conversation's.
    positions: list[int] = field(default_factory=list)
    call: dict[str, Any] | None = None
    # From the record before the response to its last line.
    duration_ms: int | None = None
    # The session that this is credited to, if the turn is history copied from it.
    copied_from: str | None = None

    @property
    def timestamp(self) -> str | None:
        return self.first.row.get("timestamp")


def group_turns(db: sqlite3.Connection, parts: list[Part]) -> list[Turn]:
    """Tool results and what came with them lie between the lines of one response, which stays one turn."""
    turns: list[Turn] = []
    responses: dict[str | int, Turn] = {}
    for part in parts:
        role = _ROLES.get(part.kind) or ("assistant" if part.row.get("role") == "assistant" else "event")
        response = part.row.get("call_id") or part.position
        if role == "assistant" and response in responses:
            turn = responses[response]
        elif role == "harness" and turns and turns[-1].role == role:
            turn = turns[-1]
        else:
            turns.append(turn := Turn(role, [], part))
            if role == "assistant":
                responses[response] = turn
        turn.positions.append(part.position)
        if part.kind == "call":
            turn.call = part.row
        else:
            turn.parts.append(part)
    # The line that bears a call's fullest count may be on the next page.
    wanted = as_json([response for response, turn in responses.items() if turn.call is None])
    for call in rows(db, "select * from api_calls where call_id in (select value from json_each(?))", wanted):
        responses[call["call_id"]].call = call
    return turns
