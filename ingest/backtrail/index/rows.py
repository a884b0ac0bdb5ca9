"""Rows of the index by column name, into SQL and out of it."""

import sqlite3
from collections.abc import Sequence
from typing import Any

Values = dict[str, Any]


def insert_rows(db: sqlite3.Connection, table: str, rows: Sequence[Values]) -> None:
    """Every row names the same columns, in the same order."""
    if rows:
        marks = ", ".join("?" * len(rows[0]))
        db.executemany(
            f"insert into {table} ({', '.join(rows[0])}) values ({marks})", [tuple(row.values()) for row in rows]
        )


def rows(db: sqlite3.Connection, query: str, *values: object) -> list[Values]:
    cursor = db.execute(query, values)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor]
