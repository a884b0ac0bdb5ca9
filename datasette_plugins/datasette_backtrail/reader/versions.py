"""One version of an archived file against another."""

import hashlib
from functools import partial

from backtrail.evidence import Evidence, File
from backtrail.parser.claims import Unit
from datasette_backtrail.pages import Context
from datasette_backtrail.reader import diffs

_MOST_DIFF_ROWS = 300


def comparison(evidence: Evidence, file: File, versions: list[File], against: str) -> Context:
    """With the version asked for, or else the one before, or else the one after."""
    others = [version for version in versions if version.id != file.id]
    if not others:
        return {"diff": None}
    usual = next((version for version in reversed(others) if version.version < file.version), others[0])
    other = next((version for version in others if str(version.version) == against), usual)
    old, new = sorted((file, other), key=lambda version: version.version)
    if evidence.unit(file) is not Unit.LINES:
        return {"old": old, "new": new, "diff": diffs.diff_texts(evidence.text(old), evidence.text(new))}

    def digests(version: File) -> list[bytes]:
        return [hashlib.sha256(raw.removesuffix(b"\r")).digest() for _, _, raw in evidence.exact_lines(version)]

    def masked(version: File, index: int) -> str:
        return evidence.lines(version, index + 1)[0].text

    steps = list(diffs.steps(digests(old), digests(new)))
    return {
        "old": old,
        "new": new,
        "diff": diffs.diff(steps, partial(masked, old), partial(masked, new), _MOST_DIFF_ROWS),
    }
