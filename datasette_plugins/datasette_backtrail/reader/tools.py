"""A tool call as one line, and unfolded."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson
from markupsafe import Markup, escape

from backtrail.conversation.markup import highlighted, markdown, visible
from backtrail.conversation.tool_calls import edits_of, input_of
from backtrail.files.history import lines_of
from backtrail.lenses.display import counted
from datasette_backtrail.reader.diffs import diff_texts, steps

LONGEST_SHOWN = 1_000_000
LONGEST_MARKDOWN = 100_000
_SPAWNING = ("Agent", "Task")
_ANSWERING_IN_MARKDOWN = (*_SPAWNING, "WebFetch", "ExitPlanMode")
# What these print when they succeed says nothing that their input does not.
_ONLY_CONFIRMING = ("Edit", "MultiEdit", "Write", "TodoWrite", "NotebookEdit", "apply_patch", "update_plan")
_LANGUAGES = {("Bash", "command"): "bash", ("PowerShell", "command"): "powershell", ("Workflow", "script"): "js"}
_LANGUAGES |= {("exec_command", "cmd"): "bash", ("exec", "input"): "js", ("apply_patch", "input"): "diff"}
_NUMBERED_LINE = re.compile(r" *(\d+)[→\t](.*)")
_WRAPPING_TAG = re.compile(r"</?(?:tool_use_error|persisted-output)>")


class Fold(NamedTuple):
    name: str
    subject: str
    outcome: str
    added: int = 0
    removed: int = 0


class Block(NamedTuple):
    """`form` is `code`, `prose`, `numbered`, `diff`, `todos` or `field`."""

    form: str
    label: str
    content: Any
    is_cut: bool = False


def fold_of(call: dict[str, Any]) -> Fold:
    tool, given = call["tool"], input_of(call["input"])
    changes: Counter[str] = Counter()
    if call["status"] == "ok":
        for edit in edits_of(tool, given):
            changes.update(kind for kind, _, _ in steps(lines_of(edit.old), lines_of(edit.new)))
    name = " · ".join(tool.split("__")[1:]) if call["mcp_server"] else tool
    return Fold(name, visible(_subject(call, given)), _outcome(call, given), changes["added"], changes["removed"])


def input_blocks(call: dict[str, Any]) -> Iterator[Block]:
    """Every field of the input, the short ones first."""
    tool, given = call["tool"], input_of(call["input"])
    blocks = [Block("diff", "", diff_texts(*edit)) for edit in edits_of(tool, given)]
    in_diffs = ("old_string", "new_string", "edits") if blocks else ()
    blocks += [_input_block(call, name, value) for name, value in given.items() if name not in in_diffs]
    yield from sorted(blocks, key=lambda block: block.form != "field")


def result_block(call: dict[str, Any], text: str) -> Block:
    is_ok = call.get("status") == "ok"
    if is_ok and call["tool"] in _ANSWERING_IN_MARKDOWN:
        return prose_block("", text)
    if is_ok and call["tool"] == "Read" and len(text) <= LONGEST_SHOWN:
        matches = [_NUMBERED_LINE.fullmatch(line) for line in lines_of(visible(text).rstrip("\n"))]
        if numbered := [match for match in matches if match] if all(matches) else []:
            code = highlighted("\n".join(match[2] for match in numbered), file_path=call["file_path"] or "")
            return Block("numbered", "", list(zip((match[1] for match in numbered), code.split("\n"), strict=False)))
    return code_block("", text)


def code_block(label: str, text: str, language: str = "", file_path: str = "") -> Block:
    return Block("code", label, highlighted(text[:LONGEST_SHOWN], language, file_path), len(text) > LONGEST_SHOWN)


def prose_block(label: str, text: str) -> Block:
    return Block("prose", label, markdown(text)) if len(text) <= LONGEST_MARKDOWN else code_block(label, text)


def first_line(text: str | None, length: int = 160) -> str:
    return visible(_WRAPPING_TAG.sub("", (text or "")[:2000])).strip().partition("\n")[0][:length]


def _subject(call: dict[str, Any], given: dict[str, Any]) -> str:
    tool, summary = call["tool"], str(call["summary"])
    if tool in _SPAWNING:
        return " · ".join(str(given[name]) for name in ("subagent_type", "description") if given.get(name))[:200]
    if todos := _todos(given.get("todos")):
        return next((text for status, text in todos if status == "in_progress"), "")[:200]
    if tool == "TaskUpdate" and "status" in given:
        return f"{given.get('taskId', '')} → {given['status']}"[:200]
    if tool in ("Grep", "Glob") and isinstance(given.get("path"), str):
        return f"{summary} in {_within_project(given['path'], call)}"[:300]
    return _within_project(call["file_path"], call)[-300:] if call["file_path"] else summary


def _outcome(call: dict[str, Any], given: dict[str, Any]) -> str:
    tool, result = call["tool"], call["result"] or ""
    if call["status"] == "error":
        return " ".join(visible(_WRAPPING_TAG.sub("", result[:400])).split())[:160]
    if call["status"] != "ok":
        return ""
    if todos := _todos(given.get("todos")):
        return f"{sum(status == 'completed' for status, _ in todos)} of {len(todos)} done"
    if tool == "Write" and isinstance(given.get("content"), str):
        return counted(len(lines_of(given["content"])), "line")
    if tool in _ONLY_CONFIRMING:
        return ""
    if call["spilled_file"]:
        return "saved to a file"
    if not result.strip():
        return counted(call["result_images"], "image") if call["result_images"] else "no text"
    lines = result.strip("\n").count("\n") + 1
    return first_line(result) if lines == 1 and tool != "Read" else counted(lines, "line")


def _input_block(call: dict[str, Any], name: str, value: Any) -> Block:
    if name == "todos" and (todos := _todos(value)):
        return Block("todos", "", [(status, visible(text)) for status, text in todos])
    language = _LANGUAGES.get((call["tool"], name), "")
    if not isinstance(value, str):
        value, language = _as_json(value), "json" if isinstance(value, dict | list) else ""
    elif name in ("prompt", "plan"):
        return prose_block(name, value)
    is_file = name in ("content", "new_source") and bool(call["file_path"])
    if language or is_file or "\n" in value or len(value) > 300:
        return code_block(name, value, language, call["file_path"] if is_file else "")
    return Block("field", name, escape(visible(value)) or Markup("&nbsp;"))


def _as_json(value: Any) -> str:
    try:
        return orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()
    except orjson.JSONEncodeError:
        return "(nested too deeply to show here: see the evidence)"


def _todos(value: Any) -> list[tuple[str, str]]:
    if not isinstance(value, list) or not all(isinstance(todo, dict) and "content" in todo for todo in value):
        return []
    return [(str(todo.get("status")), str(todo["content"])) for todo in value]


def _within_project(path: str, call: dict[str, Any]) -> str:
    project = call["project"]
    if project and path.startswith(project) and path[len(project) : len(project) + 1] in ("/", "\\", ""):
        return path[len(project) + 1 :] or "."
    return path
