"""How a request differs from the one before it."""

import difflib
import json
from dataclasses import dataclass
from itertools import chain, groupby, repeat

from backtrail.replay.request import Message, Request


@dataclass(frozen=True)
class Change:
    subject: str
    what: str  # added, removed or changed
    diff: list[str]


@dataclass(frozen=True)
class Changes:
    kept: int  # how many messages at the start are the same
    added: list[int]  # the numbers of the messages that were not sent before
    others: list[Change]  # everything that is more than growth at the end


def changes_between(before: Request, after: Request) -> Changes | None:
    """None if either has a message whose hash is unknown."""
    if None in before.hashes or None in after.hashes:
        return None
    others = _params_changes(before, after) + _shape_changes(before, after)
    old, new = before.hashes, after.hashes
    pairs = enumerate(zip(old, new, strict=False))
    kept = next((position for position, (one, other) in pairs if one != other), min(len(old), len(new)))
    added: list[int] = []
    matcher = difflib.SequenceMatcher(a=old[kept:], b=new[kept:], autojunk=False)
    for action, *bounds in matcher.get_opcodes():
        old_start, old_end, new_start, new_end = (kept + bound for bound in bounds)
        if action != "equal":
            added += range(new_start + 1, new_end + 1)
        if action in ("replace", "delete"):
            others += _replacements(before.messages[old_start:old_end], after.messages[new_start:new_end])
    return Changes(kept, added, others)


def _params_changes(before: Request, after: Request) -> list[Change]:
    old, new = (
        {f"parameter {name}": json.dumps(value, indent=2, ensure_ascii=False) for name, value in request.params.items()}
        for request in (before, after)
    )
    return _compared(old, new)


def _shape_changes(before: Request, after: Request) -> list[Change]:
    if before.row["shape_hash"] == after.row["shape_hash"]:
        return []
    if before.shape is None or after.shape is None:
        return [Change("system prompt or tools", "changed", [])]
    old, new = ({f"{part.kind} {part.name}": part.text for part in request.parts} for request in (before, after))
    return _compared(old, new) or [Change("order or form of the system prompt and tools", "changed", [])]


def _replacements(old: list[Message], new: list[Message]) -> list[Change]:
    """Messages that are no longer sent. One is set against the message in its place only if they are the same turn."""
    changes = []
    pairs = zip(old, chain(new, repeat(None)), strict=False)
    for rewritten, run in groupby(pairs, key=lambda pair: _is_same_turn(*pair)):
        if rewritten:
            changes += [
                Change(_named([was]), "changed", _diff(_text_of(was), _text_of(now))) for was, now in run if now
            ]
        else:
            gone = [was for was, _ in run]
            text = "\n\n".join(f"[{_named([message])}]\n{_text_of(message)}" for message in gone)
            changes.append(Change(_named(gone), "removed", _diff(text, "")))
    return changes


def _named(run: list[Message]) -> str:
    first, last = run[0], run[-1]
    return f"message {first.number} ({first.role})" if first is last else f"messages {first.number} to {last.number}"


def _is_same_turn(was: Message, now: Message | None) -> bool:
    return now is not None and was.role == now.role and bool(_turn_of(was) & _turn_of(now))


def _turn_of(message: Message) -> set[str]:
    """What stays the same when a message is rewritten: the ids of its calls, and any text that was left alone."""
    blocks = (message.content or {}).get("content", [])
    ids = {str(block[key]) for block in blocks for key in ("id", "tool_use_id") if key in block}
    return ids | {piece.text for piece in message.pieces}


def _text_of(message: Message) -> str:
    return "\n".join(piece.text or f"[{piece.label}]" for piece in message.pieces)


def _compared(old: dict[str, str], new: dict[str, str]) -> list[Change]:
    changes = []
    for subject in old | new:
        if old.get(subject) != new.get(subject):
            what = "added" if subject not in old else "removed" if subject not in new else "changed"
            changes.append(Change(subject, what, _diff(old.get(subject, ""), new.get(subject, ""))))
    return changes


def _diff(old: str, new: str) -> list[str]:
    return list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm="", n=2))[2:]
