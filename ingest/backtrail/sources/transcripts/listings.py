"""What a transcript record offered the model, read from the text that was sent.

The lists of names beside that text stay as they were when a Mod rewrites it, so they only help to cut it up.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import orjson

from backtrail.parser.fields import Fields, server_of
from backtrail.sources.transcripts.content import blocks_of, text_of

_ITEM = re.compile(r"- (?P<name>.+?)(?: \((?P<alias>[^()]+)\))?(?:: |$)")
# How Claude Code marks a skill that it found in a subfolder of the repo.
_NESTED_SKILL = re.compile(r"\((?:from .*\.claude/skills — applies when|scoped to .* — use this instead) .*\)$")
# Listings repeat in every session, so each distinct one is cut up once.
_remembered = lru_cache(maxsize=256)

# Before this version a transcript kept these kinds of listing as they were before a Mod rewrote them.
_REWRITES_STORED_SINCE = (2, 1, 333)
_REWRITABLE = ("skills", "deferred tools", "late instruction files")

OWN, BUILT_IN = "own", "built-in"


class Entry(NamedTuple):
    category: str
    name: str
    chars: int | None
    """None for an item that Claude Code had, and that a Mod kept from the model."""
    alias: str | None = None
    server: str | None = None
    origin: str | None = None
    """OWN for what no profile can turn off, BUILT_IN for what every repo has, None if the record does not say."""


class Listing(NamedTuple):
    kind: str
    entries: tuple[Entry, ...]


def read_listing(record: Fields) -> Listing | None:
    record_type = record.raw.get("type")
    if record_type == "api-request-shape":
        return Listing("tool schemas", _tool_schemas(record.object("shape")))
    if record_type == "attachment":
        attachment = record.object("attachment")
        if reader := _READERS.get(attachment.text("type")):
            kind, read = reader
            return Listing(kind, read(attachment, _rendered(record)))
    return None


def is_as_sent(listing: Listing, version: tuple[int, ...]) -> bool:
    return listing.kind not in _REWRITABLE or not () < version < _REWRITES_STORED_SINCE


def _server_spelling(name: str) -> str:
    """A server's name as it stands inside the names of its tools."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def _rendered(record: Fields) -> str | None:
    """None for the versions that did not store it, and empty if a Mod left the whole listing out."""
    parts = record.objects("rendered")
    if not parts and not record.object_if_any("textRewritten").flag("leftOut"):
        return None
    text = "\n".join(text_of(blocks_of(part)) for part in parts)
    return text.removeprefix("<system-reminder>\n").removesuffix("\n</system-reminder>")


def _skills(attachment: Fields, rendered: str | None) -> tuple[Entry, ...]:
    text = rendered if rendered is not None else attachment.text("content") or ""
    return _cut_skills(text, tuple(attachment.texts("names")))


@_remembered
def _cut_skills(text: str, names: tuple[str, ...]) -> tuple[Entry, ...]:
    lines = text.split("\n")
    items = [(number, item) for number, line in enumerate(lines) if (item := _ITEM.match(line))]
    # A bullet in a description is not an entry.
    starts = _in_order(items, names) if names else [each for each in items if " " not in each[1]["name"]]
    entries = []
    for (start, item), end in zip(starts, [*(number for number, _ in starts[1:]), len(lines)], strict=False):
        entry = "\n".join(lines[start:end])
        origin = OWN if _NESTED_SKILL.search(entry) else None
        entries.append(Entry("skill", item["name"], len(entry) + 1, item["alias"], origin=origin))
    shown = {name for entry in entries for name in (entry.name, entry.alias)}
    return (*entries, *(Entry("skill", name, None) for name in names if name not in shown))


def _in_order(items: list[tuple[int, re.Match[str]]], names: tuple[str, ...]) -> list[tuple[int, re.Match[str]]]:
    """One line for each name: the first after the previous name's line, or else the first of all."""
    by_name: dict[str | None, list[tuple[int, re.Match[str]]]] = {}
    for number, item in items:
        for name in {item["name"], item["alias"]}:
            by_name.setdefault(name, []).append((number, item))
    chosen: dict[int, re.Match[str]] = {}
    previous = -1
    for name in names:
        if lines := by_name.get(name):
            previous, item = next((line for line in lines if line[0] > previous), lines[0])
            chosen[previous] = item
    return sorted(chosen.items())


def _agents(attachment: Fields, rendered: str | None) -> tuple[Entry, ...]:
    built_in = attachment.texts("builtInTypes")
    return tuple(
        Entry("agent", name, _size_if_sent(line, f"- {name}:", rendered), origin=BUILT_IN if name in built_in else None)
        for name, line in zip(attachment.texts("addedTypes"), attachment.texts("addedLines"), strict=False)
    )


def _deferred_tools(attachment: Fields, rendered: str | None) -> tuple[Entry, ...]:
    names = (*attachment.texts("addedNames"), *attachment.texts("readdedNames"))
    return _cut_tools(rendered if rendered is not None else "\n".join(attachment.texts("addedLines")), names)


@_remembered
def _cut_tools(text: str, names: tuple[str, ...]) -> tuple[Entry, ...]:
    sizes = {line.partition(": ")[0]: len(line) + 1 for line in text.split("\n")}
    return tuple(_tool(name, sizes.get(name)) for name in dict.fromkeys(names))


def _tool_schemas(shape: Fields) -> tuple[Entry, ...]:
    """A deferred tool's schema is shown to the model only when it asks for it."""
    shown = [tool for tool in shape.objects("tools") if not tool.flag("defer_loading")]
    return tuple(_tool(name, len(orjson.dumps(tool.raw).decode())) for tool in shown if (name := tool.text("name")))


def _tool(name: str, chars: int | None) -> Entry:
    server = server_of(name)
    return Entry("tool", name, chars, server=server, origin=None if server else BUILT_IN)


def _server_instructions(attachment: Fields, rendered: str | None) -> tuple[Entry, ...]:
    return tuple(
        Entry("mcp-server", name, _size_if_sent(block, f"## {name}\n", rendered), server=_server_spelling(name))
        for name, block in zip(attachment.texts("addedNames"), attachment.texts("addedBlocks"), strict=False)
    )


def _instructions(attachment: Fields, rendered: str | None) -> tuple[Entry, ...]:
    files = attachment.objects("files") if "files" in attachment.raw else [attachment.object_if_any("content")]
    return tuple(
        Entry(
            "instruction",
            path,
            _size_if_sent(file.text("content") or "", f"Contents of {path}", rendered),
            origin=None if file.text("type") == "User" else OWN,
        )
        for file in files
        if (path := file.text("path"))
    )


def _size_if_sent(text: str, opening: str, rendered: str | None) -> int | None:
    return len(text) + 1 if rendered is None or opening in rendered else None


_READERS: dict[str | None, tuple[str, Callable[[Fields, str | None], tuple[Entry, ...]]]] = {
    "skill_listing": ("skills", _skills),
    "agent_listing_delta": ("agents", _agents),
    "deferred_tools_delta": ("deferred tools", _deferred_tools),
    "mcp_instructions_delta": ("server instructions", _server_instructions),
    "instructions": ("instruction files", _instructions),
    "nested_memory": ("late instruction files", _instructions),
}
