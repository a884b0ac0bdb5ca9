"""Everything that a repo would be offered without a profile, what a profile makes of it, and the wording of that."""

import shutil
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from backtrail.lenses.display import counted
from backtrail.places import DataFolder
from backtrail.scope.choice import REPO_FILE, Choice, working_tree
from backtrail.scope.inventory import PROFILE_KEY, Item, items_on_disk
from backtrail.scope.profile import CATEGORIES, Profile
from backtrail.scope.recent_offers import Sighting, is_in, recent_sightings
from backtrail.sources.transcripts.listings import BUILT_IN, Entry


@dataclass(frozen=True)
class Effect:
    """A profile's effect on one category. Sizes are characters of listing text."""

    mode: str | None
    kept: list[str]
    off: list[str]
    unmatched: list[str]
    chars_before: int
    chars_after: int


@dataclass(frozen=True)
class Survey:
    items: list[Item]
    not_measured: list[str]
    listed: set[str]
    """The categories of which a transcript has a listing."""

    def of(self, category: str) -> list[Item]:
        return [item for item in self.items if item.category == category]

    def effects(self, profile: Profile) -> dict[str, Effect]:
        return {category: _effect(category, self.of(category), profile) for category in CATEGORIES}


def repo_of(folder: Path) -> Path:
    return working_tree(folder) or folder


def survey(folder: Path, claude_home: Path, data_folder: DataFolder, profile: Profile) -> Survey:
    repo = repo_of(folder)
    sightings = recent_sightings(repo, claude_home, data_folder)
    here = [sighting for sighting in sightings if is_in(sighting.project, repo)]
    items = {(item.category, item.name): item for item in items_on_disk(folder, claude_home)}
    # The last size wins: the newest of this repo, or else the newest of any.
    sizes = {_key(entry): entry.chars for entry in _entries([*sightings, *here]) if entry.chars is not None}
    for entry in _still_offered(sightings, here, profile):
        items.setdefault(_key(entry), Item.of(entry))
    # A listing beats a file, because Claude Code drops descriptions when the listing outgrows its budget.
    for key in items.keys() & sizes.keys():
        if key[0] != "instructions" or items[key].chars is None:
            items[key] = replace(items[key], chars=sizes[key])
    from_files = sum(key[0] == "skills" and key not in sizes and bool(item.chars) for key, item in items.items())
    found = sorted(items.values(), key=lambda item: item.name)
    return Survey(
        found, _not_measured(found, from_files, sightings, here), {_key(entry)[0] for entry in _entries(here)}
    )


def _still_offered(sightings: list[Sighting], here: list[Sighting], profile: Profile) -> list[Entry]:
    newest_here = _of_newest_sessions(here)
    # An off agent or tool leaves no trace in a session where the profile held, so older sessions must show it.
    hidden = [
        entry
        for entry in [*(each for each in _entries(sightings) if each.origin == BUILT_IN), *_entries(here)]
        if entry.category in ("agent", "tool") and Item.of(entry).is_off(profile)
    ]
    covered = {entry.category for entry in _entries(newest_here)}
    shared = [entry for entry in _shared(sightings) if entry.category not in covered]
    return [*_entries(newest_here), *shared, *hidden]


def _shared(sightings: list[Sighting]) -> list[Entry]:
    """A transcript does not say whose skill it lists. One that two projects have is taken to be no repo's own."""
    by_project: dict[str, list[Sighting]] = {}
    for sighting in sightings:
        by_project.setdefault(sighting.project, []).append(sighting)
    newest = [_entries(_of_newest_sessions(each)) for each in by_project.values()]
    projects = Counter(key for entries in newest for key in {_key(entry) for entry in entries})
    return [
        entry
        for entries in newest
        for entry in entries
        if entry.origin == BUILT_IN
        or (projects[_key(entry)] > 1 and entry.category != "instruction" and not entry.origin)
    ]


def _of_newest_sessions(sightings: list[Sighting]) -> list[Sighting]:
    newest = {sighting.listing.kind: sighting.session_id for sighting in sightings}
    return [sighting for sighting in sightings if sighting.session_id == newest[sighting.listing.kind]]


def _entries(sightings: Iterable[Sighting]) -> list[Entry]:
    return [entry for sighting in sightings for entry in sighting.listing.entries if entry.category in PROFILE_KEY]


def _key(entry: Entry) -> tuple[str, str]:
    return PROFILE_KEY[entry.category], entry.name


def _effect(category: str, items: list[Item], profile: Profile) -> Effect:
    off = [item for item in items if item.is_off(profile)]
    kept = [item for item in items if not item.is_off(profile)]
    counted = [item for item in items if category == "skills" or not item.is_own]
    matched = {pattern for item in counted for pattern in profile.matching(category, item.names)}
    return Effect(
        mode=profile.rules[category].mode if category in profile.rules else None,
        kept=[item.name for item in kept],
        off=[item.name for item in off],
        unmatched=[pattern for pattern in dict.fromkeys(profile.patterns(category)) if pattern not in matched],
        chars_before=sum(item.chars or 0 for item in items),
        chars_after=sum(item.chars or 0 for item in kept),
    )


def _not_measured(items: list[Item], from_files: int, sightings: list[Sighting], here: list[Sighting]) -> list[str]:
    lines = []
    if not sightings:
        lines.append(
            "Tools, and built-in skills and agents: only transcripts show them, and none has a listing. "
            "A pattern for one of them counts as unmatched."
        )
    elif not here:
        lines.append("No session of this repo has a listing yet. What is not on disk is inferred from other projects.")
    else:
        lines.append(f"What is not on disk is as this repo's sessions showed it, up to {here[-1].timestamp[:10]}.")
    if sightings and not any(sighting.listing.kind == "tool schemas" for sighting in sightings):
        lines.append("Tools that are always loaded, such as Bash: these Claude Code versions did not record them.")
    if from_files:
        lines.append(
            f"The listed size of {counted(from_files, 'skill')} that no recent transcript shows. It is worked out "
            "from the file, though Claude Code shortens a listing that outgrows its budget."
        )
    if unsized := sum(item.chars is None for item in items):
        lines.append(f"The size of {counted(unsized, 'item')} that no recent transcript shows unfiltered, taken as 0.")
    return lines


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


def gap_lines(lines: list[str]) -> Iterator[str]:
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
