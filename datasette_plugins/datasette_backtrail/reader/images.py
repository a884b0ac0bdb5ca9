"""Images stored in the archive. Only raster formats, known by their first bytes: SVG can hold script."""

import base64
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from backtrail.parser.decoding import Record

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF.{4}WEBP",
}


class Image(NamedTuple):
    media_type: str
    data: bytes


def as_image(data: bytes) -> Image | None:
    return next((Image(kind, data) for kind, start in _SIGNATURES.items() if re.match(start, data, re.DOTALL)), None)


def images_in(record: Record, tool_use_id: str | None = None) -> list[Image | None]:
    """One for each image block of a record, or of one tool result in it. None stands for one that cannot be shown."""
    blocks = [*_blocks(record.get("message"), "content"), *_blocks(record.get("attachment"), "prompt")]
    results = [block for block in blocks if block.get("type") == "tool_result"]
    if tool_use_id:
        blocks, results = [], [result for result in results if result.get("tool_use_id") == tool_use_id]
    blocks += [block for result in results for block in _blocks(result, "content")]
    return [_decoded(block.get("source")) for block in blocks if block.get("type") == "image"]


def _blocks(holder: Any, name: str) -> Iterator[Record]:
    if isinstance(holder, dict) and isinstance(holder.get(name), list):
        yield from (block for block in holder[name] if isinstance(block, dict))


def _decoded(source: Any) -> Image | None:
    if not isinstance(source, dict) or not isinstance(source.get("data"), str):
        return None
    try:
        return as_image(base64.b64decode(source["data"]))
    except ValueError:
        return None
