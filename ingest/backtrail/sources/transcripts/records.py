"""From a transcript's record to its rows."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from backtrail.parser import Fields, Row, Source
from backtrail.parser.shapes import read
from backtrail.sources.transcripts import events
from backtrail.sources.transcripts.attachments import attachment_rows
from backtrail.sources.transcripts.context import Context
from backtrail.sources.transcripts.lines import AssistantLine, Line, ProgressLine, UserLine
from backtrail.sources.transcripts.prompts import user_rows
from backtrail.sources.transcripts.responses import assistant_rows

# By a record's type: its shape, and what gives its other rows.
_COMMON: dict[str, tuple[type[Line], Callable[[Any, Context], Iterable[Row]]]] = {
    "assistant": (AssistantLine, assistant_rows),
    "user": (UserLine, user_rows),
    "progress": (ProgressLine, events.progress_rows),
}
_OTHERS: dict[str, Callable[[Fields, Context], Iterable[Row]]] = {
    "attachment": attachment_rows,
    "system": events.system_rows,
    "cost-state": events.cost_rows,
    **dict.fromkeys(events.TITLE_FIELDS, events.title_rows),
}
# Understood, and of no use beyond their row in `records` or to another parser.
_BOOKKEEPING = frozenset(
    {
        "api-request",
        "api-request-blob",
        "api-request-route",
        "api-request-shape",
        "atis-latch",
        "call-started",
        "declined-call",
        "file-history-delta",
        "file-history-snapshot",
        "last-prompt",
        "mode",
        "permission-mode",
        "queue-operation",
        "relocated",
        "tools-used",
        "worktree-state",
    }
)
_UNDERSTOOD = dict.fromkeys([*_COMMON, *_OTHERS, *_BOOKKEEPING], 1)


def record_rows(record: Fields, source: Source) -> Iterator[Row]:
    record_type = record.text("type") or "untyped"
    shape, common_rows = _COMMON.get(record_type) or (Line, None)
    line = read(record, shape)
    context = Context(record, line, source)
    speaks = record_type in ("user", "assistant")
    yield (
        "records",
        {
            "type": record_type,
            "subtype": None if speaks else _subtype(record, line, record_type),
            "understood": _UNDERSTOOD.get(record_type, 0),
            "timestamp": context.timestamp,
            "agent_id": context.agent_id,
            "uuid": context.uuid,
            "parent_uuid": line.parent_uuid,
            "copied_from": context.copied_from,
            "version": line.version,
            "branch": line.git_branch if speaks else None,
        },
    )
    if common_rows:
        yield from common_rows(line, context)
    elif other_rows := _OTHERS.get(record_type):
        yield from other_rows(record, context)


def is_transcript_record(value: dict[str, Any]) -> bool:
    return "type" in value and ("parentUuid" in value or "sessionId" in value)


def _subtype(record: Fields, line: Line, record_type: str) -> str | None:
    if isinstance(line, ProgressLine):
        return line.data.type if line.data else None
    if record_type == "attachment":
        return record.object("attachment").text("type")
    if record_type == "permission-mode":
        return line.permission_mode
    return record.text("subtype") if record_type == "system" else None
