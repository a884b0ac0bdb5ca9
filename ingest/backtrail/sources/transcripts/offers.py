"""The skills, agents, tools, MCP servers and instruction files that each session was offered."""

from functools import lru_cache

import orjson

from backtrail.parser import FEW_ROWS, Fields, Parser, Row, Source, Table, identity, sql_beside
from backtrail.sources.transcripts.claims import SUBAGENT, TRANSCRIPT
from backtrail.sources.transcripts.context import Context
from backtrail.sources.transcripts.listings import Entry, Listing, is_as_sent, read_listing

LINK = f"""
insert into listing_entries (digest, {", ".join(Entry._fields)})
select digest, {", ".join(f"json_extract(value, '$[{number}]')" for number in range(len(Entry._fields)))}
from listing_contents, json_each(entries)
where digest in (select digest from listings where source_id in touched_sources)
  and not exists (select 1 from listing_entries where digest = listing_contents.digest);
"""


def listing_rows(record: Fields, source: Source) -> list[Row]:
    listing = read_listing(record)
    if listing is None or not listing.entries:
        return []
    context = Context(record, source)
    digest, chars, entries = _stored(listing)
    offer = {
        **context.columns,
        "kind": listing.kind,
        "chars": chars,
        "rewritten": "textRewritten" in record.raw,
        "as_sent": is_as_sent(listing, context.version),
        "digest": digest,
        "identity": identity(context.uuid or (context.session_id, context.agent_id, context.timestamp), digest),
    }
    return [("listing_contents", {"digest": digest, "entries": entries}), ("listings", offer)]


@lru_cache(maxsize=256)
def _stored(listing: Listing) -> tuple[int, int, str]:
    entries = orjson.dumps(listing.entries, default=list).decode()
    return identity(listing.kind, entries), sum(entry.chars or 0 for entry in listing.entries), entries


PARSER = Parser(
    name="offers",
    version=1,
    claims=(TRANSCRIPT, SUBAGENT),
    parse=listing_rows,
    record_types=("attachment", "api-request-shape"),
    schema=sql_beside(__file__, "offers.sql"),
    tables=(
        Table("listings", ("identity",), unindexed=FEW_ROWS),
        Table("listing_contents", ("digest",), prefer=("digest",)),
    ),
    link=(LINK,),
)
