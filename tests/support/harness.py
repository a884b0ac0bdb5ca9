"""A project with a harness's books in it."""

from datetime import timedelta

from backtrail.books.folders import BOOKS
from backtrail.parser.claims import Root
from support.books import chained, jsonl
from support.homes import START


def stamped(second, session="s1", **fields):
    return {"ts": (START + timedelta(seconds=second)).isoformat(), "actor": "user:dev", "session": session, **fields}


class Harness:
    def __init__(self, home, project):
        self.home, self.project = home, project
        self.write("state/telemetry/invocations.jsonl", "")

    def write(self, name, content):
        path = self.project / "harness" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def sink(self, name, records):
        return self.write(f"state/telemetry/{name}.jsonl", jsonl(records))

    def trace(self, records):
        return self.write("state/trace/trace-20260302.jsonl", jsonl(chained(records)))

    def ingest(self, *transcripts, **request):
        self.home.ingest(*transcripts, named=(Root(BOOKS, self.project),), **request)

    def rows(self, lens, columns, **filters):
        return [tuple(row[name] for name in columns.split()) for row in self.home.lens(lens, **filters).rows]
