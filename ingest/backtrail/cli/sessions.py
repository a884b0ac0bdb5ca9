import sqlite3
from typing import Any

import click

from backtrail.cli._output import say_gaps, say_wrapped
from backtrail.cli._reading import chosen_filters, current_index, filter_options, format_option, paged, say_rows
from backtrail.lenses.display import local_time, short_project_names

_TERMINAL_ROWS = 40
_MARKDOWN_COLUMNS = ("id", "ended_at", "project", "title", "prompts", "tool_calls", "list_price")
_GRADES = {"list_price_usd, estimated_price_usd, estimated_output_tokens": "estimated", "other figures": "measured"}


@click.command("sessions")
@filter_options
@click.option("--top", metavar="N", type=click.IntRange(1, 10**9), help="The latest N only. A terminal shows 40.")
@format_option
def command(form: str, top: int | None, **given: str | None) -> None:
    """List sessions, the latest first, with what each cost.

    Example: backtrail sessions --project shop --days 7
    """
    with paged(), current_index() as (db, gaps):
        from backtrail.conversation.sessions import LISTED_COLUMNS, latest_sessions, list_price
        from backtrail.lenses.gaps import Gap, not_measured

        filters = chosen_filters(db, given)
        rows, count = latest_sessions(db, filters, top or (_TERMINAL_ROWS if form == "table" else -1))
        if len(rows) < count:
            gaps.append(Gap(f"These are the latest {len(rows):,} of {count:,} sessions. `--top` sets how many."))
        if filters.keys() & {"since", "until"}:
            gaps.append(
                Gap("A session that was active on one of these days is listed with the figures of all its days.")
            )
        gaps += not_measured(db, ("sessions", "usage_rollup"), filters, whole_sessions=True)
        if form == "table":
            _say_table(db, rows)
            say_gaps(gaps)
        elif form == "md":
            say_rows(form, _MARKDOWN_COLUMNS, [row | {"list_price": list_price(row)} for row in rows], gaps)
        else:
            say_rows(form, LISTED_COLUMNS, rows, gaps, filters=filters, row_count=count, grades=_GRADES)


def _say_table(db: sqlite3.Connection, rows: list[dict[str, Any]]) -> None:
    from backtrail.cli._tables import say_table
    from backtrail.conversation.ids import short_id
    from backtrail.conversation.sessions import list_price

    if not rows:
        say_wrapped("No session is in view.\n")
        return
    projects = short_project_names({row["project"] for row in rows if row["project"]})
    cells = [
        [
            *(short_id(db, row["id"]), local_time(row["ended_at"] or "")[:16], projects.get(row["project"], "")),
            *(row["title"], f"{row['prompts']:,}", list_price(row, at_least="≥")),
        ]
        for row in rows
    ]
    say_table(["session", "last active", "project", "title", "prompts", "list price"], cells, right_aligned=[4, 5])
    say_wrapped(f"List prices are estimated. To read a session: backtrail read {cells[0][0]}\n", dim=True)
