"""Content blocks other than text, images and the client's tool calls. Each leaves its text, or a label in brackets."""

from collections.abc import Iterator
from typing import Any

from backtrail.parser import Fields, Row
from backtrail.parser.fields import one_line
from backtrail.sources.transcripts.context import Context
from backtrail.sources.transcripts.text_rows import message

# Calls that the provider runs, within a response.
SERVER_CALLS = ("server_tool_use", "mcp_tool_use")
_PLAIN = ("text", "image")
_TEXT_FIELDS = ("title", "url", "source", "text", "tool_name", "error_code", "stdout", "stderr", "file_id")
_ENCRYPTED = {
    "redacted_thinking": "[Thinking, which the provider encrypted]",
    "advisor_redacted_result": "[Advice, which the provider encrypted]",
}
_DEEPEST = 8


def full_text_of(blocks: list[Fields]) -> str:
    """All but the images. A tool that ToolSearch loaded stands as its name."""
    return "\n".join(filter(None, (_text(block.raw) for block in blocks)))


def image_labels(blocks: list[Fields]) -> str:
    return "\n".join(_label("Image", block.raw) for block in blocks if block.raw.get("type") == "image")


def other_block_rows(blocks: list[Fields], context: Context) -> Iterator[Row]:
    """A message for each of a prompt's blocks that is neither text nor an image."""
    for number, block in enumerate(blocks):
        if block.raw.get("type", "text") not in _PLAIN:
            # After the prompt, which is block 0 whatever its place.
            yield block_row(block, number + 1, context)


def block_row(block: Fields, number: int, context: Context, message_id: str | None = None) -> Row:
    kind = "document" if block.raw.get("type") == "document" else "other_block"
    return message(context, kind, _text(block.raw) or image_labels([block]), number, message_id=message_id)


def document_rows(parts: list[Fields], first_number: int, context: Context) -> Iterator[Row]:
    """The documents in a tool's result. Their text is the result's, so these hold only the label."""
    for number, part in enumerate(parts, first_number):
        if part.raw.get("type") == "document":
            yield message(context, "document", _label("Document", part.raw), number)


def as_tool_result(block: Fields) -> Fields:
    """The result of a call that the provider ran, in the form of the client's."""
    content = block.raw.get("content")
    failed = type(content) is dict and str(content.get("type")).endswith("_error")
    result = {
        "tool_use_id": block.text("tool_use_id"),
        "content": _text(content),
        "is_error": failed or block.flag("is_error"),
    }
    return Fields(result, block.faults)


def _text(value: Any, depth: int = 0) -> str:
    """Blocks nest, and new kinds keep coming, so another shape is no fault here."""
    if type(value) is str:
        return value
    if type(value) is list and depth < _DEEPEST:
        return "\n".join(filter(None, (_text(item, depth + 1) for item in value)))
    if type(value) is not dict or (kind := str(value.get("type", "text"))) == "image":
        return ""
    if kind == "text":
        return text if type(text := value.get("text")) is str else ""
    if kind in _ENCRYPTED:
        return _ENCRYPTED[kind]
    if kind == "document":
        source = Fields(value, []).object("source")
        inner = source.raw.get("data" if source.text("type") == "text" else "content")
        return _text([_label("Document", value), value.get("context"), inner], depth)
    texts = [text for name in _TEXT_FIELDS if type(text := value.get(name)) is str]
    known = kind == "tool_reference" or kind.endswith(("_result", "_error", "_output"))
    text = _text([*texts, value.get("content"), value.get("tool_references")], depth)
    return text if known and text else f"[Block of type {one_line(kind, 60)}: see the evidence]\n{text}".rstrip()


def _label(noun: str, raw: dict[str, Any]) -> str:
    block = Fields(raw, [])
    source = block.object("source")
    data = source.text("data") if source.text("type") == "base64" else None
    size = data and f"{(len(data) - data[-2:].count('=')) * 3 // 4:,} bytes"
    facts = block.text("title"), source.text("media_type"), source.text("url"), source.text("file_id"), size
    listed = ", ".join(one_line(fact, 300) for fact in facts if fact)
    return f"[{noun}: {listed}]" if listed else f"[{noun}]"
