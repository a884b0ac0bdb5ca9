"""One row for each thing that a tool call did or tried."""

import re
import sqlite3
from bisect import bisect_right
from collections.abc import Iterable, Iterator

import orjson

from backtrail.derived.actions.places import (
    UNKNOWN,
    Effect,
    host_of,
    is_loopback,
    is_outside,
    is_sensitive,
    joined,
    setting_at,
    user_home,
)
from backtrail.derived.actions.tools import TOOLS, ToolCall
from backtrail.index.own_calls import SERVER_NAME
from backtrail.parser.fields import one_line
from backtrail.projects import path_key

KINDS = (
    *("read", "write", "delete", "move", "mkdir", "chmod", "discard", "checkout", "commit", "push"),
    *("network", "mcp", "install", "privilege", "settings", "kill", "opaque"),
)
NEEDS = ("agents", "permission_modes")
SCHEMA = """
create table actions (
    id integer primary key,
    kind text not null,
    target text,
    status text not null,
    command text,
    written text,
    detail text,
    sensitive integer not null,
    outside integer,
    timestamp text,
    session_id text references sessions (id),
    agent_id text,
    project text,
    home text,
    tool text not null,
    pattern text,
    destination text,
    grade text as (iif(command is null, 'measured', 'inferred')),
    prompt_id integer references messages (id),
    permission_mode text,
    decided_by text,
    tool_use_id text not null,
    tool_call_id integer not null references tool_calls (id),
    echo_id integer references inner_calls (id),
    step integer not null,
    sequence integer not null,
    PROVENANCE
) strict;
create index actions_by_session on actions (session_id, sequence);
create index actions_by_kind on actions (kind, tool_call_id, status, echo_id);
create index actions_by_project on actions (project);
create index actions_by_target on actions (target collate nocase) where target is not null;
create index actions_with_pattern on actions (timestamp) where pattern is not null;
create index actions_by_destination on actions (destination collate nocase) where destination is not null;

-- What the call behind each action was given, and gave back.
create view action_calls as
select action.id, iif(echo_id, echo.summary, call.summary) as summary, iif(echo_id, echo.input, call.input) as input,
       iif(echo_id, echo.output, (select text from tool_results where id = result_id)) as output
from actions as action cross join tool_calls as call on call.id = tool_call_id
left join inner_calls as echo on echo.id = echo_id;
"""

# A script that calls other tools does what those calls do. An echo stands in for a call that no transcript has.
# A subagent's calls stand where it was started. Its prompt and mode are those in force there.
_CALLS = """
    select call.id, part.id, iif(part.own_id is null, null, part.id), coalesce(part.tool, call.tool),
           coalesce(part.mcp_server, call.mcp_server), coalesce(part.cwd, call.cwd), call.project, folder,
           iif(coalesce(part.tool, call.tool) in (select value from json_each(?)),
               coalesce(part.input, call.input), null),
           prompt.id, coalesce(place, prompt.position), iif(part.own_id is null, call.status, part.status)
    from (
        select call.*, iif(call.agent_id is null, call.position, main_position) as place, started_at
        from tool_calls as call left join agents using (session_id, agent_id)
        where call.session_id = ?2
    ) as call
    cross join sources on sources.id = call.source_id
    left join inner_calls as part on (part.tool_use_id, part.occurrence) = (call.tool_use_id, call.occurrence)
        and not exists (
            select 1 from tool_calls as own
            where own.tool_use_id = part.own_id
              and (own.occurrence = 0 or +own.agent_id = part.agent_id
                   or part.agent_id = 'unnamed' and +own.input = part.input)
        )
    left join messages as prompt on prompt.id = (
        select id from messages indexed by messages_that_prompt
        where session_id = call.session_id and kind in ('prompt', 'queued_prompt', 'command') and agent_id is null
          and position <= coalesce(place, 1e18) and (place is not null or timestamp <= call.started_at)
        order by position desc, superseded, identity
    )
    -- Echoes follow what is left of the subagent's transcript.
    order by coalesce(place, prompt.position), iif(call.agent_id is null, 2 * (part.own_id is not null), 1), started_at,
             call.agent_id, call.position, call.block, call.tool_use_id, call.occurrence, part.source_line, part.number
"""
_MODES = "select position, mode from permission_modes where session_id = ? order by sequence"
_INSERT = """
    insert into actions (
        kind, target, written, detail, pattern, destination, command, sensitive, outside, prompt_id, permission_mode,
        step, sequence, echo_id, tool_call_id, status, timestamp, session_id, agent_id, project, home, tool,
        tool_use_id, source_id, source_line, source_offset, decided_by
    )
    select ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, call.id,
           iif(part.has_result or part.own_id not null or (part.id and call.refused_by is null),
               part.status, call.status),
           coalesce(part.timestamp, call.timestamp), call.session_id, coalesce(part.agent_id, call.agent_id),
           project, home, coalesce(part.tool, call.tool), call.tool_use_id, coalesce(part.source_id, call.source_id),
           coalesce(part.source_line, call.source_line), coalesce(part.source_offset, call.source_offset),
           coalesce(part.refused_by, iif(
               part.own_id not null or part.has_result and part.status != 'refused', null, call.refused_by
           ), (
               select case when decided_by glob 'user_temporary*' then 'person'
                           when decision_reason in ('rule', 'subcommandResults', 'mode', 'classifier')
                           then replace(decision_reason, 'subcommandResults', 'rule')
                           when decided_by glob 'user*' then 'person'
                           else replace(decided_by, 'config', 'default') end
               from tool_results where id = result_id and part.own_id is null
           ))
    from tool_calls as call left join inner_calls as part on part.id = ? where call.id = ?
"""
_OUTPUT = """select iif(?2, (select output from inner_calls where id = ?2),
                        (select text from tool_results where id = result_id))
             from tool_calls where id = ?1"""
_PUSHED_TO = re.compile(r"(?m)^To (\w+://[^/\s]\S*|[^/\s]{2,}:\S+)\s*$")
_FILES_RESET = re.compile(r"(?m)^Updated [1-9]\d* paths? from")
_CHANGES = ("write", "delete", "move", "chmod")


def fill(db: sqlite3.Connection) -> None:
    for (session_id,) in db.execute("select id from touched_sessions").fetchall():
        db.executemany(_INSERT, _rows(db, session_id))


def _rows(db: sqlite3.Connection, session_id: str) -> Iterator[tuple[object, ...]]:
    sequence, modes = 0, db.execute(_MODES, [session_id]).fetchall()
    step, stepping = 0, None
    done: list[Effect] = []
    calls = db.execute(_CALLS, [orjson.dumps(list(TOOLS)).decode(), session_id])
    for call_id, part_id, echo_id, tool, server, cwd, project, started_in, given, prompt_id, place, status in calls:
        folder = cwd or started_in or UNKNOWN
        if server and server != SERVER_NAME:
            effects = [Effect("mcp", None, tool, server)]
        elif given:
            effects = TOOLS[tool](ToolCall(_fields(given), folder, user_home(started_in, cwd)))
        else:
            continue
        earlier = bisect_right(modes, place or 0, key=lambda mode: mode[0])
        mode = modes[earlier - 1][1] if earlier else None
        effects = _with_git_output(db, (call_id, echo_id), effects)
        for effect in _with_settings(_placed(effects, done if status == "ok" else [*done], folder)):
            step, stepping = step + 1 if stepping == call_id else 0, call_id
            kind, target, written, detail, pattern, destination, command, _ = effect
            outside: bool | None
            if kind in ("network", "push"):
                sensitive, outside = False, not (target and is_loopback(target))
            elif path := target or pattern:
                sensitive = kind != "mkdir" and is_sensitive(path)
                outside = is_outside(path, project, started_in)
            else:
                # What is read and is no file is a store of credentials, or the environment.
                sensitive, outside = kind == "read", None
            words = one_line(written, 200) if written and written != target else None
            sequence += 1
            yield (
                *(kind, target, words, detail, pattern, destination, command and command[:200]),
                *(sensitive, outside, prompt_id, mode, step, sequence, echo_id, part_id, call_id),
            )


def _fields(given: str) -> dict[str, object]:
    try:
        fields = orjson.loads(given)
    except orjson.JSONDecodeError:
        return {}
    return fields if type(fields) is dict else {"input": fields}


def _with_git_output(db: sqlite3.Connection, call: tuple[int, int | None], effects: list[Effect]) -> list[Effect]:
    """Git says which host a remote's name stands for, and whether `git checkout NAME` took it for a file."""
    pushes = [one for one in effects if one.kind == "push" and not one.target]
    checkouts = [one for one in effects if one.command == "git checkout"]
    if not pushes and not checkouts:
        return effects
    output = db.execute(_OUTPUT, call).fetchone()[0] or ""
    told = {}
    hosts = set(map(host_of, _PUSHED_TO.findall(output)))
    if len(hosts) == 1 and len({(one.written or "").partition(" ")[0] for one in effects if one.kind == "push"}) == 1:
        told = {one: one._replace(target=next(iter(hosts))) for one in pushes}
    if len(checkouts) == 1 and _FILES_RESET.search(output):
        one = checkouts[0]
        if one.kind == "checkout" and one.target and one.written and re.fullmatch(r"[\w./-]+", one.written):
            told[one] = one._replace(kind="discard", target=joined(one.target, one.written), detail="changes")
    return [told.get(one, one) for one in effects]


def _placed(effects: list[Effect], done: list[Effect], folder: str) -> Iterator[Effect]:
    """`mv a b` puts a inside b if the session has shown b to be a folder. Adds the effects to `done`."""
    for effect in effects:
        place = effect.target if effect.kind == "write" else effect.destination
        if effect.name_inside and place and _is_folder(place, done, folder):
            place = joined(place, effect.name_inside)
            effect = effect._replace(target=place) if effect.kind == "write" else effect._replace(destination=place)
        done.append(effect)
        yield effect


def _is_folder(path: str, done: list[Effect], working_folder: str) -> bool:
    key = path_key(path)
    for effect in reversed(done):
        if effect.target and effect.kind in ("delete", "move", "mkdir", "read", "write"):
            other = path_key(effect.target)
            if effect.kind in ("delete", "move") and key.startswith(other):
                return False
            if other.startswith(key) and (other != key or effect.kind == "mkdir") and effect.detail != "from git":
                return True
    return path_key(working_folder).startswith(key)


def _with_settings(effects: Iterable[Effect]) -> Iterator[Effect]:
    """A change to a file of settings has a second row, which says so."""
    for effect in effects:
        yield effect
        if effect.kind in _CHANGES and (what := setting_at(effect.target or effect.pattern or "")):
            yield effect._replace(kind="settings", detail=what)
