"""Telling apart the subagents that early versions wrote into the main transcript."""

import sqlite3

from backtrail.sources.transcripts.context import INLINE_AGENT

_TABLES = (
    "records messages injections api_calls advisor_calls tool_calls tool_results "  # noqa: SIM905
    "skill_uses hook_runs api_errors notices compactions".split()
)


def name_inline_agents(db: sqlite3.Connection) -> None:
    """Each is named after the first record of its chain of parents."""
    unnamed = db.execute(
        "select distinct source_id from records where agent_id = ? and source_id in touched_sources", [INLINE_AGENT]
    ).fetchall()
    for (source_id,) in unnamed:
        agent_of: dict[str, str] = {}
        names = []
        for line, uuid, parent in db.execute(
            """select source_line, uuid, parent_uuid from records
               where source_id = ? and agent_id like ? order by source_line, piece""",
            [source_id, INLINE_AGENT + "%"],
        ):
            agent_of[uuid] = agent_of.get(parent) or f"{INLINE_AGENT}-{parent or uuid}"
            names.append((agent_of[uuid], source_id, line, INLINE_AGENT))
        for table in _TABLES:
            db.executemany(
                f"update {table} set agent_id = ? where source_id = ? and source_line = ? and +agent_id = ?", names
            )
