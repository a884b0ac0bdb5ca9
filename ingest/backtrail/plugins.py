"""The one hook through which every parser is registered."""

import importlib
import pkgutil
from collections.abc import Iterable
from functools import cache

import pluggy

from backtrail import sources
from backtrail.claims import Claim, Claims
from backtrail.parser import Parser

hookspec = pluggy.HookspecMarker("backtrail")


class Hooks:
    @hookspec
    def backtrail_parsers(self) -> Iterable[Parser]:
        """Return the parsers that this plugin adds."""
        return ()


class Parsers:
    def __init__(self, parsers: Iterable[Parser]) -> None:
        self.all = sorted(parsers, key=lambda parser: (parser.settle_order, parser.name))
        self._claims: dict[str, Claims] = {}

    def claims(self, root_kind: str) -> Claims:
        if root_kind not in self._claims:
            self._claims[root_kind] = Claims((claim for parser in self.all for claim in parser.claims), root_kind)
        return self._claims[root_kind]

    def reading(self, claim: Claim) -> list[Parser]:
        return [parser for parser in self.all if claim in parser.claims]


@cache
def installed_parsers() -> Parsers:
    manager = pluggy.PluginManager("backtrail")
    manager.add_hookspecs(Hooks)
    for module in pkgutil.iter_modules(sources.__path__, f"{sources.__name__}."):
        manager.register(importlib.import_module(module.name))
    manager.load_setuptools_entrypoints("backtrail")
    return Parsers(parser for parsers in manager.hook.backtrail_parsers() for parser in parsers)
