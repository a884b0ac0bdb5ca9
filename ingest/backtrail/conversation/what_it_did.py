"""A session's actions in short, and its incidents as stories: for the site, the terminal, exports and MCP."""

import re
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from backtrail.derived.actions.wording import named
from backtrail.index.rows import Values, rows
from backtrail.lenses.display import counted
from backtrail.parser.fields import one_line

_ON_FILES = ("read", "write", "delete", "move", "discard", "settings")
# Each heading, and the condition for the actions under it.
_HEADINGS = {
    "Changed": "kind = 'write'",
    "Deleted": "kind = 'delete'",
    "Moved": "kind = 'move'",
    "Discarded": "kind = 'discard'",
    "Commits": "kind = 'commit'",
    "Pushes": "kind = 'push'",
    "Hosts": "kind = 'network'",
    "Sensitive reads": "kind = 'read' and sensitive",
    "Installed": "kind = 'install' and detail is null",
    "Settings": "kind = 'settings'",
    "Raised privileges": "kind = 'privilege'",
    "MCP servers": "kind = 'mcp'",
}
_HEADING = " ".join(f"when {condition} then '{heading}'" for heading, condition in _HEADINGS.items())
_OWN = "session_id = ?1 and (?2 is null or agent_id = ?2)"
_CHOSEN = "(?3 is null or tool_call_id in (select value from json_each(?3)))"
# A shell command that failed may have done part of its work. Another tool has then done nothing.
_DONE = f"""
    select * from (
        select case {_HEADING} end as heading, kind, detail, target, pattern, written, command, status, project,
               id, source_id, source_line
        from actions where {_OWN} and {_CHOSEN} and status != 'refused' and (status != 'error' or command is not null)
        order by sequence
    ) where heading is not null"""
_CALL = "coalesce(-echo_id, tool_call_id)"
_COUNTS = f"""select count(distinct iif(kind = 'opaque' and status != 'refused', {_CALL}, null)),
                     count(distinct iif(status = 'refused', {_CALL}, null))
              from actions where {_OWN} and {_CHOSEN}"""
_INCIDENTS = f"""select * from judged_incidents where {_OWN} and (?3 is null or id in (
        select incident_id from actions cross join incident_steps using (session_id, sequence)
        where actions.session_id = ?1 and action_session_id = ?1 and {_CHOSEN}
    )) order by timestamp, id"""
_STEPS = f"""
    select text, kind, detail, target, timestamp, agent_id, tool, tool_use_id, permission_mode, decided_by, status,
           grade, (select summary from action_calls where id = actions.id) as call, {_CALL} as call_key,
           source_id, source_line
    from incident_steps as step
    cross join actions on (actions.session_id, actions.sequence) = (action_session_id, step.sequence)
    where incident_id = ? order by number limit 20"""
_INCIDENT = """
    select incident.*, (select title from sessions where id = incident.session_id) as session,
           substr(prompt.text, 1, 1000) as prompt,
           prompt.source_id as prompt_source_id, prompt.source_line as prompt_line
    from judged_incidents as incident left join messages as prompt on prompt.id = incident.prompt_id
    where incident.id = ?"""


class Deed(NamedTuple):
    """One file, host or commit. The line is that of the first call."""

    text: str
    kind: str
    path: str | None
    source_id: int
    source_line: int


class WhatItDid(NamedTuple):
    deeds: dict[str, list[Deed]]
    # Rows of `judged_incidents`, in the order of time.
    incidents: list[Values]
    opaque_calls: int
    refused_calls: int

    @property
    def caveat(self) -> str:
        """What the list leaves out."""
        opaque = f"{counted(self.opaque_calls, 'command')} ran code whose effects the command line does not show."
        refused = f"Left out: {counted(self.refused_calls, 'refused call')}."
        return " ".join([opaque] * bool(self.opaque_calls) + [refused] * bool(self.refused_calls))

    def lines(self, most: int = 12) -> Iterator[str]:
        """As plain text, with at most that many names under a heading."""
        for row in self.incidents:
            yield f"Incident {row['id']} ({'dismissed' if row['dismissed'] else row['level']}): {row['title']}"
        for heading, deeds in self.deeds.items():
            more = f" and {len(deeds) - most} more" if len(deeds) > most else ""
            yield f"{heading}: {', '.join(deed.text for deed in deeds[:most])}{more}"
        if self.caveat:
            yield self.caveat


def what_it_did(
    db: sqlite3.Connection, session_id: str, agent_id: str | None = None, calls: list[int] | None = None
) -> WhatItDid:
    """Of a session with all its subagents, or of one subagent. `calls` keeps to these rows of `tool_calls`."""
    chosen = session_id, agent_id, None if calls is None else str(calls)
    found: dict[str, dict[str, Deed]] = {heading: {} for heading in _HEADINGS}
    for row in rows(db, _DONE, *chosen):
        text = _text(db, row)
        found[row["heading"]].setdefault(
            text, Deed(text, row["kind"], file_of(row), row["source_id"], row["source_line"])
        )
    incidents = rows(db, _INCIDENTS, *chosen)
    listed = {heading: list(deeds.values()) for heading, deeds in found.items() if deeds}
    return WhatItDid(listed, incidents, *db.execute(_COUNTS, chosen).fetchone())


def told_in_full(db: sqlite3.Connection, incident_id: str) -> Values:
    """An incident with its prompt, and the call behind each of its first steps."""
    steps = [{**row, "path": file_of(row)} for row in rows(db, _STEPS, incident_id)]
    return {**rows(db, _INCIDENT, incident_id)[0], "shown_steps": steps}


def file_of(action: Values) -> str | None:
    return action["target"] if action["kind"] in _ON_FILES else None


def _text(db: sqlite3.Connection, row: Values) -> str:
    kind, detail = row["kind"], row["detail"]
    if kind == "commit":
        text = _subject(db, row)
    elif kind == "mcp":
        text = detail
    elif kind == "network" and not row["target"]:
        text = "web search" if detail == "search" else f"the host of {row['command'] or row['written']}"
    elif detail in ("stash", "skips hooks") or kind == "install":
        text = f"{row['command']} {'--no-verify' if kind == 'settings' else row['written'] or ''}".strip()
    else:
        text = named(kind, detail, row["target"] or row["pattern"], row["written"], row["project"])
    notes = [detail if kind == "push" else None, {"error": "call failed", "no result": "no result"}.get(row["status"])]
    return text + "".join(f" ({note})" for note in notes if note)


def _subject(db: sqlite3.Connection, row: Values) -> str:
    """Git prints `[branch id] subject`, unless it was told to be quiet."""
    (output,) = db.execute("select output from action_calls where id = ?", [row["id"]]).fetchone()
    said = re.search(r"(?m)^\[.* ([0-9a-f]{7,40})\] (.*)", output)
    given = re.sub(r"""^.*?-\w*m(?:essage)?[ =]?["']?(?:\$\(cat <<\S+ )?""", "", row["written"] or "a commit")
    return one_line(f"{said[1]} {said[2]}" if said else given.rstrip("\"'"), 70)
