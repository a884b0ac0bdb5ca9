"""Calls that paid again for what the call before had cached, and why."""

import sqlite3
from collections.abc import Iterator
from datetime import datetime, timedelta

from backtrail.derived.conversations.steps import Call, Conversation, SentRequest, Step, provenance
from backtrail.index.agent_tables import sent_hashes
from backtrail.index.rows import Values

SCHEMA = """
create table cache_miss_calls (
    timestamp text,
    reason text not null,
    basis text not null,
    detail text,
    missed_tokens integer,
    extra_cost_usd real,
    idle_ms integer,
    model text,
    session_id text references sessions (id),
    agent_id text,
    project text,
    api_call_id integer references api_calls (id),
    message_id text,
    call_id text,
    PROVENANCE
) strict;
create index cache_miss_calls_by_session on cache_miss_calls (session_id);
"""

# Smaller shortfalls come and go in healthy sessions, as the cache mark moves.
LEAST_MISS_TOKENS = 2000
# The API's ways of saying that it could not tell.
_NO_REASON = (None, "unavailable", "previous_message_not_found")
_SHORT_LIFE, _LONG_LIFE = timedelta(minutes=5), timedelta(hours=1)

# The missed tokens open the request, so they are the first to be written to the cache again.
PRICE_MISSES = """
update cache_miss_calls
set extra_cost_usd = (
    select round((
        min(missed_tokens, cache_creation_tokens) * (
            cache_write_5m_usd + (cache_write_1h_usd - cache_write_5m_usd)
            * coalesce(1.0 * cache_creation_1h_tokens / cache_creation_tokens, 0)
        )
        + max(missed_tokens - cache_creation_tokens, 0) * input_usd
        - missed_tokens * cache_read_usd
    ) / 1e6, 9)
    from call_costs as cost
    cross join api_calls as call on call.id = cost.api_call_id
    cross join prices on prices.id = cost.price_id
    where cost.session_id = cache_miss_calls.session_id and cost.timestamp = cache_miss_calls.timestamp
      and cost.api_call_id = cache_miss_calls.api_call_id and not is_advisor
)
where session_id in touched_sessions;
"""


def cache_miss_rows(db: sqlite3.Connection, conversation: Conversation) -> Iterator[Values]:
    before: Step | None = None
    cache_life = _SHORT_LIFE
    for step in conversation.steps:
        call = step.call
        recorded = None if call.cache_miss_reason in _NO_REASON else call.cache_miss_reason
        missed = _missed_tokens(before.call, call) if before else None
        if recorded or (missed or 0) >= LEAST_MISS_TOKENS:
            idle = _sent_at(step) - _sent_at(before) if before else None
            reason, detail = _cause(db, before, step, cache_life) if before else ("", None)
            if recorded:
                stated = recorded.replace("_", " ")
                reason, detail = stated, detail if reason == stated else None
            yield {
                **conversation.columns,
                "timestamp": call.timestamp,
                "model": call.model,
                "reason": reason,
                "basis": "recorded" if recorded else "inferred",
                "detail": detail,
                "missed_tokens": missed,
                "idle_ms": None if idle is None or idle < timedelta() else round(idle.total_seconds() * 1000),
                "api_call_id": call.id,
                "message_id": call.message_id,
                "call_id": call.call_id,
                **provenance(call),
            }
        if call.cache_creation_tokens:
            cache_life = _LONG_LIFE if call.cache_creation_1h_tokens else _SHORT_LIFE
        before = step


def _missed_tokens(before: Call, call: Call) -> int:
    """What the last pass of the call before left in the cache, and the first pass of this one did not read."""
    cached, read = before.last_pass_cached_tokens, call.first_pass_read_tokens
    if cached is None:
        cached = before.cache_read_tokens + before.cache_creation_tokens
    return max(min(cached, call.context_tokens) - (call.cache_read_tokens if read is None else read), 0)


def _sent_at(step: Step) -> datetime:
    """The cache's clock runs from request to request. A call is dated by its answer, which can be minutes later."""
    recorded = step.request and step.request.timestamp
    return datetime.fromisoformat(recorded or (step.pieces[-1] if step.pieces else step.call).timestamp)


def _cause(db: sqlite3.Connection, before: Step, step: Step, cache_life: timedelta) -> tuple[str, str | None]:
    old, new = before.call, step.call
    if old.model != new.model:
        return "model changed", f"{old.model} to {new.model}"
    if step.follows_compaction:
        return "compaction", "the summary replaced the history"
    if _sent_at(step) - _sent_at(before) > cache_life:
        return "expired", f"the cache lasts {'an hour' if cache_life == _LONG_LIFE else '5 minutes'}"
    if before.request and step.request and (change := _first_change(db, before.request, step.request)):
        return change
    if old.version and new.version and old.version != new.version:
        return "version changed", f"Claude Code {old.version} to {new.version}"
    if before.request and step.request:
        return "unknown", "no change found in the recorded request"
    if any(piece.name == "ToolSearch" and piece.note == "ok" for piece in step.pieces):
        return "tools changed", "ToolSearch loaded a tool just before"
    return "unknown", "the request was not recorded"


def _first_change(db: sqlite3.Connection, old: SentRequest, new: SentRequest) -> tuple[str, str | None] | None:
    """In the order in which a request is cached: tools, system prompt, messages."""
    if old.shape_hash != new.shape_hash:
        if old.system_chars is None or new.system_chars is None:
            return "system or tools changed", None
        for kind, reason in ("tool", "tools changed"), ("system", "system changed"):
            was, now = (_parts(db, request, kind) for request in (old, new))
            if was != now:
                return reason, ", ".join(sorted({name for name, _ in set(was) ^ set(now)})) or "their order"
    for name, before, after in ("thinking", old.thinking, new.thinking), ("effort", old.effort, new.effort):
        if before != after:
            return "parameters changed", f"{name} {before or 'unset'} to {after or 'unset'}"
    pairs = zip(sent_hashes(db, old.id), sent_hashes(db, new.id), strict=False)
    for number, (one, other) in enumerate(pairs, 1):
        if one and other and one != other:
            return "messages changed", f"from message {number}"
    return None


def _parts(db: sqlite3.Connection, request: SentRequest, kind: str) -> list[tuple[str, str]]:
    """A deferred tool is no part of the cached prefix."""
    return db.execute(
        "select name, text_id from request_parts where shape_hash = ? and kind = ? and not deferred order by position",
        [request.shape_hash, kind],
    ).fetchall()
