"""CPU time to open a long session against a short one, and to search for a common word against reading every row.

Run it with `python tests/benchmarks/reading_speed.py`. It exits 1 if 20,000 records take over 5 times as long to open
as 400, which fill one page. Given a data folder, it times searches of that index instead.
"""

import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from backtrail.index.database import read_index
from backtrail.ingest.one_pass import Request, ingest
from backtrail.parser.claims import CLAUDE_HOME, Root
from backtrail.places import DataFolder
from backtrail.search import search
from support.homes import Home, Transcript
from support.sites import running_site

LIMIT = 5
ANSWER = (
    "The **cache** is stale, because `load()` runs first.\n\n- one\n- two\n\n```python\ndef load(path):\n    pass\n```"
)


def cpu_seconds(work):
    times = []
    for _ in range(3):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return sorted(times)[1]


def session_of(name, records):
    session = Transcript(name)
    while len(session.records) < records:
        session.prompt("Why is the total wrong?")
        session.attach("task_reminder", "Keep the task list current. " * 20)
        for _ in range(3):
            session.result(session.call("Bash", {"command": "pytest -q"}), "a line of output\n" * 200)
        session.attach("date", "Today is Monday.")
        session.answer(ANSWER)
    return session


def time_reader(folder):
    home = Home(folder / "claude", DataFolder(folder / "store"))
    for session in session_of("short", 400), session_of("long", 20_000):
        home.write(session.name, session.bytes)
    ingest(home.folder, Request(named=(Root(CLAUDE_HOME, home.path),), discover=False))
    with running_site(home.folder) as site:
        short = cpu_seconds(lambda: site.get("/-/session/short"))
        long = cpu_seconds(lambda: site.get("/-/session/long?page=25"))
    print(f"400 records {short:.2f} s, 20,000 records {long:.2f} s: {long / short:.1f} times")
    return long / short <= LIMIT


def time_search(folder):
    with read_index(folder) as db:
        scan = cpu_seconds(lambda: db.execute("select count(*) from tool_results where text like '%zzzz%'").fetchone())
        print(f"reading all tool output: {scan:.2f} s")
        for text in "the", "that", "the to a and", '"of the"', "src/cache", "zebrafinch", "東京":
            took = cpu_seconds(lambda text=text: search(db, text))
            hits = sum((search(db, text).counts or {}).values())
            print(f"{text}: {took:.2f} s, {took / scan:.2f} of that, {hits:,} hits counted")


if __name__ == "__main__":
    if sys.argv[1:]:
        time_search(DataFolder(Path(sys.argv[1]).absolute()))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            sys.exit(not time_reader(Path(scratch).resolve()))
