"""Reading a tool's input, which is JSON of any shape."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson


class Edit(NamedTuple):
    old: str
    new: str


def input_of(stored: str) -> dict[str, Any]:
    try:
        given = orjson.loads(stored)
    except orjson.JSONDecodeError:
        given = stored
    return given if isinstance(given, dict) else {"input": given}


def input_as_text(stored: str) -> str:
    """One `name: value` for each value, without JSON's escapes."""
    return "\n".join(_lines(input_of(stored)))


def edits_of(tool: str, given: dict[str, Any]) -> list[Edit]:
    """The replacements that a call asked for. Empty for other tools, and for input that has another shape."""
    asked = {"Edit": [given], "MultiEdit": given.get("edits")}.get(tool)
    if not isinstance(asked, list) or not all(isinstance(edit, dict) for edit in asked):
        return []
    if not all(isinstance(edit.get(name), str) for edit in asked for name in ("old_string", "new_string")):
        return []
    return [Edit(edit["old_string"], edit["new_string"]) for edit in asked]


def _lines(given: dict[str, Any]) -> Iterator[str]:
    waiting = list(reversed(given.items()))
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, dict) and value:
            yield f"{name}:"
            waiting += reversed(value.items())
        elif isinstance(value, list) and value:
            waiting += [(name, item) for item in reversed(value)]
        else:
            yield f"{name}: {value if isinstance(value, str) else orjson.dumps(value).decode()}"
