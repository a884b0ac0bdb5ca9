"""What a lens draws: its Vega-Lite chart, in the words that its table uses, and the state diagram."""

import cmath
import json
import math
import re
from collections import Counter
from typing import Any, NamedTuple

from backtrail.lenses.definitions import Lens
from backtrail.lenses.reports import Report
from backtrail.lenses.state_model import StateModel, Transition
from datasette_backtrail.rendering.cells import Labels

MOST_ROWS = 20_000
_LONGEST_TITLE = 40
# The state diagram's points are complex numbers: x + yj, with y downwards.
# It is narrow enough to be drawn at nearly full size on a phone.
WIDTH, HEIGHT, RADIUS = 364, 408, 41
_RING = 160
# Clockwise from the top, so that the usual transitions join neighbours.
_AROUND = ("generating", "tools", "permission", "compacting", "subagents", "idle")
_CENTRES = {
    state: complex(WIDTH, HEIGHT) / 2 + cmath.rect(_RING, math.tau * (place / 6 - 1 / 4))
    for place, state in enumerate(_AROUND)
}
# How far an arrow bends to its left, which keeps it clear of the one that comes back.
_BEND = 16
# How far along its arrow a count may stand, best first, and the room that it wants around it.
_LABEL_PLACES = (0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8, 0.12)
_LABEL_ROOM = 30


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
    return {**_with_headings(report.lens.chart, report), "data": {"values": values}}


def _with_headings(chart: dict[str, Any], report: Report) -> dict[str, Any]:
    """An axis of figures is called what its column is."""
    encoding = chart.get("encoding")
    if not isinstance(encoding, dict):
        return chart
    titled = {
        name: {"title": report.lens.heading(axis["field"]), **axis}
        for name, axis in encoding.items()
        if isinstance(axis, dict) and axis.get("type") == "quantitative" and axis.get("field") in report.columns
    }
    return chart | {"encoding": encoding | titled}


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


class Arrow(NamedTuple):
    transition: Transition
    path: str
    head: str
    width: float
    label: complex


class Diagram(NamedTuple):
    model: StateModel
    arrows: list[Arrow]
    centres: dict[str, complex] = _CENTRES
    width: int = WIDTH
    height: int = HEIGHT
    radius: int = RADIUS


def diagram_of(model: StateModel) -> Diagram:
    arrows: list[Arrow] = []
    for transition in model.transitions:
        weight = math.sqrt(transition.times / model.transitions[0].times)
        arrows.append(_arrow(transition, 1.2 + 3.8 * weight, [arrow.label for arrow in arrows]))
    return Diagram(model, arrows)


def _arrow(transition: Transition, width: float, labels: list[complex]) -> Arrow:
    origin, target = _CENTRES[transition.from_state], _CENTRES[transition.to_state]
    control = (origin + target) / 2 - 1j * _BEND * _direction(origin, target)
    start = origin + RADIUS * _direction(origin, control)
    heading = _direction(control, target)
    tip = target - (RADIUS + 2) * heading
    end = tip - (6 + width) * heading
    wing = 1j * (2.5 + width) * heading
    places = [(1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end for t in _LABEL_PLACES]
    label = max(places, key=lambda place: min([_LABEL_ROOM, *(abs(place - other) for other in labels)]))
    path = f"M{_points(start)} Q{_points(control, end)}"
    return Arrow(transition, path, _points(tip, end + wing, end - wing), round(width, 1), label)


def _direction(start: complex, end: complex) -> complex:
    return (end - start) / abs(end - start)


def _points(*points: complex) -> str:
    return " ".join(f"{point.real:.1f},{point.imag:.1f}" for point in points)
