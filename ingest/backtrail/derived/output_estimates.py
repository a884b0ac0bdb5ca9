"""The output of calls whose final count was never written, estimated from what they wrote.

Only a call's own session is consulted, so no estimate changes when another session arrives.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

SCHEMA = """
create table output_estimates (
    api_call_id integer primary key references api_calls (id),
    session_id text references sessions (id),
    output_tokens integer not null,
    basis text not null
) strict;
create index output_estimates_by_session on output_estimates (session_id);
"""

# Fitted to calls with a final count. tests/benchmarks/output_estimate.py measures the error.
_CHARS_PER_TOKEN = 3.3
_TOKENS_PER_TOOL_CALL = 60
# A session's own final counts weigh as much as the constants above once they come to this many tokens.
_WEIGHT_OF_CONSTANTS = 2000


class Answer(NamedTuple):
    id: int
    agent_id: str | None
    model: str | None
    context_tokens: int
    output_tokens: int
    is_final: bool
    chars: int
    tool_calls: int
    has_thinking: bool

    @property
    def by_length(self) -> float:
        return self.chars / _CHARS_PER_TOKEN + self.tool_calls * _TOKENS_PER_TOOL_CALL


_CALLS = """
    select call_id, id, agent_id, model, context_tokens, output_tokens, not output_is_lower_bound
    from api_calls where session_id = ? and +purpose = 'turn' order by agent_id, position, call_id
"""
_WRITTEN = """
    select call_id, sum(chars), sum(is_tool_call), max(is_thinking) from (
        select call_id, chars, 0 as is_tool_call, kind = 'thinking' as is_thinking from messages
        where session_id = ?1 and +role = 'assistant' and +kind != 'notice'
        union all
        select call_id, input_chars, 1, 0 from tool_calls where session_id = ?1
    )
    group by call_id
"""


def fill(db: sqlite3.Connection) -> None:
    sessions = db.execute(
        "select distinct session_id from api_calls where session_id in touched_sessions and +output_is_lower_bound"
    ).fetchall()
    for (session_id,) in sessions:
        # A call that changed hands may still have a row in a session whose settling was put off.
        db.executemany(
            "insert or replace into output_estimates values (?2, ?1, ?3, ?4)",
            [(session_id, *estimate) for estimate in estimates(answers_of(db, session_id))],
        )


def answers_of(db: sqlite3.Connection, session_id: str) -> list[Answer]:
    """Each conversation's, in order."""
    written = {call_id: rest for call_id, *rest in db.execute(_WRITTEN, [session_id])}
    calls = db.execute(_CALLS, [session_id])
    return [Answer._make((*call, *written.get(call_id, (0, 0, False)))) for call_id, *call in calls]


def estimates(answers: Sequence[Answer]) -> Iterator[tuple[int, int, str]]:
    """The id, the tokens and the basis for each call that has no final count, and of which some text is on record."""
    factors = _calibration(answers)
    turn_has_thinking = False
    for answer, following in zip(answers, [*answers[1:], None], strict=False):
        turn_has_thinking = turn_has_thinking or answer.has_thinking
        if following and following.agent_id != answer.agent_id:
            following = None
        if not answer.is_final and answer.chars:
            tokens, basis = round(answer.by_length * factors.get(answer.model, 1)), "length"
            # The next call is sent this answer again, except that a turn's thinking may be dropped at its end.
            if following and following.model == answer.model and (answer.tool_calls or not turn_has_thinking):
                growth = following.context_tokens - answer.context_tokens
                if answer.context_tokens and max(answer.output_tokens, 1) <= growth < tokens:
                    tokens, basis = growth, "next call's growth"
            if tokens <= answer.output_tokens:
                tokens, basis = answer.output_tokens, "recorded count"
            yield answer.id, tokens, basis
        if not (following and answer.tool_calls):
            turn_has_thinking = False


def _calibration(answers: Sequence[Answer]) -> Mapping[str | None, float]:
    """For each model, its final counts as a multiple of what their lengths suggest."""
    counted: Counter[str | None] = Counter()
    suggested: Counter[str | None] = Counter()
    for answer in answers:
        if answer.is_final and answer.chars and answer.output_tokens:
            counted[answer.model] += answer.output_tokens
            suggested[answer.model] += round(answer.by_length)
    return {
        model: (counted[model] + _WEIGHT_OF_CONSTANTS) / (suggested[model] + _WEIGHT_OF_CONSTANTS) for model in counted
    }
