"""What a record says about one of the user's files. `backtrail.files` puts a file's history together from these."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from backtrail.parser.fields import Fields

# How `apply_patch` names a file: the change, the path, and where it moves to.
PATCH_HEADING = re.compile(r"(?m)^\*\*\* (Add|Update|Delete) File: (.+?)\r?$(?:\n\*\*\* Move to: (.+?)\r?$)?")


class FileFact(NamedTuple):
    """Texts are whole files, unmasked. What the record does not hold is None."""

    # As the record spells it. None stands for the one file that the call touched.
    path: str | None
    # What the record found, before any change of its own.
    found: str | None = None
    # Where it shows only a part: lines by their number, and why they are not the file.
    found_lines: Mapping[int, str] | None = None
    lacks: str = ""
    # What the call left.
    left: str | None = None
    # In place of `left`: makes the new text of the old, with LF line ends. It gives None if the edit does not fit.
    edit: Callable[[str], str | None] | None = None
    # The text that the edit put in, by which its lines are known even if no version is.
    inserted: str = ""
    # True if the texts are the file's very bytes, as UTF-8. Otherwise line ends may have been turned into LF.
    verbatim: bool = False


FileFacts = Callable[[Fields, Fields, str | None], Iterable[FileFact]]
"""Given the record of a tool call, that of its result, and the call's id.

For a row of `file_sightings`, it is given an empty record, the row's own, and None.
"""
