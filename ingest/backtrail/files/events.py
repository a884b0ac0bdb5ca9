"""What the index says happened to a path, in order. It holds no text of the file; `contents` fetches that."""

import heapq
import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from backtrail.errors import BacktrailError
from backtrail.projects import covers, path_key, spellings, with_parents

CHANGES = ("write", "delete", "move", "discard")
_ON_FILES = f"kind in {(*CHANGES, 'read')} and status != 'refused'"
_AMONG = "collate nocase in (select value from json_each(?))"
# A call has done its work by the time of its result, so that is where it stands. An echo stands at its own time,
# since the call that it is filed under lasts as long as the subagent.
_ACTIONS = """
    select kind, target, action.status, iif(echo_id, action.timestamp, coalesce(result.timestamp, call.timestamp)),
           call.session_id, action.agent_id,
           iif(echo_id, 0, iif(result.session_id is call.session_id, result.position, call.position)), sequence,
           call.home, action.source_id, action.source_line, action.source_offset, result.source_id,
           result.source_offset, call.id, call.tool_use_id, action.tool, command, detail, destination, pattern,
           prompt_id, call.project, echo_id
    from (select * from actions where {}) as action
    cross join tool_calls as call on call.id = tool_call_id
    left join tool_results as result on result.id = call.result_id"""
_SIGHTINGS = f"""
    select kind, path, 'ok', timestamp, session_id, agent_id, position, 0, home, source_id, source_line, source_offset,
           null, null, null, null, null, null, backup, null, null, null, project, null
    from file_sightings where path {_AMONG}"""


class Event(NamedTuple):
    """An action, or a row of `file_sightings`."""

    kind: str
    target: str | None
    status: str
    timestamp: str | None
    session_id: str | None
    agent_id: str | None
    position: int
    sequence: int
    home: str | None
    source_id: int
    source_line: int
    source_offset: int
    result_source_id: int | None = None
    result_offset: int | None = None
    tool_call_id: int | None = None
    tool_use_id: str | None = None
    tool: str | None = None
    # For a shell's action, the part of the command line that it comes from.
    command: str | None = None
    # For a backup, its name.
    detail: str | None = None
    destination: str | None = None
    pattern: str | None = None
    prompt_id: int | None = None
    project: str | None = None
    echo_id: int | None = None

    @property
    def conversation(self) -> tuple[str, str, bool]:
        return self.session_id or "", self.agent_id or "", bool(self.echo_id)

    @property
    def call(self) -> tuple[int | None, int | None]:
        return self.tool_call_id, self.echo_id

    def precedes(self, other: "Event") -> bool:
        """The clock decides only between conversations."""
        if self.conversation == other.conversation:
            return (self.position, self.sequence) < (other.position, other.sequence)
        return _by_clock(self) < _by_clock(other)


def _by_clock(event: Event) -> tuple[str, str, int]:
    return event.timestamp or "", event.session_id or "", event.sequence


def in_order(events: Iterable[Event]) -> list[Event]:
    conversations = defaultdict(list)
    for event in sorted(set(events), key=lambda one: (one.conversation, one.position, one.sequence, one.target or "")):
        conversations[event.conversation].append(event)
    return list(heapq.merge(*conversations.values(), key=_by_clock))


def below(folder: str, path: str) -> str | None:
    """What follows `folder` in `path`: nothing if the two are one, and None if it lies elsewhere."""
    key = path_key(folder)
    if not path_key(path).startswith(key):
        return None
    depth = path_key(path)[len(key) :].count("/")
    names = re.findall(r"[/\\]+[^/\\]+", path)
    return "".join(names[len(names) - depth :])


def _spelled(paths: Iterable[str]) -> list[str]:
    forms = {form for path in paths for form in spellings(path)}
    return sorted(forms | {form.replace("/", "\\") for form in forms})


def actions_where(db: sqlite3.Connection, where: str, *values: object) -> list[Event]:
    return list(map(Event._make, db.execute(_ACTIONS.format(where), values)))


def events_of(db: sqlite3.Connection, path: str) -> list[Event]:
    """What was done to the path or to a folder that holds it, and what was moved or copied there."""
    own, above = json.dumps(_spelled([path])), json.dumps(_spelled(with_parents(path)))
    events = [
        *actions_where(db, f"target {_AMONG} and +{_ON_FILES}", own),
        *actions_where(
            db, f"target {_AMONG} and +kind in ('delete', 'move', 'discard') and status != 'refused'", above
        ),
        *actions_where(db, f"destination {_AMONG} and +{_ON_FILES}", above),
        *map(Event._make, db.execute(_SIGHTINGS, [own])),
    ]
    # The search ignores case, which only some systems do.
    events = [one for one in events if any(below(each, path) is not None for each in _paths_of(one))]
    sessions = json.dumps(sorted({one.session_id or "" for one in events if below(path, one.target or "") == ""}))
    where = f"session_id in (select value from json_each(?)) and +kind in {CHANGES} and status != 'refused'"
    for event in actions_where(db, f"{where} and pattern not glob '*[/\\][*]' and pattern != '*'", sessions):
        if _fits(event, path):
            events.append(event)
    return events


def _paths_of(event: Event) -> list[str]:
    return [path for path in (event.target, event.destination) if path]


def _fits(event: Event, path: str) -> bool:
    pattern = path_key(event.pattern or "*")
    return any(fnmatchcase(path_key(each), pattern) for each in with_parents(path))


def origins(event: Event, path: str) -> list[str]:
    """Where a move or copy may have brought the path from. Its destination may or may not have been a folder."""
    rest = below(event.destination, path) if event.destination and event.target else None
    if rest is None or event.target is None:
        return []
    name = re.split(r"[/\\]", event.target)[-1]
    inside = below(f"{event.destination}/{name}", path)
    return [event.target + rest] if inside is None else [event.target + inside, event.target + rest]


def find_call(db: sqlite3.Connection, tool_use_id: str, path: str = "") -> Event:
    """The moment at which a call was made."""
    query = """select 'call', null, status, timestamp, session_id, agent_id, position, 0, home,
                      source_id, source_line, source_offset, null, null, id, tool_use_id, tool
               from tool_calls where tool_use_id = ?"""
    calls = [Event(*row) for row in db.execute(query, [tool_use_id])]
    if len(calls) > 1 and path:
        touching = {event.tool_call_id for event in events_of(db, path)}
        calls = [call for call in calls if call.tool_call_id in touching] or calls
    if not calls:
        raise BacktrailError(f"No tool call has the id {tool_use_id}. If it is a new one, run `backtrail ingest`.")
    if len(calls) > 1:
        raise BacktrailError(f"{len(calls)} tool calls have the id {tool_use_id}. Choose with --version instead.")
    return calls[0]


def suspects(db: sqlite3.Connection, path: str, start: Event, end: Event | None) -> list[Event]:
    """The calls from `start` until `end` that may have changed the file without naming it."""
    kinds = f"kind in {(*CHANGES, 'opaque', 'checkout')} and status != 'refused'"
    span = sorted([start.timestamp or "", (end and end.timestamp) or "9"])
    sessions = start.session_id, end.session_id if end else start.session_id
    # Since an old file was last seen, nearly all of a history has happened. Only these calls can reach it.
    projects = [name for (name,) in db.execute("select distinct project from actions") if name and covers(name, path)]
    in_project = "project in (select value from json_each(?))"
    in_span = f"+{kinds} and timestamp between ? and ?"
    found = {
        *actions_where(db, f"+{kinds} and session_id in (?, ?)", *sessions),
        *actions_where(db, f"{in_span} and target {_AMONG}", *span, json.dumps(_spelled(with_parents(path)))),
        *actions_where(
            db, f"{in_span} and {in_project} and (target is null or command glob 'git *')", *span, json.dumps(projects)
        ),
        *actions_where(db, f"{in_span} and project is null and target is null", *span),
        *actions_where(db, f"{in_span} and pattern is not null", *span),
    }
    by_call = {}
    for event in in_order(found):
        if event.target:
            may_have = bool(event.command) and _may_reach(event, event.target, path)
        elif event.pattern:
            may_have = _fits(event, path)
        else:
            is_near = event.session_id in sessions or covers(event.project or path, path)
            may_have = is_near and event.kind != "discard"
        is_between = start.precedes(event) and (end is None or event.precedes(end))
        if may_have and is_between and (end is None or event.call != end.call):
            by_call[event.call] = event
    return list(by_call.values())


def _may_reach(event: Event, target: str, path: str) -> bool:
    if (rest := below(target, path)) is not None:
        # A copy, download or archive that lands in a folder may replace any file in it.
        return event.kind == "checkout" or event.status != "ok" or (event.kind == "write" and bool(rest))
    # Git works on the whole repository from any of its folders, and expands patterns itself.
    is_wide = event.kind == "checkout" or event.command == "git reset" or re.search(r"[*?]|[/\\]:", target)
    is_git = (event.command or "").startswith("git ")
    return bool(is_git and is_wide and event.project and covers(event.project, target) and covers(event.project, path))


def paths_in(db: sqlite3.Connection, folder: str, follow_moves: bool = True) -> list[str]:
    """The files below a folder that the record names, one spelling of each."""
    found: set[str] = set()
    for form in _spelled([folder]):
        span = form.rstrip("/\\") + "/", form.rstrip("/\\") + "]"
        for query in (
            f"select distinct target from actions where target collate nocase between ? and ? and +{_ON_FILES}",
            "select distinct path from file_sightings where path collate nocase between ? and ?",
        ):
            found |= {path for (path,) in db.execute(query, span)}
    if follow_moves:
        found |= set(_brought_in(db, folder))
    return _files_among(path for path in found if below(folder, path))


def _brought_in(db: sqlite3.Connection, folder: str) -> Iterator[str]:
    """The files that came with a folder, and those that `mv a b` put in b where only other calls show b as a folder."""
    query = f"""select distinct target, destination, kind = 'move' from actions
                where destination collate nocase > '' and target is not null and +{_ON_FILES}"""
    as_file = "select 1 from actions where target = ? collate nocase and command is null and detail is not 'search'"
    for source, destination, is_move in db.execute(query).fetchall():
        if below(folder, destination) is None and below(destination, folder) is None:
            continue
        if inner := paths_in(db, source, False):
            yield from (destination + (below(source, path) or "") for path in inner if is_move)
        elif db.execute(as_file, [source]).fetchone() and paths_in(db, destination, False):
            yield destination + re.findall(r"[/\\]?[^/\\]*", source)[-2]


def paths_changed_by(db: sqlite3.Connection, session_id: str) -> list[str]:
    """With the known files of each folder that it deleted, moved or reset."""
    query = f"""select distinct target, kind != 'write' from actions
                where session_id = ? and +kind in {CHANGES} and status != 'refused' and target is not null"""
    found = set()
    for target, may_be_folder in db.execute(query, [session_id]).fetchall():
        found |= {target, *(paths_in(db, target) if may_be_folder else ())}
    query = "select distinct destination from actions where session_id = ? and destination is not null"
    for (destination,) in db.execute(query + " and status != 'refused'", [session_id]).fetchall():
        found |= {path for path in _brought_in(db, destination) if below(destination, path)}
    query = f"select distinct pattern from actions where session_id = ? and +kind in {CHANGES} and pattern is not null"
    patterns = [path_key(pattern) for (pattern,) in db.execute(query, [session_id])]
    for (path,) in db.execute(f"select target from actions where session_id = ? and +{_ON_FILES}", [session_id]):
        if path and any(fnmatchcase(path_key(path), pattern) for pattern in patterns):
            found.add(path)
    return _files_among(found)


def _files_among(paths: Iterable[str]) -> list[str]:
    by_key = {path_key(path): path for path in sorted(paths)}
    folders = {path_key(folder) for path in by_key.values() for folder in [*with_parents(path)][1:]}
    return [path for key, path in by_key.items() if key not in folders]


def paths_ending_in(db: sqlite3.Connection, typed: str) -> list[str]:
    """For a name that matched no path. This one reads a whole index."""
    end = "/" + typed.replace("\\", "/").removeprefix("./").strip("/")
    query = """select distinct target from actions
               where target is not null and substr(replace(target, '\\', '/'), -length(?1)) = ?1 collate nocase"""
    return _files_among(path for (path,) in db.execute(query, [end]))
