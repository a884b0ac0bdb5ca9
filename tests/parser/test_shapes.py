from typing import Any

import pytest

from backtrail.parser.fields import Fields
from backtrail.parser.shapes import Count, Flag, Shape, Text, read


class Part(Shape, frozen=True):
    size: Count = None


class Whole(Shape, frozen=True, rename="camel"):
    long_name: Text = None
    done: Flag = None
    anything: Any = None
    part: Part | None = None
    parts: list[Part] | str | None = None


SOUND = {"longName": "a", "done": True, "anything": [1], "part": {"size": 1}, "parts": [{"size": 2}], "other": 0}
EXPECTED = {"long_name": "a", "done": True, "anything": [1], "part": Part(1), "parts": [Part(2)]}


@pytest.mark.parametrize(
    "given, read_as, fault",
    [
        ({}, {}, None),
        ({"parts": "text"}, {"parts": "text"}, None),
        ({"longName": 1}, {"long_name": None}, "longName is not text"),
        ({"longName": 1, "parts": "text"}, {"long_name": None, "parts": "text"}, "longName is not text"),
        ({"done": 1}, {"done": False}, "done is not true or false"),
        ({"part": []}, {"part": None}, "part is not an object"),
        ({"parts": [1, {"size": 3}]}, {"parts": [Part(3)]}, "parts is not a list of objects"),
        *(({"part": {"size": size}}, {"part": Part()}, "size is not a count") for size in (-1, True, 1.0, 10**13, "1")),
    ],
)
def test_a_field_of_the_wrong_type_reads_as_absent_and_costs_no_other(given, read_as, fault):
    record = Fields(SOUND | given, [])
    assert read(record, Whole) == Whole(**EXPECTED | read_as)
    assert record.faults == ([fault] if fault else [])
