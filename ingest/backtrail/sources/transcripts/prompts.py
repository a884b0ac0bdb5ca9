"""`user` records, few of which the user typed."""

from collections.abc import Iterator

from backtrail.parser import Fields, Row
from backtrail.parser.fields import between
from backtrail.sources.transcripts.blocks import image_labels, other_block_rows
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
from backtrail.sources.transcripts.harness_text import Added, first_tag, harness_message, split_notes
from backtrail.sources.transcripts.hook_runs import blocked_prompt_rows
from backtrail.sources.transcripts.text_rows import POSITION, injection, message
from backtrail.sources.transcripts.tools import result_rows

_WRAPPED_KINDS = (
    ("<command-name>", "command"),
    ("<command-message>", "command"),
    ("<local-command-std", "command_output"),
    ("Unknown skill: ", "command_output"),
    ("Unknown slash command: ", "command_output"),
    ("<bash-input>", "shell_input"),
    ("<bash-std", "shell_output"),
    ("[Request interrupted by user", "interruption"),
)
_META_KINDS = (
    ("Base directory for this skill", "skill_body"),
    ("<local-command-caveat>", "command_caveat"),
    ("Caveat: The messages below", "command_caveat"),
    ("Stop hook feedback", "hook_feedback"),
    ("[Image", "image_note"),
    (OPEN, "reminder"),
    ("<ide_", "ide_context"),
)
_ORIGIN_KINDS = {"task-notification": "task_notification", "peer": "teammate_message"}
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
    text = text_of(others)
    is_side_call = context.source.kind == SIDE_CALLS.kind
    if added := Added("side_call_prompt", text) if is_side_call else marked_as_harness(record, text):
        carrier = "meta message" if record.flag("isMeta") else "user message"
        if text := text or image_labels(others):
            tool_use_id = record.text("sourceToolUseID")
            yield from injection(context, added.kind, carrier, text, name=added.name, tool_use_id=tool_use_id)
    else:
        yield from _spoken_rows(others, context)
    if not is_side_call:
        yield from other_block_rows(others, context)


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


def marked_as_harness(record: Fields, text: str) -> Added | None:
    """The whole text as an injection, if the record says that no person wrote it."""
    if record.flag("isCompactSummary"):
        return Added("compact_summary", text)
    origin = record.object_if_any("origin").text("kind") or "human"
    if origin != "human" or (record.text("promptSource") == "system" and not record.flag("isMeta")):
        tagged = first_tag(text)
        if tagged and tagged.kind != "reminder":
            return tagged
        return Added(_ORIGIN_KINDS.get(origin, "automatic_prompt"), text)
    if not record.flag("isMeta"):
        return None
    if kind := _kind_by_opening(text, _META_KINDS) or (record.text("sourceToolUseID") and "skill_body"):
        return Added(kind, text)
    return harness_message(text, known_tags_only=True) or Added("meta", text)


def split_added(record: Fields, text: str, block_count: int) -> tuple[str, list[Added]]:
    """One block of the user's own record, as the person's words and what the harness added."""
    if not _is_marked_as_typed(record):
        rest, notes = split_notes(text)
        # A subagent's task is written by a model, which may use any tag.
        whole = harness_message(rest, known_tags_only=record.flag("isSidechain"))
        if whole and whole.kind == "reminder":
            # In the only block of a record, it may have been pasted.
            whole = Added(reminder_kind(rest), rest) if block_count > 1 else None
        return ("", [*notes, whole]) if whole else (rest, notes)
    # An editor sends its notes through the SDK, or gives them a block of their own.
    rest, notes = split_notes(text)
    may_be_added = (block_count > 1 and not rest) or (record.text("promptSource") == "sdk" and bool(rest))
    return (rest, notes) if may_be_added else (text, [])


def _is_marked_as_typed(record: Fields) -> bool:
    return record.text("promptSource") in _TYPED_SOURCES or record.object_if_any("origin").text("kind") == "human"


def wrapped_kind(record: Fields, text: str) -> str | None:
    """What the user did, if it was not writing a prompt: a command, a line for the shell or an interruption."""
    kind = _kind_by_opening(text, _WRAPPED_KINDS)
    if kind == "command_output" and text.startswith("Unknown") and len(text.split()) > 4:
        return None
    if record.text("promptSource") in _TYPED_SOURCES and not (kind == "command" and between(text, "command-name")):
        return None
    return kind


def _spoken_rows(blocks: list[Fields], context: Context) -> Iterator[Row]:
    joined_reminders = not _is_marked_as_typed(context.record) and () < context.version < ATTACHMENTS_SINCE
    parts: list[str] = []
    injected: list[Added] = []
    for block in blocks:
        text = text_of([block])
        if joined_reminders and OPEN in text:
            rest, reminders = split_reminders(text)
            # The harness breaks the line after the tag, or gives the reminder a block to itself.
            if all(reminder.startswith(OPEN + "\n") for reminder in reminders) or (len(blocks) > 1 and not rest):
                injected += [Added(reminder_kind(reminder), reminder) for reminder in reminders]
                text = rest
        text, added = split_added(context.record, text, len(blocks))
        injected += added
        if text:
            parts.append(text)
    for number, piece in enumerate(injected):
        yield from injection(context, piece.kind, "user message", piece.text, number, POSITION, piece.name)
        yield from blocked_prompt_rows(piece.text, context)
    if parts or any(block.raw.get("type") in ("image", "document") for block in blocks):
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
