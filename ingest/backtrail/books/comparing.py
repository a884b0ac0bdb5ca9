"""Setting a record as it was beside the record as it is."""

import json
import re
from collections.abc import Mapping
from difflib import SequenceMatcher
from typing import Any

from backtrail.books.records import Unreadable, read_object

Pieces = list[tuple[str, bool]]
"""A text in pieces, each with whether it differs from the other text."""

_TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)


def changed_fields(finding: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    """Name, old value and new value of each field that differs, where one record took the place of one."""
    was, now = finding["was"], finding["now"]
    if finding["kind"] != "changed" or len(was) != 1 or len(now) != 1:
        return []
    try:
        old, new = (read_object(lines[0]["text"].encode()) for lines in (was, now))
    except Unreadable:
        return []
    names = [name for name in old | new if name != "chain_hash"]
    values = [(" ".join(name.split()), _spelled(old, name), _spelled(new, name)) for name in names]
    return [(name, before, after) for name, before, after in values if before != after]


def marked(was: str, now: str) -> tuple[Pieces, Pieces]:
    old, new = _TOKEN.findall(was), _TOKEN.findall(now)
    steps = SequenceMatcher(None, old, new, autojunk=len(new) > 1000).get_opcodes()
    return (
        [("".join(old[start:stop]), tag != "equal") for tag, start, stop, _, _ in steps if start < stop],
        [("".join(new[start:stop]), tag != "equal") for tag, _, _, start, stop in steps if start < stop],
    )


def _spelled(fields: dict[str, Any], name: str) -> str:
    return json.dumps(fields[name], ensure_ascii=False, sort_keys=True) if name in fields else "(absent)"
