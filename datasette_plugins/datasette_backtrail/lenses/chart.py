"""A lens's Vega-Lite spec with its data, in the words that its table uses."""

import json
import math
import re
from collections import Counter
from typing import Any

from backtrail.lenses.definitions import Lens
from backtrail.lenses.running import Report
from datasette_backtrail.rendering.labels import Labels

MOST_ROWS = 20_000
_LONGEST_TITLE = 40


def chart_of(report: Report, labels: Labels) -> dict[str, Any] | None:
    if not report.lens.chart or not report.rows:
        return None
    words = set(re.findall(r"\w+", json.dumps(report.lens.chart)))
    columns = [column for column in report.columns if set(re.findall(r"\w+", column)) <= words]
    values = [{column: _drawable(row[column]) for column in columns} for row in report.rows[:MOST_ROWS]]
    for column in {"project", "session_id"} & set(columns):
        given = {row[column] for row in values if isinstance(row[column], str)}
        names = {path: labels.project(path) for path in given} if column == "project" else _titles(given, labels)
        for row in values:
            row[column] = names.get(row[column], row[column])
    return {**report.lens.chart, "data": {"values": values}}


def rows_drawn(lens: Lens) -> int:
    """At most. A spec keeps to its first rows by numbering them as `place`."""
    limit = re.search(r"datum\.place <= (\d+)", json.dumps(lens.chart))
    return int(limit[1]) if limit else MOST_ROWS


def _titles(session_ids: set[str], labels: Labels) -> dict[str, str]:
    """Distinct, because the chart would add up two sessions of one name."""
    titles = {session_id: labels.session(session_id) or session_id for session_id in session_ids}
    short = {key: title[:_LONGEST_TITLE] + "…" * (len(title) > _LONGEST_TITLE) for key, title in titles.items()}
    uses = Counter(short.values())
    return {key: title if uses[title] == 1 else f"{title} ({key})" for key, title in short.items()}


def _drawable(value: Any) -> Any:
    return None if isinstance(value, bytes) or (isinstance(value, float) and not math.isfinite(value)) else value
