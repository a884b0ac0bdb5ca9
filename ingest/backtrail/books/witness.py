"""Compare a file with what the archive saw of it earlier. Records are compared, not bytes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from backtrail.books import writer_faults
from backtrail.books.chain import MOST_FINDINGS
from backtrail.books.checkpoints import line_at
from backtrail.books.findings import Finding, counted, excerpt
from backtrail.books.records import TraceLine

# Aligning is quadratic at worst. A longer stretch of differences is reported as one.
LONGEST_ALIGNED = 2000


class _Stretch(NamedTuple):
    old_start: int
    old_stop: int
    new_start: int
    new_stop: int


def changes(name: str, versions: Sequence[Sequence[TraceLine]]) -> Iterator[Finding]:
    """Each version must begin with every record of the one before it."""
    for number, (earlier, new) in enumerate(pairwise(versions), start=1):
        old = witnessed(earlier)
        if _extends(new, old):
            continue
        undone = _extends(versions[-1], old)
        for finding in _differences(name, old, new):
            finding.key = f"witness:{number}:{finding.key}"
            finding.was_version, finding.version, finding.undone = number, number + 1, undone
            yield finding


def deletion(name: str, last_seen: Sequence[TraceLine], version: int) -> Finding:
    detail = f"This file was archived with {counted(len(last_seen))} and is no longer on disk."
    key = f"deleted:{version}:{len(last_seen)}"
    return Finding("file_deleted", name, 1, detail, key, len(last_seen), was_version=version, was=excerpt(last_seen))


def witnessed(lines: Sequence[TraceLine]) -> Sequence[TraceLine]:
    """A last line that was caught half-written is no record yet."""
    return lines[:-1] if lines and writer_faults.is_fragment(lines[-1]) else lines


def _extends(new: Sequence[TraceLine], old: Sequence[TraceLine]) -> bool:
    return len(new) >= len(old) and all(a.identity == b.identity for a, b in zip(old, new, strict=False))


def _differences(name: str, old: Sequence[TraceLine], new: Sequence[TraceLine]) -> Iterator[Finding]:
    """Content is aligned without the hashes, so that an edit stands out from the re-hashing that hides it."""
    stretches = _stretches([line.content for line in old], [line.content for line in new])
    for stretch in stretches:
        yield _edit(name, old, new, stretch)
    rehashed = [(a, b) for a, b in _same_content(stretches, len(old)) if old[a].stored_hash != new[b].stored_hash]
    if rehashed:
        was, now = rehashed[0]
        what = "another hash" if new[now].stored_hash else "no hash"
        yield Finding(
            "rehashed",
            name,
            new[now].number,
            f"From here on, the file has {counted(len(rehashed))} with the content that was archived, but {what}.",
            key="rehashed",
            records=len(rehashed),
            expected_hash=old[was].stored_hash,
            stored_hash=new[now].stored_hash,
            was=excerpt([old[was]]),
        ).show(new, now, now + 1)


def _stretches(old: list[bytes], new: list[bytes]) -> list[_Stretch]:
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
            f"The archive holds {counted(records)} since removed from {where}.",
        )
    elif not was:
        records = len(now)
        kind, detail = (
            "inserted",
            f"The file has gained {counted(records)} here, ahead of records already archived.",
        )
    elif Counter(line.content for line in was) == Counter(line.content for line in now):
        kind, detail = "reordered", f"These {records:,} records were archived in another order."
    elif stretch.old_stop == len(old) and len(was) != len(now):
        kind, detail = (
            "changed",
            f"The file no longer has the last {counted(records)} archived; others stand there.",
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
    return f"Where the archive holds {counted(len(was))}, the file now has {counted(len(now), 'other line')}."
