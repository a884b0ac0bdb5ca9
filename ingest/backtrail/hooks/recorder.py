"""Backtrail's recorder: writes Claude Code's hook events into a trace book and a telemetry book.

`backtrail hooks install` copies this file into the data folder, where it has to outlive Backtrail and its
environment. So it is one file, imports the standard library only, and runs on Python 3.9.
"""

# ruff: noqa: E402, UP017
from __future__ import annotations

import os
import sys
import time


def _read_and_detach() -> tuple[bytes, float]:
    """Let Claude Code go on at once. The work is done by a child that its exit does not kill."""
    received, arrived = sys.stdin.buffer.read(), time.time()
    if sys.platform == "win32":
        return received, arrived
    # Leave the process group before the parent returns, so that there is no moment at which the child is in it.
    if os.getpgrp() != os.getpid():
        os.setsid()
    if os.fork():
        os._exit(0)
    os.setsid()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    os.closerange(3, 256)
    return received, arrived


if __name__ == "__main__":
    # This comes before the other imports because they take longer than the interpreter's own start.
    try:
        _received, _arrived = _read_and_detach()
    except BaseException:
        os._exit(0)

import getpass
import hashlib
import json
import posixpath
import re
import shlex
import signal
import subprocess
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

Record = dict[str, Any]

ROTATE_BYTES = 8 * 1024 * 1024
LONGEST_NAME = 1024
GIVE_UP_SECONDS = 120
LIMIT_READINGS = "limit-readings"
DAILY_TRACE = "trace-" + "[0-9]" * 8 + ".jsonl"

# Only what these tables name is copied from a payload, so a field that Claude Code adds later cannot leak text.
COPIED = ("cwd", "prompt_id", "tool_use_id", "agent_id", "agent_type", "permission_mode", "model")
TARGET_FIELDS = ("file_path", "command_name", "mcp_server_name", "task_id", "new_cwd", "directory", "to_model")
TOOL_TARGET_FIELDS = ("file_path", "notebook_path", "skill", "subagent_type")
DETAIL_FIELD = {
    "SessionStart": "source",
    "SessionEnd": "reason",
    "Setup": "trigger",
    "StopFailure": "error",
    "Interrupt": "reason",
    "PreCompact": "trigger",
    "PostCompact": "trigger",
    "Notification": "notification_type",
    "InstructionsLoaded": "load_reason",
    "ElicitationResult": "action",
    "ConfigChange": "source",
    "FileChanged": "event",
    "UserPromptExpansion": "expansion_type",
}
TRACED = {
    "SessionStart": "session_start",
    "SessionEnd": "session_end",
    "PermissionRequest": "permission_request",
    "PermissionDenied": "permission_denied",
    "Interrupt": "interrupt",
    "ElicitationResult": "elicitation_result",
    "ConfigChange": "config_change",
    "DirectoryAdded": "directory_added",
    "PostModelSwitch": "model_switch",
}
EDITING_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
INTERPRETER = re.compile(r"python[\d.]*|(ba|z|da)?sh|node|bun|tsx|ruby|perl|php")
SCRIPT = re.compile(r"(\./[\w./-]+|[\w./~-]+\.(py|sh|bash|zsh|[cm]?[jt]s|rb|pl|php))")


def disabled(environment: Mapping[str, Any] = os.environ) -> bool:
    return str(environment.get("HARNESS_TELEMETRY_DISABLED", "")).lower() not in ("", "0", "false")


def record_hook(state: Path, received: bytes, now: datetime | None = None, actor: str | None = None) -> None:
    """Write what one hook payload means to both books in `state`. A given `now` must have a zone."""
    if disabled():
        return
    payload = _parse(received)
    seen = {**describe(payload), "bytes": len(received)}
    event, session = seen["event"], _name(payload.get("session_id"))
    actor = actor or current_actor(seen.get("agent_type"))
    with _locked(state):
        now = (now or datetime.now(timezone.utc)).astimezone(timezone.utc)
        stamp = {"ts": now.isoformat(), "actor": actor, "session": session}
        _append_telemetry(state, "hook-events", {**stamp, **seen})
        if event in TRACED:
            _append_trace(state, now, {**stamp, "hook": "recorder", "event": TRACED[event], **_decision(seen)})
        for sink, fields in _measurements(payload, seen):
            _append_telemetry(state, sink, {**stamp, **_given(fields)})
        if session and event in ("Stop", "SessionEnd"):
            history = [_parse(line) for line in _lines_of(state, "hook-events", session)]
            events = Counter(past.get("event") for past in history)
            if events["Stop"] == 1 and not events.keys() & TRACED.keys():
                # Recording began in mid-session. A session in telemetry alone would look like a deleted trace.
                _append_trace(state, now, {**stamp, "hook": "recorder", "event": "session_seen"})
            # Opening Claude Code and closing it again is no session.
            if events.keys() & {"Stop", "UserPromptSubmit", "PreToolUse"}:
                _append_telemetry(state, "sessions", {**stamp, **_shape(history)})


def record_trace(
    state: Path,
    hook: str,
    event: str,
    session: str | None = None,
    now: datetime | None = None,
    actor: str | None = None,
    **fields: str | float | None,
) -> None:
    """Add one event to the chain. `fields` are tool, target, status, exit, dur_ms, note and payload_hash."""
    if disabled():
        return
    record = {"actor": actor or current_actor(), "session": session, "hook": hook, "event": event, **_given(fields)}
    with _locked(state):
        _append_trace(state, (now or datetime.now(timezone.utc)).astimezone(timezone.utc), record)


def record_limits(
    state: Path,
    payload: Record,
    limits: Mapping[str, tuple[float, float]],
    now: datetime | None = None,
    actor: str | None = None,
) -> None:
    """Write the status line's readings, each a percentage and the second of its reset, where they have changed.

    An idle session is handed its old figures again and again, and those would pass for new ones.
    """
    if disabled():
        return
    session, cwd = _name(payload.get("session_id")), _name(payload.get("cwd"))
    with _locked(state):
        now = (now or datetime.now(timezone.utc)).astimezone(timezone.utc)
        earlier = _lines_of(state, LIMIT_READINGS, session)
        for name, (used, resets) in limits.items():
            reading = {"limit": _name(name), "used_pct": used, "resets_at": resets}
            last = next((past for past in map(_parse, reversed(earlier)) if past.get("limit") == reading["limit"]), {})
            if resets > now.timestamp() and not reading.items() <= last.items():
                actor = actor or current_actor()
                stamp = {"ts": now.isoformat(), "actor": actor, "session": session, "cwd": cwd}
                _append_telemetry(state, LIMIT_READINGS, {**stamp, **reading})


def last_event_time(state: Path) -> str | None:
    latest: str | None = _last_value(_generations(state, "hook-events"), "ts", str)
    return latest


def current_actor(agent: str | None = None) -> str:
    if any(os.environ.get(name) for name in ("CI", "GITLAB_CI", "GITHUB_ACTIONS")):
        return "ci"
    user = os.environ.get("HARNESS_USER")
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        user = user or subprocess.check_output(["git", "config", "user.email"], encoding="utf-8", timeout=5).strip()
    with suppress(OSError, KeyError):
        user = user or getpass.getuser()
    agent = agent or os.environ.get("HARNESS_AGENT")
    return f"user:{user or getattr(os, 'getuid', lambda: 'unknown')()}" + (f"/agent:{agent}" if agent else "")


def describe(payload: Record) -> Record:
    """The ids, names, paths and hash of a hook payload, and none of its text."""
    event = _name(payload.get("hook_event_name")) or "Unreadable"
    tool_input = _object(payload.get("tool_input"))
    targets = [*map(tool_input.get, TOOL_TARGET_FIELDS), *map(payload.get, TARGET_FIELDS)]
    hashed = json.dumps(payload.get("tool_input", payload), sort_keys=True, ensure_ascii=False)
    duration = payload.get("duration_ms")
    return _given(
        {
            "event": event,
            "tool": _name(payload.get("tool_name")),
            "target": next(filter(None, map(_name, targets)), None),
            "detail": _name(payload.get(DETAIL_FIELD.get(event, ""))),
            **{field: _name(payload.get(field)) for field in COPIED},
            "ms": duration if isinstance(duration, (int, float)) else None,
            "payload_hash": hashlib.sha256(_encode(hashed)).hexdigest()[:12] if payload else None,
        }
    )


def script_of(command: str) -> str | None:
    """The script that a shell command runs, if the command's exit code and time are that script's alone."""
    command = re.sub(r"^\s*cd\s+[^\s;&|]+\s*&&|\d?>&\d|&>", " ", command).strip()
    if re.search(r"[;&|`\n]|\$\(|<<", command):
        return None
    try:
        words = shlex.split(command)
    except ValueError:
        return None
    while words and re.match(r"\w+=", words[0]):
        del words[0]
    if words[:2] in (["uv", "run"], ["poetry", "run"]):
        del words[:2]
    if words and INTERPRETER.fullmatch(os.path.basename(words[0])):
        del words[0]
        while words and re.fullmatch(r"-[BuxO]+", words[0]):
            del words[0]
    return _name(posixpath.normpath(words[0])) if words and SCRIPT.fullmatch(words[0]) else None


def _decision(seen: Record) -> Record:
    status = {"PermissionRequest": "ASKED", "PermissionDenied": "BLOCKED"}.get(seen["event"])
    copied = {field: seen.get(field) for field in ("tool", "target", "tool_use_id", "payload_hash")}
    return _given({"status": status, "note": seen.get("detail"), **copied})


def _measurements(payload: Record, seen: Record) -> Iterator[tuple[str, Record]]:
    event, tool, call = seen["event"], seen.get("tool"), seen.get("tool_use_id")
    if (event, tool) == ("PreToolUse", "Skill") and "target" in seen:
        yield "invocations", {"skill": seen["target"], "via": "PreToolUse:Skill", "tool_use_id": call}
    elif event == "UserPromptExpansion" and "target" in seen:
        yield "invocations", {"skill": seen["target"], "via": event}
    elif event in ("PostToolUse", "PostToolUseFailure"):
        tool_input, response = _object(payload.get("tool_input")), _object(payload.get("tool_response"))
        run: Record = {"source": "hook:bash" if tool == "Bash" else "hook:tool", "tool": tool, "tool_use_id": call}
        # A run that was interrupted or left in the background has no result of its own yet.
        if not (payload.get("is_interrupt") or response.get("interrupted") or response.get("backgroundTaskId")):
            run.update(exit=int(event == "PostToolUseFailure"), ms=seen.get("ms"))
            run["script"] = script_of(str(tool_input.get("command", ""))) if tool == "Bash" else None
        yield "hook-telemetry", run
    elif event == "SubagentStop" and "agent_type" in seen:  # compaction fires this too, without a type
        report = str(payload.get("last_assistant_message") or "")
        outcome = "api_error" if report.startswith("API Error") else "success" if report else "unknown"
        yield (
            "subagent-outcomes",
            {"agent_type": seen["agent_type"], "outcome": outcome, "agent_id": seen.get("agent_id")},
        )


def _lines_of(state: Path, sink: str, session: str | None) -> list[bytes]:
    marker = _encode(f'"session": {json.dumps(session, ensure_ascii=False)}')
    return [line for path in _generations(state, sink) for line in _lines(path) if marker in line]


def _shape(history: list[Record]) -> Record:
    def only(event: str) -> list[Record]:
        return [seen for seen in history if seen.get("event") == event]

    skills = [
        seen.get("target")
        for seen in history
        if seen.get("tool") == "Skill" or seen.get("event") == "UserPromptExpansion"
    ]
    times = [datetime.fromisoformat(seen["ts"]) for seen in history if "ts" in seen]
    return {
        "skills": list(dict.fromkeys(filter(None, skills))),
        "tools": Counter(seen["tool"] for seen in only("PreToolUse") if "tool" in seen),
        "files_modified": len(
            {seen.get("target") for seen in only("PostToolUse") if seen.get("tool") in EDITING_TOOLS}
        ),
        "subagents": len({seen.get("agent_id") for seen in only("SubagentStart")}),
        "duration_s": round((max(times) - min(times)).total_seconds()),
    }


@contextmanager
def _locked(state: Path) -> Iterator[None]:
    """One lock covers choosing the file, reading the last record, appending, checkpointing and rotating."""
    # No parents=True: a data folder that the user removed stays removed.
    for folder in (state, state / "trace", state / "telemetry"):
        folder.mkdir(mode=0o700, exist_ok=True)
    descriptor = os.open(state / ".lock", os.O_RDWR | os.O_CREAT, 0o600)
    try:
        _wait_for_lock(descriptor)
        yield
    finally:
        os.close(descriptor)


def _wait_for_lock(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        # Its own waiting tries once a second, and gives up after ten.
        for _ in range(GIVE_UP_SECONDS * 100):
            with suppress(OSError):
                msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
                return
            time.sleep(0.01)
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX)


def _generations(state: Path, sink: str) -> list[Path]:
    return [state / "telemetry" / f"{sink}.jsonl.bak", state / "telemetry" / f"{sink}.jsonl"]


def _append_telemetry(state: Path, sink: str, record: Record) -> None:
    rotated, path = _generations(state, sink)
    # Numbered records let a reader tell exactly how many rotated away unseen.
    line = _serialise({**record, "seq": (_last_value([rotated, path], "seq", int) or 0) + 1})
    if path.exists() and path.stat().st_size + len(line) > ROTATE_BYTES:
        # Windows refuses while another program has either file open. A later record will try again.
        with suppress(PermissionError):
            path.replace(rotated)
    _append(path, line)


def _append_trace(state: Path, now: datetime, fields: Record) -> None:
    days = sorted((state / "trace").glob(DAILY_TRACE))
    path = state / "trace" / f"trace-{now:%Y%m%d}.jsonl"
    record = {**fields, "ts": now.isoformat()}
    if days and path < days[-1]:
        # A closed day is never reopened. The event goes to the start of the open one, and keeps its clock reading.
        path = days[-1]
        opened = datetime.strptime(path.name, "trace-%Y%m%d.jsonl").replace(tzinfo=timezone.utc)
        record.update(ts=opened.isoformat(), clock=now.isoformat())
    record = json.loads(_serialise({"ts": record["ts"], **record}))
    previous = _last_value(days, "chain_hash", str) or ""
    canonical = json.dumps(record, sort_keys=True, ensure_ascii=False, separators=(",", ":"))
    record["chain_hash"] = hashlib.sha256(_encode(previous + canonical)).hexdigest()
    _append(path, _serialise(record), durable=True)
    if days and path != days[-1]:
        _write_checkpoint(days[-1], previous, record["ts"])


def _write_checkpoint(day: Path, final_hash: str, now: str) -> None:
    date = day.stem.removeprefix("trace-")
    path = day.with_name(f"trace-checkpoint-{date}.json")
    if path.exists():
        return
    first = min(day.parent.glob("trace-checkpoint-*.json"), default=None)
    cutover = _parse(first.read_bytes()).get("chain_cutover_ts", now) if first else now
    count = sum(1 for line in _lines(day) if line.strip())
    checkpoint = {"date": date, "final_hash": final_hash, "record_count": count, "chain_cutover_ts": cutover}
    aside = day.with_name(".checkpoint")
    aside.unlink(missing_ok=True)
    _append(aside, _serialise(checkpoint), durable=True)
    aside.replace(path)


def _append(path: Path, line: bytes, durable: bool = False) -> None:
    """Write the whole line or nothing. What a crash left unfinished keeps a line to itself."""
    descriptor = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o600)
    size = os.fstat(descriptor).st_size
    try:
        os.lseek(descriptor, max(size - 1, 0), os.SEEK_SET)
        if size and os.read(descriptor, 1) != b"\n":
            line = b"\n" + line
        while line:
            line = line[os.write(descriptor, line) :]
        if durable:
            os.fsync(descriptor)
    except OSError:
        os.ftruncate(descriptor, size)
        if not size:
            with suppress(PermissionError):
                path.unlink()
        raise
    finally:
        os.close(descriptor)


def _last_value(paths: list[Path], key: str, kind: type) -> Any:
    """The value of `key` in the newest record that has one, however long the lines are."""
    for path in reversed(paths):
        for tail_bytes in (16384, None):
            for line in reversed(_lines(path, tail_bytes)):
                value = _parse(line).get(key)
                if isinstance(value, kind):
                    return value
    return None


def _lines(path: Path, tail_bytes: int | None = None) -> list[bytes]:
    if not path.exists():
        return []
    with path.open("rb") as file:
        if tail_bytes and path.stat().st_size > tail_bytes:
            file.seek(-tail_bytes, os.SEEK_END)
            file.readline()
        return file.readlines()


def _serialise(record: Record) -> bytes:
    text = json.dumps(record, ensure_ascii=False, allow_nan=False)
    # Some readers split lines at these three.
    return _encode(re.sub("[\x85\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", text) + "\n")


def _encode(text: str) -> bytes:
    return text.encode("utf-8", "replace")


def _parse(line: bytes) -> Record:
    try:
        return _object(json.loads(line.decode("utf-8-sig", "replace"), parse_constant=lambda _: None))
    except (ValueError, RecursionError):
        return {}


def _object(value: Any) -> Record:
    return value if isinstance(value, dict) else {}


def _name(value: Any) -> str | None:
    return _encode(value[:LONGEST_NAME]).decode() if value and isinstance(value, str) else None


def _given(fields: Record) -> Record:
    return {key: value for key, value in fields.items() if value is not None}


if __name__ == "__main__":
    try:
        if sys.platform != "win32":
            signal.alarm(GIVE_UP_SECONDS)
        if _received.strip():
            record_hook(Path(__file__).with_name("state"), _received, datetime.fromtimestamp(_arrived, timezone.utc))
    finally:
        os._exit(0)
