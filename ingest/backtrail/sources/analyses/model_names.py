"""Telling one model under two names from two models with like names."""

import re
from functools import cache

_FAMILIES = ("opus", "sonnet", "haiku", "fable", "mythos")
_PROVIDER = re.compile(r"^(?:[a-z-]+\.)?anthropic[./]")
_SNAPSHOT = re.compile(r"(?:[-@]\d{8}|-latest)?(?:-v\d+(?::\d+)?)?(?:\[1m\])?$")


@cache
def plain_name(model: str) -> str:
    """Without provider, date or context size: `us.anthropic.claude-opus-4-1-20250805-v1:0` is `claude-opus-4-1`."""
    name = _SNAPSHOT.sub("", _PROVIDER.sub("", model.lower()), count=1)
    return name.replace(".", "-").removesuffix("-0")


@cache
def is_other_model(requested: str, served: str) -> bool:
    """False also where the request cannot be compared: `inherit`, `opusplan`, or a gateway's own name."""
    wanted, got = plain_name(requested), plain_name(served)
    if wanted in _FAMILIES:
        return wanted not in got.split("-")
    return wanted.startswith("claude-") and wanted != got
