"""The skills, agents, tools, MCP servers and instruction files that each session was offered."""

from backtrail.parser import Parser, Table, hookimpl, imported_on_use, sql_beside
from backtrail.scope.listings import Entry
from backtrail.sources.transcripts.claims import SUBAGENT, TRANSCRIPT

SETTLE = f"""
insert into listing_entries (digest, {", ".join(Entry._fields)})
select digest, {", ".join(f"json_extract(value, '$[{number}]')" for number in range(len(Entry._fields)))}
from listing_contents, json_each(entries)
where digest in (select digest from listings where source_id in touched_sources)
  and not exists (select 1 from listing_entries where digest = listing_contents.digest);
"""


@hookimpl
def backtrail_parsers() -> list[Parser]:
    tables = (Table("listings", ("identity",)), Table("listing_contents", ("digest",), prefer=("digest",)))
    offers = Parser(
        name="offers",
        version=1,
        claims=(TRANSCRIPT, SUBAGENT),
        parse=imported_on_use(f"{__name__}.rows:listing_rows"),
        record_types=("attachment", "api-request-shape"),
        schema=sql_beside(__file__, "schema.sql"),
        tables=tables,
        settle=(SETTLE,),
        # After the transcripts' own parser, which finds out whose file it is.
        settle_order=3,
    )
    return [offers]
