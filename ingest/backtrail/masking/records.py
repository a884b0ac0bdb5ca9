"""Mask decoded JSON, where a secret's name, or the rest of a private key, may stand in another string."""

import re
from collections.abc import Generator
from typing import Any

from backtrail.masking import named, private_keys
from backtrail.masking.rule import decoded, encoded
from backtrail.masking.text import Secret, marker, mask_text

_BINARY_FIELDS = frozenset({"data", "base64", "signature"})
_SHORTEST_BINARY = 200

# A path is a chain of (parent, key), spelled out only for a secret.
Path = tuple["Path", str | int] | None
# A visit yields each container inside its own, is sent that container masked, and returns its own.
Visit = Generator[tuple[Any, Path], Any, Any]


def mask_json(value: Any, found: list[Secret] | None = None) -> Any:
    """`value` with every secret masked, in keys too. What holds none is shared with `value`, which is not changed."""
    found = [] if found is None else found
    if isinstance(value, str):
        return mask_text(value, found)
    if not isinstance(value, dict | list):
        return value
    # A stack of our own, since JSON can nest deeper than Python recurses.
    visits = [_visit(value, None, found)]
    masked = None
    while visits:
        try:
            container, path = visits[-1].send(masked)
        except StopIteration as finished:
            visits.pop()
            masked = finished.value
        else:
            visits.append(_visit(container, path, found))
            masked = None
    return masked


def _visit(container: dict[str, Any] | list[Any], path: Path, found: list[Secret]) -> Visit:
    if isinstance(container, dict):
        return _visit_object(container, path, found)
    return _visit_array(container, path, found)


def _visit_object(original: dict[str, Any], path: Path, found: list[Secret]) -> Visit:
    masked: dict[str, Any] = {}
    changed = False
    previous = None
    for key, value in original.items():
        new_key = _mask_string(key, path, found)
        new_value = value
        if isinstance(value, str):
            # {"name": "DB_PASSWORD", "value": "..."}
            name = previous if key in ("value", "Value") and isinstance(previous, str) else key
            new_value = _mask_member(name, value, (path, new_key), found)
        elif isinstance(value, dict | list):
            new_value = yield value, (path, new_key)
        changed = changed or new_key is not key or new_value is not value
        # Two secret keys get the same marker, and neither value may be lost.
        masked[f"{new_key} ({len(masked) + 1})" if new_key in masked else new_key] = new_value
        previous = value
    return masked if changed else original


def _visit_array(original: list[Any], path: Path, found: list[Secret]) -> Visit:
    masked = []
    for position, item in enumerate(_without_private_keys(original, path, found)):
        if isinstance(item, str):
            item = _mask_string(item, (path, position), found)
        elif isinstance(item, dict | list):
            item = yield item, (path, position)
        masked.append(item)
    return original if all(new is old for new, old in zip(masked, original, strict=True)) else masked


def _without_private_keys(items: list[Any], path: Path, found: list[Secret]) -> list[Any]:
    """The patch of an edit is an array of lines, so each line of a key is a string of its own."""
    if not all(isinstance(item, str) and "\n" not in item for item in items):
        return items
    if not any("PRIVATE KEY" in item for item in items):
        return items
    text = encoded("\n".join(items))
    pieces = []
    position = 0
    for span in private_keys.find(text):
        found.append(Secret(span.kind, decoded(span.value), _dotted(path)))
        line_count = text.count(b"\n", span.start, span.end) + 1
        pieces += [decoded(text[position : span.start]), "\n".join([marker(span.kind)] * line_count)]
        position = span.end
    return "".join([*pieces, decoded(text[position:])]).split("\n") if pieces else items


def _mask_member(name: str, value: str, path: Path, found: list[Secret]) -> str:
    if name in _BINARY_FIELDS and len(value) >= _SHORTEST_BINARY and re.fullmatch(r"[A-Za-z0-9+/]+=*", value):
        return value
    masked = _mask_string(value, path, found)
    if masked is value and (kind := named.kind_of_named(name, value)):
        found.append(Secret(kind, value, _dotted(path)))
        return marker(kind)
    return masked


def _mask_string(text: str, path: Path, found: list[Secret]) -> str:
    secrets: list[Secret] = []
    masked = mask_text(text, secrets)
    for secret in secrets:
        found.append(secret._replace(field=_dotted(path)))
    return masked


def _dotted(path: Path) -> str:
    keys = []
    while path is not None:
        path, key = path
        keys.append(str(key))
    return ".".join(reversed(keys))
