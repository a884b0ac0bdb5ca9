"""What every page has: freshness, the chosen filters, NOT measured, and the functions that templates use."""

import re
import sqlite3
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from datasette import Request, Response
from jinja2 import Environment, pass_context
from jinja2.ext import Extension
from jinja2.runtime import Context as TemplateContext

from backtrail import __version__, invocation
from backtrail.errors import BacktrailError
from backtrail.index.database import get_meta
from backtrail.lenses import display
from backtrail.lenses.gaps import Gap, fixed_gaps, folded
from backtrail.times import local_zone
from datasette_backtrail.pages import Context, Routes, hookimpl
from datasette_backtrail.rendering import addresses, formats, grid
from datasette_backtrail.rendering.cells import project_names
from datasette_backtrail.rendering.selection import Selection, other_arguments
from datasette_backtrail.server.datasette_internals import plugin_actions, plugin_cell
from datasette_backtrail.server.exports import gaps_of_table, own_gaps
from datasette_backtrail.server.guard import script_nonce, wants_explorer
from datasette_backtrail.server.site import Site, site_of, with_index

T = TypeVar("T")
ASSETS = Path(__file__).parents[1] / "assets"
# These show the same whatever is chosen. The selection goes along so that the pages after them still have it.
_CARRY_THE_SELECTION = (
    *(addresses.session_url, addresses.reader_url, addresses.turn_url, addresses.nested_turns_url),
    *(addresses.part_url, addresses.evidence_url, addresses.request_url, addresses.file_url),
)


class Freshness(NamedTuple):
    """How current the index is, for a page and for the script that keeps asking."""

    # Differs once the index holds something else.
    edition: str = ""
    ingested_at: str | None = None
    files_waiting: int = 0
    # Of the bytes that the ingest set out to read.
    share_read: float = 0
    is_ingesting: bool = False
    error: str | None = None


def freshness(site: Site, db: sqlite3.Connection | None) -> Freshness:
    """`db` is None while the index cannot be read."""
    known = (
        Freshness(is_ingesting=site.scheduler.is_running, error=site.scheduler.error) if site.scheduler else Freshness()
    )
    if db is None:
        return known
    (last_note,) = db.execute("select max(id) from journal").fetchone()
    ingested_at = get_meta(db, "ingested_at")
    return known._replace(
        edition=f"{get_meta(db, 'basis')} {get_meta(db, 'generation')} {last_note} {ingested_at is not None}",
        ingested_at=ingested_at,
        files_waiting=get_meta(db, "files_waiting") or 0,
        share_read=get_meta(db, "share_read") or 0,
    )


@hookimpl
def extra_template_vars(datasette: Any, request: Request | None, table: str | None) -> Callable[[], Awaitable[Context]]:
    # Another plugin may render a template without a request.
    site, asked = site_of(datasette), request or Request.fake("/")

    async def gaps() -> list[Gap]:
        """For a page that brings no NOT measured of its own."""
        known = await _read(site, lambda db: gaps_of_table(site, db, asked, table) if db else fixed_gaps())
        return [*own_gaps(asked), *known]

    def read(db: sqlite3.Connection | None) -> Context:
        return {"freshness": freshness(site, db), "projects": project_names(site, db) if db else {}, "gaps": gaps}

    async def variables() -> Context:
        return {
            "request": asked,
            "frame": await _read(site, read),
            "selection": Selection.of(asked),
            "other_arguments": other_arguments(asked),
            "is_charting": wants_explorer(asked),
            "plugin_cell": partial(plugin_cell, datasette, table),
            "plugin_actions": partial(plugin_actions, datasette, asked, table),
        }

    return variables


async def _read(site: Site, work: Callable[[sqlite3.Connection | None], T]) -> T:
    """The page that explains what is wrong with the index has a frame too, for which `work` is given None."""
    try:
        return await with_index(site, work)
    except (BacktrailError, sqlite3.Error):
        return work(None)


@hookimpl
def register_routes() -> Routes:
    return [(r"^/-/freshness$", current_freshness), (r"^/favicon\.ico$", icon)]


async def current_freshness(datasette: Any, request: Request) -> Response:
    site = site_of(datasette)
    state = await _read(site, partial(freshness, site))
    return Response.json({**state._asdict(), "age": display.age(state.ingested_at)})


async def icon(datasette: Any, request: Request) -> Response:
    return Response.redirect(asset("icon.svg"))


class ScriptNonces(Extension):
    """Lets the inline scripts of a template's source run, Datasette's own among them, and no others."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        # With a nonce, a plugin's script could be fetched from any host.
        return re.sub(r"<script(?![^>]*\bsrc=)", '<script nonce="{{ script_nonce() }}"', source)


class OwnCommands(Extension):
    """Where a template's source says `<code>backtrail`, the page gives what the user must type."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        return formats.OWN_COMMAND.sub("{{ own_command() }}", source)


def asset(name: str) -> str:
    """The address changes with the file, so that a browser may keep it."""
    status = (ASSETS / name).stat()
    return f"/-/assets/{name}?v={__version__}-{status.st_size:x}-{int(status.st_mtime):x}"


def _carrying(address: Callable[..., str]) -> Callable[..., str]:
    @pass_context
    def with_selection(context: TemplateContext, *parts: object, **arguments: object) -> str:
        return str(context["selection"].carried_to(address(*parts, **arguments)))

    return with_selection


@pass_context
def _project_name(context: TemplateContext, path: str | None) -> str:
    return str(context["frame"]["projects"].get(path) or formats.last_name(path))


@hookimpl
def prepare_jinja2_environment(env: Environment, datasette: Any) -> None:
    env.add_extension(ScriptNonces)
    env.add_extension(OwnCommands)
    env.filters.update(
        number=formats.number,
        compact=formats.compact,
        project_name=_project_name,
        last_name=formats.last_name,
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
        own_command=invocation.command,
        folded=folded,
        script_nonce=script_nonce.get,
        shown=display.shown,
        **{address.__name__: _carrying(address) for address in _CARRY_THE_SELECTION},
        rows_url=addresses.rows_url,
        column_heading=grid.column_heading,
        sql_url=addresses.sql_url,
        site=site_of(datasette),
        backtrail_version=__version__,
        time_zone=local_zone(),
    )
