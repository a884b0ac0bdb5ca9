"""What each tool is given and what it returns, worked out from the project's files where it can be."""

import difflib
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from backtrail.sample.api import Part
from backtrail.sample.briefing import tool_schema
from backtrail.sample.conversation import Conversation
from backtrail.sample.props import expanded
from backtrail.sample.story import CLAUDE_HOME, Json
from backtrail.sample.wire import text_block

LARGEST_INLINE_OUTPUT = 30_000


@dataclass
class Outcome:
    content: str | list[Json]  # what the model is sent
    details: Any  # `toolUseResult`
    is_error: bool = False
    fields: Json = field(default_factory=dict)


def tool_name(call: Json) -> str:
    """A call is written as `Tool: first argument`, with its other arguments beside it."""
    return next((key for key in call if key[0].isupper() or key.startswith("mcp__")), "")


def tool_input(conversation: Conversation, call: Json) -> Json:
    name = tool_name(call)
    first, *others = conversation.home.harness["tools"][name]["input"]
    arguments = {first: call[name]} | {key: call[key] for key in others if key in call}
    if first == "file_path":
        project = conversation.project
        root = f"{CLAUDE_HOME}/projects/{project.slug}" if call[name].startswith("memory/") else project.cwd
        arguments[first] = f"{root}/{call[name]}"
    return arguments


def bash(conversation: Conversation, call: Json, arguments: Json) -> Outcome:
    output = expanded(call.get("out", ""), conversation.transcript).rstrip("\n")
    if "exit" in call:
        text = f"Exit code {call['exit']}\n{output}"
        return Outcome(text, f"Error: {text}", is_error=True)
    details: Json = {"stdout": output[:LARGEST_INLINE_OUTPUT], "stderr": "", "interrupted": False, "isImage": False}
    if len(output) <= LARGEST_INLINE_OUTPUT:
        return Outcome(output or "(no output)", details)
    transcript = conversation.transcript
    path = f"projects/{conversation.project.slug}/{transcript.session_id}/tool-results/{transcript.new_id('b', 8)}.txt"
    conversation.home.write(path, output, transcript.clock)
    details |= {"persistedOutputPath": f"{CLAUDE_HOME}/{path}", "persistedOutputSize": len(output)}
    notice = f"Output too large ({len(output) / 1024:.1f}KB). Full output saved to: {CLAUDE_HOME}/{path}"
    return Outcome(f"<persisted-output>\n{notice}\n\n{output[:2000]}\n...\n</persisted-output>", details)


def read(conversation: Conversation, call: Json, arguments: Json) -> Outcome:
    if call["Read"] not in conversation.project.files:
        return Outcome("File does not exist.", "Error: File does not exist.", is_error=True)
    text = expanded(conversation.project.files[call["Read"]], conversation.transcript)
    lines, start = text.splitlines(), call.get("offset", 1)
    file = {"filePath": arguments["file_path"], "content": text, "numLines": len(lines), "startLine": start}
    file["totalLines"] = start - 1 + len(lines)
    numbered = "\n".join(f"{number}\t{line}" for number, line in enumerate(lines, start))
    return Outcome(numbered, {"type": "text", "file": file})


def edit(conversation: Conversation, call: Json, arguments: Json) -> Outcome:
    before = conversation.project.files[call["Edit"]]
    old, new = call["old_string"], call["new_string"]
    patch = change_file(conversation, call["Edit"], before.replace(old, new, 1))
    details = {"filePath": arguments["file_path"], "oldString": old, "newString": new, "originalFile": before}
    return Outcome(f"Updated {arguments['file_path']}.", details | {"structuredPatch": patch, "userModified": False})


def write(conversation: Conversation, call: Json, arguments: Json) -> Outcome:
    before = conversation.project.files.get(call["Write"])
    patch = change_file(conversation, call["Write"], call["content"])
    details = {"filePath": arguments["file_path"], "content": call["content"], "originalFile": before}
    details |= {"type": "update", "structuredPatch": patch} if before else {"type": "create", "structuredPatch": []}
    return Outcome(f"Wrote {arguments['file_path']}.", details)


def change_file(conversation: Conversation, path: str, text: str) -> list[Json]:
    """Store the file's new text, and return the change as hunks."""
    project = conversation.project
    old, new = project.files.get(path, "").splitlines(), text.splitlines()
    project.files[path] = text
    if path.startswith("memory/"):
        project.memory[path.removeprefix("memory/")] = text
        conversation.home.write(f"projects/{project.slug}/{path}", text, conversation.transcript.clock)
    hunks: list[Json] = []
    for line in list(difflib.unified_diff(old, new, lineterm=""))[2:]:
        if header := re.match(r"@@ -(\d+),?(\d*) \+(\d+),?(\d*)", line):
            numbers = (int(number or 1) for number in header.groups())
            hunks.append(dict(zip(("oldStart", "oldLines", "newStart", "newLines"), numbers, strict=True), lines=[]))
        else:
            hunks[-1]["lines"].append(line)
            conversation.bill.totals.update(totalLinesAdded=int(line[0] == "+"), totalLinesRemoved=int(line[0] == "-"))
    return hunks


def grep(conversation: Conversation, call: Json, arguments: Json) -> Outcome:
    hits = [
        f"{path}:{number}:{line}"
        for path, text in conversation.project.files.items()
        for number, line in enumerate(text.splitlines(), 1)
        if re.search(call["Grep"], line) and not path.startswith("memory/")
    ]
    content = "\n".join(hits) or "No matches found"
    return Outcome(content, {"mode": "content", "content": content, "numLines": len(hits)})


def tool_search(conversation: Conversation, call: Json, arguments: Json) -> Outcome:
    names = call["ToolSearch"].removeprefix("select:").split(",")
    loaded = [tool_schema(name, conversation.home.harness["tools"][name]) for name in names]
    shape = conversation.wire.shape.value
    conversation.wire.shape = Part.of(shape | {"tools": shape["tools"] + loaded})
    conversation.miss_reason = "tools_changed"
    references = [{"type": "tool_reference", "tool_name": name} for name in names]
    return Outcome(references, {"matches": names, "query": call["ToolSearch"]})


def skill(conversation: Conversation, call: Json, arguments: Json) -> Outcome:
    return Outcome(f"Launching skill: {call['Skill']}", {"success": True, "commandName": call["Skill"]})


def task_create(conversation: Conversation, call: Json, arguments: Json) -> Outcome:
    task = conversation.home.save_task(conversation.transcript, arguments)
    return Outcome(f"Task #{task['id']} created: {task['subject']}", {"task": task})


def task_update(conversation: Conversation, call: Json, arguments: Json) -> Outcome:
    task = conversation.home.save_task(conversation.transcript, {"id": call["TaskUpdate"], "status": call["status"]})
    return Outcome(f"Task #{task['id']} is {task['status']}", {"success": True, "taskId": task["id"]})


def exit_plan_mode(conversation: Conversation, call: Json, arguments: Json) -> Outcome:
    path = f"plans/{conversation.script.key}.md"
    conversation.home.write(path, arguments["plan"], conversation.transcript.clock)
    conversation.permission_mode = "acceptEdits"
    conversation.transcript.note("permission-mode", permissionMode="acceptEdits")
    return Outcome("The user approved the plan.", {"plan": arguments["plan"], "filePath": f"{CLAUDE_HOME}/{path}"})


def scripted(conversation: Conversation, call: Json, arguments: Json) -> Outcome:
    content = [text_block(call["out"])]
    return Outcome(content, content)


def refusal(call: Json) -> Outcome:
    """A call that never ran: `refused` is `person`, `rule`, `hook` or `unattended`."""
    name = tool_name(call)
    rejected = {"decision": "reject", "source": "config"}
    fields: Json
    match call["refused"]:
        case "person":
            text = "The user doesn't want to proceed with this tool use."
            fields = {"toolDenialKind": "user-rejected", "toolDenialByPerson": True}
        case "rule":
            text = f"Permission to use {name} with command {call[name]} has been denied."
            decision = rejected | {"reasonType": "rule", "ruleSource": "userSettings"}
            fields = {"toolDenialKind": "permission-rule", "permissionDecision": decision}
        case "hook":
            text = f"PreToolUse:{name} hook error: {call['out']}"
            decision = rejected | {"source": "hook", "reasonType": "hook", "reasonCode": "hook:PreToolUse"}
            fields = {"toolDenialKind": "permission-rule", "permissionDecision": decision}
        case _:
            text = "This command requires approval"
            fields = {"toolDenialKind": "user-rejected", "permissionDecision": rejected}
    return Outcome(text, f"Error: {text}", is_error=True, fields=fields)


TOOLS: dict[str, Callable[[Conversation, Json, Json], Outcome]] = {
    "Bash": bash,
    "Read": read,
    "Edit": edit,
    "Write": write,
    "Grep": grep,
    "ToolSearch": tool_search,
    "Skill": skill,
    "TaskCreate": task_create,
    "TaskUpdate": task_update,
    "ExitPlanMode": exit_plan_mode,
}
