"""Recognising a value that was masked once, wherever it stands, without keeping it.

What is kept is a clue: the value's length, a keyed digest, and a few of its characters. One search finds those
characters of all values at once, and the digest then says whether the text around them is the value.

Once no archived file holds the value, its characters are given up for their outline: which are digits, capitals,
small letters or none of these. That is slower to search for, so it does not serve for all.
"""

import hmac
import json
import re
import string
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote, unquote

from backtrail.masking import placeholders, private_keys
from backtrail.masking.names import LONGEST_VALUE
from backtrail.masking.rule import Secret, Span, any_of, check_density, decoded, encoded

KNOWN_KIND = "known-secret"

_LONGEST_ANCHOR = 6
_SHORTEST_OUTLINE, _LONGEST_OUTLINE = 6, 24
_CLASSES = {string.digits: b"0", string.ascii_uppercase: b"A", string.ascii_lowercase: b"a"}
_TO_OUTLINE = b"".join(next((to for of, to in _CLASSES.items() if chr(byte) in of), b"_") for byte in range(256))
# What no writer of JSON escapes, so that it reads the same in a raw line.
_NEVER_ESCAPED = rb"[A-Za-z0-9_.!#$%*~@:,;?^|(){}\[\] -]"
# A letter that ends an escape, a terminal colour or a short flag (-pVALUE) is not part of the word that follows.
_BEFORE_A_WORD = re.compile(rb"(?:^|[^A-Za-z0-9]|\\[bfnrt]|%[0-9A-F]{2}|\[[0-9;]*[mK]|[ '\"]-[A-Za-z])\Z")

# Where a value may start, its length, its clue's `anchor_at` and `verbatim`, and fingerprints by digest.
_Candidate = tuple[int, int, tuple[int, bool], dict[str, str]]


class Clue(NamedTuple):
    """One spelling of one secret. The archive keeps it, so its fields may only be added to."""

    fingerprint: str
    digest: str
    length: int
    # At most a third of the value (but three characters), as Latin-1 of its bytes, and where in the value they start.
    anchor: str
    anchor_at: int
    # Whether JSON spells the value as it is.
    verbatim: bool
    # The outline of a stretch of the value, or "" if any text could have that outline. Used when there is no anchor.
    outline: str = ""
    outline_at: int = 0

    def without_characters(self) -> "Clue | None":
        return self._replace(anchor="", anchor_at=0) if self.outline else None


class _Search:
    """One pass over a text for the anchors of some clues."""

    def __init__(self, anchored: Iterable[tuple[str, int, Clue]]) -> None:
        self._by_anchor: dict[bytes, dict[tuple[int, int, bool], dict[str, str]]] = {}
        # Sorted, so that a spelling that two secrets share has one fingerprint in any order of arrival.
        for anchor, at, clue in sorted(anchored):
            places = self._by_anchor.setdefault(anchor.encode("latin-1"), {})
            places.setdefault((at, clue.length, clue.verbatim), {})[clue.digest] = clue.fingerprint
        self._sizes = {len(anchor) for anchor in self._by_anchor}
        self._pattern = any_of(self._by_anchor)

    def candidates(self, text: bytes) -> Iterator[_Candidate]:
        position = 0
        while found := self._pattern.search(text, position):
            position = found.start()
            for anchor in {text[position : position + size] for size in self._sizes}:
                for (at, length, verbatim), fingerprints in self._by_anchor.get(anchor, {}).items():
                    if at <= position:
                        yield position - at, length, (at, verbatim), fingerprints
            position += 1


class Known:
    """Some secrets, by their clues. `key` is the archive's key for fingerprints; without one, markers have none."""

    def __init__(self, key: bytes = b"", clues: Iterable[Clue] = (), earlier: "Known | None" = None) -> None:
        self.key = key
        self.clues = frozenset(clues)
        self._earlier = earlier

    def __bool__(self) -> bool:
        return bool(self.clues or self._earlier)

    def __contains__(self, clue: Clue) -> bool:
        return clue in self.clues or (self._earlier is not None and clue in self._earlier)

    def fingerprint(self, identity: str) -> str:
        return hmac.digest(self.key, encoded(identity), "sha256").hex()[:12] if self.key else ""

    def new_clues(self, secrets: Iterable[Secret]) -> set[Clue]:
        """The clues by which to recognise these secrets, less those that are here already."""
        distinct = {(secret.value, secret.fingerprint): secret for secret in secrets if secret.kind != KNOWN_KIND}
        clues = {self._clue(text, secret.fingerprint) for secret in distinct.values() for text in _spellings(secret)}
        return {clue for clue in clues if clue not in self}

    def including(self, clues: Iterable[Clue]) -> "Known":
        """Cheap however many are known, because their search is not compiled again."""
        return Known(self.key, clues, self)

    def spans(self, text: bytes) -> Iterator[Span]:
        if self._earlier:
            yield from self._earlier.spans(text)
        count = 0
        for start, length, _, fingerprints in self._candidates(text):
            value = text[start : start + length]
            fingerprint = fingerprints.get(self._digest(value))
            if fingerprint is not None and _stands_alone(text, start, value):
                check_density(count := count + 1, start)
                yield Span(start, start + length, KNOWN_KIND, value, fingerprint=fingerprint)

    def suspects(self, raw: bytes) -> Iterator[tuple[int, set[str]]]:
        """Offsets in JSON or plain text at which a value may stand, each with the fingerprints that it may have."""
        if self._earlier:
            yield from self._earlier.suspects(raw)
        for start, length, (anchor_at, verbatim), fingerprints in self._candidates(raw):
            if not verbatim:
                yield start + anchor_at, set(fingerprints.values())
            elif (fingerprint := fingerprints.get(self._digest(raw[start : start + length]))) is not None:
                yield start + anchor_at, {fingerprint}

    def occurs_in(self, raw: bytes) -> bool:
        return bool(self) and next(self.suspects(raw), None) is not None

    def _candidates(self, text: bytes) -> Iterator[_Candidate]:
        if self._by_anchors:
            yield from self._by_anchors.candidates(text)
        if self._by_outlines:
            yield from self._by_outlines.candidates(text.translate(_TO_OUTLINE))

    @cached_property
    def _by_anchors(self) -> _Search | None:
        anchored = [(clue.anchor, clue.anchor_at, clue) for clue in self.clues if clue.anchor]
        return _Search(anchored) if anchored else None

    @cached_property
    def _by_outlines(self) -> _Search | None:
        outlined = [(clue.outline, clue.outline_at, clue) for clue in self.clues if not clue.anchor]
        return _Search(outlined) if outlined else None

    def _digest(self, value: bytes) -> str:
        return hmac.digest(self.key, b"clue " + value, "sha256").hex()[:24]

    def _clue(self, text: str, fingerprint: str) -> Clue:
        value = encoded(text)
        at, anchor = _anchor_of(value)
        verbatim = re.fullmatch(_NEVER_ESCAPED + b"+", value) is not None
        return Clue(
            fingerprint, self._digest(value), len(value), anchor.decode("latin-1"), at, verbatim, *_outline_of(value)
        )


class Learning:
    """What is known while files are read. A value that one line names is mostly used in the lines that follow it."""

    def __init__(self, known: Known) -> None:
        self._at_first = self.known = known
        self._learned: set[Clue] = set()
        self._searched_for = 0

    def add(self, secrets: Iterable[Secret]) -> set[Clue]:
        """Returns the clues that are new."""
        new = self.known.new_clues(secrets) - self._learned
        self._learned |= new
        # Compiling the search for each of thousands of secrets would be quadratic. What is missed is masked later.
        if new and (len(self._learned) < 100 or len(self._learned) > self._searched_for * 1.25):
            self.known, self._searched_for = self._at_first.including(self._learned), len(self._learned)
        return new


_NOTHING = Known()
_in_force: ContextVar[Known] = ContextVar("known secrets")


def in_force() -> Known:
    return _in_force.get(_NOTHING)


@contextmanager
def applying(known: Known) -> Iterator[None]:
    """All masking within this block also takes out these values, so no caller of it can forget to pass them on."""
    before = _in_force.set(known)
    try:
        yield
    finally:
        _in_force.reset(before)


def _spellings(secret: Secret) -> set[str]:
    if secret.kind == private_keys.KIND:
        # Keys of one type begin alike. A plus sign may be a diff's.
        lines = [line.lstrip("+") for line in secret.value.replace("\\", "").split("\n")[1:]]
        return {line for line in lines if len(line) >= 39 and "AAAA" not in line}
    value = secret.value
    # Each place of an anchor costs a digest of the whole length, so a long value that repeats itself is left out.
    is_filler = len(value) > 64 and len({value[at : at + 6] for at in range(len(value))}) < len(value) / 4
    if is_filler or len(value) > LONGEST_VALUE or placeholders.is_common(value):
        return set()
    plain = unquote(value) if secret.kind == "url-password" else value
    others = {plain, quote(encoded(plain), safe=""), json.dumps(plain, ensure_ascii=False)[1:-1]}
    return {value} if placeholders.is_common(plain) else {value, *others}


def _anchor_of(value: bytes) -> tuple[int, bytes]:
    """The stretch least like ordinary text. It is taken near the end, since tokens of one vendor begin alike."""
    first = max(len(value) - 24, 0)
    longest = min(max(len(value) // 3, 3), _LONGEST_ANCHOR)
    for size in range(longest, 1, -1):
        stretches = [(at, value[at : at + size]) for at in range(first, len(value) - size + 1)]
        if usable := [stretch for stretch in stretches if re.fullmatch(_NEVER_ESCAPED + b"+", stretch[1])]:
            return max(usable, key=lambda stretch: (_oddness(stretch[1]), stretch[0]))
    return len(value) - longest, value[-longest:]


def _outline_of(value: bytes) -> tuple[str, int]:
    stretch = max(re.finditer(_NEVER_ESCAPED + b"*", value), key=lambda found: len(found[0]))
    outline = stretch[0][-_LONGEST_OUTLINE:].translate(_TO_OUTLINE)
    is_telling = len(outline) >= _SHORTEST_OUTLINE and len(set(outline)) > 1
    return (outline.decode(), stretch.end() - len(outline)) if is_telling else ("", 0)


def _oddness(stretch: bytes) -> int:
    return (
        len(re.findall(rb"[a-z]+|[A-Z]+|[0-9]+|.", stretch)) + len(set(stretch)) + len(set(stretch) - set(b"etaoins"))
    )


def _stands_alone(text: bytes, start: int, value: bytes) -> bool:
    """A short value that someone chose can be part of another word by chance."""
    if len(value) >= 12 or placeholders.looks_random(decoded(value)):
        return True
    following = text[start + len(value) : start + len(value) + 1]
    return not following.isalnum() and _BEFORE_A_WORD.search(text[max(start - 16, 0) : start]) is not None
