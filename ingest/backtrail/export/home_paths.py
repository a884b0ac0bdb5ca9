"""Taking home folders, which carry people's names, out of text."""

import re
import sqlite3
from collections.abc import Callable

_SEPARATOR = r"(?:\\*/|\\+)"
_ABOVE = rf"(?:\b[A-Za-z]:)?{_SEPARATOR}(?:home|Users|(?<=\\)users){_SEPARATOR}"
_USUAL = (
    rf"{_ABOVE}[\w.@-]+",
    # As Claude Code spells a path in the name of a project's folder.
    r"(?<![\w-])(?:[A-Za-z]-)?-(?:home|Users)-\w+",
)
_HOME_IN = re.compile(rf"^.*?{_ABOVE}[^/\\]+|^/root(?=/|$)|^.{{2,}}(?=[/\\]\.(?:claude|codex|config[/\\]claude)$)")


def home_hider(db: sqlite3.Connection, session_id: str) -> Callable[[str], str]:
    """The session's own home is also found where it lies in an unusual place, or has a space or a dot in its name."""
    paths = db.execute("select folder, home from sources where session_id = ?", [session_id])
    homes = {found[0] for row in paths for path in row if path and (found := _HOME_IN.match(path))}
    known = []
    # /root carries nobody's name, so it goes only where it is the session's own. A subagent may be called /root/tests.
    if "/root" in homes:
        query = "select description from agents where session_id = ? and description glob '/root/*'"
        spared = "".join(rf"(?!{re.escape(name)}(?![\w/-]|\.\w))" for (name,) in db.execute(query, [session_id]))
        known += [rf"(?<![\w.~<]){spared}/root(?![\w-])", r"(?<![\w-])-root\b"]
    for home in sorted(homes - {"/root"}, key=lambda home: (-len(home), home)):
        as_path = _SEPARATOR.join(map(re.escape, re.split(r"[/\\]", home)))
        known += [rf"{as_path}(?![\w-]|\.\w)", re.sub(r"[^A-Za-z0-9]", "-", home) + r"\b"]
    # A long run of backslashes would be tried from each of its characters.
    pattern = re.compile(rf"(?:(?<!\\)|(?!\\))(?:{'|'.join([*known, *_USUAL])})")
    return lambda text: pattern.sub("~", text)
