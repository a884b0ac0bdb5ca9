"""Profiles and repo files. The twin of the Mod's profile.mjs: both are tested against the same vectors."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from backtrail.errors import BacktrailError
from backtrail.scope.globs import expand_home, matches, normal_path

CATEGORIES = ("skills", "agents", "instructions", "tools")

# Claude Code offers these whenever it needs them, and a session breaks if they are refused.
HOST_TOOLS = ("ToolSearch", "StructuredOutput", "EndConversation")


class BrokenScopeFile(BacktrailError):
    """A repo file or a profile that the Mod would not apply."""

    def __init__(self, why: str) -> None:
        # It may quote a key that holds half of a surrogate pair, which SQLite cannot store.
        super().__init__(why.encode(errors="backslashreplace").decode())


@dataclass(frozen=True)
class Rule:
    mode: str
    patterns: tuple[str, ...]


@dataclass(frozen=True)
class Profile:
    rules: dict[str, Rule]
    claude_home: str

    @classmethod
    def parse(cls, text: str, claude_home: str) -> "Profile":
        return cls({key: _parse_rule(key, rule) for key, rule in _parse_object(text).items()}, claude_home)

    def patterns(self, category: str) -> tuple[str, ...]:
        return self.rules[category].patterns if category in self.rules else ()

    def matching(self, category: str, names: Sequence[str]) -> list[str]:
        """The patterns that match an item, which may go by several names."""

        def fits(pattern: str, name: str) -> bool:
            if category == "instructions":
                return matches(expand_home(pattern, self.claude_home), normal_path(name))
            return matches(pattern, name)

        return [pattern for pattern in self.patterns(category) if any(fits(pattern, name) for name in names)]

    def is_off(self, category: str, names: Sequence[str]) -> bool:
        if category not in self.rules or (category == "tools" and names[0] in HOST_TOOLS):
            return False
        is_matched = bool(self.matching(category, names))
        return not is_matched if self.rules[category].mode == "allow" else is_matched


def parse_repo_file(text: str) -> str:
    """The name of the profile that a repo asks for."""
    content = _parse_object(text)
    for key in content:
        if key != "profile":
            raise BrokenScopeFile(f'unknown key "{key}": a repo can only name a profile')
    return checked_name(content.get("profile"))


def checked_name(name: object) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise BrokenScopeFile("a profile name is 1 to 64 letters, digits, _ or -, and starts with a letter or digit")
    return name


def _parse_rule(category: str, rule: Any) -> Rule:
    if category not in CATEGORIES:
        raise BrokenScopeFile(f'unknown key "{category}": use {", ".join(CATEGORIES)}')
    if not isinstance(rule, dict) or list(rule) not in (["allow"], ["deny"]):
        raise BrokenScopeFile(f'"{category}" must hold exactly one of "allow" and "deny"')
    [(mode, patterns)] = rule.items()
    if not isinstance(patterns, list) or not all(isinstance(pattern, str) for pattern in patterns):
        raise BrokenScopeFile(f'"{category}.{mode}" must be a list of strings')
    return Rule(mode, tuple(patterns))


def _parse_object(text: str) -> dict[str, Any]:
    if text.startswith("\ufeff"):
        raise BrokenScopeFile("it starts with a byte-order mark; save it as plain UTF-8")
    if "\0" in text:
        raise BrokenScopeFile("it is not saved as UTF-8")
    try:
        content = json.loads(text, parse_constant=_refuse)
    except (ValueError, RecursionError) as error:
        raise BrokenScopeFile(f"it is not valid JSON ({error})") from error
    if not isinstance(content, dict):
        raise BrokenScopeFile("it must be a JSON object")
    return content


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not a JSON value")
