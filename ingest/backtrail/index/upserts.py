"""The SQL that stores a row, by which it replaces, merges with or yields to another of the same key."""

from operator import itemgetter

from backtrail.parser import Table

_FILE_COLUMNS = ("source_id", "home", "project")
POSITION_COLUMNS = ("source_line", "source_offset", "piece")


class Inserts:
    """The statements for rows of one table that give the same columns."""

    def __init__(self, table: Table, columns: list[str], given: tuple[str, ...]) -> None:
        self.table = table
        # The parameters are the file's columns once, then each row's.
        self.file_columns = [column for column in _FILE_COLUMNS if column in columns and column not in given]
        offered = POSITION_COLUMNS + given
        places = [place for place, column in enumerate(offered) if column in columns]
        self.row_columns = [offered[place] for place in places]
        # Of a position and the given values, those that the table has a column for.
        self.stored = itemgetter(*places)
        shared = [f"?{number}" for number in range(1, len(self.file_columns) + 1)]
        self._row = f"({', '.join([*shared, *'?' * len(self.row_columns)])})"
        self._into = f"into {table.name} ({', '.join([*self.file_columns, *self.row_columns])}) values"
        self._conflict = f"on conflict ({', '.join(table.key)}) do update set {_changes(table, columns)}"

    def if_new(self, row_count: int) -> str:
        """Passes over a row that conflicts or breaks a constraint. It never rolls back, so SQLite copies no pages."""
        return f"insert or ignore {self._into} {', '.join([self._row] * row_count)}"

    def upsert(self, row_count: int) -> str:
        return f"insert {self._into} {', '.join([self._row] * row_count)} {self._conflict}"


def _changes(table: Table, columns: list[str]) -> str:
    owns = f"({_standing(table, 'excluded')}) <= ({_standing(table, table.name)})"
    merged = dict.fromkeys(table.largest, "max") | dict.fromkeys(table.smallest, "min")
    owned = [column for column in columns if column not in (*table.key, *merged, "id")]
    if not merged:
        return ", ".join(f"{column} = excluded.{column}" for column in owned) + f" where {owns}"
    extremes = []
    for column, pick in merged.items():
        both = f"{table.name}.{column}, excluded.{column}"
        extremes.append(f"{column} = coalesce({pick}({both}), {both})")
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
