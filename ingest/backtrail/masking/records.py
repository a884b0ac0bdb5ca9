"""Mask decoded JSON, where a secret's name, or the rest of a private key, may stand in another string."""

import re
from collections.abc import Generator
from functools import lru_cache
from typing import Any

from backtrail.masking import known, names, private_keys
from backtrail.masking.rule import Secret, TooDense, decoded, encoded
from backtrail.masking.text import NOT_SHOWN, TOO_DENSE, has_hint, mask_once, secret_of, with_own_values

_BINARY_FIELDS = frozenset({"data", "base64", "signature"})
_SHORTEST_BINARY = 200
_LONGEST_USUAL_KEY = 64
# What ties records together. Were a known value masked here, `TOKEN=<an id>` could cut a call from its result.
_STRUCTURE = re.compile(r"(?:id|uuid|hash|type|role|name|model|cwd|slug|timestamp|base|.*(?:_id|Id|ID|Uuid|UUID|Hash))")
# Below these, a tool chose the keys.
_PAYLOADS = frozenset({"input", "tool_input", "toolUseResult", "tool_response", "arguments", "mcpMeta"})

# A path is a chain of (parent, key), spelled out only for a secret.
Path = tuple["Path", str | int] | None
# A visit yields each container inside its own, is sent that container masked, and returns its own.
Visit = Generator[tuple[Any, Path], Any, Any]


def mask_json(value: Any, found: list[Secret] | None = None) -> Any:
    """`value` with every secret masked, in keys too. What holds none is shared with `value`, which is not changed."""
    return with_own_values(_mask_value, value, found)


def _mask_value(value: Any, found: list[Secret]) -> Any:
    if isinstance(value, str):
        return mask_once(value, found)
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
    previous, in_force = None, known.in_force()
    for key, value in original.items():
        is_harmless = len(key) <= _LONGEST_USUAL_KEY and _is_harmless(key, in_force)
        new_key = key if is_harmless else _mask_string(key, path, found, is_structure=key.isidentifier())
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
    try:
        spans = list(private_keys.find(text))
    except TooDense:
        found.append(Secret(TOO_DENSE, "", _dotted(path)))
        return [NOT_SHOWN]
    for span in spans:
        found.append(secret_of(span)._replace(field=_dotted(path)))
        line_count = text.count(b"\n", span.start, span.end) + 1
        pieces += [decoded(text[position : span.start]), "\n".join([found[-1].marker] * line_count)]
        position = span.end
    return "".join([*pieces, decoded(text[position:])]).split("\n") if pieces else items


def _mask_member(name: str, value: str, path: Path, found: list[Secret]) -> str:
    if name in _BINARY_FIELDS and len(value) >= _SHORTEST_BINARY and re.fullmatch(r"[A-Za-z0-9+/]+=*", value):
        return value
    count = len(found)
    masked = _mask_string(value, path, found, is_structure=_is_structure(name))
    if (kind := names.kind_of_named(name, value)) and all(secret.kind == known.KNOWN_KIND for secret in found[count:]):
        fingerprint = known.in_force().fingerprint(value)
        found[count:] = [Secret(kind, value, _dotted(path), names.as_shown(name), fingerprint)]
        return found[-1].marker
    return masked


def _mask_string(text: str, path: Path, found: list[Secret], is_structure: bool = False) -> str:
    secrets: list[Secret] = []
    masked = mask_once(text, secrets)
    if (
        secrets
        and is_structure
        and all(secret.kind == known.KNOWN_KIND for secret in secrets)
        and not _is_payload(path)
    ):
        return text
    for secret in secrets:
        found.append(secret._replace(field=_dotted(path)))
    return masked


@lru_cache(maxsize=1024)
def _is_harmless(key: str, secrets: known.Known) -> bool:
    """Most of a record's strings are the same few keys."""
    return not (has_hint(encoded(key)) or secrets.occurs_in(encoded(key)))


@lru_cache(maxsize=1024)
def _is_structure(name: str) -> bool:
    return _STRUCTURE.fullmatch(name) is not None


def _is_payload(path: Path) -> bool:
    while path is not None:
        path, key = path
        if key in _PAYLOADS:
            return True
    return False


def _dotted(path: Path) -> str:
    keys = []
    while path is not None:
        path, key = path
        keys.append(str(key))
    return ".".join(reversed(keys))
