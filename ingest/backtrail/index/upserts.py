"""The SQL by which a row replaces, merges with or yields to another of the same key."""

from backtrail.parser import Table

FILE_COLUMNS = ("source_id", "home", "project")
POSITION_COLUMNS = ("source_line", "source_offset", "piece")


def upsert(table: Table, columns: list[str], given: tuple[str, ...], row_count: int) -> str:
    """Its parameters are FILE_COLUMNS once, then for each row POSITION_COLUMNS and the given ones."""
    values = {column: f"?{number}" for number, column in enumerate(FILE_COLUMNS, 1) if column in columns}
    for number, column in enumerate(POSITION_COLUMNS + given, 1):
        if column in columns:
            values[column] = f"column{number}"
    row = f"({', '.join('?' * (len(POSITION_COLUMNS) + len(given)))})"
    # The unused first table makes the rows' parameters start at 4, whichever of the file's are wanted.
    return f"""
        with file as (select ?1, ?2, ?3)
        insert into {table.name} ({", ".join(values)})
        select {", ".join(values.values())} from (values {", ".join([row] * row_count)}) where true
        on conflict ({", ".join(table.key)}) do update set {_changes(table, columns)}"""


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
