"""The `states` and `transitions` lenses as one model, for the diagrams of the site and the terminal."""

from typing import NamedTuple

from backtrail.lenses.display import duration
from backtrail.lenses.reports import Report

STATES = ("idle", "generating", "tools", "permission", "compacting", "subagents")


class Transition(NamedTuple):
    from_state: str
    to_state: str
    times: int
    share_pct: float


class StateModel(NamedTuple):
    # None where nothing records it.
    spent_ms: dict[str, int | None]
    # States whose time is known for only some of the sessions.
    lower_bounds: set[str]
    # The most frequent first.
    transitions: list[Transition]

    def spent(self, state: str) -> str:
        milliseconds = self.spent_ms[state]
        if milliseconds is None:
            return "unknown"
        return ("≥ " if state in self.lower_bounds else "") + duration(milliseconds)

    def leaving(self, state: str) -> list[Transition]:
        return [transition for transition in self.transitions if transition.from_state == state]


def state_model(states: Report, transitions: Report) -> StateModel:
    lower_bounds = {state for state in STATES for row in states.rows if row[f"{state}_ms"] is None}
    lower_bounds |= {"permission" for row in states.rows if row["permission_basis"] != "recorded"}
    return StateModel(
        {state: states.totals.get(f"{state}_ms") for state in STATES},
        lower_bounds,
        [Transition(*(row[name] for name in Transition._fields)) for row in transitions.rows],
    )
