"""The one hook through which every parser is registered."""

import importlib
import pkgutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import entry_points
from types import ModuleType

import pluggy

from backtrail.archive.store import File
from backtrail.errors import BacktrailError
from backtrail.parser import Fields, Parser, Row, Source
from backtrail.parser.claims import SESSION_ROLES, Claim, Claims, Home, Role, Unit
from backtrail.parser.owners import Ownership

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
    def __init__(self, parsers: list[Parser], packages: Mapping[str, str]) -> None:
        # The package of each third party's parser, by the parser's name.
        self.packages = packages
        # Built-in parsers stay in the order in which their packages list them.
        added = sorted((p for p in parsers if p.name in packages), key=lambda p: (p.settle_order, p.name))
        self.all = [parser for parser in parsers if parser.name not in packages] + added
        claims = [claim for parser in self.all for claim in parser.claims]
        # By the kind of root.
        self.claims: Callable[[str], Claims] = cache(partial(Claims, claims))
        self.homes = {claim.root: Home(claim.root) for claim in claims if claim.role in SESSION_ROLES}
        self.homes |= {parser.home.kind: parser.home for parser in self.all if parser.home}
        self._other_files = {kind: Claims(home.other_files, kind) for kind, home in self.homes.items()}

    def claim_of(self, file: File) -> Claim | None:
        return self.claims(file.root_kind).of_file(file.name)

    def ownership(self, root_kind: str, root: str, name: str) -> Ownership:
        claim = declared = self.claims(root_kind).of_file(name)
        if not (claim and claim.role) and root_kind in self.homes:
            declared = self._other_files[root_kind].of_file(name)
        source = Source(claim.kind if claim else "", root, name, 0)
        return Ownership(source, claim, declared, self.homes.get(root_kind))

    def reading(self, claim: Claim) -> list[Parser]:
        return [parser for parser in self.all if claim in parser.claims]

    def blaming(self, parser: Parser) -> AbstractContextManager[None]:
        """Within it, a fault of a third party's parser becomes a message that names its package."""
        return _blaming(self.packages[parser.name]) if parser.name in self.packages else nullcontext()


def built_in_parsers() -> list[Parser]:
    sources = importlib.import_module("backtrail.sources")
    names = [module.name for module in pkgutil.iter_modules(sources.__path__, "backtrail.sources.")]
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
                claims = tuple(_adopted(claim, parsers, package) for claim in parser.claims)
                parsers.append(replace(parser, claims=claims, parse=partial(_copied_rows, parser)))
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


def _adopted(claim: Claim, others: list[Parser], package: str) -> Claim:
    """A shared claim keeps the role and owner that its first parser gave it."""
    if shared := [taken for other in others for taken in other.claims if taken == claim]:
        return shared[0]
    if claim.role is None and (claim.owner or claim.mentions):
        raise BacktrailError(f"{claim.kind} has an owner or mentions, so it needs a role")
    if claim.role in (*SESSION_ROLES, Role.MEMORY, Role.SETTINGS) and not claim.owner:
        raise BacktrailError(f"{claim.kind} has the role {claim.role}, so it needs an owner")
    if claim.role is Role.ATTACHMENT and not claim.mentions:
        raise BacktrailError(f"{claim.kind} is an attachment, so it needs mentions")
    blamed = _blaming(package)
    return replace(claim, owner=claim.owner and blamed(claim.owner), lineage=claim.lineage and blamed(claim.lineage))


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
