"""Figures for a team, as Parquet: no prompt, command, title or path.

Each call, tool call and action is a row with a key that every machine works out alike. So team_reports.sql counts it
once, also where one machine holds a session and another a fork of it.
"""

import hashlib
import re
import sqlite3
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path, PureWindowsPath
from typing import Any

from backtrail.errors import BacktrailError
from backtrail.index.database import get_meta
from backtrail.lenses.totals import TOKEN_COLUMNS

REPORTS = "team_reports.sql"
_BATCH_ROWS = 50_000
_TYPES = {
    **dict.fromkeys(("person", "session_id", "project", "model", "tool", "kind", "status"), "string"),
    **dict.fromkeys(("day", "week"), "date32"),
    **dict.fromkeys(("list_price_usd", "estimated_price_usd", "client_cost_usd"), "float64"),
}
_COMMON = """:person as person, {0}.session_id, folder_name({0}.project) as project,
    cast(julianday(date({0}.timestamp)) - 2440587.5 as integer) as day,
    cast(julianday(date({0}.timestamp, '-6 days', 'weekday 1')) - 2440587.5 as integer) as week"""
# The keys are those by which the index counts a copy once. They hold no time, since a fork's copy may have a new one.
_QUERIES = {
    "calls": f"""
        with advice as (
            select call_id, model, {", ".join(f"sum({name}) as {name}" for name in TOKEN_COLUMNS)}
            from advisor_calls group by 1, 2
        ),
        cost as materialized (
            select api_call_id, is_advisor, model, sum(list_price_usd) as usd,
                   sum(unrecorded_output_tokens) as more_tokens, sum(list_price_usd + unrecorded_usd) as likely_usd,
                   sum(list_price_usd is null and tokens > 0) as unpriced
            from call_costs group by 1, 2, 3
        )
        select key_of(call.call_id, iif(is_advisor, cost.model, '')) as id,
               {_COMMON.format("call")}, cost.model, not is_advisor as calls,
               {", ".join(f"coalesce(advice.{name}, call.{name}) as {name}" for name in TOKEN_COLUMNS)},
               coalesce(advice.output_tokens, call.output_tokens) + more_tokens as estimated_output_tokens,
               usd as list_price_usd, likely_usd as estimated_price_usd,
               output_is_lower_bound and not is_advisor as lower_bound_calls, unpriced as unpriced_calls
        from cost join api_calls as call on call.id = api_call_id
        left join advice on is_advisor and advice.call_id = call.call_id and advice.model is cost.model""",
    "tool_calls": f"""
        select key_of(tool_use_id, occurrence) as id, {_COMMON.format("tool_calls")}, tool, status
        from tool_calls""",
    "actions": f"""
        select key_of(tool_use_id, (select occurrence from tool_calls where id = tool_call_id), kind,
                      row_number() over (partition by tool_call_id, kind order by step, sequence)) as id,
               {_COMMON.format("actions")}, kind, status, sensitive
        from actions""",
    "sessions": f"""
        select key_of(session_id) as id, {_COMMON.format("session")}, prompts, api_calls, subagents, compactions,
               (select sum(client_cost_usd) from client_costs where session_id = session.session_id) as client_cost_usd
        from (select *, id as session_id, started_at as timestamp from sessions) as session""",
}


def export_numbers(db: sqlite3.Connection, folder: Path, person: str) -> dict[Path, int]:
    """Write this archive's files, in place of its earlier ones under that name. Returns the rows in each."""
    if not (person := person.strip()) or not person.isprintable():
        raise BacktrailError("The name must be one line of text, such as alice.")
    try:
        import pyarrow
        from pyarrow import parquet
    except ImportError as error:
        raise BacktrailError(
            "Writing Parquet needs pyarrow. Install it beside Backtrail, or install Backtrail with its `parquet` extra."
        ) from error
    db.create_function("key_of", -1, _key_of, deterministic=True)
    db.create_function("folder_name", 1, _folder_name, deterministic=True)
    archive_id = str(get_meta(db, "basis")).split()[0]
    name = f"{re.sub(r'[^A-Za-z0-9]+', '-', person)[:40]}-{_key_of(archive_id, person):016x}".lstrip("-")
    written = {}
    try:
        for table, query in _QUERIES.items():
            cursor = db.execute(query, {"person": person})
            schema = pyarrow.schema([(column, _TYPES.get(column, "int64")) for column, *_ in cursor.description])
            path = folder / table / f"{name}.parquet"
            path.parent.mkdir(parents=True, exist_ok=True)
            # Others may be reading the folder.
            aside, written[path] = path.with_suffix(".part"), 0
            with aside.open("wb") as file, parquet.ParquetWriter(file, schema, compression="zstd") as writer:
                for columns in _batches(cursor):
                    writer.write_table(pyarrow.table(columns, schema=schema))
                    written[path] += len(columns[0])
            aside.replace(path)
        # A team may have added reports of its own.
        if not (folder / REPORTS).exists():
            (folder / REPORTS).write_bytes(files("backtrail.export").joinpath(REPORTS).read_bytes())
    except OSError as error:
        raise BacktrailError(f"Cannot write to {folder}: {error.strerror}.") from error
    return written


def _batches(cursor: sqlite3.Cursor) -> Iterator[list[tuple[Any, ...]]]:
    while rows := cursor.fetchmany(_BATCH_ROWS):
        yield list(zip(*rows, strict=True))


def _key_of(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(ascii(parts).encode()).digest()[:8]) >> 1


def _folder_name(project: str | None) -> str | None:
    # A Windows path splits at both kinds of slash.
    return project and PureWindowsPath(project).name
