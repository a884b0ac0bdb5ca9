"""The full-text search tables: NAME_fts, and NAME_fts_spaced for text that has no word breaks."""

import sqlite3

from backtrail.index.word_breaks import needs_spacing, spaced
from backtrail.parser import Table

_TOKENIZER = "unicode61 remove_diacritics 2"
# Merging less often saves a third of the time of a large load, and leaves no free pages behind.
_TUNING = {"hashsize": 4 << 20, "automerge": 16, "crisismerge": 48}


def create_search(db: sqlite3.Connection, table: Table) -> None:
    name, fts, content, columns = table.name, f"{table.name}_fts", table.name, _columns(table)
    if table.search_json:
        content = f"{fts}_text"
        db.execute(f"create view {content} (rowid, {columns}) as select rowid, {_text(table)} from {name}")
    db.execute(f"""create virtual table {fts} using fts5({columns}, tokenize='{_TOKENIZER}', content="{content}")""")
    db.executemany(f"insert into {fts} ({fts}, rank) values (?, ?)", _TUNING.items())
    db.execute(f"create virtual table {fts}_spaced using fts5(text, tokenize='{_TOKENIZER}', content='', columnsize=0)")


def watch_rewording(db: sqlite3.Connection, table: Table) -> None:
    """Note the text that a row had when it was indexed, which FTS5 needs in order to take it out."""
    name, columns = table.name, _columns(table)
    db.execute(f"create temp table if not exists {name}_reworded (id integer primary key, {columns})")
    db.execute(f"""
        create temp trigger if not exists {name}_is_reworded after update of {columns} on {name}
        when ({_text(table, "old.")}) is not ({_text(table, "new.")})
            and old.rowid not in (select id from {name}_reworded)
        begin insert into {name}_reworded values (old.rowid, {_text(table, "old.")}); end""")
    db.execute(f"""
        create temp trigger if not exists {name}_is_removed after delete on {name}
        when old.rowid not in (select id from {name}_reworded)
        begin insert into {name}_reworded values (old.rowid, {_text(table, "old.")}); end""")


def update_search(db: sqlite3.Connection, table: Table) -> None:
    """Index new and reworded rows in bulk, which is several times quicker than triggers that do it row by row."""
    name, fts, columns = table.name, f"{table.name}_fts", _columns(table)
    last = db.execute(f"select coalesce(max(id), 0) from {fts}_docsize").fetchone()[0]
    if db.execute(f"select 1 from {name}_reworded").fetchone():
        db.execute(
            f"insert into {fts} ({fts}, rowid, {columns}) select 'delete', * from {name}_reworded where id <= {last}"
        )
        _add(db, table, f"rowid in (select id from {name}_reworded where id <= {last})")
        db.execute(f"delete from {name}_reworded")
    if db.execute(f"select coalesce(max(rowid), 0) from {name}").fetchone()[0] > last:
        _add(db, table, f"rowid > {last}")


def clear_old_words(db: sqlite3.Connection, table: Table) -> None:
    """As `update_search`, and drop the words of reworded rows, which FTS5 otherwise only marks as deleted."""
    name, fts = table.name, f"{table.name}_fts"
    old_texts = db.execute(f"select {_as_bytes(table)} from {name}_reworded").fetchall()
    update_search(db, table)
    db.execute(f"insert into {fts} ({fts}) values ('optimize')")
    if any(needs_spacing(text) for (text,) in old_texts):
        db.execute(f"insert into {fts}_spaced ({fts}_spaced) values ('delete-all')")
        _add_spaced(db, table, "true")


def _add(db: sqlite3.Connection, table: Table, condition: str) -> None:
    name, columns = table.name, _columns(table)
    rows = f"select rowid, {_text(table)} from {name} where {condition} order by rowid"
    db.execute(f"insert into {name}_fts (rowid, {columns}) {rows}")
    _add_spaced(db, table, condition)


def _add_spaced(db: sqlite3.Connection, table: Table, condition: str) -> None:
    name = table.name
    found = db.execute(f"select rowid, {_as_bytes(table)} from {name} where {condition}")
    unspaced = [rowid for rowid, text in found if needs_spacing(text)]
    # A reworded row keeps its old words in the spaced index, so a search checks what it finds there against the row.
    texts = db.execute(
        f"select rowid, {_text(table)} from {name} where rowid in (select value from json_each(?)) order by 1",
        [str(unspaced)],
    )
    db.executemany(
        f"insert into {name}_fts_spaced (rowid, text) values (?, ?)",
        ((rowid, spaced("\n".join(str(part) for part in parts if part is not None))) for rowid, *parts in texts),
    )


def _as_bytes(table: Table) -> str:
    joined = " || ".join(f"coalesce({column}, '')" for column in table.search + table.search_json)
    return f"cast({joined} as blob)"


def _columns(table: Table) -> str:
    return ", ".join(table.search + table.search_json)


def _text(table: Table, row: str = "") -> str:
    # JSON writes a line break as \n, whose n would stick to the next word.
    unescaped = r"replace(replace(replace({}, '\\', '\ '), '\n', ' '), '\t', ' ')"
    plain = [row + column for column in table.search]
    return ", ".join([*plain, *(unescaped.format(row + column) for column in table.search_json)])
