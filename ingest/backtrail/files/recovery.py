"""Choosing the version that was in force at a moment, and saying how far that can be trusted."""

import sqlite3
from typing import NamedTuple

from backtrail.files.contents import Contents
from backtrail.files.events import Event, suspects
from backtrail.files.history import MEANINGS, Fidelity, History, Standing, Step, Version, agrees
from backtrail.index.database import get_meta
from backtrail.lenses.display import age, counted, local_time
from backtrail.lenses.gaps import Gap

_REMOVALS = ("delete", "move", "discard", "absent")


class Choice(NamedTuple):
    # None unless the file is known whole at that moment.
    version: Version | None
    # With a version, what its user should know. Without one, why there is none.
    notes: list[str]
    # Without a version, the closest thing to one: a part, or an older version.
    nearest: Version | None = None
    # How many calls may have changed the file since the version was last seen.
    suspects: int = 0


def named(event: Event) -> str:
    """An event in a sentence."""
    when = f" at {local_time(event.timestamp)}" if event.timestamp else ""
    if not event.tool_use_id:
        return f"the agent's {'backup' if event.kind == 'backup' else 'look at the file'}{when}"
    what = f"`{' '.join(event.command.split())[:60]}`" if event.command else event.tool
    return f"{what} ({event.tool_use_id}){when}"


def meaning(version: Version) -> str:
    return f"This is not the whole file: {version.lacks}." if version.lacks else MEANINGS[version.fidelity]


def by_number(history: History, number: int) -> Choice:
    if not 0 < number <= len(history.versions):
        return Choice(None, [f"There is no version {number}; the record holds {len(history.versions)}."])
    version = history.versions[number - 1]
    return Choice(version, [meaning(version)]) if version.is_whole else Choice(None, [meaning(version)], version)


def latest(db: sqlite3.Connection, history: History, session_id: str | None = None) -> Choice:
    """The file as it last was, or as a session left it. If it ended up deleted or reset, as it was before that."""
    steps = history.steps
    if session_id:
        steps = steps[: max((n for n, step in enumerate(steps, 1) if step.event.session_id == session_id), default=0)]
    if not steps:
        return Choice(None, ["The record holds nothing of it."])
    count, standing, end = len(steps), steps[-1].after, None
    while not standing.version and standing.since and standing.since.kind in _REMOVALS:
        # A move onto this path is no removal.
        removal = next((n for n in range(count) if steps[n].event == standing.since), None)
        if removal is None or steps[removal].what.endswith("here"):
            break
        count, standing, end = removal, steps[removal].before, steps[removal].event
    if not standing.version:
        return _unknown(standing, steps[: count + 1])
    notes = [f"It is the file as it was before {named(end)}, when it was {steps[count].what}."] if end else []
    if end and end.kind == "absent":
        notes = [f"By {named(end)}, the file was gone."]
    return _known(db, history.path, standing, end, notes)


def before(db: sqlite3.Connection, history: History, call: Event) -> Choice:
    """`history` must have been made with this call."""
    steps = history.steps
    own = [number for number, step in enumerate(steps) if step.event.tool_call_id == call.tool_call_id]
    at = next((number for number in own if steps[number].event != call), own[0])
    standing, moment = steps[at].before, steps[at].event
    if standing.version and standing.since == moment:
        return _known(db, history.path, standing, moment, [])
    ahead = _next_sight(steps, at)
    if not standing.version:
        return _from_later(db, history, call, at, ahead) or _unknown(standing, steps[: at + 1])
    if ahead and ahead.before.version is standing.version:
        return _known(db, history.path, standing, moment, [f"Later, {named(ahead.event)} still found it so."])
    if ahead and standing.since:
        differs = f"It had changed by {named(ahead.event)}, and the record does not say when."
        if earlier := suspects(db, history.path, standing.since, moment):
            return Choice(None, [differs, f"It may have been {named(earlier[-1])}."], standing.version)
        return _known(db, history.path, standing, moment, [differs])
    return _known(db, history.path, standing, moment, [])


def _from_later(db: sqlite3.Connection, history: History, call: Event, at: int, ahead: Step | None) -> Choice | None:
    """What the same session found afterwards will do, if no call can have changed it and no part disagrees."""
    if not ahead or not (version := ahead.before.version) or ahead.event.session_id != call.session_id:
        return None
    between = history.steps[at : history.steps.index(ahead)]
    parts = [
        dict(zip(step.part.line_numbers, step.part.text.split("\n"), strict=False)) for step in between if step.part
    ]
    is_at_odds = any(step.before.is_gone or step.event.kind == "changed" for step in between)
    if is_at_odds or not all(agrees(part, version) for part in parts) or suspects(db, history.path, call, ahead.event):
        return None
    doubt = f"It was seen only later, by {named(ahead.event)}. A person or another program may have changed it by then."
    return Choice(version, [_of_that_version(version), doubt])


def _next_sight(steps: list[Step], at: int) -> Step | None:
    """The first later step that saw the file for itself, unless one before that changed it."""
    for number, step in enumerate(steps[at:], at):
        if number > at and step.before.since == step.event:
            return step
        if step.after != step.before:
            break
    return None


def _known(db: sqlite3.Connection, path: str, standing: Standing, end: Event | None, notes: list[str]) -> Choice:
    version, seen = standing.version, standing.since
    assert version and seen
    if seen == end:
        is_text = version.fidelity is Fidelity.EXACT and not standing.bytes_seen
        return Choice(version, [MEANINGS[Fidelity.TEXT] if is_text else meaning(version), *notes])
    doubt = f"It was last seen by {named(seen)}. A person or another program may have changed it after that"
    # A file that was moved or copied since has had two names.
    names = dict.fromkeys([seen.target or path, path])
    if calls := list({one.call: one for name in names for one in suspects(db, name, seen, end)}.values()):
        doubt += f", and so may {counted(len(calls), 'call')} whose effects are not shown, such as {named(calls[-1])}"
    notes = [*notes, f"{doubt}."]
    if end and end.home != seen.home:
        notes.append("That was in another agent's home, which may be on another machine.")
    return Choice(version, [_of_that_version(version), *notes], suspects=len(calls))


def _of_that_version(version: Version) -> str:
    return "That version is known byte for byte." if version.fidelity is Fidelity.EXACT else meaning(version)


def _unknown(standing: Standing, steps: list[Step]) -> Choice:
    since = next((n for n, step in enumerate(steps) if step.event == standing.since), 0)
    parts = [step.part for step in steps[since:] if step.part]
    if standing.is_gone and standing.since:
        reason = f"It did not exist then, going by {named(standing.since)}."
    elif not standing.last_whole:
        reason = "Only a part of it was ever seen." if parts else "Its content was never seen."
    elif standing.since and standing.since.kind in ("write", *_REMOVALS):
        reason = f"It was changed by {named(standing.since)}, and not seen whole after that."
    else:
        reason = f"It had changed by {named(standing.since or steps[-1].event)}, and was not seen whole after that."
    fullest = max(reversed(parts), key=lambda part: len(part.data), default=None)
    return Choice(None, [reason], None if standing.is_gone else standing.last_whole or fullest)


def gaps(contents: Contents, missing_backups: int = 0) -> list[Gap]:
    lines = sorted(contents.damage)
    lines.append(f"Whatever happened after the last ingest ({age(get_meta(contents.db, 'ingested_at'))}).")
    if missing_backups:
        lines.append(f"{counted(missing_backups, 'backup')} that transcripts name and the archive does not hold.")
    lines.append(
        "Changes by you, an editor, a hook or a script, unless the agent saw the file afterwards; files that it "
        "never opened; permissions and owners."
    )
    return [Gap(line) for line in lines]
