"""neo's other two tools, each of which joins several lenses."""

from collections.abc import Sequence
from typing import Any

from backtrail.lenses.coverage import Gap
from backtrail.lenses.exports import grade_lines
from backtrail.lenses.running import Report
from datasette_backtrail.mcp_shim.answers import fitted
from datasette_backtrail.mcp_shim.calls import Call, Page, clamped, page_of
from datasette_backtrail.mcp_shim.lens_tools import screened_report
from datasette_backtrail.mcp_shim.screen import Row

_ROOM_FOR_A_LIST = 6000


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
    page = Page(stretches, offset, more=len(timeline.rows) > offset + limit)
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


def _joined(call: Call, data: dict[str, Any], reports: Sequence[Report], page: Page) -> str:
    """Lenses share names of columns, so each keeps its own grades, beside the rules that they refer to."""
    grades = {report.lens.name: [report.lens.description, *grade_lines(report)] for report in reports}
    gaps: list[Gap] = [gap for report in reports for gap in report.not_measured]
    return call.answer(data, grades, gaps, page)
