"""Message content, which is a text or a list of blocks."""

from backtrail.parser import Fields


def blocks_of(holder: Fields, name: str = "content") -> list[Fields]:
    content = holder.raw.get(name)
    if type(content) is str:
        return [Fields({"type": "text", "text": content}, holder.faults)]
    return holder.objects(name)


def text_of(blocks: list[Fields]) -> str:
    """A tool that ToolSearch loaded stands as its name."""
    return "\n".join(filter(None, (block.text("text") or block.text("tool_name") for block in blocks)))


def count_images(blocks: list[Fields]) -> int:
    return sum(block.raw.get("type") == "image" for block in blocks)


def between(text: str, tag: str) -> str | None:
    _, opened, rest = text.partition(f"<{tag}>")
    inner, closed, _ = rest.partition(f"</{tag}>")
    return inner.strip() if opened and closed else None


def one_line(text: str, limit: int) -> str:
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit and len(text) <= limit * 4 else line[: limit - 1] + "…"
