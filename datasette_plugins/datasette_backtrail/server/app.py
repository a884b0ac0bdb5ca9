"""Datasette with our plugins, inside the guard."""

import copy
import importlib
import pkgutil
from pathlib import Path

from datasette.app import Datasette
from datasette.plugins import pm

from backtrail.lenses.metadata import DATABASE, bundled_metadata
from datasette_backtrail import plugins
from datasette_backtrail.mcp_shim.endpoint import McpEndpoint
from datasette_backtrail.server.asgi import App
from datasette_backtrail.server.guard import Guard
from datasette_backtrail.server.index_database import IndexDatabase
from datasette_backtrail.server.not_measured import Disclosure
from datasette_backtrail.server.site import Site

HERE = Path(__file__).parents[1]
SETTINGS = {
    "allow_download": False,
    "suggest_facets": False,
    "sql_time_limit_ms": 10_000,
    "facet_time_limit_ms": 2000,
    "default_page_size": 50,
    "default_facet_size": 12,
    "max_csv_mb": 0,
}


def create_app(site: Site, token: str, port: int) -> App:
    return Guard(McpEndpoint(Disclosure(create_datasette(site).app(), site), site), token, port)


def create_datasette(site: Site) -> Datasette:
    _register_plugins()
    datasette = Datasette(
        metadata=copy.deepcopy(bundled_metadata()),
        settings=SETTINGS,
        template_dir=str(HERE / "html"),
        static_mounts=[("-/assets", str(HERE / "assets"))],
    )
    datasette.remove_database("_memory")
    datasette.add_database(IndexDatabase(datasette, site.folder), DATABASE)
    datasette.backtrail = site
    return datasette


def _register_plugins() -> None:
    """For this process alone: an entry point would put our pages into every Datasette of the environment."""
    # Datasette's handler prints every local variable, and so the text of transcripts, even for a 404.
    pm.set_blocked("datasette.handle_exception")
    for module in pkgutil.iter_modules(plugins.__path__, f"{plugins.__name__}."):
        if not pm.has_plugin(module.name):
            pm.register(importlib.import_module(module.name), module.name)
