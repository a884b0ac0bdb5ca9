"""A profile's effects, for a person to read."""

import shutil
import textwrap
from collections.abc import Iterator

from backtrail.scope.choice import REPO_FILE, Choice
from backtrail.scope.survey import Effect


def headline(choice: Choice | None) -> str:
    if choice is None:
        return f"This repo has no {REPO_FILE}, so nothing is off. `backtrail scope suggest` drafts a profile."
    chosen = f"chosen by {choice.repo_file}" if choice.repo_file else "on trial"
    return f'Profile "{choice.name}" ({choice.profile_file or "bundled"}), {chosen}'


def describe(effects: dict[str, Effect], with_kept: bool = True) -> Iterator[str]:
    for category, effect in effects.items():
        rule = f"{effect.mode}list" if effect.mode else "not in the profile"
        yield ""
        yield f"{category} ({rule}): {len(effect.kept)} kept, {len(effect.off)} off, {_sizes([effect])}"
        lists = {"kept": effect.kept if with_kept else [], "off": effect.off, "unmatched": effect.unmatched}
        for title, names in lists.items():
            yield from _wrapped(title, names)
    yield ""
    yield f"In all: {_sizes(list(effects.values()))} (estimated)"


def not_measured(lines: list[str]) -> Iterator[str]:
    yield ""
    yield "## NOT measured"
    yield from (f"- {line}" for line in lines)


def _sizes(effects: list[Effect]) -> str:
    before, after = sum(each.chars_before for each in effects), sum(each.chars_after for each in effects)
    return f"{before:,} characters" if before == after else f"{before:,} characters before, {after:,} after"


def _wrapped(title: str, names: list[str]) -> list[str]:
    label = f"  {title + ':':<11}"
    return textwrap.wrap(
        ", ".join(name or '""' for name in names),
        width=max(shutil.get_terminal_size().columns, 40),
        initial_indent=label,
        subsequent_indent=" " * len(label),
        break_long_words=False,
        break_on_hyphens=False,
    )
