"""The rates of each model in the index: the user's own, or those of genai-prices with a few additions."""

import json
import re
import sqlite3
from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from functools import cache
from importlib.metadata import version
from itertools import pairwise
from typing import Any

from backtrail.index.database import get_meta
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
    us_only_factor real,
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
_TOKEN_RATES = [column for column in _RATES if column != "web_search_usd"]
_CHARGED_AS = {
    "cache_read_usd": "input_usd",
    "cache_write_5m_usd": "input_usd",
    "cache_write_1h_usd": "cache_write_5m_usd",
}
# The makers whose list prices are used, under their ids in genai-prices.
_PROVIDERS = ("anthropic", "openai")
# What `api_calls.speed` can hold, in each provider's words.
_SPEEDS = {"fast": {"speed": "fast", "service_tier": "priority"}, "flex": {"service_tier": "flex"}}

# What genai-prices lacks; docs/rules.md has the source of each. Where it has a rate of its own, that one is used.
_PRICED_LIKE = {"claude-mythos-5": "claude-fable-5", "claude-mythos-5-1": "claude-fable-5-1"}
_LONG_CONTEXT_LIKE = {"claude-sonnet-4": "claude-sonnet-4-5"}
_FAST_FACTORS = {"claude-opus-4-6": 6, "claude-opus-4-7": 6}
_US_ONLY_FACTORS = {"anthropic": 1.1}

_ROUTE = re.compile(r"^(?:.*/)?(?:(?:[a-z-]+\.)?(?:anthropic|openai)(?:\.|--?))?")
_SNAPSHOT = re.compile(r"(?:-v\d+)?(?:[-@]\d{8}|-\d{4}-\d\d-\d\d|[-@]latest|@default)?(?:-v\d+(?::\d+)?)?(?:\[1m\])?$")
_VERSION_FIRST = re.compile(r"^claude-(\d+(?:-\d+)?)-([a-z]+)$")


@cache
def plain_name(model: str) -> str:
    """One spelling for a model: `us.anthropic.claude-opus-4-1-20250805-v1:0` is `claude-opus-4-1`."""
    name = _SNAPSHOT.sub("", _ROUTE.sub("", model.lower()), count=1).replace(".", "-")
    return _VERSION_FIRST.sub(r"claude-\2-\1", name).removesuffix("-0")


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
    own = json.loads(get_meta(db, "own_prices") or "{}")
    for (model,) in new_models:
        name = _own_key(own.get("aliases", {}), model)
        name = own["aliases"][name] if name else model
        if own_name := _own_key(own.get("prices", {}), name):
            rows, price_list = list(_own_rows(own_name, own["prices"][own_name])), "prices.yml"
        else:
            rows, price_list = list(_listed_rows(plain_name(name))), f"genai-prices {version('genai-prices')}"
        # An unlisted model gets a row too, so that it is not looked up again.
        insert_rows(db, "prices", [{"model": model, "price_list": price_list} | row for row in rows or [{}]])


def _own_key(entries: dict[str, Any], model: str) -> str | None:
    """An entry with a route or a date is for that spelling alone, and one without for every spelling."""
    if model.lower() in entries:
        return model.lower()
    bare = (name for name in entries if _SNAPSHOT.sub("", _ROUTE.sub("", name), count=1) == name)
    return next((name for name in bare if plain_name(name) == plain_name(model)), None)


def _own_rows(name: str, given: dict[str, float]) -> Iterator[Values]:
    row: Values = {column: given.get(column.removesuffix("_usd")) for column in _RATES}
    row |= {"priced_as": name, "from_day": str(date.min), "before_day": str(date.max)}
    row |= {"from_context_tokens": 0, "us_only_factor": 1}
    yield row | {"speed": "standard"}
    if "fast_factor" in given:
        yield _times(row, given["fast_factor"]) | {"speed": "fast"}


def _times(row: Values, factor: float) -> Values:
    return row | {column: row[column] and round(row[column] * factor, 9) for column in _TOKEN_RATES}


def _listed_rows(name: str) -> Iterator[Values]:
    known = _listed_models()
    if not (found := known.get(name) or known.get(_PRICED_LIKE.get(name, ""))):
        return
    provider, listed = found
    for first_day, next_change in pairwise([date.min, *_days_of_change(listed), date.max]):
        moment = datetime.combine(first_day, time(), UTC)
        period: Values = {"priced_as": listed.id, "from_day": str(first_day), "before_day": str(next_change)}
        period["us_only_factor"] = _US_ONLY_FACTORS.get(provider, 1)
        standard = list(_tiers(listed.get_prices(moment)))
        by_speed = {speed: list(_tiers(listed.get_prices(moment, words))) for speed, words in _SPEEDS.items()}
        # No other speed costs the standard rate: without one of its own it stays unpriced.
        by_speed = {speed: tiers for speed, tiers in by_speed.items() if tiers != standard}
        if name in _FAST_FACTORS:
            # Fast mode had one rate for a context of any length.
            by_speed.setdefault("fast", [_times(standard[0], _FAST_FACTORS[name]) | {"below_context_tokens": None}])
        if name in _LONG_CONTEXT_LIKE and len(standard) == 1:
            standard = list(_tiers(known[_LONG_CONTEXT_LIKE[name]][1].get_prices(moment)))
        for speed, tiers in ({"standard": standard} | by_speed).items():
            yield from (period | {"speed": speed} | tier for tier in tiers)


def _listed_models() -> dict[str, tuple[str, Any]]:
    """By whole names. The library's own search goes by prefix, and would price claude-opus-4-10 as claude-opus-4-1."""
    # A quarter of a second, which only a model that is new to the index should cost.
    from genai_prices.data import providers

    models = [(provider.id, model) for provider in providers if provider.id in _PROVIDERS for model in provider.models]
    other_names = {
        plain_name(clause.equals): (provider, model)
        for provider, model in models
        for clause in getattr(model.match, "or_", [model.match])
        if hasattr(clause, "equals")
    }
    # A snapshot with a price of its own, such as gpt-4o-2024-05-13, must not stand for the model.
    longest_first = sorted(models, key=lambda entry: -len(entry[1].id))
    return other_names | {plain_name(model.id): (provider, model) for provider, model in longest_first}


def _days_of_change(listed: Any) -> list[date]:
    conditional = [*(listed.prices if isinstance(listed.prices, list) else ()), *(listed.price_variants or ())]
    return sorted({entry.constraint.start_date for entry in conditional if hasattr(entry.constraint, "start_date")})


def _tiers(prices: object) -> Iterator[Values]:
    """A call whose context is above a threshold pays the higher rate on all its tokens."""
    rates = {column: getattr(prices, name, None) for column, name in _RATES.items()}
    # A provider with no rate for the cache, as OpenAI has none for writing to it, charges those tokens as input.
    for column, otherwise in _CHARGED_AS.items():
        if rates[column] is None:
            rates[column] = rates[otherwise]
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
