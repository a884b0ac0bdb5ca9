"""What of another project may reach the caller: figures, times and labels. Every other value is withheld."""

import re
import sqlite3
import unicodedata
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

Row = dict[str, Any]
WITHHELD = "[withheld]"
# The columns whose values name a thing or a kind, and quote nobody.
LABELS = {
    "session_sizes": ("session_id", "project"),
    "sources": ("project", "kind", "state"),
    "agents": ("agent_id", "layout"),
    "agent_branches": ("outcome",),
    "usage_rollup": ("model",),
    "version_figures": ("version",),
    "session_tools": ("tool",),
    "tool_calls": ("status",),
    "tool_calls where status = 'refused'": ("refused_by",),
    "tool_results where is_error = 1": ("refusal_basis",),
    "compacted_items": ("kind", "fate"),
    "upgrade_diffs": ("change",),
    "injections": ("kind", "basis"),
    "cache_miss_calls": ("reason", "basis"),
    "model_changes": ("kind", "requested", "served"),
    "compactions": ("trigger",),
    "context_parts": ("part",),
    "hook_rollup": ("event",),
    "hook_events": ("event",),
    "client_telemetry": ("event", "model", "version", "platform", "arch"),
    "state_spans": ("state",),
    "state_times": ("permission_basis",),
    "anomaly_findings": ("anomaly",),
    "compared_calls": ("finding",),
    "secret_sightings": ("kind", "fingerprint"),
    "scope_checks": ("verdict",),
    "problems": ("kind",),
    "books": ("path", "project", "verdict"),
    "book_files": ("name",),
    "findings": ("kind", "verdict", "basis"),
}
_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d(:\d\d(:\d\d(\.\d+)?)?)?Z?)?")
_WORKTREE = re.compile(r"/\.claude/worktrees/[^/]+$")


class Screen:
    def __init__(self, db: sqlite3.Connection, caller: str | None) -> None:
        """`caller` is the folder of the calling session. With None, nothing is withheld."""
        self._db = db
        self.caller = caller

    @cached_property
    def projects(self) -> list[str]:
        """The caller's folder and its worktrees. Not all below it: a session in ~ would own everything."""
        known = self._db.execute(
            """select project from sources union select project from prompt_history
               union select project from hook_events"""
        )
        return [path for (path,) in known if path and _repository(path) == _repository(self.caller or "")]

    def owns(self, project: str | None) -> bool:
        return self.caller is None or project in self.projects

    def row(self, row: Row) -> Row:
        """For a row that holds nothing but what belongs to its `project`."""
        return row if self.owns(row.get("project")) else self.sifted(row)

    def sifted(self, row: Mapping[str, Any], also: Collection[object] = ()) -> Row:
        """Values are judged, not the names of their columns, which a query can choose."""
        return {name: value if self.passes(value, also) else WITHHELD for name, value in row.items()}

    def passes(self, value: object, also: Collection[object] = ()) -> bool:
        if value is None or isinstance(value, int | float):
            return True
        return isinstance(value, str) and (value in also or bool(_TIME.fullmatch(value)) or value in self._labels)

    @cached_property
    def _labels(self) -> set[str]:
        queries = (f"select distinct {column} from {table}" for table, columns in LABELS.items() for column in columns)
        return {"", *(value for query in queries for (value,) in self._db.execute(query))}


def _repository(path: str) -> str:
    return _WORKTREE.sub("", unicodedata.normalize("NFC", path))
