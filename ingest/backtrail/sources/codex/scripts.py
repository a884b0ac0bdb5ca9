"""Code mode, in which the one tool `exec` runs JavaScript that calls the others. Those calls are `inner_calls`.

Each that ran has an event, which only its place ties to the script. One that the sandbox stopped has none, so the
script's text is read too: what it spells out stands as tried until an event takes its place.
"""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote, urlsplit

from backtrail.parser import Fields, Row, identity
from backtrail.parser.fields import server_of
from backtrail.sources.codex.lines import RolloutLine
from backtrail.sources.codex.patches import headings_of

_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\.)*+`"""
# Strings and comments are matched only to be stepped over.
_TOOL = r"exec_command|shell_command|write_stdin|apply_patch|mcp__\w+"
_CALL = re.compile(rf"{_STRING}|//[^\n]*|\btools\.({_TOOL})\s*\(\s*", re.DOTALL)
_WHOLE_ARGUMENT = re.compile(rf"({_STRING})\s*\)", re.DOTALL)
_FIELD = re.compile(rf"""\s*[{{,]\s*["']?(\w+)["']?\s*:\s*(?:({_STRING})|[\w.]+|\[[^\]]*\])(?=\s*[,}}])""", re.DOTALL)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_STATUSES = {"completed": "ok", "declined": "refused"}


def shell_code(words: list[str]) -> str | None:
    """The code in a command such as `bash -lc CODE`."""
    is_shell = len(words) == 3 and words[0].endswith("sh") and words[1] in ("-lc", "-c")
    return words[2] if is_shell else None


def calls_in(code: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for call in (found for found in _CALL.finditer(code) if found[1]):
        tool, given = call[1], _arguments(code, call.end())
        if tool == "shell_command":
            tool, given = "exec_command", {"cmd" if name == "command" else name: text for name, text in given.items()}
        # Without characters, it only waits for more output.
        if tool != "write_stdin" or given.get("chars"):
            yield tool, given


def written_rows(line: RolloutLine, script: dict[str, Any], calls: list[tuple[str, dict[str, Any]]]) -> Iterator[Row]:
    waiting: list[list[Any]] = []
    line.memory["script"] = {"key": script, "waiting": waiting}
    for number, (tool, given) in enumerate(calls):
        command = identity(given["cmd"]) if tool == "exec_command" and "cmd" in given else None
        waiting.append([tool, command, number])
        yield _inner_call(line, tool, given, "no result", number, line.memory.get("cwd"))


def _arguments(code: str, start: int) -> dict[str, str]:
    """Those that are plain strings."""
    if whole := _WHOLE_ARGUMENT.match(code, start):
        literals = {"input": whole[1]}
    else:
        literals = {}
        while field := _FIELD.match(code, start):
            literals[field[1]], start = field[2], field.end()
    plain = {name: text for name, text in literals.items() if text and not (text[0] == "`" and "${" in text)}
    return {name: _unescaped(text[1:-1]) for name, text in plain.items()}


def _unescaped(text: str) -> str:
    text = _ESCAPE.sub(lambda it: chr(int(it[1][1:], 16)) if len(it[1]) > 1 else _ESCAPED.get(it[1], it[1]), text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\0", "\ufffd")


def run_rows(line: RolloutLine, item: Fields, kind: str | None, status: str) -> Iterator[Row]:
    if "script" not in line.memory:
        return
    command, folder = None, line.memory.get("cwd")
    given: dict[str, Any]
    if kind == "CommandExecution":
        words = item.texts("command")
        tool, given = "exec_command", {"cmd": shell_code(words) or words}
        command, folder = identity(given["cmd"]), _path(item.text("cwd")) or folder
    elif kind == "FileChange":
        tool, given = "apply_patch", {"input": headings_of(item.object("changes"))}
    elif kind == "McpToolCall":
        tool, given = f"mcp__{item.text('server')}__{item.text('tool')}", item.object_if_any("arguments").raw
    else:
        return
    waiting = line.memory["script"]["waiting"]
    written = next((each for wanted in (command, None) for each in waiting if each[:2] == [tool, wanted]), None)
    if written:
        waiting.remove(written)
    slot = written[2] if written else item.text("id") or item.text("call_id")
    yield _inner_call(line, tool, given, _STATUSES.get(status, "error"), slot, folder)


def _path(address: str | None) -> str | None:
    if not address or not address.startswith("file://"):
        return address
    return re.sub(r"^/(?=[A-Za-z]:)", "", unquote(urlsplit(address).path))


def _inner_call(
    line: RolloutLine, tool: str, given: dict[str, Any], status: str, slot: object, folder: str | None
) -> Row:
    script = line.memory["script"]["key"]
    return "inner_calls", {
        **line.columns,
        **script,
        "tool": tool,
        "status": status,
        "has_result": int(status != "no result"),
        "mcp_server": server_of(tool),
        "cwd": folder,
        "number": slot if type(slot) is int else None,
        "identity": identity(*script.values(), slot),
        "input": Fields(given, line.body.faults).json() or "{}",
    }
