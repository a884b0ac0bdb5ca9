"""The SQL that stores a row, by which it replaces, merges with or yields to another of the same key."""

from collections.abc import Iterable

from backtrail.parser import Table

RowForm = tuple[str, tuple[str, ...]]
"""A table, and the columns that a row gives."""

_FILE_COLUMNS = ("source_id", "home", "project")
POSITION_COLUMNS = ("source_line", "source_offset", "piece")


class Inserts:
    """The statements for rows of one table that give the same columns."""

    def __init__(self, table: Table, columns: list[str], given: tuple[str, ...]) -> None:
        self.table = table
        self.file_columns = [column for column in _FILE_COLUMNS if column in columns and column not in given]
        positions = [column for column in POSITION_COLUMNS if column in columns]
        # The part of a position that the table has columns for.
        self.position_width = len(positions)
        self.columns = [*self.file_columns, *positions, *given]
        self._row = f"({', '.join('?' * len(self.columns))})"
        self._into = f"into {table.name} ({', '.join(self.columns)}) values"
        self._if_new: dict[int, str] = {}
        self._conflict = f"on conflict ({', '.join(table.key)}) do update set {_changes(table, columns)}"

    def if_new(self, row_count: int) -> str:
        """Passes over a row that conflicts or breaks a constraint. It never rolls back, so SQLite copies no pages."""
        if row_count not in self._if_new:
            self._if_new[row_count] = f"insert or ignore {self._into} {', '.join([self._row] * row_count)}"
        return self._if_new[row_count]

    def upsert(self, row_count: int) -> str:
        return f"insert {self._into} {', '.join([self._row] * row_count)} {self._conflict}"


class Layout:
    """The tables that parsers write to, with their columns."""

    def __init__(self, tables: Iterable[Table], columns: dict[str, list[str]]) -> None:
        self.tables = {table.name: table for table in tables}
        self._columns = columns
        self._inserts: dict[RowForm, Inserts] = {}

    def has(self, table: str, given: Iterable[str]) -> bool:
        return table in self._columns and set(given).issubset(self._columns[table])

    def having(self, *columns: str) -> list[str]:
        return [name for name in self.tables if self.has(name, columns)]

    def inserts(self, form: RowForm) -> Inserts:
        if form not in self._inserts:
            name, given = form
            self._inserts[form] = Inserts(self.tables[name], self._columns[name], given)
        return self._inserts[form]


def _changes(table: Table, columns: list[str]) -> str:
    owns = f"({_standing(table, 'excluded')}) <= ({_standing(table, table.name)})"
    merged = dict.fromkeys(table.largest, "max") | dict.fromkeys(table.smallest, "min")
    owned = [column for column in columns if column not in (*table.key, *merged, *table.snapshot, "id")]
    if not merged and not table.snapshot:
        return ", ".join(f"{column} = excluded.{column}" for column in owned) + f" where {owns}"
    extremes = []
    for column, pick in merged.items():
        both = f"{table.name}.{column}, excluded.{column}"
        extremes.append(f"{column} = coalesce({pick}({both}), {both})")
    if table.snapshot:
        new, old = (", ".join(f"coalesce({row}.{c}, -1)" for c in table.snapshot) for row in ("excluded", table.name))
        taken = ", ".join(f"iif(fuller, excluded.{column}, {table.name}.{column})" for column in table.snapshot)
        extremes.append(f"({', '.join(table.snapshot)}) = (select {taken} from (select ({new}) > ({old}) as fuller))")
    owners = ", ".join(f"iif(owns, excluded.{column}, {table.name}.{column})" for column in owned)
    return f"({', '.join(owned)}) = (select {owners} from (select {owns} as owns)), {', '.join(extremes)}"


def _standing(table: Table, row: str) -> str:
    terms = []
    for term in table.prefer:
        if term == "source_rank":
            # Most conflicts are within one file, and need no look-up.
            same_file = f"excluded.source_id = {table.name}.source_id"
            terms.append(f"iif({same_file}, '', (select rank from sources where id = {row}.source_id))")
        else:
            terms.append(f"-{row}.{term[1:]}" if term.startswith("-") else f"{row}.{term}")
    return ", ".join(terms)
