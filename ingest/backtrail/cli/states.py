from typing import TYPE_CHECKING

import click

from backtrail.cli._output import say, say_gaps, say_heading, say_json, say_wrapped
from backtrail.cli._reading import filter_options

if TYPE_CHECKING:
    from backtrail.lenses.state_model import StateModel


@click.command("states")
@click.option("--format", "form", type=click.Choice(["text", "mermaid", "json"]), default="text")
@filter_options
@click.option("--include-self", is_flag=True, help="Count calls to Backtrail's own MCP tools.")
def command(form: str, include_self: bool, **filters: str | None) -> None:
    """Draw where sessions' time went.

    It shows the states that they went through, such as generating, tools and idle, with the time spent in each.

    Example: backtrail states --project shop --days 7
    """
    from backtrail.index.database import read_index
    from backtrail.lenses import exports
    from backtrail.lenses.catalog import find_lens
    from backtrail.lenses.display import counted
    from backtrail.lenses.reports import run_lens
    from backtrail.lenses.state_model import state_model
    from backtrail.places import DataFolder

    folder = DataFolder.default()
    given = {key: value for key, value in filters.items() if value} | ({"include_self": "1"} if include_self else {})
    with read_index(folder) as db:
        states, transitions = (run_lens(db, find_lens(folder, name), given) for name in ("states", "transitions"))
    model = state_model(states, transitions)
    if form == "json":
        gaps = [gap.as_json() for gap in states.not_measured]
        say_json({"states": states.as_json(), "transitions": transitions.as_json(), "not_measured": gaps})
    elif form == "mermaid":
        say("\n".join(_mermaid(model)))
        # A saved file must stay one diagram.
        say(exports.markdown_gaps(states.not_measured), err=True)
    else:
        say_heading(f"States of {counted(states.row_count, 'session')} (inferred)")
        say_wrapped(exports.scope_line(states))
        if not states.empty:
            say("\n".join(["", *_drawing(model)]))
            for line in exports.grade_lines(states):
                say_wrapped(line, dim=True, hanging=2)
        else:
            say_wrapped(states.answer)
        say()
        say_gaps(states.not_measured)


def _drawing(model: "StateModel") -> list[str]:
    """A box for each state, and an arrow for each way in which it was left."""
    width = max((len(f"{transition.times:,}") for transition in model.transitions), default=0)
    lines = []
    for state in model.spent_ms:
        leaving = model.leaving(state)
        arrows = [
            f"{_branch(number, len(leaving))}─ {times:>{width},} ─▶ {to_state:<10} {share:5.1f}%"
            for number, (_, to_state, times, share) in enumerate(leaving)
        ] or [""]
        lines.append(f"╭{'─' * 25}╮")
        lines.append(f"│ {state:<11}{model.spent(state):>12} {'├─' if leaving else '│'}{arrows[0]}")
        lines.append(f"╰{'─' * 25}╯ {''.join(arrows[1:2])}".rstrip())
        lines += [" " * 28 + arrow for arrow in arrows[2:]]
    return [*lines, ""]


def _branch(number: int, branches: int) -> str:
    if number == 0:
        return "┬" if branches > 1 else "─"
    return "├" if number < branches - 1 else "╰"


def _mermaid(model: "StateModel") -> list[str]:
    return [
        "stateDiagram-v2",
        *(f'    state "{state}, {model.spent(state)}" as {state}' for state in model.spent_ms),
        *(f"    {from_state} --> {to_state}: {times:,}" for from_state, to_state, times, _ in model.transitions),
    ]
