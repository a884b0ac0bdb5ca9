"""Follow the hashes through one trace file."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from backtrail.books import writer_faults
from backtrail.books.findings import Finding, fingerprint
from backtrail.books.records import TraceLine, parse_time
from backtrail.lenses.display import counted

MOST_FINDINGS = 20
_RACE = "Likely cause: several writers opened this file together, and each took it for new."


@dataclass
class Link:
    """What the next record may be chained to."""

    hash: str = ""
    chained: bool = False
    # After a fault that is already reported, these hashes do too, so that one edit makes one finding.
    also: list[str] = field(default_factory=list)
    # Why the harness's writer would start over here, where the previous file gives it a reason.
    restart_cause: str | None = None


@dataclass
class _Fault:
    kind: str
    detail: str
    expected_hash: str | None = None
    start: int = 0
    stop: int = 0


class Walk:
    """`harness` allows for the faults of that writer. Our own recorder neither starts over nor races."""

    def __init__(self, name: str, day: str, lines: Sequence[TraceLine], start: Link, harness: bool) -> None:
        self.name, self.day, self.lines, self.start, self.harness = name, day, lines, start, harness
        self.link = start
        self.faults: list[_Fault] = []
        for position, line in enumerate(lines):
            if line.fault:
                fault: _Fault | None = self._unreadable(line)
            elif line.stored_hash:
                fault = self._hashed(position, line, line.stored_hash)
            else:
                fault = self._hashless(line)
            if fault:
                self._note(fault, position)

    @property
    def end(self) -> Link:
        if not self.lines:
            return self.link
        return replace(self.link, restart_cause=writer_faults.restart_cause(self.lines[-1]))

    def findings(self) -> list[Finding]:
        """One for each run of lines with the same fault. Past MOST_FINDINGS, the rest make one for each kind."""
        found = [self._finding([fault]) for fault in self.faults[:MOST_FINDINGS]]
        rest: dict[str, list[_Fault]] = {}
        for fault in self.faults[MOST_FINDINGS:]:
            rest.setdefault(fault.kind, []).append(fault)
        return found + [self._finding(faults) for faults in rest.values()]

    def _finding(self, faults: list[_Fault]) -> Finding:
        first = faults[0]
        lines = [line for fault in faults for line in self.lines[fault.start : fault.stop]]
        more = f" The same holds for {counted(len(lines) - 1, 'more line')}." if len(lines) > 1 else ""
        return Finding(
            first.kind,
            self.name,
            lines[0].number,
            first.detail + more,
            key=f"{first.kind}:{first.start}:{fingerprint(lines)}",
            records=len(lines),
            expected_hash=first.expected_hash,
            stored_hash=lines[0].stored_hash,
        ).show(self.lines, first.start, first.stop)

    def _note(self, fault: _Fault, position: int) -> None:
        last = self.faults[-1] if self.faults else None
        if last and last.stop == position and last.kind == fault.kind:
            last.stop += 1
        else:
            self.faults.append(replace(fault, start=position, stop=position + 1))

    def _hashed(self, position: int, line: TraceLine, stored_hash: str) -> _Fault | None:
        link, self.link = self.link, Link(stored_hash, chained=True)
        expected = line.hash_after(link.hash)
        if expected == stored_hash or any(map(line.follows, link.also)):
            return None
        if self.harness and (excuse := self._excuse(position, line)):
            return replace(excuse, expected_hash=expected)
        self.link.also = [expected, link.hash]
        if line.follows(""):
            detail = "This record is hashed as the first of a chain, so nothing ties it to the records before it."
            return _Fault("restart", detail, expected)
        if line.follows(self.start.hash):
            detail = "This record is chained to the start of the day, not to the record before it."
            return _Fault("fork", detail, expected)
        return _Fault("hash_mismatch", _mismatch_detail(line, link), expected)

    def _excuse(self, position: int, line: TraceLine) -> _Fault | None:
        starts_over = line.follows("")
        if starts_over:
            cause = writer_faults.restart_cause(self.lines[position - 1]) if position else self.start.restart_cause
            if cause:
                return _Fault("writer_restart", f"The chain starts over here. Likely cause: {cause}.")
        if position < writer_faults.RACE_RECORDS and (starts_over or line.follows(self.start.hash)):
            openers = writer_faults.openers(self.lines)
            # One of the racers wrote the checkpoint, so one of them is chained to it.
            if line in openers and any(opener.follows(self.start.hash) for opener in openers):
                return _Fault("writer_race", f"This record is not chained to the one before it. {_RACE}")
        return None

    def _hashless(self, line: TraceLine) -> _Fault | None:
        link = self.link
        if link.chained:
            expected = line.hash_after(link.hash)
            stripped = line.hash_after(link.also[0]) if link.also else expected
            self.link = Link(link.hash, chained=True, also=[stripped, ""])
            return _Fault("hash_missing", "This record has no hash, in a place where the writer gives one.", expected)
        midnight, time = parse_time(self.day), line.time
        if midnight and time and not -writer_faults.RACE_TIME <= time - midnight <= _LONGEST_DAY:
            return _Fault("misdated", f"This record has no hash and is dated {time.date()}, not on its file's day.")
        return None

    def _unreadable(self, line: TraceLine) -> _Fault:
        link = self.link
        last_hash = writer_faults.hash_at_end(line)
        self.link = Link(link.hash, link.chained, also=[last_hash] if last_hash else link.also)
        cause = "Likely cause: a write was cut short by a crash or a full disk"
        if writer_faults.is_fragment(line):
            return _Fault("torn_line", f"This line stops in the middle of a record. {cause}.")
        appended = writer_faults.appended_record(line) if self.harness else None
        if appended and (appended.follows("") or not (link.chained or appended.stored_hash)):
            self.link.chained = appended.stored_hash is not None
            return _Fault("torn_line", f"A whole record follows a fragment on this line. {cause}.")
        return _Fault("unreadable", f"This line {line.fault}.")


_LONGEST_DAY = timedelta(days=1) + writer_faults.RACE_TIME


def _mismatch_detail(line: TraceLine, link: Link) -> str:
    text = line.content.decode(errors="surrogatepass")
    for form in "NFC", "NFD":
        respelled = replace(line, content=unicodedata.normalize(form, text).encode(errors="surrogatepass"))
        if respelled.follows(link.hash):
            return f"This record's accents were encoded anew: its hash holds only for the text in Unicode form {form}."
    if not link.chained:
        return "The first record does not start a chain: it was edited, or earlier records or files were removed."
    return "This record was edited, or a record just before it was inserted, removed or moved."
