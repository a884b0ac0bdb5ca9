"""`user` records, few of which the user typed."""

from collections.abc import Iterator

from backtrail.parser import Fields, Row
from backtrail.parser.fields import between
from backtrail.sources.transcripts.claims import SIDE_CALLS
from backtrail.sources.transcripts.content import (
    ATTACHMENTS_SINCE,
    OPEN,
    blocks_of,
    count_images,
    reminder_kind,
    split_reminders,
    text_of,
)
from backtrail.sources.transcripts.context import Context
from backtrail.sources.transcripts.text_rows import POSITION, injection, message
from backtrail.sources.transcripts.tools import result_rows

_WRAPPED_KINDS = (
    ("<command-name>", "command"),
    ("<command-message>", "command"),
    ("<local-command-std", "command_output"),
    ("<bash-input>", "shell_input"),
    ("<bash-std", "shell_output"),
    ("[Request interrupted by user", "interruption"),
)
_INJECTED_KINDS = (
    ("<task-notification>", "task_notification"),
    ("<teammate-message", "teammate_message"),
    ("<ide_", "ide_context"),
    ("<user-prompt-submit-hook>", "hook_additional_context"),
    ("<session-start-hook>", "hook_additional_context"),
)
_META_KINDS = (
    ("Base directory for this skill", "skill_body"),
    ("<local-command-caveat>", "command_caveat"),
    ("Caveat: The messages below", "command_caveat"),
    ("Stop hook feedback", "hook_feedback"),
    ("[Image", "image_note"),
    (OPEN, "reminder"),
    *_INJECTED_KINDS,
)
_TYPED_SOURCES = ("typed", "sdk", "queued")


def user_rows(record: Fields, context: Context) -> Iterator[Row]:
    others = []
    for number, block in enumerate(blocks_of(record.object("message"))):
        if block.text("type") == "tool_result":
            yield from result_rows(block, number, context)
        else:
            others.append(block)
    if not others:
        return
    kind = "side_call_prompt" if context.source.kind == SIDE_CALLS.kind else harness_kind(record, text_of(others))
    if kind:
        carrier = "meta message" if record.flag("isMeta") else "user message"
        yield from injection(context, kind, carrier, text_of(others), tool_use_id=record.text("sourceToolUseID"))
    else:
        yield from _spoken_rows(others, context)


def command_rows(text: str, context: Context) -> Iterator[Row]:
    """A slash command, or what it printed."""
    name = between(text, "command-name")
    if name is None:
        yield message(context, "command_output", _unwrapped(text, "local-command-stdout", "local-command-stderr"))
        return
    name, arguments = name.removeprefix("/"), between(text, "command-args")
    yield message(context, "command", f"/{name} {arguments or ''}".strip())
    # A command that expands into a prompt puts <command-message> first; one that the client runs itself does not.
    if text.lstrip().startswith("<command-message>"):
        use = {"skill": name, "via": "typed", "arguments": arguments or None, "identity": context.identity()}
        yield "skill_uses", {**context.columns, **use}


def harness_kind(record: Fields, text: str) -> str | None:
    """The kind of injection that the whole record is, if the harness wrote it."""
    if record.flag("isCompactSummary"):
        return "compact_summary"
    if record.flag("isMeta"):
        return _kind_by_opening(text, _META_KINDS) or ("skill_body" if record.text("sourceToolUseID") else "meta")
    if record.text("promptSource") == "system" or record.object_if_any("origin").text("kind") == "task-notification":
        return _kind_by_opening(text, _INJECTED_KINDS) or "automatic_prompt"
    return None


def added_kind(record: Fields, text: str, block_count: int) -> str | None:
    """The kind of injection that one block of the user's own record is, if the harness added it."""
    typed = record.text("promptSource") in _TYPED_SOURCES
    kind = _kind_by_opening(text, _INJECTED_KINDS)
    # An editor adds its context as a block of its own, also to a prompt that was typed.
    may_be_added = not typed or (kind == "ide_context" and block_count > 1)
    return kind if may_be_added and text.rstrip().endswith(">") else None


def wrapped_kind(record: Fields, text: str) -> str | None:
    """What the user did, if it was not writing a prompt: a command, a line for the shell or an interruption."""
    kind = _kind_by_opening(text, _WRAPPED_KINDS)
    if record.text("promptSource") in _TYPED_SOURCES and not (kind == "command" and between(text, "command-name")):
        return None
    return kind


def _spoken_rows(blocks: list[Fields], context: Context) -> Iterator[Row]:
    typed = context.record.text("promptSource") in _TYPED_SOURCES
    joined_reminders = not typed and () < context.version < ATTACHMENTS_SINCE
    parts, injected = [], []
    for block in blocks:
        text = block.text("text") or ""
        if kind := added_kind(context.record, text, len(blocks)):
            injected.append((kind, text))
            continue
        if joined_reminders and OPEN in text:
            rest, reminders = split_reminders(text)
            # The harness breaks the line after the tag, or gives the reminder a block to itself.
            if all(reminder.startswith(OPEN + "\n") for reminder in reminders) or (len(blocks) > 1 and not rest):
                injected += [(reminder_kind(reminder), reminder) for reminder in reminders]
                text = rest
        if text:
            parts.append(text)
    for number, (kind, text) in enumerate(injected):
        yield from injection(context, kind, "user message", text, number, POSITION)
    if parts or count_images(blocks):
        yield from _said("\n".join(parts), count_images(blocks), context)


def _said(text: str, images: int, context: Context) -> Iterator[Row]:
    kind = wrapped_kind(context.record, text)
    if kind in ("command", "command_output"):
        yield from command_rows(text, context)
    elif kind in ("shell_input", "shell_output"):
        yield message(context, kind, _unwrapped(text, "bash-input", "bash-stdout", "bash-stderr"))
    else:
        yield message(context, kind or ("agent_prompt" if context.agent_id else "prompt"), text, images=images)


def _kind_by_opening(text: str, kinds: tuple[tuple[str, str], ...]) -> str | None:
    opening = text[:80].lstrip()
    return next((kind for start, kind in kinds if opening.startswith(start)), None)


def _unwrapped(text: str, *tags: str) -> str:
    parts = [part for tag in tags if (part := between(text, tag)) is not None]
    return "\n".join(filter(None, parts)) if parts else text
