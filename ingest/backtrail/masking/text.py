"""Run the rules over text: one pass finds the few that could apply, and only those look closer."""

from functools import cache
from typing import Any, NamedTuple

from backtrail.masking import named, private_keys, vendors
from backtrail.masking.rule import MARKER_START, Span, byte_options, decoded, encoded

# Where two rules find the same bytes, the earlier one names the kind.
_RULES = [*private_keys.RULES, *vendors.RULES, *named.RULES]
# JSON may spell any character as an escape, which no rule's hint would recognise.
# NUL is among them: a line with no hint is decoded without being searched for one.
_ESCAPED_ASCII = r"\\u00(?:[2-7][0-9a-fA-F]|0[09aAcCdD])"
_HINTS = [*(rule.hint for rule in _RULES), _ESCAPED_ASCII]


class Secret(NamedTuple):
    kind: str
    value: str
    field: str  # the dotted JSON path, or "" in plain text

    @property
    def identity(self) -> str:
        """What is fingerprinted: equal for two sightings of one secret."""
        return private_keys.identity(self.value) if self.kind == private_keys.KIND else self.value


@cache
def _hints() -> Any:
    import re2

    hints = re2.Set.SearchSet(byte_options())
    for hint in _HINTS:
        hints.Add(hint.encode())
    hints.Compile()
    return hints


def may_hold_secret(raw: bytes) -> bool:
    """False only if masking would leave `raw`, a line of JSON or plain text, as it is. Much faster than masking."""
    return _hints().Match(raw) is not None


def marker(kind: str) -> str:
    return f"{MARKER_START}{kind}]"


def _spans(text: bytes) -> list[Span]:
    """The secrets in `text`, in order, with those that overlap joined."""
    if not (hinted := _hints().Match(text)):
        return []
    rules = [_RULES[number] for number in sorted(hinted) if number < len(_RULES)]
    joined: list[Span] = []
    for span in sorted((span for rule in rules for span in rule.find(text)), key=lambda span: span.start):
        if joined and span.start < joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(span.end, joined[-1].end))
        else:
            joined.append(span)
    return joined


def mask_text(text: str, found: list[Secret] | None = None) -> str:
    """`text` with a marker in place of each secret, which is added to `found`. Masking again changes nothing."""
    data = encoded(text)
    spans = _spans(data)
    if not spans:
        return text
    # A marker can set free a secret that was glued to the one before it.
    while spans:
        pieces = []
        position = 0
        for span in spans:
            pieces += [data[position : span.start], encoded(marker(span.kind))]
            position = span.end
            if found is not None:
                found.append(Secret(span.kind, decoded(span.value), ""))
        data = b"".join([*pieces, data[position:]])
        spans = _spans(data)
    return decoded(data)
