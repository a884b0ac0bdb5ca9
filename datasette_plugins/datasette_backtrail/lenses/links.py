"""From a figure of a lens to the rows behind it."""

import re
from urllib.parse import parse_qsl, quote, urlencode

from datasette_backtrail.rendering.cells import Row
from datasette_backtrail.rendering.selection import Selection

_COLUMN = re.compile(r"\{(\w+)\}")


def fill_link(template: str, row: Row, selection: Selection) -> str | None:
    """None if the row lacks something that the address needs, or if the address leaves the site."""
    template, hash_mark, fragment = template.partition("#")
    path, _, query = template.partition("?")
    if not re.match(r"/(?![/\\])", path) or any(row.get(name) in (None, "") for name in _COLUMN.findall(path)):
        return None
    pairs = []
    for name, value in parse_qsl(query, keep_blank_values=True):
        if all(row.get(column) is not None for column in _COLUMN.findall(value)):
            pairs.append((name, _COLUMN.sub(lambda found: str(row[found[1]]), value)))
        elif path.startswith("/backtrail/") and "__" not in name and (name == "_day" or not name.startswith("_")):
            pairs.append(("timestamp__isnull" if name == "_day" else f"{name}__isnull", "1"))
        else:
            return None

    def filled(text: str) -> str:
        return _COLUMN.sub(lambda found: quote(str(row.get(found[1], "")), safe=""), text)

    # A lens's filters pick sessions, and a figure for one session then counts the whole of it.
    if "{session_id}" in query:
        selection = Selection()
    return selection.carried_to(f"{filled(path)}?{urlencode(pairs)}{hash_mark}{filled(fragment)}")
