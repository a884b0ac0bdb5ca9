"""Which figures are known to be too low."""

from collections.abc import Iterable, Mapping
from typing import Any

_UNFINISHED = ("lower_bound_calls", "output_is_lower_bound")
_SHORT_IF_SET = {
    **dict.fromkeys(("output_tokens", "tokens", "fresh_tokens"), _UNFINISHED),
    "list_price_usd": (*_UNFINISHED, "unpriced_calls"),
    "branch_price_usd": ("lower_bound_branch_calls",),
}
# The total of one of these leaves out each row in which it is unknown.
_SUMMED = ("main_tokens", "subagent_tokens", "extra_cost_usd", "compacting_ms", "passed")
# A total over the rows of subagents, and the column that it adds up.
_OF_SUBAGENTS = {"subagent_tokens": "tokens", "subagent_list_price_usd": "list_price_usd"}


def is_too_low_in_sum(total: str, rows: Iterable[Mapping[str, Any]]) -> bool:
    def is_unknown(row: Mapping[str, Any]) -> bool:
        if total in _OF_SUBAGENTS and row.get("agent_id"):
            return row.get(_OF_SUBAGENTS[total], 0) is None
        return total in _SUMMED and row.get(total, 0) is None

    return any(is_lower_bound(total, row) or is_unknown(row) for row in rows)


def is_lower_bound(column: str, row: Mapping[str, Any]) -> bool:
    """Whether a figure is marked with ≥, going by what else its row says."""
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
