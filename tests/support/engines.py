"""Running the team reports on DuckDB and on ClickHouse."""

import json
import re
from contextlib import chdir, contextmanager

import pytest

ENGINES = ("duckdb", "chdb")


@contextmanager
def engine(name, folder):
    """Gives a function from SQL to rows, as dicts."""
    module = pytest.importorskip("chdb.session" if name == "chdb" else name)

    def run(sql):
        if name == "chdb":
            return [json.loads(line) for line in db.query(sql, "JSONEachRow").bytes().splitlines()]
        cursor = db.execute(sql)
        return [dict(zip([column[0] for column in cursor.description], row, strict=True)) for row in cursor.fetchall()]

    with chdir(folder):
        db = module.Session() if name == "chdb" else module.connect()
        try:
            yield run
        finally:
            db.close()


def statements(folder):
    """Each statement of the shipped file, with the comment just above it."""
    for statement in (folder / "team_reports.sql").read_text().split(";\n")[:-1]:
        yield "".join(re.findall(r"(?m)^-- (.*)\nselect", statement)), statement
