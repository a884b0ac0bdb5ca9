"""`attachment` records: context that the harness adds, and some bookkeeping."""

from collections.abc import Iterator

from backtrail.parser import Fields, Row
from backtrail.sources.transcripts.blocks import full_text_of, image_labels, other_block_rows
from backtrail.sources.transcripts.content import blocks_of, count_images
from backtrail.sources.transcripts.context import Context
from backtrail.sources.transcripts.hook_runs import attachment_run_rows
from backtrail.sources.transcripts.prompts import marked_as_harness, split_added
from backtrail.sources.transcripts.responses import side_call_rows
from backtrail.sources.transcripts.text_rows import NOT_STORED, REBUILT, injection, message
from backtrail.sources.transcripts.user_files import SIGHTINGS, sighting_rows

# This version is known to store the wording of all that it sends, so an attachment without one was not sent.
RENDERED_SINCE = (2, 1, 358)
_NEVER_SENT = frozenset(
    {
        "command_permissions",
        "deferred_tools_record",
        "goal_status",
        "hook_cancelled",
        "hook_error_during_execution",
        "hook_non_blocking_error",
        "hook_permission_decision",
        "hook_system_message",
        "model_call",
        "prompt_snapshot",
    }
)
_EVENTS_WHOSE_OUTPUT_IS_SENT = ("SessionStart", "UserPromptSubmit")
_TEXT_FIELDS = frozenset(
    {
        "addedBlocks",
        "addedLines",
        "additionalContext",
        "blockingError",
        "content",
        "prompt",
        "snippet",
        "subject",
        "text",
    }
)
_NAME_FIELDS = ("hookName", "filename", "path")


def attachment_rows(record: Fields, context: Context) -> Iterator[Row]:
    attachment = record.object("attachment")
    kind = attachment.text("type") or "unnamed"
    if kind == "model_call":
        yield from side_call_rows(attachment, context)
    elif kind == "queued_command":
        yield from _queued_prompt_rows(attachment, context)
    elif kind in SIGHTINGS:
        yield from sighting_rows(attachment, kind, context)
    elif "hook" in kind:
        yield from attachment_run_rows(attachment, kind, context)
    name = next((value for key in _NAME_FIELDS if type(value := attachment.raw.get(key)) is str), None)
    tool_use_id = attachment.text("toolUseID") if "Tool" in (attachment.text("hookEvent") or "") else None
    if rendered := record.objects("rendered"):
        for number, piece in enumerate(rendered):
            blocks = blocks_of(piece)
            text = full_text_of(blocks) or image_labels(blocks)
            yield from injection(context, kind, "attachment", text, number, name=name, tool_use_id=tool_use_id)
    elif context.version < RENDERED_SINCE and kind not in _NEVER_SENT:
        text = "\n".join(_texts_in(attachment.raw))
        if _was_sent(attachment, kind, text):
            yield from injection(
                context, kind, "attachment", text, 0, REBUILT if text else NOT_STORED, name, tool_use_id
            )


def _was_sent(attachment: Fields, kind: str, text: str) -> bool:
    if kind == "hook_success":
        return bool(text) and attachment.text("hookEvent") in _EVENTS_WHOSE_OUTPUT_IS_SENT
    return bool(text) or kind != "async_hook_response"


def _queued_prompt_rows(attachment: Fields, context: Context) -> Iterator[Row]:
    """A prompt typed while Claude was working has no `user` record."""
    blocks = blocks_of(attachment, "prompt")
    if attachment.text("commandMode") not in (None, "prompt") or marked_as_harness(attachment, ""):
        return
    # The attachment is an injection as a whole, so what the harness added needs no row of its own.
    words = [split_added(attachment, block.text("text") or "", len(blocks))[0] for block in blocks]
    if any(words) or any(block.raw.get("type") != "text" for block in blocks):
        kind = "agent_prompt" if context.agent_id else "queued_prompt"
        yield message(context, kind, "\n".join(filter(None, words)), images=count_images(blocks))
        yield from other_block_rows(blocks, context)


def _texts_in(value: object, wanted: bool = False, depth: int = 0) -> Iterator[str]:
    """Attachments have no common text field, so gather those that are known to hold what is sent."""
    if type(value) is str and wanted and value:
        yield value
    elif type(value) is list and depth < 8:
        for item in value:
            yield from _texts_in(item, wanted, depth + 1)
    elif type(value) is dict and depth < 8:
        for key, item in value.items():
            yield from _texts_in(item, key in _TEXT_FIELDS, depth + 1)
