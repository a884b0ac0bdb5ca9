"""Tool calls and their results. A result has no flag for an error, so its wording is read."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from backtrail.parser import Fields, Row, identity
from backtrail.parser.decoding import decode_record
from backtrail.parser.fields import one_line, server_of
from backtrail.sources.codex import scripts
from backtrail.sources.codex.lines import RolloutLine
from backtrail.sources.codex.messages import count_images, text_of
from backtrail.sources.codex.patches import patched_paths
from backtrail.sources.codex.usage import join_response

# OpenAI's ids are longer, and unique. Another provider may number its calls anew in each response.
_UNIQUE_ID_CHARS = 20
_TELLING_INPUTS = ("cmd", "command", "path", "query", "url", "task_name", "message", "input")
_EXIT_CODE = re.compile(r"(?m)^(?:Process exited with code|Exit code:) (-?\d+)$")
_FAILURE = re.compile(
    r"Script (?:failed|terminated)|\w+ (?:verification )?failed\b|failed (?:to|in) |unsupported (?:custom tool )?call"
    r"|execution error|error: |err: |tool call error|unable to |(?:Wall time: [^\n]*\n)?aborted\b"
)
_REFUSALS = (
    ("person", re.compile(r"rejected by user(?! approval settings)")),
    ("nobody to ask", re.compile(r"approval request failed")),
    ("rule", re.compile(r"approval policy is \w+; reject|patch rejected|blocked by policy|Rejected\(")),
)


def call_rows(line: RolloutLine) -> Iterator[Row]:
    call, memory = line.body, line.memory
    tool, given = tool_and_input(call, line.kind)
    has_id = call.text("call_id") or call.text("id")
    id = has_id or f"unnamed-{line.name(call.json())}"
    if len(id) < _UNIQUE_ID_CHARS:
        line.count("short_ids", id)
    key = _key(line, id)
    line.name("call", *key.values())
    as_json = Fields(given, call.faults).json() or "{}"
    code = str(given.get("input"))
    spelled_out = list(scripts.calls_in(code)) if tool == "exec" else [(tool, given)]
    summary = "; ".join(filter(None, (_summary(*each) for each in spelled_out))) or _summary(tool, given)
    yield (
        "tool_calls",
        {
            **line.columns,
            **key,
            "tool": tool,
            "summary": one_line(summary, 200),
            "mcp_server": server_of(tool),
            "cwd": memory.get("cwd"),
            "message_id": join_response(line, calls_tool="call_id" in call.raw),
            "block": 0,
            "input_chars": len(as_json),
            "input": as_json,
        },
    )
    if tool == "exec":
        yield from scripts.written_rows(line, key, spelled_out)
    elif "call_id" not in call.raw and call.text("status") in ("completed", "failed"):
        # The provider ran it, and its result is not on record.
        yield _result(line, id, "", is_error=call.text("status") == "failed")


def tool_and_input(call: Fields, kind: str) -> tuple[str, dict[str, Any]]:
    name, namespace = call.text("name") or kind.removesuffix("_call"), call.text("namespace") or ""
    if namespace.startswith("mcp__"):
        name = f"{namespace.removesuffix('__')}__{name}"
    given: Any = next((call.raw[field] for field in ("arguments", "input", "action") if field in call.raw), {})
    if type(given) is str and "arguments" in call.raw:
        given = decode_record(given.encode())[0] or given
    return name, given if type(given) is dict else {"input": given}


def _summary(tool: str, given: dict[str, Any]) -> str:
    if tool == "apply_patch" and (paths := patched_paths(str(given.get("input")))):
        return ", ".join(paths)
    for value in *map(given.get, _TELLING_INPUTS), *given.values():
        if type(value) is list and value and all(type(word) is str for word in value):
            return scripts.shell_code(value) or shlex.join(value)
        if type(value) is str and value:
            return value
    return ""


def _key(line: RolloutLine, id: str) -> dict[str, Any]:
    uses = line.memory.get("short_ids", {}).get(id)
    return {"tool_use_id": id, "occurrence": identity(line.family, uses) % 2**31 if uses else 0}


def result_rows(line: RolloutLine) -> Iterator[Row]:
    id, output = line.body.text("call_id") or "unnamed", line.body.raw.get("output")
    noted = line.memory.get("outcomes", {}).pop(id, {})
    if noted.get("has_result"):
        return
    line.name("result", *_key(line, id).values())
    blocks = line.body.objects("output") if type(output) is list else []
    text = output if type(output) is str else text_of(blocks) or ""
    if type(output) not in (str, list):
        text = line.body.json("output") or line.body.json("tools") or ""
    exit_code, text, agent_id = unwrapped(text)
    if exit_code:
        text = f"Exit code {exit_code}\n{text}"
    # What a command printed says nothing about who refused it.
    refused_by = _refuser(text) if exit_code is None and not noted.get("ran") else None
    if noted.get("status") == "declined":
        refused_by = refused_by or "unknown"
    has_failed = noted.get("status") == "failed" or (
        exit_code is None and not noted.get("ran") and _FAILURE.match(text)
    )
    spawned = noted.get("spawned") or agent_id
    is_error = bool(exit_code or refused_by or has_failed)
    yield _result(line, id, text, is_error, refused_by, spawned, count_images(blocks))


def unwrapped(text: str) -> tuple[int | None, str, str | None]:
    """A result's exit code, its output, and the id of any subagent that it started."""
    wrapped = Fields((decode_record(text.encode())[0] if text.startswith("{") else None) or {}, [])
    exit_code = wrapped.object("metadata").whole("exit_code")
    if exit_code is not None:
        text = wrapped.text("output") or ""
    elif stated := _EXIT_CODE.search(text.partition("Output:\n")[0]):
        exit_code, text = int(stated[1][:9]), text.split("Output:\n", 1)[-1]
    return exit_code, text, wrapped.text("agent_id")


def _refuser(text: str) -> str | None:
    if text.startswith("Script failed"):
        text = text.rpartition("Script error:\n")[2]
    opening = text[:400].partition("\n")[0]
    return next((who for who, wording in _REFUSALS if wording.search(opening)), None)


def _result(
    line: RolloutLine,
    id: str,
    text: str,
    is_error: bool,
    refused_by: str | None = None,
    spawned: str | None = None,
    images: int = 0,
) -> Row:
    outcome = {"is_error": int(is_error), "refused_by": refused_by, "refusal_basis": refused_by and "wording"}
    content = {"spawned": spawned, "chars": len(text), "images": images, "text": text}
    return "tool_results", {**line.columns, **_key(line, id), **outcome, **content}


def event_rows(line: RolloutLine, item: Fields, kind: str | None, id: str | None) -> Iterator[Row]:
    """An event that tells how a call ended. It comes before the call's output."""
    status = item.text("status") or ("completed" if item.flag("success") else "failed")
    if not id or item.raw.get("source") == "user_shell":
        return
    if id.startswith("exec-"):
        yield from scripts.run_rows(line, item, kind, status)
    elif kind == "SubAgentActivity" and item.text("kind") == "started":
        _note(line, id, spawned=item.text("agent_thread_id"))
    elif kind == "FileChange" and status == "completed":
        # It stands for the output, which says the same, because it alone holds what a deleted file held.
        _note(line, id, has_result=True)
        line.name("result", *_key(line, id).values())
        yield _result(line, id, item.text("stdout") or "", is_error=False)
    elif kind in ("CommandExecution", "FileChange", "McpToolCall"):
        _note(line, id, status=status, ran=status == "completed")


def _note(line: RolloutLine, id: str, **outcome: object) -> None:
    line.memory.setdefault("outcomes", {})[id] = outcome
