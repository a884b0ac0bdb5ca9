"""The telemetry book, the harness's or our recorder's, and neo's log of hook events."""

from backtrail.parser import Parser, Table, hookimpl, sql_beside
from backtrail.sources.telemetry import neo, sinks

TELEMETRY = Parser(
    name="telemetry",
    version=2,
    claims=(sinks.SINK,),
    parse=sinks.sink_rows,
    schema=sql_beside(__file__, "schema.sql") + sql_beside(__file__, "views.sql"),
    tables=(Table("telemetry_records"), Table("hook_events", ("identity",))),
    settle=(sql_beside(__file__, "settle.sql"), sinks.report_lost_records),
    is_record=lambda record: "ts" in record,
)

NEO_LOG = Parser(
    name="neo-log",
    version=1,
    claims=(neo.LOG,),
    parse=neo.log_rows,
    is_record=lambda record: "event_type" in record and "timestamp" in record,
    find_roots=neo.find_logs,
)


@hookimpl
def backtrail_parsers() -> list[Parser]:
    return [TELEMETRY, NEO_LOG]
