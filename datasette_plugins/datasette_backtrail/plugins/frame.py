"""What every page has: its freshness, the chosen filters and NOT measured."""

import sqlite3
from collections.abc import Awaitable, Callable
from typing import Any

from datasette import Request, Response

from backtrail.errors import BacktrailError
from backtrail.lenses import display
from backtrail.lenses.coverage import fixed_gaps
from datasette_backtrail.pages import Context, Routes, hookimpl, with_index
from datasette_backtrail.plugins.templating import asset
from datasette_backtrail.rendering.labels import project_names
from datasette_backtrail.rendering.selection import Selection, other_arguments
from datasette_backtrail.server.freshness import freshness
from datasette_backtrail.server.not_measured import OWN_GAPS
from datasette_backtrail.server.site import site_of


@hookimpl
def extra_template_vars(
    datasette: Any, request: Request, table: str | None, view_name: str | None
) -> Callable[[], Awaitable[Context]]:
    site = site_of(datasette)

    def read(db: sqlite3.Connection) -> Context:
        frame: Context = {"freshness": freshness(site, db), "projects": project_names(site, db)}
        if view_name != "backtrail":
            frame["not_measured"] = [*request.scope[OWN_GAPS], *site.not_measured(db, [table] if table else None)]
        return frame

    async def variables() -> Context:
        try:
            frame = await with_index(site, read)
        except (BacktrailError, sqlite3.Error):
            # The page that explains what is wrong with the index has this frame too.
            frame = {"freshness": freshness(site, None), "projects": {}, "not_measured": fixed_gaps()}
        return {"frame": frame, "selection": Selection.of(request), "other_arguments": other_arguments(request)}

    return variables


@hookimpl
def register_routes() -> Routes:
    return [(r"^/-/freshness$", current_freshness), (r"^/favicon\.ico$", icon)]


async def current_freshness(datasette: Any, request: Request) -> Response:
    site = site_of(datasette)
    try:
        state = await with_index(site, lambda db: freshness(site, db))
    except (BacktrailError, sqlite3.Error):
        state = freshness(site, None)
    return Response.json({**state._asdict(), "age": display.age(state.ingested_at)})


async def icon(datasette: Any, request: Request) -> Response:
    return Response.redirect(asset("icon.svg"))
