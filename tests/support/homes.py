"""Building small Claude homes, and running Backtrail on them."""

import itertools
import json
from datetime import UTC, datetime, timedelta

from click.testing import CliRunner

from backtrail.cli import cli
from backtrail.index.database import read_index
from backtrail.ingest.one_pass import Request, ingest
from backtrail.lenses.catalog import find_lens
from backtrail.lenses.reports import run_lens
from backtrail.lenses.totals import totals
from backtrail.places import DataFolder
from backtrail.sources.transcripts.claims import folder_name
from backtrail.times import stored_time

START = datetime(2026, 3, 2, 10, tzinfo=UTC)


def as_lines(records):
    return b"".join(json.dumps(r, ensure_ascii=False, separators=(",", ":")).encode() + b"\n" for r in records)


class Transcript:
    """Records of one session or agent, a second apart. Each method adds one and returns it."""

    def __init__(self, session="s1", cwd="/home/dev/app", agent=None, version="2.1.358", start=START):
        self.session, self.cwd, self.agent, self.version, self.clock = session, cwd, agent, version, start
        self.records = []
        self._numbers = itertools.count(1)

    @property
    def name(self):
        leaf = f"{self.session}/subagents/agent-{self.agent}" if self.agent else self.session
        return f"projects/{folder_name(self.cwd)}/{leaf}.jsonl"

    @property
    def bytes(self):
        return as_lines(self.records)

    def new_id(self, prefix):
        return f"{prefix}-{self.agent or self.session}-{next(self._numbers)}"

    def wait(self, **delta):
        self.clock += timedelta(**delta)

    def add(self, type, **fields):
        self.wait(seconds=1)
        record = {
            "parentUuid": next((r["uuid"] for r in reversed(self.records) if "uuid" in r), None),
            "isSidechain": bool(self.agent),
            **({"agentId": self.agent} if self.agent else {}),
            "type": type,
            "uuid": self.new_id("u"),
            "timestamp": stored_time(self.clock),
            "sessionId": self.session,
            "cwd": self.cwd,
            "version": self.version,
            "gitBranch": "main",
            **fields,
        }
        self.records.append(record)
        return record

    def state(self, type, **fields):
        self.records.append({"type": type, "sessionId": self.session, **fields})
        return self.records[-1]

    def prompt(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def answer(self, content="Done.", *, tokens=(10, 20, 0, 0), message=None, **fields):
        """`tokens` is input, output, cache read and cache creation. `message` overrides fields of the message."""
        names = "input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"
        response = {
            "id": self.new_id("msg"),
            "role": "assistant",
            "model": "claude-sonnet-4-5",
            "content": [{"type": "text", "text": content}] if isinstance(content, str) else content,
            "stop_reason": "end_turn",
            "usage": dict(zip(names, tokens, strict=True)),
            **(message or {}),
        }
        return self.add("assistant", message=response, **fields)

    def call(self, tool, given=None, **options):
        """Returns the id of the tool call."""
        tool_use_id = self.new_id("toolu")
        self.answer([{"type": "tool_use", "id": tool_use_id, "name": tool, "input": given or {}}], **options)
        return tool_use_id

    def result(self, tool_use_id, content="ok", is_error=False, **fields):
        block = {"type": "tool_result", "tool_use_id": tool_use_id, "content": content, "is_error": is_error}
        return self.prompt([block], **fields)

    def attach(self, kind, rendered=None, **attachment):
        shown = {"rendered": [{"content": rendered}]} if rendered else {}
        return self.add("attachment", attachment={"type": kind, **attachment}, **shown)


class Home:
    """The scratch Claude home of a test, with its data folder."""

    def __init__(self, path, folder=None):
        self.path = path
        self.folder = folder or DataFolder.default()
        (path / "projects").mkdir(parents=True, exist_ok=True)

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            content = json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def ingest(self, *transcripts, **request):
        for transcript in transcripts:
            self.write(transcript.name, transcript.bytes)
        return ingest(self.folder, Request(**request))

    def sql(self, query, *values):
        with read_index(self.folder) as db:
            return [tuple(row) for row in db.execute(query, values)]

    def totals(self):
        with read_index(self.folder) as db:
            return totals(db)

    def lens(self, name, **filters):
        with read_index(self.folder) as db:
            return run_lens(db, find_lens(self.folder, name), filters)

    def run(self, *arguments, exit_code=0, **options):
        result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False, **options)
        assert result.exit_code == exit_code, result.output
        return result
