"""A stand-in for the API's meter: token counts that follow from the text, a prompt cache, and the running cost."""

from collections import Counter, defaultdict
from datetime import datetime, timedelta
from itertools import accumulate
from typing import Any, NamedTuple

import orjson

from backtrail.replay.hashes import content_hash
from backtrail.sample.story import Json

CHARACTERS_PER_TOKEN = 3.6
UNCACHED_TOKENS = 3  # what follows the last cache mark
CACHE_LIFE = {"5m": timedelta(minutes=5), "1h": timedelta(hours=1)}


def tokens_in(value: Any) -> int:
    return round(len(orjson.dumps(value)) / CHARACTERS_PER_TOKEN)


class Part(NamedTuple):
    """A request's shape, or one of its messages."""

    value: Json
    hash: str
    tokens: int

    @classmethod
    def of(cls, value: Json) -> "Part":
        return cls(value, content_hash(value), tokens_in(value))


class PromptCache:
    """Holds prefixes of requests, for each model apart, until they expire."""

    def __init__(self) -> None:
        self.expiry: dict[tuple[str, ...], datetime] = {}

    def usage(self, model: str, parts: list[Part], tier: str, now: datetime) -> Json:
        """Input usage of a request whose `parts` are its shape and then its messages."""
        prefixes = list(accumulate(((part.hash,) for part in parts), initial=(model,)))[1:]
        totals = list(accumulate(part.tokens for part in parts))
        warm = [total for prefix, total in zip(prefixes, totals, strict=True) if self.expiry.get(prefix, now) > now]
        read = max(warm, default=0)
        self.expiry[prefixes[0]] = self.expiry[prefixes[-1]] = now + CACHE_LIFE[tier]
        written = totals[-1] - read
        return {
            "input_tokens": UNCACHED_TOKENS,
            "cache_creation_input_tokens": written,
            "cache_read_input_tokens": read,
            "cache_creation": {f"ephemeral_{name}_input_tokens": written if name == tier else 0 for name in CACHE_LIFE},
            "service_tier": "standard",
        }


class Bill:
    """What a session and its subagents have used, as the client totals it."""

    def __init__(self, prices: Json) -> None:
        self.prices = prices
        self.tokens: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.totals: Counter[str] = Counter()

    def add(self, model: str, usage: Json) -> None:
        self.tokens[model].update(
            inputTokens=usage["input_tokens"],
            outputTokens=usage["output_tokens"],
            cacheReadInputTokens=usage["cache_read_input_tokens"],
            cacheCreationInputTokens=usage["cache_creation_input_tokens"],
            cacheCreationEphemeral5mInputTokens=usage["cache_creation"]["ephemeral_5m_input_tokens"],
            cacheCreationEphemeral1hInputTokens=usage["cache_creation"]["ephemeral_1h_input_tokens"],
        )

    def cost_state(self) -> Json:
        by_model = {
            model: {**tokens, "costUSD": sum(tokens[kind] * price for kind, price in self.prices[model].items()) / 1e6}
            for model, tokens in self.tokens.items()
        }
        total = sum(usage["costUSD"] for usage in by_model.values())
        return {"totalCostUSD": total, **self.totals, "modelUsage": by_model, "hasUnknownModelCost": False}
