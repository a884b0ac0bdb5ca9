"""Claude Code's own telemetry. Only uploads that failed are kept on disk, so it is no sample of activity."""

import base64
import binascii
import re
from collections.abc import Iterator

from backtrail.masking import mask_json
from backtrail.parser import FEW_ROWS, Change, Claim, Fields, Owner, Parser, Role, Row, Source, Table, identity
from backtrail.parser.decoding import decode_record

# JSON lines, despite the suffix.


def _session_in_name(record: Fields, source: Source) -> Owner:
    named = re.fullmatch(r"telemetry/1p_failed_events\.([^./]+)\.[^/]+\.json", source.name)
    return Owner(named[1] if named else None)


RETAINED = Claim("client-telemetry", ("telemetry/*.json",), Change.QUEUE, role=Role.SHARED_LOG, owner=_session_in_name)

SCHEMA = """
create table client_telemetry (
    id integer primary key,
    event text not null,
    timestamp text,
    session_id text references sessions (id),
    parent_session_id text,
    project text,
    home text,
    model text,
    version text,
    platform text,
    arch text,
    device_id text,
    PROVENANCE,
    identity integer not null,
    details text
) strict;
"""


def telemetry_rows(record: Fields, source: Source) -> Iterator[Row]:
    event = record.object("event_data")
    machine = event.object("env")
    yield (
        "client_telemetry",
        {
            "event": event.text("event_name") or record.text("event_type") or "unnamed",
            "timestamp": event.time("client_timestamp") or event.time("timestamp"),
            "session_id": event.text("session_id"),
            "parent_session_id": event.text("parent_session_id"),
            "model": event.text("model"),
            "version": machine.text("version"),
            "platform": machine.text("platform"),
            "arch": machine.text("arch"),
            "device_id": event.text("device_id"),
            # A retry that fails again writes the same event anew.
            "identity": identity(record.json()),
            "details": _details(event, source),
        },
    )


def _details(event: Fields, source: Source) -> str | None:
    """JSON in a string, or base64 of it, depending on the version."""
    packed = event.raw.get("additional_metadata")
    if type(packed) is not str:
        return event.json("additional_metadata")
    try:
        raw = packed.encode() if packed.startswith("{") else base64.b64decode(packed)
    except (binascii.Error, ValueError):
        return packed
    details, _ = decode_record(raw)
    if details is None:
        return packed
    # Base64 hid this text from the masking that every record gets.
    return Fields(mask_json({"additional_metadata": details}, source.decoded_secrets), event.faults).json(
        "additional_metadata"
    )


PARSER = Parser(
    "client-telemetry",
    1,
    (RETAINED,),
    telemetry_rows,
    SCHEMA,
    (Table("client_telemetry", ("identity",), unindexed=FEW_ROWS, decoded=("details",)),),
    is_record=lambda r: "event_data" in r,
)
