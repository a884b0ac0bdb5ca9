"""Every lens by its name: the built-in ones, and the user's own, which are checked as they are loaded."""

import json
import re
import sqlite3
from collections import Counter
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from string import Formatter
from typing import Any, NamedTuple

from backtrail.errors import BacktrailError
from backtrail.lenses.answers import FIRST, figures_named
from backtrail.lenses.definitions import COUNT_OF_ROWS, GRADES, LEVELS, QUOTED_OR_COMMENT, Lens, built_in_lenses
from backtrail.lenses.metadata import DATABASE
from backtrail.parser.user_yaml import LARGEST, read_yaml
from backtrail.places import DataFolder

_OWN_GROUP = "Your own"
_NAME = re.compile(r"[a-z][a-z0-9_-]*")
_TEXTS = ("title", "sql", "answer", "description", "group", "totals", "looks_at", "empty", "no_data")
_MAPPINGS_OF_TEXT = ("grades", "headings", "links", "worth_a_look")
_LISTS_OF_TEXT = ("not_measured", "essential")
_KEYS = (*_TEXTS, *_MAPPINGS_OF_TEXT, *_LISTS_OF_TEXT, "chart", "whole_sessions")


def all_lenses(folder: DataFolder) -> dict[str, Lens]:
    return built_in_lenses() | _own_lenses(folder).lenses


def lens_faults(folder: DataFolder) -> list[str]:
    """Why some of the user's own lenses are missing from `all_lenses`."""
    return _own_lenses(folder).faults


def find_lens(folder: DataFolder, name: str) -> Lens:
    lenses = all_lenses(folder)
    if lens := lenses.get(name) or lenses.get(name.replace("_", "-")):
        return lens
    faults = lens_faults(folder)
    if own_fault := next((fault for fault in faults if fault.startswith(f"The lens {name} ")), None):
        raise BacktrailError(own_fault)
    raise BacktrailError(
        " ".join([*faults, f"There is no lens called {name}. There are: {', '.join(sorted(lenses))}."])
    )


class _OwnLenses(NamedTuple):
    lenses: dict[str, Lens]
    # One sentence for each lens that was left out, or for the whole file.
    faults: list[str]


def _own_lenses(folder: DataFolder) -> _OwnLenses:
    """A fault costs the lens that has it, and no other."""
    try:
        with folder.lenses.open("rb") as file:
            return _loaded(folder.lenses, file.read(LARGEST + 1))
    except FileNotFoundError:
        return _OwnLenses({}, [])
    except OSError as error:
        return _OwnLenses({}, [f"{folder.lenses} could not be read: {error.strerror}."])


@lru_cache(maxsize=4)
def _loaded(path: Path, content: bytes) -> _OwnLenses:
    # Every parser is loaded for this, which those without a file of lenses need not wait for.
    from backtrail.derived.runner import create_derived
    from backtrail.index.schema import create_schema
    from backtrail.parser.registry import installed_parsers

    try:
        definitions = _definitions(content)
    except BacktrailError as error:
        return _OwnLenses({}, [f"{path} was not loaded: {error}."])
    own = _OwnLenses({}, [])
    with closing(sqlite3.connect(":memory:")) as empty_index:
        create_schema(empty_index, installed_parsers())
        create_derived(empty_index)
        for name, definition in definitions.items():
            try:
                _check_name(empty_index, name)
                own.lenses[name] = _checked_sql(empty_index, _lens(name, definition))
            except BacktrailError as error:
                own.faults.append(f"The lens {name} in {path} was left out: {error}.")
    return own


def _definitions(content: bytes) -> dict[Any, Any]:
    definitions, tree = read_yaml(content)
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
    given |= {key: _without_its_end(given[key]) for key in ("sql", "totals", "looks_at") if key in given}
    if "worth_a_look" in given:
        given["worth_a_look"] = _checked_look(given["worth_a_look"])
    if not given.get("grades"):
        given["not_measured"] = [*given.get("not_measured", []), "This lens of your own grades none of its figures."]
    return Lens(name, **{"group": _OWN_GROUP, **given}, own=True)


def _without_its_end(sql: str) -> str:
    """A semicolon or a comment at the end would break the query that this one is put into."""
    blanked = QUOTED_OR_COMMENT.sub(lambda found: (" " if found[0][0] in "-/" else "x") * len(found[0]), sql)
    return sql[: len(blanked.rstrip("; \t\r\n"))].strip()


def _checked_look(entry: dict[str, str]) -> dict[str, str]:
    if unknown := entry.keys() - {"level", "text", "one", "sql"}:
        raise BacktrailError(f"{min(unknown)} is not a key of worth_a_look, which are level, text, one, sql")
    if entry.get("level") not in LEVELS:
        raise BacktrailError(f"the level of its worth_a_look must be one of {', '.join(LEVELS)}")
    if not entry.get("text"):
        raise BacktrailError('its worth_a_look needs a text, such as "{n} rows"')
    return entry | {"sql": _without_its_end(entry.get("sql", COUNT_OF_ROWS))}


def _check_wording(entry: dict[str, str], columns: list[str]) -> None:
    if "n" not in columns:
        raise BacktrailError("the sql of its worth_a_look must select a column called n")
    for key in entry.keys() & {"text", "one"}:
        try:
            named = {name for _, name, _, _ in Formatter().parse(entry[key]) if name is not None}
            if unknown := named - set(columns):
                raise BacktrailError(f"its worth_a_look names {{{min(unknown)}}}, which its sql does not select")
            entry[key].format(**dict.fromkeys(columns, 1))
        except (ValueError, LookupError) as error:
            raise BacktrailError(f"the {key} of its worth_a_look cannot be filled in ({error})") from error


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
    if key == "whole_sessions" and not isinstance(value, bool):
        raise BacktrailError("whole_sessions must be true or false")
    if key == "chart":
        try:
            written = json.dumps(value, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise BacktrailError("its chart holds a value that JSON cannot, such as an unquoted date") from error
        if not isinstance(value, dict) or '"url":' in written:
            raise BacktrailError("its chart must be a Vega-Lite spec with no url in it")


def _checked_sql(db: sqlite3.Connection, lens: Lens) -> Lens:
    """Compiles each query and reads no row. Only a SELECT can stand inside another, so none can write or attach."""
    values = lens.values({})
    queries = {"sql": lens.sql, "totals": lens.totals, "worth_a_look": lens.worth_a_look.get("sql")}
    queries["looks_at"] = f"select 1 from {lens.looks_at}"
    if not re.match(r"(?i)\w+(\s+where\b|$)", lens.looks_at):
        raise BacktrailError("its looks_at must be the name of a table, with or without a where")
    columns: dict[str, list[str]] = {}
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
        if key == "worth_a_look" or (key != "looks_at" and lens.answer != Lens.answer):
            cursor = db.execute(f"select * from (\n{whole}\n) limit 0", values)
            columns[key] = [column[0] for column in cursor.description]
    if lens.worth_a_look:
        _check_wording(lens.worth_a_look, columns["worth_a_look"])
    known = {"rows", *columns.get("totals", ()), *(FIRST + column for column in columns.get("sql", ()))}
    if unknown := figures_named(lens.answer) - known:
        raise BacktrailError(f"its answer names {{{min(unknown)}}}, which is not one of {', '.join(sorted(known))}")
    return lens
