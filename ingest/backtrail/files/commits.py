"""Which call made a commit, and whose edits are in one. For the terminal only: it runs git in the user's repository."""

import os
import re
import shutil
import sqlite3
import subprocess
from collections import Counter
from typing import Any, NamedTuple

from backtrail.errors import BacktrailError
from backtrail.files.blame import as_next_version, authors, call_facts
from backtrail.files.contents import Contents
from backtrail.files.events import Event, actions_where
from backtrail.files.history import history_of
from backtrail.lenses.gaps import Gap
from backtrail.projects import covers, repository, worktree_on_disk
from backtrail.times import from_milliseconds

COMMIT_ID = re.compile(r"[0-9a-fA-F]{4,64}")
GRADE = (
    "measured: git named the commit as it made it. "
    "inferred: the call was committing at that time, or wrote lines that the commit adds"
)
# `[main 55c2aab] Subject` is git's word for a new commit.
_ANNOUNCED = re.compile(r"^\[[^\]\n]* ([0-9a-f]{7,64})\] ", re.MULTILINE)
_ADDED = re.compile(rb"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


class Commit(NamedTuple):
    id: str
    checkout: str
    # Git counts whole seconds, so it was made between these two.
    earliest: str
    latest: str


def _git(*arguments: str) -> bytes | None:
    """Plumbing commands only, which run no program that a repository names. Nothing is fetched."""
    quiet = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_LITERAL_PATHSPECS": "1"}
    command = ["git", "-c", "core.fsmonitor=false", *arguments]
    try:
        done = subprocess.run(
            command, capture_output=True, stdin=subprocess.DEVNULL, env=os.environ | quiet, check=False
        )
    except OSError:
        return None
    return None if done.returncode else done.stdout


def git_note() -> str:
    """The end of a message about a commit that was not found. Empty if git could be asked."""
    return "" if shutil.which("git") else " Looking up a commit needs git, which is not on your PATH."


def commit_here(typed: str) -> Commit | None:
    """In the repository of the current folder."""
    found = _git("rev-parse", "--show-toplevel", "--verify", "--end-of-options", f"{typed}^{{commit}}")
    if not found:
        return None
    checkout, name = os.fsdecode(found).strip().rsplit("\n", 1)
    made = re.search(rb"^committer .* (\d{1,11}) \S+$", _git("cat-file", "commit", name) or b"", re.MULTILINE)
    milliseconds = 1000 * int(made[1]) if made else 0
    return Commit(name, checkout, from_milliseconds(milliseconds), from_milliseconds(milliseconds + 999))


def commit_rows(contents: Contents, typed: str, commit: Commit | None) -> tuple[list[dict[str, Any]], list[Gap]]:
    db = contents.db
    found = _announced(db, commit.id if commit else typed.lower())
    if commit and not found:
        found = _committing(db, commit)
    gaps = []
    if commit and not found:
        found = _edits_in(contents, commit)
        gaps.append(Gap("Lines that the commit removes, and those that a shell command or a person wrote."))
    elif not found:
        raise BacktrailError(
            f"No recorded call printed the commit {typed}, and no file has that name. If it was made quietly or by a "
            f"person, run this in its repository.{git_note()}"
        )
    facts = call_facts(db, (event for event, _ in found))
    query = "select distinct url from pull_requests where session_id = ? and url is not null order by 1"
    rows = [
        {
            **about,
            **facts[event],
            "pull_requests": " ".join(url for (url,) in db.execute(query, [event.session_id])) or None,
        }
        for event, about in found
    ]
    return rows, [*gaps, Gap("A commit that was amended, rebased or squashed has another id than the one first made.")]


def _about(commit: str, did: str, grade: str, path: str | None = None, lines: int | None = None) -> dict[str, Any]:
    return {"commit": commit, "did": did, "grade": grade, "path": path, "lines": lines}


def _announced(db: sqlite3.Connection, wanted: str) -> list[tuple[Event, dict[str, Any]]]:
    query = """select tool_call_id, echo_id, output from actions cross join action_calls using (id)
               where kind in ('commit', 'checkout') and instr(output, ?)"""
    found = {}
    for call_id, echo_id, text in db.execute(query, [wanted[:7]]).fetchall():
        for name in _ANNOUNCED.findall(text):
            if name.startswith(wanted) or wanted.startswith(name):
                found[call_id, echo_id] = name
    where = "kind in ('commit', 'checkout') and tool_call_id = ? and echo_id is ?"
    return [(actions_where(db, where, *id)[0], _about(name, "made it", "measured")) for id, name in found.items()]


def _committing(db: sqlite3.Connection, commit: Commit) -> list[tuple[Event, dict[str, Any]]]:
    project = repository(commit.checkout, worktree_on_disk(commit.checkout))
    where = "kind = 'commit' and status in ('ok', 'error') and timestamp between date(?1, '-1 day') and ?1"
    calls = {
        event.call: event
        for event in actions_where(db, where, commit.latest)
        if (event.timestamp or "") >= commit.earliest and covers(project, event.target or event.project)
    }
    return [(event, _about(commit.id, "made it", "inferred")) for event in calls.values()]


def _edits_in(contents: Contents, commit: Commit) -> list[tuple[Event, dict[str, Any]]]:
    compare = "-C", commit.checkout, "diff-tree", "-r", "--root", "--no-commit-id", "--no-ext-diff", "--no-textconv"
    # Each entry is a status and a name, with the earlier name between them if the file was moved.
    listed = _git(*compare, "-M", "--name-status", "-z", "--diff-filter=AMR", commit.id) or b""
    found = []
    for old, new in re.findall(r"(?:R\d+\0([^\0]+)|[AM])\0([^\0]+)\0", os.fsdecode(listed)):
        history = history_of(contents, os.path.normpath(os.path.join(commit.checkout, new)))
        if not any(step.after.last_whole or step.after.unseen for step in history.steps) and old:
            history = history_of(contents, os.path.normpath(os.path.join(commit.checkout, old)))
        if not history.steps:
            continue
        data = _git("-C", commit.checkout, "cat-file", "blob", f"{commit.id}:{new}") or b""
        patch = _git(*compare, "-M", "-p", "-U0", commit.id, "--", *filter(None, (old, new))) or b""
        written = authors(as_next_version(history, data, commit.latest))
        counts = Counter(
            author.call
            for start, count in _ADDED.findall(patch)
            for author in written[max(int(start) - 1, 0) :][: int(count or 1)]
        )
        found += [(call, _about(commit.id, "wrote lines", "inferred", new, n)) for call, n in counts.items() if call]
    return found
