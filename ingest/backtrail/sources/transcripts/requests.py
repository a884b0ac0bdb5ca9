"""The records that say what Claude Code sent: each request, its shape, and the messages stored whole."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import orjson

from backtrail.parser import Fields, Parser, Row, Source, identity
from backtrail.sources.transcripts.claims import SUBAGENT, TRANSCRIPT


class Part(NamedTuple):
    """A block of the system prompt, or a tool."""

    kind: str
    name: str
    chars: int
    deferred: bool
    text: str


def parse(record: Fields, source: Source) -> Iterable[Row]:
    match record.raw.get("type"):
        case "api-request" if record.text("id"):
            return request_rows(record, source)
        case "api-request-shape" if record.text("shapeHash"):
            return shape_rows(record)
        case "api-request-blob" if record.text("hash"):
            # The message itself stays in the archive: its text is in the index already, from the records it came from.
            return [("request_blobs", {"hash": record.text("hash")})]
    return ()


def request_rows(record: Fields, source: Source) -> Iterator[Row]:
    params, keep, tail = record.object("params"), record.count("keep") or 0, record.texts("tail")
    params_text = text_row("params", params.text("model") or "", params.json() or "{}")
    yield "request_texts", params_text
    request = {
        "id": record.text("id"),
        "timestamp": record.time("timestamp"),
        "session_id": source.session_id or record.text("sessionId"),
        "agent_id": source.agent_id or record.text("agentId"),
        "version": record.text("version"),
        "query_source": record.text("querySource"),
        "model": params.text("model"),
        "thinking": params.object("thinking").text("type"),
        "effort": params.object("output_config").text("effort"),
        "params_id": params_text["id"],
        "shape_hash": record.text("shapeHash"),
        "messages": keep + len(tail),
        "base": record.text("base"),
        "keep": keep,
        "tail": orjson.dumps(tail).decode(),
    }
    yield "requests", request


def shape_rows(record: Fields) -> Iterator[Row]:
    shape_hash, parts = record.text("shapeHash"), list(parts_of(record.object("shape")))
    shape = {
        "shape_hash": shape_hash,
        "first_seen": record.time("timestamp"),
        "system_chars": sum(part.chars for part in parts if part.kind == "system"),
        "tools_chars": sum(part.chars for part in parts if part.kind == "tool"),
        "tools": sum(part.kind == "tool" for part in parts),
    }
    yield "request_shapes", shape
    for position, (kind, name, chars, deferred, text) in enumerate(parts, 1):
        stored = text_row(kind, name, text)
        yield "request_texts", stored
        part = {"shape_hash": shape_hash, "position": position, "kind": kind, "name": name}
        yield "request_parts", part | {"chars": chars, "deferred": deferred, "text_id": stored["id"]}


def parts_of(shape: Fields) -> Iterator[Part]:
    for number, block in enumerate(shape.objects("system"), 1):
        text = block.text("text") or ""
        yield Part("system", f"block {number}", len(text), False, text)
    for tool in shape.objects("tools"):
        if (compact := tool.json()) is None:
            continue
        # Laid out in lines, so that two versions of a tool can be read and compared.
        schema = {key: value for key, value in tool.raw.items() if key not in ("name", "description")}
        laid_out = orjson.dumps(schema, option=orjson.OPT_INDENT_2).decode()
        text = f"{(tool.text('description') or '').rstrip()}\n\n{laid_out}".lstrip()
        yield Part("tool", tool.text("name") or "", len(compact), tool.flag("defer_loading"), text)


def text_row(kind: str, name: str, text: str) -> dict[str, object]:
    return {"id": f"{identity(kind, name, text) % 2**64:016x}", "kind": kind, "name": name, "text": text}


PARSER = Parser(
    name="requests",
    version=1,
    claims=(TRANSCRIPT, SUBAGENT),
    parse=parse,
    record_types=("api-request", "api-request-shape", "api-request-blob"),
)
