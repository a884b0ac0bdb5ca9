"""How long the team report by person takes on generated calls, on each engine.

Run it with `python tests/benchmarks/team_reports.py [CALLS]`. It exits 1 if its total is wrong.
"""

import sys
import tempfile
import time
from importlib.resources import files
from pathlib import Path

import duckdb

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.engines import ENGINES, engine, statements

PEOPLE = 50
CALLS = """
    select (hash(n) >> 1)::bigint as id, 'person {person}' as person, 'session ' || n // 200 as session_id,
           'project ' || n // 200 % 40 as project, date '2026-01-05' + (n % 52 * 7)::int as week, week as day,
           'model ' || n % 5 as model, 1 as calls, n % 90 as input_tokens, n % 700 as output_tokens,
           n % 90000 as cache_read_tokens, n % 3000 as cache_creation_tokens, output_tokens as estimated_output_tokens,
           n % 700 / 1e4 as list_price_usd, list_price_usd as estimated_price_usd,
           0 as lower_bound_calls, 0 as unpriced_calls
    from range({first}, {end}) as numbers (n)
"""


def main(calls):
    with tempfile.TemporaryDirectory() as scratch:
        folder, each = Path(scratch), calls // PEOPLE
        (folder / "calls").mkdir()
        (folder / "team_reports.sql").write_bytes(files("backtrail.export").joinpath("team_reports.sql").read_bytes())
        for person in range(PEOPLE):
            # Each export also holds a twentieth of the one before.
            rows = CALLS.format(person=person, first=max(person * each - each // 20, 0), end=(person + 1) * each)
            duckdb.sql(rows).write_parquet(str(folder / "calls" / f"{person}.parquet"), compression="zstd")
        print(f"{each * PEOPLE:,} calls, {sum(path.stat().st_size for path in folder.glob('calls/*')) / 1e6:.0f} MB")
        for name in ENGINES:
            with engine(name, folder) as run:
                (_, view), *others = statements(folder)
                run(view)
                started, cpu = time.perf_counter(), time.process_time()
                rows = run(dict(others)["Spend by person"])
                print(f"{name}: {time.perf_counter() - started:.1f} s, {time.process_time() - cpu:.1f} s of CPU")
                assert sum(int(row["api_calls"]) for row in rows) == each * PEOPLE


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000_000)
