"""What every masking rule is made of, and the one module that knows which engine runs its patterns."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

MARKER_START = "[masked: "
# Its groups are the kind and the fingerprint.
MARKER = r"\[masked: ([a-z0-9-]{1,30})(?: ([0-9a-f]{12}))?\]"

# Pattern pieces that match alike in plain text and under any depth of JSON escaping.
SLASH = r"\\*/"
QUOTE = r"""\\*["'`]"""
BLANK = r"(?:[ \t]|\\+t)"
SPACE = r"(?:\s|\\+[fnrt])"
LINE_NUMBER = r"(?:[0-9]+(?:[^ -~]|\\+t|\\+u2192)+)?"
# What may stand before a word: no letter or digit, unless it ends an escape or a terminal colour.
WORD_START = r"(?:^|[^A-Za-z0-9]|\\[bfnrt]|\\u[0-9a-fA-F]{4}|%[0-9A-F]{2}|\[[0-9;]*[mK])"

# Each place at which a secret may stand is examined in Python. A text may have this many, and more as it goes on.
_PLACES_AT_FIRST, _BYTES_FOR_A_PLACE = 20_000, 100


class TooDense(Exception):
    """A text has more places at which a secret may stand than there is time to examine."""


class Span(NamedTuple):
    """The bytes of one secret. `value` leaves out what only stands among them, such as line numbers."""

    start: int
    end: int
    kind: str
    value: bytes
    # What the text calls it, such as DB_PASSWORD.
    name: str = ""
    # Given for a value that is known from elsewhere.
    fingerprint: str = ""


class Secret(NamedTuple):
    kind: str
    value: str
    field: str  # the dotted JSON path, or "" in plain text
    name: str = ""
    fingerprint: str = ""

    @property
    def marker(self) -> str:
        return f"{MARKER_START}{self.kind} {self.fingerprint}]" if self.fingerprint else f"{MARKER_START}{self.kind}]"


class Rule(NamedTuple):
    """`find` runs only on text that matches `hint`, a pattern for RE2 that matches it as JSON too."""

    hint: str
    find: Callable[[bytes], Iterator[Span]]


@cache
def compiled(pattern: str) -> Any:
    """RE2 takes linear time, whatever a transcript holds. The result has `search` and `finditer`, over bytes."""
    import re2

    return re2.compile(pattern.encode(), _byte_options())


def matches(pattern: str, text: bytes) -> Iterator[Any]:
    for count, match in enumerate(compiled(pattern).finditer(text)):
        if count > _PLACES_AT_FIRST:
            check_density(count, match.start())
        yield match


def check_density(places: int, offset: int) -> None:
    if places > _PLACES_AT_FIRST + offset // _BYTES_FOR_A_PLACE:
        raise TooDense


def any_of(literals: Iterable[bytes]) -> Any:
    """A compiled pattern for any of these, the longest first."""
    import re2

    return re2.compile(b"|".join(map(re2.escape, sorted(literals, reverse=True))), _byte_options())


def which_of(patterns: Iterable[str]) -> Callable[[bytes], list[int] | None]:
    """A function that gives, in one pass over some bytes, the numbers of the patterns that match, or None."""
    import re2

    together = re2.Set.SearchSet(_byte_options())
    for pattern in patterns:
        together.Add(pattern.encode())
    together.Compile()
    match: Callable[[bytes], list[int] | None] = together.Match
    return match


def _byte_options() -> Any:
    """Options under which a pattern reads bytes, valid UTF-8 or not."""
    import re2

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.max_mem = 48 << 20
    options.log_errors = False
    return options


def decoded(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


def encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")
