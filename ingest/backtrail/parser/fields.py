"""Reading a JSON record whose fields may hold anything."""

import math
from datetime import datetime
from typing import Any

import orjson

from backtrail.times import from_milliseconds, stored_time

# Far above any real count, and low enough that sums fit in SQLite's integers.
LARGEST_COUNT = 10**12


class Fields:
    """A JSON object. A field of the wrong type reads as absent, and the line gets a `problems` row."""

    __slots__ = ("faults", "raw")

    def __init__(self, raw: dict[str, Any], faults: list[str]) -> None:
        self.raw = raw
        self.faults = faults

    def __bool__(self) -> bool:
        return bool(self.raw)

    def text(self, name: str) -> str | None:
        value = self.raw.get(name)
        if value is None or type(value) is str:
            return value
        self.reject(name, "text")
        return None

    def count(self, name: str) -> int | None:
        value = self.raw.get(name)
        if value is None or (type(value) is int and 0 <= value <= LARGEST_COUNT):
            return value
        self.reject(name, "a count")
        return None

    def number(self, name: str) -> float | None:
        value = self.raw.get(name)
        if type(value) in (int, float) and value is not None and math.isfinite(value) and abs(value) < 1e15:
            return float(value)
        if value is not None:
            self.reject(name, "a number")
        return None

    def whole(self, name: str) -> int | None:
        """Any number, rounded: durations and exit codes."""
        value = self.number(name)
        return None if value is None else round(value)

    def flag(self, name: str) -> bool:
        value = self.raw.get(name)
        if value is not None and type(value) is not bool:
            self.reject(name, "true or false")
        return value is True

    def time(self, name: str) -> str | None:
        """ISO 8601 or milliseconds since 1970, in the stored form."""
        value = self.raw.get(name)
        if value is None:
            return None
        try:
            if type(value) is not str:
                return from_milliseconds(value)
            moment = datetime.fromisoformat(value)
            already_stored_form = value[7:20:3] == "-T::." and value[23:] == "Z"
            return value if already_stored_form else stored_time(moment)
        except (TypeError, ValueError, OverflowError, OSError):
            self.reject(name, "a time")
            return None

    def object(self, name: str) -> "Fields":
        value = self.raw.get(name)
        if type(value) is dict:
            return Fields(value, self.faults)
        if value is not None:
            self.reject(name, "an object")
        return Fields({}, self.faults)

    def object_if_any(self, name: str) -> "Fields":
        """For a field that may rightly hold other types as well."""
        value = self.raw.get(name)
        return Fields(value if type(value) is dict else {}, self.faults)

    def objects(self, name: str) -> list["Fields"]:
        return [Fields(item, self.faults) for item in self._items(name, dict, "a list of objects")]

    def texts(self, name: str) -> list[str]:
        return self._items(name, str, "a list of texts")

    def json(self, name: str | None = None) -> str | None:
        """A field, or the whole object, as compact JSON."""
        value = self.raw if name is None else self.raw.get(name)
        try:
            return None if value is None else orjson.dumps(value).decode()
        except orjson.JSONEncodeError:
            self.faults.append(f"{name or 'the record'} is nested more than 250 deep")
            return None

    def reject(self, name: str, expected: str) -> None:
        self.faults.append(f"{name} is not {expected}")

    def _items(self, name: str, item_type: type, expected: str) -> list[Any]:
        value = self.raw.get(name)
        if value is None:
            return []
        items = [item for item in value if type(item) is item_type] if type(value) is list else []
        if type(value) is not list or len(items) < len(value):
            self.reject(name, expected)
        return items


def between(text: str, tag: str) -> str | None:
    _, opened, rest = text.partition(f"<{tag}>")
    inner, closed, _ = rest.partition(f"</{tag}>")
    return inner.strip() if opened and closed else None


def server_of(tool: str) -> str | None:
    """The MCP server in a tool's name."""
    return tool.split("__")[1] if tool.startswith("mcp__") else None


def one_line(text: str, limit: int) -> str:
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit and len(text) <= limit * 4 else line[: limit - 1] + "…"
