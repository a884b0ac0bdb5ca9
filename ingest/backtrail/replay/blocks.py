"""A message's content, which is either a string or a list of blocks."""

import json
from typing import Any

from backtrail.decoding import decode_record
from backtrail.masking import mask_json

Json = dict[str, Any]


def blocks_of(content: Any) -> list[Json]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def fit_to_show(value: Json) -> Json:
    """The value as the index would hold it: secrets masked, NULs and halves of surrogate pairs replaced."""
    repaired, _ = decode_record(json.dumps(value).encode())
    masked: Json = mask_json(repaired or {})
    return masked
