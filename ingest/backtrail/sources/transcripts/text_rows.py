"""Rows for the two sides of a conversation: what was said, and what the harness put in."""

from collections.abc import Iterator

from backtrail.parser import Row, identity
from backtrail.sources.transcripts.content import one_line
from backtrail.sources.transcripts.place import Place

# How an injection is known. The first is measured, the next two estimated, the last inferred.
STORED = "stored"
REBUILT = "rebuilt from fields"
NOT_STORED = "wording not stored"
POSITION = "position"

_ROLES = {"answer": "assistant", "thinking": "assistant", "notice": "client", "command_output": "client"}


def message(place: Place, kind: str, text: str, block: int = 0, images: int = 0, message_id: str | None = None) -> Row:
    return "messages", {
        "timestamp": place.timestamp,
        "session_id": place.session_id,
        "agent_id": place.agent_id,
        "role": _ROLES.get(kind, "user"),
        "kind": kind,
        "chars": len(text),
        "images": images,
        "block": block,
        "uuid": place.uuid,
        "message_id": message_id,
        "prompt_id": place.line.prompt_id,
        "permission_mode": place.line.permission_mode,
        # With the text in it, a record that was edited on disk keeps both wordings.
        "identity": place.identity(block, text),
        "text": text,
    }


def injection(
    place: Place,
    kind: str,
    carrier: str,
    text: str,
    block: int = 0,
    basis: str = STORED,
    name: str | None = None,
    tool_use_id: str | None = None,
) -> Iterator[Row]:
    digest = identity(text)
    if text:
        yield "injected_texts", {"digest": digest, "chars": len(text), "text": text}
    yield (
        "injections",
        {
            **place.columns,
            "kind": kind,
            "name": name,
            "carrier": carrier,
            "basis": basis,
            "chars": None if basis == NOT_STORED else len(text),
            "preview": one_line(text.removeprefix("<system-reminder>").removesuffix("</system-reminder>"), 160),
            "tool_use_id": tool_use_id,
            "block": block,
            "uuid": place.uuid,
            "digest": digest,
            "identity": place.identity(block, digest),
        },
    )
