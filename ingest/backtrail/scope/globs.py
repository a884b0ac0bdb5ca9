"""The patterns of a profile. The twin of the Mod's globs.mjs: both are tested against the same vectors."""

import re
from functools import lru_cache

_STAR, _ANY = ord("*"), ord("?")
_LINE_BREAKS = {ord(character) for character in "\n\r\u2028\u2029"}


@lru_cache(maxsize=4096)
def _code_units(text: str) -> list[int]:
    """As JavaScript sees a string, where an emoji is two characters."""
    return memoryview(text.encode("utf-16", "surrogatepass")).cast("H").tolist()[1:]


@lru_cache(maxsize=65536)
def matches(pattern: str, name: str) -> bool:
    """`*` is any run of characters and `?` is one, line breaks aside. All else is literal."""
    # No regular expression: one with many stars can take for ever.
    wanted, units = _code_units(pattern), _code_units(name)
    in_pattern = in_name = star_end = 0
    last_star = -1
    while in_name < len(units):
        next_wanted = wanted[in_pattern] if in_pattern < len(wanted) else None
        if next_wanted == _STAR:
            last_star, star_end = in_pattern, in_name
            in_pattern += 1
        elif next_wanted == units[in_name] or (next_wanted == _ANY and units[in_name] not in _LINE_BREAKS):
            in_pattern += 1
            in_name += 1
        elif last_star >= 0 and units[star_end] not in _LINE_BREAKS:
            star_end += 1
            in_pattern, in_name = last_star + 1, star_end
        else:
            return False
    return all(unit == _STAR for unit in wanted[in_pattern:])


def normal_path(path: str) -> str:
    if not re.match(r"[A-Za-z]:|\\\\", path):
        return path
    return (path[0].upper() + path[1:]).replace("\\", "/")


def expand_home(pattern: str, claude_home: str) -> str:
    home = normal_path(claude_home)
    if pattern.startswith("~/.claude/"):
        return home + pattern.removeprefix("~/.claude")
    if pattern.startswith("~/") and home.endswith("/.claude"):
        return home.removesuffix("/.claude") + pattern.removeprefix("~")
    return normal_path(pattern)
