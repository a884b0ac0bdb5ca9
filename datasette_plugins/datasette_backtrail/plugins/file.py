"""The page of one of the user's files. It shows what the archive holds, masked, and never reads the disk."""

import itertools
import json
from typing import Any

from datasette import NotFound

from backtrail.errors import BacktrailError
from backtrail.evidence import open_evidence
from backtrail.files import blame, listing, recovery
from backtrail.files.contents import Contents
from backtrail.files.events import find_call, paths_in
from backtrail.files.history import History, Version, history_of
from backtrail.index.rows import rows
from datasette_backtrail.pages import Context, Routes, Visit, hookimpl, page
from datasette_backtrail.reader.commands import recover_command
from datasette_backtrail.reader.diffs import diff_texts
from datasette_backtrail.rendering.formats import last_name

_MOST_LINES, _MOST_STEPS, _MOST_FILES = 5000, 400, 1000
_TITLES = "select id, title from sessions where id in (select value from json_each(?))"


@page("file.html")
def file_page(visit: Visit) -> Context:
    path, before = visit.argument("path"), visit.argument("before")
    if not path:
        raise NotFound("Name a file, as in /-/file?path=/home/you/app/main.py.")
    with open_evidence(visit.folder) as evidence:
        contents = Contents(visit.db, evidence)
        try:
            call = find_call(visit.db, before, path) if before else None
        except BacktrailError as error:
            raise NotFound(str(error)) from error
        if files := paths_in(visit.db, path):
            return {
                "path": path,
                "before": before,
                "files": files[:_MOST_FILES],
                "file_count": len(files),
                "command": recover_command(path, "recovered", before=before),
                "about": ["actions"],
                "gaps": recovery.gaps(contents),
            }
        history = history_of(contents, path, call)
        if not listing.is_named(history):
            raise NotFound(str(listing.UnknownFile(contents, path, path)))
        if chosen := _version(history, visit.argument("version")):
            choice = recovery.by_number(history, chosen.number)
        else:
            choice = recovery.before(visit.db, history, call) if call else recovery.latest(visit.db, history)
        version = choice.version or choice.nearest
        steps = listing.step_rows(history)
        # A long history shows the stretch that ends a little after the version.
        last = max((n for n, step in enumerate(steps) if version and step["version"] == version.number), default=0)
        start = max(min(last + _MOST_STEPS // 2, len(steps)) - _MOST_STEPS, 0)
        shown = steps[start : start + _MOST_STEPS]
        sessions = [step["session_id"] for step in shown]
        return {
            "path": path,
            "history": history,
            "choice": choice,
            "is_asked_for": chosen is not None,
            "call": call,
            "steps": shown,
            "step_count": len(steps),
            "titles": {row["id"]: row["title"] for row in rows(visit.db, _TITLES, json.dumps(sessions))},
            **(_shown(visit, history, version) if version else {}),
            "about": ["actions"],
            "gaps": [*blame.GAPS, *recovery.gaps(contents, history.missing_backups)],
        }


def _version(history: History, typed: str) -> Version | None:
    found = next((version for version in history.versions if str(version.number) == typed), None)
    if typed and not found:
        raise NotFound(f"{history.path} has no such version; the record holds {len(history.versions)}.")
    return found


def _shown(visit: Visit, history: History, version: Version) -> Context:
    name = last_name(history.path)
    context: dict[str, Any] = {
        "version": version,
        "origin": listing.origin(version),
        "meaning": recovery.meaning(version),
        "command": recover_command(history.path, f"{name}.v{version.number}", version.number, not version.is_whole),
    }
    if "\0" in version.text:
        return context
    if not version.is_whole:
        lines = blame.masked_lines(version)
        numbered = zip(version.line_numbers or itertools.count(1), lines, strict=False)
        runs = [[{"line": number, "text": text} for number, text in numbered][:_MOST_LINES]]
        return context | {"runs": runs, "left_out": len(lines) - _MOST_LINES}
    blamed = blame.blame_rows(visit.db, version)
    by_call = itertools.groupby(blamed[:_MOST_LINES], lambda row: (row["tool_use_id"], row["grade"], row["perhaps_by"]))
    context |= {"runs": [list(run) for _, run in by_call], "left_out": len(blamed) - _MOST_LINES}
    context |= {"summary": blame.summary(blamed), "grade": blame.GRADE}
    older = [other for other in history.versions[: version.number - 1] if other.is_whole]
    old = _version(history, visit.argument("against")) or next(reversed(older), None)
    if old and old.is_whole and "\0" not in old.text:
        texts = ("".join(f"{line}\n" for line in blame.masked_lines(each)) for each in (old, version))
        context |= {"old": old, "diff": diff_texts(next(texts), next(texts))}
    return context


@hookimpl
def register_routes() -> Routes:
    return [(r"^/-/file$", file_page)]
