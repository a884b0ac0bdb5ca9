"""The stretch of a text that shows why it matched."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from backtrail.search.query import Query

WIDTH = 260
_LEAD = 60


class Snippet(NamedTuple):
    text: str
    # Start and end of each match in `text`, in order, and never overlapping.
    matches: tuple[tuple[int, int], ...]

    @property
    def words(self) -> str:
        """Those that match, as a query."""
        return " ".join(dict.fromkeys(self.text[start:end] for start, end in self.matches))

    def pieces(self) -> list[tuple[str, bool]]:
        """The text in order, each piece with whether it is a match."""
        edges = [0, *itertools.chain.from_iterable(self.matches), len(self.text)]
        return [(self.text[start:end], n % 2 == 1) for n, (start, end) in enumerate(itertools.pairwise(edges))]


def snippet_of(text: str, query: Query) -> Snippet:
    found = sorted(
        (match.start(), match.end(), number)
        for number, term in enumerate(query.terms)
        for match in itertools.islice(term.pattern.finditer(text), 30)
    )

    counts = Counter(number for _, _, number in found)

    def terms_within_reach(match: tuple[int, int, int]) -> tuple[int, int]:
        """A rare word tells more than one that is all over the text."""
        near = {number for start, _, number in found if 0 <= start - match[0] < WIDTH - _LEAD}
        return len(near), -min(counts[number] for number in near)

    first, last, _ = max(found, key=terms_within_reach, default=(0, 0, 0))
    start = max(min(first - _LEAD, len(text) - WIDTH), 0)
    if start and (gap := re.search(r"\s", text[start : min(first, start + _LEAD)])):
        start += gap.end()
    end = max(start + WIDTH, min(last, first + 4 * WIDTH))
    shown = ("…" if start else "") + " ".join(text[start:end].split()) + ("…" if end < len(text) else "")
    return with_matches(shown, query)


def with_matches(text: str, query: Query) -> Snippet:
    return Snippet(text, _merged(match.span() for term in query.terms for match in term.pattern.finditer(text)))


def _merged(spans: Iterable[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return tuple(merged)
