"""The overview at /, and the list of lenses."""

import sqlite3

from backtrail.errors import BacktrailError
from backtrail.lenses.catalog import all_lenses, lens_faults
from backtrail.lenses.in_view import OF_SESSIONS
from backtrail.lenses.questions import contents
from backtrail.lenses.worth_a_look import worth_a_look
from backtrail.places import claude_home_candidates
from datasette_backtrail.lenses.views import waiting_lenses
from datasette_backtrail.overview.charts import KINDS, calendar, timeline, usage_by_day
from datasette_backtrail.overview.figures import headline_figures
from datasette_backtrail.pages import Context, Routes, Visit, hookimpl, page
from datasette_backtrail.rendering.selection import LASTING, Selection

_RECENT_SESSIONS = 8
_INCIDENTS = 4
_BUSIEST_PROJECTS = 10
_TABLES_READ = (
    "sessions",
    "agents",
    "api_calls",
    "usage_rollup",
    "cost_rollup",
    "tool_calls",
    "compactions",
    "actions",
)


@hookimpl
def register_routes() -> Routes:
    return [(r"^/$", overview), (r"^/-/lenses$", lenses)]


@page("overview.html")
def overview(visit: Visit) -> Context:
    db, known = visit.db, all_lenses(visit.folder)
    chosen = Selection.of(visit.request).checked(db)
    if ignored := [name for name in OF_SESSIONS if visit.argument(name) and name not in chosen.filters]:
        raise BacktrailError(f"The overview does not take {ignored[0]}. Every lens does.")
    usage = visit.cached(("usage by day", chosen), lambda: usage_by_day(db, chosen))
    is_dated = any(row["day"] for row in usage)
    kind = visit.argument("tokens") if visit.argument("tokens") in KINDS else "output_tokens"
    watched = [lens for lens in known.values() if lens.worth_a_look]
    return {
        "chosen": chosen,
        "figures": visit.cached(("figures", chosen), lambda: headline_figures(db, chosen)),
        "notable": visit.cached(("notable", chosen, repr(watched)), lambda: worth_a_look(db, watched, chosen.filters)),
        "incidents": _open_incidents(db, chosen),
        "watched": watched,
        "token_kinds": KINDS,
        "token_kind": kind,
        "timeline": timeline(usage, kind, chosen) if is_dated else None,
        "calendar": calendar(usage, chosen) if is_dated else None,
        "sessions": _recent_sessions(db, chosen),
        "projects": visit.cached(("busiest projects", chosen), lambda: _busiest_projects(db, chosen)),
        "contents": contents(known, waiting_lenses(visit)),
        "homes": claude_home_candidates(),
        "about": _TABLES_READ,
        "in_view": chosen.filters,
    }


@page("lenses.html")
def lenses(visit: Visit) -> Context:
    listed = contents(all_lenses(visit.folder), waiting_lenses(visit))
    return {"contents": listed, "faults": lens_faults(visit.folder), "about": ()}


def _open_incidents(db: sqlite3.Connection, chosen: Selection) -> list[sqlite3.Row]:
    condition, values = chosen.condition()
    return db.execute(
        f"""select *, count(*) over () as open from judged_incidents where {condition} and dismissed is null
            order by instr('alarm warning note', level), timestamp desc, id limit {_INCIDENTS}""",
        values,
    ).fetchall()


def _recent_sessions(db: sqlite3.Connection, chosen: Selection) -> list[sqlite3.Row]:
    condition, values = chosen.condition(*LASTING)
    sql = f"select * from sessions where {condition} order by ended_at desc, id limit {_RECENT_SESSIONS}"
    return db.execute(sql, values).fetchall()


def _busiest_projects(db: sqlite3.Connection, chosen: Selection) -> list[sqlite3.Row]:
    condition, values = chosen.condition()
    return db.execute(
        f"""select project, sum(api_calls) as calls, sum(list_price_usd) as price,
                   sum(estimated_price_usd) as likely_price,
                   sum(lower_bound_calls + unpriced_calls) > 0 as is_lower_bound
            from usage_rollup where {condition} and project is not null
            group by project having calls > 0
            order by likely_price desc, calls desc, project limit {_BUSIEST_PROJECTS}""",
        values,
    ).fetchall()
