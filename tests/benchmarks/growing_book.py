"""CPU time of keeping a verdict current after one more record, as a share of verifying the whole book.

python tests/benchmarks/growing_book.py [DAYS] [RECORDS_A_DAY]
"""

import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from backtrail.books.commands import verify
from backtrail.ingest.one_pass import Progress, Request, ingest
from backtrail.places import DataFolder
from support.books import events, lay, written_book


def cpu_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def main(day_count=200, records_a_day=500):
    names = [f"{date(2026, 1, 1) + timedelta(days=n):%Y%m%d}" for n in range(day_count)]
    days = {name: events(name, records_a_day) for name in names}
    with tempfile.TemporaryDirectory() as scratch:
        folder, state = DataFolder(Path(scratch, "store")), lay(Path(scratch, "book"), written_book(days))
        time.sleep(0.1)
        verify(folder, state, [], Progress())
        whole = cpu_seconds(lambda: verify(folder, state, [], Progress()))
        idle = cpu_seconds(lambda: ingest(folder, Request(discover=False)))
        newest = f"trace/trace-{names[-1]}.jsonl"
        (state / newest).write_bytes(written_book(days | {names[-1]: events(names[-1], records_a_day + 1)})[newest])
        grown = cpu_seconds(lambda: ingest(folder, Request(discover=False)))
    print(f"verify, {day_count * records_a_day:,} records in {day_count} files: {whole:.2f} s")
    print(f"ingest after one more record: {grown:.3f} s ({grown / whole:.1%})")
    print(f"ingest with nothing new: {idle:.3f} s ({idle / whole:.1%})")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
