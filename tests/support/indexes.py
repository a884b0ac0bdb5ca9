"""An index's content in a form that can be compared with another's."""

import zlib

from backtrail.index.database import read_index

# These say when and in what steps files were seen, which is not meant to be the same.
_HISTORY_TABLES = {"meta", "journal"}
_HISTORY_COLUMNS = {"first_seen", "modified_at", "verified_at"}


def content_of(folder):
    """Every table's rows, with each row id replaced by the place in a file that it stands for."""
    with read_index(folder) as db:
        names = [name for (name,) in db.execute("select name from pragma_table_list where type = 'table'")]
        tables = [name for name in names if not name.startswith("sqlite_") and name not in _HISTORY_TABLES]
        content = {table: sorted(map(repr, _rows(db, table))) for table in tables}
        for (fts,) in db.execute("select name from pragma_table_list where type = 'virtual'").fetchall():
            db.execute(f"create virtual table temp.{fts}_words using fts5vocab(main, {fts}, row)")
            content[fts] = list(map(tuple, db.execute(f"select * from {fts}_words")))
        return content


def _numbered(db, table):
    return bool(
        db.execute("select 1 from pragma_table_info(?) where name = 'id' and type = 'INTEGER'", [table]).fetchone()
    )


def _rows(db, table, follow=True):
    links = {link["from"]: link["table"] for link in db.execute(f"pragma foreign_key_list({table})")}
    meanings = {
        column: _meanings(db, other)
        for column, other in links.items()
        if _numbered(db, other) and (follow or other == "sources")
    }
    skipped = {column for column, other in links.items() if _numbered(db, other)} - set(meanings) | _HISTORY_COLUMNS
    skipped |= {"id"} if _numbered(db, table) else set()
    for row in map(dict, db.execute(f"select * from {table}")):
        yield {k: meanings[k].get(v) if k in meanings else v for k, v in row.items() if k not in skipped}


def _meanings(db, table):
    if table == "sources":
        return {row["id"]: (row["path"], row["version"]) for row in db.execute("select * from sources")}
    ids = [row["id"] for row in db.execute(f"select * from {table}")]
    return dict(zip(ids, (zlib.crc32(repr(row).encode()) for row in _rows(db, table, follow=False)), strict=True))
