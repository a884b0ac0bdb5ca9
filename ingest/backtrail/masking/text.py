"""Run the rules over text: one pass finds the few that could apply, and only those look closer."""

import re
from bisect import bisect_right
from collections.abc import Callable
from functools import cache
from typing import TypeVar

from backtrail.masking import known, named, placed, private_keys, vendors
from backtrail.masking.rule import MARKER, Secret, Span, TooDense, decoded, encoded, which_of

# Where two rules find the same bytes, the earlier one names the kind.
_RULES = [*private_keys.RULES, *vendors.RULES, *placed.RULES, *named.RULES]
# JSON may spell any character as an escape, which no rule's hint would recognise.
# NUL is among them: a line with no hint is decoded without being searched for one.
_ESCAPED_ASCII = r"\\u00(?:[2-7][0-9a-fA-F]|0[09aAcCdD])"
_MARKER = re.compile(MARKER.encode())

# Stands in for such a text. Among the secrets that were found, it is one of this kind, with no value.
TOO_DENSE = "too_dense"
NOT_SHOWN = (
    "Not shown: this text has too many places that may hold a secret to mask them. "
    "`backtrail show --raw FILE:LINE` prints the exact bytes."
)

Maskable = TypeVar("Maskable")


@cache
def _hints() -> Callable[[bytes], list[int] | None]:
    return which_of([*(rule.hint for rule in _RULES), _ESCAPED_ASCII])


def has_hint(raw: bytes) -> bool:
    """False only if no rule would find anything in `raw`, a line of JSON or plain text. Much faster than masking."""
    return _hints()(raw) is not None


def may_hold_secret(raw: bytes) -> bool:
    """False only if masking would leave `raw` as it is."""
    return has_hint(raw) or known.in_force().occurs_in(raw)


def mask_text(text: str, found: list[Secret] | None = None) -> str:
    """`text` with a marker in place of each secret, which is added to `found`. Masking again changes nothing."""
    return with_own_values(mask_once, text, found)


def with_own_values(
    mask: Callable[[Maskable, list[Secret]], Maskable], original: Maskable, found: list[Secret] | None
) -> Maskable:
    """Mask as if the secrets that `original` itself names were known already."""
    secrets: list[Secret] = []
    masked = mask(original, secrets)
    if secrets and (clues := known.in_force().new_clues(secrets)):
        secrets = []
        with known.applying(known.in_force().including(clues)):
            masked = mask(original, secrets)
    if found is not None:
        found += secrets
    return masked


def mask_once(text: str, found: list[Secret]) -> str:
    try:
        return _with_markers(text, found)
    except TooDense:
        found.append(Secret(TOO_DENSE, "", ""))
        return NOT_SHOWN


def is_withheld(secrets: list[Secret]) -> bool:
    return any(secret.kind == TOO_DENSE for secret in secrets)


def _with_markers(text: str, found: list[Secret]) -> str:
    data = encoded(text)
    by_rule, by_value = _found_by_rules(data), _outside_markers(data, list(known.in_force().spans(data)))
    if not by_rule and not by_value:
        return text
    # A marker can set free a secret that was glued to the one before it.
    while by_rule or by_value:
        data = _replaced(data, by_rule + by_value, found)
        by_rule, by_value = _found_by_rules(data), []
    return decoded(data)


def secret_of(span: Span) -> Secret:
    value = decoded(span.value)
    identity = private_keys.identity(value) if span.kind == private_keys.KIND else value
    return Secret(span.kind, value, "", span.name, span.fingerprint or known.in_force().fingerprint(identity))


def _found_by_rules(text: bytes) -> list[Span]:
    """In order, with those that overlap joined."""
    if not (hinted := _hints()(text)):
        return []
    rules = [_RULES[number] for number in sorted(hinted) if number < len(_RULES)]
    spans = _outside_markers(text, [span for rule in rules for span in rule.find(text)])
    joined: list[Span] = []
    for span in sorted(spans, key=lambda span: span.start):
        if joined and span.start < joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(span.end, joined[-1].end), name=joined[-1].name or span.name)
        else:
            joined.append(span)
    return joined


def _outside_markers(text: bytes, spans: list[Span]) -> list[Span]:
    edges = [edge for marker in _MARKER.finditer(text) for edge in marker.span()] if spans else []
    return [span for span in spans if bisect_right(edges, span.start) % 2 == 0]


def _replaced(text: bytes, spans: list[Span], found: list[Secret]) -> bytes:
    """Spans that overlap get one marker. What a rule found is reported even so, whichever values are known."""
    pieces = []
    position = 0
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if span.end > position or span.kind != known.KNOWN_KIND:
            found.append(secret_of(span))
        if span.start >= position:
            pieces += [text[position : span.start], encoded(found[-1].marker)]
        position = max(position, span.end)
    return b"".join([*pieces, text[position:]])
