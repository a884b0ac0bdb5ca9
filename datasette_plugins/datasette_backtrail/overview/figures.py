"""The headline figures. Each is counted as the page that it links to counts it."""

import sqlite3
from typing import NamedTuple

from backtrail.lenses.display import counted, shown
from datasette_backtrail.rendering.addresses import rows_url
from datasette_backtrail.rendering.formats import compact, number
from datasette_backtrail.rendering.selection import LASTING, Selection

_INJECTED = "inferred: recorded as injected or, in older versions, a reminder where the harness puts them"


class Detail(NamedTuple):
    text: str
    rows: str


class Figure(NamedTuple):
    label: str
    # None if it is not known.
    value: float | None
    rows: str
    grade: str = "measured"
    detail: Detail | None = None
    is_lower_bound: bool = False
    is_money: bool = False
    # What a lower bound comes to with the output that was not counted.
    estimate: str | None = None

    @property
    def exact(self) -> str:
        if self.value is None:
            return "unknown"
        return shown("_usd", self.value) if self.is_money else number(self.value)

    @property
    def short(self) -> str:
        if self.value is None or self.value < (1000 if self.is_money else 10**6):
            return self.exact
        return f"${number(self.value)}" if self.is_money else compact(self.value)


def headline_figures(db: sqlite3.Connection, selection: Selection) -> list[Figure]:
    def count(table: str, also: str = "true", times: tuple[str, ...] = ("timestamp",)) -> int:
        condition, values = selection.condition(*times)
        return int(db.execute(f"select count(*) from {table} where {condition} and {also}", values).fetchone()[0])

    def rows(name: str, **filters: object) -> str:
        return selection.carried_to(rows_url(name, **filters))

    def detail(amount: float, text: str, name: str, **filters: object) -> Detail | None:
        return Detail(text, rows(name, **filters)) if amount else None

    condition, values = selection.condition()
    calls, lower_bounds, output, cache_read, price, unpriced, likely_output, likely_price = db.execute(
        f"""select total(api_calls), total(lower_bound_calls), total(output_tokens), total(cache_read_tokens),
                   sum(list_price_usd), total(unpriced_calls), total(estimated_output_tokens), sum(estimated_price_usd)
            from usage_rollup where {condition}""",
        values,
    ).fetchone()
    agents, compactions = count("agents", times=LASTING), count("compactions")
    errors = count("tool_calls", "status = 'error'")
    return [
        Figure(
            "Sessions",
            count("sessions", times=LASTING),
            rows("sessions"),
            detail=detail(agents, counted(agents, "subagent"), "agents"),
        ),
        Figure(
            "API calls",
            int(calls),
            rows("api_calls"),
            "measured: each response once, however many lines and files repeat it",
            detail(compactions, counted(compactions, "compaction"), "compactions"),
        ),
        Figure(
            "Output tokens",
            int(output) if output or price is not None or unpriced or not calls else None,
            rows("usage"),
            "measured: a lower bound, since some calls have no final count" if lower_bounds else "measured",
            detail(cache_read, f"{compact(cache_read)} cache read", "usage"),
            is_lower_bound=bool(lower_bounds and output),
            estimate=compact(likely_output) if likely_output > output else None,
        ),
        Figure(
            "List price",
            price if calls else 0,
            rows("usage"),
            "estimated: each call at the list price of its day",
            Detail(f"{counted(int(unpriced), 'call')} unpriced" if unpriced else "not an invoice", rows("usage")),
            is_lower_bound=price is not None and bool(lower_bounds or unpriced),
            is_money=True,
            estimate=shown("_usd", likely_price) if price is not None and likely_price > price else None,
        ),
        Figure(
            "Tool calls",
            count("tool_calls"),
            rows("tool_calls"),
            detail=detail(errors, counted(errors, "error"), "tool_calls", status="error"),
        ),
        Figure(
            "Injected texts", count("injections"), rows("injections"), _INJECTED, Detail("by kind", rows("injected"))
        ),
    ]
