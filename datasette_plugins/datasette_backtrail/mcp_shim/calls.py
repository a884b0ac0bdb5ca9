"""One call of a tool: the index as it stands, what the caller may see of it, and the answer."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from backtrail.index.database import get_meta, read_index
from backtrail.lenses.coverage import Gap
from backtrail.lenses.display import age
from backtrail.places import DataFolder
from datasette_backtrail.mcp_shim.answers import LONGEST, NOTICE, USUAL_CHARS, as_text, cut, fitted
from datasette_backtrail.mcp_shim.own_rows import keep_to
from datasette_backtrail.mcp_shim.screen import WITHHELD, Row, Screen

# Kinds of file whose path is made of labels alone. A memory file's or a plan's name says what it is about.
_PLAINLY_NAMED = (
    "transcript",
    "subagent",
    "side-calls",
    "client-telemetry",
    "history",
    "telemetry_sink",
    "trace",
    "neo_log",
)
_ROOM_FOR_PAGING = 500


@dataclass(frozen=True)
class Page:
    """The rows from `offset` on. `total` is None if all that is known is whether there are `more`."""

    rows: Sequence[Row]
    offset: int = 0
    total: int | None = None
    more: bool = False


@dataclass
class Call:
    folder: DataFolder
    # The calling session's folder, or None for a caller that may read every project.
    caller: str | None
    resources: ExitStack
    # What is known about this call apart from its tool, such as that an ingest failed.
    gaps: list[Gap] = field(default_factory=list)

    def open_index(self) -> sqlite3.Connection:
        return self.resources.enter_context(read_index(self.folder))

    @cached_property
    def db(self) -> sqlite3.Connection:
        return self.open_index()

    @cached_property
    def own_db(self) -> sqlite3.Connection:
        """The index, as if the caller's project were the only one."""
        db = self.open_index()
        keep_to(db, self.screen.projects)
        return db

    @cached_property
    def screen(self) -> Screen:
        return Screen(self.db, self.caller)

    def cited(self, row: Row, is_own: bool = False) -> Row:
        """With `source_id` and `source_line` as a file and a line. `is_own` vouches for a file of no project."""
        rest = {name: value for name, value in row.items() if name not in ("source_id", "source_line")}
        source = self.db.execute("select * from sources where id = ?", [row.get("source_id")]).fetchone()
        if source is None:
            return row
        may_name = is_own or source["kind"] in _PLAINLY_NAMED or self.screen.owns(source["project"])
        path = source["path"] if may_name else WITHHELD
        archived = source["version"] if source["state"] in ("replaced", "gone") else None
        return {**rest, "file": path, "line": row.get("source_line"), "only_in_archived_version": archived}

    def answer(
        self,
        data: Mapping[str, Any],
        grades: Mapping[str, object],
        gaps: Iterable[Gap],
        page: Page | None = None,
        chars: int = USUAL_CHARS,
    ) -> str:
        ingested_at = get_meta(self.db, "ingested_at")
        head = {"notice": NOTICE, "last_ingest": ingested_at, "index_age": age(ingested_at), "grades": grades}
        tail = {"not_measured": list(dict.fromkeys(gap.text for gap in (self.scope_gap(), *self.gaps, *gaps)))}
        body = cut(dict(data), USUAL_CHARS)
        if page is not None:
            body["rows"] = fitted(
                head | tail,
                body,
                _without_repeats(page.rows),
                LONGEST - _ROOM_FOR_PAGING,
                min(max(chars, 100), LONGEST),
            )
            head |= _paging(page, len(body["rows"]))
        return as_text({**head, "data": body, **tail})

    def scope_gap(self) -> Gap:
        if self.caller is None:
            return Gap("Nothing is withheld by project: this server gives the text of all projects.")
        return Gap(
            f"Text of other projects. Text comes only from {self.caller}, and other text shows as {WITHHELD}; "
            "counts cover all projects. The user can lift this with `backtrail mcp --all-projects`."
        )


def _without_repeats(rows: Sequence[Row]) -> list[Row]:
    """A path is longer than most rows."""
    return [
        row | {"file": "(as above)"} if "line" in row and "file" in row and row["file"] == before.get("file") else row
        for before, row in zip([{}, *rows], rows, strict=False)
    ]


def _paging(page: Page, shown: int) -> dict[str, Any]:
    end = page.offset + shown
    paging: dict[str, Any] = {} if page.total is None else {"total_rows": page.total}
    if page.more or shown < len(page.rows) or end < (page.total or 0):
        why = "the size of an answer" if shown < len(page.rows) else "the limit"
        paging |= {"cut": f"Cut by {why} after {shown} rows. Pass offset={end} to go on.", "next_offset": end}
    return paging


def clamped(number: int, most: int) -> int:
    return min(max(number, 1), most)


def page_of(rows: Sequence[Row], limit: int, offset: int, most: int = 500) -> Page:
    offset = max(offset, 0)
    return Page(rows[offset : offset + clamped(limit, most)], offset, len(rows))
