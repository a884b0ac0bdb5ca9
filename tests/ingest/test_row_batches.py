import sqlite3

from hypothesis import example, given
from hypothesis import strategies as st

from backtrail.index.upserts import POSITION_COLUMNS, Inserts
from backtrail.ingest.row_batches import merge_repeats
from backtrail.parser import Table

TABLE = Table("t", ("key",), prefer=("source_rank", "-worth", "source_line"), largest=("most",), smallest=("least",))
GIVEN = ("key", "worth", "most", "least", "text")
SMALL = st.integers(0, 3)
ROW = st.tuples(SMALL, SMALL, SMALL, *[SMALL | st.none()] * 4, st.text("ab", max_size=2))


def stored(rows):
    db = sqlite3.connect(":memory:")
    columns = ["source_id", *POSITION_COLUMNS, *GIVEN]
    db.executescript(f"create table sources (id, rank); create table t ({', '.join(columns)}, unique (key))")
    db.executemany(Inserts(TABLE, columns, GIVEN).upsert(1), [(1, *row) for row in rows])
    return db.execute("select * from t").fetchall()


def merged(rows):
    placed = [(row[:3], dict(zip(GIVEN, row[3:], strict=True))) for row in rows]
    return [(*position, *values.values()) for position, values in merge_repeats(TABLE, placed)]


@example([(0, 0, 0, 1, None, None, None, "a"), (0, 0, 1, 1, None, None, None, "b")])
@given(st.lists(ROW, min_size=1, max_size=8))
def test_merging_first_stores_what_the_upserts_would(rows):
    assert stored(merged(rows)) == stored(rows)


def test_repeats_become_one_row():
    rows = [(1, 0, 0, "k", 1, 5, 5, "first"), (2, 9, 0, "k", 2, None, 7, "fuller"), (3, 19, 0, "k", 2, 6, 4, "last")]
    assert merged(rows) == [(2, 9, 0, "k", 2, 6, 4, "fuller")]
