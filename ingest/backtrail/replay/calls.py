"""From the id of a call to its replay: the request, what changed since the call before, and what is not known."""

import sqlite3
from dataclasses import dataclass

from backtrail.errors import BacktrailError
from backtrail.evidence import Evidence
from backtrail.lenses.display import counted
from backtrail.lenses.gaps import Gap, fixed_gaps
from backtrail.replay.changes import Changes, changes_between
from backtrail.replay.origins import Author
from backtrail.replay.request import Request


class UnknownCall(BacktrailError):
    pass


@dataclass(frozen=True)
class Replay:
    call: sqlite3.Row | None  # None for an attempt that got no answer
    request: Request | None  # None if Claude Code did not record it
    call_before: sqlite3.Row | None = None
    changes: Changes | None = None
    call_after: sqlite3.Row | None = None

    @property
    def facts(self) -> sqlite3.Row:
        """The row that gives the model, time, session, project and version."""
        row = self.call or (self.request and self.request.row)
        assert row
        return row

    @property
    def status(self) -> str:
        if self.request is None:
            return "not recorded"
        if self.request.recovery.missing or None in self.request.hashes or self.request.shape is None:
            return "incomplete"
        return {True: "verified", None: "parts verified", False: "digest differs"}[self.request.digest_matches]

    @property
    def verdict(self) -> str:
        if self.request is None:
            return self._why_not_recorded()
        messages = self.request.messages
        found = sum(message.content is not None for message in messages)
        if self.status == "incomplete":
            shape = "" if self.request.shape else " The system prompt and tools are missing."
            return f"Recovered {found:,} of {counted(len(messages), 'message')}, each with its recorded hash.{shape}"
        parts = f"The system prompt, the tools and {counted(found, 'message')} match their recorded hashes"
        return {
            "verified": f"{parts}, and together with the parameters they match the digest of the whole request.",
            "parts verified": f"{parts}. No digest of the whole request could be checked.",
            "digest differs": f"{parts}, but the whole fails its digest. The parameters or the order may differ.",
        }[self.status]

    def _why_not_recorded(self) -> str:
        call = self.facts
        if call["purpose"] != "turn":
            return f"Claude Code does not record what it sends for a side call, and this is one ({call['purpose']})."
        if call["request_ref"]:
            return "This call names a request whose record is not in the archive. It may be in a session that is gone."
        client = f"Claude Code {call['version']}" if call["version"] else "Claude Code"
        return f"{client} did not record what it sent for this call. Version 2.1.358 is known to."

    @property
    def not_measured(self) -> list[Gap]:
        if self.request is None:
            return [Gap("The system prompt, tools and messages of this call were not recorded."), *fixed_gaps()]
        return [*map(Gap, _gaps_of(self.request)), *fixed_gaps()]


def replay(db: sqlite3.Connection, evidence: Evidence, wanted: str) -> Replay:
    """`wanted` is a call's id, or that of its response (msg_…) or recorded request, or the API's id (req_…)."""
    call = _call(db, "call_id", wanted) or _call(db, "request_ref", wanted)
    request = _request(db, evidence, call["request_ref"] if call else wanted)
    if not (call or request):
        call = _only_call(db, wanted)
        if not call:
            raise UnknownCall(f"The index has no API call with the id {wanted}. Ids are in the api_calls table.")
        request = _request(db, evidence, call["request_ref"])
    if request is None:
        return Replay(call, None)
    message_id, request_ref = request.recovery.call_before or (None, None)
    call_before = _call(db, "request_ref", request_ref) or _call(db, "call_id", message_id)
    before = _request(db, evidence, call_before["request_ref"]) if call_before else None
    asked = call or db.execute("select * from records where source_id = ? and source_line = ?", request.line).fetchone()
    call_after = db.execute(
        """select * from api_calls where session_id = ? and position > ? and agent_id is ? and purpose = 'turn'
           order by position limit 1""",
        [request.row["session_id"], asked["position"], request.row["agent_id"]],
    ).fetchone()
    return Replay(call, request, call_before, changes_between(before, request) if before else None, call_after)


def _call(db: sqlite3.Connection, column: str, value: str | None) -> sqlite3.Row | None:
    row: sqlite3.Row | None = db.execute(f"select * from api_calls where {column} = ?", [value]).fetchone()
    return row


def _only_call(db: sqlite3.Connection, wanted: str) -> sqlite3.Row | None:
    query = "select * from api_calls where ? in (message_id, request_id) order by timestamp desc, call_id limit 4"
    calls: list[sqlite3.Row] = db.execute(query, [wanted]).fetchall()
    if len(calls) > 1:
        latest = ", ".join(call["call_id"] for call in calls)
        raise UnknownCall(f"Several calls have the id {wanted}. Give a call_id from api_calls instead: {latest}.")
    return calls[0] if calls else None


def _request(db: sqlite3.Connection, evidence: Evidence, request_id: str | None) -> Request | None:
    row = db.execute("select * from requests where id = ?", [request_id]).fetchone()
    return Request(db, evidence, row) if row else None


def _gaps_of(request: Request) -> list[str]:
    messages = request.messages
    gaps = sorted(request.recovery.damage)
    if missing := sum(message.content is None for message in messages):
        gaps.append(f"{counted(missing, 'message')} that could not be recovered. The sizes are short by that much.")
    if request.shape is None:
        gaps.append("The system prompt and tools, which could not be recovered.")
    if masked := sum(message.masked for message in messages):
        gaps.append(
            f"The exact text of {counted(masked, 'message')}, in which a secret or an unprintable character was "
            "replaced after the hash had been checked."
        )
    if unknown := request.sizes[Author.UNKNOWN]:
        gaps.append(f"Who wrote {counted(unknown, 'character')}, which were sent and are in no other record.")
    if images := sum(piece.image is not None for message in messages for piece in message.pieces):
        gaps.append(f"The size of {counted(images, 'image')}. Sizes count text only.")
    return [
        *gaps,
        "Tokens for each part. Sizes are in characters, and the API counts only the whole request.",
        "What the API did with the request, such as dropping old thinking, or adding text of its own.",
        "The request's headers, its user id and its billing block, which Claude Code does not store.",
        "Whether Claude Code recorded truly. The hashes are its own, and whoever can edit a transcript can redo them.",
    ]
