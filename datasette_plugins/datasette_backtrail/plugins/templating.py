"""The filters and functions that every template can use."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from jinja2 import Environment, pass_context
from jinja2.ext import Extension
from jinja2.runtime import Context

from backtrail import __version__
from backtrail.lenses import display
from backtrail.times import local_zone
from datasette_backtrail.pages import hookimpl
from datasette_backtrail.rendering import addresses, formats
from datasette_backtrail.server.guard import script_nonce
from datasette_backtrail.server.site import site_of

ASSETS = Path(__file__).parents[1] / "assets"
# These show the same whatever is chosen. The selection goes along so that the pages after them still have it.
_CARRY_THE_SELECTION = (
    *(addresses.session_url, addresses.reader_url, addresses.turn_url, addresses.nested_turns_url),
    *(addresses.part_url, addresses.evidence_url, addresses.request_url),
)


class ScriptNonces(Extension):
    """Lets the scripts that stand in a template's source run, Datasette's own among them, and no others."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        return source.replace("<script", '<script nonce="{{ script_nonce() }}"')


def asset(name: str) -> str:
    """The address changes with the file, so that a browser may keep it."""
    status = (ASSETS / name).stat()
    return f"/-/assets/{name}?v={__version__}-{status.st_size:x}-{int(status.st_mtime):x}"


def _carrying(address: Callable[..., str]) -> Callable[..., str]:
    @pass_context
    def with_selection(context: Context, *parts: object, **arguments: object) -> str:
        return str(context["selection"].carried_to(address(*parts, **arguments)))

    return with_selection


@pass_context
def _project_name(context: Context, path: str | None) -> str:
    return str(context["frame"]["projects"].get(path) or formats.last_name(path))


@hookimpl
def prepare_jinja2_environment(env: Environment, datasette: Any) -> None:
    env.add_extension(ScriptNonces)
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
        script_nonce=script_nonce.get,
        shown=display.shown,
        **{address.__name__: _carrying(address) for address in _CARRY_THE_SELECTION},
        rows_url=addresses.rows_url,
        site=site_of(datasette),
        backtrail_version=__version__,
        time_zone=local_zone(),
    )
