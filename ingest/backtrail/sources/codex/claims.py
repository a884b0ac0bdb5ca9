"""The files of a Codex home that are read, and whose they are. Credentials and shell snapshots match no claim."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from backtrail.parser import Claim, Fields, Owner, Role, Row, Source, identity, imported_on_use
from backtrail.parser.fields import between

CODEX_HOME = "codex"
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Thread(NamedTuple):
    id: str
    session: str
    # The thread's own id, if it is a subagent.
    agent: str | None = None


def opened(record: Fields) -> tuple[str, Fields]:
    """A line's type and what it holds. The oldest format has no envelope."""
    if "payload" in record.raw:
        return record.text("type") or "untyped", record.object("payload")
    if "type" in record.raw:
        return "response_item", record
    is_header = "id" in record.raw and "timestamp" in record.raw
    return "session_meta" if is_header else record.text("record_type") or "untyped", record


def parent_of(header: Fields) -> str | None:
    spawn = header.object_if_any("source").object_if_any("subagent").object_if_any("thread_spawn")
    return header.text("parent_thread_id") or spawn.text("parent_thread_id")


def thread_of(header: Fields) -> Thread | None:
    if not (id := header.text("id")):
        return None
    if "subagent" not in header.object_if_any("source").raw:
        return Thread(id, id)
    root = header.text("session_id")
    return Thread(id, (root if root != id else None) or parent_of(header) or header.text("forked_from_id") or id, id)


def seconds_as_time(fields: Fields, name: str) -> str | None:
    seconds = None if type(fields.raw.get(name)) is str else fields.number(name)
    return Fields({name: seconds * 1000}, fields.faults).time(name) if seconds else fields.time(name)


def _owner_of_rollout(record: Fields, source: Source) -> Owner:
    """The name gives the thread, which for a subagent is not the session. It serves where the header is damaged."""
    kind, body = opened(record)
    if kind == "session_meta" and (thread := thread_of(body)):
        agent, original = None if source.session_id else thread.agent, body.text("forked_from_id")
        return Owner(thread.session, body.text("cwd"), agent, original=original)
    named = UUID.search(source.name) if source.line or kind == "turn_context" else None
    folder = body.text("cwd") if kind == "turn_context" else None
    if body.raw.get("role") == "user":
        texts = (block.text("text") or "" for block in body.objects("content"))
        folder = next((between(text, "cwd") for text in texts if text.startswith("<environment_context>")), None)
    return Owner(named[0] if named else None, folder)


def _owner_of_entry(record: Fields, source: Source) -> Owner:
    if source.kind == HISTORY.kind:
        return Owner(record.text("session_id"), time=seconds_as_time(record, "ts"))
    return Owner(record.text("id"), time=record.time("updated_at"))


ROLLOUT = Claim(
    "codex-rollout",
    ("sessions/**/rollout-*.jsonl", "archived_sessions/**/rollout-*.jsonl"),
    root=CODEX_HOME,
    precedence=0,
    role=Role.CONVERSATION,
    owner=_owner_of_rollout,
    lineage=imported_on_use("backtrail.sources.codex.lines:lineage_of"),
    file_facts=imported_on_use("backtrail.sources.codex.user_files:file_facts"),
    may_move=True,
    may_be_compressed=True,
    project_mark=b"cwd",
)
HISTORY = Claim("codex-history", ("history.jsonl",), root=CODEX_HOME, role=Role.SHARED_LOG, owner=_owner_of_entry)
NAMES = Claim("codex-names", ("session_index.jsonl",), root=CODEX_HOME, role=Role.SHARED_LOG, owner=_owner_of_entry)


def log_rows(record: Fields, source: Source) -> Iterator[Row]:
    owner = _owner_of_entry(record, source)
    if source.kind == HISTORY.kind:
        entry = {"timestamp": owner.time, "session_id": owner.session, "text": record.text("text")}
        yield "prompt_history", {**entry, "identity": identity(*entry.values())}
    elif owner.session and (name := record.text("thread_name")):
        title = {"session_id": owner.session, "kind": "custom-title", "title": name}
        yield "titles", {**title, "identity": identity(*title.values())}
