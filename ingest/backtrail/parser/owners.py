"""Asking a file's parser whose the file is, or one of its lines."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from backtrail.parser import Fields, Source
from backtrail.parser.claims import UNKNOWN_SESSION, Claim, Home, Lineage, Owner, Role, Unit
from backtrail.parser.decoding import decode_record, decode_text

# What a line of a shared log is known by if its claim does not say, also inside one of the wrappers.
_SESSION_FIELDS = ("sessionId", "session_id", "session", "parent_session_id")
_PROJECT_FIELDS = ("project", "cwd")
_TIME_FIELDS = ("timestamp", "ts", "client_timestamp")
_WRAPPERS = ("event_data", "data")
_TEXT_FIELD = re.compile(rb'"(\w+)\\?"\s*:\s*\\?"((?:[^"\\\0-\x1f]|\\[\\/]|\\u[0-9a-fA-F]{4})+)')


class LineOwner(NamedTuple):
    """What a line of a shared log says of itself. A spliced line can name several sessions and projects."""

    sessions: tuple[str, ...]
    projects: tuple[str, ...]
    time: str | None

    @property
    def project(self) -> str | None:
        return self.projects[0] if len(self.projects) == 1 else None


class Ownership:
    """The answers for one file, from its name and bytes alone: it need not be archived or indexed."""

    def __init__(self, source: Source, claim: Claim | None, declared: Claim | None, home: Home | None) -> None:
        """`declared` is the claim if that has a role, and else the one of the home's `other_files` that fits."""
        self.claim = claim
        self.home = home
        self.role = declared and declared.role
        self.mentions = declared and declared.mentions
        self.mixes_sessions = bool(claim and claim.unit is Unit.LINES and claim.role in (None, Role.SHARED_LOG))
        self.has_lineage = bool(claim and claim.lineage)
        self._source = source
        self._owner = declared and declared.owner
        self.named = self._of_record(Fields({}, []))
        self._named_source = replace(source, session_id=self.named.session, agent_id=self.named.agent)

    def session(self, lines: Iterable[bytes]) -> str | None:
        """The first that the name or a record gives. `lines` is read no further than needed."""
        return next((owner.session for owner in self._owners(lines) if owner.session), None)

    def agent(self, lines: Iterable[bytes]) -> str | None:
        """The subagent that the name or the first record gives."""
        return next((owner.agent for owner in self._owners(islice(lines, 1)) if owner.agent), None)

    def project(self, lines: Iterable[bytes]) -> str | None:
        return next((owner.project for owner in self._owners(lines) if owner.project), None)

    def repository(self, lines: Iterable[bytes]) -> str | None:
        return next((owner.repository for owner in self._owners(lines) if owner.repository), None)

    def marked(self, lines: Iterable[bytes]) -> list[Owner]:
        """The owners of all the lines with the claim's `project_mark`."""
        mark = self.claim.project_mark if self.claim else None
        return list(self._owners(line for line in lines if mark in line)) if mark else []

    def lineage(self, line: bytes, memory: dict[str, Any] | None = None) -> Lineage:
        """Whoever asks for all of a file's lines in order passes one `memory` with them."""
        record = _decoded(line)
        if not self.claim or not self.claim.lineage:
            return Lineage(time=self._time(record))
        if not record.raw:
            # A damaged copy is still a copy. Of fields with one name, the outermost is written first.
            record = Fields({k: v for part in reversed(list(_spelled_out(line))) for k, v in part.raw.items()}, [])
        return self.claim.lineage(record, replace(self._named_source, memory={} if memory is None else memory))

    def of_line(self, line: bytes) -> LineOwner:
        record = _decoded(line)
        parts = [record, *map(record.object, _WRAPPERS)]
        sessions, projects = self._declared([record])
        if not sessions and not projects:
            sessions, projects = _texts(parts, _SESSION_FIELDS), _texts(parts, _PROJECT_FIELDS)[:1]
        if not sessions and not projects:
            # The line is damaged, or holds its payload as text.
            sessions, projects = self._declared(parts := list(_spelled_out(line)))
            sessions, projects = sessions + _texts(parts, _SESSION_FIELDS), projects + _texts(parts, _PROJECT_FIELDS)
        return LineOwner(tuple(sessions), tuple(dict.fromkeys(projects)), self._time(record))

    def _time(self, record: Fields) -> str | None:
        parts = [record, *map(record.object, _WRAPPERS)]
        usual = (part.time(name) for part in parts for name in _TIME_FIELDS)
        return self._of_record(record).time or next(filter(None, usual), None)

    def _declared(self, records: list[Fields]) -> tuple[list[str], list[str]]:
        owners = [owner for owner in map(self._of_record, records) if owner[:2] != self.named[:2]]
        return [each.session for each in owners if each.session], [each.project for each in owners if each.project]

    def _of_record(self, record: Fields) -> Owner:
        owner = self._owner(record, self._source) if self._owner else Owner()
        return owner._replace(session=None) if owner.session == UNKNOWN_SESSION else owner

    def _owners(self, lines: Iterable[bytes]) -> Iterator[Owner]:
        yield self.named
        if not self._owner or not self.claim or self.claim.unit is Unit.BYTES or self.role is Role.SHARED_LOG:
            return
        if self.claim.unit is Unit.TEXT:
            yield self._of_record(Fields({"text": decode_text(b"\n".join(lines))[0]}, []))
            return
        for line in lines if self.claim.unit is Unit.LINES else [b"\n".join(lines)]:
            yield from map(self._of_record, [record] if (record := _decoded(line)) else _spelled_out(line))


def _decoded(line: bytes) -> Fields:
    return Fields(decode_record(line)[0] or {}, [])


def _texts(records: list[Fields], names: tuple[str, ...]) -> list[str]:
    return [text for record in records for name in names if (text := record.text(name))]


def _spelled_out(line: bytes) -> Iterator[Fields]:
    """Each text field that can be made out, at any depth, as a record of its own."""
    return (_decoded(b'{"%b":"%b"}' % field) for field in _TEXT_FIELD.findall(line))
