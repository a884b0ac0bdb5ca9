"""Differences between two lists of lines."""

import difflib
import itertools
import os
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from markupsafe import Markup, escape

from backtrail.conversation.markup import visible
from backtrail.files.history import lines_of

CONTEXT = 3
# Beyond this many pairs of lines, the shortest diff can take minutes to find.
_MOST_PAIRS = 1_000_000
_SHOWN_AROUND_A_CHANGE = 300
_LONGEST_CHANGE = 5000

Step = tuple[str, int, int]
"""`same`, `removed` or `added`, with the index reached in the old and in the new lines."""


class DiffRow(NamedTuple):
    # Those of a Step, or `gap` for unchanged lines that are left out.
    kind: str
    old_number: int | None = None
    new_number: int | None = None
    html: Markup = Markup()


class Diff(NamedTuple):
    rows: list[DiffRow]
    added: int
    removed: int
    is_cut: bool


def steps(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[Step]:
    if len(old) * len(new) > _MOST_PAIRS:
        yield from _steps_in_one_pass(old, new)
        return
    for tag, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if tag == "equal":
            yield from (("same", old_start + n, new_start + n) for n in range(old_end - old_start))
        else:
            yield from (("removed", index, new_start) for index in range(old_start, old_end))
            yield from (("added", old_end, index) for index in range(new_start, new_end))


def diff_texts(old: str, new: str, most_rows: int = 3000) -> Diff:
    old_lines, new_lines = lines_of(old), lines_of(new)
    return diff(list(steps(old_lines, new_lines)), old_lines.__getitem__, new_lines.__getitem__, most_rows)


def change_diff(change: Mapping[str, Any]) -> Diff:
    """Of a row of `line_changes`."""
    return diff_texts(change["old_text"], change["new_text"], 3000 if change["change"] == "edited" else 100)


def diff(all_steps: list[Step], old_line: Callable[[int], str], new_line: Callable[[int], str], most_rows: int) -> Diff:
    """Only the lines that are shown are asked for."""
    changed = [number for number, step in enumerate(all_steps) if step[0] != "same"]
    near = {number + offset for number in changed[:most_rows] for offset in range(-CONTEXT, CONTEXT + 1)}
    shown = sorted(number for number in near if 0 <= number < len(all_steps))[:most_rows]
    rows: list[DiffRow] = []
    # Along a run of consecutive numbers, number minus place stays the same.
    for _, run in itertools.groupby(enumerate(shown), key=lambda pair: pair[1] - pair[0]):
        rows += [DiffRow("gap")] if rows else []
        for is_same, group in itertools.groupby((all_steps[n] for _, n in run), key=lambda step: step[0] == "same"):
            if is_same:
                rows += [DiffRow("same", old + 1, new + 1, _marked(new_line(new))) for _, old, new in group]
            else:
                rows += _changed_rows(list(group), old_line, new_line)
    counts = Counter(all_steps[number][0] for number in changed)
    return Diff(rows, counts["added"], counts["removed"], is_cut=bool(changed) and changed[-1] > shown[-1])


def _changed_rows(
    group: list[Step], old_line: Callable[[int], str], new_line: Callable[[int], str]
) -> Iterator[DiffRow]:
    removed = {old: old_line(old) for kind, old, _ in group if kind == "removed"}
    added = {new: new_line(new) for kind, _, new in group if kind == "added"}
    for (old, text), other in zip(removed.items(), [*added.values(), *[""] * len(removed)], strict=False):
        yield DiffRow("removed", old + 1, None, _marked(text, other))
    for (new, text), other in zip(added.items(), [*removed.values(), *[""] * len(added)], strict=False):
        yield DiffRow("added", None, new + 1, _marked(text, other))


def _marked(text: str, other: str = "") -> Markup:
    """The line, with the stretch in which it differs from its counterpart set off, if the two are alike."""
    text, other = visible(text), visible(other)
    start = _shared_start(text, other)
    end = len(text) - _shared_start(text[start:][::-1], other[start:][::-1])
    if len((text[:start] + text[end:]).strip()) <= min(len(text.strip()), len(other.strip()), _LONGEST_CHANGE) // 3:
        return escape(_clipped(text, _LONGEST_CHANGE))
    before = _clipped(text[:start][::-1], _SHOWN_AROUND_A_CHANGE)[::-1]
    after = _clipped(text[end:], _SHOWN_AROUND_A_CHANGE)
    return Markup("{}<b>{}</b>{}").format(before, _clipped(text[start:end], _LONGEST_CHANGE), after)


def _shared_start(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071 (characters are what is compared)


def _clipped(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length] + "…"


def _steps_in_one_pass(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[Step]:
    """Always a true diff, and the shortest where lines are unique and keep their order, as in a transcript."""
    to_come = Counter(new)
    position = 0
    for index, line in enumerate(old):
        if not to_come[line]:
            yield "removed", index, position
            continue
        while True:
            is_match = new[position] == line
            yield "same" if is_match else "added", index, position
            to_come[new[position]] -= 1
            position += 1
            if is_match:
                break
    yield from (("added", len(old), index) for index in range(position, len(new)))
