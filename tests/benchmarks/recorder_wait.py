"""How long Claude Code waits for the recorder and the status line, against a bare start of the same interpreter.

Run it with `python tests/benchmarks/recorder_wait.py`. It exits 1 above 3 times.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from backtrail.hooks import installer, status_line_setting
from backtrail.places import DataFolder

ROUNDS = 60
LIMIT = 3


def wait(command, payload):
    started = time.perf_counter()
    subprocess.run(command, input=payload, capture_output=True, check=True)
    waited = time.perf_counter() - started
    time.sleep(0.15)  # lets the detached writer finish
    return waited


def main():
    worst = 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = DataFolder(Path(scratch))
        (folder.path / installer.SCRIPT_NAME).write_bytes(installer.script_source())
        # Without `site`, so that whatever is installed beside the interpreter cannot flatter the ratio.
        commands = [[os.path.realpath(sys.executable), "-ISc", "pass"], ["sh", "-c", installer.hook_command(folder)]]
        for size in (1_000, 1_000_000):
            payload = json.dumps({"hook_event_name": "PostToolUse", "tool_response": "x" * size}).encode()
            rounds = [(wait(commands[0], b""), wait(commands[1], payload)) for _ in range(ROUNDS)]
            bare, hook = map(statistics.median, zip(*rounds, strict=True))
            print(
                f"{size:>9,} bytes: bare {bare * 1000:.1f} ms, recorder {hook * 1000:.1f} ms, {hook / bare:.2f} times"
            )
            worst = max(worst, hook / bare)
        assert (folder.state / "telemetry/hook-events.jsonl").read_text().count("\n") == 2 * ROUNDS
        status_line_setting.install(folder, folder.path / "claude")
        limits = {"five_hour": {"used_percentage": 42, "resets_at": time.time() + 3600}}
        payload = json.dumps({"session_id": "s1", "rate_limits": limits}).encode()
        commands.append(["sh", "-c", status_line_setting.status_command(folder)])
        rounds = [[wait(command, payload) for command in commands] for _ in range(ROUNDS)]
        bare, hook, line = map(statistics.median, zip(*rounds, strict=True))
        print(f"status line: {line * 1000:.1f} ms, {line / bare:.2f} times bare, {line / hook:.2f} times the recorder")
        worst = max(worst, line / bare)
    sys.exit(worst > LIMIT)


if __name__ == "__main__":
    main()
