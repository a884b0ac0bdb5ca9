"""The index as Datasette's own pages read it."""

import asyncio
import re
import sqlite3
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

from datasette.database import Database

from backtrail.places import DataFolder

T = TypeVar("T")
# The key of the table being paged through, as SQL.
paging_key: ContextVar[str | None] = ContextVar("paging_key", default=None)
_ORDERED_BY_ONE_COLUMN = re.compile(r"(order by [^\s,]+(?: desc)?)( limit \d+)$")
_WHOLE_TABLE_BY_TIME = re.compile(r"select [\w, \[\]]+ from (?P<table>\w+) order by timestamp desc, \w+ limit \d+")


class IndexDatabase(Database):  # type: ignore[misc]
    def __init__(self, datasette: Any, folder: DataFolder) -> None:
        super().__init__(datasette, str(folder.index))
        self._file = folder.index
        self._thread = threading.local()

    def connect(self, write: bool = False) -> sqlite3.Connection:
        # Datasette puts the path into the URI as it is, and so opens another file if it holds # or ?.
        return sqlite3.connect(f"{self._file.as_uri()}?mode=ro", uri=True, check_same_thread=False)

    async def execute_fn(self, fn: Callable[[sqlite3.Connection], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self.ds.executor, lambda: fn(self._connection()))

    async def execute(self, sql: str, params: Any = None, truncate: bool = False, **options: Any) -> Any:
        # Datasette breaks ties by the key on every page but the first, so rows that tie there are lost or repeated.
        if truncate and (key := paging_key.get()):
            sql = _ORDERED_BY_ONE_COLUMN.sub(lambda found: f"{found[1]}, {key}{found[2]}", sql)
            sql = await self._by_time_index(sql)
        return await super().execute(sql, params, truncate, **{**options, "log_sql_errors": False})

    async def _by_time_index(self, sql: str) -> str:
        """Given a tie-break, SQLite would rather sort a whole table than read the end of its index on time."""
        if found := _WHOLE_TABLE_BY_TIME.fullmatch(sql):
            index = f"{found['table']}_by_timestamp"
            if (await super().execute("select 1 from sqlite_master where name = ?", [index])).rows:
                return f"{sql[: found.end('table')]} indexed by {index}{sql[found.end('table') :]}"
        return sql

    def _connection(self) -> sqlite3.Connection:
        """An index that was damaged or deleted comes back as another file, which an old connection would never see."""
        inode = self._file.stat().st_ino
        if getattr(self._thread, "inode", None) != inode:
            if hasattr(self._thread, "db"):
                self._thread.db.close()
            self._thread.db, self._thread.inode = self.connect(), inode
            self.ds._prepare_connection(self._thread.db, self.name)
        db: sqlite3.Connection = self._thread.db
        return db
