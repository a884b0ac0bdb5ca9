"""The search page."""

from urllib.parse import urlencode

from backtrail.index.rows import rows
from backtrail.lenses.filters import checked_filters
from backtrail.search import AREAS, NOT_SEARCHED, search
from backtrail.search.results import sessions_named
from datasette_backtrail.pages import Context, Routes, Visit, hookimpl, page


@page("search.html")
def results(visit: Visit) -> Context:
    text, where, after = visit.argument("q"), visit.argument("where"), visit.argument("after")
    filters = checked_filters(
        visit.db, {name: visit.argument(name) for name in ("project", "since", "until", "session")}
    )
    found = search(
        visit.db,
        text,
        where=where.split(",") if where else (),
        after=after,
        project=filters.get("project", ""),
        since=filters.get("since", ""),
        until=filters.get("until", ""),
        session=filters.get("session", ""),
    )

    def address(**changes: str) -> str:
        arguments = {"q": text, "where": where, **filters, **changes}
        return "/-/search?" + urlencode({name: value for name, value in arguments.items() if value})

    within = rows(visit.db, "select title from sessions where id = ?", filters.get("session"))
    return {
        "text": text,
        "where": where,
        "filters": filters,
        "results": found,
        "is_first_page": not after,
        "named": [] if after or where or "session" in filters else sessions_named(visit.db, text, filters),
        "session_title": within[0]["title"] if within else filters.get("session"),
        "areas": AREAS,
        "address": address,
        "about": ("messages", "tool_calls", "tool_results", "injections"),
        "gaps": [NOT_SEARCHED],
    }


@hookimpl
def register_routes() -> Routes:
    return [(r"^/-/search$", results)]
