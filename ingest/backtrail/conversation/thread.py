"""The records of one session or agent, in order and each once, and from any line to the conversation that shows it."""

import bisect
import sqlite3
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from backtrail.index.positions import lines_of, merged
from backtrail.parser.claims import CLAUDE_HOME, Home
from backtrail.parser.registry import installed_parsers

SourceLine = tuple[int, int]
"""A source's id, and a line of it."""

_COLUMNS = "source_id, source_line, uuid, parent_uuid, type, copied_from"
_IN_CONVERSATION = """+agent_id is :agent and (
    +type in ('user', 'assistant', 'attachment', 'system') or +type = 'queue-operation' and exists (
        select 1 from messages where source_id = records.source_id and source_line = records.source_line
    )
)"""
_RESULT_THAT_SPILLED = """
    select result.source_id, result.source_line
    from spilled_results as file cross join tool_results as result on result.spilled_file = file.name
    where file.source_id = ? and +result.session_id = file.session_id"""
_PROMPT_THAT_WAS_TYPED = """
    select typed.session_id, said.source_id, said.source_line
    from prompt_history as typed left join messages as said
        on said.session_id = typed.session_id and +said.role = 'user' and said.text = trim(typed.text)
    where typed.source_id = ? and typed.source_line = ?
    order by abs(julianday(said.timestamp) - julianday(typed.timestamp))"""


class Entry(NamedTuple):
    source_id: int
    source_line: int
    uuid: str | None
    parent_uuid: str | None
    type: str
    copied_from: str | None

    @property
    def key(self) -> str | SourceLine:
        return self.uuid or (self.source_id, self.source_line)


class Thread:
    def __init__(self, db: sqlite3.Connection, session_id: str, agent_id: str | None = None) -> None:
        self.db = db
        self.session_id = session_id
        self.agent_id = agent_id
        self._files = self._own_files()
        # The transcript is not in the archive, but forks of it repeat a part.
        self.known_from_copies = not self._files and bool(copies := self._copies())
        if self.known_from_copies:
            self._files = copies
        self.entries = self._in_order()
        self.positions = {entry.key: position for position, entry in enumerate(self.entries)}

    @property
    def source_ids(self) -> list[int]:
        """The best ranked first."""
        return list(self._files)

    def position_of(self, source_id: int, line: int) -> int | None:
        """Of the record on that line, or else of the last one before it in its file."""
        if entries := self._files.get(source_id):
            before = bisect.bisect_right(entries, line, key=lambda entry: entry.source_line)
            return self.positions[entries[max(before - 1, 0)].key]
        copy = self.db.execute("select uuid from records where source_id = ? and source_line = ?", [source_id, line])
        return next((self.positions[uuid] for (uuid,) in copy if uuid in self.positions), None)

    def last_shared_with(self, session_id: str) -> int | None:
        uuids = self.db.execute("select uuid from session_records where session_id = ?", [session_id])
        return max((self.positions[uuid] for (uuid,) in uuids if uuid in self.positions), default=None)

    @cached_property
    def owners(self) -> list[str]:
        """The sessions to which these records may be credited: this one, and those that it shares history with."""
        ancestors = self.db.execute(
            """with recursive line (id) as (select ? union select fork_parent from sessions join line using (id))
               select id from line where id is not null""",
            [self.session_id],
        )
        named = {entry.copied_from for entry in self.entries if entry.copied_from}
        opening = """select session_id from records cross join sources on sources.id = source_id
                     where uuid = ? and session_id is not null"""
        holders = {row[0] for entry in self.entries[:1] for row in self.db.execute(opening, [entry.uuid])}
        return sorted({row[0] for row in ancestors} | named | holders)

    def _in_order(self) -> list[Entry]:
        """Worked out here and not read from `position`, which a long session gets only some time after its lines."""
        first: dict[str | SourceLine, Entry] = {}
        for entries in self._files.values():
            for entry in entries:
                first.setdefault(entry.key, entry)
        if len(self._files) < 2:
            return list(first.values())
        return [first[line.key] for line in merged(lines_of(self.db, id) for id in self._files) if line.key in first]

    def _own_files(self) -> dict[int, list[Entry]]:
        return self._by_file(
            f"""select {_COLUMNS} from records where {_IN_CONVERSATION} and source_id in (
                    select id from sources where session_id = :session
                    and (role = 'conversation' and :agent is null or role = 'subagent' and agent_id = :agent)
                    union select source_id from agents where session_id = :session and agent_id = :agent
                    union select id from sources where session_id = :session and role = 'conversation' and not exists (
                        select 1 from agents where session_id = :session and agent_id = :agent and layout != 'inline'
                    )
                )"""
        )

    def _copies(self) -> dict[int, list[Entry]]:
        """Not every copied record is marked, but all that come before a marked one are copies too."""
        return self._by_file(
            f"""select {_COLUMNS} from (
                    select source_id, max(source_line) as last from records where copied_from = :session group by 1
                ) cross join records using (source_id) where source_line <= last and {_IN_CONVERSATION}"""
        )

    def _by_file(self, query: str) -> dict[int, list[Entry]]:
        files = defaultdict(list)
        values = {"session": self.session_id, "agent": self.agent_id}
        for row in self.db.execute(query + " order by source_id, source_line, piece", values):
            files[row[0]].append(Entry._make(row))
        rank = "select rank from sources where id = ?"
        return {id: files[id] for id in sorted(files, key=lambda id: self.db.execute(rank, [id]).fetchone()[0])}


class Location(NamedTuple):
    session_id: str
    agent_id: str | None
    # The line to open at. None for a file that belongs to the session as a whole.
    line: SourceLine | None


def location_of(db: sqlite3.Connection, source_id: int, line: int) -> Location | None:
    """None if the line belongs to no session that can be read."""
    source = db.execute("select role, session_id, agent_id from sources where id = ?", [source_id]).fetchone()
    if source is None:
        return None
    role, session_id, agent_id = source
    if role in ("conversation", "subagent"):
        on_line = "select agent_id from records where source_id = ? and source_line = ? and agent_id is not null"
        (agent_id,) = db.execute(on_line, [source_id, line]).fetchone() or (agent_id,)
        location = Location(session_id, agent_id, (source_id, line))
    elif result := db.execute(_RESULT_THAT_SPILLED, [source_id]).fetchone():
        return location_of(db, *result)
    elif typed := db.execute(_PROMPT_THAT_WAS_TYPED, [source_id, line]).fetchone():
        session_id, prompt_source_id, prompt_line = typed
        location = Location(session_id, None, (prompt_source_id, prompt_line) if prompt_source_id else None)
    else:
        location = Location(session_id, agent_id, None)
    return location if _can_be_read(db, location) else None


def home_kind_of(db: sqlite3.Connection, session_id: str) -> Home:
    """What is known of the program that ran the session."""
    (kind,) = db.execute("select program from session_extents where session_id = ?", [session_id]).fetchone() or [None]
    return installed_parsers().homes.get(kind or CLAUDE_HOME) or Home(str(kind))


def is_known(db: sqlite3.Connection, session_id: str) -> bool:
    query = """select exists (select 1 from session_records where session_id = ?1 and uuid is not null)
                   or exists (select 1 from session_sizes where session_id = ?1)
                   or exists (select 1 from records where copied_from = ?1)"""
    return bool(db.execute(query, [session_id]).fetchone()[0])


def _can_be_read(db: sqlite3.Connection, location: Location) -> bool:
    if not is_known(db, location.session_id):
        return False
    thread = Thread(db, location.session_id, location.agent_id)
    return (
        thread.position_of(*location.line) is not None
        if location.line
        else bool(thread.entries or not location.agent_id)
    )
