"""From a record that lists what is on offer to its rows."""

from functools import lru_cache

import orjson

from backtrail.parser import Fields, Row, Source, identity
from backtrail.parser.shapes import read
from backtrail.scope.listings import Listing, is_as_sent, read_listing
from backtrail.sources.transcripts.lines import Line
from backtrail.sources.transcripts.place import Place


def listing_rows(record: Fields, source: Source) -> list[Row]:
    listing = read_listing(record)
    if listing is None or not listing.entries:
        return []
    place = Place(record, read(record, Line), source)
    digest, chars, entries = _stored(listing)
    offer = {
        **place.columns,
        "kind": listing.kind,
        "chars": chars,
        "rewritten": "textRewritten" in record.raw,
        "as_sent": is_as_sent(listing, place.version),
        "digest": digest,
        "identity": identity(place.uuid or (place.session_id, place.agent_id, place.timestamp), digest),
    }
    return [("listing_contents", {"digest": digest, "entries": entries}), ("listings", offer)]


@lru_cache(maxsize=256)
def _stored(listing: Listing) -> tuple[int, int, str]:
    entries = orjson.dumps(listing.entries, default=list).decode()
    return identity(listing.kind, entries), sum(entry.chars or 0 for entry in listing.entries), entries
