"""Reading YAML that someone else wrote, at a cost that a small file cannot blow up."""

import re
from typing import Any

import yaml

from backtrail.errors import BacktrailError

LARGEST = 1_000_000
MOST_VALUES = 20_000
DEEPEST = 100
# Python takes quadratic time over a number of very many digits, and refuses to print it.
_LONGEST_NUMBER = 1000
_NUMBER = re.compile(r"[-+]?\d[\w:.]*")


def read_yaml(content: bytes, *, as_text: bool = False) -> tuple[Any, Any]:
    """The document and its tree of nodes. With `as_text`, every value is text, so `no` is not False.

    The message of an error starts in lower case and has no full stop.
    """
    if len(content) > LARGEST:
        raise BacktrailError("it is larger than 1 MB")
    name = "BaseLoader" if as_text else "SafeLoader"
    loader_class = getattr(yaml, f"C{name}", getattr(yaml, name))
    try:
        _check_expanded_size(yaml.parse(content, loader_class))
        loader = loader_class(content)
        tree = loader.get_single_node()
        return tree and loader.construct_document(tree), tree
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}" if error.problem_mark else "it"
        raise BacktrailError(f"{line} is not valid YAML ({error.problem})") from error
    except yaml.YAMLError as error:
        raise BacktrailError("it is not text in UTF-8 or UTF-16") from error
    except (ValueError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        # PyYAML lets these through for a value that does not fit its type, such as the 30th of February.
        raise BacktrailError(f"it is not valid YAML ({error})") from error


def _check_expanded_size(events: Any) -> None:
    """Counts what each alias stands for, before anything is built."""
    values = size = 0
    anchored: dict[str | None, tuple[int, int]] = {}
    unclosed: list[tuple[str | None, int, int]] = []
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, values, size))
            # An alias inside what it names has no end.
            anchored[event.anchor] = MOST_VALUES, 0
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, size_before = unclosed.pop()
            anchored[anchor] = values - values_before, size - size_before
        elif isinstance(event, yaml.ScalarEvent | yaml.AliasEvent):
            if isinstance(event, yaml.ScalarEvent):
                _check_number(event)
                anchored[event.anchor] = 1, len(event.value.encode())
            more_values, more_size = anchored.get(event.anchor, (0, 0))
            values, size = values + more_values, size + more_size
        if len(unclosed) > DEEPEST:
            raise BacktrailError(f"it is nested more than {DEEPEST} levels deep")
        if values > MOST_VALUES or size > LARGEST:
            raise BacktrailError(f"with its aliases written out, it holds more than {MOST_VALUES:,} values or 1 MB")


def _check_number(event: Any) -> None:
    is_long = len(event.value) > _LONGEST_NUMBER
    if is_long and (_NUMBER.fullmatch(event.value) or (event.tag or "").endswith((":int", ":float"))):
        raise BacktrailError(f"line {event.start_mark.line + 1} has a number of more than {_LONGEST_NUMBER:,} digits")
