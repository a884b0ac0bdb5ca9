"""Which session and project a file or a line belongs to, judged from its name and bytes alone."""

import json
import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from backtrail.parser.claims import CLAUDE_HOME, Claim, Unit
from backtrail.times import from_milliseconds, stored_time

_SESSION_IN_NAME = re.compile(
    r"projects/[^/]+/(?:(?!agent-)([^/]+)\.jsonl|(?!memory/)([^/]+)/.*)"
    r"|tasks/([^/]+)/.*"
    r"|telemetry/1p_failed_events\.([^./]+)\.[^/]+\.json",
    re.DOTALL,
)
_SESSION_FIELDS = ("sessionId", "session_id", "session", "parent_session_id")
_PROJECT_FIELDS = ("project", "cwd")
_TIME_FIELDS = ("timestamp", "ts", "client_timestamp")
# Telemetry and neo's hook log wrap these fields in one more object.
_WRAPPERS = ("event_data", "data")
_PASTE = re.compile(rb'"contentHash"\s*:\s*"([\w-]+)"')
_PLAN_SLUG = re.compile(rb'"slug"\s*:\s*"([\w-]+)"')
_PLAN_PATH = re.compile(rb'"planFilePath"\s*:\s*"[^"]*[/\\]([\w-]+)\.md"')
_LONGEST_FOLDER_NAME = 200


class Owner(NamedTuple):
    """What a line says of itself. A spliced line can name several sessions and projects."""

    sessions: tuple[str, ...]
    projects: tuple[str, ...]
    time: str | None

    @property
    def project(self) -> str | None:
        return self.projects[0] if len(self.projects) == 1 else None


def owner_of(line: bytes) -> Owner:
    text = line.decode("utf-8-sig", "replace")
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        record = None
    candidates = [record, *map(record.get, _WRAPPERS)] if isinstance(record, dict) else []
    objects = [candidate for candidate in candidates if isinstance(candidate, dict)]
    sessions, projects = _texts(objects, _SESSION_FIELDS), _texts(objects, _PROJECT_FIELDS)[:1]
    if not sessions and not projects:
        # The line is damaged, or holds its payload as text.
        sessions, projects = _spelled_out(text, _SESSION_FIELDS), _spelled_out(text, _PROJECT_FIELDS)
    times = (_time(found.get(name)) for found in objects for name in _TIME_FIELDS)
    return Owner(tuple(sessions), tuple(dict.fromkeys(projects)), next(filter(None, times), None))


def _texts(objects: list[dict[str, Any]], names: tuple[str, ...]) -> list[str]:
    return [value for found in objects for name in names if isinstance(value := found.get(name), str) and value]


def _spelled_out(text: str, names: tuple[str, ...]) -> list[str]:
    values = re.findall(rf'"(?:{"|".join(names)})\\?"\s*:\s*\\?"((?:[^"\\]|\\[\\/]|\\u[0-9a-fA-F]{{4}})+)', text)
    return [json.loads(f'"{value}"', strict=False) for value in values]


def _time(value: object) -> str | None:
    try:
        if isinstance(value, str):
            return stored_time(datetime.fromisoformat(value).astimezone())
        return from_milliseconds(value) if isinstance(value, int | float) else None
    except (ValueError, OverflowError, OSError):
        return None


def opening_of(transcript: Iterable[bytes]) -> Owner | None:
    """The first line of a transcript that says where the session ran."""
    owners = (owner_of(line) for line in transcript if b'"cwd"' in line)
    return next((owner for owner in owners if owner.project), None)


def session_in_name(name: str) -> str | None:
    """The session that a file of a Claude home is named after."""
    named = _SESSION_IN_NAME.fullmatch(name)
    return named.group(named.lastindex or 0) if named else None


def folder_of(name: str) -> str | None:
    """The folder under projects/ that holds a file of a Claude home."""
    return name.split("/")[1] if name.startswith("projects/") else None


def folder_name(project: str) -> str:
    """What Claude Code calls a project's folder. Different projects can get the same name."""
    # It counts in UTF-16.
    name = re.sub("[^A-Za-z0-9]", lambda found: "--" if ord(found.group()) > 0xFFFF else "-", project)
    return name[:_LONGEST_FOLDER_NAME]


def is_folder_of(folder: str, project: str) -> bool:
    """A longer name is cut, and ends in a hash."""
    return folder[:_LONGEST_FOLDER_NAME] == folder_name(project)


def project_of(cwd: str, folder: str) -> str:
    """The directory that a session started in. A fork or a subagent may first be seen further down."""
    path = cwd
    while path and len(cwd) < 4096:
        if is_folder_of(folder, path):
            return path
        path = path[: max(path.rfind("/"), path.rfind("\\"), 0)]
    return cwd


def is_memory(name: str) -> bool:
    return re.match(r"projects/[^/]+/memory/", name) is not None


def is_transcript(name: str) -> bool:
    return name.startswith("projects/") and name.endswith(".jsonl") and not is_memory(name)


def is_chained(path: str, claim: Claim) -> bool:
    """Whether the file is part of a trace, whose hash chain a blanked line would break."""
    return claim.root != CLAUDE_HOME and Path(path).parent.name == "trace"


def mixes_sessions(name: str, path: str, claim: Claim) -> bool:
    """Whether each line of the file has an owner of its own: prompt history, hook events, telemetry."""
    in_session_folder = claim.root == CLAUDE_HOME and name.startswith("projects/")
    return claim.unit is Unit.LINES and not in_session_folder and not is_chained(path, claim)


def attachment_named(name: str) -> str | None:
    """What pastes and plans, which do not say whose they are, go by in the lines that mention them."""
    named = re.fullmatch(r"(paste-cache/[^/]+)\.txt|(plans/[^/]+?)(?:-agent-[^/]+)?\.md", name)
    return named.group(named.lastindex or 0) if named else None


def pastes_mentioned(history: bytes) -> set[str]:
    return {f"paste-cache/{paste.decode()}" for paste in _PASTE.findall(history)}


def plans_mentioned(transcript: bytes) -> set[str]:
    names = {name.decode() for name in _PLAN_SLUG.findall(transcript) + _PLAN_PATH.findall(transcript)}
    return {"plans/" + re.sub(r"-agent-.+", "", name) for name in names}


def author_of_memory(text: bytes) -> str | None:
    found = re.search(rb"originSessionId: *([\w-]+)", text)
    return found.group(1).decode() if found else None


def holds_own_books(project: str, root: str) -> bool:
    """Whether `root` is the project's own. The user's home folder holds the books that all projects share."""
    return is_within(root, project) and not Path.home().is_relative_to(project)


def is_within(folder: str | None, project: str) -> bool:
    """Whether `folder` is the project or lies below it, as its worktrees do."""
    return folder is not None and _comparable(folder).startswith(_comparable(project))


def _comparable(folder: str) -> str:
    return unicodedata.normalize("NFC", folder).replace("\\", "/").rstrip("/") + "/"
