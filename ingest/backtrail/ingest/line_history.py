"""What became of each line of a log from one version to the next: kept, edited, moved, removed or inserted."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from backtrail.archive.store import File
from backtrail.parser.comparing import shared_lines


class Facts(NamedTuple):
    """What the parsers make of a line. The texts are masked."""

    is_record: bool
    type: str | None
    uuid: str | None
    timestamp: str | None
    session_id: str | None
    agent_id: str | None
    project: str | None
    subject: str
    # A hash of each field at the top of the record, with its value.
    fields: frozenset[int]


@dataclass(slots=True, eq=False)
class ArchivedLine:
    file: File
    number: int
    offset: int
    size: int
    # None for a line that was forgotten or excluded, of which the archive holds blanks.
    digest: bytes | None
    # The line on which the record was first archived, if that is in an earlier version. Its wording counts.
    first: "ArchivedLine | None" = None
    # Lines that stood before it, and were removed.
    follows: tuple["ArchivedLine", ...] = ()
    # The version that put it among older lines, if one did.
    inserted_in: int | None = None
    facts: Facts | None = None

    @property
    def is_edited(self) -> bool:
        return self.first is not None and self.first.digest != self.digest


class LineChange(NamedTuple):
    kind: str
    earlier: ArchivedLine | None
    later: ArchivedLine | None


class _Gap(NamedTuple):
    """The lines that stand between two which both versions have."""

    old: list[ArchivedLine]
    new: list[ArchivedLine]
    next: ArchivedLine | None = None


class LineHistory:
    """Is given the versions of one file, oldest first."""

    def __init__(self, facts: Callable[[ArchivedLine], Facts], raw: Callable[[ArchivedLine], bytes]) -> None:
        self._facts = facts
        self._raw = raw
        self.version = 0
        self.lines: list[ArchivedLine] = []
        # Removed by an earlier version. A later one may bring them back, as they were or not.
        self._lost: list[ArchivedLine] = []
        self._paired: set[ArchivedLine] = set()

    def advance(self, version: int, lines: list[ArchivedLine]) -> list[LineChange]:
        """What this version changed. Lines that only follow the older ones were appended, which is no change."""
        changes = self._compare(lines) if self.version else []
        self.version, self.lines = version, lines
        return changes

    def _compare(self, lines: list[ArchivedLine]) -> list[LineChange]:
        self._paired = set()
        gaps = list(self._gaps(lines))
        old, new = [line for gap in gaps for line in gap.old], [line for gap in gaps for line in gap.new]
        # A log repeats its undated lines, such as a title, so one that is appended again has not moved.
        appended, missing = set(gaps[-1].new[len(gaps[-1].old) :]), {line.digest for line in old}
        movable = [line for line in new if line.digest in missing and (line not in appended or self._is_dated(line))]
        changes = [LineChange("moved", *pair) for pair in self._pair(old, movable, lambda line: line.digest)]
        self._pair(self._lost, new, lambda line: line.digest)
        edits = self._pair_by_uuid(old + self._lost, new)
        for gap in gaps:
            self._excuse_blanks(gap.old, gap.new)
            self._excuse_blanks(gap.new, gap.old)
        # At the end of the file, as many lines as were taken away stand in their place. The rest were appended.
        gaps[-1] = _Gap(gaps[-1].old, self._free(gaps[-1].new)[: len(self._free(gaps[-1].old))])
        for gap in gaps:
            edits += self._pair(gap.old, gap.new, self._type_and_time) + self._pair_by_place(gap)
            changes += [LineChange("removed", line, None) for line in self._free(gap.old)]
            if gap.next:
                removed = (it for line in self._free(gap.old) for it in (*line.follows, line))
                gap.next.follows = (*removed, *gap.next.follows)
            for line in self._free(gap.new):
                line.inserted_in = line.file.version
                changes.append(LineChange("inserted", None, line))
        for earlier, later in edits:
            if not (self._facts(earlier).is_record and self._facts(later).is_record):
                # What a damaged line holds cannot be told, so whatever is new in its counterpart counts.
                later.first, later.inserted_in = None, later.file.version
            if not self._was_unfinished(earlier, later):
                changes.append(LineChange("edited", earlier, later))
        self._lost = self._free(self._lost + old)
        return changes

    def _gaps(self, lines: list[ArchivedLine]) -> Iterator[_Gap]:
        """The last is what follows the last shared line, even if that is nothing."""
        old_at = new_at = 0
        shared = shared_lines(*([line.digest or line for line in side] for side in (self.lines, lines)))
        for i, j in self._without_later_repeats(shared):
            _inherit(self.lines[i], lines[j])
            if (i, j) != (old_at, new_at):
                yield _Gap(self.lines[old_at:i], lines[new_at:j], lines[j])
            old_at, new_at = i + 1, j + 1
        yield _Gap(self.lines[old_at:], lines[new_at:])

    def _without_later_repeats(self, shared: list[tuple[int, int]]) -> list[tuple[int, int]]:
        """After its end was cut off, a session may go on and write some of the lost undated lines again.

        Taking those for the old ones would make all the new work before them an insertion.
        """
        dated = len(shared)
        while dated and not self._is_dated(self.lines[shared[dated - 1][0]]):
            dated -= 1
        old_at, new_at = shared[dated - 1] if dated else (-1, -1)
        shift, was_cut = new_at - old_at, False
        for kept, (i, j) in enumerate(shared[dated:], dated):
            was_cut = was_cut or any(self._is_dated(line) for line in self.lines[old_at + 1 : i])
            if was_cut and j - i > shift:
                return shared[:kept]
            old_at = i
        return shared

    def _is_dated(self, line: ArchivedLine) -> bool:
        return bool(line.digest and (self._facts(line).uuid or self._facts(line).timestamp))

    def _free(self, lines: list[ArchivedLine]) -> list[ArchivedLine]:
        return [line for line in lines if line.digest and line not in self._paired]

    def _join(self, earlier: ArchivedLine, later: ArchivedLine) -> tuple[ArchivedLine, ArchivedLine]:
        self._paired.update((earlier, later))
        _inherit(earlier, later)
        return earlier, later

    def _pair(
        self, old: list[ArchivedLine], new: list[ArchivedLine], key: Callable[[ArchivedLine], Hashable]
    ) -> list[tuple[ArchivedLine, ArchivedLine]]:
        old, new = self._free(old), self._free(new)
        if not (old and new):
            return []
        waiting = defaultdict[Hashable, deque[ArchivedLine]](deque)
        for line in old:
            waiting[key(line)].append(line)
        waiting.pop(None, None)
        return [self._join(same.popleft(), line) for line in new if (same := waiting.get(key(line)))]

    def _pair_by_uuid(
        self, old: list[ArchivedLine], new: list[ArchivedLine]
    ) -> list[tuple[ArchivedLine, ArchivedLine]]:
        old, new = self._free(old), self._free(new)
        # A session may go on for long after one line was removed, and looking for a few ids is quicker than parsing.
        if len(old) < 20 < len(new) - len(old):
            uuids = [uuid.encode() for line in old if (uuid := self._facts(line).uuid)]
            new = [line for line in new if uuids and any(map(self._raw(line).__contains__, uuids))]
        return self._pair(old, new, lambda line: self._facts(line).uuid)

    def _type_and_time(self, line: ArchivedLine) -> Hashable:
        facts = self._facts(line)
        return (facts.type, facts.timestamp) if facts.timestamp else None

    def _pair_by_place(self, gap: _Gap) -> list[tuple[ArchivedLine, ArchivedLine]]:
        pairs = list(zip(self._free(gap.old), self._free(gap.new), strict=False))
        return [self._join(*pair) for pair in pairs if _may_be_one_record(*map(self._facts, pair))]

    def _excuse_blanks(self, blanked: list[ArchivedLine], other: list[ArchivedLine]) -> None:
        """A line that one version holds and the other has blanked was not changed on disk. Blanks keep its length."""
        sizes = [line.size for line in blanked if not line.digest]
        if (extra := len(sizes) - sum(not line.digest for line in other)) > 0:
            known = set(sizes)
            self._paired.update(sorted(self._free(other), key=lambda line: line.size not in known)[:extra])

    def _was_unfinished(self, earlier: ArchivedLine, later: ArchivedLine) -> bool:
        had_no_line_end = earlier.offset + earlier.size == earlier.file.size
        return had_no_line_end and self._raw(later).startswith(self._raw(earlier))


def _inherit(earlier: ArchivedLine, later: ArchivedLine) -> None:
    later.first, later.follows, later.inserted_in = earlier.first or earlier, earlier.follows, earlier.inserted_in


def _may_be_one_record(old: Facts, new: Facts) -> bool:
    """For lines that stand in the same place. An edited line does not count, so in doubt they are two records."""
    if not (old.is_record and new.is_record):
        return True
    if old.uuid and new.uuid:
        return False
    if old.fields & new.fields and max(len(old.fields - new.fields), len(new.fields - old.fields)) <= 1:
        return True
    return old.type == new.type and not (old.timestamp and new.timestamp)
