"""Printing text that came from a transcript."""

import re

# C0 and C1 controls other than tab and newline, and the marks that reorder text.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out whatever a terminal would obey instead of show. JSON stays valid and equal."""
    return _CONTROLS.sub(lambda found: f"\\u{ord(found.group()):04x}", text)
