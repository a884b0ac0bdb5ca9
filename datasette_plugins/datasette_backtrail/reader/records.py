"""An archived record on the evidence page: laid out for reading, in brief, and its images."""

import base64
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from markupsafe import Markup

from backtrail.evidence import MaskedLine
from backtrail.lenses.display import printable
from backtrail.parser.decoding import Record

# Of the whole record, in characters. A single line can be many megabytes long.
LONGEST_RECORD = 600_000
_FOLDED_FROM = 1500
_DEEPEST = 40
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF.{4}WEBP",
}


class RecordLayout:
    """JSON indented, with long text shown as its lines."""

    def __init__(self, record: Any) -> None:
        self._left = LONGEST_RECORD
        self.html = Markup().join(self._value(record, 0))

    @property
    def is_cut(self) -> bool:
        return self._left < 0

    def _value(self, value: Any, depth: int) -> Iterator[Markup]:
        if isinstance(value, str):
            yield self._text(value)
        elif not isinstance(value, dict | list) or not value:
            yield Markup('<span class="kc">{}</span>').format(json.dumps(value))
        elif depth > _DEEPEST:
            self._left = -1
        else:
            yield from self._members(value, depth)

    def _members(self, container: dict[str, Any] | list[Any], depth: int) -> Iterator[Markup]:
        is_object = isinstance(container, dict)
        members = container.items() if isinstance(container, dict) else ((None, item) for item in container)
        yield Markup('{}<div class="members">').format("{" if is_object else "[")
        for key, value in members:
            self._left -= 40 + len(key or "")
            if self.is_cut:
                yield Markup("<div>…</div>")
                break
            yield (
                Markup('<div><span class="nt">{}</span>: ').format(printable(key))
                if key is not None
                else Markup("<div>")
            )
            yield from self._value(value, depth + 1)
            yield Markup("</div>")
        yield Markup("</div>{}").format("}" if is_object else "]")

    def _text(self, text: str) -> Markup:
        shown = printable(text[: min(max(self._left, 0), LONGEST_RECORD // 3)])
        self._left -= len(shown)
        if len(text) > len(shown):
            shown += "…"
        if len(text) > _FOLDED_FROM:
            return Markup(
                '<details><summary>{:,} characters: <span class="s">{}…</span></summary><pre>{}</pre></details>'
            ).format(len(text), " ".join(shown[:80].split()), "\n" + shown)
        if "\n" in text:
            return Markup("<pre>\n{}</pre>").format(shown)
        return Markup('<span class="s">"{}"</span>').format(shown)


def describe(line: MaskedLine) -> tuple[str, str]:
    """What kind of record a neighbour is, and a little of what it says."""
    record = line.record
    if record is None:
        return "not JSON" if line.text.strip() else "blank", printable(line.text[:200])
    kind = next((str(record[key]) for key in ("type", "event", "hook_event_name") if key in record), "record")
    value: object = record
    for step in "payload", "message", "attachment", "content", 0, "content", "text", "thinking", "input":
        if isinstance(value, dict) and value.get(step):
            value = value[step]
        elif isinstance(value, list) and step == 0 and value:
            value = value[0]
    said = line.text if value is record else value if isinstance(value, str) else _brief(value)
    return printable(kind[:40]), printable(" ".join(said[:400].split())[:200])


def _brief(value: object) -> str:
    items = value.values() if isinstance(value, dict) else ()
    return " ".join(item[:200] for item in items if isinstance(item, str))


class Image(NamedTuple):
    media_type: str
    data: bytes


def as_image(data: bytes) -> Image | None:
    """Only raster formats, known by their first bytes: SVG can hold script."""
    return next((Image(kind, data) for kind, start in _SIGNATURES.items() if re.match(start, data, re.DOTALL)), None)


def images_in(record: Record, tool_use_id: str | None = None) -> list[Image | None]:
    """One for each image block of a record, or of one tool result in it. None stands for one that cannot be shown."""
    blocks = [*_blocks(record.get("message"), "content"), *_blocks(record.get("attachment"), "prompt")]
    results = [block for block in blocks if block.get("type") == "tool_result"]
    if tool_use_id:
        blocks, results = [], [result for result in results if result.get("tool_use_id") == tool_use_id]
    blocks += [block for result in results for block in _blocks(result, "content")]
    images = [_decoded(block.get("source")) for block in blocks if block.get("type") == "image"]
    # OpenAI's API gives an image as a data URL.
    items = [*_blocks(record.get("payload", record), "content"), *_blocks(record.get("payload", record), "output")]
    addresses = [str(item.get("image_url")) for item in items if item.get("type") == "input_image"]
    return images + [_decoded({"data": address.partition(";base64,")[2]}) for address in addresses]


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
