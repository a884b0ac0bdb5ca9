"""Every use of what Datasette does not document, each with its reason. Check them before raising its version.

Our templates depend on it too: `table.html`, `row.html` and `query.html` read the variables that Datasette gives its
own, and the SQL editor is its `_codemirror.html` and `_codemirror_foot.html`.
"""

import asyncio
import re
import sqlite3
import threading
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, TypeVar

from datasette import Request, Response
from datasette.database import Database, QueryInterrupted
from datasette.filters import Filters
from datasette.plugins import pm
from datasette.renderer import json_renderer
from datasette.utils import (
    CustomRow,
    InvalidSql,
    await_me_maybe,
    escape_sqlite,
    path_from_row_pks,
    path_with_format,
    path_with_replaced_args,
    validate_sql_select,
)
from datasette.utils.asgi import AsgiStream, Base400
from datasette.views import table as table_module
from datasette.views.base import DatasetteError
from datasette.views.database import DatabaseView, MagicParameters
from datasette.views.table import TableView
from markupsafe import Markup

from backtrail.errors import BacktrailError
from backtrail.index.database import OutdatedIndex, is_outdated
from backtrail.lenses.metadata import DATABASE
from backtrail.places import DataFolder
from datasette_backtrail.server.asgi import Send

__all__ = [
    "AsgiStream",  # A Response must hold its whole body, and a CSV export can be gigabytes.
    "escape_sqlite",  # Our clauses go into Datasette's SQL, and name columns as it does.
    "json_renderer",  # A lens takes `_shape` and `_nl` exactly as a table does.
    "path_from_row_pks",  # A row's address must be the one that Datasette's row page parses.
    "path_with_format",  # This and the next change an address as Datasette's own links do.
    "path_with_replaced_args",
]

T = TypeVar("T")
# The key of the table being paged through, as SQL.
_paging_key: ContextVar[str | None] = ContextVar("paging_key", default=None)
# The columns of the table or view in hand, each with its declared type.
_column_types: ContextVar[Mapping[str, str] | None] = ContextVar("column_types", default=None)
_COMPARISONS = ("exact", "not", "gt", "gte", "lt", "lte", "in", "notin")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.ASCII | re.IGNORECASE)
_ORDERED_BY_ONE_COLUMN = re.compile(r"(order by [^\s,]+(?: desc)?)( limit \d+)$")
_WHOLE_TABLE_BY_TIME = re.compile(r"select [\w, \[\]]+ from (?P<table>\w+) order by timestamp desc, \w+ limit \d+")


def register_plugin(module: Any) -> None:
    """For this process alone: an entry point would put our pages into every Datasette of the environment."""
    # Datasette's handler prints every local variable, and so the text of transcripts, even for a 404.
    pm.set_blocked("datasette.handle_exception")
    if not pm.has_plugin(module.__name__):
        pm.register(module, module.__name__)


class _CheckedFilters(Filters):  # type: ignore[misc]
    """Datasette passes over a lookup that it does not know, and takes an unknown column for a string.

    It also binds numbers as text. SQLite converts those for a column of a numeric type, but what a view computes has
    no type, and so would equal no number and be less than all.
    """

    def build_where_clauses(self, table: str) -> tuple[list[str], dict[str, object]]:
        clauses, values = super().build_where_clauses(table)
        if (types := _column_types.get()) is None:
            return clauses, values
        for column, lookup, _ in self.selections():
            if column not in types:
                raise BacktrailError(f"{table} has no column called {column} to filter by.")
            if lookup not in self._filters_by_key:
                known = ", ".join(self._filters_by_key)
                raise BacktrailError(f"There is no comparison called {lookup}. Choose from: {known}.")
        for place, (column, lookup, _) in enumerate(self.selections()):
            for name in re.findall(r":(p\d+)\b", clauses[place]) if lookup in _COMPARISONS else ():
                is_number = _NUMBER.fullmatch(value := str(values[name]).strip())
                if is_number and types[column] not in ("INTEGER", "REAL", "TEXT"):
                    typed = f"iif(typeof({escape_sqlite(column)}) = 'text', '' || :{name}, 0 + :{name})"
                    clauses[place] = typed.join(re.split(rf":{name}\b", clauses[place]))
                elif value and not is_number and types[column] in ("INTEGER", "REAL"):
                    raise BacktrailError(f"{column} holds numbers. Write one like 1500 or 0.5, not {value}.")
        return clauses, values


# No hook can change a filter's SQL.
table_module.Filters = _CheckedFilters


def filter_by(column_types: Mapping[str, str]) -> None:
    """Name the columns that this request's filters may use."""
    _column_types.set({"rowid": "INTEGER", **column_types})


def explain_error(exception: Exception) -> tuple[int, str] | None:
    """Status and message of an error of Datasette's, since our handler takes the place of its own."""
    if isinstance(exception, Base400):
        message = str(exception.args[0]) if exception.args else ""
        is_unhelpful = message in ("", "404", "Database not found")
        return exception.status, "There is no page at this address." if is_unhelpful else message
    if isinstance(exception, QueryInterrupted) or isinstance(exception.__context__, QueryInterrupted):
        return 400, "The query took too long. Narrow it with a filter."
    if isinstance(exception, DatasetteError):
        message = Markup(exception.message).striptags() if exception.message_is_html else exception.message
        # Datasette gives its default of 500 also for a sort or a filter that does not exist.
        return 400 if exception.status == 500 else exception.status, message
    return None


async def query_view(datasette: Any, request: Request, send: Send) -> Any:
    """Our route hides Datasette's, and a route has no way to pass a request on."""
    return await DatabaseView.as_view(datasette)(request, send)


async def table_view(datasette: Any, request: Request, send: Send, keys: Sequence[str] = ()) -> Any:
    """The same for a table or a canned query. `keys` are the columns that tell the table's rows apart."""
    _paging_key.set(", ".join(map(escape_sqlite, keys)))
    return await TableView.as_view(datasette)(request, send)


async def table_sql(datasette: Any, request: Request) -> tuple[str, dict[str, object]]:
    """A table page's query without its limit, to run once. Datasette's streaming runs it for every 1,000 rows."""
    try:
        answer = await TableView(datasette).data(request)
    except sqlite3.OperationalError as error:
        raise BacktrailError(f"The query could not be run: {error}.") from error
    if isinstance(answer, Response):
        raise BacktrailError(
            "Write a filter as COLUMN=VALUE or COLUMN__LOOKUP=VALUE, and an order as _sort or _sort_desc."
        )
    query = answer[0]["query"]
    return query["sql"].rpartition(" limit ")[0], query["params"]


def check_select(sql: str) -> None:
    """A query's CSV accepts the same SQL as its page."""
    try:
        validate_sql_select(sql)
    except InvalidSql as error:
        raise BacktrailError(f"The query could not be run: {error}.") from error


def prepare_connection(datasette: Any, db: sqlite3.Connection) -> None:
    """Give a connection of ours the SQL functions of Datasette and its plugins. Nothing public runs that hook."""
    datasette._prepare_connection(db, DATABASE)


async def canned_queries(datasette: Any, request: Request) -> dict[str, dict[str, Any]]:
    """Those of metadata.yml and of plugins. Our route and our list of tables replace those that would find them."""
    return dict(await datasette.get_canned_queries(DATABASE, request.actor))


def canned_parameters(datasette: Any, request: Request) -> Mapping[str, object]:
    """A canned query's CSV binds what its page does: the likes of :_now_epoch, and empty text for what is not given."""

    class Parameters(MagicParameters):  # type: ignore[misc]
        def __missing__(self, name: str) -> str:
            return ""

    return Parameters({name: request.args[name] for name in request.args}, request, datasette)


async def plugin_cell(datasette: Any, table: str | None, row: Mapping[str, Any], column: str) -> Any:
    """What a plugin's `render_cell` makes of a value, or None. Datasette's rendered rows do not say whose a cell is."""
    for answer in pm.hook.render_cell(
        row=CustomRow(list(row), row),
        value=row[column],
        column=column.rstrip(" "),  # Spaces tell apart a query's columns of one name.
        table=table,
        database=DATABASE,
        datasette=datasette,
    ):
        if (rendered := await await_me_maybe(answer)) is not None:
            return rendered
    return None


async def plugin_actions(datasette: Any, request: Request, table: str | None) -> list[dict[str, str]]:
    """The links of `table_actions`, or else `database_actions`. Datasette gathers them for two of its pages only."""
    given = {"datasette": datasette, "database": DATABASE, "actor": request.actor, "request": request}
    answers = pm.hook.table_actions(table=table, **given) if table else pm.hook.database_actions(**given)
    return [link for answer in answers for link in await await_me_maybe(answer) or ()]


class IndexDatabase(Database):  # type: ignore[misc]
    """The index as Datasette's own pages read it."""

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
        if truncate and (key := _paging_key.get()):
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
            prepare_connection(self.ds, self._thread.db)
        db: sqlite3.Connection = self._thread.db
        if is_outdated(db):
            raise OutdatedIndex
        return db
