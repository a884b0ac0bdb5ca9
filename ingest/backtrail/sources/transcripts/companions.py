"""The small files beside a transcript."""

from collections.abc import Iterator

from backtrail.parser import Fields, Row, Source, identity
from backtrail.sources.transcripts.claims import AGENT_META, TITLE


def companion_rows(record: Fields, source: Source) -> Iterator[Row]:
    if source.kind == AGENT_META.kind:
        yield (
            "agent_metadata",
            {
                "session_id": source.session_id,
                "agent_id": source.agent_id,
                "agent_type": record.text("agentType"),
                "description": record.text("description"),
                "tool_use_id": record.text("toolUseId"),
                "parent_agent_id": record.text("parentAgentId"),
                "requested_model": None if record.flag("modelNotNamed") else record.text("model"),
                "request_shape": record.text("requestShape"),
                "finished": record.flag("finished") if "finished" in record.raw else None,
            },
        )
    elif source.kind == TITLE.kind:
        if title := record.text("customTitle"):
            values = {"session_id": source.session_id, "kind": "custom-title.json", "title": title}
            yield "titles", {**values, "identity": identity(*values.values())}
    else:
        text = record.text("text") or ""
        name = source.name.rpartition("/")[2]
        spilled = {"session_id": source.session_id, "name": name, "chars": len(text), "text": text}
        yield "spilled_results", {**spilled, "identity": identity(source.name, source.version)}
