"""What every page has: the filters and functions of its template, the navigation bar and NOT measured."""

import sqlite3
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from datasette import Request, Response
from jinja2 import Environment
from jinja2.ext import Extension

from backtrail import __version__
from backtrail.errors import BacktrailError
from backtrail.lenses import display
from backtrail.lenses.coverage import fixed_gaps
from backtrail.times import local_zone
from datasette_backtrail import addresses, formats
from datasette_backtrail.disclosure import OWN_GAPS
from datasette_backtrail.freshness import freshness
from datasette_backtrail.guard import script_nonce
from datasette_backtrail.labels import project_names
from datasette_backtrail.pages import Context, Routes, hookimpl, with_index
from datasette_backtrail.selection import Selection, other_arguments
from datasette_backtrail.site import site_of

ASSETS = Path(__file__).parents[1] / "assets"


class ScriptNonces(Extension):
    """Lets the scripts that stand in a template's source run, Datasette's own among them, and no others."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        return source.replace("<script", '<script nonce="{{ script_nonce() }}"')


def asset(name: str) -> str:
    """The address changes with the file, so that a browser may keep it."""
    status = (ASSETS / name).stat()
    return f"/-/assets/{name}?v={__version__}-{status.st_size:x}-{int(status.st_mtime):x}"


@hookimpl
def prepare_jinja2_environment(env: Environment, datasette: Any) -> None:
    env.add_extension(ScriptNonces)
    env.filters.update(
        number=formats.number,
        compact=formats.compact,
        project_name=formats.project_name,
        time=formats.time_tag,
        grade=formats.grade_tag,
        with_code=formats.with_code,
        size=display.size,
        duration=display.duration,
        counted=display.counted,
        local_time=display.local_time,
        age=display.age,
        heading=display.heading,
    )
    env.globals.update(
        asset=asset,
        script_nonce=script_nonce.get,
        shown=display.shown,
        session_url=addresses.session_url,
        evidence_url=addresses.evidence_url,
        request_url=addresses.request_url,
        rows_url=addresses.rows_url,
        site=site_of(datasette),
        backtrail_version=__version__,
        time_zone=local_zone(),
    )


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
