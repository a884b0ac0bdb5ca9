"""From a transcript's record to its rows."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from backtrail.parser import Fields, Row, Source
from backtrail.sources.transcripts import events
from backtrail.sources.transcripts.attachments import attachment_rows
from backtrail.sources.transcripts.context import Context
from backtrail.sources.transcripts.prompts import user_rows
from backtrail.sources.transcripts.queued_prompts import note_version, queue_rows
from backtrail.sources.transcripts.repeated_ids import note_input
from backtrail.sources.transcripts.responses import assistant_rows
from backtrail.sources.transcripts.team_roles import member_rows
from backtrail.sources.transcripts.user_files import backup_rows

_ROWS_BY_TYPE: dict[str, Callable[[Fields, Context], Iterable[Row]]] = {
    "assistant": assistant_rows,
    "user": user_rows,
    "progress": events.progress_rows,
    "attachment": attachment_rows,
    "system": events.system_rows,
    "pr-link": events.pull_request_rows,
    "file-history-delta": backup_rows,
    "file-history-snapshot": backup_rows,
    "queue-operation": queue_rows,
    "cost-state": events.cost_rows,
    **dict.fromkeys(events.TITLE_FIELDS, events.title_rows),
}
# Understood, and of no use beyond their row in `records` or to another parser.
_BOOKKEEPING = frozenset(
    {
        "agent-color",
        "agent-setting",
        "api-request",
        "api-request-blob",
        "api-request-resumed",
        "api-request-route",
        "api-request-shape",
        "atis-latch",
        "attribution-snapshot",
        "bridge-session",
        "call-started",
        "content-replacement",
        "continued-in",
        "declined-call",
        "last-prompt",
        "mode",
        "permission-mode",
        "relocated",
        "tools-used",
        "worktree-state",
    }
)
_SUBTYPE_FIELDS = {
    "system": "subtype",
    "permission-mode": "permissionMode",
    "agent-color": "agentColor",
    "agent-setting": "agentSetting",
    "continued-in": "continuedInSessionId",
}
_UNDERSTOOD = dict.fromkeys([*_ROWS_BY_TYPE, *_BOOKKEEPING], 1)


def record_rows(record: Fields, source: Source) -> Iterator[Row]:
    record_type = record.text("type") or "untyped"
    context = Context(record, source)
    speaks = record_type in ("user", "assistant")
    yield (
        "records",
        {
            "type": record_type,
            "subtype": None if speaks else _subtype(record, record_type),
            "understood": _UNDERSTOOD.get(record_type, 0),
            "timestamp": context.timestamp,
            "agent_id": context.agent_id,
            "uuid": context.uuid,
            "parent_uuid": record.text("parentUuid"),
            "copied_from": context.copied_from,
            "version": record.text("version"),
            "branch": record.text("gitBranch") if speaks else None,
        },
    )
    if record_type == "user":
        note_input(record, context)
        note_version(context)
    if speaks and "teamName" in record.raw:
        yield from member_rows(record, context)
    if other_rows := _ROWS_BY_TYPE.get(record_type):
        yield from other_rows(record, context)


def is_transcript_record(value: dict[str, Any]) -> bool:
    return "type" in value and ("parentUuid" in value or "sessionId" in value)


def _subtype(record: Fields, record_type: str) -> str | None:
    if record_type == "progress":
        return record.object("data").text("type")
    if record_type == "attachment":
        return record.object("attachment").text("type")
    return record.text(_SUBTYPE_FIELDS[record_type]) if record_type in _SUBTYPE_FIELDS else None
