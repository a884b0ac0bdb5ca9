"""List prices, copied into the index from the data that genai-prices ships with."""

import sqlite3
from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from itertools import pairwise
from typing import Any

from backtrail.index.rows import Values, insert_rows
from backtrail.sources.analyses.model_names import plain_name

_RATES = {
    "input_usd": "input_mtok",
    "output_usd": "output_mtok",
    "cache_read_usd": "cache_read_mtok",
    "cache_write_5m_usd": "cache_write_mtok",
    "cache_write_1h_usd": "cache_write_1h_mtok",
    "web_search_usd": "web_searches_kcount",
}


def settle_prices(db: sqlite3.Connection) -> None:
    new_models = db.execute(
        """select distinct model from usage_rollup
           where session_id in touched_sessions and model is not null and model not in (select model from prices)"""
    ).fetchall()
    for (model,) in new_models:
        # An unlisted model gets a row too, so that it is not looked up again.
        insert_rows(db, "prices", list(_price_rows(model)) or [{"model": model}])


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
