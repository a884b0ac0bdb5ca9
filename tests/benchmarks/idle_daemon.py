"""What the daemon costs while nothing happens, and how soon a change shows. Linux only.

Run as `python tests/benchmarks/idle_daemon.py CLAUDE_HOME [SECONDS]`, on a copy: it adds one session to that home.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

from backtrail.daemon.managers import daemon_command
from backtrail.daemon.programs import own_command
from backtrail.index.database import read_index
from backtrail.places import DataFolder

SECONDS_TO_SETTLE = 20


def cpu_seconds(pid):
    """Its own, and that of the ingests that it has waited for."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def seconds_until_indexed(home, folder):
    session = str(uuid.uuid4())
    record = {"type": "user", "uuid": session, "sessionId": session, "message": {"role": "user", "content": "hello"}}
    started = time.monotonic()
    (next((home / "projects").iterdir()) / f"{session}.jsonl").write_text(json.dumps(record) + "\n")
    while True:
        with read_index(folder) as db:
            if db.execute("select 1 from messages where session_id = ?", [session]).fetchone():
                return time.monotonic() - started
        time.sleep(0.05)


def main(home, seconds):
    with tempfile.TemporaryDirectory() as scratch:
        folder = DataFolder(Path(scratch) / "store")
        environment = {"HOME": scratch, "CLAUDE_CONFIG_DIR": str(home), "BACKTRAIL_HOME": str(folder.path)}
        subprocess.run(own_command("ingest"), env=environment, check=True, stdout=subprocess.DEVNULL)
        with subprocess.Popen(daemon_command(0), env=environment, stdout=subprocess.DEVNULL) as daemon:
            try:
                time.sleep(SECONDS_TO_SETTLE)
                before = cpu_seconds(daemon.pid)
                time.sleep(seconds)
                print(f"idle: {100 * (cpu_seconds(daemon.pid) - before) / seconds:.2f}% of one core over {seconds} s")
                resident = Path(f"/proc/{daemon.pid}/statm").read_text().split()[1]
                print(f"memory: {int(resident) * os.sysconf('SC_PAGE_SIZE') / 1e6:.0f} MB")
                print(f"a change showed after {seconds_until_indexed(home, folder):.1f} s")
            finally:
                daemon.terminate()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if len(sys.argv) > 2 else 420)
