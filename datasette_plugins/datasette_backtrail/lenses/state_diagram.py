"""Where the states and their arrows go in the SVG. Points are complex numbers: x + yj, with y downwards."""

import cmath
import math
from typing import NamedTuple

from backtrail.lenses.state_model import StateModel, Transition

# Narrow enough to be drawn at nearly full size on a phone.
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
