"""The search page."""

from itertools import groupby
from typing import Any
from urllib.parse import urlencode

from datasette import Response

from backtrail.conversation.sessions import TEXT_TABLES
from backtrail.index.rows import rows
from backtrail.lenses.filters import checked_filters
from backtrail.lenses.gaps import not_measured
from backtrail.lenses.in_view import FILTERS
from backtrail.search import AREAS, NOT_SEARCHED, search
from datasette_backtrail.pages import Context, Routes, Visit, hookimpl, page


@page("search.html")
def results(visit: Visit) -> Context | Response:
    text, where, order, after = map(visit.argument, ("q", "where", "order", "after"))
    filters: dict[str, Any] = checked_filters(visit.db, {name: visit.argument(name) for name in FILTERS})
    areas = where.split(",") if where else ()
    found = search(visit.db, text, where=areas, order=order or "relevance", after=after, **filters)
    gaps = [*found.gaps, NOT_SEARCHED]
    if visit.part("json"):
        gaps += not_measured(visit.db, TEXT_TABLES, filters)
        return Response.json(found.as_json() | {"not_measured": [gap.as_json() for gap in gaps]})

    def address(**changes: str) -> str:
        arguments = {"q": text, "where": where, "order": order, **filters, **changes}
        return "/-/search?" + urlencode({name: value for name, value in arguments.items() if value})

    within = rows(visit.db, "select title from sessions where id = ?", filters.get("session"))
    return {
        "text": text,
        "where": where,
        "filters": filters,
        "results": found,
        "is_first_page": not after,
        "order": order,
        "groups": [list(hits) for _, hits in groupby(found.hits, lambda hit: hit.session_id or hit.path)],
        "session_title": within[0]["title"] if within else filters.get("session"),
        "areas": AREAS,
        "address": address,
        "about": TEXT_TABLES,
        "in_view": filters,
        "gaps": gaps,
    }


@hookimpl
def register_routes() -> Routes:
    return [(r"^/-/search(?P<json>\.json)?$", results)]
