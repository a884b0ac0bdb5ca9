"""Rows for the two sides of a conversation: what was said, and what the harness put in."""

import re
from collections.abc import Iterator

from backtrail.parser import Row, identity
from backtrail.parser.fields import between, one_line
from backtrail.sources.transcripts.context import Context

# How an injection is known. The first is measured, the next two estimated, the last inferred.
STORED = "stored"
REBUILT = "rebuilt from fields"
NOT_STORED = "wording not stored"
POSITION = "position"

_TAGGED_KINDS = ("task_notification", "teammate_message", "ide_context")
_ROLES = {"answer": "assistant", "thinking": "assistant", "notice": "client", "command_output": "client"}


def message(
    context: Context,
    kind: str,
    text: str,
    block: int = 0,
    images: int = 0,
    message_id: str | None = None,
) -> Row:
    return "messages", {
        "timestamp": context.timestamp,
        "session_id": context.session_id,
        "agent_id": context.agent_id,
        "role": _ROLES.get(kind) or ("assistant" if context.record.raw.get("type") == "assistant" else "user"),
        "kind": kind,
        "chars": len(text),
        "images": images,
        "block": block,
        "uuid": context.uuid,
        "message_id": message_id,
        "call_suffix": context.call_suffix,
        "prompt_id": context.record.text("promptId"),
        "permission_mode": context.record.text("permissionMode"),
        # With the text in it, a record that was edited on disk keeps both wordings.
        "identity": context.identity(block, text),
        "text": text,
    }


def injection(
    context: Context,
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
            **context.columns,
            "kind": kind,
            "name": name,
            "carrier": carrier,
            "basis": basis,
            "chars": None if basis == NOT_STORED else len(text),
            "preview": _preview(kind, text),
            "tool_use_id": tool_use_id,
            "block": block,
            "uuid": context.uuid,
            "permission_mode": context.record.text("permissionMode"),
            "digest": digest,
            "identity": context.identity(block, digest),
        },
    )


def _preview(kind: str, text: str) -> str:
    if kind in _TAGGED_KINDS:
        tagged = text[max(text.find("<"), 0) :][:2000]
        text = between(tagged, "summary") or re.sub(r"</?[a-z][^<>]*>", " ", tagged)
    return one_line(text.removeprefix("<system-reminder>").removesuffix("</system-reminder>"), 160)
