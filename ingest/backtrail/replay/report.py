"""A replay as JSON, as rows for a table, and as Markdown."""

import re
from collections.abc import Iterator
from dataclasses import asdict

from backtrail.lenses.display import counted, local_time
from backtrail.lenses.exports import markdown_gaps, markdown_table, markdown_text
from backtrail.replay.calls import Replay
from backtrail.replay.origins import Author, Json
from backtrail.replay.request import Message, Request

SIZE_NAMES = {
    "system_prompt": "System prompt",
    "tool_schemas": "Tool schemas",
    Author.HARNESS: "Injected text",
    Author.USER: "Your prompts and commands",
    Author.MODEL: "What the model wrote",
    Author.TOOL: "Tool results",
    Author.UNKNOWN: "Unattributed",
}
NEVER_SHOWN = ("system_prompt", "tool_schemas", Author.HARNESS)
GRADES = {
    "chars": "measured: characters of text, after masking",
    "context_tokens": "measured: the API's count of input, cache read and cache creation",
    "author": "inferred: the kind of record that holds the same text",
}
SHORT_DIFF = 20
HEADINGS = ("part", "holds", "characters", "never shown", "check")


def as_json(replay: Replay) -> Json:
    call, request = replay.call, replay.request
    shape = (request and request.shape) or {}
    return {
        "message_id": (call["message_id"] or call["call_id"]) if call else None,
        "call_id": call["call_id"] if call else None,
        **{name: replay.facts[name] for name in ("session_id", "agent_id", "timestamp", "model", "version")},
        "context_tokens": call["context_tokens"] if call else None,
        "status": replay.status,
        "verdict": replay.verdict,
        "request": {"id": request.row["id"], **request.line._asdict()} if request else None,
        "params": request.params if request else None,
        "system": shape.get("system"),
        "tools": shape.get("tools"),
        "messages": [_message_json(message) for message in request.messages] if request else [],
        "chars": dict(request.sizes) if request else None,
        "call_before": replay.call_before["call_id"] if replay.call_before else None,
        "changes": asdict(replay.changes) if replay.changes else None,
        "grades": GRADES,
        "not_measured": [gap.as_json() for gap in replay.not_measured],
    }


def _message_json(message: Message) -> Json:
    return {
        "hash": message.hash,
        "verified": message.content is not None,
        "masked": message.masked,
        "message": message.content,
        **(message.line._asdict() if message.line else {}),
        "pieces": [
            {"author": piece.author, "kind": piece.label, "chars": piece.chars}
            | (piece.line._asdict() if piece.line else {})
            for piece in message.pieces
        ],
    }


def opening_lines(replay: Replay) -> list[str]:
    facts, request = replay.facts, replay.request
    when = local_time(facts["timestamp"] or "an unknown time")
    lines = [f"{facts['model']} at {when}, in session {facts['session_id']}.", replay.verdict]
    if request and (total := request.sizes.total()):
        unseen = sum(request.sizes[name] for name in NEVER_SHOWN)
        share = 100 * unseen // total  # rounded down, so that 100% means all
        lines.append(f"Of {total:,} characters, {unseen:,} ({share}%) were never shown to you (inferred).")
    if replay.call and replay.call["usage_recorded"]:
        lines.append(f"The API counted {replay.call['context_tokens']:,} input tokens (measured).")
    return lines


def outline(request: Request) -> list[list[str]]:
    rows = [
        [f"{part.kind} {part.name}", "", f"{part.chars:,}", f"{part.chars:,}", "verified"] for part in request.parts
    ]
    if request.shape is None:
        rows.append(["system prompt and tools", "", "", "", "MISSING"])
    for message in request.messages:
        name = f"message {message.number}"
        if message.content is None:
            rows.append([name, "", "", "", "MISSING"])
        else:
            holds = ", ".join(dict.fromkeys(piece.label for piece in message.pieces))
            sizes = [f"{message.chars:,}", f"{message.unseen_chars:,}"]
            rows.append(
                [f"{name} ({message.role})", holds, *sizes, "verified, masked" if message.masked else "verified"]
            )
    return rows


def change_summary(replay: Replay) -> str:
    if replay.changes is None:
        return "Too little is recorded to compare the two." if replay.call_before else "No earlier call is on record."
    kept, added = replay.changes.kept, len(replay.changes.added)
    start = f"The first {counted(kept, 'message')} stayed the same" if kept else "The first message differs"
    ending = "" if replay.changes.others else " Nothing else changed."
    return f"{start}, and {counted(added, 'message')} {'is' if added == 1 else 'are'} new.{ending}"


def listed_changes(replay: Replay, full: bool) -> Iterator[tuple[str, list[str]]]:
    for change in replay.changes.others if replay.changes else ():
        title = f"{change.what.capitalize()}: {change.subject}"
        if full or len(change.diff) <= SHORT_DIFF:
            yield title, change.diff
        else:
            yield f"{title}; --full prints its {len(change.diff):,} lines of diff", []


def texts(request: Request) -> Iterator[tuple[str, str]]:
    """Everything that was sent, in order, each text under its title."""
    for part in request.parts:
        yield f"{part.kind} {part.name}, never shown", part.text
    for message in request.messages:
        if message.content is None:
            yield f"message {message.number}: MISSING", ""
        for piece in message.pieces:
            mark = {Author.HARNESS: ", never shown", Author.UNKNOWN: ", unattributed"}.get(piece.author, "")
            yield (
                f"message {message.number} ({message.role}): {piece.label}{mark}",
                "[image]" if piece.image else piece.text,
            )


def as_markdown(replay: Replay, full: bool) -> str:
    sections = ["# What the model was sent", *map(markdown_text, opening_lines(replay))]
    if request := replay.request:
        sections += [markdown_table(HEADINGS, outline(request)), "## Since the call before", change_summary(replay)]
        for title, diff in listed_changes(replay, full):
            sections.append(markdown_text(title))
            if diff:
                sections.append(_fenced("\n".join(diff), "diff"))
        for title, text in texts(request) if full else ():
            sections += [f"## {markdown_text(title)}", _fenced(text, "text")]
    return "\n\n".join([*sections, markdown_gaps(replay.not_measured)])


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
