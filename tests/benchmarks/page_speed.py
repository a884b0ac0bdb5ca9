"""How long each kind of page takes the first time it is asked for, on a data folder that holds an index.
Then the same for `search`, `sessions` and `read` from the shell.

python tests/benchmarks/page_speed.py DATA_FOLDER

It exits 1 if any takes over a second, the median page over 100 ms, or a facet times out.
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import quote

sys.path.insert(0, str(Path(__file__).parents[1]))

from backtrail.index.database import read_index
from backtrail.lenses.catalog import all_lenses
from backtrail.lenses.metadata import DATABASE, bundled_metadata
from backtrail.places import DataFolder
from support.sites import running_site


def longest_session(db):
    return db.execute("select id, project, source_id from sessions order by api_calls desc").fetchone()


def pages(folder):
    with read_index(folder) as db:
        session, project, source = longest_session(db)
        (file,) = db.execute("select file_path from file_edits group by 1 order by count(*) desc").fetchone()
        # The corpus never compacts. By this call a real context would be full.
        query = "select call_id from api_calls where session_id = ? and agent_id is null order by position limit 250"
        (call,) = db.execute(query, [session]).fetchall()[-1]
    in_project = f"project={quote(project)}"
    tables = bundled_metadata()["databases"][DATABASE]["tables"]
    return [
        *("/", f"/?{in_project}", f"/-/session/{session}", f"/-/evidence/{source}/100"),
        *("/-/lenses", "/-/chain", "/backtrail", f"/-/request/{call}"),
        *(f"/-/file?path={quote(path)}" for path in (file, project)),
        *("/-/search?q=the", "/-/search?q=zebrafinch", "/-/search?q=a.b()"),
        *(f"/backtrail/{name}" for name in all_lenses(folder)),
        *(f"/backtrail/{name}" for name, table in tables.items() if table.get("facets")),
        *(
            f"/backtrail/{name}?{in_project}"
            for name in ("usage", "tools", "messages", "tool_calls", "api_calls", "actions")
        ),
    ]


def time_commands(folder):
    with read_index(folder) as db:
        session = longest_session(db)["id"]
    # With this home, the commands catch up with the history that ingest_speed.py left there, not with the user's.
    environment = {"PATH": os.environ["PATH"], "HOME": folder.path.parent, "BACKTRAIL_HOME": folder.path}
    command, seconds = [sys.executable, "-m", "backtrail"], []
    for words in ["search", "the"], ["search", "zebrafinch"], ["sessions"], ["read", session]:
        started = time.perf_counter()
        subprocess.run([*command, *words], env=environment, stdout=subprocess.DEVNULL, check=True)
        seconds.append(time.perf_counter() - started)
        print(f"{seconds[-1] * 1000:6.0f} ms  backtrail", *words)
    return seconds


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
    sys.exit(bool(max(*seconds.values(), *time_commands(folder)) > 1 or median > 0.1 or timed_out))


if __name__ == "__main__":
    main(DataFolder(Path(sys.argv[1]).absolute()))
