"""The traces that hooks leave in a transcript. One run can leave several, and the fullest is kept."""

import re
from collections.abc import Iterator

from backtrail.parser import Fields, Row, identity
from backtrail.sources.transcripts.content import ATTACHMENTS_SINCE
from backtrail.sources.transcripts.context import Context

_OUTCOMES = {
    "hook_success": "ok",
    "hook_non_blocking_error": "failed",
    "hook_error_during_execution": "failed",
    "hook_blocking_error": "blocked",
    "hook_cancelled": "cancelled",
}
# The first is a failure of one of the runs beside it, and no further run.
_OF_ANOTHER_RUN, _STARTED, _SUMMARISED, _REPORTED = range(-1, 3)
_COMMAND_IN_BRACKETS = re.compile(r"\[(.*?)\]: ", re.DOTALL)
_STYLE = re.compile(r"\x1b\[[0-9;]*m")
# How 1.0 reports a run, in a system record with no subtype.
_OLD_REPORT = re.compile(
    r"([A-Z]\w+(?::\S+)?) \[(.*?)\] "
    r"(?:completed successfully|failed with non-blocking status code (\d{1,3}))(?:: (.*))?",
    re.DOTALL,
)


def attachment_run_rows(attachment: Fields, kind: str, context: Context) -> Iterator[Row]:
    exit_code = attachment.whole("exitCode")
    outcome = _OUTCOMES.get(kind)
    if kind == "async_hook_response":
        outcome = "failed" if exit_code else "ok"
    if outcome:
        blocking = attachment.object_if_any("blockingError")
        output = [attachment.text("stdout"), attachment.text("stderr"), blocking.text("blockingError")]
        yield _run(
            context,
            _REPORTED,
            attachment.text("hookName") or attachment.text("hookEvent"),
            attachment.text("command") or blocking.text("command"),
            outcome,
            attachment.text("toolUseID"),
            exit_code,
            attachment.whole("durationMs"),
            "\n".join(filter(None, output)),
        )


def stop_summary_rows(record: Fields, context: Context) -> Iterator[Row]:
    errors = record.texts("hookErrors")
    hooks = record.objects("hookInfos")
    for hook in hooks:
        command = hook.text("command")
        own = next((error for error in errors if error.startswith(f"[{command}]")), None)
        # An error that names no command could be any hook's.
        unclaimed = any(not error.startswith("[") for error in errors)
        outcome = "blocked" if own else "ok" if not unclaimed else "failed" if len(hooks) == 1 else "not recorded"
        duration = hook.whole("durationMs")
        output = own or ("\n".join(errors) if outcome == "failed" else None)
        yield _run(context, _SUMMARISED, "Stop", command, outcome, record.text("toolUseID"), None, duration, output)
    # One of several failed, and only later versions have an attachment that says which.
    if len(hooks) > 1 and context.version < ATTACHMENTS_SINCE:
        for number, error in enumerate(errors):
            if error.startswith("Failed with"):
                yield _run(
                    context, _OF_ANOTHER_RUN, "Stop", None, "failed", str(context.identity(number)), output=error
                )


def started_run(start: Fields, firing: str | None, context: Context) -> Row:
    name = start.text("hookName") or start.text("hookEvent")
    return _run(context, _STARTED, name, start.text("command"), "not recorded", firing)


def blocked_call_rows(tool_use_id: str, text: str, context: Context) -> Iterator[Row]:
    name = re.match(r"PreToolUse:\S+", text)
    yield _run(
        context,
        _SUMMARISED,
        name.group() if name else "PreToolUse",
        _command(text),
        "blocked",
        tool_use_id,
        output=text,
    )


def blocked_prompt_rows(text: str, context: Context) -> Iterator[Row]:
    if text.startswith(("UserPromptSubmit operation blocked by hook", "Operation stopped by hook")):
        yield _run(context, _SUMMARISED, "UserPromptSubmit", _command(text), "blocked", None, output=text)


def old_report_rows(text: str, context: Context) -> Iterator[Row]:
    if found := _OLD_REPORT.match(_STYLE.sub("", text)):
        name, command, status, output = found.groups()
        outcome, firing = "failed" if status else "ok", context.record.text("toolUseID")
        yield _run(context, _REPORTED, name, command, outcome, firing, int(status or 0), None, output)


def _command(text: str) -> str | None:
    found = _COMMAND_IN_BRACKETS.search(text[:2000])
    return found.group(1) if found else None


def _run(
    context: Context,
    detail: int,
    name: str | None,
    command: str | None,
    outcome: str,
    firing: str | None,
    exit_code: int | None = None,
    duration_ms: int | None = None,
    output: str | None = None,
) -> Row:
    """`firing` is what the records of one event share: the tool call's id, or one made up for the event."""
    event = (name or "unnamed").partition(":")[0]
    return "hook_runs", {
        "timestamp": context.timestamp,
        "session_id": context.session_id,
        "agent_id": context.agent_id,
        "event": event,
        "name": name,
        "command": command,
        "outcome": outcome,
        "exit_code": exit_code,
        "duration_ms": duration_ms,
        "tool_use_id": firing if firing and "Tool" in event else None,
        "detail": detail,
        "identity": identity(firing, event, command) if firing and firing != event else context.identity(command),
        "output": output or None,
    }
