"""A session's subagents in the order of their tree, with what each cost and how it ended."""

import sqlite3
from collections.abc import Iterator

from backtrail.index.rows import Values, insert_rows, rows
from backtrail.parser.fields import one_line

NEEDS = ("agents", "background_tasks", "usage_rollup")
SCHEMA = """
create table agent_branches (
    session_id text references sessions (id),
    agent_id text,
    position integer not null,
    depth integer not null,
    list_price_usd real,
    branch_price_usd real,
    outcome text,
    result text,
    lower_bound_calls integer not null,
    lower_bound_branch_calls integer not null,
    parent_call_id integer references tool_calls (id),
    primary key (session_id, position)
) strict;
"""

_AGENTS = """
    with last as materialized (
        select id, source_id, agent_id, max(source_line * 1000000 + block) from messages
        where source_id in (select source_id from agents where session_id = ?1) and +kind in ('answer', 'notice')
        group by source_id, agent_id
    )
    select agent.agent_id, parent_agent_id, layout, call.status, result.spawn_status,
           iif(result.is_error, result.text, null) as error,
           (select text from messages where id = last.id) as last_words, parent_call_id
    from agents as agent
    left join last using (source_id, agent_id)
    left join tool_calls as call on call.id = parent_call_id
    left join tool_results as result on result.id = call.result_id
    where agent.session_id = ?1
    order by main_position nulls last, call.position, call.block, started_at, agent.agent_id
"""
# Early 2.1 repeats a subagent's calls in its parent's file, and they remain when its own file is lost.
_WITHOUT_TRANSCRIPT = """
    select spent.agent_id, call.agent_id as parent_agent_id, null as layout, call.status, result.spawn_status,
           null as error, result.text as last_words, call.id as parent_call_id
    from (
        select agent_id, min(timestamp) as started_at from api_calls
        where session_id = ?1 and +echoed and +agent_id not in (select agent_id from agents where session_id = ?1)
        group by agent_id
    ) as spent
    left join tool_results as result on result.id = (
        select id from tool_results where session_id = ?1 and spawned = spent.agent_id order by position, tool_use_id
    )
    left join tool_calls as call on call.result_id = result.id
    order by call.position nulls last, call.block, started_at, spent.agent_id
"""
_SESSIONS = """select session_id from agents where session_id in touched_sessions
               union select session_id from api_calls where session_id in touched_sessions and +echoed"""
_UNFINISHED = "select agent_id, sum(lower_bound_calls) from usage_rollup where session_id = ? group by agent_id"
_OUTCOMES = {"ok": "completed", "error": "failed", "refused": "stopped", "no result": "no result"}


def fill(db: sqlite3.Connection) -> None:
    for (session_id,) in db.execute(_SESSIONS).fetchall():
        insert_rows(db, "agent_branches", _branch_rows(db, session_id))


def _branch_rows(db: sqlite3.Connection, session_id: str) -> list[Values]:
    agents = {row["agent_id"]: row for query in (_AGENTS, _WITHOUT_TRANSCRIPT) for row in rows(db, query, session_id)}
    costs = dict(
        db.execute(
            """select agent_id, iif(sum(unpriced_calls), null, sum(list_price_usd)) from usage_rollup
               where session_id = ? group by agent_id""",
            [session_id],
        )
    )
    unfinished = dict(db.execute(_UNFINISHED, [session_id]))
    notified = dict(db.execute("select task_id, status from background_tasks where session_id = ?", [session_id]))
    branches: list[Values] = []
    ancestors: list[Values] = []
    for position, (agent_id, depth) in enumerate(_in_tree_order(agents)):
        agent, cost = agents.get(agent_id), costs.get(agent_id, 0)
        words = agent and (agent["error"] or agent["last_words"])
        row = {
            "session_id": session_id,
            "agent_id": agent_id,
            "position": position,
            "depth": depth,
            "list_price_usd": costs.get(agent_id),
            "branch_price_usd": 0,
            "outcome": agent and (notified.get(agent_id) or _outcome(agent)),
            "result": words and one_line(words, 200),
            "lower_bound_calls": unfinished.get(agent_id, 0),
            "lower_bound_branch_calls": 0,
            "parent_call_id": agent and agent["parent_call_id"],
        }
        branches.append(row)
        ancestors[depth:] = [row]
        for holder in ancestors:
            holder["lower_bound_branch_calls"] += row["lower_bound_calls"]
            # With an unpriced call in it, a branch has no price.
            holder["branch_price_usd"] = (
                None if None in (cost, holder["branch_price_usd"]) else holder["branch_price_usd"] + cost
            )
    return branches


def _outcome(agent: Values) -> str:
    # The result of a launch in the background says nothing about how the work went.
    if agent["spawn_status"] == "async_launched" or agent["layout"] == "workflow":
        return "not recorded"
    return _OUTCOMES.get(agent["status"], "not recorded")


def _in_tree_order(agents: dict[str | None, Values]) -> Iterator[tuple[str | None, int]]:
    """The main conversation first. An agent whose parent is missing, or its own descendant, hangs from there."""
    children: dict[str | None, list[str | None]] = {}
    for agent_id, agent in agents.items():
        children.setdefault(agent["parent_agent_id"], []).append(agent_id)
    waiting: list[tuple[str | None, int]] = [*((agent_id, 1) for agent_id in reversed(agents)), (None, 0)]
    placed = set()
    while waiting:
        agent_id, depth = waiting.pop()
        if agent_id not in placed:
            placed.add(agent_id)
            yield agent_id, depth
            waiting += [(child, depth + 1) for child in reversed(children.get(agent_id, []))]
