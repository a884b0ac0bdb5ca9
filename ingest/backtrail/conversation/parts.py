"""What the records of a stretch hold: the rows that the index made of them."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import orjson

from backtrail.conversation.thread import SourceLine, Thread
from backtrail.index.rows import rows

# What each kind of part is read with.
_QUERIES = {
    "compaction": "select it.* from {} compactions as it",
    "call": "select it.* from {} api_calls as it",
    "message": "select it.* from {} messages as it",
    "tool_call": """select it.*, result.text as result, result.images as result_images, result.spilled_file,
                           result.source_id as result_source_id, result.source_line as result_source_line, (
                               select json_group_array(json_array(target, kind != 'read')) from actions
                               where timestamp is it.timestamp and tool_call_id = it.id
                                 and kind in ('read', 'write', 'delete', 'move', 'discard') and target is not null
                                 and detail is not 'search'
                           ) as files
                    from {} tool_calls as it left join tool_results as result on result.id = it.result_id""",
    "stray_result": """select it.* from {} tool_results as it
                       left join tool_calls as call on (call.tool_use_id, call.occurrence)
                           = (it.tool_use_id, it.occurrence)""",
    "injection": "select it.*, (select text from injected_texts where id = text_id) as text from {} injections as it",
    "hook": "select it.* from {} hook_runs as it",
    "api_error": "select it.* from {} api_errors as it",
    "system_note": "select it.*, json_extract(details, '$.durationMs') as took_ms from {} notices as it",
}
_ONLY = {
    "call": "not it.echoed",
    "stray_result": "call.id is null",
    # The rest are known from the messages that report them, or changed nothing.
    "hook": "it.outcome in ('blocked', 'failed', 'cancelled')",
    "api_error": "it.kind = 'retried'",
    "system_note": "iif(kind = 'turn_duration', typeof(took_ms) = 'integer', kind != 'side_call' and text != '')",
}
_TABLES = {
    "tool_call": "tool_calls",
    "stray_result": "tool_results",
    "injection": "injections",
    "hook": "hook_runs",
    "system_note": "notices",
}
_ON_LINES = "it.source_id = json_extract(line.value, '$[0]') and it.source_line = json_extract(line.value, '$[1]')"


@dataclass(frozen=True)
class Part:
    """`row` has the columns of the part's table. A message's kind is that of its row, such as `prompt` or `answer`.

    Kinds with no table are `fork_point` (copied history ends here), `forked_off` (another session left from here)
    and `rewind` (the conversation went back to an earlier point).
    """

    kind: str
    position: int
    row: dict[str, Any]

    @property
    def line(self) -> SourceLine:
        return self.row["source_id"], self.row["source_line"]

    @property
    def key(self) -> str:
        """What `read_part` finds it by. It outlasts a rebuild of the index, as a row's id does not."""
        row = self.row
        return f"{row['tool_use_id']}~{row['occurrence']}" if "occurrence" in row else str(row["identity"])

    @property
    def items(self) -> list[str]:
        """The rows that this shows, as TABLE-ID. One line can hold several, such as a prompt and a reminder."""
        result = [f"tool_results-{self.row['result_id']}"] if self.kind == "tool_call" else []
        table = "messages" if "role" in self.row else _TABLES.get(self.kind)
        return [f"{table}-{self.row['id']}", *result] if table else []

    @property
    def files(self) -> list[tuple[str, bool]]:
        """The paths that a tool call names, each with whether it set out to change it."""
        return sorted(
            {path: bool(changes) for path, changes in sorted(orjson.loads(self.row.get("files") or "[]"))}.items()
        )

    @property
    def text(self) -> str:
        return self.row.get("text") or ""


def parts_between(thread: Thread, start: int, end: int) -> list[Part]:
    lines = lines_holding(thread, start, end)
    found = [*_rows_on(thread, lines), *_damage(thread, start, end)]
    return sorted(found, key=_order)


def read_part(db: sqlite3.Connection, kind: str, key: str) -> Part | None:
    """A `tool_call`, `stray_result`, `message` or `injection`, by its `Part.key`."""
    if kind in ("tool_call", "stray_result"):
        tool_use_id, _, occurrence = key.rpartition("~")
        condition, values = "it.tool_use_id = ? and it.occurrence = ?", [tool_use_id, occurrence]
    elif kind in ("message", "injection"):
        condition, values = "it.identity = ?", [key]
    else:
        return None
    found = rows(db, f"{_QUERIES[kind].format('')} where {condition}", *values)
    return _part(kind, 0, found[0]) if found else None


def as_json(values: object) -> str:
    return orjson.dumps(values).decode()


def _order(part: Part) -> tuple[int, bool, int, bool]:
    """Within a record: its blocks as they were written, then what was joined to them."""
    is_joined = part.kind in ("injection", "hook", "system_note", "damage")
    return part.position, is_joined, part.row.get("block", -1), not part.row.get("superseded")


def lines_holding(thread: Thread, start: int, end: int) -> dict[SourceLine, int]:
    """A row is kept for one of the lines that repeat a record, which may be in another session's file."""
    entries = thread.entries[start:end]
    lines = {(entry.source_id, entry.source_line): position for position, entry in enumerate(entries, start)}
    for uuid, source_id, line in thread.db.execute(
        "select uuid, source_id, source_line from json_each(?) as wanted cross join records on uuid = wanted.value",
        [as_json([entry.uuid for entry in entries if entry.uuid])],
    ):
        lines[source_id, line] = thread.positions[uuid]
    return lines


def _rows_on(thread: Thread, lines: dict[SourceLine, int]) -> Iterator[Part]:
    wanted = as_json(list(lines))
    for kind, query in _QUERIES.items():
        query = f"{query.format('json_each(?) as line cross join')} where {_ON_LINES} and {_ONLY.get(kind, 'true')}"
        for row in rows(thread.db, query, wanted):
            position = lines[row["source_id"], row["source_line"]]
            yield _part(kind, position, row)


def _part(kind: str, position: int, row: dict[str, Any]) -> Part:
    return Part(row["kind"] if kind == "message" else kind, position, row)


def _damage(thread: Thread, start: int, end: int) -> Iterator[Part]:
    for row in rows(
        thread.db,
        """select * from problems where source_id in (select value from json_each(?)) and source_line is not null
           and +kind in ('damaged_line', 'damaged_archive', 'too_long', 'too_deep', 'parser_failed')""",
        as_json(thread.source_ids),
    ):
        position = thread.position_of(row["source_id"], row["source_line"])
        if position is not None and start <= position < end:
            yield Part("damage", position, row)
