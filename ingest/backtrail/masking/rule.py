"""What every masking rule is made of."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

MARKER_START = "[masked: "

# Pattern pieces that match alike in plain text and under any depth of JSON escaping.
SLASH = r"\\*/"
QUOTE = r"""\\*["'`]"""
BLANK = r"(?:[ \t]|\\+t)"
SPACE = r"(?:\s|\\+[fnrt])"
# What may stand before a word: no letter or digit, unless it ends an escape or a terminal colour.
WORD_START = r"(?:^|[^A-Za-z0-9]|\\[bfnrt]|\\u[0-9a-fA-F]{4}|%[0-9A-F]{2}|\[[0-9;]*[mK])"


class Span(NamedTuple):
    """The bytes of one secret. `value` leaves out what only stands among them, such as line numbers."""

    start: int
    end: int
    kind: str
    value: bytes


class Rule(NamedTuple):
    """`find` runs only on text that matches `hint`, a pattern for RE2 that matches it as JSON too."""

    hint: str
    find: Callable[[bytes], Iterator[Span]]


def byte_options() -> Any:
    """RE2 options under which a pattern reads bytes, valid UTF-8 or not."""
    import re2

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.max_mem = 16 << 20
    options.log_errors = False
    return options


@cache
def compiled(pattern: str) -> Any:
    """RE2 takes linear time, whatever a transcript holds."""
    import re2

    return re2.compile(pattern.encode(), byte_options())


def decoded(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


def encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")
