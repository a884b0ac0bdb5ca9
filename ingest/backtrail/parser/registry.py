"""The one hook through which every parser is registered."""

import importlib
import pkgutil
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import entry_points
from types import ModuleType

import pluggy

from backtrail import sources
from backtrail.archive.store import File
from backtrail.errors import BacktrailError
from backtrail.parser import Fields, Parser, Row, Source
from backtrail.parser.claims import Claim, Claims, Unit

hookspec = pluggy.HookspecMarker("backtrail")
# No plugin is at fault for these, and the ingest knows what to do about them.
_STORAGE_ERRORS = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


class Hooks:
    @hookspec
    def backtrail_parsers(self) -> Iterable[Parser]:
        """Return the parsers that this plugin adds."""
        return ()


class _Manager(pluggy.PluginManager):
    def parse_hookimpl_opts(self, plugin: object, name: str) -> pluggy.HookimplOpts | None:
        """Inspecting every name in every parser's module would take a twentieth of a short ingest."""
        return super().parse_hookimpl_opts(plugin, name) if name.startswith("backtrail_") else None


class Parsers:
    def __init__(self, parsers: Iterable[Parser], packages: Mapping[str, str]) -> None:
        # The package of each third party's parser, by the parser's name.
        self.packages = packages
        self.all = sorted(parsers, key=lambda parser: (parser.settle_order, parser.name))
        self._claims: dict[str, Claims] = {}

    def claims(self, root_kind: str) -> Claims:
        if root_kind not in self._claims:
            self._claims[root_kind] = Claims((claim for parser in self.all for claim in parser.claims), root_kind)
        return self._claims[root_kind]

    def claim_of(self, file: File) -> Claim | None:
        return self.claims(file.root_kind).of_file(file.name)

    def reading(self, claim: Claim) -> list[Parser]:
        return [parser for parser in self.all if claim in parser.claims]

    def blaming(self, parser: Parser) -> AbstractContextManager[None]:
        """Within it, a fault of a third party's parser becomes a message that names its package."""
        return _blaming(self.packages[parser.name]) if parser.name in self.packages else nullcontext()


def built_in_parsers() -> list[Parser]:
    names = [module.name for module in pkgutil.iter_modules(sources.__path__, f"{sources.__name__}.")]
    return _parsers_of(map(importlib.import_module, [*names, "backtrail.scope.parser"]))


@cache
def installed_parsers() -> Parsers:
    parsers = built_in_parsers()
    packages = {}
    for entry in entry_points(group="backtrail"):
        package = entry.dist.name if entry.dist else entry.name
        with _blaming(package):
            added = _parsers_of([entry.load()])
            if not added:
                raise BacktrailError(f"{entry.value} has no backtrail_parsers under @hookimpl that returns a parser")
            for parser in added:
                _refuse_clash(parser, parsers)
                parsers.append(replace(parser, parse=partial(_copied_rows, parser)))
                packages[parser.name] = package
    return Parsers(parsers, packages)


def _parsers_of(plugins: Iterable[ModuleType]) -> list[Parser]:
    manager = _Manager("backtrail")
    manager.add_hookspecs(Hooks)
    for plugin in plugins:
        manager.register(plugin)
    return [parser for parsers in manager.hook.backtrail_parsers() for parser in parsers]


def _copied_rows(parser: Parser, record: Fields, source: Source) -> Iterator[Row]:
    """Rows wait before they are written, and a plugin may fill one dictionary again and again."""
    for table, values in parser.parse(record, source):
        yield table, dict(values)


def _refuse_clash(parser: Parser, others: list[Parser]) -> None:
    """A file has one claim, so a second claim on it could take it from the parser that reads it now."""
    if any(other.name == parser.name for other in others):
        raise BacktrailError(f"there is a parser called {parser.name} already")
    taken = [claim for other in others for claim in other.claims]
    for claim in set(parser.claims).difference(taken):
        if isinstance(claim.globs, str):
            raise BacktrailError(f"the globs of {claim.kind} must be a tuple, such as ({claim.globs!r},)")
        claims = Claims(taken, claim.root)
        for glob in claim.globs:
            if (rival := claims.of_file(glob)) and rival.unit is not Unit.BYTES:
                raise BacktrailError(f"{glob} is claimed as {rival.kind} already, and that Claim must be shared")


@contextmanager
def _blaming(package: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _STORAGE_ERRORS:
            raise
        cause = str(error) if isinstance(error, BacktrailError) else f"{type(error).__name__}: {error}"
        raise BacktrailError(
            f"The plugin {package} is broken: {cause}. Fix or uninstall it; the archive is unharmed."
        ) from error
