"""A message's content, which is either a string or a list of blocks."""

import json
from typing import Any

from backtrail.masking import mask_json, may_hold_secret
from backtrail.parser.decoding import decode_record

Json = dict[str, Any]


def blocks_of(content: Any) -> list[Json]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def fit_to_show(value: Json) -> Json:
    """The value as the index would hold it: secrets masked, NULs and halves of surrogate pairs replaced."""
    raw = json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace")
    repaired, faults = decode_record(raw)
    shown: Json = (mask_json(repaired) if faults or may_hold_secret(raw) else repaired) or {}
    return shown
