"""How long each kind of page takes the first time it is asked for, on a data folder that holds an index.

python tests/benchmarks/page_speed.py DATA_FOLDER

It exits 1 if a page takes over a second, the median is over 200 ms, or a facet times out.
"""

import statistics
import sys
import time
from pathlib import Path
from urllib.parse import quote

sys.path.insert(0, str(Path(__file__).parents[1]))

from backtrail.index.database import read_index
from backtrail.lenses.definitions import all_lenses
from backtrail.lenses.metadata import DATABASE, bundled_metadata
from backtrail.places import DataFolder
from support.sites import running_site


def pages(folder):
    with read_index(folder) as db:
        session, project, source = db.execute(
            "select id, project, source_id from sessions order by api_calls desc"
        ).fetchone()
    in_project = f"project={quote(project)}"
    tables = bundled_metadata()["databases"][DATABASE]["tables"]
    return [
        *("/", f"/?{in_project}", f"/-/session/{session}", f"/-/evidence/{source}/100"),
        *("/-/search?q=the", "/-/search?q=zebrafinch", "/-/search?q=a.b()"),
        *(f"/backtrail/{name}" for name in all_lenses(folder)),
        *(f"/backtrail/{name}" for name, table in tables.items() if table.get("facets")),
        *(f"/backtrail/{name}?{in_project}" for name in ("usage", "tools", "messages", "tool_calls", "api_calls")),
    ]


def main(folder):
    seconds, timed_out = {}, []
    with running_site(folder) as site:
        # Compiles the shared templates, which a server does once in its life.
        site.get("/backtrail/plans")
        for path in pages(folder):
            started = time.perf_counter()
            page = site.get(path)
            seconds[path] = time.perf_counter() - started
            if "facets timed out" in page.text:
                timed_out.append(path)
    for path in sorted(seconds, key=seconds.get)[-20:]:
        print(f"{seconds[path] * 1000:6.0f} ms  {path}")
    median = statistics.median(seconds.values())
    print(f"median of {len(seconds)} pages: {median * 1000:.0f} ms; facets timed out on {len(timed_out)}", *timed_out)
    sys.exit(bool(max(seconds.values()) > 1 or median > 0.2 or timed_out))


if __name__ == "__main__":
    main(DataFolder(Path(sys.argv[1]).absolute()))
