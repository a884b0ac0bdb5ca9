"""Whether two lines hold the same record, and which lines two versions of a file share."""

import bisect
import difflib
import hashlib
import json
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress

import orjson

from backtrail.parser.claims import Change, Claim, Unit
from backtrail.parser.decoding import LONGEST_LINE

# Beyond this many pairs of lines, difflib can take minutes.
_MOST_PAIRS = 1_000_000


def is_compared(claim: Claim) -> bool:
    """Logs, and a tool's output that was saved to a file of its own."""
    return (claim.unit, claim.change) in ((Unit.LINES, Change.LOG), (Unit.TEXT, Change.QUEUE))


def record_digest(raw: bytes) -> bytes:
    """The same however the JSON is spaced, ordered or escaped. Of unmasked bytes, so it may not be stored or shown."""
    plain = raw.removeprefix(b"\xef\xbb\xbf").strip()
    if len(plain) <= LONGEST_LINE:
        try:
            plain = orjson.dumps(orjson.loads(plain), option=orjson.OPT_SORT_KEYS)
        except (orjson.JSONDecodeError, orjson.JSONEncodeError):
            with suppress(ValueError, RecursionError):
                plain = json.dumps(json.loads(plain.decode("utf-8", "surrogateescape")), sort_keys=True).encode()
    return hashlib.sha256(plain).digest()


def shared_lines(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The index in each of the lines that both have, in an order that both keep.

    Lines that occur once in each are tied first, so that a line which a log repeats is not taken for a later repeat.
    """
    shared: list[tuple[int, int]] = []
    stretches = [(0, len(old), 0, len(new))]
    while stretches:
        old_at, old_end, new_at, new_end = stretches.pop()
        while old_at < old_end and new_at < new_end and old[old_at] == new[new_at]:
            shared.append((old_at, new_at))
            old_at, new_at = old_at + 1, new_at + 1
        if old_at == old_end or new_at == new_end:
            continue
        before, after = old[old_at:old_end], new[new_at:new_end]
        if ties := [(old_at + i, new_at + j) for i, j in _ties(before, after)]:
            shared += ties
            for old_tie, new_tie in *ties, (old_end, new_end):
                stretches.append((old_at, old_tie, new_at, new_tie))
                old_at, new_at = old_tie + 1, new_tie + 1
        elif len(before) * len(after) <= _MOST_PAIRS:
            for i, j, size in difflib.SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks():
                shared += [(old_at + i + n, new_at + j + n) for n in range(size)]
    return sorted(shared)


def _ties(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """Of the lines that occur once in each, the longest run that keeps its order."""
    in_old, in_new = Counter(old), Counter(new)
    place = {line: j for j, line in enumerate(new) if in_new[line] == in_old[line] == 1}
    ends: list[tuple[int, int]] = []
    follows: dict[tuple[int, int], tuple[int, int] | None] = {}
    for tie in ((i, place[line]) for i, line in enumerate(old) if line in place):
        length = bisect.bisect_left(ends, tie[1], key=lambda end: end[1])
        follows[tie] = ends[length - 1] if length else None
        ends[length : length + 1] = [tie]

    def backwards(tie: tuple[int, int] | None) -> Iterator[tuple[int, int]]:
        while tie:
            yield tie
            tie = follows[tie]

    return sorted(backwards(ends[-1] if ends else None))
