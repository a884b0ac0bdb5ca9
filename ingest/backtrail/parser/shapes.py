"""Reading many fields of a record at once, which is several times quicker than asking `Fields` for each."""

from collections.abc import Callable
from functools import cache, partial
from typing import Annotated, Any, TypeVar, get_args, get_origin

import msgspec

from backtrail.parser.fields import LARGEST_COUNT, Fields

Text = str | None
Flag = bool | None
Count = Annotated[int, msgspec.Meta(ge=0, le=LARGEST_COUNT)] | None


class Shape(msgspec.Struct, frozen=True, gc=False):
    """Each field is None unless given, and is a Text, Flag, Count, Any, another Shape or a list of one."""


S = TypeVar("S", bound=Shape)


def read(record: Fields, shape: type[S]) -> S:
    """As with the getters of `Fields`, a field of the wrong type reads as absent and is reported."""
    try:
        return msgspec.convert(record.raw, shape)
    except msgspec.ValidationError:
        return _read_one_by_one(record, shape)


def _read_one_by_one(record: Fields, shape: type[S]) -> S:
    return shape(*(getter(record, key) for key, getter in _getters(shape)))


@cache
def _getters(shape: type[Shape]) -> list[tuple[str, Callable[[Fields, str], Any]]]:
    plain = {Text: Fields.text, Flag: Fields.flag, Count: Fields.count, Any: lambda record, key: record.raw.get(key)}
    return [
        (field.encode_name, plain.get(field.type) or partial(_nested, get_args(field.type)))
        for field in msgspec.structs.fields(shape)
    ]


def _nested(types: tuple[Any, ...], record: Fields, key: str) -> Any:
    """`types` is a Shape or a list of one, and then what else the field may be."""
    value = record.raw.get(key)
    if type(value) in types:
        return value
    if get_origin(types[0]) is list:
        return [read(item, get_args(types[0])[0]) for item in record.objects(key)]
    return read(inner, types[0]) if (inner := record.object(key)) else None
