"""Claude Code's own cost figure. It writes running totals, and a fork starts from its original's."""

import json
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from backtrail.derived.prices import plain_name
from backtrail.index.rows import Values, insert_rows, rows
from backtrail.parser import Fields

NEEDS = ("sessions", "usage_rollup")
SCHEMA = """
create table client_costs (
    timestamp text,
    session_id text references sessions (id),
    model text,
    client_cost_usd real,
    project text,
    PROVENANCE
) strict;
create index client_costs_by_session on client_costs (session_id);

create index reported_costs_by_start on reported_costs (counting_since);
"""

_INPUT_COUNTS = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_LESS_THAN_ANY_PRICE = 1e-9

# A fork's total keeps its original's starting time, so that time gathers all the totals that may overlap.
_TOTALS = """
    select cost.*, session.fork_parent, sources.copied_until, (
               select timestamp from records
               where source_id = cost.source_id and source_line < cost.source_line and timestamp is not null
               order by source_line desc
           ) as timestamp
    from reported_costs as cost
    cross join sources on sources.id = cost.source_id
    left join sessions as session on session.id = cost.session_id
    where total_usd is not null and cost.session_id in (
        select session_id from reported_costs where session_id in touched_sessions
        union
        select session_id from reported_costs
        where counting_since in (select counting_since from reported_costs where session_id in touched_sessions)
    )
"""
# Sessions are set against each other by the clock, but the totals of one file keep the order of its lines.
_TOTALS_IN_ORDER = f"""
    select *, max(timestamp) over (partition by source_id order by source_line) as latest from ({_TOTALS})
    order by latest, total_usd, identity
"""


class Total(NamedTuple):
    row: Values
    usd_by_model: dict[str | None, float]
    input_tokens: int


def fill(db: sqlite3.Connection) -> None:
    totals = [_total(row) for row in rows(db, _TOTALS_IN_ORDER)]
    db.executemany("delete from client_costs where session_id = ?", {(total.row["session_id"],) for total in totals})
    earlier: dict[str | None, list[Total]] = {}
    added: list[Values] = []
    for total in totals:
        same_count = earlier.setdefault(total.row["counting_since"], [])
        added += _added_rows(db, total, _starting_point(db, total, same_count))
        same_count.append(total)
    insert_rows(db, "client_costs", added)


def _total(row: Values) -> Total:
    models = Fields(json.loads(row["model_usage"] or "{}"), [])
    usd_by_model: dict[str | None, float] = {}
    for model in models.raw:
        name = plain_name(model)
        usd_by_model[name] = usd_by_model.get(name, 0) + (models.object(model).number("costUSD") or 0)
    usd_by_model[None] = row["total_usd"] - sum(usd_by_model.values())
    tokens = sum(models.object(model).count(name) or 0 for model in models.raw for name in _INPUT_COUNTS)
    return Total(row, usd_by_model, tokens)


def _starting_point(db: sqlite3.Connection, total: Total, earlier: list[Total]) -> dict[str | None, float] | None:
    """What an earlier total already holds of this one. None if that total is missing."""
    row = total.row
    smaller = [other for other in earlier if other.row["total_usd"] <= row["total_usd"]]
    if own := [other for other in smaller if other.row["session_id"] == row["session_id"]]:
        return own[-1].usd_by_model
    if not row["counting_since"] or not row["fork_parent"]:
        return {}
    first_call, own_tokens = db.execute(
        """select min(timestamp), total(input_tokens + cache_read_tokens + cache_creation_tokens) from api_calls
           where session_id = ? and timestamp <= ?""",
        [row["session_id"], row["timestamp"]],
    ).fetchone()
    inheritable = [
        other
        for other in smaller
        if (first_call is None or (other.row["timestamp"] or "") <= first_call)
        and (not total.input_tokens or other.input_tokens + own_tokens <= total.input_tokens)
    ]
    if inherited := [other for other in inheritable if other.row["session_id"] == row["fork_parent"]] or inheritable:
        return inherited[-1].usd_by_model
    began_before_fork = row["counting_since"] <= (row["copied_until"] or "")
    return None if began_before_fork and total.input_tokens != own_tokens else {}


def _added_rows(db: sqlite3.Connection, total: Total, before: dict[str | None, float] | None) -> Iterator[Values]:
    place = {
        name: total.row[name]
        for name in ("timestamp", "session_id", "project", "source_id", "source_line", "source_offset")
    }
    if before is None:
        yield place | {"model": None, "client_cost_usd": None}
        return
    served = db.execute(
        "select distinct model from usage_rollup where session_id = ? and model is not null order by model",
        [total.row["session_id"]],
    )
    served_as: dict[str | None, str] = {plain_name(model): model for (model,) in served}
    for model in total.usd_by_model | before:
        added = total.usd_by_model.get(model, 0) - before.get(model, 0)
        if abs(added) > _LESS_THAN_ANY_PRICE:
            yield place | {"model": served_as.get(model, model), "client_cost_usd": round(added, 9)}
