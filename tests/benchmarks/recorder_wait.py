"""How long Claude Code waits for the recorder, against a bare start of the same interpreter.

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

from backtrail.hooks import installer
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
    sys.exit(worst > LIMIT)


if __name__ == "__main__":
    main()
