"""The sample's one Codex session, as a rollout of a recent version in code mode."""

import os
from collections.abc import Iterator
from datetime import datetime, timedelta
from hashlib import sha256
from pathlib import Path
from typing import Any

import orjson

from backtrail.sample.story import STORY, read_yaml
from backtrail.times import stored_time

_SECONDS_A_LINE = 3
_THREAD = "0198c0de-5a00-7000-8000-5a3b1e0c0de0"

Item = tuple[str, dict[str, Any]]


def write_codex_home(home: Path, now: datetime) -> Path:
    told = read_yaml(STORY / "codex" / "session.yml")
    start = now - timedelta(hours=told["hours_ago"])
    lines = []
    for ordinal, (kind, payload) in enumerate(_items(told, start)):
        moment = start + timedelta(seconds=ordinal * _SECONDS_A_LINE)
        lines.append({"timestamp": stored_time(moment), "ordinal": ordinal, "type": kind, "payload": payload})
    path = home / f"sessions/{start:%Y/%m/%d}/rollout-{start:%Y-%m-%dT%H-%M-%S}-{_THREAD}.jsonl"
    path.parent.mkdir(parents=True)
    path.write_bytes(b"".join(orjson.dumps(line) + b"\n" for line in lines))
    os.utime(path, (moment.timestamp(), moment.timestamp()))
    return home


def _items(told: dict[str, Any], start: datetime) -> Iterator[Item]:
    cwd, model = told["cwd"], told["model"]
    header = {"id": _THREAD, "timestamp": stored_time(start), "cwd": cwd, "cli_version": "0.177.4", "source": "cli"}
    yield "session_meta", {**header, "history_mode": "paginated", "git": {"branch": "main"}}
    yield _message("developer", told["permissions"])
    yield _message("user", f"# AGENTS.md instructions\n\n<INSTRUCTIONS>\n{told['instructions']}</INSTRUCTIONS>")
    yield _message("user", f"<environment_context>\n  <cwd>{cwd}</cwd>\n</environment_context>")
    policy = {"approval_policy": "on-request", "sandbox_policy": {"type": "workspace-write"}}
    yield "turn_context", {"cwd": cwd, "model": model, "effort": "medium", **policy}
    yield _message("user", told["prompt"])
    yield _event({"type": "UserMessage", "content": [{"type": "text", "text": told["prompt"]}]})
    cached, sent = 0, told["opening_tokens"]
    for number, step in enumerate(told["steps"]):
        id = sha256(f"codex {number}".encode()).hexdigest()[:24]
        yield _message("assistant", step["say"])
        calls = [_call_in_script(run) for run in step.get("script", ())]
        if calls:
            call = {"type": "custom_tool_call", "call_id": f"call_{id}", "name": "exec"}
            yield "response_item", {**call, "input": "\n".join(calls)}
        output = len(step["say"] + "".join(calls)) // 3
        usage = {"input_tokens": sent, "cached_input_tokens": cached, "output_tokens": output}
        yield "token_usage_record", {"thread_id": _THREAD, "response_id": f"resp_{id}", "model": model, "usage": usage}
        printed = "".join(run.get("out", "") for run in step.get("script", ()))
        for place, run in enumerate(step.get("script", ())):
            yield _event({"id": f"exec-{id}-{place}", "status": "completed", **_item_of(run, cwd)})
        if calls:
            result = {"type": "custom_tool_call_output", "call_id": f"call_{id}"}
            yield "response_item", {**result, "output": f"Script completed\nWall time 0.4 seconds\nOutput:\n{printed}"}
        cached, sent = sent - sent % 128, sent + output + len(printed) // 3


def _message(role: str, text: str) -> Item:
    block = {"type": "output_text" if role == "assistant" else "input_text", "text": text}
    return "response_item", {"type": "message", "role": role, "content": [block]}


def _event(item: dict[str, Any]) -> Item:
    return "event_msg", {"type": "item_completed", "thread_id": _THREAD, "item": item}


def _call_in_script(run: dict[str, str]) -> str:
    if "cmd" in run:
        return f"text(await tools.exec_command({orjson.dumps({'cmd': run['cmd']}).decode()}));"
    added = "".join(f"+{line}" for line in run["content"].splitlines(keepends=True))
    patch = f"*** Begin Patch\n*** Add File: {run['add']}\n{added}*** End Patch\n"
    return f"await tools.apply_patch({orjson.dumps(patch).decode()});"


def _item_of(run: dict[str, str], cwd: str) -> dict[str, Any]:
    if "cmd" in run:
        command = {"command": ["/bin/bash", "-lc", run["cmd"]], "cwd": f"file://{cwd}", "exit_code": 0}
        return {"type": "CommandExecution", **command, "aggregated_output": run["out"]}
    return {"type": "FileChange", "changes": {f"{cwd}/{run['add']}": {"type": "add", "content": run["content"]}}}
