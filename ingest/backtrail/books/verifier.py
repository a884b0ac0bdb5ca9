"""Verify a trace book from the archived versions of its files. Nothing here touches a disk or a database."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace

from backtrail.books import checkpoints, witness
from backtrail.books.chain import Link, Walk
from backtrail.books.checkpoints import Checkpoint, checkpoint_name, daily_name
from backtrail.books.findings import KINDS, Excerpt, Finding, as_text
from backtrail.books.records import CHECKPOINT_NAME, TRACE_NAME, TraceLine, Unreadable, digest, read_lines, session_tag
from backtrail.lenses.display import counted

NO_CHECKPOINT = "the day before has no checkpoint, because writing it failed"


@dataclass(frozen=True)
class History:
    """A file in the archive. `read` gives its versions, oldest first; `stamp` changes whenever they do."""

    read: Callable[[], Sequence[bytes]]
    gone: bool = False
    stamp: str = ""


@dataclass
class FileCheck:
    """The result for a session's file, or for a day's file with its checkpoint. It holds while `inputs` are equal."""

    name: str
    day: str
    tag: str | None
    inputs: str
    present: bool = False
    closed: bool = False
    records: int = 0
    hashless: int = 0
    first_time: str | None = None
    # Whether the first record is chained to the day before.
    continues: bool = False
    # How many records came before the chain began.
    prefix: int = 0
    # Digests of the ids and tags of its sessions. A check is kept in the index, where no unmasked text may go.
    sessions: list[str] = field(default_factory=list)
    end: Link = field(default_factory=Link)
    findings: list[Finding] = field(default_factory=list)


def check_files(
    files: Mapping[str, History], *, harness: bool = True, earlier: Mapping[str, FileCheck] | None = None
) -> list[FileCheck]:
    """Check every file, in order of day. A check in `earlier` whose inputs are unchanged is reused without reading."""
    found = [match for name in files if (match := TRACE_NAME.fullmatch(name) or CHECKPOINT_NAME.fullmatch(name))]
    checks, link = [], Link()
    for day, tag in sorted({(match["day"], match.groupdict().get("tag") or "") for match in found}):
        name = f"trace-{day}-{tag}.jsonl" if tag else daily_name(day)
        trace, checkpoint = files.get(name), None if tag else files.get(checkpoint_name(day))
        # No writer leaves a session's file without hashes.
        start = Link(chained=True) if tag else link
        stamps = [file and [file.stamp, file.gone] for file in (trace, checkpoint)]
        inputs = json.dumps([stamps, asdict(start), harness])
        check = (earlier or {}).get(name)
        if not check or check.inputs != inputs:
            check = FileCheck(name, day, tag or None, inputs)
            _check(check, trace, checkpoint, start, harness)
        checks.append(check)
        if not tag:
            link = check.end
    return checks


def findings_of(checks: Sequence[FileCheck], *, harness: bool = True) -> list[Finding]:
    found = [finding for check in checks for finding in check.findings if not finding.restores]
    faulted = {finding.file for finding in found}
    days = [check for check in checks if not check.tag]
    for check, following in zip(days, [*days[1:], None], strict=False):
        name = checkpoint_name(check.day)
        if check.closed and not following:
            detail = "A checkpoint is written only when a later day begins, but there is no later day's file."
            found.append(Finding("file_missing", name, 1, detail, key="later day"))
        # The harness chains a new day to the checkpoint. Our recorder chains it to the last record, and needs none.
        elif harness and following and following.continues and not check.closed and name not in faulted:
            detail = "The next day is chained to this checkpoint, so it was written, but it is not there."
            found.append(Finding("file_missing", name, 1, detail, key="checkpoint"))
    return found


def backdated(checks: Sequence[FileCheck], prefix: Mapping[str, int]) -> Iterator[Finding]:
    """`prefix` is how many records each file had before the chain, when the chain was first seen."""
    for check in checks:
        added = check.prefix - prefix.get(check.name, 0)
        if added > 0 and not any(finding.was_version for finding in check.findings):
            detail = f"This file has gained {counted(added, 'record')} without a hash since the chain was first seen."
            line = prefix.get(check.name, 0) + 1
            yield Finding("backdated", check.name, line, detail, f"backdated:{check.prefix}", added)


def _check(check: FileCheck, trace: History | None, closing: History | None, start: Link, harness: bool) -> None:
    versions = [read_lines(data) for data in trace.read()] if trace else []
    lines = versions[-1] if versions else []
    check.present = trace is not None and not trace.gone
    checkpoint, of_checkpoint = _read_checkpoint(check.day, closing) if closing else (None, [])
    check.closed = checkpoint is not None

    # The archive's copy stands in for a deleted file, so that its loss does not also break the next day.
    walk = Walk(check.name, check.day, lines, start, harness)
    in_file, check.end = walk.findings(), walk.end
    if checkpoint:
        if not trace:
            records = counted(checkpoint.record_count, "record")
            detail = f"Its checkpoint says that this day had {records}, but there is no file."
            in_file.append(Finding("file_missing", check.name, 1, detail, "day", checkpoint.record_count))
        elif mismatch := checkpoints.compare(check.day, lines, checkpoint, harness):
            in_file.append(mismatch)
        check.end = _through(checkpoint, check.end)
    elif not check.end.restart_cause:
        check.end = replace(check.end, restart_cause=NO_CHECKPOINT)
    for finding in in_file:
        finding.version = len(versions) or None

    witnessed = witness.changes(check.name, versions)
    if trace and trace.gone:
        for change in witnessed:
            change.changed_again = True
        witnessed.append(witness.deletion(check.name, lines, len(versions)))
    check.findings = sorted(_merged(witnessed, in_file), key=lambda finding: finding.line) + of_checkpoint
    _describe(check, lines, start)
    # Of every version: a session whose records were removed has its finding already.
    named = (line.fields.get("session") for version in versions for line in version)
    sessions = {session for session in named if isinstance(session, str)}
    check.sessions = sorted(map(digest, sessions | set(map(session_tag, sessions))))


def _through(checkpoint: Checkpoint, end: Link) -> Link:
    """The writer chains the next day to the checkpoint. Where that differs from the file, it is already reported."""
    if checkpoint.final_hash == end.hash or (not checkpoint.final_hash and end.restart_cause):
        return end if end.restart_cause != NO_CHECKPOINT else replace(end, restart_cause=None)
    return Link(checkpoint.final_hash, end.chained or bool(checkpoint.final_hash), [end.hash, *end.also])


def _describe(check: FileCheck, lines: Sequence[TraceLine], start: Link) -> None:
    records = [line for line in lines if not line.fault]
    if not start.chained:
        check.prefix = next((count for count, line in enumerate(records) if line.stored_hash), len(records))
    if records:
        time = records[0].written_at
        check.first_time = time.isoformat() if time else None
        check.continues = bool(start.hash) and records[0].follows(start.hash)
    if check.present:
        check.records = len(records)
        check.hashless = sum(line.stored_hash is None for line in records)


def _merged(witnessed: list[Finding], in_file: list[Finding]) -> Iterator[Finding]:
    """Where the chain breaks at a change that the archive saw, the two are one finding."""
    yield from witnessed
    standing = [change for change in witnessed if not (change.restores or change.undone)]
    for finding in in_file:
        # Changes on neighbouring lines break the chain in one run.
        run = range(finding.line, finding.line + finding.records)
        along = sum(change.records for change in standing if change.line in run and change.version == finding.version)
        same = next((change for change in standing if _explains(change, finding, along)), None)
        if not same:
            yield finding
        elif finding.kind == "unreadable" or "accents" in finding.detail:
            same.detail += f" {finding.detail}"
        elif not same.expected_hash:
            same.expected_hash, same.stored_hash = finding.expected_hash, finding.stored_hash


def _explains(change: Finding, finding: Finding, changed_along: int) -> bool:
    if change.version != finding.version or KINDS[finding.kind].verdict != "broken":
        return False
    # Faults in lines that were added since are no part of the change, and must not inherit its acknowledgement.
    covered = {change.line, *(number for number, _, _ in change.now[: change.records])}
    if change.kind in ("removed", "inserted", "reordered"):
        covered.update(number for number, _, _ in change.after[:1])
    return finding.line in covered and finding.records <= max(change.records, changed_along) + 1


def _read_checkpoint(day: str, history: History) -> tuple[Checkpoint | None, list[Finding]]:
    name, versions = checkpoint_name(day), history.read()
    found: list[Finding] = []
    latest: Checkpoint | None = None
    seen: tuple[int, Checkpoint] | None = None
    # What the checkpoint was before the changes that still stand.
    original: Checkpoint | None = None
    fault = ""
    for number, data in enumerate(versions, start=1):
        try:
            latest = checkpoints.read_checkpoint(day, data)
        except Unreadable as error:
            latest, fault = None, str(error)
            continue
        standing = [change for change in found if not change.undone]
        for change in standing if seen and latest != seen[1] else ():
            change.undone, change.changed_again = latest == original, True
        # Racing writers may each close the day, the later one with a record more.
        if seen and latest != seen[1] and latest.record_count <= seen[1].record_count:
            detail = "This checkpoint differs from the one that was archived."
            change = Finding("changed", name, 1, detail, f"witness:{number}", version=number, was_version=seen[0])
            change.was, change.now = _text(versions[seen[0] - 1]), _text(data)
            change.restores = change.undone = bool(standing) and latest == original
            found.append(change)
        elif not standing:
            original = latest
        seen = number, latest

    last = len(versions)
    for change in found if history.gone or not latest else ():
        change.changed_again = True
    if history.gone:
        detail = "This checkpoint was archived and is no longer on disk."
        found.append(
            Finding("file_deleted", name, 1, detail, f"deleted:{last}", was_version=last, was=_text(versions[-1]))
        )
        return None, found
    if not latest and not seen and not versions[-1].strip():
        detail = "This checkpoint is empty. Likely cause: the writer was stopped while writing it."
        found.append(Finding("checkpoint_empty", name, 1, detail, "empty", version=last))
    elif not latest:
        detail = f"This checkpoint {fault}."
        found.append(Finding("checkpoint_unreadable", name, 1, detail, f"unreadable:{last}", version=last))
        found[-1].now = _text(versions[-1])
    return latest, found


def _text(checkpoint: bytes) -> Excerpt:
    return [(1, 0, " ".join(as_text(checkpoint).removeprefix("\ufeff").split()))]
