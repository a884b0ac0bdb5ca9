"""Which figures are marked with ≥, going by what else their row says."""

from collections.abc import Mapping
from typing import Any

_UNFINISHED = ("lower_bound_calls", "output_is_lower_bound")
_SHORT_IF_SET = {
    **dict.fromkeys(("output_tokens", "tokens", "fresh_tokens"), _UNFINISHED),
    "list_price_usd": (*_UNFINISHED, "unpriced_calls"),
    "branch_price_usd": ("lower_bound_branch_calls",),
}


def is_lower_bound(column: str, row: Mapping[str, Any]) -> bool:
    unfinished = row.get("lower_bound_calls")
    of_subagents = row.get("lower_bound_subagent_calls", unfinished if row.get("agent_id") else 0)
    match column:
        case "permission_ms":
            return bool(row.get("permission_basis", "recorded") != "recorded")
        case "main_tokens":
            return bool(unfinished) and unfinished != of_subagents
        case "subagent_tokens" | "subagent_list_price_usd":
            return bool(of_subagents)
    return any(row.get(name) for name in _SHORT_IF_SET.get(column, ()))
