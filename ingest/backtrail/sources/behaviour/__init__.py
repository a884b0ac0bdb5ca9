"""How sessions behaved over time: their states, their anomalies, and their hook events against their transcripts."""

from backtrail.parser import Parser, hookimpl, imported_on_use, sql_beside


@hookimpl
def backtrail_parsers() -> list[Parser]:
    behaviour = Parser(
        name="behaviour",
        version=1,
        schema=sql_beside(__file__, "schema.sql"),
        settle=(
            sql_beside(__file__, "settle_correlations.sql"),
            imported_on_use(f"{__name__}.states:settle_states"),
            imported_on_use(f"{__name__}.anomalies:settle_anomalies"),
        ),
        settle_order=9,
    )
    return [behaviour]
