"""What a patch holds of the user's files.

The call has the patch as the model wrote it. Where there is an event, it has each change as it was applied: a new or
deleted file whole, and an edit as a unified diff.
"""

import re
from collections.abc import Iterator
from functools import partial

from backtrail.parser import Fields
from backtrail.parser.file_facts import PATCH_HEADING, FileFact

_HUNK = re.compile(r"(?m)^@@ -(\d{1,9})(?:,(\d+))? \+[\d,]+ @@.*\n")


def patched_paths(patch: str) -> list[str]:
    return [path for _, path, _ in PATCH_HEADING.findall(patch)]


def headings_of(changes: Fields) -> str:
    """The files of an event, as a patch would name them."""
    lines = []
    for path in changes.raw:
        change = changes.object(path)
        lines.append(f"*** {(change.text('type') or 'update').title()} File: {path}")
        lines += [f"*** Move to: {moved_to}"] if (moved_to := change.text("move_path")) else []
    return "\n".join(lines)


def applied(path: str, change: Fields) -> FileFact:
    if change.text("type") == "add":
        return FileFact(path, left=change.text("content"), verbatim=True)
    if change.text("type") == "delete":
        return FileFact(path, found=change.text("content"), verbatim=True)
    diff = (change.text("unified_diff") or "").replace("\r\n", "\n").partition("\n\nMoved to: ")[0] + "\n"
    return FileFact(change.text("move_path") or path, edit=partial(_with_diff, diff), inserted=_added(diff))


def _added(diff: str) -> str:
    return "\n".join(line[1:] for line in diff.split("\n") if line.startswith("+"))


def _with_diff(diff: str, before: str) -> str | None:
    lines, done = re.findall(r"[^\n]*\n|[^\n]+", before), 0
    after: list[str] = []
    _, *parts = _HUNK.split(diff)
    for first, count, hunk in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        start = int(first) - (count != "0")
        signed = [(sign, text + "\n" * (not cut)) for sign, text, cut in re.findall(r"(?m)^([ +-])(.*)\n(\\)?", hunk)]
        old = [text for sign, text in signed if sign != "+"]
        if not done <= start <= len(lines) or lines[start : start + len(old)] != old:
            return None
        after += [*lines[done:start], *(text for sign, text in signed if sign != "-")]
        done = start + len(old)
    return "".join(after + lines[done:])


def asked_for(patch: str) -> Iterator[FileFact]:
    _, *parts = PATCH_HEADING.split(patch.replace("\r\n", "\n").partition("\n*** End Patch")[0])
    for change, path, moved_to, text in zip(parts[::4], parts[1::4], parts[2::4], parts[3::4], strict=True):
        path, text = (moved_to or path).removeprefix("./"), text.removeprefix("\n").removesuffix("\n")
        if change == "Add":
            content = "".join(line[1:] + "\n" for line in text.split("\n") if line.startswith("+"))
            yield FileFact(path, left=content, verbatim="\r" not in patch)
        elif change == "Update":
            yield FileFact(path, edit=partial(_with_hunks, text), inserted=_added(text))


def _with_hunks(hunks: str, before: str) -> str | None:
    """Each hunk is sought after the one before. Codex also accepts a near match, and this does not."""
    lines, done = before.removesuffix("\n").split("\n") if before else [], 0
    after: list[str] = []
    _, *parts = re.split(r"(?m)^@@ ?(.*)\n?", hunks if hunks.startswith("@@") else "@@\n" + hunks)
    for landmark, hunk in zip(parts[::2], parts[1::2], strict=True):
        signed = [line or " " for line in hunk.removesuffix("\n").split("\n") if hunk and not line.startswith("***")]
        old = [line[1:] for line in signed if line[0] != "+"]
        places = list(range(done, len(lines) - len(old) + 1))
        if landmark:
            marks = (at for at in range(done, len(lines)) if lines[at].strip() == landmark.strip())
            mark = next(marks, len(lines))
            places = [at for at in places if at > mark]
        if (signed and not old) or "*** End of File" in hunk:
            places = places[-1:]
        start = next((at for at in places if lines[at : at + len(old)] == old), None)
        if start is None:
            return None
        after += [*lines[done:start], *(line[1:] for line in signed if line[0] != "-")]
        done = start + len(old)
    return "".join(line + "\n" for line in after + lines[done:])
