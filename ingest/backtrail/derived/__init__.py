"""The tables that span records. Each file here fills one from the index alone, and `runner` finds and orders them.

A `.sql` file has a line `-- needs: TABLE, TABLE` that names the derived tables it reads, then its schema, and after
the line `-- fill:` its statements. A module has `NEEDS`, `SCHEMA` and `fill(db)`. Either adds the rows of the sessions
in `touched_sessions`, whose old rows the runner has deleted. If a change to one session alters another's rows, SQL in
`ALSO_TOUCHED`, or after the line `-- also touched:`, adds that one to `touched_sessions` first.
"""

SECOND = 1000
MINUTE = 60 * SECOND


def as_ms(column: str) -> str:
    """SQL for a stored time as milliseconds since 1970."""
    return f"cast(round((julianday({column}) - 2440587.5) * 86400000) as integer)"


def as_stored(milliseconds: str) -> str:
    return f"strftime('%Y-%m-%dT%H:%M:%fZ', {milliseconds} / 1000.0, 'unixepoch')"
