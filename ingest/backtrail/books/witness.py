"""Compare a file with what the archive saw of it earlier. Records are compared, not bytes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from backtrail.books import writer_faults
from backtrail.books.chain import MOST_FINDINGS
from backtrail.books.checkpoints import line_at
from backtrail.books.findings import Finding, excerpt
from backtrail.books.records import TraceLine
from backtrail.lenses.display import counted

# Aligning is quadratic at worst. A longer stretch of differences is reported as one.
LONGEST_ALIGNED = 2000


class _Stretch(NamedTuple):
    old_start: int
    old_stop: int
    new_start: int
    new_stop: int


@dataclass
class _Change:
    """A finding, followed through later versions. `start` and `stop` are where it lies in the one in hand."""

    finding: Finding
    became: Sequence[TraceLine]
    start: int
    stop: int

    def meets(self, stretch: _Stretch) -> bool:
        return _overlap(self.start, self.stop, stretch.old_start, stretch.old_stop)

    def move(self, stretches: list[_Stretch], new: Sequence[TraceLine]) -> None:
        met = [stretch for stretch in stretches if self.meets(stretch)]
        above = [stretch for stretch in stretches if stretch not in met and stretch.old_stop <= self.start]
        shift = above[-1].new_stop - above[-1].old_stop if above else 0
        self.start += shift
        if not met:
            self.stop += shift
            return
        self.start = min(self.start, met[0].new_start)
        self.stop = met[-1].new_stop + max(self.stop - met[-1].old_stop, 0)
        # Changes close to each other make one stretch, which may hold this one untouched.
        for start in range(self.start, self.stop - len(self.became) + 1) if self.became else ():
            if self.stands_at(new, start):
                self.start, self.stop = start, start + len(self.became)
                return

    def stands_at(self, lines: Sequence[TraceLine], start: int) -> bool:
        part = "identity" if self.finding.kind == "rehashed" else "content"
        return start + len(self.became) <= len(lines) and all(
            getattr(line, part) == getattr(lines[at], part) for at, line in enumerate(self.became, start)
        )


def changes(name: str, versions: Sequence[Sequence[TraceLine]]) -> list[Finding]:
    """Each version must begin with every record of the one before it. A change that stands is shown in the latest."""
    found: list[Finding] = []
    followed: list[_Change] = []
    # Every record as it was first archived.
    first = list(witnessed(versions[0])) if versions else []
    for number, (earlier, new) in enumerate(pairwise(versions), start=1):
        old = witnessed(earlier)
        stretches = _stretches(old, new)
        from_first = _stretches(first, new) if followed else stretches
        arisen = list(_differences(name, old, new, stretches))
        if followed:
            _note_undoing(followed, arisen, first, old, new, from_first)
        first += witnessed(new)[len(first) + (from_first[-1].new_stop - from_first[-1].old_stop if from_first else 0) :]
        followed = [change for change in followed if not change.finding.undone]
        for change, _ in arisen:
            finding = change.finding
            finding.key = f"witness:{number}:{finding.key}"
            finding.was_version, finding.version = number, number + 1
            found.append(finding)
            if not finding.restores:
                followed.append(change)
    latest = versions[-1] if versions else []
    for change in followed:
        finding = change.finding
        if _extends(latest, witnessed(versions[(finding.was_version or 1) - 1])):
            finding.undone = True
        elif change.stop - change.start != len(change.became) or not change.stands_at(latest, change.start):
            finding.changed_again = True
        elif finding.version != len(versions):
            finding.version, finding.line = len(versions), line_at(latest, change.start)
            finding.show(latest, change.start, change.stop)
    return found


def _note_undoing(
    followed: list[_Change],
    arisen: list[tuple[_Change, _Stretch | None]],
    first: Sequence[TraceLine],
    old: Sequence[TraceLine],
    new: Sequence[TraceLine],
    from_first: list[_Stretch],
) -> None:
    """Mark what only takes an earlier change back, and move the earlier changes on to `new`."""
    rehashed = [at for _, at in _rehashed(first, new, from_first)]
    lost = Counter(line.content for line in first) - Counter(line.content for line in new)

    def is_as_first(start: int, stop: int) -> bool:
        # A gap has no line of its own to judge, so its neighbours count.
        low, high = (start - 1, stop + 1) if start == stop else (start, stop)
        differs = any(_overlap(low, high, stretch.new_start, stretch.new_stop) for stretch in from_first)
        return not differs and not any(start <= at < stop for at in rehashed)

    for change, stretch in arisen:
        if stretch is None:
            change.finding.restores = not rehashed
        elif any(earlier.meets(stretch) for earlier in followed) and is_as_first(change.start, change.stop):
            change.finding.restores = not any(
                line.content in lost for line in old[stretch.old_start : stretch.old_stop]
            )
    stretches = [stretch for _, stretch in arisen if stretch]
    for earlier in followed:
        is_met = any(map(earlier.meets, stretches))
        earlier.move(stretches, new)
        if earlier.finding.kind == "rehashed":
            earlier.finding.undone = not rehashed and not is_met
        else:
            earlier.finding.undone = is_met and is_as_first(earlier.start, earlier.stop)


def _overlap(start: int, stop: int, other_start: int, other_stop: int) -> bool:
    """Two gaps at one place overlap too."""
    return (start < other_stop and other_start < stop) or (start, stop) == (other_start, other_stop)


def deletion(name: str, last_seen: Sequence[TraceLine], version: int) -> Finding:
    detail = f"This file was archived with {counted(len(last_seen), 'record')} and is no longer on disk."
    key = f"deleted:{version}:{len(last_seen)}"
    return Finding("file_deleted", name, 1, detail, key, len(last_seen), was_version=version, was=excerpt(last_seen))


def witnessed(lines: Sequence[TraceLine]) -> Sequence[TraceLine]:
    """A last line that was caught half-written is no record yet."""
    return lines[:-1] if lines and writer_faults.is_fragment(lines[-1]) else lines


def _extends(new: Sequence[TraceLine], old: Sequence[TraceLine]) -> bool:
    return len(new) >= len(old) and all(a.identity == b.identity for a, b in zip(old, new, strict=False))


def _differences(
    name: str, old: Sequence[TraceLine], new: Sequence[TraceLine], stretches: list[_Stretch]
) -> Iterator[tuple[_Change, _Stretch | None]]:
    for stretch in stretches:
        start, stop = stretch.new_start, stretch.new_stop
        yield _Change(_edit(name, old, new, stretch), new[start:stop], start, stop), stretch
    if rehashed := _rehashed(old, new, stretches):
        was, now = rehashed[0]
        what = "another hash" if new[now].stored_hash else "no hash"
        finding = Finding(
            "rehashed",
            name,
            new[now].number,
            f"From here on, the file has {counted(len(rehashed), 'record')} "
            f"with the content that was archived, but {what}.",
            key="rehashed",
            records=len(rehashed),
            expected_hash=old[was].stored_hash,
            stored_hash=new[now].stored_hash,
            was=excerpt([old[was]]),
        )
        yield _Change(finding.show(new, now, now + 1), [new[now]], now, now + 1), None


def _rehashed(old: Sequence[TraceLine], new: Sequence[TraceLine], stretches: list[_Stretch]) -> list[tuple[int, int]]:
    return [(a, b) for a, b in _same_content(stretches, len(old)) if old[a].stored_hash != new[b].stored_hash]


def _stretches(old: Sequence[TraceLine], new: Sequence[TraceLine]) -> list[_Stretch]:
    """Content is aligned without the hashes, so that an edit stands out from the re-hashing that hides it."""
    found = _aligned([line.content for line in old], [line.content for line in new])
    if found and (last := found[-1]).old_stop == len(old):
        # No record marks where a changed end stops and growth begins. What was written after all of the old is growth.
        was, stop = old[last.old_start :], last.new_stop
        newest = max((time for line in was if (time := line.written_at)), default=None)
        hashes = {line.stored_hash for line in was} - {None}
        while newest and stop > last.new_start and (line := new[stop - 1]).stored_hash not in hashes:
            if (line.written_at or newest) <= newest:
                break
            stop -= 1
        found[-1] = last._replace(new_stop=stop)
    return found


def _aligned(old: list[bytes], new: list[bytes]) -> list[_Stretch]:
    """Where the two differ. What follows the last old record is growth, and no difference."""
    head = _common_length(old, new)
    if head == len(old):
        return []
    end = len(new) - new[::-1].index(old[-1]) if old[-1] in new[head:] else len(new)
    tail = _common_length(old[head:][::-1], new[head:end][::-1])
    whole = _Stretch(head, len(old) - tail, head, end - tail)
    if max(whole.old_stop, whole.new_stop) - head > LONGEST_ALIGNED:
        return [whole]

    found: list[_Stretch] = []
    for tag, *bounds in SequenceMatcher(None, old[head:], new[head:]).get_opcodes():
        stretch = _Stretch(*(head + int(bound) for bound in bounds))
        if tag == "equal":
            continue
        near = found and stretch.old_start - found[-1].old_stop <= 1
        if stretch.old_start == len(old):
            # Growth, unless it begins with a record that was just taken from above.
            if not (near and new[stretch.new_start] in old[found[-1].old_start :]):
                continue
            stretch = stretch._replace(new_stop=stretch.new_start + 1)
        if near or len(found) == MOST_FINDINGS:
            found[-1] = found[-1]._replace(old_stop=stretch.old_stop, new_stop=stretch.new_stop)
        else:
            found.append(stretch)
    return found


def _common_length(old: list[bytes], new: list[bytes]) -> int:
    differing = (position for position, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _same_content(stretches: list[_Stretch], old_length: int) -> Iterator[tuple[int, int]]:
    """The old and new position of each record outside the stretches."""
    position = shift = 0
    for stretch in stretches:
        yield from ((old, old + shift) for old in range(position, stretch.old_start))
        position, shift = stretch.old_stop, stretch.new_stop - stretch.old_stop
    yield from ((old, old + shift) for old in range(position, old_length))


def _edit(name: str, old: Sequence[TraceLine], new: Sequence[TraceLine], stretch: _Stretch) -> Finding:
    was, now = old[stretch.old_start : stretch.old_stop], new[stretch.new_start : stretch.new_stop]
    line, records = line_at(new, stretch.new_start), len(was)
    if not now:
        where = "the end of the file" if stretch.old_stop == len(old) else "here"
        kind, line, detail = (
            "removed",
            was[0].number,
            f"The archive holds {counted(records, 'record')} since removed from {where}.",
        )
    elif not was:
        records = len(now)
        kind, detail = (
            "inserted",
            f"The file has gained {counted(records, 'record')} here, ahead of records already archived.",
        )
    elif Counter(line.content for line in was) == Counter(line.content for line in now):
        kind, detail = "reordered", f"These {records:,} records were archived in another order."
    elif stretch.old_stop == len(old) and len(was) != len(now):
        kind, detail = (
            "changed",
            f"The file no longer has the last {counted(records, 'record')} archived; others stand there.",
        )
    else:
        kind, detail = "changed", _change_detail(was, now)
    finding = Finding(kind, name, line, detail, str(stretch.old_start), records, was=excerpt(was))
    if kind == "changed" and was[0].stored_hash != now[0].stored_hash:
        finding.expected_hash, finding.stored_hash = was[0].stored_hash, now[0].stored_hash
    return finding.show(new, stretch.new_start, stretch.new_stop)


def _change_detail(was: Sequence[TraceLine], now: Sequence[TraceLine]) -> str:
    if len(was) == len(now) == 1:
        return "This line differs from the one that was archived."
    return f"Where the archive holds {counted(len(was), 'record')}, the file now has {counted(len(now), 'other line')}."
