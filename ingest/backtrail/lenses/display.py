"""Figures and text as people read them. A column's name gives its unit: _ms, _usd, _pct, or bytes."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime

# Text that is laid out in lines, and so stands below its row and not in a cell.
BLOCK_COLUMNS = ("diff", "full_text")
# C0 and C1 controls other than tab and newline, and the marks that reorder text.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def is_time(column: str) -> bool:
    return column in ("timestamp", "at", "counting_since") or column.endswith(("_at", "_seen"))


def shown(column: str, value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bytes):
        return f"({len(value):,} bytes)"
    if not isinstance(value, int | float):
        return local_time(str(value)) if is_time(column) else str(value)
    if column.endswith("_ms"):
        return duration(value)
    if column.endswith("_usd"):
        return "$" + _rounded(value, 4 if 0 < abs(value) < 0.01 else 2)
    if column.endswith("_pct"):
        return _rounded(value, 1) + "%"
    if column.endswith("bytes"):
        return size(value)
    if column == "id" or column.endswith(("_id", "_line", "_offset")):
        return str(value)
    return f"{value:,}" if isinstance(value, int) else _rounded(value, 2)


def _rounded(value: float, places: int) -> str:
    """With more places where it would otherwise read as zero."""
    if 0 < abs(value) < 10**-places:
        places = -math.floor(math.log10(abs(value))) + 1
        return f"{value:.{places}f}".rstrip("0") if places <= 12 else f"{value:.1e}"
    return f"{value:,.{places}f}"


def heading(column: str) -> str:
    for unit in "_ms", "_usd", "_pct":
        column = column.removesuffix(unit)
    return column.replace("_", " ")


def duration(milliseconds: float) -> str:
    for unit, length, least in ("h", 3_600_000, 1), ("min", 60_000, 2), ("s", 1000, 1):
        if abs(milliseconds) >= length * least:
            return f"{milliseconds / length:,.1f} {unit}"
    return f"{milliseconds:.0f} ms"


def size(count: float) -> str:
    for unit, length in ("GB", 10**9), ("MB", 10**6), ("kB", 10**3):
        if abs(count) >= length:
            return f"{count / length:,.1f} {unit}"
    return f"{count:.0f} B"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def short_project_names(projects: Iterable[str]) -> dict[str, str]:
    """For each path, the shortest end of it that no other shares."""
    ends = {path: _ends_of(path) for path in projects}
    uses = Counter(end for path_ends in ends.values() for end in path_ends)
    return {path: next((end for end in path_ends if uses[end] == 1), path) for path, path_ends in ends.items()}


def _ends_of(path: str) -> list[str]:
    parts = [part for part in re.split(r"[/\\]", path) if part]
    return ["/".join(parts[-length:]) for length in range(1, len(parts) + 1)]


def local_time(stored: str) -> str:
    try:
        return datetime.fromisoformat(stored).astimezone().strftime("%Y-%m-%d %H:%M:%S") if "T" in stored else stored
    except (ValueError, OverflowError, OSError):
        return stored


def age(stored: str | None) -> str:
    if stored is None:
        return "not finished yet"
    seconds = (datetime.now(UTC) - datetime.fromisoformat(stored)).total_seconds()
    for unit, length in ("day", 86400), ("hour", 3600), ("minute", 60):
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"


def printable(text: str) -> str:
    """Spell out whatever a terminal would obey instead of show. JSON stays valid and equal."""
    return _CONTROLS.sub(lambda found: f"\\u{ord(found.group()):04x}", text)
