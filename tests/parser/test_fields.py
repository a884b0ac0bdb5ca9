import pytest

from backtrail.parser import Fields


@pytest.mark.parametrize(
    "getter, value, read_as, expected",
    [
        (Fields.text, 1, None, "text"),
        (Fields.flag, 1, False, "true or false"),
        (Fields.texts, [1, "a"], ["a"], "a list of texts"),
        (Fields.number, "1", None, "a number"),
        (Fields.time, "noon", None, "a time"),
        *((Fields.count, value, None, "a count") for value in (-1, True, 1.0, 10**13, "1")),
    ],
)
def test_a_field_of_the_wrong_type_reads_as_absent_and_is_reported(getter, value, read_as, expected):
    record = Fields({"field": value}, [])
    assert getter(record, "field") == read_as
    assert not getter(record, "absent")
    assert record.faults == [f"field is not {expected}"]


def test_a_fault_in_a_nested_object_is_the_records():
    record = Fields({"part": [], "parts": [1, {"size": 3}, {"size": "3"}]}, [])
    assert not record.object("part")
    assert [part.count("size") for part in record.objects("parts")] == [3, None]
    assert record.faults == ["part is not an object", "parts is not a list of objects", "size is not a count"]
