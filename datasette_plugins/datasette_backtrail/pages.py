"""What a page of ours is written against."""

import sqlite3
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import unquote

from datasette import Request, Response
from pluggy import HookimplMarker

from backtrail.places import DataFolder
from datasette_backtrail.server.site import Site, site_of, with_index

T = TypeVar("T")
Context = dict[str, Any]
View = Callable[[Any, Request], Awaitable[Response]]
Routes = list[tuple[str, View]]
# The same as Datasette's own, but typed.
hookimpl = HookimplMarker("datasette")


@dataclass(frozen=True)
class Visit:
    site: Site
    request: Request
    # Read-only, and unchanging while the page is built. Rows can be read by name.
    db: sqlite3.Connection

    @property
    def folder(self) -> DataFolder:
        return self.site.folder

    def part(self, name: str) -> str:
        """A named group of the route, percent-decoded."""
        return unquote(self.request.url_vars[name] or "")

    def argument(self, name: str, default: str = "") -> str:
        return str(self.request.args.get(name, default))

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        return self.site.cached(self.db, key, compute)


def page(template: str, view_name: str = "backtrail") -> Callable[[Callable[[Visit], Context | Response]], View]:
    """Make a view of a function that returns the template's context, or a whole Response.

    In the context, `about` names the tables that the page reads, `in_view` the checked filters that it applied, and
    `gaps` holds its own NOT measured lines.
    `not_measured` replaces the whole list. `view_name` is what the hooks of other plugins are told.
    """

    def decorate(build: Callable[[Visit], Context | Response]) -> View:
        async def view(datasette: Any, request: Request) -> Response:
            site = site_of(datasette)

            def work(db: sqlite3.Connection) -> Context | Response:
                built = build(Visit(site, request, db))
                if not isinstance(built, dict) or "not_measured" in built:
                    return built
                computed = site.not_measured(db, built.get("about"), built.get("in_view"))
                return {**built, "not_measured": [*built.get("gaps", ()), *computed]}

            built = await with_index(site, work)
            if not isinstance(built, dict):
                return built
            return Response.html(await datasette.render_template(template, built, request, view_name=view_name))

        return view

    return decorate
