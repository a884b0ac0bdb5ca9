"""Time, memory and size of an ingest, as ratios taken in one run. Linux only.

python tests/benchmarks/ingest_speed.py [--mb 200 2000] [--one-file] [--home DIR] [--peer AGENTSVIEW] [--keep DIR]

With several sizes, each is set against the first. The peer runs with no network, which needs root.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import httpx

CORPUS = Path(__file__).with_name("corpus.py")
BACKTRAIL = [sys.executable, "-m", "backtrail"]
ROUNDS = 5
PEER_SETTINGS = {
    "DO_NOT_TRACK": "1",
    "AGENTSVIEW_TELEMETRY_ENABLED": "0",
    "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1",
    "AGENTSVIEW_NO_DAEMON": "1",
}


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def resident_bytes(process):
    """With those of its children. None once it has ended."""
    with suppress(FileNotFoundError, ProcessLookupError):
        pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
        children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
        return pages * os.sysconf("SC_PAGESIZE") + sum(resident_bytes(child) or 0 for child in children)


def peak_bytes(process):
    peak = 0
    while (size := resident_bytes(process)) is not None:
        peak = max(peak, size)
        time.sleep(0.05)
    return peak


def cost_of(command, environment):
    started = time.perf_counter()
    child = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    with ThreadPoolExecutor() as thread:
        peak = thread.submit(peak_bytes, child.pid)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - started
    assert status == 0, command
    return Cost(wall, usage.ru_utime + usage.ru_stime, max(usage.ru_maxrss * 1024, peak.result()) / 1e6)


def median(costs):
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def add_ten_lines(transcript):
    with transcript.open("a") as file:
        for _ in range(10):
            record = {"type": "user", "uuid": os.urandom(8).hex(), "timestamp": "2027-06-01T00:00:00.000Z"}
            print(json.dumps({**record, "message": {"content": "one more prompt"}}), file=file)


def first_sight(environment):
    """Seconds from starting `backtrail` on an empty data folder until a session can be read and searched."""
    with tempfile.TemporaryDirectory() as store:
        started = time.perf_counter()
        command, environment = [*BACKTRAIL, "--no-open", "--port", "0"], {**environment, "BACKTRAIL_HOME": store}
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as site:
            try:
                address = re.search(r"http://[\d.:]+", site.stdout.readline())[0]
                token = {"Authorization": f"Bearer {Path(store, 'token').read_text().strip()}"}
                with httpx.Client(base_url=address, headers=token, trust_env=False, verify=False, timeout=60) as client:
                    while not (hits := client.get("/-/search.json?q=the").raise_for_status().json()["rows"]):
                        time.sleep(0.1)
                    client.get(f"/-/session/{hits[0]['session_id']}").raise_for_status()
                return time.perf_counter() - started
            finally:
                site.terminate()


def measure(scratch, megabytes, options):
    """Costs by step, each a list with ours first."""
    home, store = scratch / ".claude", scratch / "store"
    if options.home:
        shutil.copytree(options.home / "projects", home / "projects", copy_function=shutil.copyfile)
    else:
        # In a process of its own, since a child's peak memory starts from its parent's.
        made = subprocess.check_output(
            [sys.executable, CORPUS, home, str(megabytes), *["--one-file"] * options.one_file]
        )
    environment = {"PATH": os.environ["PATH"], "HOME": str(scratch), "BACKTRAIL_HOME": str(store), **PEER_SETTINGS}
    commands = [[*BACKTRAIL, "ingest"], *[["unshare", "--net", options.peer, "sync"]] * bool(options.peer)]

    def run_each():
        return [cost_of(command, environment) for command in commands]

    print(f"{size_of(home) / 1e6:.0f} MB\n  a session can be read and searched after {first_sight(environment):.1f} s")
    costs = {"first ingest": run_each()}
    summary = json.loads(subprocess.check_output([*BACKTRAIL, "summary", "--format", "json"], env=environment))
    assert options.home or summary["totals"]["api_calls"] == int(made.split()[0])
    print(f"  both stores take {size_of(store) / size_of(home):.2f} of the source")
    costs["nothing changed"] = list(map(median, zip(*(run_each() for _ in range(ROUNDS)), strict=True)))
    largest = max(home.glob("projects/*/*.jsonl"), key=lambda path: path.stat().st_size)
    appends = []
    for _ in range(ROUNDS):
        add_ten_lines(largest)
        appends.append(run_each())
    costs["ten lines appended"] = list(map(median, zip(*appends, strict=True)))
    return costs


def against(ours, other, name):
    return f"; {ours.wall / other.wall:.2f} and {ours.cpu / other.cpu:.2f} times {name}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--mb", type=int, nargs="+", default=[200])
    parser.add_argument("--one-file", action="store_true", help="put it all in one transcript")
    parser.add_argument("--home", type=Path, help="measure a copy of this Claude home's transcripts instead")
    parser.add_argument("--peer", help="the agentsview program")
    parser.add_argument("--keep", type=Path, help="work in this folder and leave it, for page_speed.py")
    options = parser.parse_args()
    first = None
    for megabytes in options.mb:
        with tempfile.TemporaryDirectory() as scratch:
            folder = options.keep / str(megabytes) if options.keep else Path(scratch)
            costs = measure(folder, megabytes, options)
        for step, (ours, *peer) in costs.items():
            line = f"  {step}: {ours.wall:.2f} s wall, {ours.cpu:.2f} s CPU, {ours.megabytes:.0f} MB"
            line += against(ours, peer[0], "the peer") if peer else ""
            print(line + (against(ours, first[step][0], f"{options.mb[0]} MB") if first else ""))
        first = first or costs
    bare, usage = (
        median(cost_of(command, None) for _ in range(15))
        for command in ([sys.executable, "-c", "pass"], [*BACKTRAIL, "--help"])
    )
    print(f"--help: {usage.wall / bare.wall:.1f} times a bare interpreter's start")


if __name__ == "__main__":
    main()
