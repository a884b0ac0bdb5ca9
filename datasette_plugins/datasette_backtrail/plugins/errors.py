"""Error pages, inside the same frame as the rest."""

import logging
from collections.abc import Awaitable, Callable
from typing import Any

from datasette import Request, Response

from backtrail.errors import BacktrailError
from backtrail.index.database import OutdatedIndex
from datasette_backtrail.pages import hookimpl
from datasette_backtrail.server.datasette_internals import explain_error
from datasette_backtrail.server.site import Site, site_of

_TITLES = {400: "That did not work", 403: "Not allowed", 404: "Not found", 503: "One moment"}


@hookimpl
def handle_exception(datasette: Any, request: Request, exception: Exception) -> Callable[[], Awaitable[Response]]:
    async def answer() -> Response:
        status, message = _explain(exception, site_of(datasette))
        if request.path.endswith(".json"):
            return Response.json({"ok": False, "error": message, "status": status}, status)
        context = {"title": _TITLES.get(status, "Something went wrong"), "error": message, "status": status}
        return Response.html(await datasette.render_template("error.html", context, request), status)

    return answer


def _explain(exception: Exception, site: Site) -> tuple[int, str]:
    if isinstance(exception, OutdatedIndex):
        if site.scheduler and not site.scheduler.first_pass_done.is_set():
            return 503, "The index is being updated for this release. This page loads by itself when that is done."
        return 503, str(exception)
    if explained := explain_error(exception):
        return explained
    if isinstance(exception, BacktrailError):
        return 400, str(exception)
    if isinstance(exception, FileNotFoundError) and not site.folder.index.exists():
        return 503, "The index is gone. The next ingest makes it anew from the archive; run `backtrail ingest`."
    logging.getLogger("backtrail").error("A page failed.", exc_info=exception)
    return 500, f"This is a fault in Backtrail; the terminal has the details. {type(exception).__name__}: {exception}"
