"""From the start of an id, as people type it, to the id."""

from collections.abc import Iterable

from backtrail.errors import BacktrailError


def whole_id(start: str, ids: Iterable[str], noun: str = "session", hint: str = "") -> str:
    """The only one of `ids` that is, or starts with, `start`. `hint` says where to look if there is none."""
    matches = sorted({id for id in ids if start and id.startswith(start)})
    if not matches:
        raise BacktrailError(f"There is no {noun} {start}. {hint}".rstrip())
    if len(matches) > 1 and matches[0] != start:
        raise BacktrailError(
            f"Several {noun}s start with {start}, such as {', '.join(matches[:3])}. Give more of the id."
        )
    return matches[0]
