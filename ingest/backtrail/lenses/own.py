"""Users' own lenses, from a YAML file in the data folder. A fault costs the lens that has it, and no other."""

import json
import re
import sqlite3
from collections import Counter
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from backtrail.errors import BacktrailError
from backtrail.lenses.definitions import GRADES, Lens, built_in_lenses
from backtrail.lenses.metadata import DATABASE
from backtrail.places import DataFolder

GROUP = "Your own"
_LARGEST_FILE = 1_000_000
_NAME = re.compile(r"[a-z][a-z0-9_-]*")
_TEXTS = ("title", "sql", "description", "group", "totals", "empty")
_MAPPINGS_OF_TEXT = ("grades", "links", "worth_a_look")
_LISTS_OF_TEXT = ("not_measured", "essential")
_KEYS = (*_TEXTS, *_MAPPINGS_OF_TEXT, *_LISTS_OF_TEXT, "chart")


class OwnLenses(NamedTuple):
    lenses: dict[str, Lens]
    # One sentence for each lens that was left out, or for the whole file.
    faults: list[str]


def own_lenses(folder: DataFolder) -> OwnLenses:
    try:
        with folder.lenses.open("rb") as file:
            return _loaded(folder.lenses, file.read(_LARGEST_FILE + 1))
    except FileNotFoundError:
        return OwnLenses({}, [])
    except OSError as error:
        return OwnLenses({}, [f"{folder.lenses} could not be read: {error.strerror}."])


@lru_cache(maxsize=4)
def _loaded(path: Path, content: bytes) -> OwnLenses:
    # Every parser is loaded for this, which those without a file of lenses need not wait for.
    from backtrail.index.schema import create_schema
    from backtrail.parser.registry import installed_parsers

    try:
        definitions = _definitions(content)
    except BacktrailError as error:
        return OwnLenses({}, [f"{path} was not loaded: {error}."])
    own = OwnLenses({}, [])
    with closing(sqlite3.connect(":memory:")) as empty_index:
        create_schema(empty_index, installed_parsers())
        for name, definition in definitions.items():
            try:
                _check_name(empty_index, name)
                own.lenses[name] = _checked_sql(empty_index, _lens(name, definition))
            except BacktrailError as error:
                own.faults.append(f"The lens {name} in {path} was left out: {error}.")
    return own


def _definitions(content: bytes) -> dict[Any, Any]:
    if len(content) > _LARGEST_FILE:
        raise BacktrailError("it is larger than 1 MB")
    tree: Any
    try:
        definitions, tree = yaml.safe_load(content), yaml.compose(content, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}" if error.problem_mark else "it"
        raise BacktrailError(f"{line} is not valid YAML ({error.problem})") from error
    except yaml.YAMLError as error:
        raise BacktrailError("it is not text in UTF-8 or UTF-16") from error
    except (ValueError, RecursionError) as error:
        raise BacktrailError(f"it is not valid YAML ({error})") from error
    # The lenses may stand at the top, or where metadata.yml has them.
    for key in "databases", DATABASE, "queries":
        if isinstance(definitions, dict) and list(definitions) == [key]:
            definitions, tree = definitions[key], tree.value[0][1]
    if definitions is None:
        return {}
    if not isinstance(definitions, dict) or isinstance(definitions.get("sql"), str):
        raise BacktrailError("it must give each lens a name, with its title and sql indented below")
    # YAML lets the second of two equal names replace the first without a word.
    if twice := [name for name, uses in Counter(key.value for key, _ in tree.value).items() if uses > 1]:
        raise BacktrailError(f"it has two lenses called {twice[0]}")
    return definitions


def _check_name(db: sqlite3.Connection, name: object) -> None:
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise BacktrailError("a name takes small letters, digits, - and _, and starts with a letter")
    if name == "all" or name.replace("_", "-") in built_in_lenses():
        raise BacktrailError("a built-in lens has that name")
    if db.execute("select 1 from pragma_table_list where name = ?", [name.replace("-", "_")]).fetchone():
        raise BacktrailError("a table has that name")


def _lens(name: str, definition: object) -> Lens:
    if not isinstance(definition, dict) or not (definition.get("title") and definition.get("sql")):
        raise BacktrailError("it needs a title and sql")
    given = {key: value for key, value in definition.items() if value is not None}
    for key, value in given.items():
        if key not in _KEYS:
            raise BacktrailError(f"{key} is not a key of a lens, which are {', '.join(_KEYS)}")
        _check_type(key, value)
    for column, grade in given.get("grades", {}).items():
        if grade.partition(":")[0].strip() not in GRADES:
            raise BacktrailError(f"the grade of {column} must start with one of {', '.join(GRADES)}")
    for column, address in given.get("links", {}).items():
        if not re.match(r"/(?![/\\])", address):
            raise BacktrailError(
                f"the link of {column} must be an address within the site, such as /backtrail/sessions"
            )
    given |= {key: given[key].strip().rstrip(";") for key in ("sql", "totals") if key in given}
    if not given.get("grades"):
        given["not_measured"] = [*given.get("not_measured", []), "This lens of your own grades none of its figures."]
    return Lens(name, **{"group": GROUP, **given}, own=True)


def _check_type(key: str, value: Any) -> None:
    hint = "(quote a text that holds a colon)"
    if key in _TEXTS and not isinstance(value, str):
        raise BacktrailError(f"{key} must be text {hint}")
    if key in _LISTS_OF_TEXT and not (isinstance(value, list) and all(isinstance(line, str) for line in value)):
        raise BacktrailError(f"{key} must be a list of texts {hint}")
    if key in _MAPPINGS_OF_TEXT and not (
        isinstance(value, dict) and all(isinstance(text, str) for text in (*value, *value.values()))
    ):
        raise BacktrailError(f"{key} must give a text for each name {hint}")
    if key == "chart":
        try:
            written = json.dumps(value, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise BacktrailError("its chart holds a value that JSON cannot, such as an unquoted date") from error
        if not isinstance(value, dict) or '"url":' in written:
            raise BacktrailError("its chart must be a Vega-Lite spec with no url in it")


def _checked_sql(db: sqlite3.Connection, lens: Lens) -> Lens:
    """Compiles each query and runs none. Only a SELECT can stand inside another, so none can write or attach."""
    values = lens.values({})
    queries = {"sql": lens.sql, "totals": lens.totals, "worth_a_look": lens.worth_a_look.get("sql")}
    for key, sql in queries.items():
        if not sql:
            continue
        whole = sql if key == "sql" else lens.followed_by(sql)
        try:
            db.execute(f"explain {whole}", values)
        except (sqlite3.Error, ValueError) as error:
            raise BacktrailError(f"its {key} cannot be run ({str(error).rstrip('.')})") from error
        try:
            db.execute(f"explain select * from (\n{whole}\n)", values)
        except sqlite3.Error as error:
            raise BacktrailError(f"its {key} must be one SELECT, since lenses only read") from error
    return lens
