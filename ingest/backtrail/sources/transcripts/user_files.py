"""What a transcript holds of the user's files: reads, edits, and the names of Claude Code's backups."""

import ntpath
import posixpath
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from backtrail.parser import Fields, Row, identity
from backtrail.parser.file_facts import FileFact
from backtrail.sources.transcripts.blocks import full_text_of
from backtrail.sources.transcripts.content import blocks_of
from backtrail.sources.transcripts.context import Context

SIGHTINGS = {"file": "shown", "edited_text_file": "changed"}
# Some versions cut a line at 2,000 characters, and may add a few words that say so.
_CUT_LINE = range(2000, 2021)
_LINES_IN_A_READ = 2000
_REMINDER = re.compile(r"<system-reminder>.*?</system-reminder>", re.DOTALL)
_SAYS_CUT = re.compile(r"(?i)truncat|partial|offset|\blines\b")
_NUMBERED = re.compile(r"^ *([0-9]{1,9})[\t→](.*)$", re.MULTILINE)


def backup_rows(record: Fields, context: Context) -> Iterator[Row]:
    """A snapshot names every tracked file as a turn starts. An update or a delta adds one, just before its edit."""
    # Before the first message stand only the snapshots of a session that this one resumes, out of their order.
    if not (folder := context.source.project):
        return
    snapshot = record.object("snapshot")
    tracked = snapshot.object("trackedFileBackups")
    backups = {path: tracked.object(path) for path in tracked.raw}
    started_at = snapshot.time("timestamp")
    if path := record.text("trackingPath"):
        backups = {path: record.object("backup")}
    elif backups and record.flag("isSnapshotUpdate"):
        path = max(reversed(backups), key=lambda each: backups[each].text("backupTime") or "")
        backups, started_at = {path: backups[path]}, None
    paths = posixpath if folder.startswith("/") else ntpath
    for path, backup in backups.items():
        if "backupFileName" not in backup.raw:
            continue
        name, made_at, parent = backup.text("backupFileName"), backup.time("backupTime"), backup.text("realParentDir")
        whole = paths.normpath(paths.join(parent, paths.basename(path)) if parent else paths.join(folder, path))
        sighting = {
            **context.columns,
            "timestamp": max(started_at or "", made_at or "") or None,
            "path": whole,
            "kind": "backup" if name else "absent",
            "backup": name and f"file-history/{context.source.session_id}/{name}",
            "identity": identity(context.source.session_id, whole, name, made_at),
        }
        yield "file_sightings", sighting


def sighting_rows(attachment: Fields, kind: str, context: Context) -> Iterator[Row]:
    if path := attachment.text("filename"):
        sighting = {"path": path, "kind": SIGHTINGS[kind], "backup": None, "identity": context.identity()}
        yield "file_sightings", {**context.columns, **sighting}


def file_facts(call: Fields, result: Fields, tool_use_id: str | None) -> Iterator[FileFact]:
    if tool_use_id is None:
        attachment = result.object("attachment")
        if snippet := attachment.text("snippet"):
            yield FileFact(None, found_lines=_numbered_lines(snippet), lacks="only the lines around a change")
        yield from _read(attachment.object_if_any("content").object("file"))
        return
    use = next((one for one in blocks_of(call.object("message")) if one.raw.get("id") == tool_use_id), Fields({}, []))
    results = [one for one in blocks_of(result.object("message")) if "tool_use_id" in one.raw]
    answer = next((one for one in results if one.raw["tool_use_id"] == tool_use_id), Fields({}, []))
    # Subagents' records often have no output of the tool's own, and one that holds several results has only one.
    output = result.object_if_any("toolUseResult") if len(results) == 1 else Fields({}, [])
    tool, given = use.text("name"), use.object_if_any("input")
    if tool == "Read" and output:
        yield from _read(output.object("file"))
    elif tool == "Read":
        yield from _read_as_shown(given, full_text_of(blocks_of(answer)))
    elif tool == "Write":
        is_new = output.text("type") == "create" or full_text_of(blocks_of(answer)).startswith("File created")
        # Some versions give the text the line ends of the file that it replaces, or on Windows those of the repository.
        verbatim = is_new and (given.text("file_path") or "").startswith("/")
        content = (output if "content" in output.raw else given).text("content")
        yield FileFact(None, found=output.text("originalFile") or None, left=content, verbatim=verbatim)
    elif tool in ("Edit", "MultiEdit"):
        yield _edit(given, output)
    elif tool == "Bash":
        from backtrail.sources.shell_text import shell_facts

        printed = output.text("stdout") if output else full_text_of(blocks_of(answer))
        yield from shell_facts(given.text("command") or "", printed or "", output.text("stderr") or "")


def _read(file: Fields) -> Iterator[FileFact]:
    if (text := file.text("content")) is None:
        return
    first, total, lines = file.count("startLine"), file.count("totalLines"), text.split("\n")
    is_cut = any("truncated" in name.lower() and value for name, value in file.raw.items())
    # What follows the last line end may or may not be counted as a line.
    is_all = first == 1 and file.count("numLines") == total and total in (len(lines), len(lines) - (not lines[-1]))
    if is_all and (is_cut or max(map(len, lines)) in _CUT_LINE):
        yield FileFact(None, found_lines=dict(enumerate(lines, 1)), lacks="the read cut it, or its long lines, short")
    elif is_all:
        yield FileFact(None, found=text)
    elif text:
        first = first or 1
        lacks = f"only lines {first:,} to {first + len(lines) - 1:,}" + (f" of {total:,}" if total else "")
        yield FileFact(None, found_lines=dict(enumerate(lines, first)), lacks=lacks)


def _read_as_shown(given: Fields, shown: str) -> Iterator[FileFact]:
    """A read gives the whole file unless it asks for a part, meets a limit, or says that it was cut."""
    lines = _numbered_lines(shown)
    remarks = _REMINDER.sub("", rest := _NUMBERED.sub("", shown))
    is_all = (
        not any(given.raw.get(name) for name in ("offset", "limit", "pages"))
        and 0 < len(lines) < _LINES_IN_A_READ
        and [int(number) for number, _ in _NUMBERED.findall(shown)] == list(range(1, len(lines) + 1))
        and max(map(len, lines.values())) < _CUT_LINE.start
        and not remarks.strip()
        and not _SAYS_CUT.search(rest)
        # A last line that is empty shows that nothing was trimmed from the end.
        and lines[len(lines)] == ""
    )
    if is_all:
        yield FileFact(None, found="\n".join(lines.values()))
    elif lines:
        yield FileFact(None, found_lines=lines, lacks="the record does not say whether these are all its lines")


def _numbered_lines(text: str) -> dict[int, str]:
    return {int(number): line for number, line in _NUMBERED.findall(text)}


def _edit(given: Fields, output: Fields) -> FileFact:
    """The result has the strings as they were applied, which a person may have changed."""
    if "newString" in output.raw:
        every = (output if "replaceAll" in output.raw else given).raw
        is_all = bool(every.get("replaceAll") or every.get("replace_all"))
        steps = [(output.text("oldString"), output.text("newString"), is_all)]
    else:
        edits = output.objects("edits") or given.objects("edits") or [given]
        steps = [(one.text("old_string"), one.text("new_string"), bool(one.raw.get("replace_all"))) for one in edits]
    edit = partial(_edited, steps, output.objects("structuredPatch"))
    found = output.text("originalFile") or output.text("originalFileContents") or None
    inserted = "\n".join(line for old, new, _ in steps for line in _new_lines(old or "", new or ""))
    # With nothing to replace, an edit makes the file.
    return FileFact(
        None, found, left=edit("") if steps[0][0] == "" and not found else None, edit=edit, inserted=inserted
    )


def _new_lines(old: str, new: str) -> list[str]:
    kept = set(old.split("\n"))
    return [line for line in new.split("\n") if line not in kept]


def _edited(steps: list[tuple[Any, Any, bool]], hunks: list[Fields], before: str) -> str | None:
    """Claude Code takes the line end away with a text that it deletes. The patch that it recorded has the last word."""
    for takes_line_end in True, False:
        text = before
        for old, new, is_all in steps:
            if old is None or new is None or old not in text or (not old and text.strip()):
                return None
            if takes_line_end and not new and not old.endswith("\n") and old + "\n" in text:
                old += "\n"
            text = text.replace(old, new, -1 if is_all else 1) if old else new
        if _bears_out(hunks, text):
            return text
    return None


def _bears_out(hunks: list[Fields], text: str) -> bool:
    """A patch is made for display, with spaces for tabs."""
    lines = text.split("\n")
    for hunk in hunks:
        shown = [line[1:].split() for line in hunk.texts("lines") if line[:1] in (" ", "+")]
        start = max((hunk.count("newStart") or 1) - 1, 0)
        if shown != [line.split() for line in lines[start : start + len(shown)]]:
            return False
    return True
