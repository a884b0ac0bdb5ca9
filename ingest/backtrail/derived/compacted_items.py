"""The prompts and files that came before each compaction, and whether its summary holds them."""

import json
import re
import sqlite3
from collections.abc import Iterator

from backtrail.index.rows import Values, insert_rows, rows

SCHEMA = """
create view compaction_outcomes as
select compaction.*, next.timestamp as next_call_at, next.context_tokens as next_call_tokens
from compactions as compaction
left join api_calls as next on next.id = (
    select id from api_calls
    where session_id = compaction.session_id and agent_id is compaction.agent_id
      and timestamp > compaction.timestamp and purpose = 'turn' and context_tokens > 0
    order by timestamp
) and not exists (
    select 1 from compactions as later
    where later.session_id = compaction.session_id and later.agent_id is compaction.agent_id
      and later.timestamp > compaction.timestamp and later.timestamp < next.timestamp
);

create table compacted_items (
    compaction_id integer references compactions (id),
    kind text not null,
    item text not null,
    fate text not null,
    timestamp text,
    session_id text references sessions (id),
    PROVENANCE
) strict;
create index compacted_items_by_session on compacted_items (session_id);
create index compacted_items_by_compaction on compacted_items (compaction_id, kind, timestamp);
"""

# A shorter prompt, such as "yes", would be found in any summary.
_SHORTEST_QUOTATION = 12
_PROMPT_CHARS = 300
_NAME = re.compile(r"[\w.-]*\w")
_NO_SUMMARY = "summary not recorded"

# What a compaction replaced is what its conversation held since the one before.
# `first_at` spares each subagent's first compaction a search through all that the session did before the subagent.
_COMPACTIONS = """
    with compacted as (select session_id from compactions where session_id in touched_sessions and agent_id not null),
    agent as materialized (
        select session_id, agent_id, min(timestamp) as first_at from (
            select session_id, agent_id, timestamp from messages where session_id in compacted
            union all
            select session_id, agent_id, timestamp from tool_calls where session_id in compacted
        )
        group by session_id, agent_id
    )
    select compaction.*, (select text from injected_texts where id = summary_id) as summary, first_at,
           lag(timestamp, 1, '') over (partition by session_id, agent_id order by timestamp, uuid) as since
    from compaction_outcomes as compaction left join agent using (session_id, agent_id)
    where session_id in touched_sessions and timestamp is not null
"""
_BEFORE = """session_id = :session_id and +agent_id is :agent_id and +timestamp > :since
             and timestamp >= max(:since, coalesce(:first_at, '')) and timestamp < :timestamp"""
_PROMPTS = f"""
    select text, uuid, timestamp, source_id, source_line, source_offset from messages
    where {_BEFORE} and (
        +kind in ('prompt', 'queued_prompt', 'agent_prompt')
        or +kind = 'command' and exists (
            select 1 from skill_uses where source_id = messages.source_id and source_line = messages.source_line
        )
    )
"""
_FILES = f"""
    select file_path, max(timestamp), source_id, source_line, source_offset from tool_calls
    where {_BEFORE} and +file_path is not null and +status = 'ok' group by +file_path
"""
_ATTACHED_AGAIN = """
    select name from injections
    where source_id = :source_id and source_line between :source_line and :source_line + 100
      and +kind in ('file', 'compact_file_reference') and timestamp <= coalesce(:next_call_at, timestamp)
"""


def fill(db: sqlite3.Connection) -> None:
    for compaction in rows(db, _COMPACTIONS):
        insert_rows(db, "compacted_items", [*_prompt_rows(db, compaction), *_file_rows(db, compaction)])


def _prompt_rows(db: sqlite3.Connection, compaction: Values) -> Iterator[Values]:
    summary, kept = compaction["summary"], json.loads(compaction["kept_uuids"] or "[]")
    for text, uuid, *place in db.execute(_PROMPTS, compaction):
        if isinstance(kept, list) and uuid in kept:
            fate = "kept"
        elif summary is None:
            fate = _NO_SUMMARY
        else:
            fate = "quoted in summary" if len(text) >= _SHORTEST_QUOTATION and text.strip() in summary else "not quoted"
        yield _row(compaction, "prompt", text[:_PROMPT_CHARS] + "…" * (len(text) > _PROMPT_CHARS), fate, *place)


def _file_rows(db: sqlite3.Connection, compaction: Values) -> Iterator[Values]:
    summary = compaction["summary"]
    attached = {name for (name,) in db.execute(_ATTACHED_AGAIN, compaction)}
    whole_names = set(_NAME.findall(summary or ""))
    for path, *place in db.execute(_FILES, compaction):
        name = path.replace("\\", "/").rpartition("/")[2]
        if path in attached:
            fate = "attached again"
        elif summary is None:
            fate = _NO_SUMMARY
        else:
            # As a whole name where it can be, so that test_cart.py does not stand for cart.py.
            named = name in (whole_names if _NAME.fullmatch(name) else summary)
            fate = "named in summary" if named else "not named"
        yield _row(compaction, "file", path, fate, *place)


def _row(compaction: Values, kind: str, item: str, fate: str, *place: object) -> Values:
    row = {"compaction_id": compaction["id"], "session_id": compaction["session_id"]}
    line = dict(zip(("timestamp", "source_id", "source_line", "source_offset"), place, strict=True))
    return row | {"kind": kind, "item": item, "fate": fate} | line
