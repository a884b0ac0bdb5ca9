"""List prices, copied into the index from the data that genai-prices ships with."""

import re
import sqlite3
from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from functools import cache
from importlib.metadata import version
from itertools import pairwise
from typing import Any

from backtrail.index.rows import Values, insert_rows

SCHEMA = """
create table prices (
    id integer primary key,
    model text not null,
    priced_as text,
    speed text,
    from_day text,
    before_day text,
    from_context_tokens integer,
    below_context_tokens integer,
    input_usd real,
    output_usd real,
    cache_read_usd real,
    cache_write_5m_usd real,
    cache_write_1h_usd real,
    web_search_usd real,
    price_list text not null
) strict;
create index prices_by_model on prices (model, speed);
"""

_RATES = {
    "input_usd": "input_mtok",
    "output_usd": "output_mtok",
    "cache_read_usd": "cache_read_mtok",
    "cache_write_5m_usd": "cache_write_mtok",
    "cache_write_1h_usd": "cache_write_1h_mtok",
    "web_search_usd": "web_searches_kcount",
}
_PROVIDER = re.compile(r"^(?:[a-z-]+\.)?anthropic[./]")
_SNAPSHOT = re.compile(r"(?:[-@]\d{8}|-latest)?(?:-v\d+(?::\d+)?)?(?:\[1m\])?$")


@cache
def plain_name(model: str) -> str:
    """Without provider, date or context size: `us.anthropic.claude-opus-4-1-20250805-v1:0` is `claude-opus-4-1`."""
    name = _SNAPSHOT.sub("", _PROVIDER.sub("", model.lower()), count=1)
    return name.replace(".", "-").removesuffix("-0")


def fill(db: sqlite3.Connection) -> None:
    new_models = db.execute(
        """select distinct model from (
               select session_id, agent_id, timestamp, model from api_calls where session_id in touched_sessions
               union all
               select session_id, agent_id, timestamp, model from advisor_calls where session_id in touched_sessions
               order by session_id, agent_id, timestamp
           )
           where model not null and model not in (select model from prices)"""
    ).fetchall()
    for (model,) in new_models:
        # An unlisted model gets a row too, so that it is not looked up again.
        rows = list(_price_rows(model)) or [{"model": model}]
        insert_rows(db, "prices", [row | {"price_list": f"genai-prices {version('genai-prices')}"} for row in rows])


def _price_rows(model: str) -> Iterator[Values]:
    # A quarter of a second, which only a model that is new to the index should cost.
    from genai_prices.data import providers

    anthropic = next(provider for provider in providers if provider.id == "anthropic")
    # The library's own search goes by prefix, and would price a claude-opus-4-10 as claude-opus-4-1.
    listed = next((entry for entry in anthropic.models if plain_name(entry.id) == plain_name(model)), None)
    if listed is None:
        return
    for first_day, next_change in pairwise([date.min, *_days_of_change(listed), date.max]):
        moment = datetime.combine(first_day, time(), UTC)
        standard, fast = listed.get_prices(moment), listed.get_prices(moment, {"speed": "fast"})
        period = {"model": model, "priced_as": listed.id, "from_day": str(first_day), "before_day": str(next_change)}
        yield from (period | {"speed": "standard"} | tier for tier in _tiers(standard))
        # Fast mode never costs the standard rate: without one of its own it stays unpriced.
        if fast != standard:
            yield from (period | {"speed": "fast"} | tier for tier in _tiers(fast))


def _days_of_change(listed: Any) -> list[date]:
    conditional = [*(listed.prices if isinstance(listed.prices, list) else ()), *(listed.price_variants or ())]
    return sorted({entry.constraint.start_date for entry in conditional if hasattr(entry.constraint, "start_date")})


def _tiers(prices: object) -> Iterator[Values]:
    """A call whose context is above a threshold pays the higher rate on all its tokens."""
    rates = {column: getattr(prices, name, None) for column, name in _RATES.items()}
    starts = sorted({tier.start + 1 for rate in rates.values() for tier in getattr(rate, "tiers", ())})
    for least, next_tier in zip([0, *starts], [*starts, None], strict=True):
        bounds = {"from_context_tokens": least, "below_context_tokens": next_tier}
        yield bounds | {column: _rate_at(rate, least) for column, rate in rates.items()}


def _rate_at(rate: Any, context_tokens: int) -> float | None:
    if rate is None:
        return None
    if not hasattr(rate, "tiers"):
        return float(rate)
    return float([rate.base, *(tier.price for tier in rate.tiers if context_tokens > tier.start)][-1])
