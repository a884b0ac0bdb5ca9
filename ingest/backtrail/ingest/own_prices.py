"""The user's own prices and aliases, from `prices.yml` in the data folder. They are copied into the index."""

import json
import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from backtrail.errors import BacktrailError
from backtrail.index.database import get_meta, set_meta

if TYPE_CHECKING:
    from yaml import Node

_LARGEST_FILE = 200_000
_REQUIRED = ("input", "output")
_FIELDS = (*_REQUIRED, "cache_read", "cache_write_5m", "cache_write_1h", "web_search", "fast_factor")
_AMOUNT = re.compile(r"\$?([0-9]{1,6}(?:\.[0-9]*)?|\.[0-9]+)")


def copy_own_prices(db: sqlite3.Connection, path: Path) -> str | None:
    """Returns what is wrong with the file, if anything. It is then left out whole, and archiving goes on."""
    prices = fault = None
    try:
        with path.open("rb") as file:
            prices = json.dumps(_parsed(file.read(_LARGEST_FILE + 1)), sort_keys=True)
    except FileNotFoundError:
        pass
    except OSError as error:
        fault = f"{path} is not used: it could not be read ({error.strerror})."
    except BacktrailError as error:
        fault = f"{path} is not used: {error}."
    if prices != get_meta(db, "own_prices"):
        # The recipe first, so that a pass that is killed here still works the derived tables out again.
        set_meta(db, derived_recipe=None, own_prices=prices)
    if fault != get_meta(db, "own_prices_fault"):
        set_meta(db, own_prices_fault=fault)
    return fault


def _parsed(content: bytes) -> dict[str, dict[str, Any]]:
    import yaml

    if len(content) > _LARGEST_FILE:
        raise BacktrailError("it is larger than 200 kB")
    try:
        # Nodes keep their lines and their spelling: a model called 4.10 does not become the number 4.1.
        top = yaml.compose(content, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}" if error.problem_mark else "it"
        raise BacktrailError(f"{line} is not valid YAML ({error.problem})") from error
    except yaml.YAMLError as error:
        raise BacktrailError("it is not text in UTF-8 or UTF-16") from error
    except RecursionError as error:
        raise BacktrailError("it is nested too deeply") from error
    sections = dict(_entries(top, "`prices:` or `aliases:`", ("prices", "aliases")))
    prices = {model: _rates(model, node) for model, node in _entries(sections.get("prices"), "`MODEL:` and its rates")}
    aliases, given = {}, dict(_entries(sections.get("aliases"), "`NAME: MODEL`"))
    for name, node in given.items():
        if not isinstance(node.value, str) or not node.value.strip():
            raise _fault(node, f"the alias {name} must name one model")
        if name in prices:
            raise _fault(node, f"{name} has both prices and an alias; keep one")
        aliases[name] = node.value.strip().lower()
        if aliases[name] in given:
            raise _fault(node, f"{name} names {aliases[name]}, which is an alias too; name the model itself")
    return {"prices": prices, "aliases": aliases}


def _entries(node: "Node | None", expected: str, allowed: tuple[str, ...] = ()) -> Iterator[tuple[str, "Node"]]:
    if node is None or node.value == "":
        return
    if not node.tag.endswith(":map"):
        pasted = isinstance(node.value, str) and ":\xa0" in node.value
        raise _fault(node, "type a plain space for the no-break space" if pasted else f"expected {expected}")
    seen = set()
    for key, value in node.value:
        if not isinstance(key.value, str):
            raise _fault(key, f"expected {expected}")
        name = key.value.strip().lower()
        if allowed and name not in allowed:
            hint = "write decimals with a point" if name.isdigit() else f"use {', '.join(allowed)}"
            raise _fault(key, f"{name[:60]!r} means nothing here; {hint}")
        if name in seen:
            raise _fault(key, f"{name} is given twice")
        seen.add(name)
        yield name, value


def _rates(model: str, node: "Node") -> dict[str, float]:
    rates = {}
    for name, value in _entries(node, f"the rates of {model}, such as `input: 3`", _FIELDS):
        amount = _AMOUNT.fullmatch(value.value.strip()) if isinstance(value.value, str) else None
        if not amount:
            raise _fault(value, f"{name} of {model} must be a number from 0 up, written like 0.75")
        rates[name] = float(amount[1])
    if missing := [name for name in _REQUIRED if name not in rates]:
        raise _fault(node, f"{model} has no rate for {' or '.join(missing)}")
    return rates


def _fault(node: "Node", text: str) -> BacktrailError:
    return BacktrailError(f"in line {node.start_mark.line + 1}, {text}")
