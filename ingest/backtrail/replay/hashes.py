"""The hashes by which Claude Code names a message, a request's shape and a whole request."""

import copy
import hashlib
import json
import re
from typing import Any

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_quoted = json.JSONEncoder(ensure_ascii=False).encode


class WrittenNumber(float):
    """A number that remembers its spelling: JavaScript writes 0.00001 where Python writes 1e-05."""

    text: str

    def __init__(self, text: str) -> None:
        self.text = text


def content_hash(value: Any) -> str:
    """SHA-256 of the value as JavaScript writes it in compact JSON with sorted keys."""
    text = _canonical(value)
    try:
        data = text.encode()
    except UnicodeEncodeError:
        data = _LONE_SURROGATE.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode()
    return hashlib.sha256(data).hexdigest()


def with_cache_mark(value: Any, path: list[Any], mark: Any) -> Any:
    """A copy of `value` with `cache_control` set on the object that `path` leads to."""
    if not path:
        return value | {"cache_control": mark}
    changed = copy.copy(value)
    changed[path[0]] = with_cache_mark(value[path[0]], path[1:], mark)
    return changed


def _canonical(value: Any) -> str:
    if isinstance(value, dict):
        keys = sorted(value, key=lambda key: key.encode("utf-16-be", "surrogatepass"))
        return "{" + ",".join([f"{_quoted(key)}:{_canonical(value[key])}" for key in keys]) + "}"
    if isinstance(value, list):
        return "[" + ",".join([_canonical(item) for item in value]) + "]"
    return value.text if isinstance(value, WrittenNumber) else _quoted(value)
