"""Fetching from the archive what an event's records hold. Nothing here is masked."""

import sqlite3

from backtrail.evidence import DamagedChunk, Evidence
from backtrail.files.events import Event
from backtrail.parser import Fields
from backtrail.parser.decoding import LONGEST_LINE, decode_record, sound_record
from backtrail.parser.file_facts import FileFact
from backtrail.parser.registry import installed_parsers
from backtrail.projects import path_key


class Contents:
    def __init__(self, db: sqlite3.Connection, evidence: Evidence) -> None:
        self.db = db
        self._evidence = evidence
        # What could not be read, for NOT measured.
        self.damage: set[str] = set()

    def fact(self, event: Event) -> FileFact | None:
        """What the parser of the event's transcript makes of it."""
        # Of a command line, only `cat` and its redirection show a file.
        if event.command and event.command != ("cat" if event.kind == "read" else ">"):
            return None
        file = self._evidence.file(event.source_id)
        claim = installed_parsers().claim_of(file) if file else None
        if event.status != "ok" or not claim or not claim.file_facts:
            return None
        own = self._record(event.source_id, event.source_offset)
        if event.tool_use_id:
            facts = claim.file_facts(own, self._record(event.result_source_id, event.result_offset), event.tool_use_id)
        else:
            facts = claim.file_facts(Fields({}, []), own, None)
        key = path_key(event.target or "")
        # A record may give the path from the session's folder on.
        fitting = [fact for fact in facts if fact.path is None or key.endswith(path_key("/" + fact.path))]
        if event.command:
            fitting = [fact for fact in fitting if (fact.left is None) == (event.kind == "read")]
        return next((fact for fact in fitting if path_key(fact.path or "") == key), fitting[0] if fitting else None)

    def backup(self, event: Event) -> bytes | None:
        """A name that was used twice has a row, and perhaps an archived version, for each use."""
        query = "select root || '/' || ? from sources where id = ?"
        (path,) = self.db.execute(query, [event.detail, event.source_id]).fetchone()
        query = "select id from sources where path = ? order by version"
        versions = [number for (number,) in self.db.execute(query, [path])]
        if not versions:
            return None
        query = """select source_id, source_line from file_sightings
                   where path = ? collate nocase and backup = ? order by position"""
        uses = [tuple(row) for row in self.db.execute(query, [event.target, event.detail])]
        if len(versions) < len(uses):
            uses, versions = uses[-1:], versions[-1:]
        number = dict(zip(uses, versions, strict=False)).get((event.source_id, event.source_line))
        file = self._evidence.file(number) if number else None
        if file and file.size > LONGEST_LINE:
            self.damage.add(f"{path} is too large to read here. `backtrail restore` writes it out.")
            return None
        try:
            return self._evidence.exact_bytes(file) if file else None
        except DamagedChunk as error:
            self.damage.add(str(error))
            return None

    def _record(self, source_id: int | None, offset: int | None) -> Fields:
        file = self._evidence.file(source_id) if source_id else None
        try:
            raw = self._evidence.exact_line_at(file, offset or 0) if file else b""
        except DamagedChunk as error:
            self.damage.add(str(error))
            raw = b""
        # Decoding with repairs would replace a NUL, which a file may hold.
        return Fields(sound_record(raw) or decode_record(raw)[0] or {}, [])
