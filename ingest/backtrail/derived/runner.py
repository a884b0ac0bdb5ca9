"""Creating the derived tables, and filling them in the order of their needs."""

import importlib
import json
import re
import sqlite3
from collections.abc import Callable
from functools import cache, partial
from graphlib import TopologicalSorter
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from backtrail.index.database import digest_of_code, get_meta, set_meta
from backtrail.index.schema import columns_of, run_script

_FOLDER = Path(__file__).parent
# What QUARTER stands for in a .sql file: the quarter of an hour in which `timestamp` lies.
_QUARTER = "substr(timestamp, 1, 14) || printf('%02d:00.000Z', substr(timestamp, 15, 2) / 15 * 15)"


class Derivation(NamedTuple):
    needs: tuple[str, ...]
    schema: str
    also_touched: str
    fill: Callable[[sqlite3.Connection], None]

    @property
    def tables(self) -> list[str]:
        return re.findall(r"(?m)^create table (\w+)", self.schema)


def derived_recipe() -> str:
    """What decides the derived rows: the price list, this package and those that it may import."""
    return f"{version('genai-prices')} {digest_of_code('derived', 'index', 'parser')}"


def create_derived(db: sqlite3.Connection) -> None:
    """Make every derived table anew, empty, in place of those that this or an earlier release made."""
    for kind, name in json.loads(get_meta(db, "derived_objects") or "[]"):
        db.execute(f"drop {kind} if exists {name}")
    objects = "select type, name from sqlite_master where sql is not null"
    others = set(db.execute(objects))
    for derivation in derivations():
        run_script(db, derivation.schema)
    created = sorted(set(db.execute(objects)) - others)
    set_meta(db, derived_objects=json.dumps(created), derived_recipe=derived_recipe())


def derive(db: sqlite3.Connection) -> None:
    """Replace the rows of the sessions in `touched_sessions`."""
    for derivation in derivations():
        run_script(db, derivation.also_touched)
    for derivation in derivations():
        for table in derivation.tables:
            column = "id" if table == "sessions" else "session_id"
            # A table without sessions, such as `prices`, keeps itself up to date.
            if column in columns_of(db, table):
                db.execute(f"delete from {table} where {column} in touched_sessions")
        derivation.fill(db)


@cache
def derivations() -> list[Derivation]:
    """Each comes after those that it needs."""
    found = [_from_sql(path) for path in sorted(_FOLDER.glob("*.sql"))]
    for path in sorted([*_FOLDER.glob("[!_]*.py"), *_FOLDER.glob("*/__init__.py")]):
        module = importlib.import_module(f"{__package__}.{path.relative_to(_FOLDER).parts[0].removesuffix('.py')}")
        if module.__name__ != __name__:
            needs, also_touched = getattr(module, "NEEDS", ()), getattr(module, "ALSO_TOUCHED", "")
            found.append(Derivation(needs, module.SCHEMA, also_touched, module.fill))
    filled_by = {table: each for each in found for table in each.tables}
    return list(TopologicalSorter({each: [filled_by[table] for table in each.needs] for each in found}).static_order())


def _from_sql(path: Path) -> Derivation:
    head, _, fill = path.read_text(encoding="utf-8").replace("QUARTER", _QUARTER).partition("\n-- fill:\n")
    schema, _, also_touched = head.partition("\n-- also touched:\n")
    needs = tuple(table for line in re.findall(r"(?m)^-- needs: (.+)", schema) for table in line.split(", "))
    return Derivation(needs, schema, also_touched, partial(run_script, script=fill))
