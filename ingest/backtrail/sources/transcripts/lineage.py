"""Where a transcript's record came from, and what it repeats, so that `forget` finds its copies."""

import re
from collections.abc import Iterator

from backtrail.parser import Fields, Source
from backtrail.parser.claims import Lineage

_TITLES = ("customTitle", "aiTitle", "agentName", "summary")
# /branch names a fork after its original, or after the original's first prompt.
_FORK_SUFFIX = re.compile(r" \((?:Branch|Fork)(?: \d+)?\)$")
_TEXT_KEYS = frozenset({"text", "thinking", "content", "lastPrompt", "id", "tool_use_id"})
_HOLDERS = ("message", "rendered", "content", "lastPrompt")


def lineage_of(record: Fields, source: Source) -> Lineage:
    uuid, parent = record.text("uuid"), record.text("parentUuid")
    titles = [_FORK_SUFFIX.sub("", title) for name in _TITLES if not uuid and (title := record.text(name))]
    return Lineage(
        id=uuid,
        time=record.time("timestamp"),
        follows=parent,
        # Only a main transcript is named after its session.
        copied_from=original_session(record, source.session_id) if uuid and not source.agent_id else None,
        depends_on=_basis(record, parent),
        texts=titles or _texts({name: record.raw.get(name) for name in _HOLDERS}),
        is_title=bool(titles),
    )


def original_session(record: Fields, own: str | None) -> str | None:
    """`requestSessionId` comes first because it survives a fork of a fork, where `forkedFrom` names the one between."""
    named = record.text("requestSessionId")
    if (not named or named == own) and "forkedFrom" in record.raw:
        named = record.object("forkedFrom").text("sessionId")
    if not named or named == own:
        named = record.text("sessionId")
    return named if named and named != own else None


def _basis(record: Fields, parent: str | None) -> str | None:
    """A summary sums up what its boundary follows, a result answers a call, and a title or snapshot names a record."""
    if record.flag("isCompactSummary"):
        return parent
    names = ("logicalParentUuid", "sourceToolAssistantUUID", "leafUuid", "messageId")
    return next(filter(None, map(record.text, names)), None)


def _texts(whole: object) -> Iterator[str]:
    waiting = [whole]
    while waiting:
        value = waiting.pop()
        if isinstance(value, list):
            waiting += value
        elif isinstance(value, dict):
            yield from (text for key, text in value.items() if key in _TEXT_KEYS and isinstance(text, str))
            waiting += [each for key, each in value.items() if key != "input"]
