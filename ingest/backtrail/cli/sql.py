import sys

import click

from backtrail.cli._output import say_gaps, say_wrapped
from backtrail.cli._reading import current_index, format_option, paged, say_rows
from backtrail.errors import BacktrailError
from backtrail.lenses.display import shown

_TERMINAL_ROWS = 200
_MOST_ROWS = 1_000_000


@click.command("sql")
@click.argument("query")
@click.option("--top", metavar="N", type=click.IntRange(1, _MOST_ROWS), help="The first N rows. A terminal shows 200.")
@format_option
def command(query: str, top: int | None, form: str) -> None:
    """Run one read-only SQLite query on the index. With - as the query, it is read from standard input.

    Example: backtrail sql "select tool, count(*) from tool_calls group by 1 order by 2 desc"
    """
    from backtrail.lenses.free_sql import names_in, select
    from backtrail.lenses.gaps import Gap, not_measured

    if query == "-":
        query = sys.stdin.buffer.read().decode("utf-8-sig", "replace")
    top = top or (_TERMINAL_ROWS if form == "table" else None)
    with paged(), current_index() as (db, gaps):
        columns, rows = select(db, query, 0, (top or _MOST_ROWS) + 1)
        if top and len(rows) > top:
            del rows[top:]
            gaps.append(Gap(f"This result is capped: it shows the first {top:,} rows. `--top` sets how many."))
        elif len(rows) > _MOST_ROWS:
            raise BacktrailError(f"The query gives more than {_MOST_ROWS:,} rows. Group or limit them.")
        gaps += not_measured(db, names_in(query))
        if form != "table":
            say_rows(form, columns, rows, gaps, columns=columns)
            return
        from backtrail.cli._tables import say_table

        figures = [i for i, name in enumerate(columns) if any(isinstance(row[name], int | float) for row in rows)]
        if rows:
            say_table(columns, [[shown(*cell) for cell in row.items()] for row in rows], figures)
        else:
            say_wrapped("No rows.\n")
        say_gaps(gaps)
