"""The hash by which Claude Code names a message or a request's shape."""

import hashlib
from typing import Any

import orjson


def content_hash(value: Any) -> str:
    """SHA-256 of the value as compact JSON with sorted keys."""
    return hashlib.sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).hexdigest()
