"""The prompts and files that came before each compaction, and whether its summary holds them."""

import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from backtrail.index.rows import Values, insert_rows, rows

SCHEMA = """
create index compactions_in_order on compactions (session_id, agent_id, position);

create view compaction_outcomes as
select compaction.*, next.timestamp as next_call_at, next.context_tokens as next_call_tokens,
       next.position as next_call_position
from compactions as compaction
left join api_calls as next on next.id = (
    select id from api_calls
    where session_id = compaction.session_id and agent_id is compaction.agent_id
      and position > compaction.position and purpose = 'turn' and context_tokens > 0
    order by position
) and not exists (
    select 1 from compactions as later
    where later.session_id = compaction.session_id and later.agent_id is compaction.agent_id
      and later.position > compaction.position and later.position < next.position
);

create table compacted_items (
    compaction_id integer references compactions (id),
    kind text not null,
    item text not null,
    fate text not null,
    timestamp text,
    session_id text references sessions (id),
    position integer not null,
    PROVENANCE
) strict;
create index compacted_items_by_session on compacted_items (session_id);
create index compacted_items_by_compaction on compacted_items (compaction_id, kind, position);
"""

# A shorter prompt, such as "yes", would be found in any summary.
_SHORTEST_QUOTATION = 12
_PROMPT_CHARS = 300
_NAME = re.compile(r"[\w.-]*\w")
_NO_SUMMARY = "summary not recorded"

# What a compaction replaced is what its conversation held since the one before.
_COMPACTIONS = """
    select *, (select text from injected_texts where id = summary_id) as summary from compaction_outcomes
    where session_id in touched_sessions and timestamp is not null order by session_id, position, uuid
"""
_PROMPTS = """
    select agent_id, position, text, uuid, timestamp, source_id, source_line, source_offset from messages
    where session_id = ? and (
        +kind in ('prompt', 'queued_prompt', 'agent_prompt')
        or +kind = 'command' and exists (
            select 1 from skill_uses where source_id = messages.source_id and source_line = messages.source_line
        )
    )
    order by position desc
"""
_FILES = """
    select agent_id, position, file_path, timestamp, source_id, source_line, source_offset from tool_calls
    where session_id = ? and +file_path is not null and +status = 'ok' order by position desc
"""
_ATTACHED_AGAIN = """
    select name from injections
    where source_id = :source_id and source_line between :source_line and :source_line + 100
      and +kind in ('file', 'compact_file_reference') and position <= coalesce(:next_call_position, position)
"""

Item = tuple[Any, ...]


def fill(db: sqlite3.Connection) -> None:
    for session_id, compactions in groupby(rows(db, _COMPACTIONS), itemgetter("session_id")):
        prompts, files = (_by_agent(db.execute(query, [session_id])) for query in (_PROMPTS, _FILES))
        for compaction in compactions:
            agent_id, position = compaction["agent_id"], compaction["position"]
            found = [
                *_prompt_rows(compaction, _take_before(prompts[agent_id], position)),
                *_file_rows(db, compaction, _take_before(files[agent_id], position)),
            ]
            insert_rows(db, "compacted_items", found)


def _by_agent(items: Iterable[Item]) -> dict[str | None, list[Item]]:
    by_agent = defaultdict(list)
    for item in items:
        by_agent[item[0]].append(item[1:])
    return by_agent


def _take_before(latest_first: list[Item], position: int) -> Iterator[Item]:
    while latest_first and latest_first[-1][0] < position:
        at, *item = latest_first.pop()
        yield (*item, at)


def _prompt_rows(compaction: Values, prompts: Iterable[Item]) -> Iterator[Values]:
    summary, kept = compaction["summary"], json.loads(compaction["kept_uuids"] or "[]")
    for text, uuid, *place in prompts:
        if isinstance(kept, list) and uuid in kept:
            fate = "kept"
        elif summary is None:
            fate = _NO_SUMMARY
        else:
            fate = "quoted in summary" if len(text) >= _SHORTEST_QUOTATION and text.strip() in summary else "not quoted"
        yield _row(compaction, "prompt", text[:_PROMPT_CHARS] + "…" * (len(text) > _PROMPT_CHARS), fate, *place)


def _file_rows(db: sqlite3.Connection, compaction: Values, uses: Iterable[Item]) -> Iterator[Values]:
    summary = compaction["summary"]
    attached = {name for (name,) in db.execute(_ATTACHED_AGAIN, compaction)}
    whole_names = set(_NAME.findall(summary or ""))
    for path, *place in {use[0]: use for use in uses}.values():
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
    line = dict(zip(("timestamp", "source_id", "source_line", "source_offset", "position"), place, strict=True))
    return row | {"kind": kind, "item": item, "fate": fate} | line
