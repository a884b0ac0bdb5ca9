"""The tools that neo has, under its names and with its parameters."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import orjson

from backtrail.daemon.health import check_health
from backtrail.errors import BacktrailError
from backtrail.hooks.events import NEO_EVENTS
from backtrail.index.own_calls import IS_OWN_CALL
from backtrail.index.projects import in_project
from backtrail.index.rows import rows
from backtrail.lenses.exports import grade_lines
from backtrail.lenses.filters import checked_filters
from backtrail.lenses.gaps import Gap, fixed_gaps, not_measured
from backtrail.lenses.reports import Report
from backtrail.lenses.totals import TABLES_COUNTED, estimates, parts, totals
from datasette_backtrail.mcp_shim.calls import USUAL_CHARS, Call, RowPage, as_text, clamped, fitted, page_of
from datasette_backtrail.mcp_shim.lens_tools import run_lens, screened_report
from datasette_backtrail.mcp_shim.reading_tools import read_session
from datasette_backtrail.mcp_shim.screen import Row

_MEASURED = {"all": "measured"}
_CITE = "project, source_id, source_line"
_ROOM_FOR_A_LIST = 6000


def status(call: Call) -> str:
    """Whether Backtrail is healthy: Claude homes, freshness, stores, hooks, processes, and how to mend each fault."""
    gaps = [call.scope_gap(), *call.gaps, *fixed_gaps()]
    checks = [asdict(check) for check in check_health(call.folder)]
    return as_text({"grades": _MEASURED, "data": {"checks": checks}, "not_measured": [gap.text for gap in gaps]})


def summary(call: Call, include_self: bool = False) -> str:
    """Totals over all projects: sessions, API calls, tokens, money, tool calls, subagents, injections, hook events."""
    figures, split = totals(call.db), parts(call.db)
    for table in "injections", "hook_events", "client_telemetry", "memory_files", "tasks":
        figures[table] = call.db.execute(f"select count(*) from {table}").fetchone()[0]
    if not include_self:
        own = f"from tool_calls where {IS_OWN_CALL}"
        for name, source in (
            ("tool_calls", own),
            ("tool_errors", f"from tool_results where is_error = 1 and id in (select result_id {own})"),
            ("hook_events", f"from hook_events where {IS_OWN_CALL}"),
        ):
            figures[name] -= call.db.execute(f"select count(*) {source}").fetchone()[0]
        for part, status in ("errors", "error"), ("refused", "refused"):
            split["tool_errors"][part] -= call.db.execute(
                f"select count(*) {own} and +status = ?", [status]
            ).fetchone()[0]
    (span,) = rows(call.db, "select min(started_at) as first_activity, max(ended_at) as last_activity from sessions")
    data = {"totals": figures, "parts": split, "estimated": estimates(call.db), **span}
    grades = {"totals": "measured", "estimated": "estimated: at list prices, without and with output never counted"}
    return call.answer(data, grades, not_measured(call.db, TABLES_COUNTED))


def data_accounting(call: Call, limit: int = 50, offset: int = 0) -> str:
    """For each session, largest first: tokens in the main conversation and in subagents, and the share injected."""
    return run_lens(call, "accounting", limit=limit, offset=offset)


def tokens_report(call: Call) -> str:
    """Token totals over all projects: by type, main conversation against subagents, and at list prices."""
    accounting, usage = (screened_report(call, name, {}) for name in ("accounting", "usage"))
    figures = {name: value for name, value in totals(call.db).items() if name.endswith("tokens") or name == "api_calls"}
    figures |= accounting.totals | usage.totals
    grades = accounting.lens.grades | usage.lens.grades
    grades = {name: grades.get(name, "measured") for name in figures}
    return call.answer({"totals": figures}, grades, [*accounting.not_measured, *usage.not_measured])


def query_reminders(call: Call, limit: int = 50, kind: str = "", offset: int = 0, max_chars: int = USUAL_CHARS) -> str:
    """System reminders and all other text that the harness put in front of the model, newest first."""
    text = "(select text from injected_texts where id = text_id) as text"
    columns = f"timestamp, kind, name, basis, session_id, agent_id, {text}"
    grades = {"text": "measured where `basis` is stored; otherwise estimated, from the record's fields"}
    return _quoting(call, "injections", columns, _equal(call, kind=kind), limit, offset, max_chars, grades)


def query_sessions(call: Call, limit: int = 100, project: str = "", include_self: bool = False, offset: int = 0) -> str:
    """Sessions, newest first, with their counts of calls, tokens, subagents and compactions."""
    own = f"select coalesce(sum(calls), 0) from session_tools where session_id = sessions.id and {IS_OWN_CALL}"
    tool_calls = "tool_calls" if include_self else f"tool_calls - ({own}) as tool_calls"
    columns = f"""id as session_id, title, started_at, ended_at, model, prompts, {tool_calls}, subagents,
        compactions, api_calls, input_tokens, output_tokens, cache_read_tokens, cache_creation_tokens"""
    page = _page(call, "sessions", columns, _equal(call, project=project), "ended_at desc, id", limit, offset)
    return call.answer(
        {},
        _MEASURED,
        not_measured(call.db, ["sessions", "api_calls"], checked_filters(call.db, {"project": project})),
        page,
    )


def query_agents(
    call: Call, limit: int = 50, project: str = "", session_id: str = "", agent_id: str | int = "", offset: int = 0
) -> str:
    """Subagents, newest first. With an agent_id from that list, the agent's conversation."""
    filters = checked_filters(call.db, {"project": project, "session": session_id})
    where = _equal(call, project=project, session_id=filters.get("session", ""), agent_id=str(agent_id))
    columns = """agent_id, session_id, agent_type, description, started_at, ended_at, model, api_calls, tool_calls,
        input_tokens, output_tokens, cache_read_tokens, cache_creation_tokens"""
    order = "started_at desc, session_id, agent_id"
    if agent_id == "":
        page = _page(call, "agents", columns, where, order, limit, offset)
        return call.answer({}, _MEASURED, not_measured(call.db, ["agents", "api_calls"], filters), page)
    found = _page(call, "agents", columns, where, order, 1, 0).rows
    if not found:
        raise BacktrailError(f"The index has no subagent {agent_id}. Take the id from query_agents.")
    return read_session(call, found[0]["session_id"], str(agent_id), limit=limit, offset=offset)


def query_probe_events(
    call: Call,
    limit: int = 100,
    event_type: str = "",
    include_self: bool = False,
    offset: int = 0,
    max_chars: int = USUAL_CHARS,
) -> str:
    """Recorded hook events, newest first. event_type is Claude Code's name, such as PreToolUse, or neo's."""
    where = _equal(call, event=NEO_EVENTS.get(event_type, event_type))
    if not include_self:
        where[f"({IS_OWN_CALL}) is not ?"] = 1
    columns = "timestamp, event, origin, session_id, agent_id, tool, target, detail, duration_ms, payload"
    return _quoting(call, "hook_events", columns, where, limit, offset, max_chars, _MEASURED)


def query_telemetry(call: Call, limit: int = 100, offset: int = 0) -> str:
    """Telemetry events that Claude Code kept on disk because it could not send them, newest first."""
    columns = "timestamp, event, session_id, parent_session_id, device_id, version, model, platform, arch"
    page = _page(call, "client_telemetry", columns, {}, "timestamp desc, id desc", limit, offset)
    gaps = [Gap("Telemetry that was sent leaves nothing on disk."), *not_measured(call.db, ["client_telemetry"])]
    return call.answer({}, _MEASURED, gaps, page)


def query_memory_files(call: Call, limit: int = 100, project: str = "", offset: int = 0, max_chars: int = 5000) -> str:
    """The latest version of each memory file, with its text."""
    where = _equal(call, project=project) | {"superseded = ?": 0}
    return _quoting(call, "memory_files", "timestamp, name, text", where, limit, offset, max_chars, _MEASURED)


def _equal(call: Call, **given: str) -> dict[str, object]:
    filters = checked_filters(call.db, given)
    return {in_project(parameter="?") if name == "project" else f"{name} = ?": filters[name] for name in filters}


def _count(call: Call, table: str, where: dict[str, object]) -> int:
    query = f"select count(*) from {table} where {' and '.join(['true', *where])}"
    return int(call.db.execute(query, list(where.values())).fetchone()[0])


def _page(
    call: Call, table: str, columns: str, where: dict[str, object], order: str, limit: int, offset: int
) -> RowPage:
    """`where` maps each condition to its one value."""
    total = _count(call, table, where)
    offset = min(max(offset, 0), total)
    query = f"select {columns}, {_CITE} from {table} where {' and '.join(['true', *where])} order by {order}"
    found = rows(call.db, f"{query} limit ? offset ?", *where.values(), clamped(limit, 500), offset)
    return RowPage([call.cited(call.screen.row(row), call.screen.owns(row["project"])) for row in found], offset, total)


def _quoting(
    call: Call,
    table: str,
    columns: str,
    where: dict[str, object],
    limit: int,
    offset: int,
    chars: int,
    grades: dict[str, str],
) -> str:
    """For rows that are nothing without their text: the caller's are listed, and all are counted."""
    everywhere = _count(call, table, where)
    if call.caller is not None:
        where = where | {"project in (select value from json_each(?))": orjson.dumps(call.screen.projects).decode()}
    page = _page(call, table, columns, where, "timestamp desc, id desc", limit, offset)
    data = {"rows_outside_this_project": everywhere - (page.total or 0)} if call.caller is not None else {}
    return call.answer(data, grades, not_measured(call.db, [table]), page, chars)


def state_model(call: Call, limit: int = 100, include_self: bool = False, offset: int = 0) -> str:
    """Where sessions' time went, the transitions between states, and anomalies. The rows are the latest stretches."""
    offset, limit = min(max(offset, 0), 90_000), clamped(limit, 5000)
    states, transitions, anomalies = (
        screened_report(call, name, {}, include_self) for name in ("states", "transitions", "anomalies")
    )
    timeline = screened_report(call, "state-timeline", {"top": str(offset + limit + 1)}, include_self)
    data = {"sessions": states.row_count, "time_in_states": states.totals, "anomaly_counts": anomalies.totals}
    data |= _listed("transitions", transitions.rows, 500, "transitions")
    data |= _listed("anomalies", [call.cited(row) for row in anomalies.rows[:50]], 50, "anomalies", anomalies.row_count)
    stretches = [call.cited(row) for row in timeline.rows[offset : offset + limit]]
    page = RowPage(stretches, offset, more=len(timeline.rows) > offset + limit)
    return _joined(call, data, [states, transitions, anomalies, timeline], page)


def correlations(
    call: Call,
    timeline_limit: int = 100,
    project_limit: int = 50,
    event_limit: int = 50,
    include_self: bool = False,
    offset: int = 0,
) -> str:
    """Tool calls set against hook events, hook totals, agents per project and telemetry by type.

    The rows are hook events by minute, newest first.
    """
    counts, timeline = (screened_report(call, name, {}, include_self) for name in ("correlations", "hook-timeline"))
    data: dict[str, Any] = {"totals": counts.totals}
    for name, part, limit in (
        ("tool_calls_against_hooks", "tool calls", 50),
        ("hook_totals", "hook events", event_limit),
        ("agents_per_project", "agents", project_limit),
        ("telemetry_by_type", "telemetry", event_limit),
    ):
        rows = [row | {"part": None} for row in counts.rows if row["part"] == part]
        data |= _listed(name, rows, limit, "correlations")
    return _joined(call, data, [counts, timeline], page_of(timeline.rows, timeline_limit, offset, most=5000))


def _listed(name: str, rows: Sequence[Row], limit: int, lens: str, total: int | None = None) -> dict[str, Any]:
    kept, total = fitted({}, {}, rows[: clamped(limit, 500)], _ROOM_FOR_A_LIST, 300), total or len(rows)
    note = f"Cut after {len(kept)} of {total:,} rows. run_lens gives them all, as `{lens}`."
    return {name: kept, f"{name}_cut": note if len(kept) < total else None}


def _joined(call: Call, data: dict[str, Any], reports: Sequence[Report], page: RowPage) -> str:
    """Lenses share names of columns, so each keeps its own grades, beside the rules that they refer to."""
    grades = {report.lens.name: [report.lens.description, *grade_lines(report)] for report in reports}
    gaps: list[Gap] = [gap for report in reports for gap in report.not_measured]
    return call.answer(data, grades, gaps, page)
