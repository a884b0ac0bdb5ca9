"""A lens's answer: the sentence under `answer` in its definition, filled in with its figures.

`{calls}` is a figure in its column's unit. `{calls:call}` and `{calls:call was/calls were}` add words that agree.
A part in square brackets is left out if a figure in it is zero or unknown, and `[this|that]` gives the first that is
not. Elsewhere an unknown figure is called unknown, and a lower bound always reads "at least".
"""

import re
from collections.abc import Collection, Mapping
from typing import Any

from backtrail.lenses.display import shown

# Before a column's name, its value in the first row.
FIRST = "first_"
_FIGURE = re.compile(r"\{(\w+)(?::([^{}]*))?\}")
_INNERMOST_CHOICE = re.compile(r"\[([^\[\]]*)\]")
_LONGEST_TEXT = 120


def figures_named(template: str) -> set[str]:
    return {name for name, _ in _FIGURE.findall(template)}


def filled_in(template: str, figures: Mapping[str, Any], lower_bounds: Collection[str] = ()) -> str:
    def choose(found: re.Match[str]) -> str:
        return next((part for part in found[1].split("|") if all(map(figures.get, figures_named(part)))), "")

    def word(found: re.Match[str]) -> str:
        return _worded(found[1], figures.get(found[1]), found[2], found[1] in lower_bounds)

    # Choices are made first, so that brackets in a figure's text stay text.
    while _INNERMOST_CHOICE.search(template):
        template = _INNERMOST_CHOICE.sub(choose, template)
    return re.sub(r"^(at least|an unknown)", lambda found: found[0].capitalize(), _FIGURE.sub(word, template).strip())


def _worded(name: str, value: object, words: str | None, is_lower_bound: bool) -> str:
    one, _, several = (words or "").partition("/")
    several = several or f"{one}s"
    if value is None or (is_lower_bound and not value):
        return f"an unknown number of {several}" if words else "an unknown amount"
    if words == "time" and value == 1:
        return "at least " * is_lower_bound + "once"
    text = " ".join(shown("timestamp" if name == f"{FIRST}timestamp" else name, value).replace("`", "'").split())
    if len(text) > _LONGEST_TEXT:
        # Two paths must not be joined into one that never existed.
        start, end = text[: _LONGEST_TEXT // 2], text[-_LONGEST_TEXT // 2 :]
        text = f"{start} … {end}" if " " in text[len(start) : -len(end)] else f"{start}…{end}"
    return "at least " * is_lower_bound + text + (f" {one if value == 1 else several}" if words else "")
