"""Tool calls, their results, and who refused one."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from backtrail.parser import Fields, Row
from backtrail.parser.fields import one_line, server_of
from backtrail.sources.transcripts.blocks import document_rows, full_text_of
from backtrail.sources.transcripts.claims import SIDE_CALLS
from backtrail.sources.transcripts.content import (
    ATTACHMENTS_SINCE,
    OPEN,
    blocks_of,
    count_images,
    reminder_kind,
    split_reminders,
)
from backtrail.sources.transcripts.context import Context
from backtrail.sources.transcripts.hook_runs import blocked_call_rows
from backtrail.sources.transcripts.repeated_ids import call_occurrence, result_occurrence
from backtrail.sources.transcripts.team_roles import team_call_rows
from backtrail.sources.transcripts.text_rows import POSITION, injection

# The input that says most about a call, best first.
_TELLING_INPUTS = (
    "command",
    "pattern",
    "file_path",
    "notebook_path",
    "url",
    "query",
    "skill",
    "subject",
    "description",
)
_SPILLED_FILE = re.compile(r"tool-results[/\\]([\w.-]+)")
# Permission was needed and nobody could be asked, as under `claude -p`.
NOBODY_TO_ASK = "nobody to ask"
_WORDINGS = (
    (
        "person",
        r"The user doesn't want to (?:proceed|take this action)|User rejected|\[Request interrupted by user for",
    ),
    ("hook", r"PreToolUse:\S+ hook (?:error|blocking error)|Hook PreToolUse:\S+ denied|\S+ operation blocked by hook"),
    ("classifier", r"Permission for this action (?:has been|was) denied"),
    ("rule", r"Permission to (?:use|read|edit|write) (?s:.*) has been denied|[^\n]{1,300} was blocked\. For security"),
    ("rule", r"File is in a directory that is denied by your permission settings"),
    (NOBODY_TO_ASK, r"Claude requested permissions to |This (?:Bash )?command [^\n]{0,80}requires? approval"),
)
_WORDING = re.compile("(?:<tool_use_error>)?(?:" + "|".join(f"({pattern})" for _, pattern in _WORDINGS) + ")")


def call_rows(block: Fields, number: int, message_id: str | None, context: Context) -> Iterator[Row]:
    tool_use_id = block.text("id") or f"unnamed-{context.identity(number)}"
    tool = block.text("name") or "unnamed"
    given = block.object_if_any("input").raw
    as_json = block.json("input") or "{}"
    yield (
        "tool_calls",
        {
            "timestamp": context.timestamp,
            "session_id": context.session_id,
            "agent_id": context.agent_id,
            "tool_use_id": tool_use_id,
            "occurrence": call_occurrence(context, tool_use_id),
            "tool": tool,
            "summary": summary_of(given),
            "mcp_server": server_of(tool),
            "file_path": _first_text(given, ("file_path", "notebook_path")),
            "cwd": context.record.text("cwd"),
            "message_id": message_id,
            "call_suffix": context.call_suffix,
            "block": number,
            "input_chars": len(as_json),
            "input": as_json,
        },
    )
    if "team_name" in given:
        yield from team_call_rows(tool, given, context)
    if tool in ("Skill", "SlashCommand") and (called := _first_text(given, ("skill", "command"))):
        skill, _, arguments = called.removeprefix("/").partition(" ")
        use = {"skill": skill, "via": "called", "arguments": _first_text(given, ("args",)) or arguments or None}
        yield "skill_uses", {**context.columns, **use, "tool_use_id": tool_use_id, "identity": context.identity(number)}


def summary_of(given: dict[str, Any]) -> str:
    return one_line(_first_text(given, _TELLING_INPUTS) or _first_text(given, given) or "", 200)


def result_rows(block: Fields, number: int, context: Context) -> Iterator[Row]:
    record = context.record
    own_output: Any = record.raw.get("toolUseResult")
    tool_use_id = block.text("tool_use_id") or f"unnamed-{context.identity(number)}"
    occurrence = result_occurrence(context, tool_use_id)
    if type(text := block.raw.get("content")) is str:
        images = 0
    else:
        parts = blocks_of(block)
        text, images = full_text_of(parts), count_images(parts)
        yield from document_rows(parts, 1000 * (number + 1), context)
    # One character is found many times faster than several, and most texts lack it.
    if "<" in text and OPEN in text:
        text, reminders = _without_reminders(blocks_of(block), own_output, context)
        for position, reminder in enumerate(reminders):
            kind, slot = reminder_kind(reminder), 1000 * (number + 1) + position
            yield from injection(context, kind, "tool result", reminder, slot, POSITION, tool_use_id=tool_use_id)
    is_error = block.flag("is_error")
    refused_by, refusal_basis = refusal_of(record, text) if is_error else (None, None)
    if refused_by == "hook":
        yield from blocked_call_rows(tool_use_id, text, context)
    spawned = _first_text(own_output, ("agentId", "runId")) if type(own_output) is dict else None
    if type(own_output) is dict and own_output.get("status") == "teammate_spawned":
        yield from team_call_rows("Agent", own_output, context)
    decision = record.object("permissionDecision")
    spilled = _SPILLED_FILE.search(text[:1000]) if text.startswith("<persisted-output>") else None
    yield (
        "tool_results",
        {
            "timestamp": context.timestamp,
            "session_id": context.session_id,
            "agent_id": context.agent_id,
            "tool_use_id": tool_use_id,
            "occurrence": occurrence,
            "is_error": 1 if is_error else 0,
            "refused_by": refused_by,
            "refusal_basis": refusal_basis,
            "decided_by": decision.text("source"),
            "decision_reason": decision.text("reasonCode") or decision.text("reasonType"),
            "web_searches": _searches(own_output) if type(own_output) is dict and "query" in own_output else None,
            "spawned": spawned,
            "spawn_status": spawned and _first_text(own_output, ("status",)),
            "spilled_file": spilled.group(1) if spilled else None,
            "chars": len(text),
            "images": images,
            "text": text,
        },
    )
    if type(own_output) is dict and "structuredPatch" in own_output and context.source.kind != SIDE_CALLS.kind:
        first_result = next((one for one in blocks_of(record.object("message")) if "tool_use_id" in one.raw), None)
        if first_result and first_result.raw is block.raw:
            yield from _patch_rows(own_output, tool_use_id, occurrence)


def _searches(output: dict[str, Any]) -> int | None:
    """WebSearch runs in a side call that has no line, so only its result says how often it searched."""
    if type(output.get("results")) is not list:
        return None
    fields = Fields(output, [])
    count = fields.count("searchCount")
    return sum("tool_use_id" in result.raw for result in fields.objects("results")) if count is None else count


def _first_text(fields: dict[str, Any], names: Iterable[str]) -> str | None:
    """A tool's input and output can have any shape, so another type is no fault here."""
    for name in names:
        if type(value := fields.get(name)) is str and value:
            return value
    return None


def _without_reminders(parts: list[Fields], own_output: Any, context: Context) -> tuple[str, list[str]]:
    """A tag that is in the tool's own output came from a file or a command, and is no reminder."""
    texts, found = [], []
    for part in parts:
        text = full_text_of([part])
        if own_output is not None or () < context.version < ATTACHMENTS_SINCE:
            rest, reminders = split_reminders(text)
            added = [reminder for reminder in reminders if not _holds(own_output, reminder)]
            text = rest if added == reminders else _cut_out(text, added)
            found += added
        texts.append(text)
    return "\n".join(filter(None, texts)), found


def _cut_out(text: str, reminders: list[str]) -> str:
    for reminder in reminders:
        text = text.replace(reminder, "")
    return text


def _holds(value: Any, text: str) -> bool:
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if type(item) is str and text in item:
            return True
        waiting += item.values() if type(item) is dict else item if type(item) is list else ()
    return False


def refusal_of(record: Fields, text: str) -> tuple[str | None, str | None]:
    """For a result that is an error: who refused, and whether that is `recorded` or read from the `wording`."""
    decision = record.object("permissionDecision")
    source = decision.text("source") or ""
    denial = record.text("toolDenialKind") or ""
    if record.flag("toolDenialByPerson"):
        return "person", "recorded"
    if denial or decision.text("decision") == "reject":
        # `toolDenialKind` alone misleads: it calls a hook's block a rule, and an unanswered prompt a user's refusal.
        if source == "hook":
            return "hook", "recorded"
        if decision.text("reasonType") == "classifier" or denial.startswith("automode"):
            return "classifier", "recorded"
        if denial == "permission-rule" and source:
            return "rule", "recorded"
        return _by_wording(text) or "unknown", "wording"
    if decision.text("decision") == "accept":
        return None, None
    refused_by = _by_wording(text)
    return refused_by, refused_by and "wording"


def _by_wording(text: str) -> str | None:
    found = _WORDING.match(text)
    return _WORDINGS[found.lastindex - 1][0] if found and found.lastindex else None


def _patch_rows(raw: dict[str, Any], tool_use_id: str, occurrence: int) -> list[Row]:
    """The patch that Claude Code records with the result of an edit."""
    # A tool's output can have any shape, so another type is no fault here.
    result = Fields(raw, [])
    lines: list[str] = []
    for hunk in result.objects("structuredPatch"):
        count = hunk.count
        lines += [
            f"@@ -{count('oldStart')},{count('oldLines')} +{count('newStart')},{count('newLines')} @@",
            *hunk.texts("lines"),
        ]
    created = result.text("type") == "create"
    if not (lines or created):
        return []
    signs = [line[:1] for line in lines]
    # A new file has no patch. Its text is in the call's input, and is not stored a second time.
    content = "" if lines else result.text("content") or ""
    new_lines = content.removesuffix("\n").count("\n") + bool(content)
    patch = {
        "tool_use_id": tool_use_id,
        "occurrence": occurrence,
        "created": created,
        "lines_added": signs.count("+") + new_lines,
        "lines_removed": signs.count("-"),
        "diff": "\n".join(lines) or None,
    }
    return [("patches", patch)]
