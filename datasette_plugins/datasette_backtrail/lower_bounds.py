"""Which figures are marked with ≥, going by what else their row says."""

from collections.abc import Mapping
from typing import Any

_UNFINISHED = ("lower_bound_calls", "output_is_lower_bound")
_SHORT_IF_SET = {"output_tokens": _UNFINISHED, "list_price_usd": (*_UNFINISHED, "unpriced_calls")}


def is_lower_bound(column: str, row: Mapping[str, Any]) -> bool:
    if column == "permission_ms":
        return bool(row.get("permission_basis", "recorded") != "recorded")
    return any(row.get(name) for name in _SHORT_IF_SET.get(column, ()))
