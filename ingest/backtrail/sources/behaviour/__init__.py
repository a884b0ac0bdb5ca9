"""How sessions behaved over time: their states, their anomalies, and their hook events against their transcripts."""

from backtrail.parser import Parser, hookimpl, sql_beside
from backtrail.sources.behaviour.anomalies import settle_anomalies
from backtrail.sources.behaviour.states import settle_states


@hookimpl
def backtrail_parsers() -> list[Parser]:
    behaviour = Parser(
        name="behaviour",
        version=1,
        schema=sql_beside(__file__, "schema.sql"),
        settle=(sql_beside(__file__, "settle_correlations.sql"), settle_states, settle_anomalies),
        settle_order=9,
    )
    return [behaviour]
